"""The sum of squares of the covariance that is left, which also counts residual correlation."""

import numpy as np

from ..._kernels.search import exchange
from ..._runtime.parallel import Runner
from ..request import Request
from .conditional import ResidualMoments
from .covariance import CovarianceObjective, ResidualGrowth


class _Growth(ResidualGrowth):
    conditional: ResidualMoments

    def gains(self) -> np.ndarray:
        return np.maximum(self.conditional.gains(), 0)

    def condition_on(self, j: int, last: bool) -> None:
        super().condition_on(j, last)
        if not last:
            self.conditional.add(j)


class Frobenius(CovarianceObjective):
    code = exchange.FROBENIUS

    def growth(self, request: Request, runner: Runner) -> _Growth:
        state = _Growth(self, runner)
        state.conditional = self.exchanges([], runner)
        return state

    def loss(self, picks: list[int], runner: Runner) -> float:
        covariance = self.source.covariance(runner)
        left = ResidualMoments(
            covariance, picks, self.importance, exchange.TRACE, self.noise, runner
        )
        return float((self.importance * left.moments[1]).sum())


objective = Frobenius
