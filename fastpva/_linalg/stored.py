"""Scores, [column, row], written out. `coded.py` and `sparse.py` have the other storages.

Rows are padded to the kernels' width, and are times the roots of their shares of the weight.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .._kernels.algebra.products import ROWS
from .._kernels.algebra.transposing import turn_sums
from .._kernels.compiling import rooms
from .._kernels.compiling.lanes import WIDTH, padded
from .._runtime.parallel import Runner, Span, spans
from .dense import row_squares
from .products import (
    SECONDS_PER_TERM,
    Panels,
    add_packed_products,
    packed,
    product,
    symmetric_product,
)

# Values that a task works on.
TASK_VALUES = 2**18
_PIECE_VALUES = 2**17
# Partial sums over the columns are each as long as a column, so their number is limited.
_PARTIAL_SUMS = 16


class Stored(ABC):
    shape: tuple[int, int]
    # How many values are stored, which is what a pass costs.
    size: int
    # How many p by p matrices it takes to form one.
    matrices_held = 2
    # Whether a pass is limited by arithmetic, so that `products` gain by taking float32.
    is_quicker_rough = False

    @abstractmethod
    def __getitem__(self, which: Any) -> np.ndarray:
        """Some columns, written out. A slice may be a view."""

    @abstractmethod
    def overwrite(self, j: int, values: np.ndarray) -> None:
        """For an outcome, which every storage holds in full."""

    def only(self, which: np.ndarray) -> "Stored":
        return WrittenColumns(self[which])

    def rough(self, part: slice) -> np.ndarray:
        """Some columns in float32."""
        return self[part].astype(np.float32)

    def packed(self, part: slice, factors: np.ndarray) -> np.ndarray:
        """Some columns, each times its factor, as the terms of panels."""
        return packed(self[part], factors)

    def add_row_products(self, span: Span, weights: np.ndarray, out: np.ndarray) -> None:
        """The upper triangle of out += X' diag(weights) X, over some of the columns."""
        add_packed_products(self.packed, span, weights, out)

    def __len__(self) -> int:
        return self.shape[0]

    def times(self, span: Span, panels: Panels) -> np.ndarray:
        """[column, vector]: some columns times the vectors in `panels`."""
        out = np.zeros((span[1] - span[0], panels.columns), panels.values.dtype)
        for start, stop in self._pieces(span):
            block = self[start:stop].astype(out.dtype, copy=False)
            panels.add_product(block, out[start - span[0] : stop - span[0]])
        return out

    def mixed(self, span: Span, amounts: np.ndarray, squared: bool) -> np.ndarray:
        """amounts @ some columns, or their squares."""
        out = np.zeros((len(amounts), self.shape[1]))
        for start, stop in self._pieces(span):
            block = self[start:stop]
            own = amounts[:, start - span[0] : stop - span[0]]
            block = block * block if squared else block
            # Packing the block would cost more than one mixture does.
            out += product(own, block) if len(own) > 1 else np.einsum("j,ja->a", own[0], block)
        return out

    def summed_squares(self, span: Span, row_weights: np.ndarray) -> np.ndarray:
        blocks = (self[slice(*each)] for each in self._pieces(span))
        return np.concatenate([row_squares(x, row_weights) for x in blocks])

    def _pieces(self, span: Span) -> list[Span]:
        """Few enough columns at a time that they stay in cache when they are written out."""
        return spans(span[1], ROWS * max(_PIECE_VALUES // (ROWS * self.shape[1]), 1), span[0])

    def seconds(self, vectors: int) -> float:
        """Roughly, for a pass with this many vectors."""
        return SECONDS_PER_TERM * self.size * (padded(vectors) + 2 * WIDTH)

    def tasks(self, values: int = 2 * TASK_VALUES) -> list[Span]:
        return spans(len(self), ROWS * max(values * len(self) // (ROWS * max(self.size, 1)), 1))

    def products(
        self, vectors: np.ndarray, runner: Runner, out: np.ndarray | None = None
    ) -> np.ndarray:
        """[vector, column]. They are rough if `out` is float32."""
        out = rooms.empty((len(vectors), len(self))) if out is None else out
        panels = Panels.of(vectors.T, dtype=out.dtype.type)

        def work(span: Span) -> None:
            turn_sums(np.ascontiguousarray(self.times(span, panels), out.dtype), out, span[0])

        # No sum crosses a cut, so the tasks can suit the threads.
        values = int(np.clip(self.size // (2 * runner.threads), TASK_VALUES, 5 * TASK_VALUES))
        runner.map(
            work,
            self.tasks(values + ROWS * self.shape[1]) if len(out) else [],
            self.seconds(len(out)),
        )
        return out

    def squares(self, row_weights: np.ndarray, runner: Runner) -> np.ndarray:
        """Each column's sum of squares, with these weights on the rows."""
        parts = runner.map(
            lambda span: self.summed_squares(span, row_weights), self.tasks(), self.seconds(1)
        )
        return np.concatenate(parts)

    def own_squares(self, runner: Runner) -> np.ndarray:
        return self.squares(np.ones(self.shape[1]), runner)

    def mixtures(self, amounts: np.ndarray, runner: Runner, squared: bool = False) -> np.ndarray:
        """amounts @ the columns, or their squares."""

        def work(span: Span) -> np.ndarray:
            return self.mixed(span, amounts[:, slice(*span)], squared)

        # A task reads several times as much as its partial sums hold.
        least = max(TASK_VALUES, 16 * padded(len(amounts)) * self.shape[1])
        tasks = self.tasks(max(self.size // _PARTIAL_SUMS, least))
        total, *others = runner.map(work, tasks, self.seconds(len(amounts)))
        for each in others:
            total += each
        return np.ascontiguousarray(total)

    def matrix(self, row_weights: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray | None:
        """The products of all the columns, with these weights on the rows. It may be float64.

        None if they are stored far from their means, so that the products would lose digits.
        """
        return None

    def norms(self, weights: np.ndarray, runner: Runner, rough: bool) -> np.ndarray | None:
        """Each column's weighted sum of squared products, if this storage has a quick way to it.

        With `rough`, the products may be worked out in float32.
        """
        return None


class WrittenColumns(Stored):
    matrices_held = 1

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.shape = values.shape
        self.size = values.size

    def __getitem__(self, which: Any) -> np.ndarray:
        return self.values[which]

    def overwrite(self, j: int, values: np.ndarray) -> None:
        self.values[j] = values

    def times(self, span: Span, panels: Panels) -> np.ndarray:
        return panels.product(self.values[slice(*span)])

    def matrix(self, row_weights: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray:
        return symmetric_product(self.values, row_weights, dtype, runner)
