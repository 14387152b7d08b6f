"""What the sources share that are covariances of scores: the error with which a pick is read."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from ..._linalg.readings import Readings
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..request import Request
from .covariance import CovarianceSource

# As a penalty on the slopes, the default's noise is worth this many rows of a typical column. It
# fades as the rows grow, and does not depend on q, so the picks stay nested.
_ROWS_OF_NOISE = 30


@dataclass(frozen=True, kw_only=True)
class NoisySource(CovarianceSource):
    effective_rows: float
    # Whether each pick is taken as a noisy reading, and gains are discounted for chance.
    allows_for_chance: bool
    # The outcomes that are standardised instead of scored.
    as_recorded: frozenset[int]
    # The constant and the covariates.
    fitted_terms: int

    @abstractmethod
    def _telling_rows(self, runner: Runner) -> int:
        """The effective rows, or fewer if they are copies of each other."""

    @property
    def _varying(self) -> int:
        return int(self.varies[: self.width].sum())

    @property
    def _typical_variance(self) -> float:
        """The mean over the columns that vary."""
        return float(self.variances[: self.width].sum() / max(self._varying, 1))

    def _stated_noise(self, request: Request) -> float:
        """The variance, on the scores' scale, of the error that future readings will have."""
        return (request.options["noise"] or 0) ** 2 * self._typical_variance

    def readings(self, request: Request, runner: Runner) -> Readings:
        stated = self._stated_noise(request)
        if not self.allows_for_chance:
            return Readings(stated)
        chance = _ROWS_OF_NOISE * self._typical_variance / self.effective_rows
        # Beyond half the free rows, an exact fit owes more to the rows than to the picks.
        spare = max((self._telling_rows(runner) - self.fitted_terms) // 2, 1)
        return Readings(stated, chance, spare)

    def settled(self, model: Model, request: Request) -> Model:
        return replace(model, noise=self._stated_noise(request), as_recorded=self.as_recorded)
