"""Summaries of a column in which no one person can be made out."""

import math

import numpy as np

from ..._tolerances import HEAD_COUNT_ROUNDING, LONGEST_SCALE
from ..compiling.jit import allocating, helper, kernel
from ..compiling.rooms import empty

# Whatever is kept rests on at least this many people.
FEWEST_PEOPLE = 5
# A value that this share of the people have, such as a cap, is nobody's own.
_COMMON = 0.1
# A column rests on too few if the four who stand out most hold this share of its variation.
_NEARLY_ALL = 0.99
# An end lies this far out toward the furthest value. Further in, predictions lose their tails.
_OUTWARD = 0.94
_MOST_SPREADS = 2
_ENOUGH = FEWEST_PEOPLE - HEAD_COUNT_ROUNDING


@helper
def _mark_shared(
    values: np.ndarray, people: np.ndarray, is_coded: bool, is_shared: np.ndarray
) -> None:  # fmt: skip
    """The levels that may be kept as they are."""
    is_whole = True
    everyone = 0.0
    for k in range(values.size):
        is_whole = is_whole and values[k] == np.floor(values[k])
        everyone += people[k]
    least = _ENOUGH if values.size <= LONGEST_SCALE else max(_ENOUGH, _COMMON * everyone)
    for k in range(values.size):
        is_answer = is_coded or (is_whole and abs(values[k]) <= LONGEST_SCALE)
        is_shared[k] = is_answer or people[k] >= least


@allocating
def _near_end(run: np.ndarray, is_rounded: bool) -> float:
    """A little inside the first of a run, toward the mean of the next four.

    A value that stands out is first drawn in, to within twice the spread of the next nine.
    """
    others = run[1:FEWEST_PEOPLE]
    if not others.size:
        return run[0]
    # Halves keep the difference of two huge values finite.
    centre = (others / others.size).sum()
    half_step = 0.5 * run[0] - 0.5 * centre
    spread = abs(0.5 * run[1] - 0.5 * run[min(2 * FEWEST_PEOPLE, run.size) - 1])
    half_step = math.copysign(min(abs(half_step), _MOST_SPREADS * spread), half_step)
    end = centre + _OUTWARD * half_step + _OUTWARD * half_step
    if not (is_rounded and half_step):
        return end
    # Unrounded, it and the mean of its bin would be two equations for the furthest value.
    unit = 2.0 ** np.floor(np.log2(abs(half_step) / 4))
    return (np.floor(end / unit) if half_step > 0 else np.ceil(end / unit)) * unit


@helper
def _add_knot(x: np.ndarray, y: np.ndarray, count: int, value: float, score: float) -> int:
    if count and not (value > x[count] and score > y[count]):
        return count
    x[count + 1] = value
    y[count + 1] = score
    return count + 1


@helper
def _add_bins(
    values: np.ndarray, scores: np.ndarray, people: np.ndarray, step: float, x: np.ndarray,
    y: np.ndarray, count: int,
) -> int:  # fmt: skip
    """A knot at the means of each bin of a run. A bin spans a `step` of the scores or more."""
    first = 0
    inside = 0.0
    left = people.sum()
    for k in range(values.size):
        inside += people[k]
        left -= people[k]
        is_full = inside >= _ENOUGH and scores[k] - scores[first] >= step
        if (is_full and left >= _ENOUGH) or k == values.size - 1:
            value = score = 0.0
            for level in range(first, k + 1):
                value += people[level] / inside * values[level]
                score += people[level] / inside * scores[level]
            count = _add_knot(x, y, count, value, score)
            first = k + 1
            inside = 0.0
    return count


@kernel
def fit_grids(
    codes: np.ndarray, level_values: np.ndarray, level_scores: np.ndarray, levels: np.ndarray,
    heads: np.ndarray, is_coded: np.ndarray, bins: int, x: np.ndarray, y: np.ndarray,
    counts: np.ndarray, is_pooled: np.ndarray, is_own: np.ndarray,
) -> None:  # fmt: skip
    """Write a coarse map from values to scores, to places 1 to counts[j] of `x` and `y`.

    Shared values are knots. The runs between them are pooled, or left out if they are too short.
    Where that leaves no map, it is the exact one, and `is_own`. `heads` is each row's people.
    `is_pooled` says whether the first run is, whether any is, and whether the last is.
    """
    tally = empty(level_values.shape[1])
    marks = empty(level_values.shape[1], np.bool_)
    for j in range(len(codes)):
        size = levels[j]
        tally[: size + 1] = 0
        for a in range(heads.size):
            tally[codes[j, a]] += heads[a]
        values = level_values[j, 1 : size + 1]
        scores = level_scores[j, 1 : size + 1]
        people = tally[1 : size + 1]
        _mark_shared(values, people, is_coded[j], marks)
        count = start = 0
        while start < size:
            stop = start + 1
            while stop < size and not (marks[start] or marks[stop]):
                stop += 1
            run = values[start:stop], scores[start:stop], people[start:stop]
            if marks[start]:
                count = _add_knot(x[j], y[j], count, values[start], scores[start])
            elif run[2].sum() >= _ENOUGH:
                is_pooled[j, 1] = True
                if start == 0:
                    is_pooled[j, 0] = True
                    value = _near_end(run[0], True)
                    score = _near_end(run[1], False)
                    count = _add_knot(x[j], y[j], count, value, score)
                step = (scores[-1] - scores[0]) / bins
                count = _add_bins(*run, step, x[j], y[j], count)
                if stop == size:
                    is_pooled[j, 2] = True
                    value = _near_end(run[0][::-1], True)
                    score = _near_end(run[1][::-1], False)
                    count = _add_knot(x[j], y[j], count, value, score)
            start = stop
        if count < min(size, 2):
            is_own[j], count = True, min(size, x.shape[1] - 1)
            for k in range(count):
                place = k * (size - 1) // max(count - 1, 1)
                x[j, k + 1], y[j, k + 1] = values[place], scores[place]
        counts[j] = count


@helper
def _keep_if_larger(rising: np.ndarray, value: float) -> None:
    for k in range(rising.size):
        if value <= rising[k]:
            return
        is_last = k + 1 == rising.size or value <= rising[k + 1]
        rising[k] = value if is_last else rising[k + 1]


@kernel
def find_thin(
    scores: np.ndarray, shares: np.ndarray, person: np.ndarray, copies: np.ndarray,
    is_thin: np.ndarray,
) -> None:  # fmt: skip
    """Whether four people hold nearly all of a column's squares about its most ordinary value.

    `person` is each row's, and `copies` is how many people each of those stands for.
    """
    squares = empty(copies.size)
    largest = empty(FEWEST_PEOPLE - 1)
    for j in range(len(scores)):
        centre = np.inf
        for score in scores[j]:
            centre = score if abs(score) < abs(centre) else centre
        squares[:] = 0
        for a in range(shares.size):
            if not np.isnan(scores[j, a]):
                squares[person[a]] += shares[a] * (scores[j, a] - centre) ** 2
        largest[:] = 0
        for k in range(copies.size):
            if squares[k] > largest[0]:
                for _ in range(int(min(copies[k], largest.size))):
                    _keep_if_larger(largest, squares[k] / copies[k])
        is_thin[j] = largest.sum() >= _NEARLY_ALL * squares.sum()
