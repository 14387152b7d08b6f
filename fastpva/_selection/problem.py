"""From data, a Correlation or a matrix to a covariance that is safe to select on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._correlation.estimate import Method, estimate
from .._correlation.repair import Repair, is_semidefinite, repair_indefinite, rounding_level
from .._correlation.result import Correlation, FlaggedPairs
from .._data.columns import ColumnSet
from .._data.matrix import Matrix
from .._errors import listed
from .._memory import require_memory
from .._parallel import Runner
from .covariance import Covariance, Dense

# Rounding in a computed correlation, with a margin for the estimate of its growth.
_PRECISION = {np.dtype(np.float64): 256 * 2.0**-52, np.dtype(np.float32): 8 * 2.0**-23}


def left_out_note(names: list[Hashable]) -> list[str]:
    return [f"Left out as constant or empty: {listed(names)}."] if names else []


@dataclass(frozen=True)
class Problem:
    """A covariance and its history. Columns that are left out have a variance of 0."""

    covariance: Covariance
    names: list[Hashable]
    # Whether the caller vouched for the matrix, so that nothing has checked it.
    unchecked: bool = False
    repair: Repair | None = None
    method: str | None = None
    n_rows: int | None = None
    kinds: list[str] | None = None
    flagged: FlaggedPairs | None = None
    notes: tuple[str, ...] = ()

    def left_out(self) -> list[Hashable]:
        return [self.names[j] for j in np.flatnonzero(self.covariance.diagonal() == 0)]

    def summary(self) -> list[str]:
        notes = [*self.notes, *left_out_note(self.left_out())]
        if self.flagged is not None:
            notes += self.flagged.summary("counted as 0")
        return notes + ([str(self.repair)] if self.repair else [])


def from_matrix(matrix: Matrix, repair: str, assume_psd: bool) -> Problem:
    values = matrix.values
    if not values.diagonal().any():
        raise ValueError("every column is constant or empty, so there is nothing to select")
    precision = _PRECISION[values.dtype]
    if assume_psd:
        return Problem(Dense(values, precision, matrix.disposable), matrix.names, unchecked=True)
    if is_semidefinite(values):
        precision = max(precision, rounding_level(values))
        return Problem(Dense(values, precision, matrix.disposable), matrix.names)
    values, report = repair_indefinite(values, repair)
    return Problem(Dense(values, _PRECISION[values.dtype]), matrix.names, repair=report)


def from_correlation(
    result: Correlation, repair: str, disposable: bool = False, is_gram: bool = False
) -> Problem:
    values = result.matrix
    constant, undefined = np.isnan(values.diagonal()), result.flagged.undefined()
    if constant.any() or undefined.size:
        if not disposable:
            require_memory(2 * values.nbytes, "a copy of the matrix without its NaNs")
            values, disposable = np.array(values), True
        values[constant] = values[:, constant] = 0
        values[undefined[:, 0], undefined[:, 1]] = values[undefined[:, 1], undefined[:, 0]] = 0
    return replace(
        from_matrix(Matrix(values, result.names, disposable=False), repair, assume_psd=is_gram),
        unchecked=False,
        method=result.method,
        n_rows=result.n_rows,
        kinds=result.kinds,
        flagged=result.flagged,
        notes=result.notes,
    )


def from_columns(columns: ColumnSet, method: Method, repair: str, runner: Runner) -> Problem:
    columns = method.fill_gaps(columns, runner)
    is_gram = method.name in ("pearson", "spearman", "copula") and columns.varying().complete
    return from_correlation(estimate(columns, method, runner), repair, True, is_gram)
