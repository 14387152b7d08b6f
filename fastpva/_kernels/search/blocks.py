"""The small matrices among the columns of each of many sets."""

import math

import numpy as np

from ..._tolerances import EXHAUSTED_FUNCTION
from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, get, put, splat, total
from ..compiling.rooms import empty, zeros
from .rounds import LUCK, NORM, VARIANCE


@kernel
def whiten_each(blocks: np.ndarray, initial: np.ndarray, noise: float, out: np.ndarray) -> None:
    """Into zeros, by elimination. The column with the largest share left goes next."""
    size = initial.shape[1]
    parts = -(-2 * size // WIDTH)
    # Each row holds what is left of the block, and then its mixture of the first rows.
    rows = zeros((size, parts * WIDTH))
    per_share = empty(size)
    for s in range(len(blocks)):
        for i in range(size):
            per_share[i] = 1 / initial[s, i] if initial[s, i] > 0 else 1.0
            for j in range(size):
                rows[i, j] = blocks[s, i, j] + noise * (i == j)
                rows[i, np.uint64(size + j)] = i == j
        for direction in range(size):
            pivot = -1
            most = EXHAUSTED_FUNCTION
            for i in range(size):
                share = rows[i, i] * per_share[i]
                pivot = i if share > most else pivot
                most = max(most, share)
            if pivot < 0:
                break
            per_share[pivot] = 0.0
            own = np.uint64(pivot)
            inverse = 1 / rows[own, own]
            scale = math.sqrt(inverse)
            for j in range(size):
                out[s, direction, j] = scale * rows[own, np.uint64(size + j)]
            for i in range(size):
                slope = rows[i, own] * inverse if per_share[i] else 0.0
                for part in range(parts):
                    place = i * parts + part
                    put(rows, place, get(rows, place) - slope * get(rows, pivot * parts + part))


@kernel
def follow_blocks(effects: np.ndarray, members: np.ndarray, forms: np.ndarray) -> None:
    """`rounds.follow` for [form, set, place, place], through effects of [step, form, column].

    WIDTH sets are worked on side by side.
    """
    steps, count, _ = effects.shape
    size = members.shape[1]
    own = zeros((count, size, steps, WIDTH))
    changes = empty(WIDTH)
    for first in range(0, len(members), WIDTH):
        lanes = min(WIDTH, len(members) - first)
        for lane in range(lanes):
            for i in range(size):
                column = np.uint64(members[first + lane, i])
                for step in range(steps):
                    for form in range(count):
                        own[form, i, step, lane] = effects[step, form, column]
        for form in range(count):
            half = -0.5 if form == VARIANCE else 0.5
            for i in range(size):
                for j in range(i + 1):
                    one_way = other_way = splat(0.0)
                    for step in range(steps):
                        at_i = i * steps + step
                        at_j = j * steps + step
                        one_way += get(own, at_i) * get(own, form * size * steps + at_j)
                        other_way += get(own, at_j) * get(own, form * size * steps + at_i)
                    put(changes, 0, half * (one_way + other_way))
                    for lane in range(lanes):
                        s = np.uint64(first + lane)
                        forms[form, s, j, i] = forms[form, s, i, j] = (
                            forms[form, s, i, j] + changes[lane]
                        )


@helper
def _eliminate(form: np.ndarray, last: int, slopes: np.ndarray) -> None:
    """The lower triangle of a form, once each column loses its slope times the `last`."""
    size = len(form)
    half_corner = 0.5 * get(form, last * size + last)
    for i in range(last):
        slope = get(slopes, i)
        edge = get(form, last * size + i) - slope * half_corner
        put(form, last * size + i, edge)
        for j in range(i + 1):
            change = slope * get(form, last * size + j) + edge * get(slopes, j)
            put(form, i * size + j, get(form, i * size + j) - change)


@kernel
def trace_ratios(forms: np.ndarray, noise: float, out: np.ndarray) -> None:
    """out[form, set] = tr(Q (R + noise I)^-1), for the blocks R of VARIANCE and Q of the others.

    WIDTH sets are eliminated side by side, so all in one order. That is safe only with some noise.
    """
    count, sets, size, _ = forms.shape
    own = empty((count, size, size, WIDTH))
    slopes = empty((size, WIDTH))
    sums = empty((count, WIDTH))
    for first in range(0, sets, WIDTH):
        for lane in range(WIDTH):
            s = np.uint64(min(first + lane, sets - 1))
            for form in range(count):
                sums[form, lane] = 0.0
                for i in range(size):
                    for j in range(i + 1):
                        own[form, i, j, lane] = forms[form, s, i, j]
        for last in range(size - 1, -1, -1):
            pivots = last * size
            inverse = 1 / (get(own, pivots + last) + noise)
            for i in range(last):
                slope = get(own, pivots + i) * inverse
                put(slopes, i, slope)
                for j in range(i + 1):
                    put(own, i * size + j, get(own, i * size + j) - slope * get(own, pivots + j))
            for form in range(NORM, count):
                _eliminate(own[form], last, slopes)
                put(sums, form, get(sums, form) + get(own[form], pivots + last) * inverse)
        for form in range(NORM, count):
            for lane in range(min(WIDTH, sets - first)):
                out[form, first + lane] = sums[form, lane]


@kernel
def sum_blocks(
    residuals: np.ndarray, partners: np.ndarray, halves: np.ndarray, shares: np.ndarray,
    forms: np.ndarray,
) -> None:  # fmt: skip
    """[form, set, place, place], from [set, place, row]. The rows are a multiple of WIDTH.

    VARIANCE is residuals . partners, and NORM the symmetric part of residuals . halves.
    """
    sets, size, depth = residuals.shape
    for s in range(sets):
        for i in range(size):
            own = residuals[s, i]
            own_half = halves[s, i]
            for j in range(i + 1):
                other = residuals[s, j]
                partner = partners[s, j]
                half = halves[s, j]
                variance = one_way = other_way = luck = splat(0.0)
                for k in range(depth // WIDTH):
                    left = get(own, k)
                    right = get(other, k)
                    variance += left * get(partner, k)
                    one_way += left * get(half, k)
                    other_way += right * get(own_half, k)
                    luck += left * right * get(shares, k)
                forms[VARIANCE, s, i, j] = forms[VARIANCE, s, j, i] = total(variance)
                forms[NORM, s, i, j] = forms[NORM, s, j, i] = total(one_way + other_way) / 2
                forms[LUCK, s, i, j] = forms[LUCK, s, j, i] = total(luck)
