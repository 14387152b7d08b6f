"""Columns as level codes: 1 for the lowest value, 2 for the next, and 0 for a gap."""

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, load, store
from ..compiling.rooms import zeros
from ..gaussian.normal import quantile

NEEDS_SORTING = -1
# Whole numbers within this range are coded by counting.
_COUNTING_RANGE = 1024


@kernel
def code_by_counting(values: np.ndarray, codes: np.ndarray, levels: np.ndarray) -> None:
    """Code the columns of whole numbers near each other, and mark the rest NEEDS_SORTING."""
    code_of = zeros(2 * _COUNTING_RANGE + 1, np.uint32)
    for j in range(values.shape[0]):
        column = values[j]
        out = codes[j]
        origin = 0.0
        counted = True
        for value in column:
            if not np.isnan(value):
                origin = value
                break
        lowest = highest = _COUNTING_RANGE
        for row in range(column.size):
            value = column[row]
            if np.isnan(value):
                out[row] = 0
                continue
            if not (abs(value - origin) < _COUNTING_RANGE and value == np.rint(value)):
                counted = False
                break
            slot = int(value - origin) + _COUNTING_RANGE
            out[row] = slot
            code_of[np.uint64(slot)] = 1
            lowest = min(lowest, slot)
            highest = max(highest, slot)
        found = 0
        for slot in range(lowest, highest + 1):
            found += code_of[slot]
            code_of[slot] = found
        if counted:
            for row in range(column.size):
                out[row] = code_of[out[row]]
        levels[j] = found if counted else NEEDS_SORTING
        for slot in range(lowest, highest + 1):
            code_of[slot] = 0


@kernel
def code_sorted(
    values: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    codes: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Code columns from their sort order, into the rows `targets`. A gap is +inf here."""
    for j in range(values.shape[0]):
        column = values[j]
        out = codes[targets[j]]
        level = 0
        previous = -np.inf
        for position in range(column.size):
            row = np.uint64(order[j, position])
            value = column[row]
            if value == np.inf:
                out[row] = 0
            else:
                level += value != previous
                out[row] = level
                previous = value
        levels[targets[j]] = level


@helper
def accumulate(codes: np.ndarray, levels: int, weights: np.ndarray, out: np.ndarray) -> float:
    """Set out[a] to the weight of the rows in levels 1 to a, and return the whole."""
    for a in range(levels + 1):
        out[a] = 0.0
    for row in range(codes.size):
        out[codes[row]] += weights[row]
    out[0] = running = 0.0
    for a in range(1, levels + 1):
        running += out[a]
        out[a] = running
    return running


@kernel
def cumulative_weights(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """`accumulate` for each column, carried on flat to the end of its row of `out`."""
    for j in range(codes.shape[0]):
        whole = accumulate(codes[j], levels[j], weights, out[j])
        for a in range(levels[j], out.shape[1]):
            out[j, a] = whole


@kernel
def average_ranks(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, as_normal: bool, out: np.ndarray
) -> None:
    """Average ranks, or with `as_normal` the normal quantiles of rank / (n + 1).

    A level's rank = the weight of the lower levels + (its own + 1) / 2.
    """
    score = np.full(codes.shape[1] + WIDTH + 1, 0.5)
    for j in range(codes.shape[0]):
        column = codes[j]
        count = levels[j]
        whole = accumulate(column, count, weights, score)
        for a in range(count, 0, -1):
            score[a] = 0.5 * (score[a - 1] + score[a] + 1)
        if as_normal:
            for a in range(1, count + 1, WIDTH):
                store(score, a, quantile(load(score, a) / (whole + 1)))
        score[0] = np.nan
        for row in range(column.size):
            out[j, row] = score[column[row]]
