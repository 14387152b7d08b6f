"""The Gaussian copula's correlation: Pearson's, of the normal quantiles of the ranks."""

from ..._data.columns import ColumnSet
from ..._runtime.parallel import Runner
from ..estimators import Estimator, Settings
from ..tiles import PairEstimator
from .ranked import Ranked


def _pairs(settings: Settings, columns: ColumnSet, runner: Runner) -> PairEstimator:
    return Ranked(columns, runner, as_normal=True)


method = Estimator(
    name="copula",
    pairs=_pairs,
    scale="normal ranks",
    description="the correlations of the normal scores of their ranks",
    correlates_scores=True,
    allows_wide=True,
)
