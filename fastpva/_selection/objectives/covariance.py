"""What the objectives on a covariance matrix share."""

from typing import ClassVar

import numpy as np

from ..._kernels.search import rounds
from ..._linalg.readings import Readings
from ..._linalg.residual import Residual
from ..._runtime.parallel import Runner
from ..objective import Branches, Objective
from ..request import Request
from .branching import plant
from .conditional import ResidualMoments
from .readable import Readable
from .tally import Tally


class ResidualGrowth:
    """Greedy steps on Cov(X | picks). A subclass gives the `gains`, which are not negative."""

    def __init__(self, objective: "CovarianceObjective", runner: Runner) -> None:
        source = objective.source
        self.residual = Residual(source.covariance(runner), runner, source.unchecked)
        self.importance = objective.importance
        self.readings = objective.readings
        self._tally = Tally(self.residual.initial, self.importance, source.width, self.readings)
        self._shares: list[float] = []

    def gains(self) -> np.ndarray:
        raise NotImplementedError

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        variances = self.residual.variances
        rounding = self.residual.rounding
        # As moments that have these gains, so that ties are settled by the one rule.
        zeros = np.zeros(value.size)
        drifts, gains = np.zeros((2, 2, value.size))
        moments = np.array([variances, self.gains() * variances, zeros])
        usable = allowed & (variances > rounding)
        found = rounds.leader(moments, zeros, 0.0, 0.0, value, drifts, rounding, usable, gains)
        return int(found[0])

    def condition_on(self, j: int, last: bool) -> None:
        residual = self.residual
        row = residual.covariance.rows(np.array([j]), residual.runner)[0]
        residual.condition_on(j, row, self.readings.noise_at(len(residual.pending)))

    def add(self, j: int, last: bool) -> None:
        if not self.residual.is_exhausted(j):
            self.condition_on(j, last)
        self._tally.add(j)
        self._shares.append(self._tally.share(self.finish()))

    def shares(self) -> list[float]:
        return self._shares

    def finish(self) -> np.ndarray:
        return self._tally.remaining(self.residual.variances, self.residual.rounding)


class CovarianceObjective(Objective):
    searches: ClassVar[tuple[str, ...]] = ("greedy", "swap", "exact")
    # Its number in `_kernels.search.exchange`, which swap and exact search need.
    code: ClassVar[int]

    def __init__(
        self,
        source: Readable,
        request: Request,
        readings: Readings,
        listing: Objective | None = None,
    ) -> None:
        self.source = source
        self.importance = request.importance
        self.readings = readings
        # A subset that is searched as a whole has no first picks, so all are read like its last.
        self.noise = self.readings.noise_at(request.most_picks - 1)
        self._listing = listing

    def exchanges(self, picks: list[int], runner: Runner) -> ResidualMoments:
        covariance = self.source.covariance(runner)
        return ResidualMoments(covariance, picks, self.importance, self.code, self.noise, runner)

    def branches(self, start: list[int], request: Request, runner: Runner) -> Branches | None:
        return plant(self.exchanges(request.constraints.include, runner), start, request)

    def for_listing(self) -> Objective:
        return self._listing or self
