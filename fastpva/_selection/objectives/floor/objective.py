"""The fewest or the cheapest purchases that bring every column to its floor."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...._errors import counted, listed
from ...._linalg.covariance import Covariance
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner
from ...._runtime.stopping import checkpoint
from ...constraints import Constraints
from ...objective import Growth, Objective, PickSequence
from ...purchases import Purchases
from ...request import Request
from ..tally import shares_after
from .dropping import Dropping
from .expectation import Expectation
from .fit import InSample, RidgeFit
from .growth import FloorGrowth

# What it is worth to bring a column to its floor, beside the share that this takes. The first is
# for covering them all, and the second for covering as many as a limit allows.
_PRIZES = 0.1, 10.0
# The penalty that suits many picks from few rows, as in the default method's search.
_RIDGE_ROWS = 30


def _is_limited(request: Request) -> bool:
    return bool(request.q) or request.constraints.budget < np.inf


@dataclass(frozen=True)
class Floor(Objective):
    covariance: Covariance
    purchases: Purchases
    expectation: Expectation
    readings: Readings
    importance: np.ndarray
    names: list[Hashable]
    width: int
    prize: float = _PRIZES[0]

    def _shortfall(self, fit: RidgeFit) -> float:
        """The number of columns under their floors, and below 1 for how far under."""
        lacking = self.expectation.lacking(fit.in_sample())
        return int(np.count_nonzero(lacking)) + float(lacking.mean())

    def _fits(self, columns: list[int], runner: Runner) -> list[RidgeFit]:
        """Least squares while the rows can bear it, and a ridge, as a predictor would try."""
        rows = self.expectation.rows
        ridges = [0.0] if 2 * len(columns) < rows else []
        ridges += [_RIDGE_ROWS / rows] if rows < np.inf else []
        return [RidgeFit(self.covariance, columns, self.readings.stated, x, runner) for x in ridges]

    def _with_least_error(self, runner: Runner, columns: list[int]) -> RidgeFit:
        is_wanted = self.expectation.floors > 0
        fits = self._fits(columns, runner)
        return max(fits, key=lambda x: np.nansum(self.expectation.shares(x.in_sample())[is_wanted]))

    def _nearest_floor(self, picks: list[int], runner: Runner) -> RidgeFit:
        return min(self._fits(self.purchases.columns(picks), runner), key=self._shortfall)

    def growth(self, request: Request, runner: Runner) -> Growth:
        best_fit = partial(self._with_least_error, runner)
        costs = request.constraints.costs
        return FloorGrowth(best_fit, self.purchases, self.expectation, self.prize, costs)

    def variants(self, request: Request) -> list[Objective]:
        return [replace(self, prize=x) for x in _PRIZES] if _is_limited(request) else [self]

    def loss(self, picks: list[int], runner: Runner) -> float:
        return self._shortfall(self._nearest_floor(picks, runner))

    def _needed(self, picks: list[int], fit: RidgeFit, constraints: Constraints) -> list[int]:
        """The others are dropped from the fit too."""
        is_covered = self.expectation.lacking(fit.in_sample()) == 0

        def is_enough(smaller: InSample) -> bool:
            return not self.expectation.lacking(smaller)[is_covered].any()

        dropping = Dropping(fit)
        # The dearest go first, and then the earliest.
        for pick in sorted(picks[len(constraints.include) :], key=lambda k: -constraints.costs[k]):
            checkpoint()
            others = [k for k in picks if k != pick]
            is_spare = others and constraints.is_met(others)
            if is_spare and dropping.drop_if(self.purchases.columns([pick]), is_enough):
                picks = others
        return picks

    def trimmed(self, path: PickSequence, request: Request, runner: Runner) -> PickSequence:
        """Under a limit that was too tight for the floor, every pick is still of use."""
        fit = self._nearest_floor(path.picks, runner)
        picks = path.picks
        is_covered = self.expectation.lacking(fit.in_sample()) == 0
        # With no floor reached, the picks that come nearest are all that there is to give.
        has_any = is_covered[self.expectation.floors > 0].any()
        if path.stopped == "target" or (has_any and not _is_limited(request)):
            picks = self._needed(picks, fit, request.constraints)
        under = tuple(np.flatnonzero(self.expectation.lacking(fit.in_sample())).tolist())
        stopped = "q" if len(picks) == request.q else "constraints"
        return replace(
            path,
            picks=picks,
            stopped=stopped if under else "floor",
            expected=self.expectation.shares(fit.in_sample()),
            below_floor=under,
        )

    def finished(self, path: PickSequence, runner: Runner) -> PickSequence:
        columns = self.purchases.columns(path.picks)
        known = self.importance, self.width, self.readings
        explained, left = shares_after(self.covariance, columns, *known, runner)
        names = [self.names[j] for j in path.below_floor]
        note = f"Not brought to the floor: {counted(len(names), 'column')} ({listed(names, 10)})."
        return replace(
            path,
            picks=columns,
            explained=explained,
            residual_variance=left,
            bought=path.picks,
            notes=(note,) if names else (),
        )
