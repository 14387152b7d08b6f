"""Turns matrices round, a square of WIDTH by WIDTH in registers at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compiling.building import field
from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, intrinsic

# Rows that are read side by side. In bytes they fill a cache line of each row that is written.
_BAND = 64


@intrinsic
def _turn_square(typing: Any, source: Any, row: Any, column: Any, target: Any, place: Any) -> Any:
    """target[column + k, place + i] = source[row + i, column + k], for C-ordered matrices."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(source.dtype), WIDTH)

        def addresses(k: int, top: Any, left: Any) -> list[Any]:
            data = field(context, builder, signature.args[k], values[k], "data")
            step = field(context, builder, signature.args[k], values[k], "shape", 1)
            starts = (builder.mul(builder.add(top, top.type(i)), step) for i in range(WIDTH))
            items = (builder.gep(data, [builder.add(start, left)]) for start in starts)
            return [builder.bitcast(item, kind.as_pointer()) for item in items]

        lines = [builder.load(each, align=1) for each in addresses(0, values[1], values[2])]
        half = WIDTH // 2
        # Three perfect shuffles of the 64 values swap the three bits of a row with a column's.
        zipped = [lane // 2 + lane % 2 * WIDTH for lane in range(2 * WIDTH)]
        masks = [ir.VectorType(ir.IntType(32), WIDTH)(zipped[k : k + WIDTH]) for k in (0, WIDTH)]
        for _ in range(3):
            pairs = zip(lines[:half], lines[half:], strict=True)
            lines = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
        for line, each in zip(lines, addresses(3, values[2], values[4]), strict=True):
            builder.store(line, each, align=1)
        return context.get_dummy_value()

    return types.none(source, types.int64, types.int64, target, types.int64), generate


@helper
def turn_part(
    source: np.ndarray, rows: int, columns: tuple, target: np.ndarray, place: int
) -> None:
    """target[j, place + i] = source[i, j], for the first rows and a span of columns."""
    whole = columns[1] - (columns[1] - columns[0]) % WIDTH
    for top in range(0, rows, _BAND):
        bottom = min(top + _BAND, rows - rows % WIDTH)
        for j in range(columns[0], whole, WIDTH):
            for i in range(top, bottom, WIDTH):
                _turn_square(source, i, j, target, place + i)
    for j in range(columns[0], columns[1]):
        for i in range(rows - rows % WIDTH if j < whole else 0, rows):
            target[j, place + i] = source[i, j]


@kernel
def turn_sums(source: np.ndarray, target: np.ndarray, place: int) -> None:
    """All of the source, to the target's columns from `place` on."""
    turn_part(source, len(source), (0, len(target)), target, place)


@kernel
def turn_bytes(source: np.ndarray, columns: tuple, target: np.ndarray) -> None:
    """Some columns, to the target's rows of the same numbers."""
    turn_part(source, len(source), columns, target, 0)


@kernel
def mirror_band(matrix: np.ndarray, columns: tuple[int, int]) -> None:
    """Copy what these columns hold above the diagonal to the rows of the same numbers."""
    turn_part(matrix, columns[0], columns, matrix, 0)
    for i in range(columns[0], columns[1]):
        for j in range(columns[0], i):
            matrix[np.uint64(i), np.uint64(j)] = matrix[np.uint64(j), np.uint64(i)]
