"""Sums and bounds for discounted greedy steps that leave most residuals unwritten.

With the names of `discount`, and L the diagonal of G over the counts, the numerator of a gain is
E_i (G - 2 diag(L)) E_i + 2 m_i F_i, where F_i = sum_a E_ia^4 / count_a. Under loads R that are held
fixed, the *merit* E_i (G - 2 diag(R)) E_i can be updated from two inner products a step. That
leaves 2 sum_a E_ia^2 (R_a - L_a), which is bounded through the *length* F_i^(1/4).
"""

import math

import numpy as np

from .jit import inlined, kernel
from .lanes import WIDTH, load, splat, total


@kernel
def square_sums(
    columns: np.ndarray, fall: np.ndarray, per_count: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = the sums of E^2, of E^2 times `fall`, and of E^4 times `per_count`."""
    for i in range(columns.shape[0]):
        variance = fallen = fourth = splat(0.0)
        for a in range(0, fall.size, WIDTH):
            square = load(columns, (i, a)) * load(columns, (i, a))
            variance += square
            fallen += square * load(fall, a)
            fourth += square * square * load(per_count, a)
        out[i, 0], out[i, 1], out[i, 2] = total(variance), total(fallen), total(fourth)


@inlined
def _excess(fall: np.ndarray, counts: np.ndarray, level: float) -> float:
    squares = 0.0
    for a in range(counts.size):
        squares += counts[a] * max(fall[a] - level, 0.0) ** 2
    return math.sqrt(squares)


@kernel
def bound_gains(
    merits: np.ndarray, variances: np.ndarray, lengths: np.ndarray, drifts: np.ndarray,
    importance: np.ndarray, fall: np.ndarray, counts: np.ndarray, value: np.ndarray,
    usable: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """No gain times its value is above `out`. `fall` is R - L.

    For any level c, Cauchy and Schwarz give sum(E^2 fall) <= c sum(E^2) + sqrt(F) |(fall - c)+|.
    """
    rows = fall[: counts.size]
    mean, most = rows.mean(), rows.max()
    high = mean + rows.std()
    over_mean, over_high = _excess(fall, counts, mean), _excess(fall, counts, high)
    for i in range(out.size):
        variance, root = variances[i], lengths[i] * lengths[i]
        fallen = min(mean * variance + root * over_mean, high * variance + root * over_high)
        numerator = min(fallen, most * variance) + importance[i] * root * root
        bound = (merits[i] + drifts[i] + 2 * numerator) * value[i] / variance
        out[i] = bound if usable[i] else -np.inf


@inlined
def _subtract_step(step: np.ndarray, overlap: float, cross: float, pair: np.ndarray) -> None:
    for i in range(pair.shape[1]):
        pair[0, i] -= overlap * step[0, i]
        pair[1, i] -= overlap * step[1, i] + cross * step[0, i]


@kernel
def follow_step(step: tuple, reference: np.ndarray, other: tuple) -> float:
    """Make `other` what it would be if fetched after `step`, and return the variance it loses.

    Each holds a residual r above G r, and then the columns' products with r above those with
    (G - 2 diag(R)) r. The r of `step` has unit length.
    """
    taken, own = step[0], other[0]
    along = cross = loaded = splat(0.0)
    for a in range(0, reference.size, WIDTH):
        along += load(taken, (0, a)) * load(own, (0, a))
    overlap = total(along)
    for a in range(0, reference.size, WIDTH):
        left = load(own, (0, a)) - overlap * load(taken, (0, a))
        cross += left * load(taken, (1, a))
        loaded += left * load(taken, (0, a)) * load(reference, a)
    _subtract_step(taken, overlap, total(cross), own)
    _subtract_step(step[1], overlap, total(cross) - 2 * total(loaded), other[1])
    return overlap * overlap
