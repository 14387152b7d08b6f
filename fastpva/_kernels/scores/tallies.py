"""Each column's distinct values with their weights, for rows that come a part at a time.

Column j has the *knots* starts[j]:starts[j + 1], in rising order. A knot has a value, the weight on
that value, and the weight that is *spread* between it and the knot before. Nothing is spread until
a column has too many knots and is thinned.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH
from ..compiling.rooms import zeros
from .scoring import along_lines, score_column
from .sparse_scoring import in_order

# A knot with this many times the usual weight keeps its neighbours, so that no value is scored by a
# line that leads to it.
_HEAVY = 4


class Knots(NamedTuple):
    starts: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    spread: np.ndarray


@kernel
def tally_sparse(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, out: Knots
) -> None:
    """`out` is zeros, with room for a knot for each entry and each column. A gap is left out."""
    whole = weights.sum()
    count = 0
    for j in range(starts.size - 1):
        first = starts[j]
        size = starts[j + 1] - first
        # The absent entries are sorted as one more, with all their weight.
        keys = zeros(size + (size < weights.size))
        absent = whole
        for k in range(size):
            keys[k] = np.inf if np.isnan(values[first + k]) else values[first + k]
            absent -= weights[rows[first + k]]
        for k in in_order(keys):
            if keys[k] < np.inf:
                count += count == out.starts[j] or keys[k] != out.values[count - 1]
                out.values[count - 1] = keys[k]
                out.weights[count - 1] += weights[rows[first + k]] if k < size else max(absent, 0.0)
        out.starts[j + 1] = count


@helper
def _spread_between(knots: Knots, j: int, k: int, low: float, high: float) -> float:
    """Of the weight that is spread before knot k, the part from `low` to `high`."""
    if k == knots.starts[j] or k == knots.starts[j + 1] or not knots.spread[k]:
        return 0.0
    length = 0.5 * knots.values[k] - 0.5 * knots.values[k - 1]
    return knots.spread[k] * ((0.5 * high - 0.5 * low) / length)


@kernel
def merge(first: Knots, second: Knots, out: Knots) -> None:
    count = 0
    for j in range(out.starts.size - 1):
        a = first.starts[j]
        b = second.starts[j]
        last = -np.inf
        while a < first.starts[j + 1] or b < second.starts[j + 1]:
            x = first.values[a] if a < first.starts[j + 1] else np.inf
            y = second.values[b] if b < second.starts[j + 1] else np.inf
            value = min(x, y)
            out.values[count] = value
            out.spread[count] = _spread_between(first, j, a, last, value)
            out.spread[count] += _spread_between(second, j, b, last, value)
            out.weights[count] = first.weights[a] if x == value else 0.0
            out.weights[count] += second.weights[b] if y == value else 0.0
            a += x == value
            b += y == value
            last = value
            count += 1
        out.starts[j + 1] = count


@helper
def _mark(share: float, marks: int) -> int:
    """Marks are closest in the tails, where normal scores are steepest."""
    return int(marks * math.acos(max(1 - 2 * share, -1.0)) / math.pi)


@kernel
def thin(knots: Knots, most: int, out: Knots) -> None:
    """A column with over `most` knots keeps those that pass a mark, and its ends."""
    marks = most // 2
    count = 0
    for j in range(out.starts.size - 1):
        first = knots.starts[j]
        last = knots.starts[j + 1] - 1
        whole = knots.weights[first : last + 1].sum() + knots.spread[first : last + 1].sum()
        heavy = _HEAVY * whole / most
        below = dropped = 0.0
        passed = 0
        for k in range(first, last + 1):
            below += knots.spread[k] + knots.weights[k]
            dropped += knots.spread[k]
            is_kept = last - first < most or k in (first, last)
            if not is_kept:
                nearby = max(knots.weights[k - 1], knots.weights[k], knots.weights[k + 1])
                is_kept = nearby > heavy or _mark(below / whole, marks) > passed
            if is_kept:
                out.values[count] = knots.values[k]
                out.weights[count] = knots.weights[k]
                out.spread[count] = dropped
                passed = _mark(below / whole, marks)
                dropped = 0.0
                count += 1
            else:
                dropped += knots.weights[k]
        out.starts[j + 1] = count


@kernel
def score_knots(knots: Knots, kind: int, out: np.ndarray) -> None:
    """What is spread before a knot counts as a level of its own."""
    starts = knots.starts
    room = 2 * (starts[1:] - starts[:-1]).max() + 3 * WIDTH
    cumulative = zeros(room)
    cuts = zeros(room)
    scores = zeros(room)
    for j in range(starts.size - 1):
        count = 0
        for k in range(starts[j], starts[j + 1]):
            if knots.spread[k]:
                count += 1
                cumulative[count] = cumulative[count - 1] + knots.spread[k]
            count += 1
            cumulative[count] = cumulative[count - 1] + knots.weights[k]
        score_column(cumulative, count, kind, cuts, scores)
        count = 0
        for k in range(starts[j], starts[j + 1]):
            count += 2 if knots.spread[k] else 1
            out[k] = scores[count]


@kernel
def score_values(
    knots: Knots, scores: np.ndarray, starts: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    """By straight lines between the knots, flat beyond. Column j has points[starts[j]:...].

    A gap gets 0.
    """
    for j in range(starts.size - 1):
        xs = knots.values[knots.starts[j] : knots.starts[j + 1]]
        ys = scores[knots.starts[j] : knots.starts[j + 1]]
        for k in range(starts[j], starts[j + 1]):
            is_gap = np.isnan(points[k]) or xs.size == 0
            out[k] = 0.0 if is_gap else along_lines(xs, ys, points[k])
