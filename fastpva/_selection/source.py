"""What picks are chosen from: a covariance that is safe to select on, scores, or splines."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.kinds import column_kinds
from .._correlation.result import Correlation, FlaggedPairs
from .._correlation.support import shrink_thin_pairs
from .._data.columns import ColumnSet
from .._data.matrix import Matrix, read_matrix
from .._data.roles import Roles
from .._errors import TooLittleDataError, counted, listed
from .._linalg.covariance import Covariance
from .._linalg.dense import PRECISION, Dense
from .._linalg.repair import USUAL_PICKS, Repair, is_semidefinite, repair_indefinite, rounding_level
from .._runtime.parallel import Runner
from .._scoring.blocks import Blocks
from .._scoring.scores import Scores
from .request import Request


def left_out_note(names: list[Hashable], is_adjusted: bool = False) -> list[str]:
    why = "constant, empty or fixed by the covariates" if is_adjusted else "constant or empty"
    return [f"Left out as {why}: {listed(names)}."] if names else []


@dataclass(frozen=True)
class Source:
    """The numbers, and their history. Columns that do not vary are left out."""

    data: Covariance | Scores | Blocks
    names: list[Hashable]
    variances: np.ndarray
    # Whether the caller vouched for the matrix, so that nothing has checked it.
    unchecked: bool = False
    wide: bool = False
    gaps_as_mean: bool = False
    repair: Repair | None = None
    method: str | None = None
    n_rows: int | None = None
    kinds: list[str] | None = None
    flagged: FlaggedPairs | None = None
    notes: tuple[str, ...] = ()
    roles: Roles | None = None
    outcome_importance: np.ndarray | None = None

    @property
    def varies(self) -> np.ndarray:
        return self.variances > 0

    @property
    def width(self) -> int:
        """The number of the data's columns. Outcomes follow them."""
        return self.roles.set_aside.size if self.roles else len(self.names)

    def covariance(self, runner: Runner) -> Covariance:
        if isinstance(self.data, Blocks):
            raise ValueError("an additive selection has no covariance matrix")
        return self.data.covariance(runner) if isinstance(self.data, Scores) else self.data

    def left_out(self) -> list[Hashable]:
        in_use = ~self.roles.set_aside if self.roles else True
        return [self.names[j] for j in np.flatnonzero(~self.varies[: self.width] & in_use)]

    def summary(self) -> list[str]:
        notes = [
            *self.notes,
            *left_out_note(self.left_out(), bool(self.roles and self.roles.covariate_names)),
        ]
        if self.flagged is not None:
            notes += self.flagged.summary("counted as 0")
        return notes + ([str(self.repair)] if self.repair else [])


def from_columns(
    data: Covariance | Scores | Blocks,
    columns: ColumnSet,
    method: str,
    levels: np.ndarray | None,
    wide: bool,
) -> Source:
    """For numbers that were made with each gap as its column's mean. `levels` is by column."""
    return Source(
        data,
        columns.names,
        data.diagonal(),
        wide=wide,
        gaps_as_mean=not columns.varying().complete,
        method=method,
        n_rows=columns.n_rows,
        kinds=column_kinds(columns, columns.positions, levels),
        notes=columns.notes,
    )


def from_matrix(
    matrix: Matrix,
    request: Request | None,
    runner: Runner,
    is_safe: bool,
    n_rows: int | None = None,
) -> Source:
    """Unless it `is_safe`, the matrix is checked, and repaired well enough for the request."""
    values = matrix.values
    variances = matrix.values.diagonal().astype(float)
    if not variances.any():
        raise TooLittleDataError("every column is constant or empty, so there is nothing to select")
    precision = PRECISION[values.dtype]
    if is_safe or is_semidefinite(values):
        precision = precision if is_safe else max(precision, rounding_level(values))
        return Source(Dense(values, precision, matrix.disposable), matrix.names, variances, is_safe)
    method = "auto"
    picks = USUAL_PICKS
    if request:
        method = request.options["repair"]
        picks = request.q or (picks if request.has_end else variances.size)
    values, report = repair_indefinite(values, method, picks, n_rows, runner.progress)
    precision = PRECISION[np.dtype(np.float32 if report.method == "fast" else float)]
    return Source(Dense(values, precision), matrix.names, variances, repair=report)


def from_correlation(
    result: Correlation,
    request: Request | None,
    runner: Runner,
    is_ours: bool = False,
    is_gram: bool = False,
) -> Source:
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
    return replace(
        from_matrix(Matrix(values, result.names, False), request, runner, is_gram, result.n_rows),
        unchecked=False,
        method=result.method,
        n_rows=result.n_rows,
        kinds=result.kinds,
        flagged=result.flagged,
        notes=tuple(notes),
    )


def read_source(matrix: Any, runner: Runner) -> Source:
    """A matrix or a Correlation, with the default repair."""
    if isinstance(matrix, Correlation):
        return from_correlation(matrix, None, runner)
    return from_matrix(read_matrix(matrix, runner), None, runner, is_safe=False)
