"""Level codes and average ranks for a column set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.scores import levels as kernels
from .._runtime.parallel import Runner, Span

# The cost of coding one value when it needs sorting.
SECONDS_PER_VALUE = 2e-8


@dataclass(frozen=True)
class Coded:
    codes: np.ndarray  # [column, row]: 1 for the lowest value, 0 for a gap
    levels: np.ndarray  # [column]: the number of distinct values

    @classmethod
    def empty(cls, columns: int, rows: int) -> "Coded":
        return cls(np.empty((columns, rows), np.uint32), np.empty(columns, np.int64))

    def __getitem__(self, which: Any) -> "Coded":
        return Coded(self.codes[which], self.levels[which])


def code_block(values: np.ndarray, out: Coded | None = None) -> Coded:
    """Code a float64 block with one variable per row and no infinities."""
    out = out or Coded.empty(*values.shape)
    kernels.code_by_counting(values, out.codes, out.levels)
    rest = np.flatnonzero(out.levels == kernels.NEEDS_SORTING)
    if rest.size:
        # NumPy's vectorised sort gives up on NaN, so gaps sort as infinity.
        unsorted = np.fmin(values if rest.size == len(values) else values[rest], np.inf)
        kernels.code_sorted(unsorted, unsorted.argsort(axis=1), rest, out.codes, out.levels)
    return out


def code_columns(columns: ColumnSet, runner: Runner) -> Coded:
    coded = Coded.empty(columns.count, columns.n_rows)

    def fill(span: Span) -> None:
        code_block(columns.block(span), coded[span[0] : span[1]])

    runner.map(fill, columns.blocks(), SECONDS_PER_VALUE * coded.codes.size)
    return coded
