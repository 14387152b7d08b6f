"""The Gaussian copula's correlation: Pearson's, of the normal quantiles of the ranks."""

from ..._data.columns import ColumnSet
from ..._runtime.parallel import Runner
from ..estimators import Estimator, Settings
from ..influence.base import Influences
from ..influence.scores import OfNormalRanks
from ..tiles import PairEstimator
from .ranked import Ranked


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
    return Ranked(columns, runner, as_normal=True)


def _influences(settings: Settings, columns: ColumnSet, runner: Runner) -> Influences:
    return OfNormalRanks(columns, runner)


method = Estimator(
    name="copula",
    pairs=_pairs,
    influences=_influences,
    scale="normal ranks",
    description="the correlations of the normal scores of their ranks",
    correlates_scores=True,
    allows_wide=True,
)
