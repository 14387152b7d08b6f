"""Additive selection over purchases."""

import copy
from dataclasses import dataclass, field

import numpy as np

from ...._runtime.parallel import Runner
from ...objective import Growth, PickSequence
from ...purchases import Purchases
from ...request import Request
from ..additive import Additive, AdditiveGrowth
from .bought import Bought


class BoughtSplines(Bought):
    def __init__(self, additive: Additive, purchases: Purchases, rows: float | None) -> None:
        super().__init__(purchases, rows)
        self._additive = additive
        self._start = AdditiveGrowth(additive.blocks, additive.importance, additive.width)

    def after(self, picks: list[int], start: AdditiveGrowth | None = None) -> AdditiveGrowth:
        state = copy.deepcopy(start or self._start, {id(x): x for x in self._start.constants})
        for j in self.purchases.columns(picks):
            state.add(j)
        return state

    def _left(self, state: AdditiveGrowth) -> tuple[float, float]:
        return float(self._additive.importance @ state.finish()), len(state.directions)

    def left_by(self, picks: list[int], runner: Runner) -> tuple[float, float]:
        return self._left(self.after(picks))

    def left_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray:
        start = self.after(picks)
        return np.reshape([self._left(self.after([k], start)) for k in which.tolist()], (-1, 2)).T

    def listed(self, path: PickSequence, runner: Runner) -> tuple[list[float], np.ndarray]:
        state = self.after(path.picks)
        return state.shares(), state.finish()

    def growth(self, request: Request, runner: Runner) -> Growth:
        return _Growth(self, runner)


@dataclass
class _Growth:
    objective: BoughtSplines
    runner: Runner
    picks: list[int] = field(default_factory=list)

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        objective = self.objective
        which = np.flatnonzero(allowed)
        before = objective.left_by(self.picks, self.runner)
        left, used = objective.left_adding(self.picks, which, self.runner)
        gains = objective.without_chance(*before) - objective.without_chance(left, used)
        gains = np.where(gains > 0, gains * value[which], gains)
        adds_some = used > before[1]
        return int(which[np.where(adds_some, gains, -np.inf).argmax()]) if adds_some.any() else -1

    def add(self, j: int, last: bool) -> None:
        self.picks.append(j)

    def shares(self) -> list[float]:
        by_column = self.objective.after(self.picks).shares()
        return self.objective.purchases.at_ends(self.picks, by_column)

    def finish(self) -> np.ndarray:
        return self.objective.after(self.picks).finish()
