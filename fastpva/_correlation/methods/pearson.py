"""Pearson correlation of the values, or of scores that stand in for them."""

from collections.abc import Callable

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.compiling.jit import read_only
from ..._kernels.compiling.lanes import padded
from ..._kernels.correlation import pearson as kernels
from ..._kernels.correlation.boundary import MIN_ROWS
from ..._linalg.products import add_tile
from ..._runtime.parallel import Runner, Span
from ..._scoring.coding import SECONDS_PER_VALUE
from ..._tolerances import ROW_SHARE_ROUNDING
from ..estimators import Estimator, Settings
from ..influence.base import Influences
from ..influence.scores import OfValues
from ..tiles import PairEstimator, Tile
from .small_integers import SmallIntegers

# Writes the scores of a block of columns, NaN for gaps, into the start of each row of its second
# argument.
Scorer = Callable[[Span, np.ndarray], None]


def padded_weights(columns: ColumnSet) -> np.ndarray:
    """Row weights that add up to 1, then zeros up to the kernels' width."""
    weights = np.zeros(padded(columns.n_rows))
    weights[: columns.n_rows] = columns.weights.values / columns.weights.values.sum()
    return weights


def gather_gaps(counts: np.ndarray, rows: list[np.ndarray]) -> kernels.Gaps:
    starts = np.concatenate([[0], np.cumsum(counts)])
    return kernels.Gaps(starts, np.concatenate([np.empty(0, np.uint32), *rows]))


class Pearson(PairEstimator):
    def __init__(
        self, columns: ColumnSet, runner: Runner, scorer: Scorer | None = None, centre: bool = False
    ) -> None:
        """With `centre`, even columns with gaps are standardised on their mean."""
        self.positions = columns.positions
        self.complete = columns.complete
        self.seconds_per_pair = 1e-8 + 1e-10 * columns.n_rows
        self.weights = padded_weights(columns)
        self.scores = np.empty((columns.count, self.weights.size))
        gap_counts = np.zeros(columns.count, np.int64)
        # [column]: observed weight, sum and sum of squares; only with gaps.
        self.totals = np.empty((columns.count, 3))
        self.too_light = MIN_ROWS * self.weights[: columns.n_rows].min() - ROW_SHARE_ROUNDING

        def prepare(span: Span) -> np.ndarray:
            block = self.scores[span[0] : span[1]]
            values = block[:, : columns.n_rows]
            if scorer is None:
                values[:] = columns.block(span)
            else:
                scorer(span, block)
            block[:, columns.n_rows :] = np.nan
            if self.complete:
                kernels.standardise(block, self.weights, True)
                return np.empty(0, np.uint32)
            owners, gap_rows = np.divmod(np.flatnonzero(np.isnan(values)), columns.n_rows)
            gap_counts[span[0] : span[1]] = np.bincount(owners, minlength=len(block))
            kernels.standardise(block, self.weights, centre)
            totals = self.totals[span[0] : span[1]]
            kernels.sum_columns(block, self.weights, totals)
            totals[:, 0] -= np.bincount(owners, self.weights[gap_rows], len(block))
            return gap_rows.astype(np.uint32)

        rows = runner.map(prepare, columns.blocks(), SECONDS_PER_VALUE * self.scores.size)
        self.gaps = gather_gaps(gap_counts, rows)

    def add_products(self, tile: Tile, values: np.ndarray) -> None:
        left, right = (self.scores[start:stop] for start, stop in tile)
        add_tile(left, right, self.weights, tile[0] == tile[1], values)

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        self.add_products(tile, values)
        if not self.complete:
            self.correct_for_gaps(tile, values, flags)

    def correct_for_gaps(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> np.ndarray:
        """Turn products into correlations. Returns the share of the weight that each pair has."""
        shares = np.zeros(flags.shape)
        known = read_only(self.scores), self.gaps, self.totals, self.weights, self.too_light
        kernels.correct_for_gaps(*known, *tile, values, flags, shares)
        return shares

    def refit_with_own_margins(self, tile: Tile, values: np.ndarray) -> None:
        """With `centre`: keep each column's own mean and deviation, as a two-step estimate does."""
        products = np.zeros_like(values)
        scores = read_only(self.scores)
        self.add_products(tile, products)
        kernels.fit_with_own_margins(
            scores, self.gaps, self.totals, self.weights, *tile, products, values
        )


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
    return SmallIntegers.of(columns, runner) or Pearson(columns, runner)


def _influences(settings: Settings, columns: ColumnSet, runner: Runner) -> Influences:
    return OfValues(columns, runner)


method = Estimator(
    name="pearson",
    pairs=_pairs,
    influences=_influences,
    scale="standard",
    description="their Pearson correlations",
    correlates_scores=True,
    allows_wide=True,
    takes_sparse=True,
    counts_levels=False,
)
