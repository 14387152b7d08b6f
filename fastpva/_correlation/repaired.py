"""`repair`, for a matrix or a Correlation."""

from typing import Literal

import numpy as np

from .._data.matrix import read_matrix
from .._declared import documented
from .._errors import check_choice, listed, warn_once
from .._linalg.repair import is_semidefinite, repair_indefinite
from .._runtime.parallel import Runner
from .._types import TableLike
from .result import Correlation


def matrix_values(matrix: TableLike | Correlation) -> tuple[np.ndarray, list[str]]:
    """A checked matrix, and notes on what a Correlation lacked."""
    if not isinstance(matrix, Correlation):
        return read_matrix(matrix, Runner.of({})).values, []
    notes = []
    if matrix.constant:
        notes.append(f"Constant or empty, so given no variance: {listed(matrix.constant)}.")
    if len(matrix.flagged.undefined()):
        notes += matrix.flagged.summary("counted as 0")
    return matrix._without_nan(), notes


@documented
def repair(
    matrix: TableLike | Correlation, method: Literal["clip", "nearest"] = "clip"
) -> np.ndarray:
    """A positive semidefinite copy of a matrix, with the same diagonal.

    As in `select`, a Correlation's undefined pairs and constant columns count as 0.

    Parameters
    ----------
    {matrix}
    method : {'clip', 'nearest'}, default 'clip'
        "clip" sets negative eigenvalues to zero and rescales. "nearest" finds the closest
        correlation matrix in the Frobenius norm, which takes some tens of times longer.

    Returns
    -------
    ndarray
        A matrix that needs no repair comes back unchanged.

    References
    ----------
    Higham (2002), Computing the nearest correlation matrix, *IMA Journal of Numerical Analysis*
    22, 329-343.

    Examples
    --------
    >>> import fastpva
    >>> fastpva.repair([[1, 1, 0], [1, 1, 1], [0, 1, 1]], "nearest")[0].round(2)
    array([1.  , 0.76, 0.16])
    """
    check_choice("method", method, ("clip", "nearest"))
    values, notes = matrix_values(matrix)
    warn_once(notes)
    return (
        np.array(values, float) if is_semidefinite(values) else repair_indefinite(values, method)[0]
    )
