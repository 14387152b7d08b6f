"""The sum of the variances that are left: McCabe's criterion of variance explained."""

from ..._kernels.search import exchange
from ..._linalg.readings import Readings
from ..._linalg.residual import residual_after
from ..._runtime.parallel import Runner
from ..request import Request
from .covariance import CovarianceObjective
from .rounds.growth import GrowthInRounds


class Trace(CovarianceObjective):
    code = exchange.TRACE

    def growth(
        self, request: Request, runner: Runner, with_norms: bool = True, by_blocks: bool = False
    ) -> GrowthInRounds:
        # With a target, the search may end long before q.
        expected = 0 if request.target else request.q or 0
        remainder = self.source.remainder(self.importance, self.readings, expected, runner)
        width = self.source.width
        return GrowthInRounds(
            remainder, self.readings, self.importance, width, request, runner, with_norms, by_blocks
        )

    def loss(self, picks: list[int], runner: Runner) -> float:
        covariance = self.source.covariance(runner)
        residual = residual_after(covariance, picks, runner, Readings(self.noise))
        return float((self.importance * residual.remaining()).sum())
