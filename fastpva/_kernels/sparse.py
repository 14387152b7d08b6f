"""Scores of sparse columns, and passes over them. Column j is starts[j]:starts[j + 1]."""

from typing import Any

import numpy as np

from .jit import helper, kernel
from .lanes import WIDE, WIDTH, get, get_wide, load, put, put_wide, store
from .scoring import RECORDED, STANDARD, score_column

# Values of a panel that stay in the last-level cache while the columns go by.
_CACHED_VALUES = 2**20


@helper
def _in_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort, by counting where the keys are small counts."""
    largest = 0.0
    for key in keys:
        largest = max(largest, key) if key >= 0 and key == np.rint(key) else np.inf
    if largest > 4 * keys.size:
        return np.argsort(keys, kind="mergesort")
    places = np.zeros(int(largest) + 2, np.int64)
    for key in keys:
        places[int(key) + 1] += 1
    for k in range(1, places.size):
        places[k] += places[k - 1]
    order = np.empty(keys.size, np.int64)
    for k in range(keys.size):
        order[places[int(keys[k])]] = k
        places[int(keys[k])] += 1
    return order


@kernel
def score_sparse(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, kind: int,
    levels: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Each entry's score less that of an absent entry, times the root of its row's share.

    A gap has the score 0. `levels` gets each column's number of distinct values.
    """
    whole, room = weights.sum(), (starts[1:] - starts[:-1]).max() + 2 * WIDTH + 2
    cumulative, cuts, scores = np.zeros(room), np.zeros(room + WIDTH), np.zeros(room)
    distinct, codes = np.zeros(room), np.zeros(room, np.int64)
    roots = np.sqrt(weights / whole)
    for j in range(levels.size):
        first, size = starts[j], starts[j + 1] - starts[j]
        # The absent entries are sorted as one more, with all their weight. Gaps go last.
        keys, absent = np.zeros(size + (size < weights.size)), whole
        for k in range(size):
            keys[k] = np.inf if np.isnan(values[first + k]) else values[first + k]
            absent -= weights[rows[first + k]]
        count, codes[size] = 0, 0
        for k in _in_order(keys):
            if keys[k] < np.inf:
                if count == 0 or keys[k] != distinct[count]:
                    count += 1
                    distinct[count], cumulative[count] = keys[k], cumulative[count - 1]
                cumulative[count] += weights[rows[first + k]] if k < size else max(absent, 0.0)
            codes[k] = count if keys[k] < np.inf else 0
        levels[j] = count
        if count > 1 and kind in (RECORDED, STANDARD):
            unit, mean, variance = max(abs(distinct[1]), abs(distinct[count])), 0.0, 0.0
            for a in range(1, count + 1):
                scores[a] = distinct[a] / unit - distinct[1] / unit
                mean += (cumulative[a] - cumulative[a - 1]) * scores[a] / cumulative[count]
            for a in range(1, count + 1):
                scores[a] -= mean
                variance += (cumulative[a] - cumulative[a - 1]) * scores[a] ** 2 / cumulative[count]
            for a in range(1, count + 1):
                scores[a] *= unit if kind == RECORDED else 1 / np.sqrt(variance)
        else:
            score_column(cumulative, count, kind, cuts, scores)
        for k in range(size):
            out[first + k] = (scores[codes[k]] - scores[codes[size]]) * roots[rows[first + k]]


@kernel
def add_band_norms(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, columns: np.ndarray,
    weights: np.ndarray, band_starts: np.ndarray, band_places: np.ndarray,
    band_values: np.ndarray, span: tuple, norms: np.ndarray, band_norms: np.ndarray,
) -> None:  # fmt: skip
    """Add the squared products of a `span` of the columns with a band, to the norms of both.

    The band holds the first of the `columns`, by rows. No matrix of products is kept.
    """
    products = np.zeros(band_norms.size)
    for place in range(span[0], span[1]):
        j = columns[place]
        visited = 0
        for entry in range(starts[j], starts[j + 1]):
            row, value = rows[entry], values[entry]
            low, high = np.uint64(band_starts[row]), np.uint64(band_starts[row + 1])
            visited += band_starts[row + 1] - band_starts[row]
            for k in range(low, high):
                products[np.uint32(band_places[k])] += value * band_values[k]
        # Pairs within the band come up from both sides.
        mirrored = weights[place] if place >= products.size else 0.0
        norm = 0.0
        if visited < products.size:  # so few that finding them again beats a scan
            for entry in range(starts[j], starts[j + 1]):
                for i in band_places[band_starts[rows[entry]] : band_starts[rows[entry] + 1]]:
                    norm += weights[i] * products[i] ** 2
                    band_norms[i] += mirrored * products[i] ** 2
                    products[i] = 0.0
        else:
            for i in range(products.size):
                norm += weights[i] * products[i] ** 2
                band_norms[i] += mirrored * products[i] ** 2
                products[i] = 0.0
        norms[place] += norm


def _one_panel(get: Any, put: Any, width: int) -> Any:
    """The products with a panel of the width that these functions work on."""

    @helper
    def add_panel_products(
        starts: np.ndarray, rows: np.ndarray, values: np.ndarray, columns: np.ndarray,
        panels: np.ndarray, depth: int, group: int, out: np.ndarray,
    ) -> None:  # fmt: skip
        cursors = starts[columns]
        pieces = depth * width // _CACHED_VALUES + 1
        for piece in range(pieces):
            stop = depth * (piece + 1) // pieces
            for place in range(columns.size):
                entry = np.uint64(cursors[place])
                end = np.uint64(starts[columns[place] + 1])
                target = place * (out.shape[1] // width) + group
                sums = get(out, target)
                while entry < end and rows[entry] < stop:
                    sums += values[entry] * get(panels, group * depth + rows[entry])
                    entry += np.uint64(1)
                put(out, target, sums)
                cursors[place] = entry

    return add_panel_products


_add_narrow = _one_panel(get, put, WIDTH)
_add_wide = _one_panel(get_wide, put_wide, WIDE)


@kernel
def add_products(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, columns: np.ndarray,
    panels: np.ndarray, depth: int, wide: int, out: np.ndarray,
) -> None:  # fmt: skip
    """out[k] += column columns[k] times each vector of `panels`; see `products`.

    If there are wide panels, a row of `out` is a multiple of WIDE long.
    """
    for group in range(wide // WIDE):
        _add_wide(starts, rows, values, columns, panels, depth, group, out)
    for group in range(wide // WIDTH, panels.size // (depth * WIDTH)):
        _add_narrow(starts, rows, values, columns, panels, depth, group, out)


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


@kernel
def sum_squares(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for j in range(out.size):
        total = 0.0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            total += weights[np.uint32(rows[entry])] * values[entry] ** 2
        out[j] = total


@kernel
def add_mixtures(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, squared: bool, amounts: np.ndarray,
    panels: np.ndarray,
) -> None:  # fmt: skip
    """Add column j, or its squares, to each vector of `panels`, in amounts[j]."""
    for group in range(panels.shape[0]):
        panel = panels[group]
        for j in range(amounts.shape[0]):
            column, places = values[starts[j] : starts[j + 1]], rows[starts[j] :]
            factors = load(amounts, (j, group * WIDTH))
            for k in range(column.size):
                x = column[k] * column[k] if squared else column[k]
                row = np.uint32(places[k])
                store(panel, (row, 0), load(panel, (row, 0)) + x * factors)
