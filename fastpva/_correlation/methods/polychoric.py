"""Olsson's two-step estimates: polychoric, polyserial or Pearson, by the kinds of each pair."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._errors import listed
from ..._kernels.compiling.jit import read_only
from ..._kernels.correlation import polychoric, polyserial
from ..._kernels.correlation.polychoric import MOST_LEVELS
from ..._runtime.parallel import Runner, Span
from ..._scoring.coding import code_columns
from ..estimators import Estimator, Settings
from ..influence.base import Influences
from ..influence.two_step import OfTwoSteps
from ..kinds import ordinal_by_rule
from ..tiles import PairEstimator, Tile
from .ordinals import prepare_ordinals
from .pearson import Pearson


class Polychoric(PairEstimator):
    """Ordinal columns come first, sorted by level count so that a panel wastes few cells.

    Within each kind, the positions before `split` lead.
    """

    def __init__(
        self, columns: ColumnSet, runner: Runner, declared: np.ndarray | None, rule: int, split: int
    ) -> None:
        coded = code_columns(columns, runner)
        if declared is None:
            is_ordinal = ordinal_by_rule(columns, columns.positions, coded.levels)
        else:
            is_ordinal = declared[columns.positions]
        if (too_fine := columns.positions[is_ordinal & (coded.levels > MOST_LEVELS)]).size:
            raise ValueError(
                f"ordinal: {listed([columns.names[j] for j in too_fine])} cannot be ordinal, "
                f"having more than {MOST_LEVELS} distinct values; treat them as continuous"
            )
        order = np.lexsort((coded.levels * is_ordinal, columns.positions >= split, ~is_ordinal))
        if (order[1:] < order[:-1]).any():
            coded = coded[order]
        self.positions = columns.positions[order]
        self.codes = coded.codes
        self.rule = rule
        self.weights = columns.weights
        self.n_ordinal = int(is_ordinal.sum())
        self.seconds_per_pair = (
            5e-8 + (1e-10 if columns.weights.are_ones else 4e-10) * columns.n_rows
        )
        if self.n_ordinal:
            self.ordinals = prepare_ordinals(coded[: self.n_ordinal], columns.weights, runner)
            self.seconds_per_pair += 5e-9 * float(coded.levels[: self.n_ordinal].max()) ** 2
        if self.n_ordinal < columns.count:
            continuous = columns.only(self.positions[self.n_ordinal :])
            self.pearson = self.centred = Pearson(continuous, runner)
            if not continuous.complete:
                self.centred = Pearson(continuous, runner, centre=True)
            if self.n_ordinal:
                self.seconds_per_pair += 1e-8 * columns.n_rows

    def efficiency(self) -> np.ndarray:
        shares = np.ones(self.positions.size)
        if self.n_ordinal:
            shares[: self.n_ordinal] = self.ordinals.thresholds.score_terms[:, 0].reshape(-1)[
                : self.n_ordinal
            ]
        return shares

    def segments(self) -> list[Span]:
        return [(0, self.n_ordinal), (self.n_ordinal, self.positions.size)]

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        (top, bottom), (left, right) = tile
        shift = self.n_ordinal
        if left < shift:
            polychoric.correlate_tile(self.ordinals, self.rule, *tile, values, flags)
        elif top < shift:
            scores = read_only(self.centred.scores)
            polyserial.correlate_tile(self.ordinals, self.codes, scores, *tile, values, flags)
        else:
            shifted = (top - shift, bottom - shift), (left - shift, right - shift)
            self.pearson.fill(shifted, values, flags)
            if not self.pearson.complete:
                self.centred.refit_with_own_margins(shifted, values)


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> Polychoric:
    return Polychoric(columns, runner, settings.ordinal, settings.zero_cells, settings.split)


def _influences(settings: Settings, columns: ColumnSet, runner: Runner) -> Influences:
    estimator = _pairs(settings, columns, runner)
    ordinals = estimator.ordinals if estimator.n_ordinal else None
    return OfTwoSteps(estimator, estimator.codes, ordinals, columns, runner)


method = Estimator(
    name="polychoric",
    pairs=_pairs,
    influences=_influences,
    scale="expected normal",
    description="their polychoric correlations, with polyserial or Pearson correlations where one "
    "or both of a pair were continuous",
    is_latent=True,
    needs_kinds=True,
)
