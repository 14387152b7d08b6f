"""Cells whose probability is too small to be a difference of the CDF at their corners.

A cell that is empty at the nearer of rho = +-1 holds just the integral of the density from there.
That is the difference of its corners' *tails*, which are kept as m and a whole x in m 2^x.
"""

import math

import numpy as np

from ..._tolerances import CELL_KEPT_SHARE
from ..compiling.jit import helper, inlined
from ..compiling.lanes import (
    BYTES,
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    get,
    if_less,
    load,
    nearest_integer,
    power_of_two,
    put,
    splat,
    total,
)
from ..compiling.rooms import on_stack
from ..gaussian.bivariate import TINY_PROBABILITY, density_constants, density_terms, log_rectangle
from ..gaussian.corners import (
    EDGE_FROM,
    edge_integral,
    exponents,
    later_terms,
    prepare_edge,
    slope,
)
from ..gaussian.normal import FAR, exp_in_parts
from ..gaussian.roots import ACTIVE, RHO, SLOPE, add_slope
from ..gaussian.two_point import TWO_POINT_LIMIT

# Rows of a corner's tail: x; how much its rounding grows with its distance from the origin; then m,
# and the same for three derivatives in s = 2 atanh(rho).
_EXPONENT, _GROWTH, _SIZE = range(3)
TAIL_ROWS = _SIZE + 4
_NO_TAIL = -1e300
# A tail whose exponent is this far below the largest changes no digit of a cell, or of its ratios.
_LOST = -150.0
_lanes_room = on_stack(BYTES)

_CORNER_SIGNS = np.array([1.0, -1, -1, 1, 0, 0, 0, 0])
_CORNER_ROWS = np.array([1.0, 1, 0, 0, 0, 0, 0, 0])
_CORNER_COLUMNS = np.array([1.0, 0, 1, 0, 0, 0, 0, 0])


@helper
def cell_ratios(
    h0: float, h1: float, k0: float, k1: float, rho: float, log_probability: float
) -> tuple[float, float, float]:
    """The first three derivatives of one cell's probability P over P, however small P is."""
    h = if_less(0.0, load(_CORNER_ROWS, 0), h1, h0)
    k = if_less(0.0, load(_CORNER_COLUMNS, 0), k1, k0)
    precision, factor = density_constants(splat(rho))
    factor *= load(_CORNER_SIGNS, 0)
    first, second, third = density_terms(h, k, splat(rho), precision, factor, log_probability)
    return total(first), total(second), total(third)


@helper
def integrate_to_edge(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, rho: Lanes, wanted: Lanes,
    point: np.ndarray, tails: np.ndarray,
) -> None:  # fmt: skip
    """Keep each inner corner's `edge_integral`, which its CDF and its tail both need."""
    count = prepare_edge(rho, wanted, point)
    for b in range(1, shape[1]):
        k = get(cuts, others + b)
        for a in range(1, shape[0]):
            place = (b * tails.shape[1] + a) * TAIL_ROWS
            factor, exponent = edge_integral(splat(cuts[own[0] + a, own[1]]), k, count, point)
            mantissa, whole = exp_in_parts(exponent)
            put(tails, place + _SIZE, factor * mantissa)
            put(tails, place + _EXPONENT, whole)


@inlined
def kept_integral(tails: np.ndarray, place: int) -> Lanes:
    exponent = get(tails, place + _EXPONENT)
    return if_less(exponent, _LOST, 0.0, get(tails, place + _SIZE) * power_of_two(exponent))


@inlined
def _write_tail(h: Lanes, k: Lanes, point: np.ndarray, tails: np.ndarray, place: int) -> None:
    factor = get(tails, place + _SIZE)
    exponent = get(tails, place + _EXPONENT)
    power, odd, even = exponents(h, k, point)
    first = slope(power - exponent, point)
    second, third, _, _ = later_terms(first, odd, even, point)
    square = h * h + k * k
    # An outer threshold adds nothing.
    put(tails, place + _EXPONENT, if_less(square, FAR**2, exponent, _NO_TAIL))
    growth = power_of_two(nearest_integer(square * (0.25 / math.log(2))))
    for row, value in enumerate((growth, 0.0 - factor, first, second, third)):
        put(tails, place + _GROWTH + row, if_less(square, FAR**2, value, 0.0))


@inlined
def _from_tails(
    tails: np.ndarray, a: int, b: int, shape: tuple
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """For the cell that ends at this corner: 1 if enough digits are left, and its ratios."""
    side = tails.shape[1]
    # Outer corners have no tails.
    top = max(a - 1, 1)
    bottom = min(a + 1, shape[0])
    left = max(b - 1, 1)
    right = min(b + 1, shape[1])
    peak = splat(_NO_TAIL)
    for column in range(left, right):
        for row in range(top, bottom):
            exponent = get(tails, (column * side + row) * TAIL_ROWS + _EXPONENT)
            peak = if_less(peak, exponent, exponent, peak)
    size = first = second = third = rounding = splat(0.0)
    for column in range(left, right):
        for row in range(top, bottom):
            corner = (column * side + row) * TAIL_ROWS
            below = get(tails, corner + _EXPONENT) - peak
            sign = 1.0 if a - row == b - column else -1.0
            scale = if_less(below, _LOST, 0.0, power_of_two(below)) * sign
            part = scale * get(tails, corner + _SIZE)
            size += part
            first += scale * get(tails, corner + _SIZE + 1)
            second += scale * get(tails, corner + _SIZE + 2)
            third += scale * get(tails, corner + _SIZE + 3)
            own = absolute(part) * get(tails, corner + _GROWTH)
            rounding = if_less(rounding, own, own, rounding)
    # Rounding in a part grows with its exponent too.
    is_kept = if_less(CELL_KEPT_SHARE * rounding * (1.0 - math.log(2) * peak), size, 1.0, 0.0)
    inverse = 1.0 / size
    return is_kept, first * inverse, second * inverse, third * inverse


@inlined
def _logarithm(m1: Lanes, m2: Lanes, m3: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The derivatives of log P, from those of P over P."""
    return m1, m2 - m1 * m1, m3 + m1 * (2.0 * m1 * m1 - 3.0 * m2)


@inlined
def _add_by_quadrature(cell: tuple, count: float, state: np.ndarray, lane: int) -> None:
    h0, h1, k0, k1 = cell
    rho = state[RHO, lane]
    m1, m2, m3 = cell_ratios(h0, h1, k0, k1, rho, log_rectangle(h0, h1, k0, k1, rho))
    first, second, third = _logarithm(m1, m2, m3)
    add_slope(state, lane, count * first, count * second, count * third)


@helper
def add_tiny_cells(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, tables: tuple, state: np.ndarray,
    point: np.ndarray, tails: np.ndarray,
) -> None:  # fmt: skip
    """Add them to three derivatives of the ACTIVE likelihoods. `tables` are the counts and the CDF.

    `point` is set up for the slopes. `tails` is room for [b, a, row, lane].
    """
    cells, cdf = tables
    side = cdf.shape[1]
    left = _lanes_room(state)
    rho = get(state, RHO)
    has_tails = if_less(EDGE_FROM, absolute(rho), get(state, ACTIVE), 0.0)
    # Beyond the limit, the CDF has come from the same integrals.
    if any_positive(if_less(absolute(rho), TWO_POINT_LIMIT, has_tails, 0.0)):
        integrate_to_edge(cuts, own, others, shape, rho, has_tails, point, tails)
    for b in range(1, shape[1]):
        for a in range(1, shape[0]):
            h = splat(cuts[own[0] + a, own[1]])
            _write_tail(h, get(cuts, others + b), point, tails, (b * side + a) * TAIL_ROWS)
    for b in range(1, shape[1] + 1):
        k0 = get(cuts, others + b - 1)
        k1 = get(cuts, others + b)
        wanted = if_less(k0, k1, get(state, ACTIVE), 0.0)
        low = if_less(rho, 0.0, 0.0 - k1, k0)
        high = if_less(rho, 0.0, 0.0 - k0, k1)
        for a in range(1, shape[0] + 1):
            h0 = cuts[own[0] + a - 1, own[1]]
            h1 = cuts[own[0] + a, own[1]]
            place = b * side + a
            upper = get(cdf, place) - get(cdf, place - side)
            lower = get(cdf, place - 1) - get(cdf, place - side - 1)
            counts = if_less(
                upper - lower, TINY_PROBABILITY, wanted * get(cells, a * side + b), 0.0
            )
            if not (h0 < h1 and any_positive(counts)):
                continue
            is_kept, m1, m2, m3 = _from_tails(tails, a, b, shape)
            is_empty = if_less(low, h1, if_less(h0, high, 0.0, 1.0), 1.0)
            settled = counts * has_tails * is_empty * is_kept
            for order, term in enumerate(_logarithm(m1, m2, m3)):
                change = if_less(0.0, settled, settled * term, 0.0)
                put(state, SLOPE + order, get(state, SLOPE + order) + change)
            if any_positive(counts - settled):
                put(left, 0, counts - settled)
                for lane in range(WIDTH):
                    if left[lane] > 0:
                        cell = h0, h1, cuts[others + b - 1, lane], cuts[others + b, lane]
                        _add_by_quadrature(cell, left[lane], state, lane)
