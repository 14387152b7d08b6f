"""Scores for a subset that the caller already has."""

import math
from typing import Any

from .._correlation.result import Correlation
from .._data.names import find_columns
from .._declared import documented
from .._errors import warn_once
from .._linalg.residual import residual_after
from .._runtime.parallel import Runner
from .._types import Columns, TableLike
from .result import Selection
from .sources.matrix import MatrixSource, read_source


def _unexplained(source: MatrixSource, subset: Any, argument: str, runner: Runner) -> float:
    if isinstance(subset, Selection):
        if len(subset.columns) != len(source.names):
            raise ValueError(
                f"{argument} was selected from {len(subset.columns)} columns, but matrix has "
                f"{len(source.names)}"
            )
        same_names = set(subset.columns) == set(source.names)
        positions = [source.names.index(n) for n in subset.names] if same_names else subset.indices
    else:
        positions = find_columns(subset, source.names, argument)
    residual = residual_after(source.covariance(runner), list(positions), runner)
    left = residual.variances[residual.variances > residual.rounding]
    return float(left.sum() / residual.initial.sum())


@documented
def explained(matrix: TableLike | Correlation, subset: Columns | Selection) -> float:
    """The share of a matrix's variance that a subset of your own explains.

    An indefinite matrix is repaired first.

    Parameters
    ----------
    {matrix}
    subset : columns or Selection
        Names, positions or a mask.

    Returns
    -------
    float
        1 - tr Cov(X | X_subset) / tr Cov(X).

    Examples
    --------
    >>> import fastpva
    >>> fastpva.explained([[1, 0.5], [0.5, 1]], [0])
    0.625
    """
    runner = Runner.of({})
    source = read_source(matrix, runner)
    share = 1 - _unexplained(source, subset, "subset", runner)
    warn_once(source.summary())
    return share


@documented
def relative_efficiency(
    matrix: TableLike | Correlation, subset: Columns | Selection, reference: Columns | Selection
) -> float:
    """The variance that `reference` leaves, over the variance that `subset` leaves.

    Parameters
    ----------
    {matrix}
    subset, reference : columns or Selection
        Names, positions or masks.

    Returns
    -------
    float
        It is below 1 when `subset` is the worse.

    References
    ----------
    {paper}

    Examples
    --------
    >>> import fastpva
    >>> fastpva.relative_efficiency([[4, 0], [0, 1]], [1], [0])
    0.25
    """
    runner = Runner.of({})
    source = read_source(matrix, runner)
    left = _unexplained(source, subset, "subset", runner)
    left_by_reference = _unexplained(source, reference, "reference", runner)
    warn_once(source.summary())
    if left == 0:
        return 1.0 if left_by_reference == 0 else math.inf
    return left_by_reference / left
