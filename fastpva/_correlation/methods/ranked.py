"""Pearson correlations of average ranks, or of their normal scores."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.scores.levels import average_ranks
from ..._runtime.parallel import Runner, Span
from ..._scoring.coding import code_block
from .pearson import Pearson


class Ranked(Pearson):
    """Each column is scored once from its levels, over the rows where it is observed."""

    def __init__(self, columns: ColumnSet, runner: Runner, as_normal: bool) -> None:
        self.levels = levels = np.empty(columns.count, np.int64)

        def score(span: Span, out: np.ndarray) -> None:
            coded = code_block(columns.block(span))
            levels[span[0] : span[1]] = coded.levels
            average_ranks(coded.codes, coded.levels, columns.weights.values, as_normal, out)

        super().__init__(columns, runner, score)
