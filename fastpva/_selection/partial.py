"""A correlation method's matrix once covariates are taken out of the columns."""

from dataclasses import dataclass, replace

import numpy as np

from .._correlation.estimate import estimate
from .._correlation.estimators import Estimator, Settings
from .._correlation.kinds import column_kinds
from .._correlation.methods import pearson
from .._correlation.result import Correlation
from .._data.columns import ColumnSet
from .._runtime.parallel import Runner
from .._scoring.covariates import Adjustment
from .._scoring.scales import LevelScale, fit_scale
from .._tolerances import TINY


def _scores(
    values: np.ndarray, columns: ColumnSet, scale: str
) -> tuple[np.ndarray, np.ndarray | int]:
    """Times the roots of the rows' shares, with 0 for a gap; and the numbers of levels, if any."""
    fitted = fit_scale(scale, values, columns.weights.values)
    scores = np.empty(values.shape)
    fitted.write(0.0, np.sqrt(columns.weights.shares), scores)
    return scores, fitted.coded.levels if isinstance(fitted, LevelScale) else 0


@dataclass(frozen=True, kw_only=True)
class _Adjusted(ColumnSet):
    """The residuals of the scores, made a block at a time so that sparse data stay so."""

    scale: str
    adjustment: Adjustment

    def values_of(self, wanted: np.ndarray) -> np.ndarray:
        values = super().values_of(wanted)
        scores = _scores(values, self, self.scale)[0]
        gaps = np.isnan(values)
        self.adjustment.take_out(scores, gaps)
        return np.where(gaps, np.nan, scores / self.adjustment.basis[0])


def partial_covariances(
    columns: ColumnSet, estimator: Estimator, settings: Settings, runner: Runner
) -> Correlation:
    """Of the standardised columns, from the residuals of their scores.

    Each column is adjusted in the rows that it has. Adjusting the matrix instead would fail when
    gaps depend on a covariate, as its entries then come from different ranges of it.
    """
    scale = estimator.scale
    shares = columns.weights.shares
    adjustment = Adjustment.of(columns, scale)
    before, after = np.empty((2, columns.count))
    levels = np.zeros(columns.count, int)
    for span in columns.blocks():
        part = slice(*span)
        values = columns.block(span)
        (block, levels[part]), gaps = _scores(values, columns, scale), np.isnan(values)
        observed = np.maximum(~gaps @ shares, TINY)
        before[part] = (block**2).sum(axis=1) / observed
        adjustment.take_out(block, gaps)
        after[part] = (block**2).sum(axis=1) / observed
    fields = {**vars(columns), "is_constant": columns.is_constant | (after == 0)}
    adjusted = _Adjusted(**fields, scale=scale, adjustment=adjustment)
    result = estimate(adjusted, pearson.method, settings, runner)
    # An expected score keeps `before` of its latent variable's variance, and to first order as
    # much of its covariances. The other methods' scores have a variance of 1.
    before[before == 0] = 1
    factors = np.sqrt(after) / before
    matrix = result.matrix
    diagonal = matrix.diagonal() * after / before
    matrix *= factors
    matrix *= factors[:, None]
    np.fill_diagonal(matrix, diagonal)
    kinds = column_kinds(columns, columns.positions, levels if levels.any() else None)
    return replace(
        result,
        method=estimator.name,
        kinds=kinds,
        _support=replace(result._require_square(), efficiency=before),
    )
