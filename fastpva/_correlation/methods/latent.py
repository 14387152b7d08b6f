"""The latent estimator: correlate normal scores, then undo what ties did to the correlation."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.compiling.lanes import WIDTH, padded
from ..._kernels.compiling.rooms import zeros
from ..._kernels.correlation import inversion, shared_rows
from ..._kernels.correlation.latent import UNSETTLED, invert_by_series
from ..._kernels.correlation.margins import MOST_EXACT, Margins, describe_columns
from ..._kernels.gaussian.hermite import MAX_TERMS
from ..._runtime.parallel import Runner, Span
from ..._scoring.coding import Coded, code_columns
from ..estimators import Estimator, Settings
from ..influence.base import Influences
from ..influence.latent import OfLatent
from ..tiles import PairEstimator, Tile
from .pearson import Pearson


def empty_margins(levels: np.ndarray) -> Margins:
    count = levels.size
    ends = np.cumsum(levels + 1)
    return Margins(
        starts=ends - levels - 1,
        levels=np.empty(count, np.int64),
        weight=np.empty(count),
        is_even=np.empty(count, bool),
        shares=np.empty(ends[-1]),
        scores=np.empty(ends[-1]),
        terms=zeros((padded(count) // WIDTH, MAX_TERMS, WIDTH)),
        n_exact=np.zeros(padded(count), np.int64),
        exact=np.empty((count, 3, MOST_EXACT)),
        exact_terms=np.empty((count, MAX_TERMS)),
        depth=np.zeros(padded(count), np.int64),
    )


def efficiency_of(margins: Margins, count: int) -> np.ndarray:
    return margins.terms[:, 1].reshape(-1)[:count] ** 2


def undo_ties(
    margins: Margins, rule: int, tile: Tile, values: np.ndarray, flags: np.ndarray
) -> None:
    """From the correlations of scores in rows with no gaps, to the latent ones. In place."""
    guesses = np.zeros(values.shape)
    invert_by_series(margins, *tile, values, flags, guesses)
    if flags.max() >= UNSETTLED:
        inversion.settle(margins, rule, *tile, values, flags, guesses)


class Latent(PairEstimator):
    levels: np.ndarray

    def __init__(self, columns: ColumnSet, runner: Runner, rule: int) -> None:
        coded = code_columns(columns, runner)
        self.positions = columns.positions
        self.levels = coded.levels
        self.rule = rule
        self.weights = columns.weights.values
        self.margins = empty_margins(coded.levels)
        self._total_weight = self.weights.sum()

        def score(span: Span, out: np.ndarray) -> None:
            part = coded[span[0] : span[1]]
            describe_columns(part.codes, part.levels, self.weights, self.margins, span[0], out)

        self.pearson = Pearson(columns, runner, score)
        self.gapped = None if columns.complete else self._with_events(columns, coded, runner)
        self.seconds_per_pair = self.pearson.seconds_per_pair + 5e-8

    def _with_events(self, columns: ColumnSet, coded: Coded, runner: Runner) -> shared_rows.Columns:
        usual, n_events = np.zeros((2, columns.count), np.int64)
        events = np.zeros((columns.count, shared_rows.most_events(columns.n_rows)), np.uint32)
        arrays = coded.codes, coded.levels, usual, n_events, events
        runner.map(
            lambda span: shared_rows.find_events(*(part[span[0] : span[1]] for part in arrays)),
            columns.blocks(),
            2e-9 * coded.codes.size,
        )
        return shared_rows.Columns(*arrays[:2], self.weights, self.pearson.gaps, *arrays[2:])

    def efficiency(self) -> np.ndarray:
        return efficiency_of(self.margins, self.positions.size)

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        self.pearson.add_products(tile, values)
        if self.gapped is None:
            return undo_ties(self.margins, self.rule, tile, values, flags)
        shared = self.pearson.correct_for_gaps(tile, values, flags) * self._total_weight
        shared_rows.mark_boundaries(self.gapped, *tile, values, flags)
        guesses = np.zeros(values.shape)
        invert_by_series(self.margins, *tile, values, flags, guesses)
        if flags.max() >= UNSETTLED:
            most = max(self.levels[start:stop].max() for start, stop in tile)
            pair = empty_margins(np.full(2, most))
            shared_rows.settle_on_shared_rows(
                self.gapped, self.margins, pair, self.rule, *tile, values, flags, guesses, shared
            )


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
    return Latent(columns, runner, settings.zero_cells)


def _influences(settings: Settings, columns: ColumnSet, runner: Runner) -> Influences:
    return OfLatent(columns, runner)


method = Estimator(
    name="latent",
    pairs=_pairs,
    influences=_influences,
    scale="expected normal",
    description="the estimated correlations of the normal variables that were taken to underlie "
    "them",
    is_latent=True,
    allows_wide=True,
)
