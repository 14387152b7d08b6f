"""Chooses the estimator for a method and runs it over all pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.columns import ColumnSet, read_columns
from .._errors import check_choice, check_count, warn_once
from .._kernels import boundary
from .._memory import require_memory
from .._parallel import Runner, Span, spans
from .._progress import Progress
from .impute import impute
from .latent import Latent
from .pearson import Pearson
from .polychoric import Polychoric, declared_ordinal, ordinal_by_rule
from .ranked import of_ranks, spearman
from .result import Correlation, FlaggedPairs
from .tiles import PairEstimator, fill_matrix

METHODS = ("latent", "pearson", "spearman", "copula", "polychoric")
MISSING_RULES = ("pairwise", "complete", "impute")
ZERO_CELL_RULES = {
    "shrink": boundary.RULE_SHRINK,
    "half": boundary.RULE_HALF,
    "none": boundary.RULE_NONE,
}
# Scores, codes and level weights, at their largest.
_WORKING_BYTES_PER_VALUE = 28
_COLUMNS_PER_CHUNK = 1000


@dataclass(frozen=True)
class Method:
    """An estimator and its options."""

    name: str
    ordinal: Any = None
    zero_cells: str = "shrink"
    missing: str = "pairwise"
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.name, METHODS)
        check_choice("zero_cells", self.zero_cells, ZERO_CELL_RULES)
        check_choice("missing", self.missing, MISSING_RULES)
        check_count("seed", self.seed, least=0)

    def read(self, data: Any, weights: Any = None) -> ColumnSet:
        return read_columns(data, weights, complete_rows=self.missing == "complete")

    def fill_gaps(self, columns: ColumnSet, runner: Runner) -> ColumnSet:
        return impute(columns, self.seed, runner) if self.missing == "impute" else columns

    def prepare(self, columns: ColumnSet, runner: Runner) -> PairEstimator:
        """The estimator for columns of which none is constant."""
        declared = declared_ordinal(columns, self.ordinal)
        rule = ZERO_CELL_RULES[self.zero_cells]
        if self.name == "latent":
            return Latent(columns, runner, rule)
        if self.name == "pearson":
            return Pearson(columns, runner)
        if self.name == "spearman":
            return spearman(columns, runner)
        if self.name == "copula":
            return of_ranks(columns, runner, as_normal=True)
        return Polychoric(columns, runner, declared, rule)


def column_kinds(columns: ColumnSet, estimator: PairEstimator | None) -> list[str]:
    is_ordinal = np.zeros(len(columns.names), bool)
    if isinstance(estimator, Polychoric):
        is_ordinal[estimator.positions[: estimator.n_ordinal]] = True
    elif estimator is not None and estimator.levels is not None:
        positions = estimator.positions
        is_ordinal[positions] = ordinal_by_rule(columns, positions, estimator.levels)
    labels = ("continuous", "ordinal", "constant")
    return [labels[kind] for kind in np.where(columns.is_constant, 2, is_ordinal).tolist()]


def estimate(
    columns: ColumnSet, method: Method, runner: Runner, standard_errors: bool = False
) -> Correlation:
    size = len(columns.names)
    require_memory(
        8 * size**2 * (1 + standard_errors) + _WORKING_BYTES_PER_VALUE * columns.source.size,
        f"a correlation matrix of {size:,} variables",
    )
    columns = method.fill_gaps(columns, runner)
    matrix = np.empty((size, size))
    np.fill_diagonal(matrix, 1.0)
    varying, estimator, flagged = columns.varying(), None, np.empty((0, 3), np.int32)
    if varying.count < size:
        matrix[columns.is_constant] = matrix[:, columns.is_constant] = np.nan
    if varying.count:
        estimator = method.prepare(varying, runner)
        flagged = fill_matrix(estimator, runner, matrix)
    errors = None
    if standard_errors and isinstance(estimator, Polychoric):
        errors = estimator.standard_errors(matrix, flagged, runner)
    elif standard_errors:
        errors = np.full(matrix.shape, np.nan)
    return Correlation(
        matrix=matrix,
        names=columns.names,
        kinds=column_kinds(columns, estimator),
        method=method.name,
        n_rows=columns.n_rows,
        flagged=FlaggedPairs(flagged, columns.names),
        standard_errors=errors,
        notes=columns.notes,
    )


def estimate_rows(
    columns: ColumnSet, method: Method, wanted: np.ndarray, runner: Runner
) -> np.ndarray:
    """Some rows of the matrix, in memory that does not grow with the square of its width."""
    out = np.full((wanted.size, len(columns.names)), np.nan)
    varies = ~columns.is_constant[wanted]
    lead, found = wanted[varies], out[varies]
    others = np.setdiff1d(columns.varying().positions, lead)

    def fill(span: Span) -> None:
        part = columns.only(np.concatenate([lead, others[span[0] : span[1]]]))
        method.prepare(part, Runner()).rows_of(lead, found)

    if lead.size:
        tasks = spans(others.size, max(_COLUMNS_PER_CHUNK, 4 * lead.size)) or [(0, 0)]
        runner.map(fill, tasks, 3e-8 * columns.source.size)
    out[varies] = found
    return out


def correlation(
    data: Any,
    method: str = "latent",
    *,
    ordinal: Any = None,
    weights: Any = None,
    missing: str = "pairwise",
    zero_cells: str = "shrink",
    seed: int = 0,
    standard_errors: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Correlation:
    """Estimate the correlation of every pair of columns.

    Args:
        data: Rows by variables: an array, a masked array, or a pandas, Polars or Arrow table.
        method: "latent", "pearson", "spearman", "copula" or "polychoric".
        ordinal: The columns that "polychoric" treats as ordinal, or True for all. By default,
            ordered categoricals and columns with at most 12 distinct values.
        weights: One per row. Whole numbers count repeated rows; others are relative.
        missing: "pairwise" uses the rows that each pair shares; "complete" those with no gap;
            "impute" fills gaps once, by chained predictive mean matching from `seed`.
        zero_cells: "shrink", "half" or "none": the rule for a pair whose maximum is at +-1.
        standard_errors: Whether to add them, for the ordinal pairs of "polychoric".
        threads: How many to use; by default, Numba's count.
        progress: None shows a bar for long work on a terminal or in a notebook. True or False
            forces that; a function is called with (stage, done, total).
    """
    chosen = Method(method, ordinal, zero_cells, missing, seed)
    if standard_errors and method != "polychoric":
        raise ValueError(f"standard_errors needs method='polychoric', not {method!r}")
    runner = Runner.from_arguments(threads, progress)
    result = estimate(chosen.read(data, weights), chosen, runner, standard_errors)
    warn_once(result.summary())
    return result
