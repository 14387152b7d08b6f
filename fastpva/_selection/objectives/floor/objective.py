"""The fewest or the cheapest purchases that bring every column to its floor."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...._errors import counted, listed
from ...._linalg.covariance import Covariance
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner, evenly
from ...._runtime.stopping import checkpoint
from ...constraints import Constraints
from ...objective import Growth, Objective, PickSequence
from ...purchases import Purchases
from ...request import Request
from ..tally import shares_after
from .dropping import Dropping
from .expectation import Expectation
from .fit import InSample, RidgeFit, at_each_ridge
from .growth import FloorGrowth

# What it is worth to bring a column to its floor, beside the share that this takes. The first is
# for covering them all, and the second for covering as many as a limit allows.
_PRIZES = 0.1, 10.0
# Penalties, in rows. Near copies suit the least, and many weak picks the greatest.
_RIDGE_ROWS = 30, 120, 480, 1920
# So many of the columns are enough to choose among those.
_JUDGES = 2048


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

    def _shortfall(self, fit: InSample) -> float:
        """The number of columns under their floors, and below 1 for how far under."""
        lacking = self.expectation.lacking(fit)
        return int(np.count_nonzero(lacking)) + float(lacking.mean())

    def _ridges(self, count: int) -> list[float]:
        """Least squares while the rows can bear it, and some ridges, as a predictor would try."""
        rows = self.expectation.rows
        ridges = [0.0] if 2 * count < rows else []
        return ridges + ([each / rows for each in _RIDGE_ROWS] if rows < np.inf else [])

    def _by_ridge(
        self, picks: list[int], runner: Runner, columns: np.ndarray | None = None
    ) -> dict[float, InSample]:
        columns = np.arange(self.importance.size) if columns is None else columns
        ridges = self._ridges(len(picks))
        noise = self.readings.stated
        fits = at_each_ridge(self.covariance, picks, columns, noise, np.array(ridges), runner)
        return dict(zip(ridges, fits, strict=True))

    def _fit(self, columns: list[int], ridge: float, runner: Runner) -> RidgeFit:
        return RidgeFit(self.covariance, columns, self.readings.stated, ridge, runner)

    def _retuned(self, runner: Runner, fit: RidgeFit) -> RidgeFit:
        """The same picks under the ridge that suits them."""
        floored = np.flatnonzero(self.expectation.floors > 0)
        judges = floored[evenly(floored.size, _JUDGES)]
        expectation = self.expectation.only(judges)
        reached = {
            ridge: np.nansum(np.minimum(expectation.shares(each), expectation.floors))
            for ridge, each in self._by_ridge(fit.picks, runner, judges).items()
        }
        ridge = max(reached, key=reached.__getitem__)
        return fit if ridge == fit.ridge else self._fit(fit.picks, ridge, runner)

    def _nearest_floor(self, path: PickSequence, last: RidgeFit, runner: Runner) -> RidgeFit:
        """No ridge does better than the search's `last`, if every floor was reached under it."""
        ridge = last.ridge
        if path.stopped != "target" or ridge not in self._ridges(len(last.picks)):
            fits = self._by_ridge(last.picks, runner)
            ridge = min(fits, key=lambda x: self._shortfall(fits[x]))
        # Without a ridge, the search has no need to keep its fit whole.
        return last if 0 < ridge == last.ridge else self._fit(last.picks, ridge, runner)

    def growth(self, request: Request, runner: Runner) -> Growth:
        start = self._fit([], 0.0, runner)
        retuned = partial(self._retuned, runner)
        costs = request.constraints.costs
        return FloorGrowth(start, retuned, self.purchases, self.expectation, self.prize, costs)

    def variants(self, request: Request) -> list[Objective]:
        return [replace(self, prize=x) for x in _PRIZES] if _is_limited(request) else [self]

    def loss(self, picks: list[int], runner: Runner) -> float:
        fits = self._by_ridge(self.purchases.columns(picks), runner)
        return min(map(self._shortfall, fits.values()))

    def _needed(
        self, picks: list[int], fit: RidgeFit, is_covered: np.ndarray, constraints: Constraints
    ) -> list[int]:
        """The others are dropped from the fit too."""

        def is_enough(smaller: InSample) -> bool:
            return not self.expectation.lacking(smaller)[is_covered].any()

        # The dearest go first, and then the earliest.
        order = sorted(picks[len(constraints.include) :], key=lambda k: -constraints.costs[k])
        dropping = Dropping(fit, self.purchases.columns(order))
        for pick in order:
            checkpoint()
            others = picks.copy()
            others.remove(pick)
            is_spare = others and constraints.is_met(others)
            if is_spare and dropping.drop_if(self.purchases.columns([pick]), is_enough):
                picks = others
        return picks

    def trimmed(
        self, path: PickSequence, state: Growth, request: Request, runner: Runner
    ) -> PickSequence:
        """Under a limit that was too tight for the floor, every pick is still of use."""
        assert isinstance(state, FloorGrowth)
        fit = self._nearest_floor(path, state.fit, runner)
        picks = path.picks
        is_covered = self.expectation.lacking(fit.in_sample()) == 0
        # With no floor reached, the picks that come nearest are all that there is to give.
        has_any = is_covered[self.expectation.floors > 0].any()
        if path.stopped == "target" or (has_any and not _is_limited(request)):
            picks = self._needed(picks, fit, is_covered, request.constraints)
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
