"""Finds out whether a matrix is indefinite, and makes it positive semidefinite."""

from dataclasses import dataclass

import numpy as np

from .._runtime.blas import blas_for
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, interruptibly, spans
from .._tolerances import NEAREST_MATRIX_TOLERANCE
from . import krylov
from .dense import over_rows
from .products import ONE_THREAD

# Up to this size clipping takes about a second.
_MOST_FOR_CLIPPING = 2000
# The picks that "fast" allows for when their number is not known.
USUAL_PICKS = 100
# Columns per step of the Cholesky check. OpenBLAS has crashed on one very large call.
_BLOCK = 512
_NEAREST_STEPS = 2000


@dataclass(frozen=True)
class Repair:
    """How an indefinite matrix was changed. The figures are on the scale of correlations.

    Attributes
    ----------
    method : str
        The route taken: "clip", "nearest", "fast" or, for wide data, "scores".
    min_eigenvalue : float
        The smallest eigenvalue before the repair. "fast" estimates it. "scores" gives NaN, and
        takes the changes from a sample of columns.
    max_change, rms_change : float
        The largest change to one entry, and the root mean square change off the diagonal.
    """

    method: str
    min_eigenvalue: float
    max_change: float
    rms_change: float

    def __str__(self) -> str:
        done = (
            "The data are so wide that products of scores stood in for the repaired matrix"
            if self.method == "scores"
            else f"The matrix was indefinite (smallest eigenvalue {self.min_eigenvalue:.3g}) and "
            f"was repaired by {self.method!r}"
        )
        return (
            f"{done}: correlations moved by {self.rms_change:.2g} on average and "
            f"{self.max_change:.2g} at most."
        )


def rounding_level(matrix: np.ndarray) -> float:
    """How far below 0 rounding alone can push an eigenvalue of a correlation matrix."""
    if matrix.dtype == np.float32:
        return 2 * float(np.finfo(np.float32).eps) * max(len(matrix), 16) ** 0.5
    return 16 * float(np.finfo(float).eps) * max(len(matrix), 16)


def _scales(matrix: np.ndarray) -> np.ndarray:
    """Standard deviations, with 1 in place of 0."""
    variances = matrix.diagonal().astype(float)
    return np.sqrt(np.where(variances > 0, variances, 1.0))


def is_semidefinite(matrix: np.ndarray) -> bool:
    """Cholesky's test, by blocks of rows so that it stops, and can be stopped, early."""
    size = len(matrix)
    scales = _scales(matrix)
    done: list[tuple[int, np.ndarray]] = []
    for start, stop in spans(size, _BLOCK):
        require_memory(4 * stop * (2 * size - stop), f"checking a matrix of {size:,} variables")
        rows = matrix[start:stop, start:] / scales[start:stop, None] / scales[start:]
        for first, factor in done:
            rows -= factor[:, start - first : stop - first].T @ factor[:, start - first :]
        corner = rows[:, : stop - start]
        corner[np.diag_indices(stop - start)] += rounding_level(matrix)
        try:
            with blas_for():
                lower = np.linalg.cholesky(corner)
        except np.linalg.LinAlgError:
            return False
        if stop < size:
            done.append((start, np.linalg.solve(lower, rows)))
    return True


def _positive_part(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The matrix without its negative eigenvalues, and the smallest of them."""
    values, vectors = interruptibly(lambda: np.linalg.eigh(matrix), 2e-10 * len(matrix) ** 3)
    factor = vectors[:, np.searchsorted(values, 0) :]
    factor *= np.sqrt(values[values >= 0])
    return interruptibly(lambda: factor @ factor.T, 2e-11 * len(matrix) ** 3), float(values[0])


def _nearest(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Higham's nearest correlation matrix, by Anderson-accelerated ascent on the dual.

    The answer is the positive part of matrix + diag(y), for the y that gives it a unit diagonal.
    """
    size = len(matrix)
    shift = np.zeros(size)
    shifted = matrix.copy()
    points: list[np.ndarray] = []
    gaps: list[np.ndarray] = []
    for step in range(_NEAREST_STEPS):
        np.fill_diagonal(shifted, matrix.diagonal() + shift)
        positive, lowest = _positive_part(shifted)
        if step == 0:
            smallest = lowest
        gap = 1 - positive.diagonal()
        if np.abs(gap).max() < NEAREST_MATRIX_TOLERANCE * max(1.0, abs(smallest)):
            return positive, smallest
        if gaps and np.linalg.norm(gap) > np.linalg.norm(gaps[-1]):
            points, gaps = [], []  # the extrapolation overshot; a plain step always gains
        points = [*points[-5:], shift + gap]
        gaps = [*gaps[-5:], gap]
        mix = np.linalg.lstsq(np.diff(gaps, axis=0).T, gap, rcond=None)[0]
        shift = points[-1] - np.diff(points, axis=0).T @ mix
    raise ValueError("the nearest correlation matrix was not found; use 'clip'")


def _repair_fast(
    matrix: np.ndarray, dimension: int, overwrite: bool, runner: Runner
) -> tuple[np.ndarray, Repair]:
    size = len(matrix)
    scales = _scales(matrix)
    standard = bool((scales == 1).all())
    in_place = overwrite and standard and matrix.dtype == np.float32
    needed = 4 * size * (5 * dimension + size * (not in_place))
    require_memory(needed, f"repairing a matrix of {size:,} variables")
    repaired = matrix if in_place else np.empty(matrix.shape, np.float32)

    def copy(part: slice) -> None:
        repaired[part] = matrix[part] if standard else matrix[part] / scales[part, None] / scales

    if not in_place:
        over_rows(matrix, copy, runner)
    smallest, largest, squared = krylov.clip_in_place(repaired, dimension, runner)
    if not standard:  # float32 may not have the range for covariances
        require_memory(20 * matrix.size, f"repairing a matrix of {size:,} variables")
        repaired = repaired * np.outer(scales, scales)
        np.fill_diagonal(repaired, matrix.diagonal())
    return repaired, Repair("fast", smallest, largest, (squared / (size * (size - 1))) ** 0.5)


def fast_dimension(method: str, size: int, picks: int, n_rows: int | None) -> int:
    """That of the space which the fast repair would use, or 0 if another repair is due."""
    is_wanted = method == "fast" or (method == "auto" and size > _MOST_FOR_CLIPPING)
    dimension = krylov.dimension_for(size, picks, n_rows)
    return dimension if is_wanted and 3 * dimension <= 2 * size else 0


def repair_indefinite(
    matrix: np.ndarray,
    method: str,
    picks: int = USUAL_PICKS,
    n_rows: int | None = None,
    runner: Runner = ONE_THREAD,
    overwrite: bool = False,
) -> tuple[np.ndarray, Repair]:
    """A matrix with the same variances, good for so many picks, and what changed.

    It is a new one, unless this may `overwrite` the old.
    """
    size = len(matrix)
    if dimension := fast_dimension(method, size, picks, n_rows):
        return _repair_fast(matrix, dimension, overwrite, runner)
    method = "nearest" if method == "nearest" else "clip"
    require_memory(40 * matrix.size, f"repairing a matrix of {size:,} variables")
    scales = _scales(matrix)
    constant = matrix.diagonal() == 0
    original = matrix / scales[:, None] / scales
    np.fill_diagonal(original, 1.0)
    repaired, smallest = (_positive_part if method == "clip" else _nearest)(original)
    spread = np.sqrt(repaired.diagonal())
    repaired /= np.outer(spread, spread)
    np.clip(repaired, -1, 1, out=repaired)
    repaired[constant] = repaired[:, constant] = 0
    original -= repaired
    np.fill_diagonal(original, 0.0)
    rms = float(np.linalg.norm(original)) / (size * (size - 1)) ** 0.5
    report = Repair(method, smallest, float(max(original.max(), -original.min())), rms)
    repaired *= np.outer(scales, scales, out=original)
    np.fill_diagonal(repaired, matrix.diagonal())
    return repaired, report
