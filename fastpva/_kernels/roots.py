"""One safeguarded step toward the maximum of a function of a correlation."""

import math

from .jit import inlined

# A step this small leaves an error of about its cube.
_LAST_STEP = 1e-4
_LONGEST_STEP = 0.6
_FLAT = 1e-10
_EDGE = 1 - 1e-14
# Bisection alone needs under 50 steps, and a likelihood that flattens toward +-1 about as many.
MAX_STEPS = 120


@inlined
def advance(
    rho: float, low: float, high: float, first: float, second: float, third: float
) -> tuple[float, float, float, bool]:
    """From three derivatives at `rho`: the next point, the bracket, and whether that is final.

    Halley's step is taken in d, where the next point is (rho + d) / (1 + rho d). That scale
    stretches toward +-1 as the likelihood narrows, and no step can leave the interval.
    """
    room = (1 - rho) * (1 + rho)
    slope = first * room
    curve = second * room * room - 2 * rho * slope
    twist = (third * room - 6 * rho * second) * room * room + 6 * rho * rho * slope
    if abs(slope) + abs(curve) < _FLAT and abs(rho) > 0.1:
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
    done = abs(step) < _LAST_STEP and abs(step * twist) < -1e-3 * curve
    if not done and not low < following < high:
        following = 0.5 * (low + high)
        done = high - low < 1e-13
    if abs(following) > _EDGE:
        return math.copysign(1.0, following), low, high, True
    return following, low, high, done
