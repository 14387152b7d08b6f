"""What the sources share that have a covariance, however they hold it."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ..._linalg.covariance import Covariance
from ..._linalg.readings import EXACT, Readings
from ..._runtime.parallel import Runner
from .. import objectives
from ..objective import Objective
from ..objectives.bundles.trace import BoughtTrace
from ..objectives.floor.expectation import Expectation
from ..objectives.floor.objective import Floor
from ..objectives.rounds.remainder import Remainder
from ..objectives.trace import Trace
from ..purchases import Purchases
from ..request import Request
from ..subset import Subset
from .base import Source


@dataclass(frozen=True, kw_only=True)
class CovarianceSource(Source):
    """It is `Readable`, which is all that an objective knows of it."""

    @abstractmethod
    def covariance(self, runner: Runner) -> Covariance: ...

    @abstractmethod
    def remainder(
        self, importance: np.ndarray, readings: Readings, expected: int, runner: Runner
    ) -> Remainder: ...

    def readings(self, request: Request, runner: Runner) -> Readings:
        """The error with which the picks are taken to be read."""
        return EXACT

    def for_many_rows(self, runner: Runner) -> Covariance:
        """The covariance in a form that suits reading every row of it, some of them often."""
        return self.covariance(runner)

    def observed_rates(self) -> np.ndarray:
        """For each column, the share of its rows that do not hold its mean in place of a gap."""
        return np.ones(self.variances.size)

    def _floor(
        self, request: Request, floors: np.ndarray, readings: Readings, runner: Runner
    ) -> Objective:
        purchases = request.purchases or Purchases.single(self.names)
        rows = self.independent_rows or np.inf
        expectation = Expectation(floors, self.variances, self.observed_rates(), rows)
        known = readings, request.importance, self.names, self.width
        return Floor(self.for_many_rows(runner), purchases, expectation, *known)

    def objective(self, request: Request, runner: Runner) -> Objective:
        """Whatever the criterion, a finished subset is listed in the order of the trace."""
        readings = self.readings(request, runner)
        if request.floors is not None:
            return self._floor(request, request.floors, readings, runner)
        trace = Trace(self, request, readings)
        if request.purchases:
            return BoughtTrace(trace, request.purchases, self.independent_rows)
        criterion = request.options["criterion"]
        if criterion == "trace":
            return trace
        module = import_module(f"{objectives.__name__}.{criterion}")
        return module.objective(self, request, readings, trace)

    def subset(self, picks: list[int], request: Request, threads: int) -> Subset:
        runner = Runner(threads)
        covariance = self.covariance(runner).kept()
        readings = self.readings(request, runner)
        return Subset(covariance, picks, request, threads, self.reported(request), readings)
