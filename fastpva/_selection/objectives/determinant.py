"""The generalised variance that is left. It is least when the picks' own is greatest."""

import numpy as np

from ..._kernels.search import exchange
from ..._runtime.parallel import Runner
from ..._tolerances import TINY
from ..request import Request
from .conditional import ridge_of
from .covariance import CovarianceObjective, ResidualGrowth


class _Growth(ResidualGrowth):
    def gains(self) -> np.ndarray:
        noise = self.readings.noise_at(len(self.residual.pending))
        return self.importance * (self.residual.variances + noise)


class Determinant(CovarianceObjective):
    code = exchange.DETERMINANT

    def growth(self, request: Request, runner: Runner) -> _Growth:
        return _Growth(self, runner)

    def loss(self, picks: list[int], runner: Runner) -> float:
        covariance = self.source.covariance(runner)
        block = covariance.rows(np.array(picks, int), runner)[:, picks]
        block[np.diag_indices(len(picks))] += ridge_of(covariance)[picks] + self.noise
        weights = np.maximum(self.importance[picks], TINY)
        return -float(np.linalg.slogdet(block)[1] + np.log(weights).sum())


objective = Determinant
