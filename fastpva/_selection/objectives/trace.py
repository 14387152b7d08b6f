"""The sum of the variances that are left: McCabe's criterion of variance explained."""

from ..._kernels.search import exchange
from ..._linalg.projected import Projected
from ..._linalg.readings import Readings
from ..._linalg.residual import residual_after
from ..._runtime.parallel import Runner
from ..._scoring.scores import Scores
from ..request import Request
from .base import Growth
from .covariance import CovarianceObjective
from .rounds.among_columns import AmongColumns
from .rounds.among_rows import AmongRows
from .rounds.growth import GrowthInRounds
from .rounds.remainder import Remainder


class Trace(CovarianceObjective):
    code = exchange.TRACE

    def _remainder(self, expected: int, runner: Runner) -> Remainder:
        source = self.source
        importance = self.importance
        if not self.readings.chance:
            covariance = source.covariance(runner)
            if isinstance(covariance, Projected):
                return AmongRows(covariance, runner, expected, importance)
            return AmongColumns(covariance, runner, importance, strict=source.unchecked)
        scores = source.data
        assert isinstance(scores, Scores), "only rows can tell what is chance"
        row_shares = scores.row_shares(importance, runner)
        if scores.wide:
            return AmongRows(scores.projected, runner, expected, importance, row_shares)
        luck = scores.matrix(runner, row_shares)
        return AmongColumns(scores.in_float64(runner), runner, importance, luck)

    def growth(self, request: Request, runner: Runner) -> Growth:
        # With a target, the search may end long before q.
        expected = 0 if request.target else request.q or 0
        remainder = self._remainder(expected, runner)
        width = self.source.width
        return GrowthInRounds(remainder, self.readings, self.importance, width, request, runner)

    def loss(self, picks: list[int], runner: Runner) -> float:
        covariance = self.source.covariance(runner)
        residual = residual_after(covariance, picks, runner, Readings(self.noise))
        return float((self.importance * residual.remaining()).sum())
