"""Safeguarded steps toward the maximum of a function of a correlation."""

import math

import numpy as np

from ..._tolerances import (
    CLOSED_BRACKET,
    EDGE_CORRELATION,
    FLAT_LIKELIHOOD,
    LAST_ROOT_STEP,
    ROOT_TOLERANCE,
)
from ..compiling.jit import helper, inlined
from ..compiling.lanes import WIDTH, Lanes, absolute, any_positive, get, if_less, put, splat
from .normal import exp

_LONGEST_STEP = 0.6
# Bisection alone needs under 50 steps, and a likelihood that flattens toward +-1 about as many.
MAX_STEPS = 120

# Rows of the state of WIDTH searches. From SLOPE come the function's first five derivatives
# in s = 2 atanh(rho). Where ROUGH is positive, only three of them hold.
RHO, ACTIVE, _LOW, _HIGH, ROUGH, SLOPE = range(6)
STATE_ROWS = SLOPE + 5


@inlined
def _halley(
    rho: float, low: float, high: float, slope: float, curve: float, twist: float
) -> tuple[float, float, float, bool]:
    """Halley's step, from three derivatives in d, where the next point is (rho + d) / (1 + rho d).

    That scale stretches toward +-1 as the likelihood narrows, and no step can leave the interval.
    """
    if abs(slope) + abs(curve) < FLAT_LIKELIHOOD and abs(rho) > 0.1:
        return math.copysign(1.0, rho), low, high, True
    if slope >= 0:
        low = rho
    else:
        high = rho
    step = _LONGEST_STEP if slope >= 0 else -_LONGEST_STEP
    if curve < 0:
        newton = -slope / curve
        step = newton / min(max(1 + 0.5 * newton * twist / curve, 0.5), 2.0)
        step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
    following = (rho + step) / (1 + rho * step)
    done = abs(step) < LAST_ROOT_STEP and abs(step * twist) < -1e-3 * curve
    if not done and not low < following < high:
        following = 0.5 * (low + high)
        done = high - low < CLOSED_BRACKET
    if abs(following) > EDGE_CORRELATION:
        return math.copysign(1.0, following), low, high, True
    return following, low, high, done


@inlined
def advance(
    rho: float, low: float, high: float, first: float, second: float, third: float
) -> tuple[float, float, float, bool]:
    """From three derivatives at `rho`: the next point, the bracket, and whether that is final."""
    room = (1 - rho) * (1 + rho)
    slope = first * room
    curve = second * room * room - 2 * rho * slope
    twist = (third * room - 6 * rho * second) * room * room + 6 * rho * rho * slope
    return _halley(rho, low, high, slope, curve, twist)


@inlined
def add_slope(
    state: np.ndarray, lane: int, first: float, second: float, third: float
) -> None:  # fmt: skip
    """Add a term to one lane's function, from three derivatives in rho."""
    rho = state[RHO, lane]
    rate = 0.5 * (1 - rho) * (1 + rho)
    state[SLOPE, lane] += rate * first
    state[SLOPE + 1, lane] += rate * (rate * second - rho * first)
    state[SLOPE + 2, lane] += rate * (
        rate * (rate * third - 3 * rho * second) + (rho * rho - rate) * first
    )


@inlined
def open_brackets(state: np.ndarray) -> None:
    put(state, _LOW, splat(-1.0))
    put(state, _HIGH, splat(1.0))


@inlined
def _polynomial_root(state: np.ndarray) -> tuple[Lanes, Lanes]:
    """The step in s to the nearest root of the slope's polynomial, and its likely error."""
    inverse = 1.0 / get(state, SLOPE + 1)
    c0 = get(state, SLOPE) * inverse
    c2 = get(state, SLOPE + 2) * 0.5 * inverse
    c3 = get(state, SLOPE + 3) * (1 / 6) * inverse
    c4 = get(state, SLOPE + 4) * (1 / 24) * inverse
    step = c0 * (-1.0 - c0 * (c2 + c0 * (2.0 * c2 * c2 - c3)))
    value = c0 + step * (1.0 + step * (c2 + step * (c3 + step * c4)))
    correction = value / (1.0 + step * (2.0 * c2 + step * (3.0 * c3 + step * 4.0 * c4)))
    size = absolute(c0)
    square = size * size
    # The omitted term is judged from how the others fall. One of them may be small by chance, so
    # the singularities at s = +-i pi give a floor.
    second = (absolute(c2) + 0.3) * size
    third = absolute(c3) * square
    fourth = (absolute(c4) + 0.03) * size * square
    error = size * (third * third + fourth * second) + correction * correction
    return step - correction, if_less(inverse, 0.0, error, 1.0)


@helper
def advance_lanes(state: np.ndarray) -> bool:
    """Step the ACTIVE lanes, and return whether any still are.

    Near the maximum the polynomial's root is final. Elsewhere a lane takes a safeguarded step.
    """
    rho = get(state, RHO)
    active = get(state, ACTIVE)
    step, error = _polynomial_root(state)
    final = if_less(error, ROOT_TOLERANCE, if_less(0.0, get(state, ROUGH), 0.0, active), 0.0)
    growth = exp(step)
    move = (growth - 1.0) / (growth + 1.0)
    put(state, RHO, if_less(0.0, final, (rho + move) / (1.0 + rho * move), rho))
    put(state, ACTIVE, active - final)
    if not any_positive(active - final):
        return False
    going = False
    for lane in range(WIDTH):
        if state[ACTIVE, lane]:
            slope = 2 * state[SLOPE, lane]
            curve = 4 * state[SLOPE + 1, lane]
            twist = 8 * state[SLOPE + 2, lane] + 2 * slope
            state[RHO, lane], state[_LOW, lane], state[_HIGH, lane], done = _halley(
                state[RHO, lane], state[_LOW, lane], state[_HIGH, lane], slope, curve, twist
            )
            state[ACTIVE, lane] = not done
            going |= not done
    return going
