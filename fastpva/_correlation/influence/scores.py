"""Influences on Pearson's correlation of the values, of their ranks, or of their normal scores."""

from dataclasses import dataclass

import numpy as np

from ..._lazy import lazy
from .base import Influences, by_row, level_sums, through_margin
from .normal import density, quantile


@dataclass(frozen=True)
class SharedRows:
    """Pairs of scores, standardised in the rows that have both, and 0 in the others."""

    scores: np.ndarray  # [side, pair, row]
    deviations: np.ndarray  # [side, pair, 1]
    weights: np.ndarray  # [pair, row]
    masses: np.ndarray  # [pair, 1]
    correlations: np.ndarray  # [pair, 1]

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray) -> "SharedRows":
        """`scores` are finite, and `weights` are 0 in the rows that a pair does not share."""
        masses = weights.sum(axis=1, keepdims=True)
        scores = scores - np.einsum("skr,kr->sk", scores, weights)[..., None] / masses
        scores *= weights > 0
        deviations = np.sqrt(
            np.einsum("skr,skr,kr->sk", scores, scores, weights)[..., None] / masses
        )
        scores /= deviations
        correlations = np.einsum("kr,kr,kr->k", *scores, weights)[:, None] / masses
        return cls(scores, deviations, weights, masses, correlations)

    def influences(self) -> np.ndarray:
        """(u v - r (u^2 + v^2) / 2) / (the shared weight), with the scores taken as fixed."""
        u, v = self.scores
        return (u * v - self.correlations / 2 * (u**2 + v**2)) / self.masses

    def slopes(self, side: int) -> np.ndarray:
        """[pair, row]: the derivative of the correlation in each score of one side."""
        left = self.scores[1 - side] - self.correlations * self.scores[side]
        return self.weights * left / (self.masses * self.deviations[side])


class OfValues(Influences):
    @lazy
    def _values(self) -> np.ndarray:
        """Near 1 in size, so that their squares neither overflow nor vanish."""
        values = self.columns.block((0, self.columns.count))
        return np.ldexp(values, -np.frexp(np.nanmax(np.abs(values), axis=1, keepdims=True))[1])

    def of_pairs(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        values = self._values[np.array([first, second])]
        is_shared = ~np.isnan(values).any(axis=0)
        return SharedRows.of(np.where(is_shared, values, 0), self.weights * is_shared).influences()


class OfRanks(Influences):
    """A level's rank is the mean of the shares up to it and below it, in the shared rows."""

    def _ranked_weights(self, codes: np.ndarray, shared: np.ndarray) -> np.ndarray:
        return shared

    def _scores(self, ranks: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With their derivatives in the ranks."""
        return ranks, np.ones(1)

    def of_pairs(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        both = np.array([first, second])
        codes = self.coded.codes[both].astype(np.intp)
        levels = int(self.coded.levels[both].max())
        shared = self.weights * (codes > 0).all(axis=0)
        weights = [self._ranked_weights(own, shared) for own in codes]
        scores = np.empty(codes.shape)
        rates = []
        for side, own in enumerate(codes):
            masses = weights[side].sum(axis=1, keepdims=True)
            shares = level_sums(own, weights[side], levels) / masses
            of_levels, rate = self._scores(shares.cumsum(axis=1) - shares / 2, masses)
            scores[side] = by_row(of_levels, own)
            rates.append(rate)
        pairs = SharedRows.of(scores, shared)
        found = pairs.influences()
        for side, own in enumerate(codes):
            pulls = level_sums(own, pairs.slopes(side), levels) * rates[side] / 2
            pulls[:, :-1] += pulls[:, 1:].copy()
            found += through_margin(pulls, own, weights[side])
        return found


class OfNormalRanks(OfRanks):
    """Each column is ranked in all the rows that have it."""

    def _ranked_weights(self, codes: np.ndarray, shared: np.ndarray) -> np.ndarray:
        return self.weights * (codes > 0)

    def _scores(self, ranks: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = quantile((ranks * masses + 0.5) / (masses + 1))
        return scores, masses / (masses + 1) / density(scores)
