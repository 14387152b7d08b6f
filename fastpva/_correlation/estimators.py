"""What a correlation method declares about itself, and the settings that it is run with."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.correlation import boundary
from .._options import Estimating
from .._runtime.parallel import Runner
from .chunked import Chunked
from .influence.base import Influences
from .kinds import declared_ordinal
from .tiles import MatrixLayout, PairEstimator, Rectangle, Square

ZERO_CELL_RULES = {
    "shrink": boundary.RULE_SHRINK,
    "half": boundary.RULE_HALF,
    "none": boundary.RULE_NONE,
}


@dataclass(frozen=True)
class Settings:
    """The caller's options for an estimate, checked against the columns."""

    ordinal: np.ndarray | None  # a mask, or None to go by the rule
    zero_cells: int
    dtype: np.dtype
    missing: str = "pairwise"
    # If not 0, only the pairs of the columns before it with the rest are wanted.
    split: int = 0

    @classmethod
    def of(cls, options: Estimating, columns: ColumnSet) -> "Settings":
        ordinal = declared_ordinal(columns, options["ordinal"])
        rule = ZERO_CELL_RULES[options["zero_cells"]]
        return cls(ordinal, rule, np.dtype(options["dtype"]), options["missing"])

    @property
    def layout(self) -> MatrixLayout:
        return Rectangle(self.split) if self.split else Square()


@dataclass(frozen=True, kw_only=True)
class Estimator:
    """A correlation method. Each file in `methods/` holds one, and nothing else asks its name."""

    name: str
    # Prepares columns of which none is constant. It must be a function that can be pickled.
    pairs: Callable[[Settings, ColumnSet, Runner], PairEstimator]
    # The scale, of those in `_scoring/scales.py`, on which its picks predict.
    scale: str
    # In a report, this follows "The variables were represented by".
    description: str
    # Whether it correlates the variables behind the columns, which no answer can predict in full.
    is_latent: bool = False
    # Whether, without gaps, it is Pearson's correlation of the scores on that scale.
    correlates_scores: bool = False
    # Whether those scores come near enough to stand in for the matrix, when the caller asks.
    allows_wide: bool = False
    # Whether it keeps columns in order, and can so take sparse data a few columns at a time.
    takes_sparse: bool = False
    # Whether it looks at a column's distinct values.
    counts_levels: bool = True
    # Whether it treats the columns that are ordinal differently from the rest.
    needs_kinds: bool = False
    # Whether, with gaps, each pair ranks the rows that it shares.
    ranks_each_pair: bool = False
    # Prepares the same columns for standard errors, if it has them.
    influences: Callable[[Settings, ColumnSet, Runner], Influences] | None = None

    @property
    def streams(self) -> bool:
        """Whether it follows from the products of scores, which can be summed chunk by chunk."""
        return self.correlates_scores or (self.is_latent and self.allows_wide)

    def prepare(self, settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
        if columns.is_sparse:
            return Chunked(columns, functools.partial(self.pairs, settings), self.counts_levels)
        return self.pairs(settings, columns, runner)

    def readable(self, columns: ColumnSet) -> ColumnSet:
        return columns if columns.is_sparse and self.takes_sparse else columns.as_one_array()

    def gives_gram(self, columns: ColumnSet) -> bool:
        """Whether the matrix is one of inner products, which cannot be indefinite."""
        return self.correlates_scores and columns.varying().complete
