"""Keeps every column's gain within a known bound, and so finds the best column exactly."""

from collections import deque

import numpy as np

from ...._kernels.compiling.lanes import WIDE, WIDTH
from ...._kernels.search import rounds as kernels
from ...._kernels.search.rounds import LUCK, NORM, VARIANCE
from ...._linalg.dense import row_squares
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner, spans
from ...._tolerances import MOST_NORM_DRIFT, NORM_DRIFT, WIDEST_GAIN_TIE
from .plan import Foresight, Plan
from .remainder import Pool, Remainder
from .rough import RoughSteps
from .steps import Step, read_together

# A column within this many of its doubts of the best will probably have to be examined soon.
_LATER_RIVALS = 2


class Gains:
    def __init__(
        self,
        remainder: Remainder,
        moments: np.ndarray,
        errors: np.ndarray | float,
        importance: np.ndarray,
        readings: Readings,
        runner: Runner,
    ) -> None:
        """`errors` are what narrow arithmetic may have done to the norms."""
        self.remainder = remainder
        self.moments = moments
        self._importance = importance
        self._readings = readings
        self._runner = runner
        # A norm is updated by subtraction, NORM[j] -= ..., so it keeps the rounding of its first
        # value. Its *drift* bounds that error: the least is NORM_DRIFT * NORM[j] at the last fresh
        # sum. Rough sums add to it, and give the variances a drift too.
        self._least_drifts = NORM_DRIFT * np.abs(moments[NORM])
        self._drifts = np.zeros((2, importance.size))
        self._drifts[NORM] = errors + self._least_drifts
        self._left = self._summed_left()
        self._value = np.ones(importance.size)
        self._gains_and_doubts = np.zeros((2, importance.size))
        self._gains = self._gains_and_doubts[0]
        self._steps: deque[Step] = deque()
        self._rough: RoughSteps | None = None
        # From `_pool_with`, until the next step.
        self._pool: tuple[Pool, float] | None = None
        # The effects of this many steps cost as much as those of one.
        self._together = WIDTH

    def _summed_left(self) -> float:
        """The variance that counts and is left. Only the chance discount needs it."""
        if not self._readings.chance:
            return 0.0
        return float(np.einsum("j,j->", self._importance, self.moments[VARIANCE]))

    @property
    def most_steps(self) -> int:
        return self.remainder.most_steps // self._together * self._together

    def go_roughly(self) -> None:
        """Before the first step. No other vectors can then be read with the steps'."""
        self._rough = RoughSteps(self.remainder, self.moments, self._drifts)
        self._together = WIDE // len(self.moments)

    def go_exactly(self) -> None:
        if self._rough:
            self._rough.redo_exactly()
            self._rough = self._pool = None
            self._steps.clear()

    def best(self, usable: np.ndarray, value: np.ndarray) -> int:
        self._value = value
        self._pool = None
        j, doubtful = self._leader(usable)
        if j >= 0 and self._needs_new_norms(j):
            self._renew_norms()
            j, doubtful = self._leader(usable)
        if doubtful and not self.is_planned(j) and not self.remainder.rehearsal_size:
            # A round is about to start, and its pool will hold the rivals.
            self._pool_with(j)
            j, doubtful = self._leader(usable)
        while doubtful and self._refine(j):
            j, doubtful = self._leader(usable)
        if doubtful and self._rough:
            self.go_exactly()
            return self.best(usable, value)
        if doubtful:
            self._settle(self._rivals(j))
            j, _ = self._leader(usable)
        return j

    def first_of(self, usable: np.ndarray, value: np.ndarray) -> int:
        """Once all that has importance is explained, every gain is 0, and ties go to the first."""
        self._value = value
        self._gains[:] = np.where(usable, -np.arange(usable.size), -np.inf)
        return int(usable.argmax()) if usable.any() else -1

    def _leader(self, usable: np.ndarray) -> tuple[int, bool]:
        return kernels.leader(
            self.moments,
            self._importance,
            self._left,
            self._readings.in_search,
            self._value,
            self._drifts,
            self.remainder.rounding,
            usable,
            self._gains_and_doubts,
        )

    def _needs_new_norms(self, j: int) -> bool:
        """Updated norms cancel as the residuals shrink."""
        has_cancelled = self._least_drifts[j] > MOST_NORM_DRIFT * self.moments[NORM, j]
        return bool(has_cancelled) or self.remainder.is_stale()

    def _renew_norms(self) -> None:
        self.go_exactly()
        self.moments[NORM] = self.remainder.renewed_norms()
        self._drifts[NORM] = self._least_drifts = NORM_DRIFT * self.moments[NORM]
        self._left = self._summed_left()
        self._steps.clear()
        self._pool = None

    def _set_norms(self, which: np.ndarray, norms: np.ndarray) -> None:
        self.moments[NORM, which] = norms
        self._drifts[NORM, which] = self._least_drifts[which]

    def _examine(self, which: np.ndarray) -> Pool:
        """It makes their moments exact."""
        pool = self.remainder.examine(which)
        if self._rough:
            self.moments[:, which] = pool.forms.diagonal(axis1=1, axis2=2)
            self._drifts[VARIANCE, which] = 0
        self._set_norms(which, pool.forms[NORM].diagonal())
        return pool

    def _rivals(self, j: int, margins: float = 1) -> np.ndarray:
        """The columns that could be the best, if their doubts were so many times as large."""
        gains, doubts = self._gains_and_doubts
        least = gains[j] - doubts[j]
        rivals = np.flatnonzero(gains + margins * doubts >= least - WIDEST_GAIN_TIE * abs(least))
        return rivals[gains[rivals] > -np.inf]

    def _refine(self, j: int) -> bool:
        """Examine the rivals whose moments are still rough, which may need no pass.

        The next nearest cost little beside them, and may be the rivals of a later step.
        False if there are none, or too many.
        """
        for margins in _LATER_RIVALS, 1:
            rivals = self._rivals(j, margins)
            rough = rivals[self._drifts[NORM, rivals] > self._least_drifts[rivals]]
            if 0 < rough.size <= self.remainder.pool_size:
                self._examine(rough)
                return True
        return False

    def _settle(self, rivals: np.ndarray) -> None:
        """Sum their norms afresh."""
        if rivals.size > max(self.remainder.renewal_rows, WIDE):
            return self._renew_norms()
        for start, stop in spans(rivals.size, self.remainder.most_steps):
            rows = self.remainder.rows(rivals[start:stop])
            self._set_norms(rivals[start:stop], row_squares(rows, self._importance))

    def blocks(self, sets: np.ndarray) -> np.ndarray:
        """As in `Remainder`. Whoever follows them needs exact effects."""
        self.go_exactly()
        forms = self.remainder.blocks(sets)
        self._set_norms(sets, forms[NORM].diagonal(axis1=1, axis2=2))
        return forms

    def plan_from(self, j: int, most: int) -> Plan:
        """The likely picks from j on, by the gains that `best` found."""
        if size := self.remainder.rehearsal_size:
            which, outside = self._leaders(j, size)
            return self.plan_of(which[self._among(which)._rehearse(most, outside)])
        if size := self.remainder.sketch_size:
            which, outside = self._leaders(j, size)
            guess = self._plan(self._sketched(which), np.zeros(1, int), most, outside)
            return self.plan_of(guess.picks)
        pool, outside = self._pool_with(j)
        return self._plan(pool, np.flatnonzero(pool.columns == j), most, outside)

    def _sketched(self, which: np.ndarray) -> Pool:
        """Only to plan by. Its LUCK has the right diagonal, and the correlations of VARIANCE."""
        forms = self.remainder.sketch(which)
        variances = self.moments[VARIANCE, which]
        scales = np.sqrt(np.abs(self.moments[LUCK, which] / np.where(variances, variances, np.inf)))
        luck = forms[VARIANCE] * np.outer(scales, scales)
        return Pool(which, np.array([*forms, luck]))

    def plan_of(self, picks: np.ndarray) -> Plan:
        return self._plan(self._examine(picks), np.arange(picks.size), picks.size, np.inf)

    def _plan(self, pool: Pool, certain: np.ndarray, most: int, outside: float) -> Plan:
        own = self._importance[pool.columns], self._value[pool.columns]
        foresight = Foresight(certain, *own, self._left, outside, self._together)
        noises = np.full(most, self._readings.in_search)
        return Plan.within(pool, noises, self.remainder.rounding, foresight)

    def _pool_with(self, j: int) -> tuple[Pool, float]:
        """And the best gain outside it."""
        if not self._pool or j not in self._pool[0].columns:
            which, outside = self._leaders(j, self.remainder.pool_size)
            self._pool = self._examine(which), outside
        return self._pool

    def _leaders(self, j: int, size: int) -> tuple[np.ndarray, float]:
        """j and the columns with the next best gains, and the best gain outside them."""
        others = self._gains.copy()
        others[j] = -np.inf
        count = min(size - 1, others.size - 1)
        order = np.argpartition(-others, count)
        leaders = np.sort(order[:count])
        return np.append(j, leaders[others[leaders] > -np.inf]), float(others[order[count]])

    def _among(self, which: np.ndarray) -> "Gains":
        """The same search from here on, among a few columns, where a wrong plan costs little."""
        own = self.moments.take(which, axis=1), 0.0, self._importance[which]
        other = Gains(self.remainder.only(which), *own, self._readings, self._runner)
        other._left = self._left
        other._value = self._value[which]
        other._gains[:] = self._gains[which]
        if self._rough:
            other.go_roughly()
        other._together = self._together
        return other

    def _rehearse(self, most: int, outside: float) -> list[int]:
        """From the first column on, while gains beat `outside` and then while more cost nothing."""
        usable = np.ones(self._gains.size, bool)
        picks = [0]
        while len(picks) < most:
            j = picks[-1]
            if not self.is_planned(j):
                self.begin(self.plan_from(j, most - len(picks)))
            self.take()
            usable[j] = False
            j, _ = self._leader(usable & (self.moments[VARIANCE] > self.remainder.rounding))
            if j < 0 or (self._gains[j] < outside and len(picks) % self._together == 0):
                break
            picks.append(j)
        return picks

    def begin(self, plan: Plan, *others: np.ndarray) -> list[np.ndarray]:
        """Read the effects of its steps, and give those of any other [step, form, ...] vectors."""
        vectors = plan.vectors(self._runner)
        picks = plan.picks.tolist()
        if self._rough:
            self._rough.begin(plan, vectors)
            self._steps = deque(Step(*each, None) for each in zip(picks, vectors, strict=True))
            return []
        self._steps.clear()
        own, *effects = read_together(self.remainder, [vectors, *others])
        self._steps.extend(map(Step, picks, vectors, own))
        return effects

    def drop_plan(self) -> None:
        self._steps.clear()

    def is_planned(self, j: int) -> bool:
        return bool(self._steps) and self._steps[0].pick == j

    def take(self) -> np.ndarray | None:
        """The next step of the plan. Gives its effects, if they are exact."""
        j, vectors, effects = self._steps.popleft()
        self._pool = None
        noise = self._readings.in_search
        fall = self.moments[NORM, j] / (self.moments[VARIANCE, j] + noise)
        if self._rough:
            self._rough.follow(self._left)
        else:
            kernels.follow(effects, self.moments)
        if self._readings.chance:
            self._left -= float(fall)
        self.remainder.take(j, vectors, noise)
        return effects

    def release(self) -> None:
        self._rough = None
        self._steps.clear()
        self.remainder.release()
