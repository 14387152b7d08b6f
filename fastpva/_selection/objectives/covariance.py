"""What the objectives on a covariance matrix share."""

from typing import ClassVar

import numpy as np

from ..._kernels import schur
from ..._linalg.residual import Residual
from ..._runtime.parallel import Runner
from ..request import Request
from ..source import Source
from .base import Branches, Objective
from .branching import plant
from .conditional import Conditional


def share_explained(importance: np.ndarray, remaining: np.ndarray, initial: np.ndarray) -> float:
    """Of the first columns, which `importance` covers. The share of outcomes is given apart."""
    left, whole = ((importance * x[: importance.size]).sum() for x in (remaining, initial))
    return float(1 - left / whole)


def first_of(usable: np.ndarray) -> int:
    """Once all that has importance is explained, every gain is 0. Ties go to the first column."""
    return int(usable.argmax()) if usable.any() else -1


class ResidualGrowth:
    """Greedy steps on Cov(X | picks). A subclass gives the `gains`, which are not negative."""

    def __init__(self, source: Source, importance: np.ndarray, runner: Runner) -> None:
        self.residual = Residual(source.covariance(runner), runner, source.unchecked)
        self.importance, self.width = importance, source.width

    def gains(self) -> np.ndarray:
        raise NotImplementedError

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        variances, noise = self.residual.variances, self.residual.noise
        norms, (no_drift, gains) = self.gains() * value * variances, np.zeros((2, value.size))
        return int(schur.leader(norms, no_drift, variances, noise, allowed, gains)[0])

    def condition_on(self, j: int, last: bool) -> None:
        residual = self.residual
        residual.condition_on(j, residual.covariance.rows(np.array([j]), residual.runner)[0])

    def add(self, j: int, last: bool) -> None:
        if not self.residual.is_exhausted(j):
            self.condition_on(j, last)

    def share(self) -> float:
        return share_explained(
            self.importance[: self.width], self.residual.remaining(), self.residual.initial
        )

    def finish(self) -> np.ndarray:
        self.residual.restore()
        return self.residual.remaining()


class CovarianceObjective(Objective):
    searches: ClassVar[tuple[str, ...]] = ("greedy", "swap", "exact")
    # Its number in `_kernels.exchange`, which swap and exact search need.
    code: ClassVar[int]

    def __init__(
        self, source: Source, importance: np.ndarray, listing: Objective | None = None
    ) -> None:
        self.source, self.importance, self._listing = source, importance, listing

    def exchanges(self, picks: list[int], runner: Runner) -> Conditional:
        return Conditional(
            self.source.covariance(runner), picks, self.importance, self.code, runner
        )

    def branches(self, start: list[int], request: Request, runner: Runner) -> Branches | None:
        return plant(self.exchanges(request.constraints.include, runner), start, request)

    def for_listing(self) -> Objective:
        return self._listing or self
