"""Intervals around predictions, from the errors in rows that were predicted without themselves."""

from dataclasses import dataclass

import numpy as np

from .._data.weights import Weights
from .._scoring.scales import LevelScale, Lines, Polylines

# The chances at which the errors' quantiles are kept.
_TAIL = np.array([0, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16, 0.25, 0.37])
CHANCES = np.r_[_TAIL, 0.5, 1 - _TAIL[::-1]]
# A column with at most this many values is ordinal, and its intervals end at them.
MOST_LEVELS = 12
# Any other has this many knots.
_KNOTS = 24
# The rows whose errors are sorted.
_MOST_ROWS = 8192


@dataclass(frozen=True)
class Intervals:
    """For a block of columns. An error is a value's score less the prediction's."""

    to_scores: Polylines
    errors: np.ndarray  # [column, chance]
    variances: np.ndarray  # [column]: the mean squared error

    @classmethod
    def fit(
        cls,
        levels: LevelScale,
        to_scores: Polylines | Lines,
        predicted: np.ndarray,
        weights: Weights,
    ) -> "Intervals":
        """`predicted` are recorded values, for rows that played no part in them."""
        knots, counts = _knots(levels)
        coarse = Polylines(knots, np.nan_to_num(to_scores(knots)), counts)
        rows = _drawn_rows(weights)
        errors = np.sort(coarse(levels.values[:, rows]) - coarse(predicted[:, rows]), axis=1)
        seen = (~np.isnan(errors)).sum(axis=1)
        effective = seen * min(weights.effective_rows / rows.size, 1)
        widths = coarse.y[np.arange(counts.size), counts] - coarse.y[:, 1]
        variances = np.nansum(errors**2, axis=1) / np.maximum(seen, 1)
        return cls(coarse, _quantiles(errors, seen, effective, widths), variances)

    def around(self, predicted: np.ndarray, unknown: np.ndarray, level: float) -> np.ndarray:
        """[2, column, row]. `unknown` is the variance that a row's gaps add to the error."""
        scale, tail = self.to_scores, (1 - level) / 2
        is_ordinal = scale.counts <= MOST_LEVELS
        centres = scale(predicted)
        # The errors grow in proportion, unless there were none.
        widening = np.sqrt(1 + unknown / np.maximum(self.variances, 1e-300)[:, None])
        ends = np.empty((2, *predicted.shape))
        for side, chance in enumerate((tail, 1 - tail)):
            error = np.array([np.interp(chance, CHANCES, each) for each in self.errors])
            ends[side] = scale.inverse()(centres + error[:, None] * widening)
        for j in np.flatnonzero(is_ordinal & (scale.counts > 0)):
            answers = scale.x[j, 1 : scale.counts[j] + 1]
            ends[:, j] = _as_answers(ends[:, j], answers, predicted[j], tail)
        return ends


def _knots(levels: LevelScale) -> tuple[np.ndarray, np.ndarray]:
    """All the values of an ordinal column, or else values with evenly spaced scores."""
    scale = levels.to_scores
    last = scale.y[np.arange(scale.counts.size), scale.counts]
    knots = np.zeros((scale.counts.size, _KNOTS + 1))
    knots[:, 1:] = scale.inverse()(np.linspace(scale.y[:, 1], last, _KNOTS, axis=1))
    is_ordinal = scale.counts <= MOST_LEVELS
    knots[is_ordinal, : MOST_LEVELS + 1] = scale.x[is_ordinal, : MOST_LEVELS + 1]
    return knots, np.where(is_ordinal, scale.counts, _KNOTS)


def _drawn_rows(weights: Weights) -> np.ndarray:
    """Evenly spaced along the weight, so that they count equally."""
    count = min(weights.counts.sum(), _MOST_ROWS)
    if weights.sampling().is_weighted:
        count = _MOST_ROWS
    return np.searchsorted(weights.shares.cumsum(), (np.arange(count) + 0.5) / count)


def _quantiles(
    errors: np.ndarray, seen: np.ndarray, effective: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """A new error falls below the k-th of n with a chance of k / (n + 1).

    Beyond the first and the last, nothing is known, and an error may be as large as the range.
    """
    ranks = CHANCES * (effective[:, None] + 1)
    places = (ranks - 0.5) * (seen / np.maximum(effective, 1e-300))[:, None] - 0.5
    places = np.clip(places, 0, np.maximum(seen - 1, 0)[:, None])
    below, above = (
        np.take_along_axis(errors, f(places).astype(int), axis=1) for f in (np.floor, np.ceil)
    )
    found = np.nan_to_num(below + places % 1 * (above - below))
    found = np.where(ranks < 1, -widths[:, None], found)
    return np.where(ranks > effective[:, None], widths[:, None], found)


def _as_answers(
    ends: np.ndarray, answers: np.ndarray, predicted: np.ndarray, tail: float
) -> np.ndarray:
    """The nearest answers. Of two answers the prediction gives the chances, which settles it."""
    if answers.size == 2:
        chance = np.interp(predicted, answers, [0, 1])
        return answers[np.array([chance >= 1 - tail, chance > tail], int)]
    return answers[np.searchsorted(answers[:-1] / 2 + answers[1:] / 2, ends)]
