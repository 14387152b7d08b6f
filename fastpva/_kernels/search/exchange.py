"""Exchanging one pick for another, from moments of the residual covariance C.

With importance weights W, the moments of j are the diagonal entries of C, C W C and C W C W C.
Dropping a pick adds u u' to C, and changes them through v = C W u and z = C W v alone.
"""

import math

import numpy as np

from ..._tolerances import TINY
from ..compiling.jit import helper, kernel

TRACE, DETERMINANT, FROBENIUS = range(3)


@kernel
def shift_moments(
    moments: np.ndarray, vectors: np.ndarray, weights: np.ndarray, sign: float, out: np.ndarray
) -> tuple[float, float]:
    """The moments of C + sign u u', for vectors = (u, v, z). Returns u'Wu and u'Wv."""
    length = overlap = 0.0
    for i in range(weights.size):
        length += weights[i] * vectors[0, i] * vectors[0, i]
        overlap += weights[i] * vectors[0, i] * vectors[1, i]
    for i in range(weights.size):
        u = vectors[0, i]
        v = vectors[1, i]
        z = vectors[2, i]
        out[0, i] = moments[0, i] + sign * u * u
        out[1, i] = moments[1, i] + u * (2 * sign * v + length * u)
        odd = 2 * u * z + v * v + length * length * u * u
        out[2, i] = moments[2, i] + sign * odd + u * (2 * length * v + overlap * u)
    return length, overlap


@helper
def gain(criterion: int, variance: float, norm: float, cube: float, weight: float) -> float:
    """The fall in the loss from picking a variable with these moments.

    The losses are tr(W C), -log det of the picks' weighted covariance, and tr(W C W C).
    """
    if not variance > 0:
        return -np.inf
    if criterion == DETERMINANT:
        return math.log(max(weight * variance, TINY))
    explained = norm / variance
    return explained if criterion == TRACE else 2 * cube / variance - explained * explained


@kernel
def fill_gains(
    criterion: int, moments: np.ndarray, ridge: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for j in range(out.size):
        out[j] = gain(criterion, moments[0, j] + ridge[j], moments[1, j], moments[2, j], weights[j])
