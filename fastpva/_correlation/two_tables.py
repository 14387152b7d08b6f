"""Puts `other` beside `data`, for the block of correlations between them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.containers import read_block
from .._data.labels import in_row_order
from .._data.sparse import is_sparse
from .._data.table import Table, is_labelled, keep_integers_apart
from .._errors import counted
from .._runtime.memory import require_memory


def _stacked(left: Any, right: Any) -> Any:
    if is_sparse(left) or is_sparse(right):
        from scipy import sparse

        return sparse.hstack([sparse.csc_array(part, dtype=float) for part in (left, right)], "csc")
    size = (left.size + right.size) * np.result_type(left, right).itemsize
    require_memory(size, "putting other beside data")
    return np.hstack([left, right])


def side_by_side(data: Any, other: Any, layer: str | None) -> tuple[Table, int]:
    """One table of both, in which a name may occur twice, and how many columns are data's."""
    first = keep_integers_apart(read_block(data, "data", True, layer))
    second = keep_integers_apart(
        read_block(in_row_order(other, first.row_labels, "other"), "other", True)
    )
    for label, table in ("data", first), ("other", second):
        if not table.names:
            raise ValueError(f"{label} has no columns")
    n_rows, split = first.values.shape
    other_rows = second.values.shape[0]
    if other_rows != n_rows:
        raise ValueError(f"other has {counted(other_rows, 'row')}, but data has {n_rows:,}")
    names: list[Hashable] = [f"y{j}" for j in range(len(second.names))]
    both = replace(
        first,
        values=_stacked(first.values, second.values),
        names=[*first.names, *(second.names if is_labelled(second.names) else names)],
        categories=first.categories | {j + split: own for j, own in second.categories.items()},
        unordered=first.unordered | {j + split for j in second.unordered},
        origins=first.origins | {j + split: origin for j, origin in second.origins.items()},
    )
    return both, split
