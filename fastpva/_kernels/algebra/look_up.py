"""The scores of coded columns: tables[j, codes[j, row]] * factors[row].

The tables, the factors and what is written have one type. A table has at least its ENTRIES.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.building import field
from ..compiling.jit import borrowing, inlined, kernel
from ..compiling.lanes import WIDTH, get, intrinsic, prefetch, splat, total
from ..compiling.rooms import on_stack
from ..compiling.target import HAS_WIDE_REGISTERS

# Codes, tables and factors.
Coded = tuple[np.ndarray, np.ndarray, np.ndarray]

_WORD = ir.IntType(32)
_SINGLES = 2 * WIDTH if HAS_WIDE_REGISTERS else WIDTH
# Of a table that is looked up in registers, by the size of an entry.
ENTRIES = {4: _SINGLES, 8: WIDTH}
# Scores that are written at a time: they stay in the first-level cache.
_WRITTEN = 1024
# A column is too short for the processor to fetch the next by itself.
_COLUMNS_AHEAD = 12
_scores_room = on_stack(8 * _WRITTEN)


def _permuted(builder: Any, entries: Any, places: Any) -> Any:
    """LLVM turns this into one instruction, for entries of 32 bits that fill one register."""
    found = entries
    for lane in map(_WORD, range(entries.type.count)):
        entry = builder.extract_element(entries, builder.extract_element(places, lane))
        found = builder.insert_element(found, entry, lane)
    return found


def _shuffled(builder: Any, first: Any, second: Any, places: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(places))(list(places)))


def _singles(builder: Any, words: Any, codes: Any) -> Any:
    return _permuted(builder, words, builder.zext(codes, words.type))


def _doubles_at_once(builder: Any, words: Any, codes: Any) -> Any:
    """Code c stands for the words 2c and 2c + 1."""
    places = builder.zext(codes, ir.VectorType(ir.IntType(64), WIDTH))
    places = builder.add(builder.mul(places, places.type(2 + 2**33)), places.type(2**32))
    return _permuted(builder, words, builder.bitcast(places, words.type))


def _doubles_by_halves(builder: Any, words: Any, codes: Any) -> Any:
    """The low words of all the entries fill one of AVX2's registers, and the high words another."""
    # In this order, no word has to cross the middle of a register to meet its other half.
    order = [0, 1, 4, 5, 2, 3, 6, 7]
    codes = _shuffled(builder, codes, codes, order)
    halves = [_shuffled(builder, words, words, range(k, 2 * WIDTH, 2)) for k in (0, 1)]
    low, high = (_singles(builder, half, codes) for half in halves)
    return _shuffled(builder, low, high, [place + k for place in order for k in (0, WIDTH)])


_doubles = _doubles_at_once if HAS_WIDE_REGISTERS else _doubles_by_halves


@intrinsic
def _fill_register(typing: Any, arrays: Any, starts: Any) -> Any:
    """Write as many scores as a table has. The arrays are (codes, tables, factors, out)."""
    size = arrays[3].dtype.bitwidth // 8
    count = ENTRIES[size]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def vector_in(k: int) -> Any:
            array, start = (builder.extract_value(each, k) for each in values)
            data = field(context, builder, arrays[k], array, "data")
            kind = ir.VectorType(context.get_data_type(arrays[k].dtype), count)
            return builder.bitcast(builder.gep(data, [start]), kind.as_pointer())

        table = builder.load(vector_in(1), align=1)
        table.set_metadata("invariant.load", builder.module.add_metadata([]))
        words = builder.bitcast(table, ir.VectorType(_WORD, count * size // 4))
        codes = builder.load(vector_in(0), align=1)
        found = (_doubles if size == 8 else _singles)(builder, words, codes)
        factors = builder.load(vector_in(2), align=1)
        scaled = builder.fmul(builder.bitcast(found, table.type), factors)
        builder.store(scaled, vector_in(3), align=1)
        return context.get_dummy_value()

    return types.none(arrays, types.UniTuple(types.int64, 4)), generate


@inlined
def look_up(coded: Coded, j: int, first: int, count: int, out: np.ndarray, place: int) -> None:
    """Write column j, in some rows from the `first`, to a place in `out`."""
    codes, tables, factors = coded
    step = WIDTH if out.itemsize == 8 else _SINGLES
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
