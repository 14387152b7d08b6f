"""Cronbach's alpha and McDonald's omega."""

import numpy as np

from .._tolerances import RELIABILITY_ROUNDING, SETTLED_LOADING
from .moments import Moments

# Loadings settle in some tens of steps, unless the items share next to nothing.
_MOST_STEPS = 2000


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


def _misfit(between: np.ndarray, x: np.ndarray) -> float:
    """The sum of squared errors off the diagonal, less a constant."""
    return (x @ x) ** 2 - (x**4).sum() - 2 * x @ between @ x


def _refined(between: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Every loading moves toward its best value given the rest, as far as that helps.

    SciPy's optimisers would wake a second pool of BLAS threads for each of these small fits.
    """
    misfit = _misfit(between, x)
    for _ in range(_MOST_STEPS):
        others = x @ x - x**2
        best = np.divide(between @ x, others, x.copy(), where=others > 0)
        # Each move counts on the others' standing still, so a whole one would overshoot.
        step = (np.clip(best, -1, 1) - x) / 2
        while (
            np.abs(step).max() > SETTLED_LOADING and (lower := _misfit(between, x + step)) >= misfit
        ):
            step /= 2
        if np.abs(step).max() <= SETTLED_LOADING:
            break
        x = x + step
        misfit = lower
    return x


def loadings(items: Moments) -> np.ndarray:
    """On one common factor, by least squares on the correlations. They sum to 0 or more."""
    between = np.nan_to_num(items.correlation)
    np.fill_diagonal(between, 0)
    from .._linalg.eigen import extremes  # SciPy's solvers are slow to import

    value, vector = extremes(between.__matmul__, between.copy, len(between), 1, "largest")
    found = _refined(between, np.clip(vector[:, 0] * np.sqrt(abs(value)), -1, 1))
    return np.where(items.varies, found if found.sum() >= 0 else -found, 0)


def omega(items: Moments) -> float:
    """Omega total of the standardised items: the share of their sum that is not unique to one."""
    items = items.varying()
    total = np.nansum(items.correlation)
    if len(items.correlation) < 2 or total <= RELIABILITY_ROUNDING:
        return np.nan
    return float(1 - (1 - loadings(items) ** 2).sum() / total)
