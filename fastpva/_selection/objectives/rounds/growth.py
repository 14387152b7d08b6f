"""Greedy search on the trace, which fetches the effects of several likely picks at once.

A round starts when the best column is not the next one in the plan. The columns with the best gains
form a pool, greedy steps within the pool give a new plan, and one pass over the data gives the
effect of each planned step on all the columns. Every pick is still the best of all the columns, so
a wrong plan costs only time. `_kernels.search.rounds` has the formulas.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...._kernels.search.rounds import VARIANCE
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner
from ...request import Request
from ..tally import Tally
from .borrowed import BorrowedFigures
from .figures import Figures, OwnFigures
from .gains import Gains
from .remainder import Remainder

# Rough steps leave more rivals to examine with every pick, and save time for every column.
_COLUMNS_PER_ROUGH_PICK = 32


class GrowthInRounds:
    def __init__(
        self,
        remainder: Remainder,
        readings: Readings,
        importance: np.ndarray,
        width: int,
        request: Request,
        runner: Runner,
        with_norms: bool = True,
        by_blocks: bool = False,
    ) -> None:
        """Without norms there is no `best`. A caller that picks `by_blocks` needs exact effects."""
        self._counts = importance > 0
        self._include = request.constraints.include
        self._limit = request.most_picks
        self._picks = 0
        self.gains = Gains(remainder, *remainder.moments(with_norms), importance, readings, runner)
        tally = partial(Tally, self.gains.moments[VARIANCE].copy(), importance, width, readings)
        self.figures = self._first_figures(tally, readings, bool(request.target), by_blocks, runner)

    def _first_figures(
        self,
        tally: Callable[[], Tally],
        readings: Readings,
        has_target: bool,
        by_blocks: bool,
        runner: Runner,
    ) -> Figures:
        """The cheapest that will do. That also settles whether the steps are rough."""
        remainder = self.gains.remainder
        variances = self.gains.moments[VARIANCE]
        if not readings.chance:
            return Figures(variances, remainder.rounding, tally())

        def own(waits: bool = True) -> OwnFigures:
            return OwnFigures(remainder.variances_only(), readings, tally(), waits, runner)

        # The search needs figures as it goes if it may end, or change its rule, by them.
        if has_target or not self._counts[variances > 0].all():
            return own(waits=False)
        # Once the picks outnumber the rows, gains differ by less than float32 can tell.
        most_rough = min(2 * readings.spare, variances.size / _COLUMNS_PER_ROUGH_PICK)
        if remainder.slack is not None and not by_blocks and self._limit <= most_rough:
            self.gains.go_roughly()
            return own()
        if self._limit <= remainder.kept_steps:
            start = variances, remainder.rounding, readings, tally()
            return BorrowedFigures(*start, self._limit, own, runner)
        return own(waits=False)

    def has_some(self, j: int) -> bool:
        figures = self.figures.for_pick(j)
        if figures is not self.figures:
            self.figures = figures
            self.gains.drop_plan()
        return self.figures.has_some(j)

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        has_some = self.figures.remaining > 0
        if not (has_some & self._counts).any():
            return self.gains.first_of(allowed & has_some, value)
        j = self.gains.best(allowed & has_some, value)
        return j if j < 0 or self.has_some(j) else self.best(allowed, value)

    def add(self, j: int, last: bool) -> None:
        self._take(j)

    def add_together(self, columns: list[int]) -> np.ndarray:
        """Pick them all. Gives the effects, [step, form, column], of those that add anything."""
        if len(columns) > 1:
            self._include = [-1] * self._picks + columns
        out = np.empty((len(columns), *self.gains.moments.shape))
        steps = forms = 0
        for j in columns:
            if (effects := self._take(j)) is not None:
                forms = len(effects)
                out[steps, :forms] = effects
                steps += 1
        return np.ascontiguousarray(out[:steps, :forms])

    def _take(self, j: int) -> np.ndarray | None:
        effects = None
        if self.has_some(j):
            if not self.gains.is_planned(j):
                self._start_round(j)
            effects = self.gains.take()
        self.figures.add(j, effects)
        self._picks += 1
        return effects

    def _start_round(self, j: int) -> None:
        most = min(self.gains.most_steps, self._limit - self._picks)
        forced = self._include[self._picks :][:most]
        plan = self.gains.plan_of(np.array(forced)) if forced else self.gains.plan_from(j, most)
        steps, vectors = self.figures.plan(plan.picks)
        self.figures.receive(*self.gains.begin(plan.first(steps), *vectors))

    def shares(self) -> list[float]:
        self.figures.catch_up()
        return self.figures.shares

    def finish(self) -> np.ndarray:
        self.gains.release()
        self.figures.catch_up()
        return self.figures.remaining
