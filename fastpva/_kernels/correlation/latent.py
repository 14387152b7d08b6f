"""From the correlation of two columns' scores to the latent one, by the series of `margins`."""

import numpy as np

from ..._tolerances import LAST_HALLEY_STEP, LEAST_SERIES_SLOPE
from ..compiling.jit import inlined, kernel
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    clipped,
    if_less,
    largest,
    load,
    splat,
    store,
)
from ..compiling.rooms import empty
from ..gaussian.hermite import MAX_TERMS, terms_needed
from ..gaussian.normal import exp
from .margins import Margins

# Marks, among the flags, a pair that the series did not settle, and one that it must not try.
UNSETTLED = 254
SHARED_BOUNDARY = 255
# How far the series may serve when none, one or both of the columns have large jumps.
_LIMITS = np.array([0.985, 0.97, 0.94])
LARGEST_GUESS = 0.995
# Large jumps leave a tail below 0.005 rho^MAX_TERMS, which may move rho by 1e-8.
_TAIL_OVER_TOLERANCE = 0.005 / 1e-8
_ROUGH_TERMS = 6
_SERIES_STEPS = 7
# A high rho gets a closer look before the whole series. On a steep curve that is off by so much.
_HIGH = 0.85
_CLOSER_TERMS = 64
_STEEP = 0.5
_CLOSER_ERROR = 0.015


@inlined
def _halley_step(
    terms: np.ndarray, i: int, panel: int, count: int, rho: Lanes, target: Lanes
) -> tuple[Lanes, Lanes]:
    own = np.uint64(i // WIDTH)
    lane = np.uint64(i % WIDTH)
    value = slope = half_curve = splat(0.0)
    for k in range(count):
        m = np.uint64(count - 1 - k)
        half_curve = half_curve * rho + slope
        slope = slope * rho + value
        value = value * rho + terms[own, m, lane] * load(terms, (panel, m, 0))
    inverse = 1.0 / if_less(LEAST_SERIES_SLOPE, slope, slope, LEAST_SERIES_SLOPE)
    newton = (target - value) * inverse
    damping = 1.0 + newton * half_curve * inverse
    return newton / if_less(0.5, damping, if_less(damping, 2.0, damping, 2.0), 0.5), slope


@inlined
def _within(value: Lanes, limit: Lanes) -> Lanes:
    return clipped(value, 0.0 - limit, limit)


@inlined
def _last_term(margins: Margins, j: int) -> int:
    return MAX_TERMS if margins.n_exact[j] else margins.depth[j]


@kernel
def invert_by_series(
    margins: Margins, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray,
    guesses: np.ndarray,
) -> None:  # fmt: skip
    """Solve eight unflagged pairs at a time. Any left UNSETTLED keep their r and get a guess.

    For Hermite coefficients a and b of the two scores, rho solves r = the sum of a[m] b[m] rho^m.
    """
    terms = margins.terms
    n_exact = margins.n_exact
    lanes = empty(WIDTH)
    limits = empty((2, WIDTH))
    for first in range(columns[0], columns[1], WIDTH):
        panel = first // WIDTH
        offset = first - columns[0]
        last_term = 0
        for lane in range(WIDTH):
            last_term = max(last_term, _last_term(margins, first + lane))
            for own in range(2):
                limits[own, lane] = _LIMITS[own + (n_exact[first + lane] > 0)]
        for i in range(rows[0], min(rows[1], first + WIDTH - 1)):
            limit = load(limits, (int(n_exact[i] > 0), 0))
            most = min(last_term, _last_term(margins, i))
            wanted = range(max(0, i + 1 - first), min(WIDTH, columns[1] - first))
            store(lanes, 0, splat(0.0))
            for lane in wanted:
                lanes[lane] = flags[i - rows[0], offset + lane] == 0
            given = load(tile, (i - rows[0], offset))
            active = load(lanes, 0)
            target = if_less(0.0, active, given, 0.0)
            linear = terms[i // WIDTH, 1, i % WIDTH] * load(terms, (panel, 1, 0))
            rho = _within(if_less(0.0, active, target / linear, 0.0), splat(0.6))
            rho = _within(rho + _halley_step(terms, i, panel, _ROUGH_TERMS, rho, target)[0], limit)
            failed = slope = guess = splat(0.0)
            if largest(absolute(rho) * active) > _HIGH:
                step, rate = _halley_step(terms, i, panel, _CLOSER_TERMS, rho, target)
                guess = rho + step
                beyond = if_less(limit + _CLOSER_ERROR, absolute(guess), active, 0.0)
                failed = if_less(_STEEP, rate, beyond, 0.0)
                rho = if_less(_STEEP, rate, _within(guess, limit), rho)
                active = active - failed
            for _ in range(_SERIES_STEPS):
                if not any_positive(active):
                    break
                count = min(terms_needed(largest(absolute(rho) * active)), most)
                step, new_slope = _halley_step(terms, i, panel, count, rho, target)
                slope = if_less(0.0, active, new_slope, slope)
                guess = if_less(0.0, active, rho + step, guess)
                following = if_less(0.0, active, _within(rho + step, limit), rho)
                arrived = if_less(absolute(step), LAST_HALLEY_STEP, 1.0, 0.0)
                stuck = if_less(0.0, absolute(following - rho), 0.0, 1.0 - arrived)
                stuck = if_less(slope, LEAST_SERIES_SLOPE, 1.0, stuck)
                failed += active * stuck
                active *= (1.0 - arrived) * (1.0 - stuck)
                rho = following
            tail = _TAIL_OVER_TOLERANCE * exp(MAX_TERMS * (absolute(rho) - 1.0))
            imprecise = if_less(limit, _LIMITS[1], if_less(slope, tail, 1.0, 0.0), 0.0)
            failed = load(lanes, 0) * if_less(0.0, failed + active + imprecise, 1.0, 0.0)
            settled = load(lanes, 0) - failed
            store(tile, (i - rows[0], offset), if_less(0.0, settled, rho, given))
            if any_positive(failed):
                store(guesses, (i - rows[0], offset), _within(guess, splat(LARGEST_GUESS)))
                store(lanes, 0, failed)
                for lane in wanted:
                    if lanes[lane]:
                        flags[i - rows[0], offset + lane] = UNSETTLED
