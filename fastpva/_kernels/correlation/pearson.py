"""Pearson correlation: standardising columns, and correcting their products for gaps."""

import math
from typing import NamedTuple

import numpy as np

from ..._tolerances import NEARLY_ONE, SETTLED_CORRELATION, SQUARES_KEPT_SHARE, TINY
from ..compiling.jit import allocating, helper, inlined, kernel
from ..compiling.lanes import WIDTH, absolute, get, if_less, largest, load, splat, store, total
from ..compiling.rooms import empty, zeros
from .boundary import CONSTANT_ON_SHARED, MIN_ROWS, TOO_FEW_ROWS

# Rows whose values for WIDTH columns stay in the first-level cache.
_BLOCK_ROWS = 512


class Gaps(NamedTuple):
    """The rows missing from column j are rows[starts[j] : starts[j + 1]], in order."""

    starts: np.ndarray
    rows: np.ndarray


@kernel
def standardise(values: np.ndarray, weights: np.ndarray, on_mean: bool) -> None:
    """Give each row of `values` a weighted mean square of 1, in place, and turn its NaNs to 0.

    Without `on_mean` the origin is the value nearest 0. Subtracting that loses no digits, whereas
    the mean may be dominated by an outlier that a pair of columns does not share.
    """
    size = values.shape[1]
    for j in range(values.shape[0]):
        top = splat(TINY)
        bottom = splat(np.inf)
        for row in range(0, size, WIDTH):
            x = load(values, (j, row))
            top = if_less(top, absolute(x), absolute(x), top)
            bottom = if_less(absolute(x), absolute(bottom), x, bottom)
        # A power of two scales exactly, and keeps squares from overflowing or vanishing.
        unit = math.ldexp(1.0, -math.frexp(largest(top))[1])
        least = -largest(0.0 - absolute(bottom))
        origin = unit * largest(if_less(least, absolute(bottom), -np.inf, bottom))
        mass = first = second = splat(0.0)
        for row in range(0, size, WIDTH):
            x = load(values, (j, row)) * unit - origin
            mass += if_less(x, np.inf, load(weights, row), 0.0)
            first += if_less(x, np.inf, load(weights, row) * x, 0.0)
        mean = total(first) / total(mass) if on_mean else 0.0
        for row in range(0, size, WIDTH):
            x = load(values, (j, row)) * unit - origin
            x = if_less(x, np.inf, x - mean, 0.0)
            second += load(weights, row) * x * x
            store(values, (j, row), x)
        scale = math.sqrt(total(mass) / total(second))
        for row in range(0, size, WIDTH):
            store(values, (j, row), load(values, (j, row)) * scale)


@kernel
def sum_columns(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out[j] = the weight of all rows, and the weighted sum and sum of squares of values[j]."""
    for j in range(values.shape[0]):
        mass = sums = squares = splat(0.0)
        for row in range(0, weights.size, WIDTH):
            x = load(values, (j, row))
            weight = load(weights, row)
            mass = mass + weight
            sums = sums + weight * x
            squares = squares + weight * x * x
        out[j, 0], out[j, 1], out[j, 2] = total(mass), total(sums), total(squares)


@inlined
def _gaps_before(gaps: Gaps, j: int, entry: int, row: int) -> int:
    """The first of column j's entries, from `entry`, whose row is not before `row`."""
    stop = gaps.starts[j + 1]
    while entry < stop and gaps.rows[np.uint64(entry)] < row:
        entry += 1
    return entry


@allocating
def _shared_moments(
    values: np.ndarray,
    gaps: Gaps,
    totals: np.ndarray,
    weights: np.ndarray,
    own: tuple,
    other: tuple,
) -> np.ndarray:
    """[other, moment, own]: weight, sum and sum of squares on shared rows.

    They are the totals less the other's gaps. A block of rows at a time, those rows that some
    other column lacks are gathered for WIDTH own columns.
    """
    count = own[1] - own[0]
    others = other[1] - other[0]
    starts, rows = gaps
    out = zeros((others, 3, count + WIDTH))
    panel = empty((_BLOCK_ROWS + 1, WIDTH))
    wanted = empty(_BLOCK_ROWS, np.uint64)
    slots = empty(_BLOCK_ROWS, np.uint64)
    own_next = starts[own[0] : own[1]].copy()
    stops = starts[other[0] : other[1]].copy()
    for top in range(0, weights.size, _BLOCK_ROWS):
        begins = stops.copy()
        used = 0
        offset = np.uint64(top)
        slots[:] = _BLOCK_ROWS  # a spare row of the panel
        for k in range(others):
            stops[k] = _gaps_before(gaps, other[0] + k, begins[k], top + _BLOCK_ROWS)
            for entry in range(begins[k], stops[k]):
                slots[rows[np.uint64(entry)] - offset] = 0
        for row in range(_BLOCK_ROWS):
            if slots[row] == 0:
                slots[row], wanted[used] = used, top + row
                used += 1
        for first in range(0, count, WIDTH):
            for slot in range(used):
                for lane in range(WIDTH):
                    source = np.uint64(min(own[0] + first + lane, own[1] - 1))
                    panel[slot, lane] = values[source, wanted[slot]]
            for k in range(first, min(first + WIDTH, count)):
                begin = own_next[k]
                own_next[k] = _gaps_before(gaps, own[0] + k, begin, top + _BLOCK_ROWS)
                for entry in range(begin, own_next[k]):
                    panel[slots[rows[np.uint64(entry)] - offset], np.uint64(k - first)] = np.nan
            for k in range(others):
                mass = sums = squares = splat(0.0)
                for entry in range(begins[k], stops[k]):
                    gap = rows[np.uint64(entry)]
                    x = get(panel, slots[gap - offset])
                    mass += if_less(x, np.inf, weights[gap], 0.0)
                    x = if_less(x, np.inf, x, 0.0)
                    sums += weights[gap] * x
                    squares += weights[gap] * x * x
                for moment, lost in enumerate((mass, sums, squares)):
                    store(out, (k, moment, first), load(out, (k, moment, first)) + lost)
    whole = totals[own[0] : own[1]].T.copy()
    for k in range(others):
        for moment in range(3):
            for j in range(count):
                out[k, moment, j] = whole[moment, j] - out[k, moment, j]
    return out


@inlined
def _centre(values: np.ndarray, j: int, weights: np.ndarray) -> float:
    """The mean of a column where the weights are positive, or NaN if it is constant there."""
    mass = sums = splat(0.0)
    low = splat(np.inf)
    high = splat(-np.inf)
    for row in range(0, weights.size, WIDTH):
        x = load(values, (j, row))
        weight = load(weights, row)
        mass = mass + weight
        sums = sums + weight * x
        x = if_less(0.0, weight, x, np.nan)
        low = if_less(x, low, x, low)
        high = if_less(high, x, x, high)
    return total(sums) / total(mass) if -largest(0.0 - low) < largest(high) else np.nan


@helper
def _correlate_directly(
    values: np.ndarray, gaps: Gaps, pair: tuple, weights: np.ndarray, shared: np.ndarray
) -> tuple[float, int]:
    """`shared` is work space for the weights of the pair's shared rows."""
    for row in range(0, weights.size, WIDTH):
        store(shared, row, load(weights, row))
    for j in pair:
        for entry in range(gaps.starts[j], gaps.starts[j + 1]):
            shared[gaps.rows[np.uint64(entry)]] = 0.0
    count = mass = splat(0.0)
    for row in range(0, weights.size, WIDTH):
        weight = load(shared, row)
        count = count + if_less(0.0, weight, 1.0, 0.0)
        mass = mass + weight
    if total(count) < MIN_ROWS:
        return np.nan, TOO_FEW_ROWS
    x_mean = _centre(values, pair[0], shared)
    y_mean = _centre(values, pair[1], shared)
    if np.isnan(x_mean + y_mean):
        return np.nan, CONSTANT_ON_SHARED
    x = y = xx = yy = xy = splat(0.0)
    for row in range(0, weights.size, WIDTH):
        dx = load(values, (pair[0], row)) - x_mean
        dy = load(values, (pair[1], row)) - y_mean
        wx = load(shared, row) * dx
        wy = load(shared, row) * dy
        x = x + wx
        y = y + wy
        xx = xx + wx * dx
        yy = yy + wy * dy
        xy = xy + wx * dy
    # These are what rounding left in the means.
    x_rest = total(x) / total(mass)
    y_rest = total(y) / total(mass)
    x_spread = math.sqrt(total(xx) - x_rest * total(x))
    y_spread = math.sqrt(total(yy) - y_rest * total(y))
    if not x_spread * y_spread > 0:
        return np.nan, CONSTANT_ON_SHARED
    return (total(xy) - x_rest * total(y)) / (x_spread * y_spread), 0


@kernel
def correct_for_gaps(
    values: np.ndarray,
    gaps: Gaps,
    totals: np.ndarray,
    weights: np.ndarray,
    too_light: float,
    rows: tuple,
    columns: tuple,
    tile: np.ndarray,
    flags: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Turn a tile of inner products into correlations over each pair's shared rows.

    With weighted sums over those rows, whose weight is m,
    r = (Sxy - Sx Sy / m) / sqrt((Sxx - Sx^2 / m) (Syy - Sy^2 / m)).

    `masses` gets their weight. One under `too_light` shows that there are too few of them.
    """
    of_rows = _shared_moments(values, gaps, totals, weights, rows, columns)
    of_columns = _shared_moments(values, gaps, totals, weights, columns, rows)
    shared = empty(weights.size)
    for i in range(rows[1] - rows[0]):
        for j in range(i + 1 if rows[0] == columns[0] else 0, columns[1] - columns[0]):
            mass = of_columns[i, 0, j]
            x = of_rows[j, 1, i]
            y = of_columns[i, 1, j]
            xx = of_rows[j, 2, i] - x * x / mass
            yy = of_columns[i, 2, j] - y * y / mass
            r = (tile[i, j] - x * y / mass) / math.sqrt(xx * yy)
            if mass < too_light:
                r = np.nan
                flags[i, j] = TOO_FEW_ROWS
            elif not (
                mass > SQUARES_KEPT_SHARE
                and xx > SQUARES_KEPT_SHARE * totals[rows[0] + i, 2]
                and yy > SQUARES_KEPT_SHARE * totals[columns[0] + j, 2]
                and abs(r) < NEARLY_ONE
            ):
                pair = rows[0] + i, columns[0] + j
                r, flags[i, j] = _correlate_directly(values, gaps, pair, weights, shared)
            tile[i, j] = r
            masses[i, j] = mass


@helper
def _likeliest(products: float, squares: float) -> float:
    """The correlation of two standard normals, from the means of xy and of x^2 + y^2.

    The likelihood's slope is a cubic with one root between 0 and the sign of `products`.
    """
    size = abs(products)
    low = 0.0
    high = 1.0
    rho = 2 * abs(products) / max(squares, TINY)
    for _ in range(60):
        slope = size + rho * (1 - squares + rho * (size - rho))
        low, high = (rho, high) if slope > 0 else (low, rho)
        following = rho - slope / (1 - squares + rho * (2 * size - 3 * rho))
        if abs(following - rho) < SETTLED_CORRELATION:
            break
        rho = following if low < following < high else 0.5 * (low + high)
    return math.copysign(rho, products)


@kernel
def fit_with_own_margins(
    values: np.ndarray,
    gaps: Gaps,
    totals: np.ndarray,
    weights: np.ndarray,
    rows: tuple,
    columns: tuple,
    products: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Replace a tile's defined correlations by two-step estimates, for standardised columns.

    With the means of xy, x^2 and y^2 in the shared rows, the normal likelihood is largest where
    rho (1 - rho^2) + (1 + rho^2) mean(xy) - rho (mean(x^2) + mean(y^2)) = 0.
    """
    of_rows = _shared_moments(values, gaps, totals, weights, rows, columns)
    of_columns = _shared_moments(values, gaps, totals, weights, columns, rows)
    for i in range(rows[1] - rows[0]):
        for j in range(i + 1 if rows[0] == columns[0] else 0, columns[1] - columns[0]):
            if not np.isnan(tile[i, j]):
                mass = of_columns[i, 0, j]
                squares = of_rows[j, 2, i] + of_columns[i, 2, j]
                tile[i, j] = _likeliest(products[i, j] / mass, squares / mass)
