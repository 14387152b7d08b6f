"""Passes over a symmetric matrix: writing tiles into it, and checking it."""

import numpy as np

from .jit import kernel

# Side of the squares in which a matrix and its transpose are compared; both stay in cache.
_BLOCK = 32


@kernel
def write_tile(tile: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write a tile and its mirror image, held to [-1, 1]. Of a diagonal tile, only the top is read."""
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
def asymmetry(matrix: np.ndarray, scales: np.ndarray, start: int, stop: int) -> float:
    """The largest |m[i, j] - m[j, i]| * scales[i] * scales[j] in some rows; inf if not finite."""
    worst = 0.0
    for top in range(start, stop, _BLOCK):
        for left in range(0, top + 1, _BLOCK):
            for i in range(top, min(top + _BLOCK, stop)):
                for j in range(left, min(left + _BLOCK, matrix.shape[0])):
                    row, column = np.uint64(i), np.uint64(j)
                    difference = matrix[row, column] - matrix[column, row]
                    if difference != 0:
                        size = abs(difference) * scales[row] * scales[column]
                        worst = max(worst, size if size < np.inf else np.inf)
    return worst
