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
from .latent import Latent, level_scores
from .pearson import Pearson
from .polychoric import Polychoric, declared_ordinal, ordinal_by_rule
from .ranked import PairwiseSpearman, Ranked, normal_scores, ranks
from .result import Correlation, FlaggedPairs
from .support import Support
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
        check_choice("method", self.name, (*METHODS, "additive"))
        check_choice("zero_cells", self.zero_cells, ZERO_CELL_RULES)
        check_choice("missing", self.missing, MISSING_RULES)
        check_count("seed", self.seed, least=0)

    def read(self, data: Any, weights: Any = None) -> ColumnSet:
        return read_columns(data, weights, self.missing == "complete", self.name == "additive")

    def fill_gaps(self, columns: ColumnSet, runner: Runner) -> ColumnSet:
        return impute(columns, self.seed, runner) if self.missing == "impute" else columns

    def prepare(self, columns: ColumnSet, runner: Runner) -> PairEstimator:
        """The estimator for columns of which none is constant."""
        declared = declared_ordinal(columns, self.ordinal)
        rule = ZERO_CELL_RULES[self.zero_cells]
        if self.name == "latent":
            return Latent(columns, runner, rule)
        if self.name == "polychoric":
            return Polychoric(columns, runner, declared, rule)
        if self.name == "spearman" and not columns.complete:
            return PairwiseSpearman(columns, runner)
        return self.scores(columns, runner)

    def scores(self, columns: ColumnSet, runner: Runner, **options: Any) -> Pearson:
        """The standardised scores whose products are the estimates, or their first step."""
        if self.name == "pearson":
            return Pearson(columns, runner, **options)
        scoring = {"spearman": ranks, "copula": normal_scores, "latent": level_scores}[self.name]
        return Ranked(columns, runner, scoring, **options)

    def gives_gram(self, columns: ColumnSet) -> bool:
        """Whether the matrix is one of inner products, which cannot be indefinite."""
        return self.name in ("pearson", "spearman", "copula") and columns.varying().complete


def column_kinds(columns: ColumnSet, estimator: PairEstimator | None) -> list[str]:
    is_ordinal = np.zeros(len(columns.names), bool)
    if isinstance(estimator, Polychoric):
        is_ordinal[estimator.positions[: estimator.n_ordinal]] = True
    elif estimator is not None and estimator.levels is not None:
        positions = estimator.positions
        is_ordinal[positions] = ordinal_by_rule(columns, positions, estimator.levels)
    labels = ("continuous", "ordinal", "constant")
    return [labels[kind] for kind in np.where(columns.is_constant, 2, is_ordinal).tolist()]


def _matrix_type(dtype: Any, out: Any, columns: ColumnSet) -> np.dtype:
    if out is not None:
        shape = (len(columns.names),) * 2
        if not (isinstance(out, np.ndarray) and out.flags.forc and out.flags.writeable):
            raise TypeError("out must be a contiguous, writable array or memory map")
        if out.shape != shape:
            raise ValueError(f"out must have the shape {shape}, not {out.shape}")
        if np.may_share_memory(out, columns.source):
            raise ValueError("out must not overlap data")
        if dtype is not None and np.dtype(dtype) != out.dtype:
            raise ValueError(f"dtype is {np.dtype(dtype)}, but out holds {out.dtype}")
    return check_dtype(dtype if out is None else out.dtype)


def check_dtype(dtype: Any) -> np.dtype:
    if np.dtype(dtype) not in (np.float64, np.float32):
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}")
    return np.dtype(dtype)


def estimate(
    columns: ColumnSet,
    method: Method,
    runner: Runner,
    standard_errors: bool = False,
    dtype: Any = None,
    out: Any = None,
) -> Correlation:
    size = len(columns.names)
    kind = _matrix_type(dtype, out, columns)
    require_memory(
        size**2 * (kind.itemsize * (out is None) + 8 * standard_errors)
        + _WORKING_BYTES_PER_VALUE * columns.source.size,
        f"a correlation matrix of {size:,} variables",
        "correlation can fill a memory map given as out=, and greedy selection needs no matrix "
        "unless the method is polychoric.",
    )
    columns = method.fill_gaps(columns, runner)
    whole = np.empty((size, size), kind) if out is None else out
    matrix = np.asarray(whole if whole.flags.c_contiguous else whole.T)
    np.fill_diagonal(matrix, 1.0)
    varying, estimator, flagged = columns.varying(), None, np.empty((0, 3), np.int32)
    if varying.count < size:
        matrix[columns.is_constant] = matrix[:, columns.is_constant] = np.nan
    efficiency = np.ones(size)
    if varying.count:
        estimator = method.prepare(varying, runner)
        efficiency[estimator.positions] = estimator.efficiency()
        flagged = fill_matrix(estimator, runner, matrix)
    errors = None
    if standard_errors and isinstance(estimator, Polychoric):
        errors = estimator.standard_errors(matrix, flagged, runner)
    elif standard_errors:
        errors = np.full(matrix.shape, np.nan)
    return Correlation(
        matrix=whole,
        names=columns.names,
        kinds=column_kinds(columns, estimator),
        method=method.name,
        n_rows=columns.n_rows,
        flagged=FlaggedPairs(flagged, columns.names),
        standard_errors=errors,
        notes=columns.notes,
        _support=Support.of(columns, efficiency),
        _effective_rows=columns.weights.effective_rows,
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
    dtype: Any = None,
    out: np.ndarray | None = None,
    threads: int | None = None,
    executor: Any = None,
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
        dtype: float64 (the default) or float32, for the matrix. Estimation is always in float64.
        out: A p by p array or memory map, which is filled tile by tile.
        threads: How many to use; by default, Numba's count.
        executor: A concurrent.futures executor or a Dask client, to compute the tiles on.
        progress: None shows a bar for long work on a terminal or in a notebook. True or False
            forces that; a function is called with (stage, done, total).
    """
    check_choice("method", method, METHODS)
    chosen = Method(method, ordinal, zero_cells, missing, seed)
    if standard_errors and method != "polychoric":
        raise ValueError(f"standard_errors needs method='polychoric', not {method!r}")
    runner = Runner.from_arguments(threads, progress, executor)
    result = estimate(chosen.read(data, weights), chosen, runner, standard_errors, dtype, out)
    warn_once(result.summary())
    return result
