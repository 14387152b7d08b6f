"""The sums of `byte_products` for codes up to 3, such as genotypes, by AVX2's look-ups.

Here a nibble holds the codes of two rows, and a word of `nibble_products` holds a nibble of each of
four columns. So one look-up takes the place of two products, and costs less than one.
"""

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import BYTES
from ..compiling.rooms import empty
from .byte_products import add_sums
from .nibble_products import NIBBLES, PLANES, count_shared

MOST_CODE = 3
# Columns whose nibbles lie side by side, in a panel and in a word.
PANEL = BYTES
GROUP = PLANES
_CODES = np.array([(nibble % 4, nibble // 4) for nibble in range(NIBBLES)], np.uint8)
PRODUCTS = (_CODES @ _CODES.T).ravel()
# Pairs of rows that are counted at once: a panel's stay in the cache, and their sums fit 16 bits.
_PAIRS = 1024


@kernel
def pack(halves: np.ndarray, columns: tuple, starts: np.ndarray, panels: np.ndarray) -> None:
    """Write some columns to [panel, pair of rows, column of the panel].

    `halves` are the panels of `byte_products`, read as 16 bits. `starts` is
    [group, pair of rows, column of the group], and gets the places of the nibbles' tables.
    """
    width = halves.shape[2] // 2
    for j in range(columns[0], columns[1]):
        source = halves[j // width]
        panel = panels[j // PANEL]
        group = starts[j // GROUP]
        lane = 2 * (j % width)
        for pair in range(len(panel)):
            codes = source[pair // 2, lane + pair % 2]
            nibble = (codes | codes >> 6) % NIBBLES
            panel[pair, j % PANEL] = nibble
            group[pair, j % GROUP] = NIBBLES * nibble


@kernel
def add_products(
    starts: np.ndarray, panels: np.ndarray, tables: np.ndarray, most: int, rows: tuple[int, int],
    columns: tuple[int, int], out: np.ndarray,
) -> None:  # fmt: skip
    """out[i, j] += the inner product of the i-th column of one span with the j-th of the other.

    `starts` is read as [group, byte], and `panels` as float64. No code is larger than `most`.
    """
    depth = panels.shape[1]
    run = 255 // (2 * most * most)
    tile = empty(GROUP * BYTES // 8)
    sums = empty(GROUP * PANEL, np.uint16)
    for pair in range(0, depth, _PAIRS):
        pairs = pair, min(pair + _PAIRS, depth)
        for panel in range(columns[0] // PANEL, (columns[1] - 1) // PANEL + 1):
            for top in range(rows[0] - rows[0] % GROUP, rows[1], GROUP):
                count_shared(starts[top // GROUP], panels[panel], tables, pairs, run, tile, sums)
                add_sums(sums, top, GROUP, panel * PANEL, PANEL, rows, columns, out)
