"""The products of coded columns over rows of equal weight, from exact counts of bits.

Plane a of a column has a bit for each row whose code is above a. A score is the table's first entry
plus the *jumps* of the planes that its row is in. So the product of two columns' excesses over
their first entries is the sum of jump[a] * jump[b] * (the rows that are in both planes).

Planes are [panel, group, word, plane of the group, lane], for WIDTH columns to a panel.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.building import field
from ..compiling.jit import inlined, kernel
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    add_common_bits,
    get,
    intrinsic,
    repeated,
    splat,
    store,
    tally_as_float,
)
from ..compiling.rooms import empty, zeros

WORD_BITS = 64
# Planes whose counts with as many others stay in registers.
GROUP = 4


@intrinsic
def _bits_above(typing: Any, codes: Any, start: Any, level: Any) -> Any:
    """A bit for each of the WORD_BITS codes from `start`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = field(context, builder, signature.args[0], values[0], "data")
        kind = ir.VectorType(ir.IntType(8), WORD_BITS)
        address = builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())
        limits = repeated(builder, builder.trunc(values[2], kind.element), WORD_BITS)
        are_above = builder.icmp_unsigned(">", builder.load(address, align=1), limits)
        return builder.bitcast(are_above, ir.IntType(WORD_BITS))

    return types.uint64(codes, types.int64, types.int64), generate


@kernel
def pack(codes: np.ndarray, rows: tuple, columns: tuple, planes: np.ndarray) -> None:
    """Write the planes of some rows and columns of [column, row]."""
    last = zeros(WORD_BITS, np.uint8)
    whole = (rows[1] - rows[0]) // WORD_BITS
    for j in range(columns[0], columns[1]):
        column = codes[j, rows[0] : rows[1]]
        for row in range(whole * WORD_BITS, column.size):
            last[row % WORD_BITS] = column[row]
        for group in range(planes.shape[1]):
            own = planes[j // WIDTH, group]
            for word in range(len(own)):
                for k in range(GROUP):
                    if word < whole:
                        bits = _bits_above(column, word * WORD_BITS, group * GROUP + k)
                    else:
                        bits = _bits_above(last, 0, group * GROUP + k)
                    own[word, k, j % WIDTH] = bits


@inlined
def _added(tallies: tuple, word: int, others: tuple) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        add_common_bits(tallies[0], word, others[0]),
        add_common_bits(tallies[1], word, others[1]),
        add_common_bits(tallies[2], word, others[2]),
        add_common_bits(tallies[3], word, others[3]),
    )


@inlined
def _weighted(tallies: tuple, jumps: np.ndarray, first: int) -> Lanes:
    out = splat(0.0)
    for k in range(GROUP):
        out += tally_as_float(tallies[k]) * get(jumps, first + k)
    return out


@kernel
def add_products(planes: np.ndarray, jumps: np.ndarray, panels: tuple, out: np.ndarray) -> None:
    """To `out`, for some panels' columns with all those up to them. `jumps` lack only the words."""
    _, groups, depth, _, _ = planes.shape
    words = planes.reshape(-1)
    lanes = words.view(np.float64)
    sums = empty(WIDTH)
    for i in range(min(panels[1] * WIDTH, len(out))):
        for panel in range(max(panels[0], i // WIDTH), panels[1]):
            found = splat(0.0)
            for own in range(i // WIDTH * groups, (i // WIDTH + 1) * groups):
                for other in range(panel * groups, (panel + 1) * groups):
                    zero = splat(0.0)
                    t0 = t1 = t2 = t3 = (zero, zero, zero, zero)
                    for word in range(depth):
                        k = (other * depth + word) * GROUP
                        bits = (
                            get(lanes, k),
                            get(lanes, k + 1),
                            get(lanes, k + 2),
                            get(lanes, k + 3),
                        )
                        place = np.uint64((own * depth + word) * GROUP * WIDTH + i % WIDTH)
                        t0 = _added(t0, words[place], bits)
                        t1 = _added(t1, words[place + np.uint64(WIDTH)], bits)
                        t2 = _added(t2, words[place + np.uint64(2 * WIDTH)], bits)
                        t3 = _added(t3, words[place + np.uint64(3 * WIDTH)], bits)
                    for a, tallies in enumerate((t0, t1, t2, t3)):
                        jump = jumps[i // WIDTH, own % groups, a, i % WIDTH]
                        found += jump * _weighted(tallies, jumps, other * GROUP)
            store(sums, 0, found)
            for lane in range(min(WIDTH, len(out) - panel * WIDTH)):
                out[i, np.uint64(panel * WIDTH + lane)] += sums[lane]
