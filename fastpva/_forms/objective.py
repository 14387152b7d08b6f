"""The unit-weighted scale: how closely the plain sum of the picks tracks the full scale."""

from dataclasses import dataclass

import numpy as np

from .._runtime.parallel import Runner
from .._selection.objective import Objective
from .._selection.request import Request
from .reliability import alpha_from_sums

# One less a correlation is at most this, so any subset that reaches `min_alpha` beats all others.
_WORST_TRACKING = 2.0


def _variances(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """[subset, item]: the variance of the sum once the item joins each subset in `kept`."""
    used = kept.any(axis=0)
    shared = kept[:, used] @ matrix[used]
    return (shared * kept).sum(axis=1, keepdims=True) + 2 * shared + matrix.diagonal()


@dataclass(frozen=True)
class UnitWeighted(Objective):
    """One less the sum's correlation with the total; below `min_alpha`, the shortfall instead."""

    searches = ("greedy", "swap")

    # Among the items, where one that is often skipped earns that much less.
    covariance: np.ndarray
    # Of each item with the full scale's standardised score, on the same rows.
    with_total: np.ndarray
    # Among the items if everyone answered them, from which alpha is reported.
    complete: np.ndarray
    min_alpha: float | None

    def marks(self, picks: list[int]) -> np.ndarray:
        """The picks as one row of ones and zeros."""
        return np.bincount(picks, minlength=self.with_total.size)[None].astype(float)

    def correlations(self, kept: np.ndarray) -> np.ndarray:
        """[subset, item], once the item joins. A sum that does not vary tracks nothing."""
        variances = _variances(self.covariance, kept)
        tracked = (kept @ self.with_total)[:, None] + self.with_total
        return tracked / np.sqrt(np.where(variances > 0, variances, np.inf))

    def losses(self, kept: np.ndarray) -> np.ndarray:
        """[subset, item], once the item joins."""
        losses = 1 - self.correlations(kept)
        if self.min_alpha is None:
            return losses
        own = self.complete.diagonal()
        count = int(kept[0].sum()) + 1
        alpha = alpha_from_sums(count, (kept @ own)[:, None] + own, _variances(self.complete, kept))
        # It falls from 1 toward 0 as alpha rises from minus infinity. An undefined alpha is worst.
        shortfall = np.fmin(1 - 1 / (2 - alpha), 1)
        return np.where(alpha >= self.min_alpha, losses, _WORST_TRACKING + shortfall)

    @staticmethod
    def reaches_alpha(losses: np.ndarray) -> np.ndarray:
        return losses <= _WORST_TRACKING

    def loss(self, picks: list[int], runner: Runner) -> float:
        return float(self.losses(self.marks(picks[1:]))[0, picks[0]])

    def growth(self, request: Request, runner: Runner) -> "_Growth":
        return _Growth(self, [])

    def exchanges(self, picks: list[int], runner: Runner) -> "_Exchanges":
        return _Exchanges(self, list(picks))


@dataclass
class _Growth:
    """It ignores `min_alpha`, which a form need reach only at its full length."""

    scale: UnitWeighted
    picks: list[int]

    def _with_each(self, picks: list[int]) -> np.ndarray:
        return self.scale.correlations(self.scale.marks(picks))[0]

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        # A form has a set length, so the best item is taken even if the correlation falls.
        return int(np.where(allowed, self._with_each(self.picks), -np.inf).argmax())

    def add(self, j: int, last: bool) -> None:
        self.picks.append(j)

    def shares(self) -> list[float]:
        ends = range(1, len(self.picks) + 1)
        return [float(self._with_each(self.picks[1:end])[self.picks[0]] ** 2) for end in ends]

    def finish(self) -> np.ndarray:
        """What a regression on the sum leaves of each item."""
        covariance = self.scale.covariance
        shared = covariance[self.picks].sum(axis=0)
        return covariance.diagonal() - shared**2 / (shared[self.picks].sum() or np.inf)


@dataclass
class _Exchanges:
    """Gains are given up to a constant, since a search only compares them."""

    objective: UnitWeighted
    picks: list[int]

    def scale(self) -> float:
        return 1.0

    def gains(self) -> np.ndarray:
        now = self.objective.loss(self.picks, Runner())
        return now - self.objective.losses(self.objective.marks(self.picks))[0]

    def gains_without(self, places: list[int]) -> list[np.ndarray]:
        kept = self.objective.marks(self.picks).repeat(len(places), axis=0)
        kept[range(len(places)), [self.picks[place] for place in places]] = 0
        return list(-self.objective.losses(kept))

    def add(self, j: int, place: int | None = None) -> None:
        if place is None:
            self.picks.append(j)
        else:
            self.picks[place] = j
