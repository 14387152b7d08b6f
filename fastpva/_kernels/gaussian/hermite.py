"""Mehler's series, which separates the two variables of the bivariate normal CDF.

P(X < h, Y < k) = sum over m of rho^m t_m(h) t_m(k), where t_0 is the normal CDF and
t_m(h) = density(h) H_(m-1)(h) / sqrt(m) for the orthonormal Hermite polynomials H.
"""

import math

import numpy as np

from ..compiling.jit import helper, inlined
from ..compiling.lanes import Lanes, load, splat, store
from .normal import density

MAX_TERMS = 224
# The series is cut where rho^m falls below 1e-12; its terms are under 0.01 rho^m by then.
_LOG_CUTOFF = math.log(1e-12)
_TERMS_BY_SIZE = np.array(
    [
        min(4 * int(1.25 + 0.25 * _LOG_CUTOFF / math.log((step + 1) / 128 - 1e-9)), MAX_TERMS)
        for step in range(128)
    ]
)
_ROOTS = np.sqrt(np.arange(MAX_TERMS + 1.0))
_INVERSE_ROOTS = 1 / np.maximum(_ROOTS, 1)


@inlined
def terms_needed(size: float) -> int:
    """A multiple of 4 that is enough at |rho| = size, or else MAX_TERMS."""
    return _TERMS_BY_SIZE[int(128 * size) if size < 1 else 127]


@helper
def add_terms(cut: Lanes, weight: Lanes, out: np.ndarray) -> None:
    """out[m] += weight * t_m(cut), for m from 1."""
    previous = splat(0.0)
    current = weight * density(cut)
    for m in range(1, out.shape[0]):
        term = current * _INVERSE_ROOTS[m]
        store(out, (m, 0), load(out, (m, 0)) + term)
        following = (cut * _INVERSE_ROOTS[m]) * current - previous
        previous = current * (_ROOTS[m] * _INVERSE_ROOTS[m + 1])
        current = following
