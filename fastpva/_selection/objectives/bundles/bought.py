"""What objectives over purchases share: chance, exchanges, exact search and the listing."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ...._runtime.parallel import Runner
from ...objective import Branches, Objective, PickSequence
from ...purchases import Purchases
from ...request import Request
from .enumeration import Enumeration


class Bought(Objective):
    """The loss is the variance that the purchases leave, as it would be without chance's help.

    Fitting k degrees of freedom to n rows takes a share k / (n - 1) of any column by chance alone.
    """

    searches = ("greedy", "swap", "exact")

    def __init__(self, purchases: Purchases, rows: float | None) -> None:
        self.purchases = purchases
        self.free_rows = np.inf if rows is None else rows - 1

    @abstractmethod
    def left_by(self, picks: list[int], runner: Runner) -> tuple[float, float]:
        """The variance that is left in these rows, and the degrees of freedom that are used."""

    @abstractmethod
    def listed(self, path: PickSequence, runner: Runner) -> tuple[list[float], np.ndarray]:
        """The share after each column, and what is left of every column."""

    @abstractmethod
    def left_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray:
        """[(variance, freedom), purchase]: `left_by` once each of `which` joins the picks."""

    def handicaps(self, runner: Runner) -> np.ndarray:
        """For each purchase, variance that it explains and gets no credit for."""
        return np.zeros(self.purchases.sizes.size)

    def without_chance(self, left: np.ndarray | float, used: np.ndarray | float) -> np.ndarray:
        return left / np.maximum(1 - used / self.free_rows, 1 / (self.free_rows + 1))

    def loss(self, picks: list[int], runner: Runner) -> float:
        left = self.without_chance(*self.left_by(picks, runner))
        return float(left + self.handicaps(runner)[picks].sum())

    def losses_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray:
        handicaps = self.handicaps(runner)
        left = self.without_chance(*self.left_adding(picks, which, runner))
        return left + handicaps[picks].sum() + handicaps[which]

    def exchanges(self, picks: list[int], runner: Runner) -> "_Exchanges":
        return _Exchanges(self, list(picks), runner)

    def branches(self, start: list[int], request: Request, runner: Runner) -> Branches:
        return Enumeration(self, request, runner)

    def finished(self, path: PickSequence, runner: Runner) -> PickSequence:
        columns = self.purchases.columns(path.picks)
        explained, left = self.listed(path, runner)
        return replace(
            path, picks=columns, explained=explained, residual_variance=left, bought=path.picks
        )


@dataclass
class _Exchanges:
    objective: Bought
    picks: list[int]
    runner: Runner

    def scale(self) -> float:
        return self.objective.left_by([], self.runner)[0]

    def _gains_beside(self, picks: list[int]) -> np.ndarray:
        gains = np.full(self.objective.purchases.sizes.size, -np.inf)
        which = np.setdiff1d(np.flatnonzero(self.objective.purchases.sizes), picks)
        losses = self.objective.losses_adding(picks, which, self.runner)
        gains[which] = self.objective.loss(picks, self.runner) - losses
        return gains

    def gains(self) -> np.ndarray:
        return self._gains_beside(self.picks)

    def gains_without(self, places: list[int]) -> list[np.ndarray]:
        return [self._gains_beside(self.picks[:k] + self.picks[k + 1 :]) for k in places]

    def add(self, j: int, place: int | None = None) -> None:
        if place is None:
            self.picks.append(j)
        else:
            self.picks[place] = j
