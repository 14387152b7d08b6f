"""Cronbach's alpha and McDonald's omega."""

import numpy as np

from .._kernels.algebra.one_factor import refine_loadings
from .._tolerances import RELIABILITY_ROUNDING
from .moments import Moments


def alpha_from_sums(count: int, own: np.ndarray, total: np.ndarray) -> np.ndarray:
    """From the sum of the items' variances, and the variance of their sum.

    It is NaN for one item, and for a sum that does not vary.
    """
    possible = (total > RELIABILITY_ROUNDING * own) & (count > 1)
    return count / max(count - 1, 1) * (1 - own / np.where(possible, total, np.nan))


def alpha(items: Moments) -> float:
    """Items that do not vary are left out."""
    covariance = items.varying().covariance
    return float(alpha_from_sums(len(covariance), covariance.trace(), covariance.sum()))


def loadings(items: Moments) -> np.ndarray:
    """On one common factor, by least squares on the correlations. They sum to 0 or more."""
    between = np.nan_to_num(items.correlation)
    np.fill_diagonal(between, 0)
    from .._linalg.eigen import extremes  # SciPy's solvers are slow to import

    value, vector = extremes(between.__matmul__, between.copy, len(between), 1, "largest")
    found = np.clip(vector[:, 0] * np.sqrt(abs(value)), -1, 1)
    refine_loadings(np.ascontiguousarray(between), found)
    return np.where(items.varies, found if found.sum() >= 0 else -found, 0)


def omega(items: Moments) -> float:
    """Omega total of the standardised items: the share of their sum that is not unique to one."""
    items = items.varying()
    total = np.nansum(items.correlation)
    if len(items.correlation) < 2 or total <= RELIABILITY_ROUNDING:
        return np.nan
    return float(1 - (1 - loadings(items) ** 2).sum() / total)
