"""The matrix product, out += A B.

This stands in for BLAS. It runs on the caller's thread, so `threads=` is obeyed and nothing
competes with the other kernels. Each sum is taken in one fixed order, so an entry depends neither
on the thread count, nor on the other rows and columns, nor on the width of the panels.

A matrix comes as (memory, step between rows, step between columns), so any layout will do. B is
first packed into panels: `wide` of its columns go WIDE to a panel, and the rest WIDTH to a panel.
The panel that starts at column c starts at c * depth, and holds its rows one after the other.

Panels of float32 are twice as wide, and give *rough* products, which are twice as quick.
"""

from typing import Any

import numpy as np
from numba import types

from ..compiling.jit import borrowing, helper, inlined, kernel
from ..compiling.lanes import (
    WIDE,
    WIDTH,
    Lanes,
    add_multiple,
    as_doubles,
    get,
    get_wide,
    intrinsic,
    paired,
    prefetch,
    put,
    put_pair,
    put_wide,
    splat,
    splat_pair,
    splat_wide,
    total,
)
from ..compiling.rooms import on_stack
from ..compiling.target import HAS_WIDE_REGISTERS
from .look_up import Coded, look_up

Strided = tuple[np.ndarray, int, int]

# Six rows of a panel's sums fill 12 of AVX2's 16 registers, or 24 of AVX-512's 32 if it is wide.
ROWS = 6
# Terms that are summed in registers: six rows of them stay in the first-level cache.
TERMS = 256
# Columns of B, and values of it, that are kept in the second-level cache while A goes by.
# That cache has a megabyte beside AVX-512, and often half of one elsewhere.
_CACHED_COLUMNS = (6 if HAS_WIDE_REGISTERS else 4) * WIDE
_CACHED_VALUES = _CACHED_COLUMNS * TERMS
# Rows of A that stay there while the panels go by.
_CACHED_ROWS = 12 * ROWS

_tile_room = on_stack(8 * ROWS * WIDE)
_rows_room = on_stack(8 * ROWS * TERMS)


def _six_rows(get: Any, put: Any, splat: Any) -> Any:
    """The innermost loop, for panels of the width that these functions work on."""

    @inlined
    def sum_tile(
        memory: np.ndarray, starts: tuple, stride: int, panels: Any, start: int, terms: int,
        ahead: tuple[int, int], tile: np.ndarray,
    ) -> None:  # fmt: skip
        r0, r1, r2, r3, r4, r5 = starts
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
        for term in range(terms):
            k = np.uint64(term * stride)
            lanes = get(panels, start + term)
            # Each WIDTH turns fetch as many terms of all the next rows, from (start, step).
            row = term % WIDTH
            prefetch(memory, ahead[0] + row * ahead[1] + term - row)
            s0 = add_multiple(s0, memory[r0 + k], lanes, tile.dtype)
            s1 = add_multiple(s1, memory[r1 + k], lanes, tile.dtype)
            s2 = add_multiple(s2, memory[r2 + k], lanes, tile.dtype)
            s3 = add_multiple(s3, memory[r3 + k], lanes, tile.dtype)
            s4 = add_multiple(s4, memory[r4 + k], lanes, tile.dtype)
            s5 = add_multiple(s5, memory[r5 + k], lanes, tile.dtype)
        put(tile, 0, s0)
        put(tile, 1, s1)
        put(tile, 2, s2)
        put(tile, 3, s3)
        put(tile, 4, s4)
        put(tile, 5, s5)

    return sum_tile


@inlined
def _get_pair(neighbours: tuple[np.ndarray, int], place: int) -> Lanes:
    panels, apart = neighbours
    return paired(get(panels, place), get(panels, place + apart))


@inlined
def _get_in_place(right: tuple[np.ndarray, int, int], term: int) -> Lanes:
    """From (memory, step between rows, column). The next columns are fetched meanwhile."""
    memory, row_step, column = right
    place = term * row_step + column
    for line in range(WIDE, 2 * WIDE, WIDTH):
        prefetch(memory, place + line)
    return get_wide(memory[np.uint64(place) :], 0)


_sum_in_place = _six_rows(_get_in_place, put_wide, splat_wide)
_sum_narrow = _six_rows(get, put, splat)
# With AVX-512, one narrow panel has too few sums to keep the processor busy.
_sum_pair = _six_rows(_get_pair, put_pair, splat_pair)
_sum_wide = _six_rows(get_wide, put_wide, splat_wide)


@intrinsic
def _starts(typing: Any, first: Any, step: Any, rows: Any, together: Any, jump: Any) -> Any:
    """Where six rows start, if those after the first `together` lie a `jump` further on.

    Past the last row, that row is worked out again.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, step, rows, together, jump = values
        starts = [first]
        for row in map(first.type, range(1, ROWS)):
            further = builder.select(builder.icmp_signed("==", row, together), jump, jump.type(0))
            following = builder.add(starts[-1], builder.add(step, further))
            starts.append(
                builder.select(builder.icmp_signed("<", row, rows), following, starts[-1])
            )
        return context.make_tuple(builder, signature.return_type, starts)

    return types.UniTuple(types.uint64, ROWS)(*[types.int64] * 5), generate


@borrowing
@kernel
def pack(
    right: Strided, weights: np.ndarray, columns: int, wide: int, panels: np.ndarray
) -> None:  # fmt: skip
    """Write diag(weights) B as panels. Past the last column they hold zeros."""
    memory, row_step, column_step = right
    depth = weights.size
    scale = 8 // panels.itemsize
    for top in range(0, depth, TERMS):
        column = 0
        while column < columns:
            width = scale * (WIDE if column < wide else WIDTH)
            terms = range(top, min(top + TERMS, depth))
            if column_step == 1 and column + width <= columns:  # apart, so that it is vectorised
                for k in terms:
                    source = np.uint64(k * row_step + column)
                    target = np.uint64(column * depth + k * width)
                    weight = weights[k]
                    for lane in range(np.uint64(width)):
                        panels[target + lane] = weight * memory[source + lane]
            else:
                # Only WIDTH columns are read side by side, as a processor follows few streams.
                for first in range(column, column + width, WIDTH):
                    lanes = min(WIDTH, columns - first)
                    for k in terms:
                        source = np.uint64(k * row_step + first * column_step)
                        place = column * depth + k * width + first - column
                        weight = weights[k]
                        if lanes == WIDTH:  # apart, so that it is unrolled
                            for lane in range(WIDTH):
                                value = memory[source + np.uint64(lane * column_step)]
                                panels[np.uint64(place + lane)] = weight * value
                        else:
                            for lane in range(WIDTH):
                                panels[np.uint64(place + lane)] = 0.0
                            for lane in range(lanes):
                                value = memory[source + np.uint64(lane * column_step)]
                                panels[np.uint64(place + lane)] = weight * value
            column += width


@inlined
def _fetch_tile(width: int, out: Strided, row: int, column: int) -> None:
    memory, row_step, column_step = out
    for i in range(ROWS):
        for line in range(0, width, WIDTH):
            prefetch(memory, (row + i) * row_step + column * column_step + line)


@inlined
def _add_tile(
    tile: np.ndarray, width: int, rows: int, columns: int, out: Strided, row: int, column: int
) -> None:
    memory, row_step, column_step = out
    for i in range(rows):
        source = np.uint64(i * width)
        target = np.uint64((row + i) * row_step + column * column_step)
        if column_step == 1:  # apart, so that it is vectorised
            for lane in range(columns):
                memory[target + np.uint64(lane)] += tile[source + np.uint64(lane)]
        else:
            for lane in range(columns):
                memory[target + np.uint64(lane * column_step)] += tile[source + np.uint64(lane)]


@helper
def _add_product(
    left: Strided | None, coded: Coded | None, panels: np.ndarray, wide: int,
    shape: tuple[int, int, int], uppers: tuple[bool, bool], out: Strided,
) -> None:  # fmt: skip
    """A is `left` or `coded`. The other is None, so that its part is not compiled."""
    rows, depth, columns = shape
    is_upper, upper_only = uppers
    scale = 8 // panels.itemsize
    tile = _tile_room(panels)
    stretch = TERMS * (_CACHED_VALUES // (TERMS * max(min(columns, _CACHED_COLUMNS), 1)))
    for first_column in range(0, columns, _CACHED_COLUMNS):
        last_column = min(first_column + _CACHED_COLUMNS, columns)
        for first_term in range(0, depth, stretch):
            for row in range(0, min(rows, last_column) if upper_only else rows, ROWS):
                count = min(ROWS, rows - row)
                for term in range(first_term, min(first_term + stretch, depth), TERMS):
                    terms = min(TERMS, depth - term)
                    starts = _starts(0, TERMS, count, ROWS, 0)
                    ahead = 0, 0
                    if coded is not None:
                        memory = _rows_room(panels)
                        for i in range(count):
                            look_up(coded, row + i, term, terms, memory, i * TERMS)
                    if left is not None:
                        memory, row_step, term_step = left
                        first = row * row_step + term * term_step
                        if term_step == 1:
                            starts = _starts(first, row_step, count, ROWS, 0)
                            ahead = first + ROWS * row_step, row_step
                        else:
                            gathered = _rows_room(memory)
                            for k in range(terms):
                                for i in range(count):
                                    place = np.uint64(first + k * term_step + i * row_step)
                                    gathered[np.uint64(i * TERMS + k)] = memory[place]
                            memory = gathered
                    column = first_column
                    while column < last_column:
                        width = scale * (WIDE if column < wide else WIDTH)
                        start = column // width * depth + term
                        # A last panel is paired with itself.
                        both = panels, depth * (column + width < last_column)
                        width *= 1 + (HAS_WIDE_REGISTERS and column >= wide)
                        used = min(terms, column + width - term) if is_upper else terms
                        if used > 0 and not (upper_only and column + width <= row):
                            _fetch_tile(width, out, row, column)
                            if column < wide:
                                _sum_wide(memory, starts, 1, panels, start, used, ahead, tile)
                            elif HAS_WIDE_REGISTERS:
                                _sum_pair(memory, starts, 1, both, start, used, ahead, tile)
                            else:
                                _sum_narrow(memory, starts, 1, panels, start, used, ahead, tile)
                            filled = min(width, columns - column)
                            _add_tile(tile, width, count, filled, out, row, column)
                        column += width


@borrowing
@kernel
def add_product(
    left: Strided, panels: np.ndarray, wide: int, shape: tuple[int, int, int],
    uppers: tuple[bool, bool], out: Strided,
) -> None:  # fmt: skip
    """`shape` is (rows, depth, columns).

    `uppers` say, for B and for the result, whether what lies below the diagonal may be skipped.
    """
    _add_product(left, None, panels, wide, shape, uppers, out)


@kernel
def add_coded_product(
    left: Coded, panels: np.ndarray, wide: int, shape: tuple[int, int, int], out: Strided
) -> None:
    """The scores are looked up six rows at a time, and never leave the first-level cache."""
    _add_product(None, left, panels, wide, shape, (False, False), out)


@kernel
def add_unpacked_product(left: np.ndarray, right: Strided, columns: int, out: Strided) -> None:
    """The same sums, for B by rows as it lies. It has at least WIDE columns, and A a few rows."""
    rows, depth = left.shape
    memory = left.reshape(-1)
    tile = _tile_room(right[0])
    ahead = 0, 0
    for term in range(0, depth, TERMS):
        terms = min(TERMS, depth - term)
        for column in range(0, columns, WIDE):
            # The last panel overlaps the one before, so that it ends with B.
            overlap = max(column + WIDE - columns, 0)
            panel = right[0], right[1], column - overlap
            for row in range(0, rows, ROWS):
                count = min(ROWS, rows - row)
                starts = _starts(row * depth + term, depth, count, ROWS, 0)
                _sum_in_place(memory, starts, 1, panel, term, terms, ahead, tile)
                _add_tile(tile[overlap:], WIDE, count, WIDE - overlap, out, row, column)


@kernel
def add_own_products(panels: np.ndarray, out: np.ndarray) -> None:
    """The upper triangle of out += B'B, for B as [panel, term, column of the panel]."""
    _, terms, width = panels.shape
    size = len(out)
    memory = panels.reshape(-1)
    target = out.reshape(-1), size, 1
    ahead = 0, 0
    tile = _tile_room(panels)
    for first_column in range(0, size, _CACHED_COLUMNS):
        last_column = min(first_column + _CACHED_COLUMNS, size)
        for row in range(0, last_column, ROWS):
            count = min(ROWS, size - row)
            panel, lane = divmod(row, width)
            first = panel * terms * width + lane
            starts = _starts(first, 1, count, width - lane, (terms - 1) * width)
            for column in range(max(first_column, row - lane), last_column, width):
                start = column // width * terms
                if width == WIDE:
                    _sum_wide(memory, starts, WIDE, memory, start, terms, ahead, tile)
                else:
                    _sum_narrow(memory, starts, WIDTH, memory, start, terms, ahead, tile)
                _add_tile(tile, width, count, min(width, size - column), target, row, column)


@borrowing
@kernel
def add_forms(
    memory: np.ndarray, size: int, panels: np.ndarray, wide: int, out: np.ndarray
) -> None:
    """out[i] += a B a' for each row a in the memory. Their `size` is a multiple of WIDTH.

    A panel is read only down to its last column. So above its square on the diagonal, it must hold
    twice what B does.
    """
    scale = 8 // panels.itemsize
    tile = _tile_room(panels)
    for top in range(0, out.size, _CACHED_ROWS):
        column = 0
        while column < size:
            width = scale * (WIDE if column < wide else WIDTH)
            depth = min(column + width, size)
            for row in range(top, min(top + _CACHED_ROWS, out.size), ROWS):
                count = min(ROWS, out.size - row)
                for term in range(0, depth, TERMS):
                    terms = min(TERMS, depth - term)
                    starts = _starts(row * size + term, size, count, ROWS, 0)
                    start = column // width * size + term
                    ahead = (row + _CACHED_ROWS) * size + term, size
                    if column < wide:
                        _sum_wide(memory, starts, 1, panels, start, terms, ahead, tile)
                    else:
                        _sum_narrow(memory, starts, 1, panels, start, terms, ahead, tile)
                    for i in range(count):
                        own = splat(0.0)
                        for lane in range(0, depth - column, WIDTH):
                            values = as_doubles(memory, (row + i) * size + column + lane)
                            own += values * as_doubles(tile, i * width + lane)
                        out[row + i] += total(own)
            column += width
