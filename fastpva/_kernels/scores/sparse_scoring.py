"""Scores of sparse columns. Column j is the entries starts[j]:starts[j + 1]."""

import numpy as np

from ..compiling.jit import allocating, kernel
from ..compiling.lanes import WIDTH
from ..compiling.rooms import empty, zeros
from .scoring import RECORDED, STANDARD, score_column


@allocating
def in_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort, by counting where the keys are small counts."""
    largest = 0.0
    for key in keys:
        largest = max(largest, key) if key >= 0 and key == np.rint(key) else np.inf
    if largest > 4 * keys.size:
        return np.argsort(keys, kind="mergesort")
    places = zeros(int(largest) + 2, np.int64)
    for key in keys:
        places[int(key) + 1] += 1
    for k in range(1, places.size):
        places[k] += places[k - 1]
    order = empty(keys.size, np.int64)
    for k in range(keys.size):
        order[places[int(keys[k])]] = k
        places[int(keys[k])] += 1
    return order


@kernel
def score_sparse(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, kind: int,
    levels: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Each entry's score less that of an absent entry, times the root of its row's share.

    A gap has the score 0. `levels` gets each column's number of distinct values.
    """
    whole = weights.sum()
    room = (starts[1:] - starts[:-1]).max() + 2 * WIDTH + 2
    cumulative = zeros(room)
    cuts = zeros(room + WIDTH)
    scores = zeros(room)
    distinct = zeros(room)
    codes = zeros(room, np.int64)
    roots = np.sqrt(weights / whole)
    for j in range(levels.size):
        first = starts[j]
        size = starts[j + 1] - starts[j]
        # The absent entries are sorted as one more, with all their weight. Gaps go last.
        keys = zeros(size + (size < weights.size))
        absent = whole
        for k in range(size):
            keys[k] = np.inf if np.isnan(values[first + k]) else values[first + k]
            absent -= weights[rows[first + k]]
        count = 0
        codes[size] = 0
        for k in in_order(keys):
            if keys[k] < np.inf:
                if count == 0 or keys[k] != distinct[count]:
                    count += 1
                    distinct[count], cumulative[count] = keys[k], cumulative[count - 1]
                cumulative[count] += weights[rows[first + k]] if k < size else max(absent, 0.0)
            codes[k] = count if keys[k] < np.inf else 0
        levels[j] = count
        if count > 1 and kind in (RECORDED, STANDARD):
            unit = max(abs(distinct[1]), abs(distinct[count]))
            mean = 0.0
            variance = 0.0
            for a in range(1, count + 1):
                scores[a] = distinct[a] / unit - distinct[1] / unit
                mean += (cumulative[a] - cumulative[a - 1]) * scores[a] / cumulative[count]
            for a in range(1, count + 1):
                scores[a] -= mean
                variance += (cumulative[a] - cumulative[a - 1]) * scores[a] ** 2 / cumulative[count]
            for a in range(1, count + 1):
                scores[a] *= unit if kind == RECORDED else 1 / np.sqrt(variance)
        else:
            score_column(cumulative, count, kind, cuts, scores)
        for k in range(size):
            out[first + k] = (scores[codes[k]] - scores[codes[size]]) * roots[rows[first + k]]
