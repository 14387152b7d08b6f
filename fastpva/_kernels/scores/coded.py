"""Turns columns into one-byte codes, and counts those."""

import numpy as np

from ..compiling.jit import kernel

# What a value becomes if it is a gap. Every other lies from -126 to 126, which leaves it a place
# on either side of them.
GAP = -128
_FURTHEST = 126.0
# Rows and columns of a square that is turned round in the first-level cache.
_SQUARE = 64


@kernel
def narrow(values: np.ndarray, lines: tuple, places: tuple, turn: bool, out: np.ndarray) -> bool:
    """Copy a part of `values` to bytes, transposed if `turn`. False if some value does not fit."""
    square = np.empty((_SQUARE, places[1] - places[0] + _SQUARE), np.int8)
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
                target[k] = whole
        if misfits:
            return False
        for k in range(places[1] - places[0] if turn else 0):
            target = out[places[0] + k, top : top + height]
            for i in range(height):
                target[i] = square[i, k]
    return True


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
