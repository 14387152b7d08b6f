"""The latent correlation of pairs that the series cannot settle, eight at a time.

Large jumps go through the bivariate normal CDF, and only the small ones through the series.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._tolerances import SCORE_CORRELATION_ROUNDING
from ..compiling.jit import allocating, helper, inlined, kernel
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    get,
    if_less,
    largest,
    load,
    polynomial,
    put,
    splat,
    total,
)
from ..compiling.rooms import zeros
from ..gaussian.bivariate import cdf
from ..gaussian.corners import (
    EDGE_FROM,
    POINT_ROWS,
    cdf_at_edge,
    cdf_from_edge,
    exponents,
    later_terms,
    prepare_edge,
    prepare_slopes,
    slope,
)
from ..gaussian.hermite import MAX_TERMS, terms_needed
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
from .boundary import BOUNDARY, BOUNDARY_ADJUSTED, independence_share
from .latent import LARGEST_GUESS, UNSETTLED
from .margins import CUT, JUMP, MOST_EXACT, SHARE, Margins

# What the series omits of the small jumps is put back as a multiple of rho^448, which is twice
# MAX_TERMS. Finding it takes a pass over the levels. Where they are many it is under 0.001, and
# with r and rho this far from their extremes, too little of that is put back to be worth the pass.
_REMAINDER_POWER = 448
_MANY_LEVELS = 128
_FAR_FROM_EXTREME = 0.01
_FAR_FROM_ONE = 0.985
_LONGEST_CARRY = 0.4
_TWICE_ATANH = tuple(2 / odd for odd in range(1, 15, 2))

_TARGET, _SCALE, _REMAINDER, _SIGN = range(4)
_FILLED, _DEPTH, _JUMPS = range(3)


class Batch(NamedTuple):
    """Up to WIDTH pairs that wait to be solved, one in each lane."""

    sizes: np.ndarray  # pairs, terms, and the most large jumps on each side
    places: np.ndarray  # [lane, 2]: where in the tile
    goals: np.ndarray  # [_TARGET and so on, lane]
    jumps: np.ndarray  # [side, large jump, CUT or SHARE or JUMP, lane]
    series: np.ndarray  # [m, lane]: what involves a small jump
    state: np.ndarray  # see `roots`
    point: np.ndarray  # see `corners`
    strip: np.ndarray


@allocating
def empty_batch() -> Batch:
    return Batch(
        zeros(4, np.int64),
        zeros((WIDTH, 2), np.int64),
        zeros((4, WIDTH)),
        zeros((2, MOST_EXACT, 3, WIDTH)),
        zeros((MAX_TERMS, WIDTH)),
        zeros((STATE_ROWS, WIDTH)),
        zeros((POINT_ROWS, WIDTH)),
        zeros((MOST_EXACT, 3, WIDTH)),
    )


@inlined
def _extreme(margins: Margins, i: int, j: int, sign: int) -> float:
    """r at rho = sign, where both columns are functions of one variable."""
    if margins.is_even[i] and margins.is_even[j] and margins.levels[i] == margins.levels[j]:
        return float(sign)
    shares = margins.shares
    scores = margins.scores
    a = margins.starts[i] + 1
    a_last = margins.starts[i] + margins.levels[i]
    start = margins.starts[j]
    levels = margins.levels[j]
    b = 1
    reached = 0.0
    result = 0.0
    while a <= a_last and b <= levels:
        top = shares[start + b] if sign > 0 else 1 - shares[start + levels - b]
        score = scores[start + (b if sign > 0 else levels + 1 - b)]
        following = min(shares[a], top)
        result += (following - reached) * scores[a] * score
        reached = following
        b += top == following
        a += shares[a] == following
    return result


@inlined
def _large_jumps_at_edge(margins: Margins, i: int, j: int, sign: int) -> float:
    exact = margins.exact
    value = splat(0.0)
    for a in range(margins.n_exact[i]):
        left = splat(exact[i, SHARE, a])
        for b in range(0, margins.n_exact[j], WIDTH):
            right = load(exact, (j, SHARE, b))
            excess = cdf_at_edge(left, right, splat(sign)) - left * right
            value += exact[i, JUMP, a] * load(exact, (j, JUMP, b)) * excess
    return total(value)


@inlined
def _large_jumps(batch: Batch, rho: Lanes, active: Lanes) -> Lanes:
    """Their part of r."""
    jumps = batch.jumps
    point = batch.point
    from_edge = not any_positive(if_less(absolute(rho), EDGE_FROM, active, 0.0))
    count = prepare_edge(rho, active, point) if from_edge else 0
    value = splat(0.0)
    for a in range(batch.sizes[_JUMPS]):
        h = get(jumps, 3 * a + CUT)
        left = get(jumps, 3 * a + SHARE)
        for b in range(MOST_EXACT, MOST_EXACT + batch.sizes[_JUMPS + 1]):
            k = get(jumps, 3 * b + CUT)
            right = get(jumps, 3 * b + SHARE)
            both = cdf_from_edge(h, k, left, right, count, point) if count else cdf(h, k, rho)
            value += get(jumps, 3 * a + JUMP) * get(jumps, 3 * b + JUMP) * (both - left * right)
    return value


@inlined
def _large_jump_slopes(batch: Batch, rho: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Four derivatives of that part in s = 2 atanh(rho)."""
    jumps = batch.jumps
    point = batch.point
    strip = batch.strip
    width = batch.sizes[_JUMPS + 1]
    prepare_slopes(rho, point)
    d1 = d2 = d3 = d4 = splat(0.0)
    for a in range(batch.sizes[_JUMPS]):
        for b in range(width):
            h = get(jumps, 3 * a + CUT)
            k = get(jumps, 3 * (MOST_EXACT + b) + CUT)
            for part, value in enumerate(exponents(h, k, point)):
                put(strip, 3 * b + part, value)
        for b in range(width):
            both = get(jumps, 3 * a + JUMP) * get(jumps, 3 * (MOST_EXACT + b) + JUMP)
            put(strip, 3 * b, both * slope(get(strip, 3 * b), point))
        for b in range(width):
            first = get(strip, 3 * b)
            terms = later_terms(first, get(strip, 3 * b + 1), get(strip, 3 * b + 2), point)
            d1 = d1 + first
            d2 = d2 + terms[0]
            d3 = d3 + terms[1]
            d4 = d4 + terms[2]
    return d1, d2, d3, d4


@inlined
def _carried(before: Lanes, rho: Lanes, old: tuple, new: tuple) -> tuple[Lanes, Lanes]:
    """The change in a function by Hermite's rule, from four derivatives at each end.

    Also the move in s times the rate at which they grow; the error is about its ninth power / 1e7.
    """
    t = (rho - before) / (1.0 - rho * before)
    move = t * polynomial(t * t, _TWICE_ATANH)
    change = (old[2] + new[2]) * (1 / 84) + move * (old[3] - new[3]) * (1 / 1680)
    change = 0.5 * (old[0] + new[0]) + move * ((old[1] - new[1]) * (3 / 28) + move * change)
    return move * change, absolute(move) * (2.0 + absolute(new[1] / new[0]))


@inlined
def _small_jumps(batch: Batch, rho: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Their part of r, and two derivatives in s."""
    value = first = half_second = splat(0.0)
    for m in range(min(batch.sizes[_DEPTH], terms_needed(largest(absolute(rho)))) - 1, -1, -1):
        half_second = half_second * rho + first
        first = first * rho + value
        value = value * rho + get(batch.series, m)
    power = rho
    for _ in range(6):
        power *= power
    rest = get(batch.goals, _REMAINDER)
    for _ in range(_REMAINDER_POWER // 2**6):
        rest *= power
    applies = rho * get(batch.goals, _SIGN)
    rest = if_less(0.5, applies, rest, 0.0)
    growth = if_less(0.5, applies, _REMAINDER_POWER / rho, 0.0)
    first = first + rest * growth
    second = 2.0 * half_second + rest * growth * growth
    rate = 0.5 * (1.0 - rho) * (1.0 + rho)
    return value + rest, rate * first, rate * (rate * second - rho * first)


@helper
def solve_batch(batch: Batch, tile: np.ndarray) -> None:
    """Write the waiting pairs' estimates into the tile, and empty the batch."""
    state = batch.state
    sizes = batch.sizes
    open_brackets(state)
    large = rho = splat(0.0)
    slopes = (rho, rho, rho, rho)
    for step in range(MAX_STEPS if sizes[_FILLED] else 0):
        active = get(state, ACTIVE)
        before = rho
        old = slopes
        rho = if_less(0.0, active, get(state, RHO), 0.0)
        scale = get(batch.goals, _SCALE)
        slopes = _large_jump_slopes(batch, rho)
        change, length = _carried(before, rho, old, slopes)
        if step and not any_positive(if_less(length, _LONGEST_CARRY, 0.0, active)):
            large += change
        else:
            large = _large_jumps(batch, rho, active)
        value = large
        d1, d2, d3, d4 = slopes
        if sizes[_DEPTH]:
            more = _small_jumps(batch, rho)
            value = value + more[0]
            d1 = d1 + more[1]
            d2 = d2 + more[2]
        # The root is the maximum of a function whose slope is the shortfall in r.
        for order, term in enumerate((value - get(batch.goals, _TARGET), d1, d2, d3, d4)):
            put(state, SLOPE + order, 0.0 - scale * term)
        if not advance_lanes(state):
            break
    for lane in range(sizes[_FILLED]):
        tile[batch.places[lane, 0], batch.places[lane, 1]] = state[RHO, lane]
    put(state, ACTIVE, splat(0.0))
    for m in range(sizes[_DEPTH]):
        put(batch.series, m, splat(0.0))
    for side in range(2):
        for a in range(sizes[_JUMPS + side]):
            put(batch.jumps, 3 * (side * MOST_EXACT + a) + JUMP, splat(0.0))
    for k in range(sizes.size):
        sizes[k] = 0


@inlined
def _copy_series(margins: Margins, i: int, j: int, sign: int, lane: int, batch: Batch) -> float:
    """Put the terms that involve a small jump in a lane, and return their sum at rho = sign."""
    terms = margins.terms
    exact_terms = margins.exact_terms
    depth = max(margins.depth[i], margins.depth[j])
    at_edge = 0.0
    power = 1.0
    for m in range(depth):
        term = terms[i // WIDTH, m, i % WIDTH] * terms[j // WIDTH, m, j % WIDTH]
        term -= exact_terms[i, m] * exact_terms[j, m]
        batch.series[m, lane] = term
        at_edge = at_edge + term * power
        power = power * sign
    for m in range(depth, batch.sizes[_DEPTH]):
        batch.series[m, lane] = 0.0
    batch.sizes[_DEPTH] = max(batch.sizes[_DEPTH], depth)
    batch.state[ROUGH, lane] = depth
    return at_edge


@inlined
def extremes(
    margins: Margins, i: int, j: int, r: float, guess: float, batch: Batch
) -> tuple[float, float]:
    """The furthest that r could go, and how far the series goes. Fills the next lane's series."""
    sign = 1 if r > 0 else -1
    lane = batch.sizes[_FILLED]
    reached = _large_jumps_at_edge(margins, i, j, sign)
    reached += _copy_series(margins, i, j, sign, lane, batch)
    many = margins.levels[i] + margins.levels[j] > _MANY_LEVELS
    negligible = batch.state[ROUGH, lane] == 0 or (many and 0 < abs(guess) < _FAR_FROM_ONE)
    if negligible and sign * (reached - r) > _FAR_FROM_EXTREME:
        return reached, reached
    return _extreme(margins, i, j, sign), reached


@inlined
def is_extreme(r: float, extreme: float) -> bool:
    return (extreme - r if r > 0 else r - extreme) < SCORE_CORRELATION_ROUNDING


@inlined
def add_pair(
    margins: Margins, i: int, j: int, r: float, reach: tuple, guess: float, on_boundary: bool,
    rule: int, place: tuple, batch: Batch, tile: np.ndarray,
) -> int:  # fmt: skip
    """Queue a pair whose `extremes` were just found, and return its flag. A guess of 0 is none."""
    sign = 1 if r > 0 else -1
    lane = batch.sizes[_FILLED]
    flag = 0
    extreme, reached = reach
    if on_boundary or is_extreme(r, extreme):
        first = margins.shares[margins.starts[i] : margins.starts[i] + margins.levels[i] + 1]
        second = margins.shares[margins.starts[j] : margins.starts[j] + margins.levels[j] + 1]
        share = independence_share(rule, first, second, sign, margins.weight[i])
        if share == 0 or abs(extreme) > 1 - SCORE_CORRELATION_ROUNDING:
            tile[place] = sign
            return BOUNDARY
        # Mixing in the independence table scales r.
        r = (1 - share) * extreme
        flag = BOUNDARY_ADJUSTED
        # The first term serves a weak correlation. The cosine is exact for splits at the median.
        linear = margins.terms[i // WIDTH, 1, i % WIDTH] * margins.terms[j // WIDTH, 1, j % WIDTH]
        size = min(abs(r) / linear, abs(math.cos(0.5 * math.pi * share)), LARGEST_GUESS)
        guess = math.copysign(size, r)  # a share above 1 reverses the sign
    for side, k in enumerate((i, j)):
        batch.sizes[_JUMPS + side] = max(batch.sizes[_JUMPS + side], margins.n_exact[k])
        for a in range(margins.n_exact[k]):
            for part in range(3):
                batch.jumps[side, a, part, lane] = margins.exact[k, part, a]
    goals = batch.goals
    goals[_TARGET, lane], goals[_SCALE, lane] = r, 1 / abs(extreme - r)
    goals[_REMAINDER, lane] = extreme - reached
    goals[_SIGN, lane] = sign
    batch.state[RHO, lane] = guess if guess else 0.95 * sign
    batch.state[ACTIVE, lane] = 1.0
    batch.places[lane, 0], batch.places[lane, 1] = place
    batch.sizes[_FILLED] += 1
    if batch.sizes[_FILLED] == WIDTH:
        solve_batch(batch, tile)
    return flag


@helper
def _add_unsettled(
    margins: Margins, rule: int, rows: tuple, columns: tuple, batch: Batch, tile: np.ndarray,
    flags: np.ndarray, guesses: np.ndarray,
) -> None:  # fmt: skip
    for i in range(rows[1] - rows[0]):
        for j in range(columns[1] - columns[0]):
            if flags[i, j] == UNSETTLED:
                own = rows[0] + i
                other = columns[0] + j
                r = tile[i, j]
                reach = extremes(margins, own, other, r, guesses[i, j], batch)
                flags[i, j] = add_pair(
                    margins, own, other, r, reach, guesses[i, j], False, rule, (i, j), batch, tile
                )


@kernel
def settle(
    margins: Margins, rule: int, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray,
    guesses: np.ndarray,
) -> None:  # fmt: skip
    """Finish the UNSETTLED pairs of columns without gaps.

    rho solves r = Corr(f(Z1), g(Z2)), for scores f and g of normal variables with correlation rho.
    """
    batch = empty_batch()
    _add_unsettled(margins, rule, rows, columns, batch, tile, flags, guesses)
    solve_batch(batch, tile)
