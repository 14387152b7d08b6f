"""The standard normal distribution, on lanes."""

import math

from ..._tolerances import TINY
from ..compiling.jit import helper, inlined
from ..compiling.lanes import (
    Lanes,
    absolute,
    if_less,
    nearest_integer,
    polynomial,
    power_of_two,
    root,
    rough_log2,
)

SQRT_2PI = math.sqrt(2 * math.pi)
# Stands for an infinite threshold: the density and the tail are exactly 0 here.
FAR = 40.0

_LOG2 = math.log(2)
# log 2 in two parts; the first has so few bits that whole multiples of it are exact.
_LOG2_HIGH = round(_LOG2 * 2**24) / 2**24
_LOG2_LOW = -1.904654299957768e-09
_EXP_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
_EXP_FLOOR = -700.0

# (x + 5) Mills(x) as a polynomial in (x - 5) / (x + 5), interpolated at 24 Chebyshev points in
# 50-digit arithmetic.
_MILLS_PIVOT = 5.0
_MILLS = (
    1.9280810471531575, -1.66786659518896, 1.2415470615738775,
    -0.7859110755465564, 0.4136447157321585, -0.17325473408686237,
    0.05212550242204108, -0.007503282824110726, -0.001999962068763271,
    0.0013658591836822514, -0.00014883252059344195, -0.00012473575030704642,
    4.1812674011026156e-05, 9.975019887056722e-06, -6.940506858753588e-06,
    -8.364769829555506e-07, 1.0865133209531299e-06, 9.714014063729512e-08,
    -1.6895078588786814e-07, -1.7716963082651302e-08, 2.3233082810126316e-08,
    3.314020668482012e-09, -1.9658975117262993e-09, -3.5573872689803867e-10,
)  # fmt: skip

# Abramowitz and Stegun 26.2.22: a quantile to within 0.003.
_GUESS_TOP = (2.30753, 0.27061)
_GUESS_BOTTOM = (1.0, 0.99229, 0.04481)


@inlined
def exp_in_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """exp(x) as m and a whole number k in m 2^k, which cannot underflow."""
    whole = nearest_integer(x * (1 / _LOG2))
    rest = x - whole * _LOG2_HIGH - whole * _LOG2_LOW
    return polynomial(rest, _EXP_TAYLOR), whole


@inlined
def exp(x: Lanes) -> Lanes:
    """exp(x) for x up to 700; exactly 0 below -700."""
    mantissa, whole = exp_in_parts(x)
    return if_less(x, _EXP_FLOOR, 0.0, mantissa * power_of_two(whole))


@inlined
def density(x: Lanes) -> Lanes:
    return exp(-0.5 * x * x) * (1 / SQRT_2PI)


@inlined
def mills(x: Lanes) -> Lanes:
    """Upper tail over density, for x >= 0."""
    inverse = 1.0 / (x + _MILLS_PIVOT)
    return polynomial((x - _MILLS_PIVOT) * inverse, _MILLS) * inverse


@helper
def upper_tail(x: Lanes) -> Lanes:
    """P(Z > x), for x >= 0."""
    return density(x) * mills(x)


@inlined
def scaled_interval(lower: Lanes, upper: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """P(lower < Z < upper) and the density at each end, all divided by the density at `nearest`.

    `nearest`, returned last, is the interval's distance from 0. Nothing underflows on this scale.
    """
    nearest = if_less(0.0, lower, lower, if_less(upper, 0.0, 0.0 - upper, 0.0))
    at_lower = exp(0.5 * (nearest - lower) * (nearest + lower))
    at_upper = exp(0.5 * (nearest - upper) * (nearest + upper))
    beyond_lower = at_lower * mills(absolute(lower))
    beyond_upper = at_upper * mills(absolute(upper))
    mass = if_less(
        0.0, nearest, absolute(beyond_lower - beyond_upper), SQRT_2PI - beyond_lower - beyond_upper
    )
    return mass, at_lower, at_upper, nearest


@helper
def quantile(share: Lanes) -> Lanes:
    """The z with P(Z < z) = share; -FAR and FAR at 0 and 1."""
    tail = if_less(share, 0.5, share, 1.0 - share)
    t = root((rough_log2(tail) + 0.043) * (-2 * _LOG2))
    z = t - polynomial(t, _GUESS_TOP) / polynomial(t, _GUESS_BOTTOM)
    for _ in range(2):  # each step is of fourth order
        z = absolute(z)
        step = mills(z) - tail / density(z)
        z += step * (1.0 + step * (0.5 * z + step * (z * z + 0.5) * (1 / 3)))
    z = if_less(TINY, tail, if_less(tail, 0.5, z, 0.0), FAR)
    return if_less(share, 0.5, 0.0 - z, z)
