"""Sums of each column's standard values over the rows that lack another, in narrow arithmetic."""

import math

import numpy as np

from ..compiling.jit import kernel
from ..compiling.rooms import empty, zeros
from .sums import Lists

# A table's entries lie within this of 0, so a sum of `_TERMS` of them fits in 16 bits.
STEPS = 120
_TERMS = 256


@kernel
def fill_table(values: np.ndarray, masses: np.ndarray, furthest: float, out: np.ndarray) -> None:
    """out[r, j] = masses[r] * z / furthest * STEPS, rounded, for masses of at most 1.

    z is the standard value of values[r, j], held within `furthest`, or 0 in a gap.
    """
    count = values.shape[1]
    lowest = empty(count)
    highest = empty(count)
    for j in range(count):
        lowest[j] = np.inf
        highest[j] = -np.inf
    for line in values:
        for j in range(count):
            lowest[j] = line[j] if line[j] < lowest[j] else lowest[j]
            highest[j] = line[j] if line[j] > highest[j] else highest[j]
    # Values are first put between 0 and 1, where their squares stay in range.
    scales = empty(count)
    for j in range(count):
        scales[j] = 1 / (highest[j] - lowest[j])
    mass = zeros(count)
    means = zeros(count)
    squares = zeros(count)
    for r in range(len(values)):
        for j in range(count):
            x = (values[r, j] - lowest[j]) * scales[j]
            weight = masses[r] if x == x else 0.0
            x = x if x == x else 0.0
            mass[j] += weight
            means[j] += weight * x
            squares[j] += weight * x * x
    for j in range(count):
        mean = means[j] / mass[j]
        means[j] = lowest[j] + mean / scales[j]
        scales[j] /= math.sqrt(squares[j] / mass[j] - mean * mean)
    for r in range(len(values)):
        factor = masses[r] * STEPS / furthest
        for j in range(count):
            z = (values[r, j] - means[j]) * scales[j]
            z = z if z == z else 0.0
            z = z if z < furthest else furthest
            z = z if z > -furthest else -furthest
            out[r, j] = np.int32(np.rint(z * factor))


@kernel
def largest_shifts(
    lists: Lists, shares: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:  # fmt: skip
    """out[i] = the largest, over the columns j, of |s - shares[i] * the sum of table[:, j]|.

    s is the sum of table[r, j] over the rows r that item i lists, with that share of the mass.
    """
    starts, rows, _ = lists
    count = table.shape[1]
    whole = zeros(count, np.float32)
    for line in table:
        for j in range(count):
            whole[j] += line[j]
    narrow = empty(count, np.int16)
    sums = empty(count, np.int32)
    for i in range(out.size):
        share = np.float32(shares[i])
        for j in range(count):
            sums[j] = -np.int32(share * whole[j])
        for first in range(starts[i], starts[i + 1], _TERMS):
            narrow[:] = 0
            for entry in range(first, min(first + _TERMS, starts[i + 1])):
                row = np.uint64(rows[np.uint64(entry)])
                for j in range(count):
                    narrow[j] += table[row, j]
            for j in range(count):
                sums[j] += narrow[j]
        largest = np.int32(0)
        for j in range(count):
            largest = max(largest, np.int32(abs(sums[j])))
        out[i] = largest
