"""The sums of `bit_products` for AVX2, which counts no bits but looks up 32 bytes at once.

A *nibble* holds one plane's bits of four rows. What it shares with each of the 16 possible others
is a small table, so one look-up counts for 32 other nibbles. A word holds a nibble of each plane.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.building import field
from ..compiling.byte_lanes import by_registers, instruction
from ..compiling.jit import inlined, kernel
from ..compiling.lanes import BYTES, get, intrinsic, put, splat
from ..compiling.rooms import empty

PLANES = ROWS_PER_WORD = 4
# Columns whose words lie side by side.
PANEL = BYTES // PLANES
# Words whose counts a byte can hold.
_WORDS = 255 // ROWS_PER_WORD
NIBBLES = 16
SHARED_BITS = np.array([(a & b).bit_count() for a in range(16) for b in range(16)], np.uint8)
# For each code, a 1 in the bytes of the planes that it is in.
_IN_PLANES = np.array([0x01010101 >> 8 * (PLANES - code) for code in range(PLANES + 1)], np.uint32)


@intrinsic
def _add_shared(typing: Any, tally: Any, tables: Any, start: Any, nibbles: Any) -> Any:
    """To each byte of the tally, add its nibble's entry in the table at `start`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte = ir.IntType(8)
        kind = ir.VectorType(byte, NIBBLES)
        data = field(context, builder, tables, values[1], "data")
        address = builder.bitcast(builder.gep(data, [values[2]]), kind.as_pointer())
        table = builder.load(address, align=1)
        twice = ir.VectorType(ir.IntType(32), 2 * NIBBLES)([*range(NIBBLES)] * 2)
        table = builder.shuffle_vector(table, table, twice)

        def emit(sums: Any, places: Any) -> Any:
            found = instruction(builder, "avx2.pshuf.b", table.type, table, places)
            return builder.add(sums, found)

        vectors = (builder.bitcast(values[k], ir.VectorType(byte, BYTES)) for k in (0, 3))
        return builder.bitcast(by_registers(builder, emit, 2 * NIBBLES, *vectors), values[0].type)

    return tally(tally, tables, types.uint64, nibbles), generate


@inlined
def count_shared(
    starts: np.ndarray, panel: np.ndarray, tables: np.ndarray, words: tuple, run: int,
    tile: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    """Set [nibble of a word, byte of the panel] to the tables' entries, summed over some words.

    A byte can hold the sum of `run` entries. `tile` is room for as many bytes as there are counts.
    """
    tallies = tile.view(np.uint8)
    for k in range(PLANES * BYTES):
        counts[k] = 0
    for top in range(words[0], words[1], run):
        t0 = t1 = t2 = t3 = splat(0.0)
        for word in range(top, min(top + run, words[1])):
            nibbles = get(panel, word)
            place = np.uint64(PLANES * word)
            t0 = _add_shared(t0, tables, starts[place], nibbles)
            t1 = _add_shared(t1, tables, starts[place + np.uint64(1)], nibbles)
            t2 = _add_shared(t2, tables, starts[place + np.uint64(2)], nibbles)
            t3 = _add_shared(t3, tables, starts[place + np.uint64(3)], nibbles)
        put(tile, 0, t0)
        put(tile, 1, t1)
        put(tile, 2, t2)
        put(tile, 3, t3)
        for k in range(PLANES * BYTES):
            counts[k] += tallies[k]


@kernel
def pack(codes: np.ndarray, rows: tuple, starts: np.ndarray, panels: np.ndarray) -> None:
    """Write the words of some rows of [column, row] to [panel, word, column of the panel].

    `starts` is [column, word], and gets the places of the nibbles' tables.
    """
    whole = (rows[1] - rows[0]) // ROWS_PER_WORD
    for j in range(len(codes)):
        column = codes[j, rows[0] : rows[1]]
        own = starts[j]
        for word in range(whole):
            bits = 0
            for k in range(ROWS_PER_WORD):
                bits += _IN_PLANES[column[np.uint64(ROWS_PER_WORD * word + k)]] << k
            own[word] = NIBBLES * bits
        for row in range(whole * ROWS_PER_WORD, column.size):
            own[whole] += NIBBLES * _IN_PLANES[column[row]] << row % ROWS_PER_WORD
        panel = panels[j // PANEL]
        for word in range(own.size):
            panel[word, j % PANEL] = own[word] // NIBBLES


@kernel
def add_products(
    starts: np.ndarray, panel: np.ndarray, tables: np.ndarray, jumps: np.ndarray, first: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    """To `out`, for a panel's columns, from the `first` on, with all those up to them.

    `starts` is read as bytes, `panel` as float64, and `jumps` is [column, plane].
    """
    stop = min(first + PANEL, len(out))
    tile = empty(PLANES * BYTES // 8)
    counts = empty(PLANES * BYTES, np.uint16)
    for i in range(stop):
        count_shared(starts[i], panel, tables, (0, len(panel)), _WORDS, tile, counts)
        for j in range(first, stop):
            found = 0.0
            for a in range(PLANES):
                weighted = 0.0
                for b in range(PLANES):
                    place = np.uint64(a * BYTES + (j - first) * PLANES + b)
                    weighted += counts[place] * jumps[j, b]
                found += jumps[i, a] * weighted
            out[i, j] += found
