"""Labels that come with pandas objects, which must not be ignored."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np


def index_of(values: Any) -> Any:
    """The index of a pandas Series or DataFrame, or None for anything else."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "get_indexer") else None


def in_row_order(values: Any, rows: Any, argument: str) -> Any:
    """Series or a frame lined up with the index `rows`, as in pandas. Other values stay."""
    if isinstance(values, Mapping):
        return {name: in_row_order(each, rows, argument) for name, each in values.items()}
    own = index_of(values)
    if own is None or rows is None or own.equals(rows):
        return values
    if (
        own.is_unique
        and own.nlevels == rows.nlevels
        and ((places := own.get_indexer(rows)) >= 0).all()
    ):
        return values.iloc[places]
    raise ValueError(
        f"the index of {argument} does not match that of the data; to go by position, pass "
        "its .to_numpy()"
    )


def is_gap(item: Any) -> bool:
    """None, or anything that does not equal itself: NaN, NaT and pandas' NA."""
    same = item == item
    return item is None or not (same is True or same is np.True_ or isinstance(same, np.ndarray))


def as_numbers(labels: list[Any]) -> np.ndarray | None:
    """Categories that are numbers, or that spell them as a file does, count as those numbers."""
    try:
        values = np.array(labels, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return None
    return values if np.isfinite(values).all() else None


def numbered_repeats(names: list[Any], mark: str = "-") -> list[Any]:
    """Later copies of G become G-1, G-2 and so on, as AnnData makes them, skipping names in use."""
    taken = set(names)
    seen = Counter[Any]()
    numbered = []
    for name in names:
        own = name
        while seen[name] and (own := f"{name}{mark}{seen[name]}") in taken:
            seen[name] += 1
        seen[name] += 1
        numbered.append(own)
    return numbered
