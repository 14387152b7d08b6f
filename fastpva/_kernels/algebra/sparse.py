"""Passes over sparse scores.

The rows are cut into pieces, and the entries are stored piece by piece, and within a piece column
by column. So the part of a dense vector that a piece needs stays in the second-level cache.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import (
    WIDE,
    WIDTH,
    add_multiple,
    get,
    get_wide,
    load,
    prefetch,
    put,
    put_wide,
    splat_wide,
    store,
    widened,
)
from ..compiling.rooms import zeros

# How many entries ahead a band's rows are fetched.
_AHEAD = 4
# Terms that are summed in float32 before they are added to a sum in float64.
ROUGH_TERMS = 32


class Entries(NamedTuple):
    # Those of column j in a piece are starts[piece, j]:starts[piece, j + 1].
    starts: np.ndarray
    rows: np.ndarray  # counted from the piece's first, in 16 bits
    values: np.ndarray
    piece_rows: int


@inlined
def _within(starts: np.ndarray, piece: int, j: int) -> range:
    return range(np.uint64(starts[piece, j]), np.uint64(starts[piece, j + 1]))


@kernel
def count_by_piece(starts: np.ndarray, rows: np.ndarray, piece_rows: int, out: np.ndarray) -> None:
    """out[j, piece], for a matrix that is stored by whole columns, with their rows in order."""
    for j in range(len(out)):
        own = rows[starts[j] : starts[j + 1]]
        done = 0
        for piece in range(out.shape[1]):
            stop = int(np.searchsorted(own, (piece + 1) * piece_rows))
            out[j, piece] = stop - done
            done = stop


@kernel
def fill_columns(entries: Entries, span: tuple, rows: np.ndarray, values: np.ndarray) -> None:
    """Store a span of columns, whose entries come one whole column after the other."""
    starts, own_rows, own_values, piece_rows = entries
    source = 0
    for j in range(span[0], span[1]):
        for piece in range(len(starts)):
            for entry in _within(starts, piece, j):
                own_rows[entry] = rows[source] - piece * piece_rows
                own_values[entry] = values[source]
                source += 1


@kernel
def write_out(
    entries: Entries, columns: np.ndarray, factors: np.ndarray, steps: tuple, out: np.ndarray
) -> None:
    """Write columns, times their factors, to flat zeros with these steps by column and by row."""
    starts, rows, values, piece_rows = entries
    for piece in range(len(starts)):
        for k in range(columns.size):
            for entry in _within(starts, piece, columns[k]):
                row = piece * piece_rows + rows[entry]
                out[k * steps[0] + row * steps[1]] = factors[k] * values[entry]


def _one_panel(get: Any, put: Any, width: int) -> Any:
    """The products with a panel of the width that these functions work on."""

    @helper
    def add_panel_products(
        entries: Entries, columns: np.ndarray, panels: np.ndarray, depth: int, group: int,
        out: np.ndarray,
    ) -> None:  # fmt: skip
        starts, rows, values, piece_rows = entries
        for piece in range(len(starts)):
            first = group * depth + piece * piece_rows
            for place in range(columns.size):
                target = place * (out.shape[1] // width) + group
                sums = get(out, target)
                for entry in _within(starts, piece, columns[place]):
                    sums += values[entry] * get(panels, first + rows[entry])
                put(out, target, sums)

    return add_panel_products


_add_narrow = _one_panel(get, put, WIDTH)
_add_wide = _one_panel(get_wide, put_wide, WIDE)


@kernel
def add_products(
    entries: Entries, columns: np.ndarray, panels: np.ndarray, depth: int, wide: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    """out[k] += column columns[k] times each vector of `panels`; see `products`.

    If there are wide panels, a row of `out` is a multiple of WIDE long.
    """
    for group in range(wide // WIDE):
        _add_wide(entries, columns, panels, depth, group, out)
    for group in range(wide // WIDTH, panels.size // (depth * WIDTH)):
        _add_narrow(entries, columns, panels, depth, group, out)


@kernel
def add_rough_products(
    entries: Entries, columns: np.ndarray, lengths: np.ndarray, panel: np.ndarray, out: np.ndarray
) -> None:
    """`add_products` at twice the speed, for one panel of 2 WIDE float32, viewed as float64.

    Each column is divided by its length meanwhile, so that float32 can hold it.
    """
    starts, rows, values, piece_rows = entries
    for piece in range(len(starts)):
        first = piece * piece_rows
        for place in range(columns.size):
            j = columns[place]
            inverse = 1 / lengths[j]
            stop = starts[piece, j + 1]
            for start in range(starts[piece, j], stop, ROUGH_TERMS):
                sums = splat_wide(0.0)
                for entry in range(np.uint64(start), np.uint64(min(start + ROUGH_TERMS, stop))):
                    terms = get_wide(panel, first + rows[entry])
                    sums = add_multiple(sums, inverse * values[entry], terms, np.float32)
                low, high = widened(sums)
                put_wide(out, 2 * place, get_wide(out, 2 * place) + lengths[j] * low)
                put_wide(out, 2 * place + 1, get_wide(out, 2 * place + 1) + lengths[j] * high)


@kernel
def sum_squares(entries: Entries, first: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Add to `out`, for the columns from `first` on, with these weights on the rows.

    out[j] += the sum over rows a of weights[a] * x[j, a]^2
    """
    starts, rows, values, piece_rows = entries
    for piece in range(len(starts)):
        own = weights[piece * piece_rows :]
        for k in range(out.size):
            total = 0.0
            for entry in _within(starts, piece, first + k):
                total += own[rows[entry]] * values[entry] ** 2
            out[k] += total


@kernel
def add_mixtures(
    entries: Entries, first: int, squared: bool, amounts: np.ndarray, panels: np.ndarray
) -> None:
    """Add column first + k, or its squares, to each vector of `panels`, in amounts[k].

    vector[v, a] += the sum over k of amounts[k, v] * x[first + k, a]
    """
    starts, rows, values, piece_rows = entries
    for group in range(panels.shape[0]):
        for piece in range(len(starts)):
            panel = panels[group, piece * piece_rows :]
            for k in range(amounts.shape[0]):
                factors = load(amounts, (k, group * WIDTH))
                for entry in _within(starts, piece, first + k):
                    x = values[entry] * values[entry] if squared else values[entry]
                    store(panel, (rows[entry], 0), load(panel, (rows[entry], 0)) + x * factors)


@kernel
def add_squares(
    products: np.ndarray, weights: np.ndarray, lane_weights: np.ndarray, out: np.ndarray,
    lane_out: np.ndarray,
) -> None:  # fmt: skip
    """Weighted sums of the squared products, [column, lane], along each axis."""
    for j in range(out.size):
        total = 0.0
        for lane in range(lane_out.size):
            total += lane_weights[lane] * products[j, lane] ** 2
            lane_out[lane] += weights[j] * products[j, lane] ** 2
        out[j] = total


class Band(NamedTuple):
    """Some columns, by rows. Row a has the entries starts[a]:starts[a + 1]."""

    starts: np.ndarray
    places: np.ndarray  # among the band's columns
    values: np.ndarray


@kernel
def fill_band(entries: Entries, columns: np.ndarray, band: Band) -> None:
    """`band.starts` comes as zeros, with one place to spare."""
    starts, rows, values, piece_rows = entries
    cursors, places, band_values = band
    for piece in range(len(starts)):
        for j in columns:
            for entry in _within(starts, piece, j):
                cursors[piece * piece_rows + rows[entry] + 2] += 1
    for a in range(1, cursors.size):
        cursors[a] += cursors[a - 1]
    for piece in range(len(starts)):
        for place in range(columns.size):
            for entry in _within(starts, piece, columns[place]):
                after = piece * piece_rows + rows[entry] + 1
                places[cursors[after]], band_values[cursors[after]] = place, values[entry]
                cursors[after] += 1


@kernel
def add_band_norms(
    entries: Entries, columns: np.ndarray, weights: np.ndarray, band: Band, span: tuple,
    norms: np.ndarray, band_norms: np.ndarray,
) -> None:  # fmt: skip
    """Add the squared products of a `span` of the columns with a band, to the norms of both.

    norms[j] += the sum over the band's columns k of weights[k] * (x[j] . x[k])^2, and likewise
    for k.

    The band holds the first of the `columns`. No matrix of products is kept.
    """
    starts, rows, values, piece_rows = entries
    band_starts, band_places, band_values = band
    products = zeros(band_norms.size)
    for place in range(span[0], span[1]):
        j = columns[place]
        visited = 0
        for piece in range(len(starts)):
            first = piece * piece_rows
            last = starts[piece, j + 1] - 1
            for entry in _within(starts, piece, j):
                ahead = band_starts[first + rows[min(np.int64(entry) + _AHEAD, last)]]
                prefetch(band_places, ahead)
                prefetch(band_values, ahead)
                prefetch(band_values, ahead + WIDTH)
                low = band_starts[first + rows[entry]]
                high = band_starts[first + rows[entry] + 1]
                visited += high - low
                value = values[entry]
                for k in range(np.uint64(low), np.uint64(high)):
                    products[band_places[k]] += value * band_values[k]
        # Pairs within the band come up from both sides.
        mirrored = weights[place] if place >= products.size else 0.0
        norm = 0.0
        if visited < products.size:  # so few that finding them again beats a scan
            for piece in range(len(starts)):
                for entry in _within(starts, piece, j):
                    row = piece * piece_rows + rows[entry]
                    for k in range(band_starts[row], band_starts[row + 1]):
                        i = band_places[k]
                        norm += weights[i] * products[i] ** 2
                        band_norms[i] += mirrored * products[i] ** 2
                        products[i] = 0.0
        else:
            for i in range(products.size):
                norm += weights[i] * products[i] ** 2
                band_norms[i] += mirrored * products[i] ** 2
                products[i] = 0.0
        norms[place] += norm
