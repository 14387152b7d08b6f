"""The bivariate normal CDF at a pair of thresholds h and k, as a function of s = 2 atanh(rho).

With D = (h - k)^2 / 8 and S = (h + k)^2 / 8, its slope in s is
sqrt(1 - rho^2) exp(-D (1 + e^s) - S (1 + e^-s)) / 4 pi, whose own derivatives need no second exp.
"""

import math

import numpy as np

from ..compiling.jit import inlined
from ..compiling.lanes import (
    Lanes,
    absolute,
    get,
    if_less,
    largest,
    nearest_integer,
    power_of_two,
    put,
    root,
    rough_log2,
    splat,
)
from .normal import exp, mills

# The series about +-1 serves from here, where it needs _MOST_TERMS.
EDGE_FROM = 0.5
_MOST_TERMS = 32
_BITS = 48
_ODD_PRODUCTS = np.cumprod(2 * np.arange(_MOST_TERMS) + 1.0)
_INVERSE_ODDS = 1 / (2 * np.arange(_MOST_TERMS) + 1.0)
_EXP_TERMS = np.array([1 / math.factorial(m) for m in range(_MOST_TERMS)]) / _ODD_PRODUCTS

# 2^x from -1/2 to 1/2, to 2e-14 relatively.
_TWO_TO_THE = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 9, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef
)
_LOG2_E = 1 / math.log(2)

# Rows of what all corners share at one rho.
_APART, _TOGETHER, _UP, _DOWN, _SIGN, _REACH, _INVERSE_REACH, _LOG_FACTOR = range(8)
_SCALED = _LOG_FACTOR + 4
_POWERS = _SCALED + _TWO_TO_THE.size
POINT_ROWS = _POWERS + _MOST_TERMS


@inlined
def prepare_slopes(rho: Lanes, point: np.ndarray) -> None:
    room = (1.0 - rho) * (1.0 + rho)
    inverse = 0.125 / room
    up = (1.0 + rho) * (1.0 + rho) * inverse
    down = (1.0 - rho) * (1.0 - rho) * inverse
    put(point, _UP, up)
    put(point, _DOWN, down)
    put(point, _APART, (up + 0.125) * -_LOG2_E)
    put(point, _TOGETHER, (down + 0.125) * -_LOG2_E)
    put(point, _LOG_FACTOR, -0.5 * rho)
    put(point, _LOG_FACTOR + 1, -0.25 * room)
    put(point, _LOG_FACTOR + 2, 0.25 * rho * room)
    put(point, _LOG_FACTOR + 3, 0.125 * room * (1.0 - 3.0 * rho * rho))
    factor = root(room) * (0.25 / math.pi)
    for power in range(_TWO_TO_THE.size):
        put(point, _SCALED + power, factor * _TWO_TO_THE[power])


@inlined
def exponents(h: Lanes, k: Lanes, point: np.ndarray) -> tuple[Lanes, Lanes, Lanes]:
    """The slope's exponent in base 2, and D e^s -+ S e^-s."""
    apart = (h - k) * (h - k)
    together = (h + k) * (h + k)
    exponent = apart * get(point, _APART) + together * get(point, _TOGETHER)
    up = apart * get(point, _UP)
    down = get(point, _DOWN)
    return exponent, up - together * down, up + together * down


@inlined
def slope(exponent: Lanes, point: np.ndarray) -> Lanes:
    whole = nearest_integer(exponent)
    x = exponent - whole
    square = x * x
    even = get(point, _SCALED + 8)
    odd = get(point, _SCALED + 9)
    for power in (6, 4, 2, 0):
        even = even * square + get(point, _SCALED + power)
        odd = odd * square + get(point, _SCALED + power + 1)
    return (even + odd * x) * if_less(whole, -900.0, 0.0, power_of_two(whole))


@inlined
def later_terms(
    first: Lanes, odd: Lanes, even: Lanes, point: np.ndarray
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The CDF's derivatives in s of orders 2 to 5, given its `slope`."""
    # Derivatives of the slope's logarithm, then Bell's polynomials of them.
    g1 = get(point, _LOG_FACTOR) - odd
    g2 = get(point, _LOG_FACTOR + 1) - even
    g3 = get(point, _LOG_FACTOR + 2) - odd
    g4 = get(point, _LOG_FACTOR + 3) - even
    b2 = g1 * g1 + g2
    b3 = g1 * (b2 + (g2 + g2)) + g3
    b4 = g1 * b3 + (3.0 * (g1 * g3 + g2 * b2) + g4)
    return first * g1, first * b2, first * b3, first * b4


@inlined
def prepare_edge(rho: Lanes, wanted: Lanes, point: np.ndarray) -> int:
    """Set up `edge_integral` for lanes with |rho| >= EDGE_FROM; return its number of terms."""
    square = if_less(0.0, wanted, (1.0 - absolute(rho)) / (1.0 + absolute(rho)), 1e-16)
    put(point, _SIGN, if_less(rho, 0.0, -1.0, 1.0))
    put(point, _REACH, root(square))
    put(point, _INVERSE_REACH, 0.5 / root(square))
    count = min(int(_BITS / -largest(rough_log2(square))) + 1, _MOST_TERMS)
    power = square
    for m in range(1, count):
        put(point, _POWERS + m, power * _ODD_PRODUCTS[m - 1])
        power *= square
    return count


@inlined
def cdf_at_edge(left: Lanes, right: Lanes, sign: Lanes) -> Lanes:
    """The CDF at rho = sign, from the shares below the two thresholds."""
    falling = if_less(1.0, left + right, left + right - 1.0, 0.0)
    return if_less(sign, 0.0, falling, if_less(left, right, left, right))


@inlined
def edge_integral(h: Lanes, k: Lanes, count: int, point: np.ndarray) -> tuple[Lanes, Lanes]:
    """The integral of the density from rho to the nearer of +-1, as m and x in m exp(x).

    For rho > 0 that is exp(-D - S) / pi times the integral of exp(-D / t^2 - S t^2) / (1 + t^2)
    up to t^2 = (1 - rho) / (1 + rho). All but exp(-D / t^2) is expanded in t^2, and the powers
    are integrated by parts. Both recurrences are scaled by products of odd numbers.
    """
    sign = get(point, _SIGN)
    apart = h - sign * k
    together = h + sign * k
    z = absolute(apart) * get(point, _INVERSE_REACH)
    twice_d = 0.25 * apart * apart
    minus_s = -0.125 * together * together
    moment = integral = 1.0 - z * mills(z)
    coefficient = power = splat(1.0)
    for m in range(1, count):
        moment = get(point, _POWERS + m) - twice_d * moment
        power *= minus_s
        coefficient = power * _EXP_TERMS[m] - coefficient * _INVERSE_ODDS[m]
        integral += coefficient * moment
    factor = get(point, _REACH) * sign * (1 / math.pi)
    return integral * factor, minus_s - 0.5 * (twice_d + z * z)


@inlined
def cdf_from_edge(
    h: Lanes, k: Lanes, left: Lanes, right: Lanes, count: int, point: np.ndarray
) -> Lanes:
    factor, exponent = edge_integral(h, k, count, point)
    return cdf_at_edge(left, right, get(point, _SIGN)) - factor * exp(exponent)
