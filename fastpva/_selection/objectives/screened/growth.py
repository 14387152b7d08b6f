"""Finds the best column from the bounds, and keeps the merits and the rows' loads."""

import numpy as np

from ...._kernels.screening import bound_gains
from ..covariance import first_of, share_explained
from .lookahead import Lookahead
from .residuals import residuals_for

# Gains closer than this, relatively, are a tie.
_TIE = 1e-11
# Below this share of its start, a variance that has been updated is only rounding error.
_EXHAUSTED = 1e-12
# The leaders that are worked out at once. They often settle the step, and suggest the next ones.
_FIRST_BATCH = 16
# Leaders that count as likely picks, or whose merits are summed afresh to learn the real drift.
_MOST_RIVALS = 32
# The drift that is allowed for, over the largest that has been seen.
_MARGIN = 4


class ScreenedGrowth:
    def __init__(
        self,
        ahead: Lookahead,
        variances: np.ndarray,
        norms: np.ndarray,
        counts: np.ndarray,
        width: int,
    ) -> None:
        """The `variances` and `norms` are those left by any directions that `ahead` starts with."""
        self.ahead, self.scores, self.runner = ahead, ahead.scores, ahead.runner
        self.importance, self.counts, self.width = ahead.importance, counts, width
        self._per_count = np.pad(1 / counts, (0, self.scores.shape[1] - counts.size))
        self.residuals = residuals_for(ahead, variances, self._per_count)
        self.initial, self.variances = variances, self.residuals.variances
        self._merits, self._noise = norms, np.where(variances > 0, _EXHAUSTED * variances, np.inf)
        directions, loads = ahead.directions, ahead.first_loads()
        # At worst, a merit is out by one rounding of its largest possible value for each term.
        largest = loads.sum() * (variances + (self.residuals.amounts**2).sum(axis=0))
        self._drifts = np.finfo(float).eps * sum(self.scores.shape) * largest
        if len(directions):
            images = ahead.images(directions)
            within = np.einsum("kl,la->ka", np.einsum("ka,la->kl", images, directions), directions)
            loads += np.einsum("ka,ka->a", directions, within - 2 * images)
        self._loads = loads * self._per_count
        # The share of its worst-case drift that each merit is taken to have.
        self._drifted = np.zeros(variances.size)
        self._likely: list[int] = []
        self._renew_reference()

    @property
    def _fall(self) -> np.ndarray:
        return self.ahead.reference - self._loads

    def _renew_reference(self) -> None:
        """Hold the loads fixed as they now are, which makes the bounds tight again."""
        self._merits += 2 * self.residuals.all_squares(self._fall)
        self.ahead.hold_fixed(self._loads.copy())
        self._spent = 0

    def add(self, j: int, last: bool) -> None:
        if self.variances[j] <= self._noise[j]:
            return
        likely = [k for k in self._likely if not last and self.variances[k] > self._noise[k]]
        step = self.ahead.take(j, likely)
        (direction, image), (along, through) = step.vectors, step.products
        curvature = np.einsum("a,a->", direction, image)
        self._loads += self._per_count * direction * (direction * curvature - 2 * image)
        curvature -= 2 * np.einsum("a,a,a->", direction, direction, self.ahead.reference)
        self._merits += along * (along * curvature - 2 * through)
        self.residuals.add(step)
        self.variances[j] = 0

    def _bounds(self, usable: np.ndarray, value: np.ndarray) -> np.ndarray:
        out = np.empty(usable.size)
        sums = self._merits, self.variances, self.residuals.lengths, self._drifts
        bound_gains(*sums, self.importance, self._fall, self.counts, value, usable, out)
        return out

    def _gains(self, which: np.ndarray, value: np.ndarray) -> np.ndarray:
        """[2, column]: the gains times their values, and the most that rounding has moved them."""
        fallen = self.residuals.squares(which, self._fall)
        own = self.importance[which] * self.residuals.lengths[which] ** 4
        numerators = self._merits[which] + 2 * (fallen + own)
        variances = np.maximum(self.variances[which], self._noise[which])
        return np.array([numerators, self._drifts[which]]) * (value[which] / variances)

    def _summed_afresh(self, which: np.ndarray, value: np.ndarray) -> np.ndarray:
        self._merits[which] = self.ahead.merits(which)
        return self._gains(which, value)[0]

    def _settled(
        self, which: np.ndarray, gains: np.ndarray, drifts: np.ndarray, value: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of some rivals, best first, that could really win, and their fresh gains.

        The drifts are worst cases, so the first few rivals show how much of them to allow for.
        """
        first, rest = np.split(np.arange(which.size), [_MOST_RIVALS])
        fresh = self._summed_afresh(which[first], value)
        seen = (np.abs(fresh - gains[first]) / drifts[first]).max()
        np.maximum(self._drifted, _MARGIN * seen, out=self._drifted)
        reach = gains[rest] + self._drifted[which[rest]] * drifts[rest]
        others = which[rest[reach >= self._least_tied(fresh, value[which[first]])]]
        if others.size:
            fresh = np.r_[fresh, self._summed_afresh(others, value)]
        summed = np.r_[which[first], others]
        self._drifted[summed] = 0
        return summed, fresh

    def _least_tied(self, gains: np.ndarray, values: np.ndarray) -> float:
        """Of the gains that tie with the largest, whose chance part may all but cancel it."""
        top = gains.argmax()
        return gains[top] - _TIE * (abs(gains[top]) + self._loads.max() * values[top])

    def _leaders(self, usable: np.ndarray, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some columns, among them all that could win, and their `_gains`."""
        bounds, waiting, count = self._bounds(usable, value), np.flatnonzero(usable), _FIRST_BATCH
        batches, gains, least, may_renew = [], [], -np.inf, True
        while waiting.size:
            leading = np.argpartition(bounds[waiting], max(waiting.size - count, 0))[-count:]
            batches.append(which := waiting[leading])
            gains.append(self._gains(which, value))
            self._spent += which.size * (count > _FIRST_BATCH)
            least = max(least, self._least_tied(np.subtract(*gains[-1]), value[which]))
            waiting = np.delete(waiting, leading)
            waiting, count = waiting[bounds[waiting] >= least], 4 * count
            # Renewing once loose bounds have cost as much keeps either from being most of the work.
            if may_renew and self._spent + waiting.size > self.residuals.whole_cost:
                self._renew_reference()
                bounds, may_renew = self._bounds(usable, value), False
                waiting = waiting[bounds[waiting] >= least]
        return np.concatenate(batches), np.concatenate(gains, axis=1)

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        usable = allowed & (self.variances > self._noise)
        if not usable.any() or not (self.importance * self.finish()).any():
            return first_of(usable)
        which, (gains, drifts) = self._leaders(usable, value)
        order = np.lexsort((which, -gains))
        self._likely = which[order[:_MOST_RIVALS]].tolist()
        contending = gains + drifts >= (gains - drifts).max()
        # Merits cancel as a residual shrinks, until they cannot tell close rivals apart.
        if gains[contending].min() < self._least_tied(gains, value[which]):
            rivals = order[contending[order]]
            which, gains = self._settled(which[rivals], gains[rivals], drifts[rivals], value)
        return int(which[gains >= self._least_tied(gains, value[which])].min())

    def share(self) -> float:
        return share_explained(self.importance[: self.width], self.finish(), self.initial)

    def finish(self) -> np.ndarray:
        return np.where(self.variances > self._noise, self.variances, 0.0)
