"""Scores, [column, row], in three kinds of storage: sparse, as one-byte codes, and written out.

Rows are padded to the kernels' width, and are times the roots of their shares of the weight.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels import coded, sparse
from .._kernels.jit import read_only
from .._kernels.lanes import WIDTH, padded
from .._kernels.products import ROWS, add_panel_products
from .._kernels.projection import subtract_mixtures
from .._runtime.parallel import Runner, Span, spans
from .dense import as_panels

# Values that a task works on. Written out, they stay in the second-level cache.
_TASK_VALUES = 2**16
# Partial sums over the columns are each as long as a column, so their number is limited.
_PARTIAL_SUMS = 16
# A panel of sparse columns, by rows, is a copy of this share of the entries at most.
_PANELS = 8


class Stored(ABC):
    shape: tuple[int, int]
    # How many values are stored, which is what a pass costs.
    size: int
    # What a stored value costs in a pass, against one in a column that is written out.
    pass_cost = 1
    # The room that a stored value takes.
    value_bytes = 8

    @abstractmethod
    def __getitem__(self, which: Any) -> np.ndarray:
        """Some columns, written out."""

    @abstractmethod
    def times(self, span: Span, panels: np.ndarray, power: int = 1) -> np.ndarray:
        """[column, vector]: some columns, raised to `power`, times vectors in `panels`."""

    @abstractmethod
    def mixed(self, span: Span, amounts: np.ndarray, power: int = 1) -> np.ndarray:
        """amounts @ some columns, raised to `power`."""

    def __len__(self) -> int:
        return self.shape[0]

    def panels(self, vectors: np.ndarray, power: int = 1) -> np.ndarray:
        """The vectors, as `times` reads them."""
        return as_panels(vectors)

    def seconds(self, vectors: int) -> float:
        """Roughly, for a pass with this many vectors."""
        return 1e-10 * self.size * self.pass_cost * padded(vectors)

    def tasks(self, values: int = 8 * _TASK_VALUES) -> list[Span]:
        return spans(len(self), ROWS * max(values * len(self) // (ROWS * max(self.size, 1)), 1))

    def products(self, vectors: np.ndarray, runner: Runner, power: int = 1) -> np.ndarray:
        """[vector, column]"""
        out, panels = np.empty((len(vectors), len(self))), self.panels(vectors, power)

        def work(span: Span) -> None:
            out[:, slice(*span)] = self.times(span, panels, power)[:, : len(vectors)].T

        runner.map(work, self.tasks() if len(out) else [], self.seconds(len(out)))
        return out

    def mixtures(self, amounts: np.ndarray, runner: Runner, power: int = 1) -> np.ndarray:
        """amounts @ the columns, raised to `power`."""
        return self._summed(
            lambda span: self.mixed(span, amounts[:, slice(*span)], power), len(amounts), runner
        )

    def images(self, vectors: np.ndarray, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ scores' W scores"""
        panels = self.panels(vectors)

        def work(span: Span) -> np.ndarray:
            amounts = self.times(span, panels)[:, : len(vectors)].T * weights[slice(*span)]
            return self.mixed(span, amounts)

        return self._summed(work, len(vectors), runner)

    def _summed(self, work: Callable[[Span], np.ndarray], count: int, runner: Runner) -> np.ndarray:
        # A task reads several times as much as its partial sums hold.
        least = 4 * max(_TASK_VALUES, WIDTH * self.shape[1])
        tasks = self.tasks(max(self.size // _PARTIAL_SUMS, least))
        total, *others = runner.map(work, tasks, self.seconds(count))
        for each in others:
            total += each
        return np.ascontiguousarray(total)


class SparseColumns(Stored):
    pass_cost, value_bytes = 4, 12

    def __init__(
        self, starts: np.ndarray, rows: np.ndarray, values: np.ndarray, depth: int
    ) -> None:
        self.starts, self.rows, self.values = starts, rows, values
        self.shape, self.size = (starts.size - 1, depth), values.size + starts.size

    def _by_rows(self, span: Span) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts[span[0] : span[1] + 1]
        values, rows = (x[starts[0] : starts[-1]] for x in (self.values, self.rows))
        arrays = values, rows, (starts - starts[0]).astype(np.int32)
        return csr_array(arrays, shape=(starts.size - 1, self.shape[1])).tocsc()

    def __getitem__(self, which: Any) -> np.ndarray:
        wanted = np.arange(len(self))[which] if isinstance(which, slice) else which
        out = np.zeros((len(wanted), self.shape[1]))
        for target, j in zip(out, wanted, strict=True):
            entries = slice(self.starts[j], self.starts[j + 1])
            target[self.rows[entries]] = self.values[entries]
        return out

    def times(self, span: Span, panels: np.ndarray, power: int = 1) -> np.ndarray:
        out = np.empty((span[1] - span[0], WIDTH * len(panels)))
        sparse.panel_products(self.starts[span[0] :], self.rows, self.values, power, panels, out)
        return out

    def mixed(self, span: Span, amounts: np.ndarray, power: int = 1) -> np.ndarray:
        by_column = np.zeros((amounts.shape[1], padded(len(amounts))))
        by_column[:, : len(amounts)] = amounts.T
        panels = np.zeros((by_column.shape[1] // WIDTH, self.shape[1], WIDTH))
        starts = self.starts[span[0] :]
        sparse.add_panel_mixtures(starts, self.rows, self.values, power, by_column, panels)
        return panels.transpose(0, 2, 1).reshape(-1, self.shape[1])[: len(amounts)]

    def norms(self, importance: np.ndarray, runner: Runner) -> np.ndarray:
        """Each column's weighted sum of squared products with the columns."""
        norms, arrays = np.zeros(len(self)), (self.starts, self.rows, self.values, importance)
        panels = spans(len(self), -(-len(self) // min(_PANELS, self.size // _TASK_VALUES + 1)))
        for first, stop in panels:
            panel = self._by_rows((first, stop))
            by_row = (
                panel.indptr.astype(np.int64),
                panel.indices.astype(np.int32, copy=False),
                panel.data,
            )

            def work(
                span: Span, first: int = first, stop: int = stop, by_row: Any = by_row
            ) -> np.ndarray:
                mirrored = np.zeros(stop - first)
                sparse.add_panel_norms(*arrays, first, *by_row, span, norms, mirrored)
                return mirrored

            seconds = 1e-9 * self.size * (1 + panel.nnz / self.shape[1])
            tasks = spans(stop, -(-stop // int(np.clip(seconds / 0.02, 2, 1024))))
            norms[first:stop] += sum(runner.map(work, tasks, seconds))
        return norms


class WrittenColumns(Stored):
    """A slice is a view, so what is done to it is done to the scores."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.shape, self.size = values, values.shape, values.size

    def __getitem__(self, which: Any) -> np.ndarray:
        return self.values[which]

    def _raised(self, span: Span, power: int) -> np.ndarray:
        block = self.values[slice(*span)]
        return block if power == 1 else block**power

    def times(self, span: Span, panels: np.ndarray, power: int = 1) -> np.ndarray:
        out = np.zeros((span[1] - span[0], WIDTH * len(panels)))
        add_panel_products(read_only(self._raised(span, power)), panels, out)
        return out

    def mixed(self, span: Span, amounts: np.ndarray, power: int = 1) -> np.ndarray:
        out = np.zeros((len(amounts), self.shape[1]))
        subtract_mixtures(np.ascontiguousarray(-amounts), self._raised(span, power), out)
        return out


@dataclass
class CodedColumns(Stored):
    value_bytes = 1

    codes: np.ndarray  # [column, row]
    tables: np.ndarray  # [column, code]
    roots: np.ndarray  # [row]
    # [column, row]: a few more columns, such as outcomes, that are written out.
    others: np.ndarray

    def __post_init__(self) -> None:
        self.shape = len(self.codes) + len(self.others), self.roots.size
        self.size = self.shape[0] * self.shape[1]

    def __getitem__(self, which: Any) -> np.ndarray:
        wanted = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        out, is_other = np.empty((wanted.size, self.shape[1])), wanted >= len(self.codes)
        if is_other.any():
            out[is_other], out[~is_other] = (
                self.others[wanted[is_other] - len(self.codes)],
                self[wanted[~is_other]],
            )
        else:
            coded.expand(self.codes[which], self.tables[which], self.roots, out)
        return out

    def panels(self, vectors: np.ndarray, power: int = 1) -> np.ndarray:
        """The roots go with the vectors, as a table's scores are the same in every row."""
        return as_panels(vectors * self.roots**power)

    def times(self, span: Span, panels: np.ndarray, power: int = 1) -> np.ndarray:
        part, out = slice(*span), np.empty((span[1] - span[0], WIDTH * len(panels)))
        codes, tables = self.codes[part], self.tables[part]
        coded.panel_products(codes, tables if power == 1 else tables**power, panels, out)
        if len(codes) < len(out):
            others = self[np.arange(span[0] + len(codes), span[1])]
            unweighted = np.divide(others, self.roots, out=others, where=self.roots > 0)
            out[len(codes) :] = WrittenColumns(unweighted).times((0, len(others)), panels, power)
        return out

    def mixed(self, span: Span, amounts: np.ndarray, power: int = 1) -> np.ndarray:
        out = np.zeros((len(amounts), self.shape[1]))
        for start, stop in spans(span[1], max(_TASK_VALUES // self.shape[1], ROWS), span[0]):
            own, block = amounts[:, start - span[0] : stop - span[0]], self[start:stop]
            subtract_mixtures(
                np.ascontiguousarray(-own), block if power == 1 else block**power, out
            )
        return out

    def by_rows(self, part: slice) -> np.ndarray:
        """All the columns, in some rows."""
        out = np.empty((len(self), self.roots[part].size))
        coded.expand(
            self.codes[:, part].copy(), self.tables, self.roots[part], out[: len(self.codes)]
        )
        out[len(self.codes) :] = self.others[:, part]
        return out
