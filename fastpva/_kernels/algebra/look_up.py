"""The scores of coded columns: tables[j, codes[j, row]] * factors[row].

The tables, the factors and what is written have one type. A table fills at least a register.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.jit import borrowing, inlined, kernel
from ..compiling.lanes import BYTES, WIDTH, get, intrinsic, prefetch, splat, total
from ..compiling.rooms import on_stack

# Codes, tables and factors.
Coded = tuple[np.ndarray, np.ndarray, np.ndarray]

_HALVES = ir.VectorType(ir.IntType(32), BYTES // 4)
# Scores that are written at a time: they stay in the first-level cache.
_WRITTEN = 1024
# A column is too short for the processor to fetch the next by itself.
_COLUMNS_AHEAD = 12
_scores_room = on_stack(8 * _WRITTEN)


@intrinsic
def _fill_register(typing: Any, arrays: Any, starts: Any) -> Any:
    """Write BYTES of scores. The arrays are (codes, tables, factors, out), each from its start.

    LLVM turns it into one permutation where the processor has that.
    """
    bits = arrays[3].dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = 8 * BYTES // bits
        index = ir.IntType(bits)

        def vector_in(k: int) -> Any:
            array, start = (builder.extract_value(each, k) for each in values)
            data = context.make_array(arrays[k])(context, builder, array).data
            kind = ir.VectorType(context.get_data_type(arrays[k].dtype), count)
            return builder.bitcast(builder.gep(data, [start]), kind.as_pointer())

        floats = builder.load(vector_in(1), align=1)
        own = builder.load(vector_in(0), align=1)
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
        scaled = builder.fmul(found, builder.load(vector_in(2), align=1))
        builder.store(scaled, vector_in(3), align=1)
        return context.get_dummy_value()

    return types.none(arrays, types.UniTuple(types.int64, 4)), generate


@inlined
def look_up(coded: Coded, j: int, first: int, count: int, out: np.ndarray, place: int) -> None:
    """Write column j, in some rows from the `first`, to a place in `out`."""
    codes, tables, factors = coded
    step = BYTES // out.itemsize
    together = count - count % step if tables.shape[1] == step else 0
    for k in range(0, together, step):
        starts = j * codes.shape[1] + first + k, j * step, first + k, place + k
        prefetch(codes, starts[0] + _COLUMNS_AHEAD * codes.shape[1])
        _fill_register((codes, tables, factors, out), starts)
    for k in range(together, count):
        row = np.uint64(first + k)
        out[np.uint64(place + k)] = tables[j, codes[j, row]] * factors[row]


@borrowing
@kernel
def expand(coded: Coded, rows: tuple[int, int], width: int, out: np.ndarray) -> None:
    """Write some rows as [panel, column, row of the panel], for panels of this width."""
    columns = len(coded[0])
    for j in range(columns):
        for first in range(rows[0], rows[1], width):
            place = (first - rows[0]) * columns + j * width
            look_up(coded, j, first, min(width, rows[1] - first), out, place)


@borrowing
@kernel
def sum_each_column(coded: Coded, out: np.ndarray) -> None:
    """The rows are a multiple of WIDTH."""
    columns, rows = coded[0].shape
    scores = _scores_room(out)
    for j in range(columns):
        sums = splat(0.0)
        for first in range(0, rows, _WRITTEN):
            count = min(_WRITTEN, rows - first)
            look_up(coded, j, first, count, scores, 0)
            for k in range(count // WIDTH):
                sums += get(scores, k)
        out[j] = total(sums)


@borrowing
@kernel
def add_each_row(coded: Coded, out: np.ndarray) -> None:
    columns, rows = coded[0].shape
    scores = _scores_room(out)
    for first in range(0, rows, _WRITTEN):
        sums = out[first : first + _WRITTEN]
        for j in range(columns):
            look_up(coded, j, first, sums.size, scores, 0)
            for row in range(sums.size):
                sums[row] += scores[row]
