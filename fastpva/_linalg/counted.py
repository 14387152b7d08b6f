"""Products of coded columns from exact counts, as `_kernels.algebra.bit_products` explains."""

from collections.abc import Callable

import numpy as np

from .._kernels.algebra import bit_products, nibble_products
from .._kernels.compiling import rooms
from .._kernels.compiling.lanes import WIDTH, padded
from .._kernels.compiling.target import HAS_BIT_COUNTS, HAS_BYTE_PAIRS, HAS_WIDE_REGISTERS
from .._runtime.parallel import Runner, Span, spans
from .products import SECONDS_PER_TERM

# It takes codes, some rows and [column, plane] of jumps, and adds to an upper triangle.
Counter = Callable[[np.ndarray, Span, np.ndarray, np.ndarray, Runner], None]

# Rows that are counted at once: a panel's stay in the cache, and their counts fit 16 bits.
_COUNTED_ROWS = 128 * bit_products.WORD_BITS
_PANELS_TOGETHER = 4


def _in_groups(jumps: np.ndarray, columns: int, planes: int) -> np.ndarray:
    filled = np.zeros((columns, planes * max(-(-jumps.shape[1] // planes), 1)))
    filled[: len(jumps), : jumps.shape[1]] = jumps
    return filled


def by_bits(
    codes: np.ndarray, rows: Span, jumps: np.ndarray, out: np.ndarray, runner: Runner
) -> None:
    filled = _in_groups(jumps, padded(len(codes)), bit_products.GROUP)
    by_panel = filled.reshape(len(filled) // WIDTH, WIDTH, -1, bit_products.GROUP)
    jumps = by_panel.transpose(0, 2, 3, 1).copy()
    words = -(-(rows[1] - rows[0]) // bit_products.WORD_BITS)
    planes = rooms.empty((*jumps.shape[:2], words, *jumps.shape[2:]), np.uint64)
    planes[-1] = 0
    bit_products.pack(codes, rows, (0, len(codes)), planes)
    seconds = SECONDS_PER_TERM * out.size * (rows[1] - rows[0]) / 4
    tasks = spans(len(planes), _PANELS_TOGETHER)[::-1]
    runner.map(lambda span: bit_products.add_products(planes, jumps, span, out), tasks, seconds)


def by_nibbles(
    codes: np.ndarray, rows: Span, jumps: np.ndarray, out: np.ndarray, runner: Runner
) -> None:
    width = nibble_products.PANEL
    words = -(-(rows[1] - rows[0]) // nibble_products.ROWS_PER_WORD)
    starts = np.zeros((len(codes), words), np.uint32)
    panels = rooms.zeros((-(-len(codes) // width), words, width), np.uint32)
    jumps = _in_groups(jumps, len(codes), nibble_products.PLANES)
    as_bytes = starts.view(np.uint8)

    def work(panel: int) -> None:
        own = panels[panel].view(float)
        tables = nibble_products.SHARED_BITS
        nibble_products.add_products(as_bytes, own, tables, jumps, panel * width, out)

    nibble_products.pack(codes, rows, starts, panels)
    seconds = SECONDS_PER_TERM * out.size * (rows[1] - rows[0]) / 2
    runner.map(work, range(len(panels))[::-1], seconds)


# Those that this processor can run.
COUNTERS = (by_bits, by_nibbles) if HAS_BYTE_PAIRS else (by_bits,)


def counter_for(levels: int) -> Counter | None:
    """None where multiplying is quicker. Counting takes time by the square of the planes."""
    if HAS_BIT_COUNTS and levels - 1 <= bit_products.GROUP:
        return by_bits
    if HAS_BYTE_PAIRS and not HAS_WIDE_REGISTERS and levels - 1 <= nibble_products.PLANES:
        return by_nibbles
    return None


def products_of_excesses(
    counter: Counter, codes: np.ndarray, tables: np.ndarray, rows: int, runner: Runner
) -> np.ndarray:
    """The upper triangle, over the first rows, for the scores less each table's first entry."""
    out = np.zeros((len(codes),) * 2)
    with runner.keeping_threads() as kept:
        for span in spans(rows, _COUNTED_ROWS):
            counter(codes, span, np.diff(tables), out, kept)
    return out
