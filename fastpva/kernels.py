"""Compiled building blocks that your own Numba functions can call, as can plain Python.

They release the GIL, start no threads, and work inside `parallel`, `fastmath` and cached functions.
"""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from ._kernels.compiling.jit import kernel
from ._kernels.correlation import boundary, polychoric
from ._kernels.gaussian import bivariate

__all__ = [
    "HALF",
    "NONE",
    "SHRINK",
    "average_ranks",
    "bvn_cdf",
    "polychoric_from_table",
    "schur_downdate",
]

# The rules for a table on the boundary; see `zero_cells` in `fastpva.correlation`.
SHRINK = boundary.RULE_SHRINK
HALF = boundary.RULE_HALF
NONE = boundary.RULE_NONE

_Function = TypeVar("_Function", bound=Callable[..., object])


def _public(function: _Function) -> _Function:
    # Left unset, fastmath is taken from the first caller, and would remove the checks for NaN.
    return cast(_Function, kernel(function, fastmath=False))


@_public
def bvn_cdf(h: float, k: float, rho: float) -> float:
    """P(X <= h, Y <= k) for standard normal X and Y with correlation rho.

    Parameters
    ----------
    h, k : float
        The upper limits, which may be infinite.
    rho : float
        From -1 to 1.

    Returns
    -------
    float
        The probability. It is NaN if an argument is, or if rho is out of range.

    References
    ----------
    Owen (1956), Tables for computing bivariate normal probabilities, *Annals of Mathematical
    Statistics* 27, 1075-1090.

    Examples
    --------
    >>> from fastpva import kernels
    >>> round(kernels.bvn_cdf(0.0, 0.0, 0.5), 3)
    0.333
    """
    if math.isnan(h) or math.isnan(k) or not abs(rho) <= 1:
        return math.nan
    return bivariate.one_cdf(np.float64(h), np.float64(k), np.float64(rho))


@_public
def polychoric_from_table(table: np.ndarray, zero_cells: int = SHRINK) -> float:
    """The polychoric correlation of one table of counts.

    Parameters
    ----------
    table : ndarray
        Finite, non-negative counts, with the rows and the columns each in their order. At most
        128 of either may be occupied.
    zero_cells : {SHRINK, HALF, NONE}, default SHRINK
        The rule for a table on the boundary.

    Returns
    -------
    float
        It is NaN if fewer than two rows or two columns are occupied.

    References
    ----------
    Olsson (1979), Maximum likelihood estimation of the polychoric correlation coefficient,
    *Psychometrika* 44, 443-460.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpva import kernels
    >>> round(kernels.polychoric_from_table(np.array([[20, 10], [10, 20]])), 3)
    0.5
    """
    if zero_cells not in (SHRINK, HALF, NONE):
        raise ValueError("zero_cells must be SHRINK, HALF or NONE")
    counts = np.empty(table.shape)
    for (a, b), count in np.ndenumerate(table):
        if not 0 <= count < math.inf:
            raise ValueError("table must hold finite, non-negative counts")
        counts[a, b] = count
    return polychoric.correlate_table(counts, np.int64(zero_cells))


@_public
def average_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1, in which tied values share the average of their places.

    Parameters
    ----------
    values : ndarray
        With one dimension. NaN is a gap.

    Returns
    -------
    ndarray
        New, of float64, with NaN in the gaps.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpva import kernels
    >>> kernels.average_ranks(np.array([30, 10, 30, np.nan]))
    array([2.5, 1. , 2.5, nan])
    """
    ranks = np.full(len(values), np.nan)
    rows = np.flatnonzero(values == values)
    rows = rows[np.argsort(values[rows], kind="mergesort")]
    first = 0
    for stop in range(1, rows.size + 1):
        if stop == rows.size or values[rows[stop]] != values[rows[first]]:
            for place in range(first, stop):
                ranks[rows[place]] = (first + 1 + stop) / 2
            first = stop
    return ranks


@_public
def schur_downdate(matrix: np.ndarray, j: int) -> float:
    """Condition a covariance matrix on its variable j, in place.

    The matrix S becomes its Schur complement, S - S[:, j] S[j] / S[j, j], with zeros in row and
    column j. If S[j, j] is not positive, nothing is left to condition on and S stays as it is.

    Parameters
    ----------
    matrix : ndarray
        Square and symmetric, of float64 or float32.
    j : int
        A position, from 0.

    Returns
    -------
    float
        The fall in the trace, which is the variance that variable j explains.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpva import kernels
    >>> matrix = np.array([[1, 0.5], [0.5, 1]])
    >>> kernels.schur_downdate(matrix, 0), matrix.tolist()
    (1.25, [[0.0, 0.0], [0.0, 0.75]])
    """
    size, width = matrix.shape
    if size != width or not isinstance(matrix.dtype.type(0), (np.float32, np.float64)):
        raise ValueError("matrix must be square, and of float64 or float32")
    if not 0 <= j < size:
        raise ValueError("j must be a position in matrix, from 0")
    if not matrix[j, j] > 0:
        return 0.0
    step = matrix[j].astype(np.float64) / math.sqrt(np.float64(matrix[j, j]))
    fall = 0.0
    for row in range(size):
        factor = step[row]
        fall += factor * factor
        for column in range(size):
            matrix[row, column] -= factor * step[column]
    for other in range(size):
        matrix[j, other] = matrix[other, j] = 0.0
    return fall
