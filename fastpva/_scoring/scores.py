"""The covariance of the columns' scores. It never needs repair."""

from collections.abc import Callable

import numpy as np

from .._data.columns import ColumnSet
from .._errors import listed
from .._kernels.compiling.lanes import padded
from .._linalg.dense import PRECISION, Dense
from .._linalg.projected import Projected
from .._linalg.stored import Stored, WrittenColumns
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span
from .._tolerances import SAME_ROW
from .coding import SECONDS_PER_VALUE
from .compact import compact_scores, stays_compact
from .covariates import Adjustment
from .outcomes import keep_straight_outcomes
from .scales import LINEAR_SCALES, LevelScale, fit_scale

# A gain sums fourth powers, which must stay within float64.
_LEAST_VARIANCE = 1e-140
_MOST_VARIANCE = 1e140
# So many columns most often tell all the rows apart.
_TELLING_COLUMNS = 64


def wide_is_cheaper(columns: ColumnSet) -> bool:
    """The p by p matrix takes n p^2 / 2 products, and working through the rows' takes n^2 p.

    Sparse columns need neither.
    """
    return columns.count > 2 * columns.n_rows or (columns.is_sparse and stays_compact(columns))


def check_range(variances: np.ndarray, columns: ColumnSet, dtype: np.dtype) -> None:
    limits = np.finfo(dtype)
    least = max(_LEAST_VARIANCE, limits.tiny)
    most = min(_MOST_VARIANCE, float(limits.max))
    extreme = ~columns.is_constant & ~((least < variances) & (variances < most))
    if (extreme := extreme & ((variances != 0) | (not columns.roles.covariates.size))).any():
        names = listed([columns.names[j] for j in np.flatnonzero(extreme)])
        raise ValueError(f"too large or too small for a covariance: {names}; rescale them")


class Scores:
    """The scores in the storage that suits them, and their covariance as the route needs it."""

    def __init__(
        self,
        columns: ColumnSet,
        scale: str,
        wide: bool,
        dtype: np.dtype,
        runner: Runner,
        may_stay_compact: bool,
        may_keep_outcomes: bool = False,
        fill: Callable[[np.ndarray], None] | None = None,
    ) -> None:
        """With `may_keep_outcomes`, those in `as_recorded` are standardised instead of scored.

        A gap counts as the mean, unless `fill` writes over the NaNs of [column, row].
        """
        self.columns = columns
        self.scale = scale
        self.wide = wide
        self.dtype = dtype
        self._matrices: dict[np.dtype, Dense] = {}
        # The number of distinct values in each column, where the scale looks at that.
        self._levels = np.zeros(columns.count, int)
        self.levels = None if scale in LINEAR_SCALES else self._levels
        self._adjustment = Adjustment.of(columns, scale) if columns.roles.covariates.size else None
        # The constant and the covariates.
        self.fitted_terms = len(self._adjustment.basis) if self._adjustment else 1
        is_compact = may_stay_compact and stays_compact(columns) and not fill
        # Bytes save little beside covariates that take half the room of the written scores.
        is_compact &= columns.is_sparse or 2 * (self.fitted_terms - 1) < columns.count
        if is_compact:
            stored = compact_scores(columns, scale, self._adjustment, self._levels, runner)
        else:
            stored = self._written(runner)
        self.as_recorded = frozenset[int]()
        if may_keep_outcomes:
            self.as_recorded = keep_straight_outcomes(stored, columns, self._adjustment, runner)
        if fill:
            stored = self._filled(stored[:], fill, runner)
        depth = stored.shape[1]
        directions = self._directions(depth) if is_compact else np.empty((0, depth))
        with np.errstate(over="ignore", invalid="ignore"):
            self.projected = Projected.of(stored, directions, runner)
        if scale == "recorded":
            check_range(self.diagonal(), columns, dtype)
        self._distinct_rows: int | None = None

    def _directions(self, depth: int) -> np.ndarray:
        """What is still to be taken out of compact scores. Coded ones are centred already."""
        roots = np.sqrt(self.columns.weights.shares)
        basis = self._adjustment.basis if self._adjustment else roots[None]
        basis = basis if self.columns.is_sparse else basis[1:]
        return np.pad(basis, ((0, 0), (0, depth - basis.shape[1])))

    def _written(self, runner: Runner) -> Stored:
        columns = self.columns
        roots = np.sqrt(self.columns.weights.shares)
        shape = columns.count, padded(columns.n_rows)
        require_memory(
            columns.nbytes + 8.5 * shape[0] * shape[1],
            f"selecting from {columns.count:,} variables",
        )
        out = np.empty(shape)

        def fill(span: Span) -> None:
            part = slice(*span)
            values = columns.block(span)
            block = out[part]
            scale = fit_scale(self.scale, values, columns.weights.values)
            scale.write(0.0, roots, block)
            if isinstance(scale, LevelScale):
                self._levels[part] = scale.coded.levels
            block[:, columns.n_rows :] = block[columns.is_constant[part]] = 0
            if self._adjustment:
                self._adjustment.take_out(block[:, : columns.n_rows], np.isnan(values))

        runner.map(fill, columns.blocks(), SECONDS_PER_VALUE * out.size, "scores")
        return WrittenColumns(out)

    def _filled(
        self, written: np.ndarray, fill: Callable[[np.ndarray], None], runner: Runner
    ) -> Stored:
        columns = self.columns
        roots = np.sqrt(columns.weights.shares)
        scores = np.empty((len(written), roots.size))

        def mark(span: Span) -> None:
            part = slice(*span)
            # 0 times a value is 0, and times a gap is a gap.
            gaps = 0 * columns.block(span)
            gaps[~written[part].any(axis=1)] = 0
            np.add(written[part, : roots.size] / roots, gaps, out=scores[part])

        def centre(span: Span) -> None:
            block = scores[slice(*span)] * roots
            if self._adjustment:
                self._adjustment.take_out(block, np.zeros(block.shape, bool))
            else:
                block -= np.outer(np.einsum("jr,r->j", block, roots), roots)
            written[slice(*span), : roots.size] = block

        runner.map(mark, columns.blocks(), SECONDS_PER_VALUE * scores.size)
        fill(scores)
        runner.map(centre, columns.blocks(), SECONDS_PER_VALUE * scores.size)
        return WrittenColumns(written)

    def diagonal(self) -> np.ndarray:
        return self.projected.variances

    def _distinct_in(self, mixture: np.ndarray, runner: Runner) -> int:
        mixed = self.projected.residuals(mixture, runner)
        values = mixed[0, : self.columns.n_rows] / np.sqrt(self.columns.weights.shares)
        steps = np.diff(np.sort(values))
        return 1 + int((steps > SAME_ROW * np.abs(values).max()).sum())

    def distinct_rows(self, enough: float, runner: Runner) -> int:
        """Their number, or any from `enough`. Unlike rows differ in a mixture of the columns."""
        if self._distinct_rows is None:
            stored = self.projected.scores
            amounts = np.random.default_rng(0).standard_normal((1, len(stored)))
            few = min(len(stored), _TELLING_COLUMNS)
            found = self._distinct_in(stored.mixed((0, few), amounts[:, :few], False), runner)
            if found < enough and few < len(stored):
                found = self._distinct_in(stored.mixtures(amounts, runner), runner)
            self._distinct_rows = found
        return self._distinct_rows

    def row_shares(self, importance: np.ndarray, runner: Runner) -> np.ndarray:
        """Each row's share of the variance that counts, for one of the observations it holds."""
        # The wide route will need that matrix in any case.
        gram = self.projected.gram_for(importance, runner) if self.wide else None
        if gram is None:
            squares = self.projected.row_squares(importance, runner)
        else:
            squares = gram.diagonal().copy()
        squares[: self.columns.n_rows] /= squares.sum() * self.columns.weights.counts
        return squares

    def matrix(
        self, runner: Runner, row_weights: np.ndarray | None = None, dtype: type = float
    ) -> np.ndarray:
        """The products of the columns, with these weights on the rows."""
        size, depth = self.projected.shape
        weights = np.ones(depth) if row_weights is None else row_weights
        advice = "Greedy search on the trace needs no matrix unless wide=False."
        copies = self.projected.scores.matrices_held
        needed = copies * np.dtype(dtype).itemsize * size**2 + 2 * self.columns.nbytes
        require_memory(needed, f"a matrix of {size:,} variables", advice)
        return self.projected.matrix(weights, np.dtype(dtype), runner)

    def dense(self, runner: Runner, dtype: np.dtype | None = None) -> Dense:
        """By default in the type that the caller asked for."""
        dtype = self.dtype if dtype is None else dtype
        if dtype not in self._matrices:
            matrix = self.matrix(runner, dtype=dtype.type)
            self._matrices[dtype] = Dense(matrix, PRECISION[matrix.dtype])
        return self._matrices[dtype]
