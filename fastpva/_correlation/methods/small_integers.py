"""Exact Pearson correlations of genotypes, answers and other small whole numbers."""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.algebra import byte_products, two_bit_products
from ..._kernels.compiling import rooms
from ..._kernels.compiling.lanes import WIDE, WIDTH
from ..._kernels.compiling.target import HAS_BYTE_PAIRS, HAS_BYTE_PRODUCTS
from ..._runtime.parallel import Runner, Span, spans
from ..tiles import PairEstimator, Tile

_PANEL_WIDTH = 2 * (WIDE if HAS_BYTE_PRODUCTS else WIDTH)
_CAN_LOOK_UP = HAS_BYTE_PAIRS and not HAS_BYTE_PRODUCTS
# With fewer columns, reading them costs more than their products do.
_FEWEST_COLUMNS = 256
# Up to here, n Sxy is exact in float64.
_MOST_ROWS = 2**19


def _as_nibbles(panels: np.ndarray, count: int, runner: Runner) -> tuple[np.ndarray, ...]:
    pairs = 2 * panels.shape[1]
    group = two_bit_products.GROUP
    width = two_bit_products.PANEL
    starts = np.zeros((-(-count // group), pairs, group), np.uint8)
    nibbles = rooms.zeros((-(-count // width), pairs, width), np.uint8)

    def pack(span: Span) -> None:
        two_bit_products.pack(panels.view(np.uint16), span, starts, nibbles)

    runner.map(pack, spans(count, width), 1e-9 * nibbles.size)
    return starts.reshape(len(starts), -1), nibbles.view(float), two_bit_products.PRODUCTS


class SmallIntegers(PairEstimator):
    def __init__(
        self, columns: ColumnSet, panels: np.ndarray, sums: np.ndarray, runner: Runner
    ) -> None:
        self.positions = columns.positions
        self.seconds_per_pair = 3e-9 + 3e-12 * columns.n_rows
        self._count = float(columns.n_rows)
        totals, squares, ranges = sums.T
        self._most = int(ranges.max())
        self._looks_up = _CAN_LOOK_UP and self._most <= two_bit_products.MOST_CODE
        self._codes = _as_nibbles(panels, columns.count, runner) if self._looks_up else (panels,)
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
        shape = -(-columns.count // width), -(-columns.n_rows // byte_products.ROWS_PER_WORD), width
        panels = rooms.empty(shape, np.int32)
        panels[-1] = 0
        sums = np.empty((columns.count, 3))

        def pack(span: Span) -> bool:
            return byte_products.pack(columns.block(span), span[0], panels, sums)

        # Sixteen words fill a cache line, so no two threads write to one.
        fits = runner.map(pack, spans(columns.count, 2 * WIDTH), 1e-8 * panels.size)
        return cls(columns, panels, sums, runner) if all(fits) else None

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        products = two_bit_products if self._looks_up else byte_products
        products.add_products(*self._codes, self._most, *tile, values)
        rows, columns = (self._margins[:, slice(*span)].copy() for span in tile)
        byte_products.as_correlations(self._count, rows, columns, values)
