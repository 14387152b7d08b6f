"""How good a form is, among people who answer all of its scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .moments import Moments
from .reliability import alpha, omega

# The figures that are one number for each scale, as `Figures` and `Lengths` name them.
MEASURES = ("correlation", "corrected", "with_dropped", "alpha", "omega")
RELIABILITY = [MEASURES.index("alpha"), MEASURES.index("omega")]


def _aligned(picks: list[int], reference: list[int]) -> list[int]:
    """In an order that leaves each item of `reference` in its own place."""
    others = iter(sorted(set(picks) - set(reference)))
    return [j if j in picks else next(others) for j in sorted(reference)]


def reliability(items: Moments) -> tuple[float, float]:
    return alpha(items), omega(items)


def tracking(scores: Moments, own_alpha: float) -> list[float]:
    """The first three measures, from the form's score, the full one and the dropped items'."""
    _, correlation, with_dropped = scores.correlation[0]
    short, full, _ = np.sqrt(scores.covariance.diagonal())
    # Levy's correction takes out the short form's error, which the full score shares.
    corrected = correlation - (1 - own_alpha) * short / (full or np.nan)
    return [correlation, corrected, with_dropped]


@dataclass(frozen=True)
class Parts:
    """One scale's items in parts of the rows, each of which may be scored with a form of its own.

    The parts are pooled before anything is computed, as figures from small parts would be biased.
    """

    moments: Sequence[Moments]
    shares: np.ndarray

    def measure(self, picks: Sequence[list[int]]) -> np.ndarray:
        """In the order of `MEASURES`, with each part scored by its own picks."""
        # Different items can be pooled only once each is centred.
        centres = self.shares @ np.array([part.means for part in self.moments])
        items = []
        scores = []
        for part, own in zip(self.moments, picks, strict=True):
            part = Moments(part.means - centres, part.covariance)
            kept = np.bincount(own, minlength=centres.size)
            items.append(part.only(_aligned(own, picks[0])))
            scores.append(part.of_sums(np.array([kept, np.ones(kept.size), 1 - kept])))
        own_alpha, own_omega = reliability(Moments.pooled(items, self.shares))
        found = tracking(Moments.pooled(scores, self.shares), own_alpha)
        return np.array([*found, own_alpha, own_omega])
