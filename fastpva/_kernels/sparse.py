"""Scores of sparse columns, and passes over them. Column j is starts[j]:starts[j + 1]."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, load, splat, store
from .scoring import RECORDED, STANDARD, score_column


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
    for j in range(levels.size):
        first, size = starts[j], starts[j + 1] - starts[j]
        # The absent entries are sorted as one more, with all their weight. Gaps go last.
        keys, absent = np.zeros(size + (size < weights.size)), whole
        for k in range(size):
            keys[k] = np.inf if np.isnan(values[first + k]) else values[first + k]
            absent -= weights[rows[first + k]]
        count, codes[size] = 0, 0
        for k in np.argsort(keys, kind="mergesort"):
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
            root = np.sqrt(weights[rows[first + k]] / whole)
            out[first + k] = (scores[codes[k]] - scores[codes[size]]) * root


@kernel
def add_panel_norms(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, importance: np.ndarray, first: int,
    panel_starts: np.ndarray, panel_columns: np.ndarray, panel_values: np.ndarray, span: tuple,
    norms: np.ndarray, panel_norms: np.ndarray,
) -> None:  # fmt: skip
    """Add the squared products of the columns in `span` with a panel, to the norms of both.

    The panel holds the columns from `first` on, by rows. No matrix of products is kept.
    """
    products = np.zeros(panel_norms.size)
    for j in range(span[0], span[1]):
        visited = 0
        for entry in range(starts[j], starts[j + 1]):
            row, value = rows[entry], values[entry]
            low, high = np.uint64(panel_starts[row]), np.uint64(panel_starts[row + 1])
            visited += panel_starts[row + 1] - panel_starts[row]
            for k in range(low, high):
                products[np.uint32(panel_columns[k])] += value * panel_values[k]
        # Pairs within the panel come up from both sides.
        norm, mirrored = 0.0, importance[j] * (j < first)
        if visited < products.size:  # so few that finding them again beats a scan
            for entry in range(starts[j], starts[j + 1]):
                for i in panel_columns[panel_starts[rows[entry]] : panel_starts[rows[entry] + 1]]:
                    norm += importance[first + i] * products[i] ** 2
                    panel_norms[i] += mirrored * products[i] ** 2
                    products[i] = 0.0
        else:
            for place in range(products.size):
                norm += importance[first + place] * products[place] ** 2
                panel_norms[place] += mirrored * products[place] ** 2
                products[place] = 0.0
        norms[j] += norm


@kernel
def panel_products(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, power: int, panels: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """out[j] = column j, to the power of 1, 2 or 4, times each vector of `panels`."""
    for group in range(panels.shape[0]):
        panel = panels[group]
        for j in range(out.shape[0]):
            column, places, sums = values[starts[j] : starts[j + 1]], rows[starts[j] :], splat(0.0)
            for k in range(column.size):
                x = column[k] if power == 1 else column[k] * column[k]
                sums += (x * x if power == 4 else x) * load(panel, (np.uint32(places[k]), 0))
            store(out, (j, group * WIDTH), sums)


@kernel
def add_panel_mixtures(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, power: int, amounts: np.ndarray,
    panels: np.ndarray,
) -> None:  # fmt: skip
    """Add column j, to the power of 1 or 2, to each vector of `panels`, in amounts[j]."""
    for group in range(panels.shape[0]):
        panel = panels[group]
        for j in range(amounts.shape[0]):
            column, places = values[starts[j] : starts[j + 1]], rows[starts[j] :]
            factors = load(amounts, (j, group * WIDTH))
            for k in range(column.size):
                x, row = column[k] if power == 1 else column[k] * column[k], np.uint32(places[k])
                store(panel, (row, 0), load(panel, (row, 0)) + x * factors)
