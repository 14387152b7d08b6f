"""Scales: a block of columns, one per row, as scores with a mean of 0, and the way back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._kernels.compiling.lanes import WIDTH
from .._kernels.scores import scoring as kernels
from .._lazy import lazy
from .coding import code_block

LINEAR_SCALES = ("recorded", "standard")
KINDS = {
    "recorded": kernels.RECORDED,
    "standard": kernels.STANDARD,
    "expected normal": kernels.EXPECTED_NORMAL,
    "ranks": kernels.RANK,
    "normal ranks": kernels.NORMAL_RANK,
}


def places_in_use(counts: np.ndarray, width: int) -> np.ndarray:
    """[column, place]: where `Polylines` with these counts have their points."""
    places = np.arange(width)
    return (places > 0) & (places <= counts[:, None])


@dataclass(frozen=True)
class Polylines:
    """For each column, straight lines through places 1 to its count of `x` and `y`."""

    x: np.ndarray
    y: np.ndarray
    counts: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        out = np.empty(points.shape)
        kernels.interpolate(self.x, self.y, self.counts, np.ascontiguousarray(points), out)
        return out

    def inverse(self) -> "Polylines":
        return Polylines(self.y, self.x, self.counts)

    @property
    def ends(self) -> np.ndarray:
        """[column, 2]: the first and the last of `x`, or NaN if there is none."""
        places = np.column_stack([np.minimum(self.counts, 1), self.counts])
        return np.where(places > 0, np.take_along_axis(self.x, places, axis=1), np.nan)

    @classmethod
    def joined(cls, parts: Sequence["Polylines"]) -> "Polylines":
        counts = np.concatenate([part.counts for part in parts])
        x, y = np.zeros((2, counts.size, max(part.x.shape[1] for part in parts)))
        first = 0
        for part in parts:
            rows, width = part.x.shape
            x[first : first + rows, :width] = part.x
            y[first : first + rows, :width] = part.y
            first += rows
        return cls(x, y, counts)

    def flattened(self, which: np.ndarray, values: np.ndarray) -> "Polylines":
        """With those lines each giving one value, or a gap for NaN."""
        x, y = np.pad([self.x, self.y], [(0, 0), (0, 0), (0, 1)]) * ~which[:, None]
        y[which, 1] = np.nan_to_num(values[which])
        return Polylines(x, y, np.where(which, ~np.isnan(values), self.counts))

    def cleared(self) -> "Polylines":
        """With zeros outside the places in use, where working values may have been left."""
        width = self.counts.max() + 1
        in_use = places_in_use(self.counts, width)
        x, y = (np.where(in_use, each[:, :width], 0) for each in (self.x, self.y))
        return Polylines(x, y, self.counts)


@dataclass(frozen=True)
class Lines:
    """For each column, (point - origin) * slope + intercept."""

    origins: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origins[:, None]) * self.slopes[:, None] + self.intercepts[:, None]


class LevelScale:
    """Each distinct value has a score, which depends only on the weight below it and on it."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, kind: int) -> None:
        self.values = values
        self.coded = code_block(values)
        codes = self.coded.codes
        levels = self.coded.levels
        self.cumulative, self.table = np.zeros((2, len(values), levels.max() + 2 * WIDTH))
        tables = self.cumulative, self.table, np.zeros(self.table.shape[1] + WIDTH)
        if kind == kernels.EXPECTED_NORMAL:
            kernels.score_levels(codes, levels, weights, *tables)
        else:
            kernels.rank_levels(codes, levels, weights, *tables, kind)

    def write(self, gap: float, factors: np.ndarray, out: np.ndarray) -> None:
        """Write the fitted rows' scores, times `factors`, to the start of each row of `out`."""
        kernels.look_up(self.coded.codes, self.table, gap, factors, out)

    @lazy
    def to_scores(self) -> Polylines:
        level_values = np.zeros_like(self.table)
        kernels.tabulate(self.coded.codes, self.values, level_values)
        level_values[:, 0] = self.table[:, 0] = 0
        return Polylines(level_values, self.table, self.coded.levels)

    @property
    def to_values(self) -> Polylines:
        return self.to_scores.inverse()


class LinearScale:
    """The values less their mean, and if `standardise` over their standard deviation."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, standardise: bool) -> None:
        self.values = np.ascontiguousarray(values)
        moments = np.empty((2, len(values)))
        kernels.means_and_deviations(self.values, weights, moments)
        self.means = moments[0]
        self.deviations = moments[1] if standardise else np.ones(len(values))
        # A constant column has no standard scores, whatever new rows hold.
        slopes = np.divide(1, self.deviations, out=np.zeros(len(values)), where=self.deviations > 0)
        self.to_scores = Lines(self.means, slopes, np.zeros(len(values)))

    def write(self, gap: float, factors: np.ndarray, out: np.ndarray) -> None:
        kernels.write_lines(self.values, self.means, self.to_scores.slopes, gap, factors, out)

    @property
    def to_values(self) -> Lines:
        return Lines(np.zeros(len(self.means)), self.deviations, self.means)


@dataclass(frozen=True)
class LikeliestLevel:
    """From the predicted scores of one column's indicators, to a level."""

    levels: np.ndarray
    to_chances: Lines

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        if not self.levels.size:
            return np.full((1, scores.shape[1]), np.nan)
        return self.levels[None, self.to_chances(scores).argmax(axis=0)]


@dataclass(frozen=True)
class IndicatorScale:
    """One nominal column as centred indicators, whose variances add up to 1."""

    levels: np.ndarray
    to_chances: Lines

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "IndicatorScale":
        observed = ~np.isnan(values[0])
        levels, codes = np.unique(values[0, observed], return_inverse=True)
        shares = np.bincount(codes, weights[observed] / weights[observed].sum(), levels.size)
        spreads = np.sqrt(shares * max(levels.size - 1, 1))
        return cls(levels, Lines(np.zeros(levels.size), spreads, shares))

    def _scores(self, indicators: np.ndarray) -> np.ndarray:
        return (indicators - self.to_chances.intercepts[:, None]) / self.to_chances.slopes[:, None]

    def to_scores(self, values: np.ndarray) -> np.ndarray:
        """A level that was not seen in fitting counts as a gap."""
        indicators = values == self.levels[:, None]
        return np.where(indicators.any(axis=0), self._scores(indicators), np.nan)


Scale = LevelScale | LinearScale | IndicatorScale


def fit_scale(name: str, values: np.ndarray, weights: np.ndarray) -> LevelScale | LinearScale:
    """`name` is "recorded", "standard", or one of the scores for levels."""
    if name not in LINEAR_SCALES:
        return LevelScale(values, weights, KINDS[name])
    return LinearScale(values, weights, standardise=name == "standard")
