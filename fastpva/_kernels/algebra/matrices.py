"""Passes over a symmetric matrix: writing tiles into it, reading blocks, and checking it."""

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import WIDTH
from ..compiling.rooms import empty

# Side of the squares in which a matrix and its transpose are compared; both stay in cache.
_BLOCK = 128


@kernel
def write_tile(tile: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write a tile and its mirror image, held to [-1, 1]. A diagonal tile gives its top half."""
    on_diagonal = rows[0] == columns[0]
    for i in range(rows.size):
        target = out[rows[i]]
        for j in range(i + 1 if on_diagonal else 0, columns.size):
            value = tile[i, np.uint64(j)]
            value = 1.0 if value > 1 else (-1.0 if value < -1 else value)
            tile[i, np.uint64(j)] = target[np.uint64(columns[np.uint64(j)])] = value
    for j in range(columns.size):
        target = out[columns[j]]
        for i in range(j if on_diagonal else rows.size):
            target[np.uint64(rows[i])] = tile[i, j]


@kernel
def read_block(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(rows.size):
        row = np.uint64(rows[i])
        for j in range(columns.size):
            out[i, j] = matrix[row, np.uint64(columns[j])]


@kernel
def asymmetry(matrix: np.ndarray, scales: np.ndarray, start: int, stop: int) -> float:
    """The largest |m[i, j] - m[j, i]| * scales[i] * scales[j] in some rows; inf if not finite."""
    worst = 0.0
    mirror = empty((_BLOCK, _BLOCK + WIDTH))
    for top in range(start, stop, _BLOCK):
        height = min(_BLOCK, stop - top)
        for left in range(0, top + 1, _BLOCK):
            width = min(_BLOCK, matrix.shape[0] - left)
            column_scales = scales[left : left + width]
            for j in range(width):
                column = matrix[left + j, top : top + height]
                for i in range(height):
                    mirror[j, i] = column[i]
            for i in range(height):
                row = matrix[top + i, left : left + width]
                scale = scales[top + i]
                for j in range(width):
                    difference = row[j] - mirror[j, i]
                    size = abs(difference) * scale * column_scales[j]
                    if not size <= worst:
                        worst = size if size < np.inf else np.inf
    return worst
