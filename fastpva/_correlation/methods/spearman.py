"""Spearman's correlation: Pearson's, of the average ranks in the rows that a pair shares."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.correlation import spearman as kernels
from ..._runtime.parallel import Runner
from ..._scoring.coding import code_columns
from ..estimators import Estimator, Settings
from ..influence.base import Influences
from ..influence.scores import OfRanks
from ..tiles import PairEstimator, Tile
from .pearson import gather_gaps
from .ranked import Ranked


class PairwiseSpearman(PairEstimator):
    """With gaps, each pair ranks the rows that it shares."""

    def __init__(self, columns: ColumnSet, runner: Runner) -> None:
        self.positions = columns.positions
        self.weights = columns.weights.values
        self.seconds_per_pair = 1e-7 + 2e-9 * columns.n_rows
        coded = code_columns(columns, runner)
        self.codes = coded.codes
        self.levels = coded.levels
        self.masses = np.zeros((columns.count, coded.levels.max() + 1))
        kernels.level_masses(self.codes, self.weights, self.masses)
        gaps = self.codes == 0
        rows = (np.flatnonzero(gaps) % columns.n_rows).astype(np.uint32)
        self.gaps = gather_gaps(gaps.sum(axis=1), [rows])

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        kernels.correlate_tile(
            self.codes, self.levels, self.masses, self.gaps, self.weights, *tile, values, flags
        )


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
    if columns.complete:
        return Ranked(columns, runner, as_normal=False)
    return PairwiseSpearman(columns, runner)


def _influences(settings: Settings, columns: ColumnSet, runner: Runner) -> Influences:
    return OfRanks(columns, runner)


method = Estimator(
    name="spearman",
    pairs=_pairs,
    influences=_influences,
    scale="ranks",
    description="their Spearman correlations",
    correlates_scores=True,
    allows_wide=True,
    takes_sparse=True,
    ranks_each_pair=True,
)
