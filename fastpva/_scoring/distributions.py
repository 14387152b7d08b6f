"""The distribution of each column, which parts of the rows add up to, and the scores it gives."""

from dataclasses import dataclass

import numpy as np

from .._data.parts import Part
from .._data.sparse import is_sparse
from .._kernels.scores import coded, tallies
from .._kernels.scores.tallies import Knots
from .._runtime.parallel import Runner, Span, spans
from .._tolerances import TINY
from .coding import SECONDS_PER_VALUE
from .scales import KINDS, LINEAR_SCALES, LevelScale, Lines, places_in_use
from .score_maps import ScoreMaps

_TASK_VALUES = 2**18


def _room(columns: int, size: int) -> Knots:
    return Knots(np.zeros(columns + 1, np.int64), *np.zeros((3, size)))


def _trimmed(knots: Knots) -> Knots:
    return Knots(knots.starts, *(each[: knots.starts[-1]].copy() for each in knots[1:]))


def _exact(sizes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Knots:
    return Knots(np.append(0, sizes.cumsum()), values, weights, np.zeros(values.size))


def _of_sparse(part: Part) -> Knots:
    values = part.values
    out = _room(part.width, values.nnz + part.width)
    entries = values.indptr.astype(np.int64), values.indices.astype(np.int32)
    tallies.tally_sparse(*entries, values.data.astype(float), part.weights, out)
    return _trimmed(out)


def _of_numbers(part: Part) -> Knots:
    levels = LevelScale(part.written(), part.weights, KINDS["ranks"])
    lines = levels.to_scores
    in_use = places_in_use(lines.counts, lines.x.shape[1])
    return _exact(lines.counts, lines.x[in_use], np.diff(levels.cumulative, prepend=0)[in_use])


@dataclass(frozen=True)
class Distributions:
    """`_kernels.scores.tallies` describes the knots. A column with at most `most` is exact."""

    knots: Knots
    most: int | None = None
    # [(weight, mean, deviation), column], since thinned knots no longer give those.
    _moments: np.ndarray | None = None

    @classmethod
    def of_codes(
        cls, codes: np.ndarray, grid: np.ndarray, weights: np.ndarray, most: int | None = None
    ) -> "Distributions":
        masses = np.zeros((len(codes), grid.size))
        coded.count_codes(codes, weights, bool((weights == 1).all()), masses)
        is_seen = (masses > 0) & ~np.isnan(grid)
        values = np.broadcast_to(grid, masses.shape)[is_seen]
        return cls(_exact(np.count_nonzero(is_seen, axis=1), values, masses[is_seen]), most)

    @classmethod
    def of(cls, part: Part, runner: Runner, most: int | None = None) -> "Distributions":
        in_bytes = part.coded(runner) if part.is_bytes else None

        def of_some(span: Span) -> "Distributions":
            if in_bytes:
                return cls.of_codes(in_bytes[0][slice(*span)], in_bytes[1], part.weights, most)
            some = part.only(slice(*span))
            return cls(
                (_of_sparse if is_sparse(some.values) else _of_numbers)(some), most
            )._thinned()

        # A byte takes a tenth of the time.
        work = part.values.size // (10 if in_bytes else 1) + 1
        tasks = spans(part.width, _TASK_VALUES * part.width // work)
        return cls._side_by_side(runner.map(of_some, tasks, SECONDS_PER_VALUE * work / 10))

    @classmethod
    def _side_by_side(cls, blocks: list["Distributions"]) -> "Distributions":
        sizes = np.concatenate([each.levels for each in blocks])
        _, *rest = zip(*(each.knots for each in blocks), strict=True)
        knots = Knots(np.append(0, sizes.cumsum()), *map(np.concatenate, rest))
        is_exact = all(each._moments is None for each in blocks)
        moments = None if is_exact else np.hstack([each.moments for each in blocks])
        return cls(knots, blocks[0].most, moments)

    @property
    def levels(self) -> np.ndarray:
        """The number of knots in each column."""
        return np.diff(self.knots.starts)

    @property
    def masses(self) -> np.ndarray:
        """Each column's weight, which leaves out its gaps."""
        owners = np.arange(self.levels.size).repeat(self.levels)
        return np.bincount(owners, self.knots.weights + self.knots.spread, self.levels.size)

    @property
    def moments(self) -> np.ndarray:
        if self._moments is not None:
            return self._moments
        starts, values, weights, _ = self.knots
        owners = np.arange(starts.size - 1).repeat(self.levels)

        def sums(terms: np.ndarray) -> np.ndarray:
            return np.bincount(owners, weights * terms, starts.size - 1)

        masses = self.masses
        # From the least value and in units of the range, so that nothing cancels or overflows.
        padded = np.append(values, 0)
        least = padded[starts[:-1]]
        units = np.maximum(padded[starts[1:] - 1] / 2 - least / 2, TINY)
        distances = (values / 2 - least[owners] / 2) / units[owners]
        means = sums(distances) / np.maximum(masses, TINY)
        variances = sums((distances - means[owners]) ** 2) / np.maximum(masses, TINY)
        return np.array([masses, least + 2 * means * units, 2 * np.sqrt(variances) * units])

    def _thinned(self) -> "Distributions":
        if self.most is None or self.levels.max() <= self.most:
            return self
        out = _room(self.levels.size, self.knots.values.size)
        tallies.thin(self.knots, self.most, out)
        return Distributions(_trimmed(out), self.most, self.moments)

    def __add__(self, other: "Distributions") -> "Distributions":
        """Those of the rows of both."""
        out = _room(self.levels.size, self.knots.values.size + other.knots.values.size)
        tallies.merge(self.knots, other.knots, out)
        moments = None
        if self._moments is not None or other._moments is not None:
            moments = _pooled(self.moments, other.moments)
        return Distributions(_trimmed(out), self.most, moments)._thinned()

    def maps(self, scale: str) -> ScoreMaps:
        if scale not in LINEAR_SCALES:
            scores = np.empty(self.knots.values.size)
            tallies.score_knots(self.knots, KINDS[scale], scores)
            return ScoreMaps(self.knots, scores, None)
        _, means, deviations = self.moments
        varies = self.levels > 1
        slopes = np.ones(means.size)
        if scale == "standard":
            slopes = varies / np.where(varies, deviations, 1)
        scores = (self.knots.values - means.repeat(self.levels)) * slopes.repeat(self.levels)
        return ScoreMaps(self.knots, scores, Lines(means, slopes, np.zeros(means.size)))


def _pooled(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    masses = first[0] + second[0]
    a, b = (each[0] / np.maximum(masses, TINY) for each in (first, second))
    apart = np.where(a * b > 0, second[1] - first[1], 0)
    within = np.hypot(np.sqrt(a) * first[2], np.sqrt(b) * second[2])
    means = np.where(a > 0, first[1], second[1]) + b * apart
    return np.array([masses, means, np.hypot(within, np.sqrt(a * b) * apart)])
