"""Which columns count as ordinal, continuous, nominal or constant."""

from typing import Any

import numpy as np

from .._data.columns import ColumnSet, nominal_columns
from .._data.names import find_columns
from .._kernels.correlation.polychoric import MOST_LEVELS
from .._tolerances import LONGEST_SCALE


def declared_ordinal(columns: ColumnSet, ordinal: Any) -> np.ndarray | None:
    """The `ordinal` argument as a mask over all columns; None leaves it to the rule."""
    if ordinal is None:
        return None
    if isinstance(ordinal, bool | np.bool_):
        return np.full(len(columns.names), ordinal)
    # A name that is in both data and other stands for both.
    chosen = {columns.names[j] for j in find_columns(ordinal, columns.names, "ordinal")}
    return np.array([name in chosen for name in columns.names])


def ordinal_by_rule(columns: ColumnSet, positions: np.ndarray, levels: np.ndarray) -> np.ndarray:
    few = levels <= LONGEST_SCALE
    if not columns.categories:
        return few
    return few | (np.isin(positions, list(columns.categories)) & (levels <= MOST_LEVELS))


def column_kinds(columns: ColumnSet, positions: np.ndarray, levels: np.ndarray | None) -> list[str]:
    """`levels` counts the values at `positions`, or is None for a method that does not look."""
    kinds = np.empty(len(columns.names), object)
    kinds[:] = "continuous"  # np.full would make a new string for each
    if levels is not None:
        kinds[positions[ordinal_by_rule(columns, positions, levels)]] = "ordinal"
    kinds[nominal_columns(columns)] = "nominal"
    kinds[columns.is_constant] = "constant"
    return kinds.tolist()
