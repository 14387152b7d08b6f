"""How good a form is, measured on the scores that it really gives."""

from dataclasses import dataclass

import numpy as np

from .._data.weights import Weights
from .moments import Pairwise, means
from .picking import Scale
from .reliability import alpha, omega
from .scoring import prorated

# The figures that are one number for each scale, as `Figures` and `Lengths` name them.
MEASURES = ("correlation", "corrected", "with_dropped", "alpha", "omega")
RELIABILITY = [MEASURES.index("alpha"), MEASURES.index("omega")]


@dataclass(frozen=True)
class Measured:
    """One scale's figures in the order of `MEASURES`, its length, and its centred scores."""

    figures: np.ndarray
    length: int
    scores: np.ndarray


def _aligned(picks: list[int], reference: list[int]) -> list[int]:
    """In an order that leaves each item of `reference` in its own place."""
    others = iter(sorted(set(picks) - set(reference)))
    return [j if j in picks else next(others) for j in sorted(reference)]


def reliability(answers: np.ndarray, weights: Weights) -> tuple[float, float]:
    items = Pairwise.of(answers, weights)
    return alpha(items), omega(items)


def _measured(answers: np.ndarray, scores: np.ndarray, weights: Weights) -> Measured:
    """The columns of `scores` are the form's, the full scale's and the dropped items'."""
    between = Pairwise.of(scores, weights)
    own_alpha, own_omega = reliability(answers, weights)
    _, correlation, with_dropped = between.correlation[0]
    short, full, _ = np.sqrt(between.covariance.diagonal())
    # Levy's correction takes out the short form's error, which the full score shares.
    corrected = correlation - (1 - own_alpha) * short / (full or np.nan)
    figures = [correlation, corrected, with_dropped, own_alpha, own_omega]
    return Measured(np.array(figures), answers.shape[1], scores[:, 0].copy())


@dataclass(frozen=True)
class ScoredRows:
    """Rows in parts, each of which may be scored with a form of its own.

    The parts are pooled before anything is computed, as figures from small parts would be biased.
    """

    parts: list[np.ndarray]
    # Of the pooled rows.
    weights: Weights
    min_answered: float

    def measure(self, scale: Scale, forms: list[list[list[int]]]) -> list[Measured]:
        """`forms` is [form][part], with the picks by which that part is scored."""
        every = np.concatenate(self.parts)
        # Different items can be pooled only once each is centred.
        centres = means(scale.answers[every], self.weights)
        total = scale.total[every]
        answers = [np.asfortranarray(scale.answers[rows]) for rows in self.parts]

        def sums(picks: list[list[int]]) -> np.ndarray:
            return np.concatenate(
                [
                    prorated(part[:, own], scale.ranges[own], self.min_answered)
                    - centres[own].sum()
                    for part, own in zip(answers, picks, strict=True)
                ]
            )

        def one(picks: list[list[int]]) -> Measured:
            kept = [_aligned(own, picks[0]) for own in picks]
            dropped = [sorted(set(range(centres.size)) - set(own)) for own in kept]
            pooled = [part[:, own] - centres[own] for part, own in zip(answers, kept, strict=True)]
            scores = np.column_stack([sums(kept), total, sums(dropped)])
            return _measured(np.concatenate(pooled), scores, self.weights)

        return [one(picks) for picks in forms]

    def between(self, scales: list[Measured]) -> np.ndarray:
        """[scale, scale]: the correlations of their scores."""
        scores = np.column_stack([each.scores for each in scales])
        return Pairwise.of(scores, self.weights).correlation
