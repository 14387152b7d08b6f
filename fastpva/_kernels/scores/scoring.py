"""Scores for a column's levels, and for new values between them.

Tables have one row per column, with the levels from place 1 on, as their codes are.
"""

import math

import numpy as np

from ..._tolerances import NARROW_LEVEL
from ..compiling.jit import borrowing, helper, inlined, kernel
from ..compiling.lanes import WIDTH, if_less, load, store
from ..gaussian.normal import density, quantile
from .levels import accumulate

EXPECTED_NORMAL, RANK, NORMAL_RANK, RECORDED, STANDARD = range(5)

# The quantile of 1e-16. A weight too small to move a share still gets a score in the range.
_FURTHEST = 8.2


@helper
def _fill_cuts(cumulative: np.ndarray, count: int, cuts: np.ndarray) -> None:
    for a in range(0, count + 1, WIDTH):
        cut = quantile(load(cumulative, a) / cumulative[count])
        cut = if_less(_FURTHEST, cut, _FURTHEST, if_less(cut, -_FURTHEST, -_FURTHEST, cut))
        store(cuts, a, cut)


@helper
def _expected_normal(cumulative: np.ndarray, count: int, cuts: np.ndarray, out: np.ndarray) -> None:
    """The mean of a standard normal over each level."""
    _fill_cuts(cumulative, count, cuts)
    for a in range(0, count, WIDTH):
        lower = load(cuts, a)
        upper = load(cuts, a + 1)
        share = (load(cumulative, a + 1) - load(cumulative, a)) / cumulative[count]
        mean = (density(lower) - density(upper)) / share
        store(out, a + 1, if_less(upper - lower, NARROW_LEVEL, 0.5 * (lower + upper), mean))


@helper
def _standard_ranks(cumulative: np.ndarray, count: int, as_normal: bool, out: np.ndarray) -> None:
    whole = cumulative[count]
    mean = 0.0
    variance = 0.0
    for a in range(0, count, WIDTH):
        share = 0.5 * (load(cumulative, a) + load(cumulative, a + 1) + 1) / (whole + 1)
        store(out, a + 1, quantile(share) if as_normal else share)
    for a in range(1, count + 1):
        mean += (cumulative[a] - cumulative[a - 1]) * out[a] / whole
    for a in range(1, count + 1):
        distance = out[a] - mean
        variance += (cumulative[a] - cumulative[a - 1]) * (distance * distance) / whole
    for a in range(1, count + 1):
        out[a] = (out[a] - mean) / np.sqrt(variance)


@helper
def score_column(
    cumulative: np.ndarray, count: int, kind: int | None, cuts: np.ndarray, out: np.ndarray
) -> None:
    """A `kind` of None means EXPECTED_NORMAL, with no other kind compiled."""
    if count < 2:
        out[1] = 0.0
    elif kind is None or kind == EXPECTED_NORMAL:
        _expected_normal(cumulative, count, cuts, out)
    else:
        _standard_ranks(cumulative, count, kind == NORMAL_RANK, out)


@inlined
def _score_levels(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, kind: int | None,
    cumulative: np.ndarray, scores: np.ndarray, cuts: np.ndarray,
) -> None:  # fmt: skip
    for j in range(codes.shape[0]):
        count = levels[j]
        accumulate(codes[j], count, weights, cumulative[j])
        # Columns without ties all have the same scores.
        repeats = j > 0 and levels[j - 1] == count
        for a in range(count + 1 if repeats else 0):
            repeats &= cumulative[j, a] == cumulative[j - 1, a]
        if repeats:
            for a in range(count + 1):
                scores[j, a] = scores[j - 1, a]
        else:
            score_column(cumulative[j], count, kind, cuts, scores[j])


@borrowing
@kernel
def score_levels(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, cumulative: np.ndarray,
    scores: np.ndarray, cuts: np.ndarray,
) -> None:  # fmt: skip
    """Fill tables of cumulative weights and scores, which have WIDTH + 1 places to spare.

    For a level between the normal quantiles a and b, the expected normal score is
    (phi(a) - phi(b)) / (Phi(b) - Phi(a)). `cuts` is room for a table's row and WIDTH more.
    """
    _score_levels(codes, levels, weights, None, cumulative, scores, cuts)


@borrowing
@kernel
def rank_levels(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, cumulative: np.ndarray,
    scores: np.ndarray, cuts: np.ndarray, kind: int,
) -> None:  # fmt: skip
    """`score_levels` for the kinds that are made from ranks."""
    _score_levels(codes, levels, weights, kind, cumulative, scores, cuts)


@borrowing
@kernel
def look_up(
    codes: np.ndarray, table: np.ndarray, gap: float, factors: np.ndarray, out: np.ndarray
) -> None:
    """Each row's entry in its column's table, or `gap`, times the row's factor."""
    for j in range(codes.shape[0]):
        column = codes[j]
        entries = table[j]
        target = out[j]
        entries[0] = gap
        for row in range(column.size):
            target[row] = entries[column[row]] * factors[row]


@kernel
def tabulate(codes: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    """The value that each level stands for."""
    for j in range(codes.shape[0]):
        for row in range(codes.shape[1]):
            table[j, codes[j, row]] = values[j, row]


@inlined
def along_lines(xs: np.ndarray, ys: np.ndarray, x: float) -> float:
    """Straight lines through some points, and flat beyond them."""
    low = 0
    left = xs.size
    # The compiler gives this form no branches, which would be taken at random.
    while left > 1:
        half = left >> 1
        low += half * (xs[np.uint64(low + half)] <= x)
        left -= half
    if x <= xs[low] or low == xs.size - 1:
        return ys[low]
    # Halving keeps the difference of two huge values finite.
    part = (0.5 * x - 0.5 * xs[low]) / (0.5 * xs[low + 1] - 0.5 * xs[low])
    return min(max((1 - part) * ys[low] + part * ys[low + 1], ys[low]), ys[low + 1])


@kernel
def interpolate(
    known: np.ndarray, wanted: np.ndarray, counts: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    """`along_lines` through places 1 to counts[j] of two tables. NaN stays."""
    for j in range(points.shape[0]):
        xs = known[j, 1 : counts[j] + 1]
        ys = wanted[j, 1 : counts[j] + 1]
        for row in range(points.shape[1]):
            x = points[j, row]
            if np.isnan(x) or xs.size == 0:
                out[j, row] = np.nan
            else:
                out[j, row] = ys[0] if x <= xs[0] else along_lines(xs, ys, x)


@kernel
def means_and_deviations(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Of each row of `values`, gaps aside. A constant row gets a deviation of exactly 0."""
    for j in range(values.shape[0]):
        column = values[j]
        lowest = np.inf
        highest = -np.inf
        for x in column:
            lowest = x if x < lowest else lowest
            highest = x if x > highest else highest
        if not lowest < highest:
            out[0, j] = lowest if lowest == highest else np.nan
            out[1, j] = 0.0
            continue
        # A power of two scales exactly, and keeps squares from overflowing or vanishing.
        inverse = math.ldexp(1.0, -max(math.frexp(highest / 2 - lowest / 2)[1], -1000))
        mass = first = second = 0.0
        for row in range(column.size):
            if not np.isnan(column[row]):
                mass += weights[row]
                first += weights[row] * (column[row] * inverse - lowest * inverse)
        for row in range(column.size):
            if not np.isnan(column[row]):
                second += (
                    weights[row] * (column[row] * inverse - lowest * inverse - first / mass) ** 2
                )
        out[0, j], out[1, j] = lowest + first / mass / inverse, math.sqrt(second / mass) / inverse


@kernel
def write_lines(
    values: np.ndarray, origins: np.ndarray, slopes: np.ndarray, gap: float, factors: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """(value - origin) * slope, or `gap`, times the row's factor."""
    for j in range(values.shape[0]):
        column = values[j]
        target = out[j]
        origin = origins[j]
        slope = slopes[j]
        for row in range(column.size):
            x = column[row]
            target[row] = (gap if np.isnan(x) else (x - origin) * slope) * factors[row]
