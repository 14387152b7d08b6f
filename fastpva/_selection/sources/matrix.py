"""A covariance matrix that is safe to select on, from the caller or from a correlation method."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._correlation.result import Correlation
from ..._correlation.support import shrink_thin_pairs
from ..._data.matrix import Matrix, read_matrix
from ..._errors import TooLittleDataError, counted
from ..._linalg.covariance import ByColumns
from ..._linalg.dense import PRECISION, Dense
from ..._linalg.readings import Readings
from ..._linalg.repair import USUAL_PICKS, is_semidefinite, repair_indefinite, rounding_level
from ..._runtime.parallel import Runner
from ..objectives.rounds.among_columns import AmongColumns
from ..objectives.rounds.remainder import Remainder
from ..request import Request
from .covariance import CovarianceSource


@dataclass(frozen=True, kw_only=True)
class MatrixSource(CovarianceSource):
    # The matrix, or on the wide route a factor that stands in for it.
    held: ByColumns

    def covariance(self, runner: Runner) -> ByColumns:
        return self.held

    def remainder(
        self, importance: np.ndarray, readings: Readings, expected: int, runner: Runner
    ) -> Remainder:
        return AmongColumns(self.held, runner, importance, strict=self.unchecked)


def picks_to_repair_for(request: Request | None, size: int) -> int:
    if request and request.q and request.purchases:
        return int(np.sort(request.purchases.sizes)[-request.q :].sum())
    if request and request.q:
        return request.q
    return size if request and not request.has_end else USUAL_PICKS


def from_matrix(
    matrix: Matrix,
    request: Request | None,
    runner: Runner,
    is_safe: bool,
    n_rows: int | None = None,
    is_ours: bool = False,
) -> MatrixSource:
    """Unless it `is_safe`, the matrix is checked, and repaired well enough for the request."""
    values = matrix.values
    variances = matrix.values.diagonal().astype(float)
    if not variances.any():
        raise TooLittleDataError("every column is constant or empty, so there is nothing to select")
    precision = PRECISION[values.dtype]
    if is_safe or is_semidefinite(values):
        precision = precision if is_safe else max(precision, rounding_level(values))
        held = Dense(values, precision, matrix.disposable)
        return MatrixSource(held=held, names=matrix.names, variances=variances, unchecked=is_safe)
    method = request.options["repair"] if request else "auto"
    picks = picks_to_repair_for(request, variances.size)
    values, report = repair_indefinite(values, method, picks, n_rows, runner, is_ours)
    precision = PRECISION[np.dtype(np.float32 if report.method == "fast" else float)]
    held = Dense(values, precision)
    return MatrixSource(held=held, names=matrix.names, variances=variances, repair=report)


def from_correlation(
    result: Correlation,
    request: Request | None,
    runner: Runner,
    is_ours: bool = False,
    is_gram: bool = False,
) -> MatrixSource:
    support = result._require_square()
    values = result._without_nan(in_place=is_ours)
    is_ours |= not np.may_share_memory(values, result.matrix)
    values, thin = shrink_thin_pairs(values, support, is_ours)
    notes = list(result.notes)
    if thin.any():
        notes.append(
            f"{counted(int(thin.sum()) // 2, 'pair')}: under {support.threshold():.0f} "
            f"effective rows, so shrunk toward 0 (most often with {result.names[thin.argmax()]!r})."
        )
    matrix = Matrix(values, result.names, False)
    return replace(
        from_matrix(matrix, request, runner, is_gram, result.n_rows, is_ours),
        unchecked=False,
        method=result.method,
        n_rows=result.n_rows,
        effective_rows=support.effective_rows,
        kinds=result.kinds,
        flagged=result.flagged,
        modelled=tuple(result.modelled),
        notes=tuple(notes),
    )


def read_source(matrix: Any, runner: Runner) -> MatrixSource:
    """A matrix or a Correlation, with the default repair."""
    if isinstance(matrix, Correlation):
        return from_correlation(matrix, None, runner)
    return from_matrix(read_matrix(matrix, runner), None, runner, is_safe=False)
