"""Exact inner products of columns of small whole numbers, four rows to a 32-bit word.

The columns are held in panels, [panel, word, column of the panel]. A panel has 2 WIDE columns where
the processor multiplies bytes in one instruction, and otherwise 2 WIDTH.
"""

from typing import Any

import numpy as np

from ..compiling.byte_lanes import add_bytes, add_bytes_in_halves
from ..compiling.jit import inlined, kernel
from ..compiling.lanes import WIDE, WIDTH, get, get_wide, put, put_wide, splat, splat_wide
from ..compiling.rooms import empty, zeros

MOST_CODE = 127
ROWS_PER_WORD = 4
# Columns whose sums with a panel stay in registers. It divides the width of either panel.
_COLUMNS = 4
# Words that are summed in 32 bits, which holds 33,000 words of the largest codes.
_WORDS = 512
# Half of such a sum fits in 16 bits, if no code is larger than this.
_MOST_SMALL_CODE = 7


@kernel
def pack(values: np.ndarray, first: int, panels: np.ndarray, sums: np.ndarray) -> bool:
    """Write [column, row] less each column's least value, from the `first` column on.

    `sums` gets each column's sum, sum of squares and largest code. False if some value has no code.
    """
    width = panels.shape[2]
    codes = zeros(ROWS_PER_WORD * panels.shape[1], np.uint8)
    words = codes.view(np.int32)
    for j in range(len(values)):
        column = values[j]
        origin = column[0] - MOST_CODE
        least = 2 * MOST_CODE
        most = misfits = 0
        for row in range(column.size):
            code = int(min(max(column[row] - origin, 0.0), 2.0 * MOST_CODE))
            misfits += column[row] - column[0] != code - MOST_CODE
            least = min(least, code)
            most = max(most, code)
            codes[row] = code
        if misfits or most - least > MOST_CODE:
            return False
        total = squares = 0
        for row in range(column.size):
            own = int(codes[row]) - least
            codes[row] = own
            total += own
            squares += own * own
        sums[first + j, 0] = total
        sums[first + j, 1] = squares
        sums[first + j, 2] = most - least
        panel, lane = divmod(first + j, width)
        for word in range(words.size):
            panels[panel, word, lane] = words[word]
    return True


def _four_columns(get: Any, put: Any, splat: Any, add: Any) -> Any:
    @inlined
    def sum_tile(
        words: np.ndarray, first: int, width: int, lanes: np.ndarray, start: int, count: int,
        tile: np.ndarray,
    ) -> None:  # fmt: skip
        s0 = s1 = s2 = s3 = splat(0.0)
        for k in range(count):
            terms = get(lanes, start + k)
            place = np.uint64(first + k * width)
            s0 = add(s0, words[place], terms)
            s1 = add(s1, words[place + np.uint64(1)], terms)
            s2 = add(s2, words[place + np.uint64(2)], terms)
            s3 = add(s3, words[place + np.uint64(3)], terms)
        put(tile, 0, s0)
        put(tile, 1, s1)
        put(tile, 2, s2)
        put(tile, 3, s3)

    return sum_tile


_sum_narrow = _four_columns(get, put, splat, add_bytes)
_sum_small = _four_columns(get, put, splat, add_bytes_in_halves)
_sum_wide = _four_columns(get_wide, put_wide, splat_wide, add_bytes)


@inlined
def add_sums(
    sums: np.ndarray, top: int, height: int, first: int, width: int, rows: tuple[int, int],
    columns: tuple[int, int], out: np.ndarray,
) -> None:  # fmt: skip
    """Add a tile that starts at (top, first) to `out`, as far as it lies within the two spans."""
    left = max(columns[0], first)
    right = min(columns[1], first + width)
    for i in range(max(top, rows[0]), min(top + height, rows[1])):
        target = out[i - rows[0], left - columns[0] :]
        source = sums[(i - top) * width + left - first :]
        for lane in range(right - left):
            target[lane] += source[lane]


@kernel
def add_products(
    panels: np.ndarray, most: int, rows: tuple[int, int], columns: tuple[int, int],
    out: np.ndarray,
) -> None:  # fmt: skip
    """out[i, j] += the inner product of the i-th column of one span with the j-th of the other.

    No code is larger than `most`.
    """
    _, depth, width = panels.shape
    words = panels.reshape(-1)
    lanes = words.view(np.float64)
    tile = empty(_COLUMNS * WIDE)
    sums = tile.view(np.int32)
    for word in range(0, depth, _WORDS):
        count = min(_WORDS, depth - word)
        for panel in range(columns[0] // width, (columns[1] - 1) // width + 1):
            for top in range(rows[0] - rows[0] % _COLUMNS, rows[1], _COLUMNS):
                first = (top // width * depth + word) * width + top % width
                if width == 2 * WIDE:
                    _sum_wide(words, first, width, lanes, panel * depth + word, count, tile)
                elif most <= _MOST_SMALL_CODE:
                    _sum_small(words, first, width, lanes, panel * depth + word, count, tile)
                    for k in range(_COLUMNS * 2 * WIDTH):
                        sums[k] = (sums[k] & 0xFFFF) + (sums[k] >> 16 & 0xFFFF)
                else:
                    _sum_narrow(words, first, width, lanes, panel * depth + word, count, tile)
                add_sums(sums, top, _COLUMNS, panel * width, width, rows, columns, out)


@kernel
def as_correlations(
    count: float, rows: np.ndarray, columns: np.ndarray, products: np.ndarray
) -> None:
    """r = (n Sxy - Sx Sy) a[x] a[y], in place. `rows` and `columns` are [(Sx, a), column]."""
    for i in range(rows.shape[1]):
        own = products[i]
        for j in range(columns.shape[1]):
            own[j] = (count * own[j] - rows[0, i] * columns[0, j]) * (rows[1, i] * columns[1, j])
