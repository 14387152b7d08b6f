"""Columns that are held as one-byte codes, each with its own table of scores."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.jit import kernel
from ..compiling.lanes import intrinsic

# What a value becomes if it is a gap. Every other lies from -126 to 126, which leaves it a place
# on either side of them.
GAP = -128
_FURTHEST = 126.0
# Rows and columns of a square that is turned round in the first-level cache.
_SQUARE = 64
# The bytes of a table that a processor can look up in by one instruction.
TABLE_BYTES = 64
_HALVES = ir.VectorType(ir.IntType(32), TABLE_BYTES // 4)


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


@intrinsic
def _look_up(typing: Any, table: Any, codes: Any, factors: Any, out: Any, row: Any) -> Any:
    """out = table[codes] * factors in TABLE_BYTES of `out`, for a table of that size.

    LLVM turns it into one permutation where the processor has that.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = 8 * TABLE_BYTES // out.dtype.bitwidth
        index = ir.IntType(out.dtype.bitwidth)

        def vector_at(k: int, start: Any) -> Any:
            data = context.make_array(signature.args[k])(context, builder, values[k]).data
            kind = ir.VectorType(context.get_data_type(signature.args[k].dtype), count)
            return builder.bitcast(builder.gep(data, [start]), kind.as_pointer())

        floats = builder.load(vector_at(0, values[4].type(0)), align=1)
        own = builder.load(vector_at(1, values[4]), align=1)
        places = builder.zext(own, ir.VectorType(index, count))
        # LLVM finds the permutation only for 32 bits, so a float64 is looked up in halves.
        if index.width == 64:
            places = builder.add(builder.mul(places, places.type(2 + 2**33)), places.type(2**32))
        entries, places = (builder.bitcast(x, _HALVES) for x in (floats, places))
        found = entries
        for lane in map(_HALVES.element, range(_HALVES.count)):
            entry = builder.extract_element(entries, builder.extract_element(places, lane))
            found = builder.insert_element(found, entry, lane)
        found = builder.bitcast(found, floats.type)
        scaled = builder.fmul(found, builder.load(vector_at(2, values[4]), align=1))
        builder.store(scaled, vector_at(3, values[4]), align=1)
        return context.get_dummy_value()

    return types.none(table, codes, factors, out, types.int64), generate


@kernel
def expand(
    codes: np.ndarray, first: int, tables: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> None:
    """out[j, row] = tables[j, codes[j, first + row]] * factors[row]. The floats have one type."""
    step = TABLE_BYTES // out.itemsize
    rows = out.shape[1]
    together = rows - rows % step if tables.shape[1] <= step else 0
    table = np.zeros(max(tables.shape[1], step), out.dtype)
    for j in range(len(out)):
        column = codes[j, first : first + rows]
        target = out[j]
        for code in range(tables.shape[1]):
            table[code] = tables[j, code]
        for row in range(0, together, step):
            _look_up(table, column, factors, target, row)
        for row in range(np.uint64(together), np.uint64(rows)):
            target[row] = table[column[row]] * factors[row]
