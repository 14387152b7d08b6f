"""Writes out columns that are held as one-byte codes, each with its own table of scores.

Rows are padded to WIDTH.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from ..compiling.jit import inlined, kernel
from ..compiling.lanes import WIDTH, Lanes, intrinsic, load, splat, store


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
    """out[j, row] = tables[j, codes[j, row]] * roots[row]"""
    for j in range(codes.shape[0]):
        for row in range(0, roots.size, WIDTH):
            store(out, (j, row), _scores(codes, tables, j, row) * load(roots, row))
