"""Obreshkov's two-point rule, which shortens Mehler's series for the bivariate normal CDF.

Mehler's series is the CDF's Taylor series at rho = 0. With five derivatives at rho itself, which
the likelihood needs anyway, under half as many of its terms give the same accuracy.
"""

import math

import numpy as np

from ..compiling.jit import inlined
from ..compiling.lanes import WIDTH, Lanes, absolute, if_less, largest, load, put, splat

_ORDERS = 5
# From here the series about +-1 is cheaper.
TWO_POINT_LIMIT = 0.8
_STEPS = 80
_HALVES = np.repeat([0.0, 1.0], WIDTH // 2)


def _terms_needed(rho: float) -> int:
    """Bounds the remainder by 1e-14, for Taylor coefficients of the density under 0.05."""
    degree = 3
    while True:
        beta = 1 / ((degree + _ORDERS + 1) * math.comb(degree + _ORDERS, _ORDERS))
        if 0.05 * beta * rho ** (degree + _ORDERS + 1) / (1 - rho) ** _ORDERS < 1e-14:
            return degree + 1
        degree += 1


_COUNTS = np.array([_terms_needed((step + 1) * TWO_POINT_LIMIT / _STEPS) for step in range(_STEPS)])
TERMS = int(_COUNTS[-1] + _COUNTS[-1] % 2)


def _weights(own: int, other: int, size: int) -> list[float]:
    return [math.comb(own, k) / max(math.comb(own + other, k), 1) for k in range(size)]


_AT_ZERO = np.array([_weights(count - 1, _ORDERS, TERMS) for count in _COUNTS])
_AT_RHO = -np.array([_weights(_ORDERS, count - 1, _ORDERS + 1) for count in _COUNTS])
# Rows of the rule: the weights of the derivatives in s = 2 atanh(rho), then those of the terms.
OF_TERMS = _ORDERS
RULE_ROWS = OF_TERMS + TERMS


@inlined
def _by_half(table: np.ndarray, steps: tuple, k: int) -> Lanes:
    return if_less(load(_HALVES, 0), 0.5, table[steps[0], k], table[steps[1], k])


@inlined
def _step(sizes: Lanes) -> np.uint64:
    return np.uint64(min(int(largest(sizes) * (_STEPS / TWO_POINT_LIMIT)), _STEPS - 1))


@inlined
def prepare_rule(rho: Lanes, rule: np.ndarray) -> tuple[int, int]:
    """Fill in the weights, for |rho| < TWO_POINT_LIMIT, and return each half's number of terms.

    The largest rho sets that number, and one in four tends to be smaller than one in eight.
    """
    in_second = absolute(rho) * load(_HALVES, 0)
    steps = _step(absolute(rho) - in_second), _step(in_second)
    counts = _COUNTS[steps[0]], _COUNTS[steps[1]]
    square = rho * rho
    power = splat(1.0)
    for m in range(0, max(counts), 2):
        put(rule, OF_TERMS + m, power * _by_half(_AT_ZERO, steps, m))
        put(rule, OF_TERMS + m + 1, power * rho * _by_half(_AT_ZERO, steps, m + 1))
        power *= square
    # The change in s on the way from rho to rho (1 - x), in powers of x.
    inverse = rho / (1.0 - square)
    u = inverse * (-1.0 - rho)
    v = inverse * (1.0 - rho)
    uu = u * u
    vv = v * v
    d1 = u - v
    d2 = 0.5 * (uu - vv)
    d3 = (1 / 3) * (uu * u - vv * v)
    d4 = 0.25 * (uu * uu - vv * vv)
    d5 = 0.2 * (uu * uu * u - vv * vv * v)
    w1 = _by_half(_AT_RHO, steps, 1)
    w2 = _by_half(_AT_RHO, steps, 2)
    w3 = _by_half(_AT_RHO, steps, 3)
    w4 = _by_half(_AT_RHO, steps, 4)
    w5 = _by_half(_AT_RHO, steps, 5)
    put(rule, 0, w1 * d1 + w2 * d2 + w3 * d3 + w4 * d4 + w5 * d5)
    put(
        rule, 1, d1 * (0.5 * w2 * d1 + w3 * d2 + w4 * d3 + w5 * d4) + d2 * (0.5 * w4 * d2 + w5 * d3)
    )
    put(rule, 2, 0.5 * d1 * (d1 * (w3 * (1 / 3) * d1 + w4 * d2 + w5 * d3) + w5 * d2 * d2))
    put(rule, 3, d1 * d1 * d1 * (w4 * (1 / 24) * d1 + w5 * (1 / 6) * d2))
    put(rule, 4, d1 * d1 * d1 * d1 * d1 * w5 * (1 / 120))
    return counts
