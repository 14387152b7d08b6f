"""Inner products between rows of two arrays.

This stands in for BLAS inside tiles. It runs on the caller's thread, so `threads=` is obeyed and
nothing competes with the other kernels, and each sum is taken in one fixed order, so a product
depends neither on the thread count nor on the other rows.
"""

import numpy as np

from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, get, load, prefetch, put, splat, store, total

# Six rows of eight sums fill 12 of AVX2's 16 registers.
ROWS = 6
# Terms summed per visit: the packed panel (16 kB) stays in the first-level cache.
_DEPTH = 256
# Rows that are packed at a time: with 256 terms each, they stay in the second-level cache.
_BAND = 15 * WIDTH


@inlined
def _add(out: np.ndarray, row: int, column: int, sums: Lanes) -> None:
    if row < out.shape[0]:
        store(out, (row, column), load(out, (row, column)) + sums)


@inlined
def _six_rows(
    left: np.ndarray,
    row: int,
    start: int,
    stop: int,
    panel: np.ndarray,
    panel_start: int,
    out: np.ndarray,
    column: int,
    streaming: bool = False,
) -> None:
    """With `streaming`, the next six rows are fetched from memory meanwhile."""
    last = left.shape[0] - 1
    r0, r1, r2 = np.uint64(row), np.uint64(min(row + 1, last)), np.uint64(min(row + 2, last))
    r3, r4 = np.uint64(min(row + 3, last)), np.uint64(min(row + 4, last))
    r5 = np.uint64(min(row + 5, last))
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
    for step in range(stop - start):
        term = np.uint64(start + step)
        lanes = load(panel, (panel_start + step, 0))
        if streaming:
            prefetch(left, (row + ROWS) * left.shape[1] + ROWS * step)
        s0 += left[r0, term] * lanes
        s1 += left[r1, term] * lanes
        s2 += left[r2, term] * lanes
        s3 += left[r3, term] * lanes
        s4 += left[r4, term] * lanes
        s5 += left[r5, term] * lanes
    _add(out, row, column, s0)
    _add(out, row + 1, column, s1)
    _add(out, row + 2, column, s2)
    _add(out, row + 3, column, s3)
    _add(out, row + 4, column, s4)
    _add(out, row + 5, column, s5)


@kernel
def add_products(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray, upper_only: bool, out: np.ndarray
) -> None:
    """out[i, j] += sum(left[i] * right[j] * weights); the rows of `out` are padded to WIDTH."""
    panel = np.empty((_DEPTH, WIDTH))
    for start in range(0, weights.size, _DEPTH):
        stop = min(start + _DEPTH, weights.size)
        for column in range(0, right.shape[0], WIDTH):
            for step in range(stop - start):
                term = np.uint64(start + step)
                for lane in range(WIDTH):
                    source = np.uint64(min(column + lane, right.shape[0] - 1))
                    panel[step, lane] = right[source, term] * weights[term]
            rows = min(left.shape[0], column + WIDTH) if upper_only else left.shape[0]
            for row in range(0, rows, ROWS):
                _six_rows(left, row, start, stop, panel, 0, out, column)


@kernel
def add_panel_products(left: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """out += left @ V in one pass over `left`, where panels[g] holds WIDTH columns of V."""
    depth = left.shape[1]
    flat = panels.reshape(-1, WIDTH)
    for row in range(0, left.shape[0], ROWS):
        for group in range(panels.shape[0]):
            _six_rows(left, row, 0, depth, flat, group * depth, out, group * WIDTH, True)


@inlined
def _add_packed(
    left: np.ndarray, first: int, panels: np.ndarray, start: int, count: int, out: np.ndarray,
    row: int, column: int,
) -> None:  # fmt: skip
    """`_six_rows` for rows that are interleaved in `left` from `first` on."""
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
    for k in range(ROWS):
        prefetch(out, (row + k) * out.shape[1] + column + WIDTH - 1)
    for step in range(count):
        lanes, place = get(panels, start + step), first + ROWS * step
        s0 += left[np.uint64(place)] * lanes
        s1 += left[np.uint64(place + 1)] * lanes
        s2 += left[np.uint64(place + 2)] * lanes
        s3 += left[np.uint64(place + 3)] * lanes
        s4 += left[np.uint64(place + 4)] * lanes
        s5 += left[np.uint64(place + 5)] * lanes
    for k, sums in enumerate((s0, s1, s2, s3, s4, s5)):
        _add(out, row + k, column, sums)


@kernel
def add_column_products(block: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out += block.T @ diag(weights) @ block, on and above the diagonal, and a little below."""
    count, size = block.shape
    panels, left = np.empty(count * size), np.empty(count * _BAND)
    for step in range(count):
        for group in range(size // WIDTH):
            put(panels, group * count + step, weights[step] * load(block, (step, group * WIDTH)))
    for top in range(0, size, _BAND):
        rows = min(_BAND, size - top)
        for step in range(count):
            source = block[step, top:]
            for row in range(0, rows, ROWS):
                for k in range(ROWS):
                    place = np.uint64(row * count + step * ROWS + k)
                    left[place] = source[np.uint64(min(row + k, rows - 1))]
        for column in range(top, size, WIDTH):
            for row in range(0, min(rows, column + WIDTH - top), ROWS):
                start = column // WIDTH * count
                _add_packed(left, row * count, panels, start, count, out, top + row, column)


@kernel
def mirror(matrix: np.ndarray) -> None:
    """Copy the upper triangle to the lower."""
    for first in range(0, len(matrix), WIDTH):
        for j in range(min(first + WIDTH, len(matrix))):
            for i in range(max(first, j + 1), min(first + WIDTH, len(matrix))):
                matrix[np.uint64(i), np.uint64(j)] = matrix[np.uint64(j), np.uint64(i)]


@kernel
def pack_form(matrix: np.ndarray, panels: np.ndarray) -> None:
    """Panels with the quadratic form of a symmetric matrix, which end at its diagonal."""
    for row in range(len(matrix)):
        for group in range(row // WIDTH, len(panels)):
            twice = 1.0 if group == row // WIDTH else 2.0
            store(panels, (group, row, 0), twice * load(matrix, (row, group * WIDTH)))


@kernel
def quadratic_forms(left: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """out[i] = left[i] @ H @ left[i], for the H of `pack_form`."""
    depth = left.shape[1]
    flat, images = panels.reshape(-1, WIDTH), np.empty((8 * ROWS, depth))
    for first in range(0, left.shape[0], images.shape[0]):
        block = left[first : first + images.shape[0]]
        images[:] = 0.0
        for group in range(panels.shape[0]):
            for row in range(0, block.shape[0], ROWS):
                stop = (group + 1) * WIDTH
                _six_rows(block, row, 0, stop, flat, group * depth, images, group * WIDTH)
        for row in range(block.shape[0]):
            sums = splat(0.0)
            for column in range(0, depth, WIDTH):
                sums += load(block, (row, column)) * load(images, (row, column))
            out[first + row] = total(sums)
