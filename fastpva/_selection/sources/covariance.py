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
from ..objectives.rounds.remainder import Remainder
from ..objectives.trace import Trace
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

    def objective(self, request: Request, runner: Runner) -> Objective:
        """Whatever the criterion, a finished subset is listed in the order of the trace."""
        readings = self.readings(request, runner)
        trace = Trace(self, request, readings)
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
