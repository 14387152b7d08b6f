"""The products of the rows of coded columns, with one addition for a whole group of columns.

A few columns with few levels show few *patterns* of codes. What the group adds to a row's products
depends only on the row's pattern, so it is worked out once for each pattern and then fetched.
"""

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, get, put, splat
from ..compiling.rooms import empty, zeros
from .look_up import Coded, look_up

# A block has a group for each byte of a word, which holds one row's patterns.
GROUPS = 8
# Each row's products are summed with this many rows at a time.
_BAND = 2 * WIDTH
# With more, a block's sums would not stay in the first-level cache.
MOST_PATTERNS = 36


@helper
def _find_patterns(codes: np.ndarray, levels: int, together: int, words: np.ndarray) -> None:
    """Into zeros, [block, row]. A group's first column gives the lowest digit."""
    for j in range(len(codes)):
        group, digit = divmod(j, together)
        block, byte = divmod(group, GROUPS)
        unit = np.uint32(levels**digit)
        shift = np.uint64(8 * byte)
        for row in range(codes.shape[1]):
            words[block, row] += np.uint64(unit * codes[j, row]) << shift


@helper
def _sum_patterns(
    tables: np.ndarray, scores: np.ndarray, columns: tuple[int, int], sums: np.ndarray, place: int
) -> None:
    """For each pattern of some columns, the sum of its scores times those in a band of rows."""
    put(sums, place, splat(0.0))
    put(sums, place + 1, splat(0.0))
    known = 2
    for j in range(columns[0], columns[1]):
        low = get(scores, 2 * j)
        high = get(scores, 2 * j + 1)
        # Level 0 comes last, because it writes over the sums that the others start from.
        for level in range(tables.shape[1] - 1, -1, -1):
            score = tables[np.uint64(j), level]
            for earlier in range(place, place + known, 2):
                low_sum = get(sums, earlier) + score * low
                high_sum = get(sums, earlier + 1) + score * high
                put(sums, earlier + level * known, low_sum)
                put(sums, earlier + level * known + 1, high_sum)
        known *= tables.shape[1]


@helper
def _add_by_pattern(words: np.ndarray, sums: np.ndarray, band: np.ndarray) -> None:
    for row in range(words.size):
        # Shifts are quicker than reading each byte, as the processor is busy reading the sums.
        word = np.int64(words[row])
        low = get(band, 2 * row)
        high = get(band, 2 * row + 1)
        for group in range(GROUPS):
            place = 2 * (group * MOST_PATTERNS + (word >> 8 * group & 0xFF))
            low += get(sums, place)
            high += get(sums, place + 1)
        put(band, 2 * row, low)
        put(band, 2 * row + 1, high)


@kernel
def add_row_products(coded: Coded, tables: np.ndarray, together: int, out: np.ndarray) -> None:
    """The upper triangle of out += A'B, for groups of so many columns `together`.

    B is `coded`. A has its codes and factors, and these `tables`, which are not filled out.
    """
    codes, _, factors = coded
    count, depth = codes.shape
    words = zeros((-(-count // (GROUPS * together)), depth), np.uint64)
    _find_patterns(codes, tables.shape[1], together, words)
    scores = zeros(count * _BAND)
    sums = empty(GROUPS * MOST_PATTERNS * _BAND)
    band = zeros((depth, _BAND))
    for start in range(0, depth, _BAND):
        stop = min(start + _BAND, depth)
        for j in range(count):
            look_up(coded, j, start, stop - start, scores, j * _BAND)
        for block in range(len(words)):
            for group in range(GROUPS):
                first = (block * GROUPS + group) * together
                columns = first, min(first + together, count)
                _sum_patterns(tables, scores, columns, sums, 2 * group * MOST_PATTERNS)
            _add_by_pattern(words[block, :stop], sums, band)
        for row in range(stop):
            target = out[row, start:stop]
            for lane in range(target.size):
                target[lane] += factors[row] * band[row, lane]
                band[row, lane] = 0.0
