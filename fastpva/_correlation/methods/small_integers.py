"""Pearson correlations of genotypes, answers and other small whole numbers, by sums of bytes."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.algebra import byte_products as kernels
from ..._kernels.compiling import rooms
from ..._kernels.compiling.lanes import WIDE, WIDTH
from ..._kernels.compiling.target import HAS_BYTE_PRODUCTS
from ..._runtime.parallel import Runner, Span, spans
from ..tiles import PairEstimator, Tile

_PANEL_WIDTH = 2 * (WIDE if HAS_BYTE_PRODUCTS else WIDTH)
# With fewer columns, reading them costs more than their products do.
_FEWEST_COLUMNS = 256
# Up to here, n Sxy is exact in float64.
_MOST_ROWS = 2**19


class SmallIntegers(PairEstimator):
    def __init__(self, columns: ColumnSet, panels: np.ndarray, sums: np.ndarray) -> None:
        self.positions = columns.positions
        self.seconds_per_pair = 3e-9 + 3e-12 * columns.n_rows
        self._count = float(columns.n_rows)
        self._panels = panels
        totals, squares, ranges = sums.T
        self._most = int(ranges.max())
        self._margins = np.array([totals, (self._count * squares - totals**2) ** -0.5])

    @classmethod
    def of(cls, columns: ColumnSet, runner: Runner) -> "SmallIntegers | None":
        """None unless the rows are complete and alike in weight, and every value has a code."""
        is_plain = columns.complete and columns.weights.are_ones
        if not is_plain or columns.count < _FEWEST_COLUMNS or columns.n_rows > _MOST_ROWS:
            return None
        if (np.diff(columns.block((0, 1))) % 1).any():
            return None
        width = _PANEL_WIDTH
        shape = -(-columns.count // width), -(-columns.n_rows // kernels.ROWS_PER_WORD), width
        panels = rooms.empty(shape, np.int32)
        panels[-1] = 0
        sums = np.empty((columns.count, 3))

        def pack(span: Span) -> bool:
            return kernels.pack(columns.block(span), span[0], panels, sums)

        # Sixteen words fill a cache line, so no two threads write to one.
        fits = runner.map(pack, spans(columns.count, 2 * WIDTH), 1e-8 * panels.size)
        return cls(columns, panels, sums) if all(fits) else None

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        kernels.add_products(self._panels, self._most, *tile, values)
        rows, columns = (self._margins[:, slice(*span)].copy() for span in tile)
        kernels.as_correlations(self._count, rows, columns, values)
