"""Takes orthonormal directions out of columns. Both are [vector, row], padded to WIDTH."""

import numpy as np

from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, load, splat, store, total

# Rows visited at a time, so that a stretch of every direction stays in cache.
_STRETCH = 64 * WIDTH
# Directions read side by side. A processor fetches ahead in only so many places at once.
_STREAMS = 12


@inlined
def _add(out: np.ndarray, i: int, k: int, sums: Lanes) -> None:
    if i < out.shape[0] and k < out.shape[1]:
        out[i, k] += total(sums)


@kernel
def add_overlaps(columns: np.ndarray, directions: np.ndarray, out: np.ndarray) -> None:
    """out += columns @ directions.T"""
    (size, depth), count = columns.shape, directions.shape[0]
    for start in range(0, depth, _STRETCH):
        for i in range(0, size, 2):
            j = min(i + 1, size - 1)
            for k in range(0, count, 3):
                k1, k2 = min(k + 1, count - 1), min(k + 2, count - 1)
                s0 = s1 = s2 = t0 = t1 = t2 = splat(0.0)
                for a in range(start, min(start + _STRETCH, depth), WIDTH):
                    x, y = load(columns, (i, a)), load(columns, (j, a))
                    u = load(directions, (k, a))
                    s0, t0 = s0 + x * u, t0 + y * u
                    u = load(directions, (k1, a))
                    s1, t1 = s1 + x * u, t1 + y * u
                    u = load(directions, (k2, a))
                    s2, t2 = s2 + x * u, t2 + y * u
                for place, sums in enumerate((s0, s1, s2, t0, t1, t2)):
                    _add(out, i + place // 3, k + place % 3, sums)


@kernel
def subtract_mixtures(amounts: np.ndarray, directions: np.ndarray, columns: np.ndarray) -> None:
    """columns -= amounts @ directions"""
    (size, depth), count = columns.shape, directions.shape[0]
    for first in range(0, count, _STREAMS):
        stop = min(first + _STREAMS, count)
        for start in range(0, depth, _STRETCH):
            for i in range(0, size, 4):
                # Past the end, the last column is worked out again from the same values.
                i0, i1 = np.uint64(i), np.uint64(min(i + 1, size - 1))
                i2, i3 = np.uint64(min(i + 2, size - 1)), np.uint64(min(i + 3, size - 1))
                for a in range(start, min(start + _STRETCH, depth), WIDTH):
                    s0, s1 = load(columns, (i0, a)), load(columns, (i1, a))
                    s2, s3 = load(columns, (i2, a)), load(columns, (i3, a))
                    for k in range(np.uint64(first), np.uint64(stop)):
                        u = load(directions, (k, a))
                        s0, s1 = s0 - amounts[i0, k] * u, s1 - amounts[i1, k] * u
                        s2, s3 = s2 - amounts[i2, k] * u, s3 - amounts[i3, k] * u
                    store(columns, (i0, a), s0)
                    store(columns, (i1, a), s1)
                    store(columns, (i2, a), s2)
                    store(columns, (i3, a), s3)
