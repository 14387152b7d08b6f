"""The standard normal distribution, on arrays. SciPy is slow to import, so that waits."""

import numpy as np

from ..._kernels.gaussian.normal import SQRT_2PI
from ..._tolerances import TINY


def density(z: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * z**2) / SQRT_2PI


def quantile(shares: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(shares)


def log_mass(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """log P(low < Z < high), from the nearer tail."""
    from scipy.special import log_ndtr

    is_upper = low + high > 0
    inner = log_ndtr(np.where(is_upper, -low, high))
    outer = log_ndtr(np.where(is_upper, -high, low))
    return inner + np.log(np.maximum(-np.expm1(outer - inner), TINY))
