"""Intervals around predictions, from the errors in rows that were predicted without themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from .._data.weights import Weights
from .._scoring.scales import Polylines
from .._tolerances import TINY
from .detail import Detail

# The chances at which the errors' quantiles are kept.
_TAIL = np.array([0, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16, 0.25, 0.37])
CHANCES = np.r_[_TAIL, 0.5, 1 - _TAIL[::-1]]
_VARIANCE_STEPS = 8


@dataclass(frozen=True)
class Intervals:
    """For a block of columns. An error is a value's score less the prediction's."""

    to_scores: Polylines
    errors: np.ndarray  # [column, chance]
    variances: np.ndarray  # [column]: the mean squared error
    # [column]: whether its knots are its answers, at which its intervals then end.
    is_ordinal: np.ndarray
    # [column]: 1 / s, where the link undoes a shrinking of the slopes by s. The terms' penalised
    # covariance is then 1 / s times their own, so what gaps seem to add is s times too small.
    stretches: np.ndarray

    @classmethod
    def fit(
        cls,
        coarse: Polylines,
        is_ordinal: np.ndarray,
        values: np.ndarray,
        predicted: np.ndarray,
        unknown: np.ndarray | None,
        stretches: np.ndarray,
        weights: Weights,
    ) -> "Intervals":
        """`predicted` are recorded values, for drawn rows that played no part in them.

        `unknown` is any variance that gaps in their picks add, which a complete row will not have.
        """
        errors = coarse(values) - coarse(predicted)
        errors = np.sort(errors if unknown is None else _as_if_complete(errors, unknown), axis=1)
        seen = (~np.isnan(errors)).sum(axis=1)
        effective = seen * min(weights.effective_rows / errors.shape[1], 1)
        widths = np.nan_to_num(np.diff(coarse.inverse().ends)[:, 0])
        variances = np.nansum(errors**2, axis=1) / np.maximum(seen, 1)
        quantiles = _quantiles(errors, seen, effective, widths)
        return cls(coarse, quantiles, variances, is_ordinal, stretches)

    @classmethod
    def joined(cls, parts: Sequence["Intervals"]) -> "Intervals":
        return cls(
            Polylines.joined([part.to_scores for part in parts]),
            np.concatenate([part.errors for part in parts]),
            np.concatenate([part.variances for part in parts]),
            np.concatenate([part.is_ordinal for part in parts]),
            np.concatenate([part.stretches for part in parts]),
        )

    def rounded(self, detail: Detail) -> "Intervals":
        return Intervals(
            detail.rounded_lines(self.to_scores, self.is_ordinal).cleared(),
            detail.rounded(self.errors),
            detail.rounded(self.variances[:, None])[:, 0],
            self.is_ordinal,
            detail.rounded(self.stretches[:, None])[:, 0],
        )

    def without(self, which: np.ndarray) -> "Intervals":
        """Those columns have none."""
        empty = self.to_scores.flattened(which, np.full(which.size, np.nan))
        errors = np.where(which[:, None], 0, self.errors)
        variances = np.where(which, 0, self.variances)
        stretches = np.where(which, 1, self.stretches)
        return Intervals(empty, errors, variances, self.is_ordinal, stretches)

    def around(
        self,
        predicted: np.ndarray,
        scores: np.ndarray,
        unknown: np.ndarray,
        narrowing: np.ndarray,
        level: float,
    ) -> np.ndarray:
        """[2, column, row]. `unknown` is the variance that a row's gaps add to the error.

        `narrowing` is the factor on the error that its further answers give, and `scores` are the
        predictions before the link.
        """
        scale = self.to_scores
        tail = (1 - level) / 2
        centres = scale(predicted)
        # What the gaps add is taken to be normal.
        variances = self.variances[:, None]
        added = np.sqrt(variances + unknown * self.stretches[:, None]) - np.sqrt(variances)
        # The better the further answers fix a score, the less it needs the link's bend.
        unbent = (1 - narrowing) * (scores - centres)
        reaches = np.minimum(unbent, 0), np.maximum(unbent, 0)
        ends = np.empty((2, *predicted.shape))
        for side, chance in enumerate((tail, 1 - tail)):
            error = np.array([np.interp(chance, CHANCES, each) for each in self.errors])
            widening = NormalDist().inv_cdf(tail) * (1 - 2 * side) * added
            reach = narrowing * (error[:, None] + widening) + reaches[side]
            ends[side] = scale.inverse()(centres + reach)
        for j in np.flatnonzero(self.is_ordinal & (scale.counts > 0)):
            answers = scale.x[j, 1 : scale.counts[j] + 1]
            ends[:, j] = _as_answers(ends[:, j], answers, predicted[j], tail)
        return ends


def _as_if_complete(errors: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """An error has the variance v + unknown. It is scaled to its column's v, which EM finds."""
    is_seen = ~np.isnan(errors)
    counts = np.maximum(is_seen.sum(axis=1, keepdims=True), 1)
    squares = np.nan_to_num(errors) ** 2
    own = np.ones(errors.shape)
    variances = np.zeros(counts.shape)
    for _ in range(_VARIANCE_STEPS):
        expected = own**2 * squares + (1 - own) * variances * is_seen
        variances = expected.sum(axis=1, keepdims=True) / counts + TINY
        own = variances / (variances + unknown)
    return errors * np.sqrt(own)


def drawn_rows(weights: Weights, most: int) -> np.ndarray:
    """Evenly spaced along the weight, so that they count equally."""
    count = min(weights.counts.sum(), most)
    if weights.sampling().is_weighted:
        count = most
    return np.searchsorted(weights.shares.cumsum(), (np.arange(count) + 0.5) / count)


def _quantiles(
    errors: np.ndarray, seen: np.ndarray, effective: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """A new error falls below the k-th of n with a chance of k / (n + 1).

    Beyond the first and the last, nothing is known, and an error may be as large as the range.
    """
    ranks = CHANCES * (effective[:, None] + 1)
    places = (ranks - 0.5) * (seen / np.maximum(effective, TINY))[:, None] - 0.5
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
