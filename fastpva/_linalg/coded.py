"""Scores as one-byte codes, with a table for each column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.algebra import bit_products
from .._kernels.algebra.products import mirror
from .._kernels.compiling.byte_lanes import HAS_BIT_COUNTS
from .._kernels.compiling.lanes import WIDTH, padded
from .._kernels.scores import coded
from .._runtime.parallel import Runner, Span, spans
from .products import SECONDS_PER_TERM, add_gram, add_product, aligned
from .stored import Stored

# Counting bits takes time by the square of the planes, and beats multiplying up to this many.
_MOST_PLANES = bit_products.GROUP if HAS_BIT_COUNTS else 0
# Rows whose planes are counted at once: a panel's stay in the first-level cache.
_COUNTED_ROWS = 128 * bit_products.WORD_BITS
_PANELS_TOGETHER = 4


@dataclass
class CodedColumns(Stored):
    codes: np.ndarray  # [column, row]
    tables: np.ndarray  # [column, code]
    roots: np.ndarray  # [row]
    # [column, row]: a few more columns, such as outcomes, that are written out.
    others: np.ndarray
    # Those of the coded columns, if they are known without a pass.
    sums_of_squares: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.shape = len(self.codes) + len(self.others), self.roots.size
        self.size = self.shape[0] * self.shape[1]

    def _written(self, which: Any, factors: np.ndarray, first: int = 0) -> np.ndarray:
        """Coded columns, in the rows from `first` that have these factors, and in their type."""
        tables = self.tables[which]
        out = aligned(len(tables) * factors.size, factors.dtype.type).reshape(-1, factors.size)
        coded.expand(self.codes[which], first, tables, factors, out)
        return out

    def __getitem__(self, which: Any) -> np.ndarray:
        if not len(self.others):
            return self._written(which, self.roots)
        wanted = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        is_other = wanted >= len(self.codes)
        if not is_other.any():
            return self._written(which, self.roots)
        out = np.empty((wanted.size, self.shape[1]))
        out[is_other] = self.others[wanted[is_other] - len(self.codes)]
        out[~is_other] = self._written(wanted[~is_other], self.roots)
        return out

    def rough(self, part: slice) -> np.ndarray:
        if part.stop > len(self.codes):
            return super().rough(part)
        return self._written(part, self.roots.astype(np.float32))

    def overwrite(self, j: int, values: np.ndarray) -> None:
        self.others[j - len(self.codes)] = values

    def own_squares(self, runner: Runner) -> np.ndarray:
        if self.sums_of_squares is None:
            return super().own_squares(runner)
        return np.append(self.sums_of_squares, np.einsum("jr,jr->j", self.others, self.others))

    def matrix(self, row_weights: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray:
        masses = row_weights * self.roots**2
        rows = int(np.count_nonzero(self.roots))
        has_few_planes = self.tables.shape[1] <= _MOST_PLANES + 1
        if has_few_planes and not len(self.others) and (masses[:rows] == masses[0]).all():
            return self._counted(rows, masses[0], runner)
        out = np.zeros((len(self),) * 2)
        add_gram(self._in_rows, row_weights, out, runner)
        return out

    def _in_rows(self, columns: Span, rows: Span) -> np.ndarray:
        own = self._written(slice(*columns), self.roots[slice(*rows)], rows[0])
        others = slice(*(max(end - len(self.codes), 0) for end in columns))
        return np.vstack([own, self.others[others, slice(*rows)]]) if others.stop else own

    def _counted(self, rows: int, mass: float, runner: Runner) -> np.ndarray:
        """The sums of products over the first rows, each of which has this mass."""
        size = len(self)
        tables = self.tables * np.sqrt(mass)
        panels = padded(size) // WIDTH
        groups = max(-(-(tables.shape[1] - 1) // bit_products.GROUP), 1)
        jumps = np.zeros((panels * WIDTH, groups * bit_products.GROUP))
        jumps[:size, : tables.shape[1] - 1] = np.diff(tables)
        jumps = jumps.reshape(panels, WIDTH, groups, -1).transpose(0, 2, 3, 1).copy()
        out = np.zeros((size, size))
        with runner.keeping_threads() as kept:
            for span in spans(rows, _COUNTED_ROWS):
                self._add_counts(span, jumps, out, kept)
        # So far these are the products of the excesses over each table's first entry.
        firsts = tables[:, 0]
        excesses = replace(self, tables=tables - firsts[:, None])
        sums = excesses.products((self.roots > 0)[None] / self.roots[0], runner)[0]
        shifts = np.array([firsts, sums + rows * firsts / 2])
        add_product(shifts.T, shifts[::-1], out, runner)
        mirror(out)
        return out

    def _add_counts(self, rows: Span, jumps: np.ndarray, out: np.ndarray, runner: Runner) -> None:
        words = -(-(rows[1] - rows[0]) // bit_products.WORD_BITS)
        shape = (*jumps.shape[:2], words, *jumps.shape[2:])
        planes = aligned(jumps.size * words, np.uint64).reshape(shape)
        planes[-1] = 0
        bit_products.pack(self.codes, rows, (0, len(self)), planes)
        seconds = SECONDS_PER_TERM * out.size * (rows[1] - rows[0]) / 4
        tasks = spans(len(planes), _PANELS_TOGETHER)[::-1]
        runner.map(lambda span: bit_products.add_products(planes, jumps, span, out), tasks, seconds)
