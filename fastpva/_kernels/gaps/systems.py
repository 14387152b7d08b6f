"""Many small symmetric matrices, each packed in a line: (a, b) is at a (a + 1) / 2 + b, b <= a."""

import math

import numpy as np

from ..compiling.jit import inlined, kernel
from ..compiling.lanes import WIDTH, get, put, splat
from ..compiling.rooms import empty, zeros


@inlined
def _at(a: int, b: int) -> int:
    return a * (a + 1) // 2 + b


@inlined
def _sweep(work: np.ndarray, size: int, k: int, column: np.ndarray) -> None:
    """The sweep operator on pivot k, for WIDTH matrices at once. All of them give -inverse."""
    for a in range(size):
        put(column, a, get(work, _at(max(a, k), min(a, k))))
    inverse = 1.0 / get(column, k)
    place = 0
    for a in range(size):
        factor = get(column, a) * inverse
        for b in range(a + 1):
            put(work, place + b, get(work, place + b) - factor * get(column, b))
        place += a + 1
    for a in range(size):
        put(work, _at(max(a, k), min(a, k)), get(column, a) * inverse)
    put(work, _at(k, k), splat(0.0) - inverse)


@kernel
def solve(
    matrices: np.ndarray, ridges: np.ndarray, first: int, vectors: np.ndarray,
    log_determinants: np.ndarray,
) -> None:  # fmt: skip
    """In place, A becomes (A + diag(ridges))^-1 and v becomes that inverse times v.

    The entries before `first` take no part, and become 0.
    """
    count, size = vectors.shape
    entries = _at(size, 0)
    # The vector is a last row of the matrix.
    work = zeros((entries + size + 1, WIDTH))
    column = empty((size + 1, WIDTH))
    determinants = empty(WIDTH)
    for start in range(0, count, WIDTH):
        for lane in range(WIDTH):
            i = min(start + lane, count - 1)
            for place in range(entries):
                work[place, lane] = matrices[i, place]
            for a in range(size):
                work[_at(a, a), lane] += ridges[i, a]
                work[entries + a, lane] = vectors[i, a]
        for a in range(size + 1):
            for b in range(min(first, a + 1)):
                put(work, _at(a, b), splat(0.0))
        determinants[:] = 1.0
        for k in range(first, size):
            put(determinants, 0, get(determinants, 0) * get(work, _at(k, k)))
            _sweep(work, size + 1, k, column)
        for lane in range(min(WIDTH, count - start)):
            log_determinants[start + lane] = math.log(determinants[lane])
            for place in range(entries):
                matrices[start + lane, place] = -work[place, lane]
            for a in range(size):
                vectors[start + lane, a] = work[entries + a, lane]


@kernel
def add_squares(vectors: np.ndarray, factors: np.ndarray, matrices: np.ndarray) -> None:
    """matrices[i] = factors[i] * (matrices[i] + vectors[i] vectors[i]')"""
    for i in range(len(vectors)):
        vector = vectors[i]
        line = matrices[i]
        place = np.uint64(0)
        for a in range(vector.size):
            for b in range(np.uint64(a + 1)):
                line[place + b] = factors[i] * (line[place + b] + vector[a] * vector[b])
            place += np.uint64(a + 1)
