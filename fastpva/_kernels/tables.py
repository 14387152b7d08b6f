"""Contingency tables of one ordinal column against eight others."""

import numpy as np

from .boundary import BOUNDARY, BOUNDARY_ADJUSTED, direction, independence_share
from .jit import helper, inlined, kernel
from .lanes import WIDTH, absolute, add_common_bits, if_less, load, splat, store, tally_as_float

WORD_BITS = 64


@kernel
def pack_planes(
    codes: np.ndarray, first_slots: np.ndarray, panels: tuple, planes: np.ndarray
) -> None:
    """Set one bit per row in planes[first_slots[panel] + a, :, lane] where 1 <= code <= a."""
    bits = np.zeros(planes.shape[0], np.uint64)
    for j in range(panels[0] * WIDTH, min(panels[1] * WIDTH, codes.shape[0])):
        first = first_slots[j // WIDTH]
        slots = first_slots[j // WIDTH + 1] - first
        for word in range(planes.shape[1]):
            start = word * WORD_BITS
            for bit in range(min(WORD_BITS, codes.shape[1] - start)):
                bits[codes[j, np.uint64(start + bit)]] |= np.uint64(1) << np.uint64(bit)
            running = np.uint64(0)
            for a in range(1, slots):
                running |= bits[a]
                bits[a] = 0
                planes[first + a, word, j % WIDTH] = running


@inlined
def count_by_planes(
    planes: np.ndarray, own: tuple, others: int, shape: tuple, cumulative: np.ndarray
) -> None:
    """cumulative[a, b] = rows with x <= a and y <= b, for a and b from 1 up to `shape`."""
    own_slot, lane = np.uint64(own[0]), np.uint64(own[1])
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            tally = splat(0.0)
            for word in range(planes.shape[1]):
                bits = planes[own_slot + np.uint64(a), word, lane]
                tally = add_common_bits(tally, bits, load(planes, (others + b, word, 0)))
            store(cumulative, (a, b, 0), tally_as_float(tally))


@inlined
def cells_from_cumulative(cumulative: np.ndarray, shape: tuple, cells: np.ndarray) -> None:
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            upper = load(cumulative, (a, b, 0)) - load(cumulative, (a, b - 1, 0))
            lower = load(cumulative, (a - 1, b, 0)) - load(cumulative, (a - 1, b - 1, 0))
            store(cells, (a, b, 0), upper - lower)


@helper
def cumulative_from_cells(cells: np.ndarray, shape: tuple, cumulative: np.ndarray) -> None:
    for a in range(1, shape[0] + 1):
        running = splat(0.0)
        for b in range(1, shape[1] + 1):
            running += load(cells, (a, b, 0))
            store(cumulative, (a, b, 0), load(cumulative, (a - 1, b, 0)) + running)


@helper
def count_by_rows(
    codes: np.ndarray, weights: np.ndarray, i: int, first: int, shape: tuple, cells: np.ndarray
) -> None:
    """cells[a, b] = weight of the rows with x = a and y = b. Gaps land in row or column 0."""
    for a in range(shape[0] + 1):
        for b in range(shape[1] + 1):
            store(cells, (a, b, 0), splat(0.0))
    last = codes.shape[0] - 1
    for row in range(weights.size):
        x, weight = codes[np.uint64(i), row], weights[row]
        for lane in range(WIDTH):
            cells[x, codes[np.uint64(min(first + lane, last)), row], lane] += weight


@inlined
def distance_from_boundary(cumulative: np.ndarray, shape: tuple, out: np.ndarray) -> None:
    """Per lane, 0 (up to rounding) exactly when no rows are discordant or none are concordant."""
    whole = load(cumulative, (shape[0], shape[1], 0))
    rising = falling = splat(0.0)
    for a in range(1, shape[0]):
        left = load(cumulative, (a, shape[1], 0))
        for b in range(1, shape[1]):
            right, both = load(cumulative, (shape[0], b, 0)), load(cumulative, (a, b, 0))
            rising += absolute(if_less(left, right, left, right) - both)
            falling += absolute(both - if_less(whole, left + right, left + right - whole, 0.0))
    store(out, 0, if_less(rising, falling, rising, falling) / whole)


@helper
def treat_boundary(
    cells: np.ndarray, lane: int, shape: tuple, rule: int, scratch: np.ndarray
) -> tuple[int, int, bool]:
    """Apply the rule to one lane's table if it is on the boundary.

    Returns its flag, its direction, and whether the two columns match one to one.
    """
    by_row, by_column, lowest, highest = scratch[0], scratch[1], scratch[2], scratch[3]
    first, second = scratch[4], scratch[5]
    for b in range(shape[1] + 1):
        by_column[b] = 0.0
    rows = columns = 0
    first[0] = second[0] = 0.0
    for a in range(1, shape[0] + 1):
        by_row[a] = 0.0
        for b in range(1, shape[1] + 1):
            if cells[a, b, lane] > 0:
                if by_row[a] == 0:
                    lowest[rows] = b
                highest[rows] = b
                by_row[a] += cells[a, b, lane]
                by_column[b] += cells[a, b, lane]
        if by_row[a] > 0:
            rows += 1
            first[rows] = first[rows - 1] + by_row[a]
    sign, one_to_one = direction(lowest, highest, rows)
    if sign == 0:
        return 0, 0, False
    count = first[rows]
    for a in range(rows + 1):
        first[a] /= count
    for b in range(1, shape[1] + 1):
        if by_column[b] > 0:
            columns += 1
            second[columns] = second[columns - 1] + by_column[b] / count
    share = independence_share(rule, first[: rows + 1], second[: columns + 1], sign, count)
    if one_to_one or share == 0:
        return BOUNDARY, sign, one_to_one
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            cells[a, b, lane] += share * (by_row[a] * by_column[b] / count - cells[a, b, lane])
    return BOUNDARY_ADJUSTED, sign, False
