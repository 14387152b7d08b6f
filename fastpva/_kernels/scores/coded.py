"""Turns columns into one-byte codes, and counts those."""

import numpy as np

from ..algebra.transposing import turn_part
from ..compiling.jit import kernel
from ..compiling.rooms import empty

# What a value becomes if it is a gap. Every other lies from -126 to 126, which leaves it a place
# on either side of them.
GAP = -128
_FURTHEST = 126.0
COMPLETE, GAPS, MISFITS = range(3)
# Rows and columns of a square that is turned round in the first-level cache.
_SQUARE = 64


@kernel
def narrow(values: np.ndarray, lines: tuple, places: tuple, turn: bool, out: np.ndarray) -> int:
    """Copy a part of `values` to bytes, transposed if `turn`. Returns the worst that it found."""
    has_gaps = False
    square = empty((_SQUARE, places[1] - places[0] + _SQUARE), np.int8)
    for top in range(lines[0], lines[1], _SQUARE):
        height = min(_SQUARE, lines[1] - top)
        misfits = False
        for i in range(height):
            line = values[top + i, places[0] : places[1]]
            target = square[i] if turn else out[top + i, places[0] : places[1]]
            for k in range(line.size):
                value = line[k]
                whole = np.int32(value if abs(value) <= _FURTHEST else GAP)
                misfits |= (whole != value) & (value == value) | (value == GAP)
                has_gaps |= whole == GAP
                target[k] = whole
        if misfits:
            return MISFITS
        if turn:
            turn_part(square, height, (0, places[1] - places[0]), out[places[0] :], top)
    return GAPS if has_gaps else COMPLETE


@kernel
def find_ends(columns: np.ndarray, out: np.ndarray) -> None:
    """out[:, j] = the least and the greatest of some bytes, from one pass."""
    for j in range(len(columns)):
        least = most = columns[j, 0]
        for row in range(columns.shape[1]):
            least = min(least, columns[j, row])
            most = max(most, columns[j, row])
        out[0, j] = least
        out[1, j] = most


@kernel
def count_codes(codes: np.ndarray, weights: np.ndarray, are_ones: bool, out: np.ndarray) -> None:
    """out[j, code] += the weight of the rows that have it."""
    for j in range(len(codes)):
        column = codes[j]
        own = out[j]
        # A comparison is made for 64 rows at once, and a sum in memory for one.
        if are_ones and own.size <= 16:
            for start in range(0, weights.size, 2**15):
                part = column[start : min(start + 2**15, weights.size)]
                for code in range(own.size):
                    wanted = np.uint8(code)
                    count = np.uint16(0)
                    for row in range(part.size):
                        count = np.uint16(count + (part[row] == wanted))
                    own[code] += count
        else:
            for row in range(weights.size):
                own[column[row]] += weights[row]
