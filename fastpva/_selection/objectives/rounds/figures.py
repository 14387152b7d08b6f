"""What the search in rounds reports: the share after each pick, and what is left of each column."""

from collections import deque

import numpy as np

from ...._kernels.search import rounds as kernels
from ...._kernels.search.rounds import VARIANCE
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner
from ..tally import Tally
from .plan import Foresight, Plan
from .remainder import Remainder
from .steps import Step, read_in_turn

# A variance that is this many times its rounding is above it by any way of working it out.
_CLEARLY = 1000


class Figures:
    """From variances that someone else keeps up to date."""

    def __init__(self, variances: np.ndarray, rounding: np.ndarray, tally: Tally) -> None:
        self._variances = variances
        self._rounding = rounding
        self._tally = tally
        self.remaining = variances.copy()
        self.shares: list[float] = []

    def for_pick(self, j: int) -> "Figures":
        """These, or others in their place that can tell whether j has some left."""
        return self

    def add(self, j: int, effects: np.ndarray | None = None) -> None:
        """The `effects` are those of the search's step, if it took one and they are exact."""
        self._tally.add(j)
        self.remaining = self._tally.remaining(self._variances, self._rounding)
        self.shares.append(self._tally.share(self.remaining))

    def has_some(self, j: int) -> bool:
        return bool(self.remaining[j])

    def catch_up(self) -> None:
        """Bring `remaining` and `shares` up to the last pick."""

    def plan(self, picks: np.ndarray) -> tuple[int, list[np.ndarray]]:
        """How many of them can be taken in one round, and any vectors to read with theirs."""
        return picks.size, []

    def receive(self, *effects: np.ndarray) -> None:
        """Those of the vectors from `plan`."""


class OwnFigures(Figures):
    """Figures take the first picks as exact, so with chance they need a remainder of their own.

    If they `wait`, they are read only when they must be, in one pass for many steps. Until then
    `remaining` may show a variance that is gone, and `has_some` finds that out.
    """

    def __init__(
        self, remainder: Remainder, readings: Readings, tally: Tally, waits: bool, runner: Runner
    ) -> None:
        self._moments = remainder.moments()[0][: VARIANCE + 1].copy()
        super().__init__(self._moments[VARIANCE], remainder.rounding, tally)
        self._remainder = remainder
        self._readings = readings
        self._waits = waits
        self._runner = runner
        self._steps: deque[Step] = deque()
        self._taken = 0
        self._unread: list[Step] = []
        # A column that has been seen to have some left, since the last pick.
        self._vouched = -1

    def replay(self, picks: list[int]) -> None:
        """Take picks that each have some left, in figures that `wait`."""
        while picks:
            steps, _ = self.plan(np.array(picks[: self._remainder.most_steps]))
            for j in picks[:steps]:
                self.add(j)
            picks = picks[steps:]

    def add(self, j: int, effects: np.ndarray | None = None) -> None:
        self._vouched = -1
        if not self.remaining[j]:
            self.catch_up()
            return super().add(j)
        step = self._steps.popleft()
        self._remainder.take(j, step.vectors, self._readings.noise_at(self._taken))
        self._taken += 1
        if step.effects is None:
            self._unread.append(step)
        else:
            self._follow(j, step.effects)

    def _follow(self, j: int, effects: np.ndarray) -> None:
        kernels.follow(effects, self._moments)
        super().add(j)

    def catch_up(self) -> None:
        steps, self._unread = self._unread, []
        effects = read_in_turn(self._remainder, [step.vectors for step in steps])
        for step, own in zip(steps, effects, strict=True):
            self._follow(step.pick, own)

    def has_some(self, j: int) -> bool:
        is_planned = bool(self._steps) and self._steps[0].pick == j
        if self._unread and self.remaining[j] and not is_planned and j != self._vouched:
            if self._remainder.variance(j) > _CLEARLY * self._rounding[j]:
                self._vouched = j
            else:
                self.catch_up()
        return super().has_some(j)

    def plan(self, picks: np.ndarray) -> tuple[int, list[np.ndarray]]:
        """It ends early if exact readings show that a pick adds next to nothing."""
        pool = self._remainder.examine(picks)
        noises = np.array([self._readings.noise_at(self._taken + k) for k in range(picks.size)])
        ones = np.ones(picks.size)
        foresight = Foresight(np.arange(picks.size), ones, ones)
        plan = Plan.within(pool, noises, self._rounding, foresight)
        if self._waits:
            plan = plan.first(self._clear_steps(plan))
        vectors = plan.vectors(self._runner)
        self._steps = deque(Step(j, x, None) for j, x in zip(picks.tolist(), vectors, strict=False))
        return len(vectors), [] if self._waits else [vectors]

    def _clear_steps(self, plan: Plan) -> int:
        """Those before a pick that may have nothing left. The first is known to have some."""
        earlier = np.triu(plan.effects[:, VARIANCE], 1)
        variances = plan.pool.forms[VARIANCE].diagonal() - (earlier**2).sum(axis=0)
        is_clear = variances > _CLEARLY * self._rounding[plan.pool.columns]
        return 1 + int(np.argmin([*is_clear[1:], False]))

    def receive(self, *effects: np.ndarray) -> None:
        for own in effects:
            pairs = zip(self._steps, own, strict=True)
            self._steps = deque(Step(step.pick, step.vectors, each) for step, each in pairs)
