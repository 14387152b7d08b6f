"""The polychoric likelihood, maximised for eight tables at once.

All tables share their row variable. For each the objective is sum(count * log P(cell; rho)) with
the thresholds fixed. Cell probabilities are differences of the CDF at the corners. One evaluation
gives five derivatives, which from a good start is nearly always enough.
"""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import allocating, helper, inlined
from ..compiling.lanes import (
    PARTS,
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    get,
    get_part,
    if_less,
    put,
    put_part,
    splat,
    splat_part,
)
from ..compiling.rooms import zeros
from ..gaussian.bivariate import TINY_PROBABILITY
from ..gaussian.corners import (
    POINT_ROWS,
    cdf_at_edge,
    exponents,
    later_terms,
    prepare_slopes,
    slope,
)
from ..gaussian.roots import (
    ACTIVE,
    MAX_STEPS,
    RHO,
    ROUGH,
    SLOPE,
    STATE_ROWS,
    advance_lanes,
    open_brackets,
)
from ..gaussian.two_point import OF_TERMS, RULE_ROWS, TERMS, TWO_POINT_LIMIT, prepare_rule
from .thresholds import Thresholds
from .tiny_cells import TAIL_ROWS, add_tiny_cells, integrate_to_edge, kept_integral

# A corner holds the CDF and five derivatives. Two strips of corners alternate for the inner b.
# Those for the first and the last b have no derivatives, which stay zero.
_ORDERS = 6
_FIRST_STRIP = 2 * _ORDERS
_LAST_STRIP = 3 * _ORDERS
_STRIDE = 4 * _ORDERS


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
    tails: np.ndarray  # see `tiny_cells`
    scratch: np.ndarray


@allocating
def empty_work(levels: int) -> Work:
    side = levels + 1
    return Work(
        zeros((side, side, WIDTH)),
        zeros((side, side, WIDTH)),
        zeros((STATE_ROWS, WIDTH)),
        zeros((side, side, WIDTH)),
        zeros((side, _STRIDE // _ORDERS, _ORDERS, WIDTH)),
        zeros((side, _ORDERS, WIDTH)),
        zeros((RULE_ROWS, WIDTH)),
        zeros((POINT_ROWS, WIDTH)),
        zeros((side, side, TAIL_ROWS, WIDTH)),
        zeros((7, max(side, WIDTH))),
    )


@helper
def _sum_terms(
    own: np.ndarray, terms: np.ndarray, others: int, shape: tuple, counts: tuple, rule: np.ndarray,
    corners: np.ndarray,
) -> None:  # fmt: skip
    """Mehler's part of the two-point rule at each inner corner. `own` is flat, from a = 0."""
    side = corners.shape[1]
    last = shape[0] - 1
    # Five a by two b fill the registers. Past the last a, that one is worked out again.
    for part in range(PARTS):
        for a0 in range(1, shape[0], 5):
            a1 = min(a0 + 1, last)
            a2 = min(a0 + 2, last)
            a3 = min(a0 + 3, last)
            a4 = min(a0 + 4, last)
            for b in range(1, shape[1], 2):
                s0 = s1 = s2 = s3 = s4 = t0 = t1 = t2 = t3 = t4 = splat_part(0.0)
                for m in range(counts[part] if PARTS > 1 else max(counts)):
                    weight = get_part(rule, PARTS * (OF_TERMS + m) + part)
                    x = weight * get_part(terms, PARTS * ((others + b) * TERMS + m) + part)
                    y = weight * get_part(terms, PARTS * ((others + b + 1) * TERMS + m) + part)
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
                    put_part(corners, PARTS * (b * side + a) + part, s)
                    put_part(corners, PARTS * ((b + 1) * side + a) + part, t)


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
    if any_positive(active - high):
        own_terms = columns.by_column[own[1], own[0] * TERMS :]
        _sum_terms(own_terms, terms, others, shape, counts, work.rule, corners)
    if any_positive(high):
        integrate_to_edge(cuts, own, others, shape, rho, high, work.point, work.tails)
        sign = if_less(rho, 0.0, -1.0, 1.0)
        for a in range(1, shape[0]):
            left = splat(terms[own[0] + a, 0, own[1]])
            for b in range(1, shape[1]):
                right = get(terms, (others + b) * TERMS)
                integral = kept_integral(work.tails, (b * side + a) * TAIL_ROWS)
                value = cdf_at_edge(left, right, sign) - integral
                put(corners, b * side + a, if_less(0.0, high, value, get(corners, b * side + a)))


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
    return get_part(strips, now + PARTS * order) - get_part(strips, before + PARTS * order)


@helper
def _add_strip(
    cells: np.ndarray, levels: int, b: int, sides: tuple, strips: np.ndarray, ratios: np.ndarray,
    state: np.ndarray,
) -> None:  # fmt: skip
    """Add the cells between two strips to the log likelihood's derivatives, or if tiny to ROUGH."""
    for part in range(PARTS):
        last = PARTS * sides[0] + part
        own = PARTS * sides[1] + part
        p0 = p1 = p2 = p3 = p4 = p5 = splat_part(0.0)
        tiny = get_part(state, PARTS * ROUGH + part)
        for a in range(1, levels + 1):
            now = own + PARTS * a * _STRIDE
            before = last + PARTS * a * _STRIDE
            q0 = _across(strips, now, before, 0)
            q1 = _across(strips, now, before, 1)
            q2 = _across(strips, now, before, 2)
            q3 = _across(strips, now, before, 3)
            q4 = _across(strips, now, before, 4)
            q5 = _across(strips, now, before, 5)
            count = get_part(cells, PARTS * (a * cells.shape[1] + b) + part)
            tiny += if_less(q0 - p0, TINY_PROBABILITY, count, 0.0)
            inverse = if_less(q0 - p0, TINY_PROBABILITY, 0.0, 1.0 / (q0 - p0))
            for order, change in enumerate((q1 - p1, q2 - p2, q3 - p3, q4 - p4, q5 - p5)):
                put_part(ratios, PARTS * (a * _ORDERS + order) + part, change * inverse)
            p0 = q0
            p1 = q1
            p2 = q2
            p3 = q3
            p4 = q4
            p5 = q5
        put_part(state, PARTS * ROUGH + part, tiny)
    for part in range(PARTS):
        y1 = get_part(state, PARTS * SLOPE + part)
        y2 = get_part(state, PARTS * (SLOPE + 1) + part)
        y3 = get_part(state, PARTS * (SLOPE + 2) + part)
        y4 = get_part(state, PARTS * (SLOPE + 3) + part)
        y5 = get_part(state, PARTS * (SLOPE + 4) + part)
        for a in range(1, levels + 1):
            place = PARTS * a * _ORDERS + part
            count = get_part(cells, PARTS * (a * cells.shape[1] + b) + part)
            # The derivatives of log P follow from those of P as cumulants do from moments.
            m1 = get_part(ratios, place)
            m2 = get_part(ratios, place + PARTS)
            m3 = get_part(ratios, place + 2 * PARTS)
            m4 = get_part(ratios, place + 3 * PARTS)
            k2 = m2 - m1 * m1
            k3 = m3 - m1 * (m2 + (k2 + k2))
            k4 = m4 - m1 * m3 - 3.0 * (m2 * k2 + m1 * k3)
            m5 = get_part(ratios, place + 4 * PARTS)
            k5 = m5 - m1 * m4 - 4.0 * (k2 * m3 + 1.5 * m2 * k3 + m1 * k4)
            y1 = y1 + count * m1
            y2 = y2 + count * k2
            y3 = y3 + count * k3
            y4 = y4 + count * k4
            y5 = y5 + count * k5
        for order, value in enumerate((y1, y2, y3, y4, y5)):
            put_part(state, PARTS * (SLOPE + order) + part, value)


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
        if any_positive(active * get(state, ROUGH)):
            tables = work.cells, work.corners
            add_tiny_cells(columns.cuts, own, others, shape, tables, state, work.point, work.tails)
        if not advance_lanes(state):
            return
