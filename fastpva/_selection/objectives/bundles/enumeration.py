"""Branch and bound over purchases, depth first."""

import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from ...._runtime.parallel import Runner
from ...request import Request

# Subsets that are extended between looks at the clock.
_SLICE = 20
# A bound takes a regression on all the later candidates, which beyond this many is seldom worth it.
_MOST_FOR_BOUNDS = 40


class Priced(Protocol):
    def left_by(self, picks: list[int], runner: Runner) -> tuple[float, float]: ...
    def loss(self, picks: list[int], runner: Runner) -> float: ...
    def losses_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray: ...


class Enumeration:
    def __init__(self, objective: Priced, request: Request, runner: Runner) -> None:
        self._objective = objective
        self._request = request
        self._runner = runner
        self._include = request.constraints.include
        self.scale = objective.left_by([], runner)[0]
        self._best: list[int] = []
        self._to_beat = self._tolerance = 0.0
        self._visits = self._visit(self._include, np.flatnonzero(request.constraints.eligible))

    def begin(self, fall: float, tolerance: float) -> None:
        self._tolerance = tolerance
        self._to_beat = self._objective.loss(self._include, self._runner) - fall - tolerance

    def explore(self) -> bool:
        return len(list(itertools.islice(self._visits, _SLICE))) < _SLICE

    def best(self) -> list[int]:
        return self._best[len(self._include) :]

    def _is_whole(self, picks: list[int]) -> bool:
        request = self._request
        return request.q in (None, len(picks)) and request.constraints.is_met(picks)

    def _is_hopeless(self, picks: list[int], later: np.ndarray) -> bool:
        """No subset leaves less than all of them do."""
        if not 2 < later.size <= _MOST_FOR_BOUNDS:
            return False
        return self._objective.left_by([*picks, *later.tolist()], self._runner)[0] >= self._to_beat

    def _visit(self, picks: list[int], later: np.ndarray) -> Iterator[None]:
        """Every subset that adds some of the `later` purchases to the picks."""
        q = self._request.q
        if len(picks) == q:
            return
        later = later[self._request.constraints.allowed(picks, q)[later]]
        if later.size < max((q or 0) - len(picks), 1):
            return
        losses = self._objective.losses_adding(picks, later, self._runner)
        # With the strongest first, the branches that lack them are cut early.
        order = np.argsort(losses, kind="stable")
        later = later[order]
        yield None
        for k, (j, loss) in enumerate(zip(later.tolist(), losses[order], strict=True)):
            if loss < self._to_beat and self._is_whole([*picks, j]):
                self._best = [*picks, j]
                self._to_beat = loss - self._tolerance
            if len(picks) + 1 != q:
                if k and self._is_hopeless(picks, later[k:]):
                    return
                yield from self._visit([*picks, j], later[k + 1 :])
