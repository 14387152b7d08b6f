"""The people behind the rows, and what a model may keep of their values."""

from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._data.groups import FEWEST_PEOPLE_IN_GROUPS
from .._data.table import is_rating
from .._kernels.prediction import crowds as kernels
from .._scoring.scales import LevelScale, Polylines
from .._tolerances import LONGEST_SCALE, TINY

# A mean of fewer people's values gives them away.
_FEWEST_IN_A_MEAN = 3
# An end is mirrored about itself from this many knots further in.
_MIRRORED = 2


def _rounded_mean(mean: float, values: np.ndarray) -> float:
    """To one digit of its distance from the median, which may be all one person's amount."""
    if not (distance := abs(mean - np.nanmedian(values))):
        return mean
    unit = 10.0 ** np.floor(np.log10(distance))
    return float(np.rint(mean / unit) * unit)


def _mirrored(knots: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[column, 2]: a knot beyond each end."""
    places = np.column_stack([np.minimum(counts, 1), counts])
    inner = np.clip(places + _MIRRORED * np.array([1, -1]), 0, counts[:, None])
    ends = np.take_along_axis(knots, places, axis=1)
    with np.errstate(over="ignore"):
        return np.nan_to_num(ends + (ends - np.take_along_axis(knots, inner, axis=1)))


def _with_ends(
    knots: np.ndarray, counts: np.ndarray, ends: np.ndarray, has_first: np.ndarray
) -> np.ndarray:
    out = np.pad(knots, [(0, 0), (0, 2)])
    out[:, 0] = ends[:, 0]
    out[np.arange(counts.size), counts + 1] = ends[:, 1]
    out[has_first] = np.roll(out[has_first], 1, axis=1)
    return out


@dataclass(frozen=True)
class Grid:
    """Coarse maps from some columns' values to their scores; see `_kernels.prediction.crowds`."""

    to_scores: Polylines
    # For each column: whether its knots are its answers, and whether they are a few people's.
    is_ordinal: np.ndarray
    is_own: np.ndarray
    # [column, 2]: whether that end is where the values thin out, and not a floor or a cap.
    is_open: np.ndarray

    def extended(self) -> Polylines:
        """With each open end mirrored outward, for new values beyond those that were seen."""
        grid = self.to_scores
        is_open = self.is_open & (grid.counts > _MIRRORED)[:, None]
        beyond = _mirrored(grid.x, grid.counts)
        # A column that has kept to one side of 0 is likely to stay there.
        beyond[(grid.ends * [1, -1] > 0) & (beyond * [1, -1] < 0)] = 0
        x = _with_ends(grid.x, grid.counts, beyond, is_open[:, 0])
        y = _with_ends(grid.y, grid.counts, _mirrored(grid.y, grid.counts), is_open[:, 0])
        return Polylines(x, y, grid.counts + is_open.sum(axis=1)).cleared()


@dataclass(frozen=True)
class People:
    of_row: np.ndarray
    # How many people each of those stands for.
    copies: np.ndarray
    # Each row's part of them.
    heads: np.ndarray

    @classmethod
    def of(cls, columns: ColumnSet) -> "People":
        """A person is a row, or a group where those are many."""
        if columns.groups is not None and columns.block_rows is None:
            _, person, sizes = np.unique(columns.groups, return_inverse=True, return_counts=True)
            if sizes.size >= FEWEST_PEOPLE_IN_GROUPS:
                return cls(person, np.ones(sizes.size), 1 / sizes[person])
        counts = columns.weights.counts
        return cls(np.arange(columns.n_rows), counts, counts)

    def grid(self, levels: LevelScale, is_coded: np.ndarray, bins: int) -> Grid:
        """`is_coded` marks the columns whose values are the codes of categories."""
        exact = levels.to_scores
        count = len(levels.values)
        # Besides its bins, a column has small whole numbers, common values and the runs between.
        room = int(np.where(is_coded, exact.counts, 0).max()) + bins + 6 * LONGEST_SCALE
        x, y = np.zeros((2, count, room))
        counts = np.zeros(count, np.int64)
        is_own = np.zeros(count, bool)
        is_pooled = np.zeros((count, 3), bool)
        known = levels.coded.codes, exact.x, exact.y, exact.counts
        kernels.fit_grids(*known, self.heads, is_coded, bins, x, y, counts, is_pooled, is_own)
        used = slice(counts.max() + 1)
        is_ordinal = ~is_pooled[:, 1] & (exact.counts <= LONGEST_SCALE)
        to_scores = Polylines(x[:, used].copy(), y[:, used].copy(), counts)
        return Grid(to_scores, is_ordinal, is_own, is_pooled[:, ::2] & ~is_own[:, None])

    def are_thin(self, scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For each column, whether a regression on it or of it would rest on under five people."""
        found = np.empty(len(scores), bool)
        kernels.find_thin(np.ascontiguousarray(scores), shares, self.of_row, self.copies, found)
        return found

    def can_be_averaged(self, values: np.ndarray) -> np.ndarray:
        """For each column, whether enough people have a value for a mean to hide theirs."""
        return np.einsum("jr,r->j", ~np.isnan(values), self.heads) > _FEWEST_IN_A_MEAN - 0.5

    def means(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Of each column, or NaN if too few people have a value."""
        is_seen = ~np.isnan(values)
        parts = is_seen * shares
        parts /= np.maximum(parts.sum(axis=1, keepdims=True), TINY)
        means = np.einsum("jr,jr->j", np.nan_to_num(values), parts)
        # The mean of equal values is that value, with no rounding.
        means = np.clip(means, np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1))
        for j in np.flatnonzero([not is_rating(own) for own in values]):
            means[j] = _rounded_mean(means[j], values[j])
        return np.where(self.can_be_averaged(values), means, np.nan)

    def rare_levels(self, column: np.ndarray) -> np.ndarray:
        is_seen = ~np.isnan(column)
        levels, codes = np.unique(column[is_seen], return_inverse=True)
        return levels[np.bincount(codes, self.heads[is_seen]) < kernels.FEWEST_PEOPLE - 0.5]
