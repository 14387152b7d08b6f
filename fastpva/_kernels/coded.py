"""Passes over columns that are held as one-byte codes, each with its own table of scores.

Rows are padded to WIDTH.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, get, intrinsic, load, splat, store
from .products import ROWS


@intrinsic
def _with_lane(typing: Any, lanes: Any, lane: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(
            values[0], values[2], builder.trunc(values[1], ir.IntType(32))
        )

    return lanes(lanes, lane, value), generate


@inlined
def _scores(codes: np.ndarray, tables: np.ndarray, j: int, row: int) -> Lanes:
    """Straight into registers, which is twice as quick as by way of memory."""
    out = splat(0.0)
    for lane in range(WIDTH):
        out = _with_lane(out, lane, tables[j, codes[j, np.uint64(row + lane)]])
    return out


@kernel
def expand(codes: np.ndarray, tables: np.ndarray, roots: np.ndarray, out: np.ndarray) -> None:
    for j in range(codes.shape[0]):
        for row in range(0, roots.size, WIDTH):
            store(out, (j, row), _scores(codes, tables, j, row) * load(roots, row))


@kernel
def panel_products(
    codes: np.ndarray, tables: np.ndarray, panels: np.ndarray, out: np.ndarray
) -> None:
    """out[j] = the scores of column j times each vector of `panels`, with none written out."""
    (count, depth), last = codes.shape, codes.shape[0] - 1
    for first in range(0, count, ROWS):
        # Past the end, the last column is worked out again.
        j0, j1, j2 = first, min(first + 1, last), min(first + 2, last)
        j3, j4, j5 = min(first + 3, last), min(first + 4, last), min(first + 5, last)
        t0, t1, t2, t3, t4, t5 = (
            tables[j0],
            tables[j1],
            tables[j2],
            tables[j3],
            tables[j4],
            tables[j5],
        )
        c0, c1, c2, c3, c4, c5 = codes[j0], codes[j1], codes[j2], codes[j3], codes[j4], codes[j5]
        for group in range(panels.shape[0]):
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
            for row in range(depth):
                lanes = get(panels, group * depth + row)
                s0, s1 = s0 + t0[c0[row]] * lanes, s1 + t1[c1[row]] * lanes
                s2, s3 = s2 + t2[c2[row]] * lanes, s3 + t3[c3[row]] * lanes
                s4, s5 = s4 + t4[c4[row]] * lanes, s5 + t5[c5[row]] * lanes
            for j, sums in (j0, s0), (j1, s1), (j2, s2), (j3, s3), (j4, s4), (j5, s5):
                store(out, (j, group * WIDTH), sums)
