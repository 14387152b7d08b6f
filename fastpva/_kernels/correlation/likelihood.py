"""The polychoric likelihood, maximised for eight tables at once.

All tables share their row variable. For each the objective is sum(count * log P(cell; rho)) with
the thresholds fixed. Cell probabilities are differences of the CDF at the corners. One evaluation
gives five derivatives, which from a good start is nearly always enough.
"""

from typing import NamedTuple

import numpy as np

from ..._tolerances import CELL_KEPT_SHARE
from ..compiling.jit import borrowing, helper, inlined
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    absolute,
    get,
    get_half,
    if_less,
    largest,
    load,
    put,
    put_half,
    splat,
    splat_half,
    total,
)
from ..gaussian.bivariate import TINY_PROBABILITY, density_constants, density_terms, log_rectangle
from ..gaussian.corners import (
    EDGE_FROM,
    POINT_ROWS,
    cdf_from_edge,
    edge_integral,
    exponents,
    later_terms,
    prepare_edge,
    prepare_slopes,
    slope,
)
from ..gaussian.normal import FAR, exp
from ..gaussian.roots import (
    ACTIVE,
    MAX_STEPS,
    RHO,
    ROUGH,
    SLOPE,
    STATE_ROWS,
    add_slope,
    advance_lanes,
    open_brackets,
)
from ..gaussian.two_point import OF_TERMS, RULE_ROWS, TERMS, TWO_POINT_LIMIT, prepare_rule
from .thresholds import Thresholds

# A corner holds the CDF and five derivatives. Two strips of corners alternate for the inner b.
# Those for the first and the last b have no derivatives, which stay zero.
_ORDERS = 6
_FIRST_STRIP = 2 * _ORDERS
_LAST_STRIP = 3 * _ORDERS
_STRIDE = 4 * _ORDERS


_CORNER_SIGNS = np.array([1.0, -1, -1, 1, 0, 0, 0, 0])
_CORNER_ROWS = np.array([1.0, 1, 0, 0, 0, 0, 0, 0])
_CORNER_COLUMNS = np.array([1.0, 0, 1, 0, 0, 0, 0, 0])


class Work(NamedTuple):
    """Eight tables, and room to solve them. Row 0 and column 0 of a table are zero."""

    cells: np.ndarray  # [a, b, lane]
    cumulative: np.ndarray  # [a, b, lane]
    state: np.ndarray  # see `roots`
    corners: np.ndarray  # [b, a, lane]: the CDF
    strips: np.ndarray  # [a, strip, order, lane]: it and its derivatives, for a few b
    ratios: np.ndarray  # [a, order, lane]: each derivative of a cell's P, over P
    rule: np.ndarray  # see `two_point`
    point: np.ndarray  # see `corners`
    scratch: np.ndarray


@helper
def empty_work(levels: int) -> Work:
    side = levels + 1
    return Work(
        np.zeros((side, side, WIDTH)),
        np.zeros((side, side, WIDTH)),
        np.zeros((STATE_ROWS, WIDTH)),
        np.zeros((side, side, WIDTH)),
        np.zeros((side, _STRIDE // _ORDERS, _ORDERS, WIDTH)),
        np.zeros((side, _ORDERS, WIDTH)),
        np.zeros((RULE_ROWS, WIDTH)),
        np.zeros((POINT_ROWS, WIDTH)),
        np.zeros((7, max(side, WIDTH))),
    )


@borrowing
@helper
def _sum_terms(
    own: np.ndarray, terms: np.ndarray, others: int, shape: tuple, counts: tuple, rule: np.ndarray,
    corners: np.ndarray,
) -> None:  # fmt: skip
    """Mehler's part of the two-point rule at each inner corner. `own` is flat, from a = 0."""
    side = corners.shape[1]
    last = shape[0] - 1
    # Five a by two b fill the registers. Past the last a, that one is worked out again.
    for half in range(2):
        for a0 in range(1, shape[0], 5):
            a1 = min(a0 + 1, last)
            a2 = min(a0 + 2, last)
            a3 = min(a0 + 3, last)
            a4 = min(a0 + 4, last)
            for b in range(1, shape[1], 2):
                s0 = s1 = s2 = s3 = s4 = t0 = t1 = t2 = t3 = t4 = splat_half(0.0)
                for m in range(counts[half]):
                    weight = get_half(rule, 2 * (OF_TERMS + m) + half)
                    x = weight * get_half(terms, 2 * ((others + b) * TERMS + m) + half)
                    y = weight * get_half(terms, 2 * ((others + b + 1) * TERMS + m) + half)
                    u = own[np.uint64(a0 * TERMS + m)]
                    s0 = s0 + u * x
                    t0 = t0 + u * y
                    u = own[np.uint64(a1 * TERMS + m)]
                    s1 = s1 + u * x
                    t1 = t1 + u * y
                    u = own[np.uint64(a2 * TERMS + m)]
                    s2 = s2 + u * x
                    t2 = t2 + u * y
                    u = own[np.uint64(a3 * TERMS + m)]
                    s3 = s3 + u * x
                    t3 = t3 + u * y
                    u = own[np.uint64(a4 * TERMS + m)]
                    s4 = s4 + u * x
                    t4 = t4 + u * y
                for a, s, t in (a0, s0, t0), (a1, s1, t1), (a2, s2, t2), (a3, s3, t3), (a4, s4, t4):
                    put_half(corners, 2 * (b * side + a) + half, s)
                    put_half(corners, 2 * ((b + 1) * side + a) + half, t)


@inlined
def _start_corners(
    columns: Thresholds, own: tuple, others: int, shape: tuple, rho: Lanes, work: Work
) -> None:
    """The CDF at the inner corners, but for the part that comes from its derivatives."""
    cuts = columns.cuts
    terms = columns.terms
    corners = work.corners
    side = work.corners.shape[1]
    active = get(work.state, ACTIVE)
    high = if_less(absolute(rho), TWO_POINT_LIMIT, 0.0, active)
    counts = prepare_rule(rho * (active - high), work.rule)
    if total(active - high):
        own_terms = columns.by_column[own[1], own[0] * TERMS :]
        _sum_terms(own_terms, terms, others, shape, counts, work.rule, corners)
    if total(high):
        count = prepare_edge(rho, high, work.point)
        for a in range(1, shape[0]):
            h = splat(cuts[own[0] + a, own[1]])
            left = splat(terms[own[0] + a, 0, own[1]])
            for b in range(1, shape[1]):
                k = get(cuts, others + b)
                right = get(terms, (others + b) * TERMS)
                value = cdf_from_edge(h, k, left, right, count, work.point)
                put(corners, b * side + a, if_less(0.0, high, value, get(corners, b * side + a)))


@borrowing
@helper
def _fill_strip(
    own_cuts: np.ndarray, k: Lanes, levels: int, b: int, point: np.ndarray, rule: np.ndarray,
    corners: np.ndarray, strips: np.ndarray,
) -> None:  # fmt: skip
    """Finish the inner corners of one b. Short loops let the processor overlap their turns."""
    start = (b & 1) * _ORDERS
    first = b * corners.shape[1]
    for a in range(1, levels):
        for order, value in enumerate(exponents(splat(own_cuts[np.uint64(a)]), k, point)):
            put(strips, start + a * _STRIDE + 1 + order, value)
    for a in range(1, levels):
        place = start + a * _STRIDE
        put(strips, place + 1, slope(get(strips, place + 1), point))
    for a in range(1, levels):
        place = start + a * _STRIDE
        d1 = get(strips, place + 1)
        terms = later_terms(d1, get(strips, place + 2), get(strips, place + 3), point)
        value = get(corners, first + a) + get(rule, 0) * d1
        for order in range(4):
            value += get(rule, 1 + order) * terms[order]
            put(strips, place + 2 + order, terms[order])
        put(strips, place, value)
        put(corners, first + a, value)


@inlined
def _across(strips: np.ndarray, now: int, before: int, order: int) -> Lanes:
    return get_half(strips, now + 2 * order) - get_half(strips, before + 2 * order)


@borrowing
@helper
def _add_strip(
    cells: np.ndarray, levels: int, b: int, sides: tuple, strips: np.ndarray, ratios: np.ndarray,
    state: np.ndarray,
) -> None:  # fmt: skip
    """Add the cells between two strips to the log likelihood's derivatives, or if tiny to ROUGH."""
    for half in range(2):
        last = 2 * sides[0] + half
        own = 2 * sides[1] + half
        p0 = p1 = p2 = p3 = p4 = p5 = splat_half(0.0)
        tiny = get_half(state, 2 * ROUGH + half)
        for a in range(1, levels + 1):
            now = own + 2 * a * _STRIDE
            before = last + 2 * a * _STRIDE
            q0 = _across(strips, now, before, 0)
            q1 = _across(strips, now, before, 1)
            q2 = _across(strips, now, before, 2)
            q3 = _across(strips, now, before, 3)
            q4 = _across(strips, now, before, 4)
            q5 = _across(strips, now, before, 5)
            count = get_half(cells, 2 * (a * cells.shape[1] + b) + half)
            tiny += if_less(q0 - p0, TINY_PROBABILITY, count, 0.0)
            inverse = if_less(q0 - p0, TINY_PROBABILITY, 0.0, 1.0 / (q0 - p0))
            for order, change in enumerate((q1 - p1, q2 - p2, q3 - p3, q4 - p4, q5 - p5)):
                put_half(ratios, 2 * (a * _ORDERS + order) + half, change * inverse)
            p0 = q0
            p1 = q1
            p2 = q2
            p3 = q3
            p4 = q4
            p5 = q5
        put_half(state, 2 * ROUGH + half, tiny)
    for half in range(2):
        y1 = get_half(state, 2 * SLOPE + half)
        y2 = get_half(state, 2 * SLOPE + 2 + half)
        y3 = get_half(state, 2 * SLOPE + 4 + half)
        y4 = get_half(state, 2 * SLOPE + 6 + half)
        y5 = get_half(state, 2 * SLOPE + 8 + half)
        for a in range(1, levels + 1):
            place = 2 * a * _ORDERS + half
            count = get_half(cells, 2 * (a * cells.shape[1] + b) + half)
            # The derivatives of log P follow from those of P as cumulants do from moments.
            m1 = get_half(ratios, place)
            m2 = get_half(ratios, place + 2)
            m3 = get_half(ratios, place + 4)
            m4 = get_half(ratios, place + 6)
            k2 = m2 - m1 * m1
            k3 = m3 - m1 * (m2 + (k2 + k2))
            k4 = m4 - m1 * m3 - 3.0 * (m2 * k2 + m1 * k3)
            k5 = get_half(ratios, place + 8) - m1 * m4 - 4.0 * (k2 * m3 + 1.5 * m2 * k3 + m1 * k4)
            y1 = y1 + count * m1
            y2 = y2 + count * k2
            y3 = y3 + count * k3
            y4 = y4 + count * k4
            y5 = y5 + count * k5
        for order, value in enumerate((y1, y2, y3, y4, y5)):
            put_half(state, 2 * (SLOPE + order) + half, value)


@inlined
def _sum_cells(columns: Thresholds, own: tuple, others: int, shape: tuple, work: Work) -> None:
    strips = work.strips
    corners = work.corners
    state = work.state
    own_cuts = work.scratch[0]
    side = corners.shape[1]
    for row in range(ROUGH, STATE_ROWS):
        put(state, row, splat(0.0))
    for a in range(1, shape[0] + 1):
        own_cuts[a] = columns.cuts[own[0] + a, own[1]]
        share = splat(columns.by_column[own[1], (own[0] + a) * TERMS])
        put(strips, a * _STRIDE + _LAST_STRIP, share)
        put(corners, shape[1] * side + a, share)
    # The last a has no derivatives either.
    for place in range(_FIRST_STRIP):
        put(strips, shape[0] * _STRIDE + place, splat(0.0))
    start = _FIRST_STRIP
    for b in range(1, shape[1] + 1):
        before = start
        start = (b & 1) * _ORDERS if b < shape[1] else _LAST_STRIP
        if b < shape[1]:
            k = get(columns.cuts, others + b)
            share = get(columns.terms, (others + b) * TERMS)
            _fill_strip(own_cuts, k, shape[0], b, work.point, work.rule, corners, strips)
            put(strips, start + shape[0] * _STRIDE, share)
            put(corners, b * side + shape[0], share)
        _add_strip(work.cells, shape[0], b, (before, start), strips, work.ratios, state)


@inlined
def _cell_corners(h0: float, h1: float, k0: float, k1: float) -> tuple[Lanes, Lanes]:
    h = if_less(0.0, load(_CORNER_ROWS, 0), h1, h0)
    return h, if_less(0.0, load(_CORNER_COLUMNS, 0), k1, k0)


@helper
def cell_ratios(
    h0: float, h1: float, k0: float, k1: float, rho: float, log_probability: float
) -> tuple[float, float, float]:
    """The first three derivatives of one cell's probability P over P, however small P is."""
    h, k = _cell_corners(h0, h1, k0, k1)
    precision, factor = density_constants(splat(rho))
    factor *= load(_CORNER_SIGNS, 0)
    first, second, third = density_terms(h, k, splat(rho), precision, factor, log_probability)
    return total(first), total(second), total(third)


@inlined
def _tiny_cell(
    h0: float, h1: float, k0: float, k1: float, rho: float, count: int, point: np.ndarray
) -> tuple[float, float]:
    """Its probability as m and x in m exp(x). `count` is from `prepare_edge`, or 0 without it.

    A cell that is empty at the nearer of +-1 holds just the integral from there.
    """
    low, high = (k0, k1) if rho > 0 else (-k1, -k0)
    if count and (h1 <= low or high <= h0):
        h, k = _cell_corners(h0, h1, k0, k1)
        factor, exponent = edge_integral(h, k, count, point)
        square = h * h + k * k
        exponent = if_less(square, FAR**2, exponent, -np.inf)  # an outer threshold adds nothing
        peak = largest(exponent)
        parts = factor * exp(exponent - peak) * load(_CORNER_SIGNS, 0)
        # Rounding in a part grows with its exponent, and with its distance from the origin.
        growth = (1 - peak) * exp(0.25 * if_less(square, FAR**2, square, 0.0))
        if -total(parts) > CELL_KEPT_SHARE * largest(absolute(parts) * growth):
            return -total(parts), peak
    return 1.0, log_rectangle(h0, h1, k0, k1, rho)


@borrowing
@helper
def _add_tiny_cells(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, lane: int, work: Work
) -> None:
    corners = work.corners
    rho = work.state[RHO, lane]
    terms = prepare_edge(splat(rho), splat(1.0), work.point) if abs(rho) > EDGE_FROM else 0
    for a in range(1, shape[0] + 1):
        h0 = cuts[own[0] + a - 1, own[1]]
        h1 = cuts[own[0] + a, own[1]]
        for b in range(1, shape[1] + 1):
            count = work.cells[a, b, lane]
            upper = corners[b, a, lane] - corners[b - 1, a, lane]
            lower = corners[b, a - 1, lane] - corners[b - 1, a - 1, lane]
            k0 = cuts[others + b - 1, lane]
            k1 = cuts[others + b, lane]
            if count > 0 and upper - lower < TINY_PROBABILITY and h0 < h1 and k0 < k1:
                size, exponent = _tiny_cell(h0, h1, k0, k1, rho, terms, work.point)
                d1, d2, d3 = cell_ratios(h0, h1, k0, k1, rho, exponent)
                d1 = d1 / size
                d2 = d2 / size
                d3 = d3 / size
                second = d2 - d1 * d1
                third = d3 + d1 * (2 * d1 * d1 - 3 * d2)
                add_slope(work.state, lane, count * d1, count * second, count * third)


@inlined
def evaluate(columns: Thresholds, own: tuple, others: int, shape: tuple, work: Work) -> None:
    """At state[RHO]: the CDF at the corners, and the derivatives from all but the tiny cells."""
    rho = if_less(0.0, get(work.state, ACTIVE), get(work.state, RHO), 0.0)
    prepare_slopes(rho, work.point)
    _start_corners(columns, own, others, shape, rho, work)
    _sum_cells(columns, own, others, shape, work)


@inlined
def maximise(columns: Thresholds, own: tuple, others: int, shape: tuple, work: Work) -> None:
    """Move state[RHO] from its start to the maximum, in the lanes where state[ACTIVE] is 1.

    `own` is the row variable's first slot and lane; `others` is the first slot of the panel.
    """
    state = work.state
    open_brackets(state)
    for _ in range(MAX_STEPS):
        active = get(state, ACTIVE)
        evaluate(columns, own, others, shape, work)
        if total(active * get(state, ROUGH)):
            for lane in range(WIDTH):
                if state[ACTIVE, lane] and state[ROUGH, lane] > 0:
                    _add_tiny_cells(columns.cuts, own, others, shape, lane, work)
        if not advance_lanes(state):
            return
