"""Scores as one-byte codes, with a table for each column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.algebra import look_up
from .._kernels.algebra.row_products import GROUPS, MOST_PATTERNS, add_row_products
from .._kernels.compiling import rooms
from .._runtime.parallel import Runner, Span, spans
from .counted import Counter, counter_for, products_of_excesses
from .products import Panels, add_gram, add_symmetric, empty_panels
from .stored import Stored

# Blocks of patterns that are summed before the result is written.
_BLOCKS_TOGETHER = 32
# Working out a pattern's sums takes as long as adding them to this many rows' products.
_ROWS_PER_PATTERN = 3


def _columns_together(levels: int, rows: int) -> int:
    """The size of group with which a column's part in the rows' products costs least."""
    sizes = [size for size in range(1, 6) if size == 1 or levels**size <= MOST_PATTERNS]
    return min(sizes, key=lambda size: (rows / 2 + _ROWS_PER_PATTERN * levels**size) / size)


@dataclass
class CodedColumns(Stored):
    codes: np.ndarray  # [column, row]
    tables: np.ndarray  # [column, code]
    roots: np.ndarray  # [row]
    # [column, row]: a few more columns, such as outcomes, that are written out.
    others: np.ndarray
    # Those of the coded columns, if they are known without a pass.
    sums_of_squares: np.ndarray | None = None

    is_quicker_rough = True

    def __post_init__(self) -> None:
        self.shape = len(self.codes) + len(self.others), self.roots.size
        self.size = self.shape[0] * self.shape[1]
        aligned = rooms.empty(self.roots.size)
        aligned[:] = self.roots
        self.roots = aligned

    def _coded(self, which: Any, tables: np.ndarray, factors: np.ndarray) -> look_up.Coded:
        """Some columns as the kernels take them, in the type of the factors."""
        levels = tables.shape[1]
        entries = max(levels, look_up.ENTRIES[factors.itemsize])
        filled = rooms.zeros((len(tables), entries), factors.dtype)
        filled[:, :levels] = tables
        return np.ascontiguousarray(self.codes[which]), filled, factors

    def _written(self, which: Any, rows: Span | None = None, dtype: type = float) -> np.ndarray:
        coded = self._coded(which, self.tables[which], self.roots.astype(dtype, copy=False))
        rows = rows or (0, self.roots.size)
        width = rows[1] - rows[0]
        out = rooms.empty(len(coded[0]) * width, dtype)
        look_up.expand(coded, rows, width, out)
        return out.reshape(-1, width)

    def _is_coded(self, part: slice) -> bool:
        return part.stop <= len(self.codes)

    def __getitem__(self, which: Any) -> np.ndarray:
        if not len(self.others):
            return self._written(which)
        wanted = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        is_other = wanted >= len(self.codes)
        if not is_other.any():
            return self._written(which)
        out = np.empty((wanted.size, self.shape[1]))
        out[is_other] = self.others[wanted[is_other] - len(self.codes)]
        out[~is_other] = self._written(wanted[~is_other])
        return out

    def only(self, which: np.ndarray) -> Stored:
        if not self._is_coded(slice(which.max() + 1)):
            return super().only(which)
        return CodedColumns(self.codes[which], self.tables[which], self.roots, self.others[:0])

    def rough(self, part: slice) -> np.ndarray:
        if not self._is_coded(part):
            return super().rough(part)
        return self._written(part, dtype=np.float32)

    def add_row_products(self, span: Span, weights: np.ndarray, out: np.ndarray) -> None:
        together = _columns_together(self.tables.shape[1], self.roots.size)
        if together == 1 or not self._is_coded(slice(*span)):
            return super().add_row_products(span, weights, out)
        for start, stop in spans(span[1], _BLOCKS_TOGETHER * GROUPS * together, span[0]):
            part = slice(start, stop)
            tables = np.ascontiguousarray(self.tables[part])
            coded = self._coded(part, tables * weights[part, None], self.roots)
            add_row_products(coded, tables, together, out)

    def packed(self, part: slice, factors: np.ndarray) -> np.ndarray:
        if not self._is_coded(part):
            return super().packed(part, factors)
        panels = empty_panels(factors.size, self.roots.size)
        coded = self._coded(part, self.tables[part] * factors[:, None], self.roots)
        look_up.expand(coded, (0, self.roots.size), panels.shape[2], panels.reshape(-1))
        return panels

    def times(self, span: Span, panels: Panels) -> np.ndarray:
        # Rough scores round differently when they are written out, so the cut must not choose.
        if span[0] < (coded := len(self.codes)) < span[1]:
            return np.vstack([self.times(x, panels) for x in ((span[0], coded), (coded, span[1]))])
        if not self._is_coded(part := slice(*span)):
            return super().times(span, panels)
        roots = self.roots.astype(panels.values.dtype, copy=False)
        return panels.coded_product(self._coded(part, self.tables[part], roots))

    def mixed(self, span: Span, amounts: np.ndarray, squared: bool) -> np.ndarray:
        if len(amounts) > 1 or not self._is_coded(part := slice(*span)):
            return super().mixed(span, amounts, squared)
        power = 1 + squared
        coded = self._coded(part, self.tables[part] ** power * amounts.T, self.roots**power)
        out = np.zeros((1, self.roots.size))
        look_up.add_each_row(coded, out[0])
        return out

    def summed_squares(self, span: Span, row_weights: np.ndarray) -> np.ndarray:
        if not self._is_coded(part := slice(*span)):
            return super().summed_squares(span, row_weights)
        coded = self._coded(part, self.tables[part] ** 2, self.roots**2 * row_weights)
        out = np.empty(span[1] - span[0])
        look_up.sum_each_column(coded, out)
        return out

    def overwrite(self, j: int, values: np.ndarray) -> None:
        self.others[j - len(self.codes)] = values

    def own_squares(self, runner: Runner) -> np.ndarray:
        if self.sums_of_squares is None:
            return super().own_squares(runner)
        return np.append(self.sums_of_squares, np.einsum("jr,jr->j", self.others, self.others))

    def matrix(self, row_weights: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray:
        masses = row_weights * self.roots**2
        rows = int(np.count_nonzero(self.roots))
        counter = counter_for(self.tables.shape[1])
        if counter and not len(self.others) and (masses[:rows] == masses[0]).all():
            return self._counted(counter, rows, masses[0], runner)
        out = np.zeros((len(self),) * 2)
        add_gram(self._in_rows, row_weights, out, runner)
        return out

    def _in_rows(self, columns: Span, rows: Span) -> np.ndarray:
        own = self._written(slice(*columns), rows)
        others = slice(*(max(end - len(self.codes), 0) for end in columns))
        return np.vstack([own, self.others[others, slice(*rows)]]) if others.stop else own

    def _counted(self, counter: Counter, rows: int, mass: float, runner: Runner) -> np.ndarray:
        """The sums of products over the first rows, each of which has this mass."""
        tables = self.tables * np.sqrt(mass)
        out = products_of_excesses(counter, self.codes, tables, rows, runner)
        firsts = tables[:, 0]
        excesses = replace(self, tables=tables - firsts[:, None])
        sums = excesses.products((self.roots > 0)[None] / self.roots[0], runner)[0]
        shifts = np.array([firsts, sums + rows * firsts / 2])
        add_symmetric(shifts, shifts[::-1], out, runner)
        return out
