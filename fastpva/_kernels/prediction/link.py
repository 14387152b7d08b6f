"""Bends the curve from a predicted score to the mean value toward what the rows show.

Rows are gathered into bins by their predicted score. In each bin, the mean value lies some way from
the curve. Those distances are shrunk together by the James-Stein rule, so with few rows the curve
stays as it is, and with many it follows the data. The result is made to rise, to stay within the
column's range, and to have the column's mean.

Values are worked on as shares of their range, so that no square overflows.
"""

import math

import numpy as np

from ..._tolerances import EMPTY_BIN, LINK_BIAS_ROUNDING
from ..compiling.jit import allocating, helper, kernel
from ..compiling.rooms import empty, zeros

MOMENTS = 4
# A bin has at least this many effective rows.
_ROWS_IN_BIN = 20
# And spans at least this many of the curve's nodes.
_NODES_IN_BIN = 2
# The distances count only for as much as their sum of squares exceeds this many times chance.
_BEYOND_CHANCE = 2.0
# Straight lines between bins miss a sharp bend, so what is left is looked at again.
_MOST_BENDS = 4
_MASS, _SQUARED_MASS, _SCORE, _DISTANCE, _SQUARED_DISTANCE = range(5)


@helper
def _share_of_range(value: float, low: float, high: float) -> float:
    return (0.5 * value - 0.5 * low) / (0.5 * high - 0.5 * low) if low < high else 0.0


@kernel
def sum_moments(
    scores: np.ndarray, values: np.ndarray, predicted: np.ndarray, shares: np.ndarray,
    ranges: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """For each column: the predictions' mean and deviation, their error, and the line's slope.

    slope = Cov(value, score) / Var(score)
    """
    for j in range(len(scores)):
        low = ranges[j, 0]
        high = ranges[j, 1]
        mass = first = second = missed = spread = cross = 0.0
        for a in range(shares.size):
            if not np.isnan(values[j, a]):
                mass += shares[a]
                first += shares[a] * predicted[j, a]
                second += shares[a] * predicted[j, a] ** 2
                missed += shares[a] * (predicted[j, a] - scores[j, a]) ** 2
                spread += shares[a] * scores[j, a] ** 2
                cross += shares[a] * scores[j, a] * _share_of_range(values[j, a], low, high)
        out[j, 0] = first / mass
        out[j, 1] = math.sqrt(max(second / mass - (first / mass) ** 2, 0.0))
        out[j, 2] = math.sqrt(missed / mass)
        out[j, 3] = cross / spread * (0.5 * high - 0.5 * low) * 2 if spread > 0 else 0.0


@helper
def _find_places(predicted: np.ndarray, nodes: np.ndarray, places: np.ndarray) -> None:
    """For each row, the node below it. Counting has no branch to mispredict, and vectorises."""
    places[:] = 0
    for k in range(1, nodes.size - 1):
        node = nodes[k]
        for a in range(predicted.size):
            places[a] += predicted[a] >= node


@helper
def _gather(
    values: np.ndarray, predicted: np.ndarray, shares: np.ndarray, squared_shares: np.ndarray,
    places: np.ndarray, low: float, high: float, nodes: np.ndarray, curve: np.ndarray,
    cells: np.ndarray, masses: np.ndarray,
) -> float:  # fmt: skip
    """Sum the rows between each two nodes, and divide their mass between them. Returns the mean."""
    mean = 0.0
    for a in range(shares.size):
        if np.isnan(values[a]):
            continue
        score = predicted[a]
        share = shares[a]
        k = places[a]
        above = k + 1
        part = (score - nodes[k]) / (nodes[above] - nodes[k])
        value = _share_of_range(values[a], low, high)
        distance = value - ((1 - part) * curve[k] + part * curve[above])
        cells[k, _MASS] += share
        cells[k, _SQUARED_MASS] += squared_shares[a]
        cells[k, _SCORE] += share * score
        cells[k, _DISTANCE] += share * distance
        cells[k, _SQUARED_DISTANCE] += share * distance * distance
        masses[k] += share * (1 - part)
        masses[above] += share * part
        mean += share * value
    return mean / masses.sum()


@allocating
def _merge_into_bins(cells: np.ndarray) -> int:
    """In place. What is left over at the top joins the last bin. Returns their number."""
    count = 0
    spanned = 0
    running = zeros(cells.shape[1])
    for k in range(len(cells)):
        for entry in range(running.size):
            running[entry] += cells[k, entry]
        spanned += 1
        is_full = running[_MASS] ** 2 > _ROWS_IN_BIN * running[_SQUARED_MASS]
        if is_full and spanned >= _NODES_IN_BIN:
            for entry in range(running.size):
                cells[count, entry] = running[entry]
                running[entry] = 0.0
            count = count + 1
            spanned = 0
    for entry in range(running.size if count else 0):
        cells[count - 1, entry] += running[entry]
    return count


@helper
def _trust(bins: np.ndarray) -> float:
    """The James-Stein factor: the share of the bins' distances that is not chance.

    It is max(0, 1 - 2 chance / seen). `seen` sums each bin's mass times its squared mean distance,
    and `chance` estimates that sum for a curve that is right.
    """
    seen = chance = 0.0
    for each in bins:
        seen += each[_DISTANCE] ** 2 / each[_MASS]
        chance += each[_SQUARED_DISTANCE] * each[_SQUARED_MASS] / each[_MASS] ** 2
    return 1 - _BEYOND_CHANCE * chance / seen if seen > _BEYOND_CHANCE * chance else 0.0


@helper
def _add_distances(bins: np.ndarray, trust: float, nodes: np.ndarray, curve: np.ndarray) -> None:
    """Straight lines through the bins' means, and flat beyond them."""
    k = 0
    for node in range(nodes.size):
        while k + 2 < len(bins) and bins[k + 1, _SCORE] < nodes[node] * bins[k + 1, _MASS]:
            k += 1
        lower = bins[k]
        upper = bins[min(k + 1, len(bins) - 1)]
        start = lower[_SCORE] / lower[_MASS]
        stop = upper[_SCORE] / upper[_MASS]
        part = min(max((nodes[node] - start) / (stop - start), 0.0), 1.0) if start < stop else 0.0
        distance = (1 - part) * lower[_DISTANCE] / lower[_MASS]
        curve[node] += trust * (distance + part * upper[_DISTANCE] / upper[_MASS])


@allocating
def _make_rising(curve: np.ndarray, masses: np.ndarray) -> None:
    """Pool adjacent violators. A node with no rows yields to its neighbours."""
    means = empty(curve.size)
    weights = empty(curve.size)
    stops = empty(curve.size, np.int64)
    count = 0
    for k in range(curve.size):
        mean = curve[k]
        weight = masses[k] + EMPTY_BIN
        while count and means[count - 1] > mean:
            count -= 1
            mean = (mean * weight + means[count] * weights[count]) / (weight + weights[count])
            weight += weights[count]
        means[count], weights[count], stops[count] = mean, weight, k + 1
        count += 1
    run = 0
    for k in range(curve.size):
        run += k == stops[run]
        curve[k] = min(max(means[run], 0.0), 1.0)


@helper
def _match_mean(curve: np.ndarray, masses: np.ndarray, wanted: float) -> None:
    """Shift the curve. What the range holds back is made up by the rest, in a further shift."""
    for _ in range(curve.size):
        excess = -wanted * masses.sum()
        for k in range(curve.size):
            excess += masses[k] * curve[k]
        end = 0.0 if excess > 0 else 1.0
        movable = 0.0
        for k in range(curve.size):
            movable += masses[k] * (curve[k] != end)
        if abs(excess) < LINK_BIAS_ROUNDING or not movable:
            return
        for k in range(curve.size):
            curve[k] = min(max(curve[k] - excess / movable, 0.0), 1.0)


@kernel
def bend(
    values: np.ndarray, predicted: np.ndarray, shares: np.ndarray, squared_shares: np.ndarray,
    ranges: np.ndarray, all_nodes: np.ndarray, curves: np.ndarray, x: np.ndarray, y: np.ndarray,
    counts: np.ndarray,
) -> None:  # fmt: skip
    """Write each column's link to places 1 to counts[j] of `x` and `y`. An empty one has none."""
    places = empty(shares.size, np.int64)
    for j in range(len(values)):
        low = ranges[j, 0]
        high = ranges[j, 1]
        if np.isnan(low):
            continue
        count = 0
        for k in range(all_nodes.shape[1]):
            if count == 0 or all_nodes[j, k] > x[j, count]:
                count += 1
                x[j, count] = all_nodes[j, k]
                y[j, count] = _share_of_range(curves[j, k], low, high)
        counts[j] = count
        nodes = x[j, 1 : count + 1]
        curve = y[j, 1 : count + 1]
        _find_places(predicted[j], nodes, places)
        for attempt in range(_MOST_BENDS if count > 1 else 0):
            cells = zeros((count, 5))
            masses = zeros(count)
            rows = values[j], predicted[j], shares, squared_shares, places
            mean = _gather(*rows, low, high, nodes, curve, cells, masses)
            bins = cells[: _merge_into_bins(cells)]
            trust = _trust(bins)
            if trust:
                _add_distances(bins, trust, nodes, curve)
            _make_rising(curve, masses)
            if not trust or attempt == _MOST_BENDS - 1:
                _match_mean(curve, masses, mean)
                break
        for k in range(count):
            curve[k] = min(max((1 - curve[k]) * low + curve[k] * high, low), high)
