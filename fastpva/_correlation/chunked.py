"""Pairwise estimates for sparse data, of which only two runs of columns are dense at a time."""

from collections.abc import Callable

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.compiling.lanes import padded
from .._runtime.parallel import Runner
from .._scoring.coding import code_block
from .tiles import PairEstimator, Tile

# Values in a run of columns, and the most columns in one. Longer runs are prepared less often.
_RUN_VALUES = 2**22
_LONGEST_RUN = 384


class Chunked(PairEstimator):
    """For an estimator that keeps its columns in order."""

    def __init__(
        self,
        columns: ColumnSet,
        prepare: Callable[[ColumnSet, Runner], PairEstimator],
        has_levels: bool,
    ) -> None:
        self.columns = columns
        self.prepare = prepare
        self.positions = columns.positions
        self.seconds_per_pair = 1e-7 + 1e-9 * columns.n_rows
        if has_levels:
            self.levels = np.concatenate(
                [code_block(columns.block(span)).levels for span in columns.blocks()]
            )

    def side(self) -> int:
        most = min(_RUN_VALUES // self.columns.n_rows, _LONGEST_RUN, self.positions.size // 16)
        return padded(most + 1)

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        runs = [self.positions[slice(*span)] for span in dict.fromkeys(tile)]
        both = np.concatenate(runs)
        own = (0, runs[0].size), (both.size - runs[-1].size, both.size)
        self.prepare(self.columns.only(both), Runner()).fill(own, values, flags)
