"""The gains of greedy search on the trace, and a round of steps planned within a pool of columns.

R is the covariance that the picks leave, and w the columns' importance. Each column has three
moments, which are the diagonals of three matrices, or forms:

    VARIANCE  R
    NORM      R diag(w) R
    LUCK      r_i' diag(s) r_j, for the columns' residuals r and each row's share s of the variance

With `left` = sum(w * VARIANCE), the gain of column j is

    (NORM[j] - (left - w[j] VARIANCE[j]) LUCK[j]) / (VARIANCE[j] + noise)

The second term is what single rows contribute to the first by chance. LUCK is 0 without rows.
The squares of a column's r sum to its VARIANCE, and s is fixed before any pick. `noise` is the
manual's lambda, which is `Readings.in_search`.

A step takes c = R[j] / sqrt(VARIANCE[j] + noise) off: R becomes R - c c'. Each other form Q becomes
Q + (c v' + v c') / 2, for a vector v that is called its change.
"""

import math

import numpy as np

from ..._tolerances import GAIN_TIE, WIDEST_GAIN_TIE
from ..compiling.jit import borrowing, inlined, kernel
from ..compiling.rooms import empty, zeros

VARIANCE, NORM, LUCK = range(3)

# A planned step is a mixture of the pool's residuals. It may lose one digit to cancellation.
_MOST_CANCELLED = 100.0
# Columns that are looked at together, and one by one only if any of them matters.
_BLOCK = 256


@inlined
def _gain(moments: np.ndarray, j: int, importance: float, left: float, noise: float) -> float:
    chance = (left - importance * moments[VARIANCE, j]) * moments[LUCK, j]
    return (moments[NORM, j] - chance) / (moments[VARIANCE, j] + noise)


@inlined
def _valued(gain: float, value: float) -> float:
    return gain * value if gain > 0 else gain


@borrowing
@kernel
def leader(
    moments: np.ndarray, importance: np.ndarray, left: float, noise: float, value: np.ndarray,
    drifts: np.ndarray, rounding: np.ndarray, usable: np.ndarray, out: np.ndarray,
) -> tuple[int, bool]:  # fmt: skip
    """Return the best column (-1 for none), and whether drift could have misled.

    `out` gets the gains, and how far each may be out. A positive gain counts times the column's
    `value`. `drifts` bound the errors in VARIANCE and in the rest of the gain's numerator.
    Ties go to the first column.
    """
    gains = out[0]
    doubts = out[1]
    best = 0
    top = -np.inf
    for first in range(0, gains.size, _BLOCK):
        stop = min(first + _BLOCK, gains.size)
        has_better = False
        for j in range(np.uint64(first), np.uint64(stop)):
            pivot = moments[VARIANCE, j] + noise
            gain = _gain(moments, j, importance[j], left, noise)
            slope = abs(gain) + importance[j] * abs(moments[LUCK, j])
            drift = drifts[NORM, j] + slope * drifts[VARIANCE, j]
            doubt = drift * value[j] / max(pivot - drifts[VARIANCE, j], 0.0)
            gains[j] = _valued(gain, value[j]) if usable[j] else -np.inf
            doubts[j] = doubt if usable[j] else 0.0
            has_better |= gains[j] > top
        for k in range(first, stop if has_better else first):
            if gains[k] > top:
                best = k
                top = gains[k]
    if not usable[best]:
        return -1, False
    top_inverse = 1 / (moments[VARIANCE, best] + noise)
    # The chance part may all but cancel the gain, so ties are measured against the whole.
    size = abs(moments[NORM, best]) * top_inverse * value[best]
    within_reach = top - doubts[best] - size * WIDEST_GAIN_TIE
    chosen = best
    doubtful = False
    for first in range(0, gains.size, _BLOCK):
        stop = min(first + _BLOCK, gains.size)
        has_rival = False
        for j in range(np.uint64(first), np.uint64(stop)):
            has_rival |= gains[j] + doubts[j] >= within_reach
        for k in range(first, stop if has_rival else first):
            if usable[k] and k != best:
                inverse = 1 / (moments[VARIANCE, k] + noise)
                blur = (rounding[k] * inverse + rounding[best] * top_inverse) / 16
                tie = size * min(GAIN_TIE + blur, WIDEST_GAIN_TIE)
                drift = doubts[k] + doubts[best]
                if top - gains[k] <= tie:
                    chosen = min(chosen, k)
                doubtful |= tie < drift and top - gains[k] <= drift + tie
    return chosen, doubtful


@borrowing
@kernel
def follow(effects: np.ndarray, moments: np.ndarray) -> None:
    """Bring the moments up to date for a step. `effects` holds c, and the other forms' changes."""
    for form in range(len(effects)):
        sign = -1.0 if form == VARIANCE else 1.0
        for j in range(moments.shape[1]):
            moments[form, j] += sign * effects[VARIANCE, j] * effects[form, j]


@kernel
def follow_roughly(
    effects: np.ndarray, lengths: np.ndarray, slack: np.ndarray, left: float, moments: np.ndarray,
    drifts: np.ndarray,
) -> None:  # fmt: skip
    """`follow`, for effects that were read from vectors over their `lengths`, and are rough.

    Each is within its column's `slack`. What that can do to a gain is added to the `drifts`.
    """
    length = lengths[VARIANCE]
    of_norm = lengths[NORM]
    of_luck = lengths[LUCK]
    for j in range(slack.size):
        own = length * effects[VARIANCE, j]
        norm_change = of_norm * effects[NORM, j]
        luck_change = of_luck * effects[LUCK, j]
        moments[VARIANCE, j] -= own * own
        moments[NORM, j] += own * norm_change
        moments[LUCK, j] += own * luck_change
        error = length * slack[j]
        most = abs(own) + error
        drifts[VARIANCE, j] += error * (abs(own) + most)
        changes = abs(norm_change) + left * abs(luck_change)
        drifts[NORM, j] += error * changes + most * (of_norm + left * of_luck) * slack[j]


@kernel
def plan_steps(
    forms: np.ndarray, given: int, noises: np.ndarray, importance: np.ndarray, left: float,
    value: np.ndarray, rounding: np.ndarray, outside: float, together: int,
    places: np.ndarray, mixing: np.ndarray, effects: np.ndarray,
) -> int:  # fmt: skip
    """Greedy steps within a pool, whose `forms` are [form, column, column]. Returns their number.

    The first `given` of the `places` are certain picks. Later steps are planned while their gains
    beat `outside`, and then up to a multiple of those that are read `together`. Row (step, form) of
    `mixing` gives the step's c, or its change of that form, as a mixture of the picks' rows
    (pick, form) of the forms. `effects` gets these for the pool.
    """
    count = len(forms)
    size = importance.size
    moments = zeros((3, size))
    for form in range(count):
        for i in range(size):
            moments[form, i] = forms[form, i, i]
    usable = empty(size, np.bool_)
    for i in range(size):
        usable[i] = True
    for step in range(places.size):
        pick = places[step]
        if step >= given:
            pick = -1
            top = -np.inf
            for i in range(size):
                gain = _valued(_gain(moments, i, importance[i], left, noises[step]), value[i])
                usable[i] &= moments[VARIANCE, i] + noises[step] > rounding[i]
                if usable[i] and gain - GAIN_TIE * abs(gain) > top:
                    pick = i
                    top = gain
            if pick < 0 or (top < outside and step % together == 0):
                return step
        places[step] = pick
        usable[pick] = False

        # c = (R[pick] - sum over earlier steps of c[pick] c) / sqrt(VARIANCE[pick] + noise)
        scale = 1 / math.sqrt(moments[VARIANCE, pick] + noises[step])
        mix = mixing[step * count]
        mix[step * count] = scale
        for earlier in range(step):
            amount = scale * effects[earlier, VARIANCE, pick]
            for k in range(earlier + 1):
                mix[k * count] -= amount * mixing[earlier * count, k * count]
        cancelled = 0.0
        for k in range(step + 1):
            cancelled += mix[k * count] * mix[k * count] * forms[VARIANCE, places[k], places[k]]
        if step > 0 and not cancelled <= _MOST_CANCELLED:
            return step
        for form in range(count):
            for k in range(step + 1):
                for i in range(size):
                    effects[step, form, i] += mix[k * count] * forms[form, places[k], i]

        # v = K[step] c - 2 (h - sum over earlier a of K[a] c_a), for h = mix Q and K[a] = mix_a . h
        for form in range(NORM, count):
            change = effects[step, form]
            row = mixing[step * count + form]
            overlaps = zeros(step + 1)
            for a in range(step + 1):
                for k in range(a + 1):
                    overlaps[a] += mixing[a * count, k * count] * change[places[k]]
            if form == NORM:
                left -= overlaps[step]
            for i in range(size):
                change[i] *= -2
            for a in range(step + 1):
                amount = overlaps[a] if a == step else 2 * overlaps[a]
                row[a * count + form] = -2 * mix[a * count]
                for k in range(a + 1):
                    row[k * count] += amount * mixing[a * count, k * count]
                for i in range(size):
                    change[i] += amount * effects[a, VARIANCE, i]
        follow(effects[step], moments)
    return places.size
