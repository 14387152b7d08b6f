"""Polyserial correlations: maximise sum(weight * log P(level | z; rho)), eight rows at a time.

Within a level the summand is a smooth function of z. It can be replaced by its polynomial
interpolant, and the level's rows by a few weighted nodes. Only high correlations need the rows.
"""

import math

import numpy as np

from ..._tolerances import TINY
from ..compiling.jit import allocating, helper, inlined, kernel
from ..compiling.lanes import WIDTH, Lanes, if_less, load, splat, store, total
from ..compiling.rooms import empty, zeros
from ..gaussian.normal import FAR, scaled_interval
from ..gaussian.roots import MAX_STEPS, advance
from .boundary import BOUNDARY, undefined_reason
from .polychoric import Ordinals

# An outer threshold has to lie beyond any standardised value, which FAR does not.
_BEYOND = 1e9
_LARGEST_START = 0.95
_LOWER, _UPPER, _VALUE, _WEIGHT = range(4)

_NODES = 4 * WIDTH
_ANGLES = np.pi * (np.arange(_NODES) + 0.5) / _NODES
_NODE_POSITIONS = np.cos(_ANGLES)
# [degree, node]: turns sums of Chebyshev polynomials into weights on the nodes.
_NODE_WEIGHTS = np.cos(np.outer(np.arange(_NODES), _ANGLES)) * (2 / _NODES)
_NODE_WEIGHTS[0] /= 2
# The summand has poles where the normal CDF is 0, at least 2.8 * sqrt(1 - rho^2) / |rho| off the
# real axis. From 0.8 half-widths off, the interpolant's error is 2.08^-32, or 7e-11.
_POLE_DISTANCE = 2.8
_SAFE_DISTANCE = 0.8
# Rows whose polynomials stay in the first-level cache.
_ROWS_AT_ONCE = 64


@inlined
def _edge_terms(
    cut: Lanes, z: Lanes, edge: Lanes, height: Lanes, rho: float, scale: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Three derivatives in rho of the normal CDF at edge = (cut - rho z) * scale."""
    square = scale * scale
    e1 = (rho * cut - z) * (square * scale)
    e2 = cut * (square * scale) + (3 * rho * square) * e1
    e3 = (3 * square) * e1 + (5 * rho * square) * e2
    rate = edge * e1
    return (
        height * e1,
        height * (e2 - rate * e1),
        height * (e3 - 3.0 * rate * e2 + (rate * rate - e1 * e1) * e1),
    )


@helper
def _derivatives(work: np.ndarray, count: int, rho: float) -> tuple[float, float, float]:
    scale = 1 / math.sqrt((1 - rho) * (1 + rho))
    first = second = third = splat(0.0)
    for row in range(0, count, WIDTH):
        low = load(work, (_LOWER, row))
        high = load(work, (_UPPER, row))
        x = load(work, (_VALUE, row))
        lower = (low - rho * x) * scale
        upper = (high - rho * x) * scale
        mass, at_lower, at_upper, _ = scaled_interval(lower, upper)
        inverse = if_less(0.0, mass, 1.0 / mass, 0.0)
        l1, l2, l3 = _edge_terms(low, x, lower, at_lower * inverse, rho, scale)
        u1, u2, u3 = _edge_terms(high, x, upper, at_upper * inverse, rho, scale)
        d1 = u1 - l1
        d2 = u2 - l2
        weight = load(work, (_WEIGHT, row))
        first += weight * d1
        second += weight * (d2 - d1 * d1)
        third += weight * (u3 - l3 + d1 * (2.0 * d1 * d1 - 3.0 * d2))
    return total(first), total(second), total(third)


@helper
def _maximise(work: np.ndarray, count: int, rho: float, limit: float) -> float:
    """Stops early, at the limit, if the maximum seems to lie beyond it."""
    low = -1.0
    high = 1.0
    for _ in range(MAX_STEPS):
        first, second, third = _derivatives(work, count, rho)
        rho, low, high, done = advance(rho, low, high, first, second, third)
        if abs(rho) > limit:
            return math.copysign(limit, rho)
        if done:
            break
    return rho


@helper
def _read_levels(data: Ordinals, i: int, out: np.ndarray) -> None:
    """out[a] = the upper threshold of level a."""
    for a in range(data.levels[i] + 1):
        cut = data.thresholds.cuts[data.thresholds.first_slots[i // WIDTH] + a, i % WIDTH]
        out[a] = cut if abs(cut) < FAR else math.copysign(_BEYOND, cut)


@helper
def _boundary(codes: np.ndarray, i: int, j: int, cuts: np.ndarray, z: np.ndarray) -> float:
    """+-1 if every +-z lies within its level's thresholds, where the likelihood is 1; else 0."""
    rising = falling = True
    for row in range(codes.shape[1]):
        if codes[i, row] and codes[j, row]:
            low = cuts[codes[i, row] - 1]
            high = cuts[codes[i, row]]
            rising &= low < z[row] < high
            falling &= low < -z[row] < high
            if not (rising or falling):
                return 0.0
    return 1.0 if rising else -1.0


@allocating
def _sum_polynomials(
    codes: np.ndarray, weights: np.ndarray, rows: tuple, j: int, z: np.ndarray, centre: float,
    reach: float, out: np.ndarray,
) -> None:  # fmt: skip
    """out[ordinal column, level, degree] += weighted Chebyshev polynomials of z."""
    values = empty((_ROWS_AT_ONCE, _NODES))
    for start in range(0, weights.size, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, weights.size - start)
        for k in range(count):
            weight = weights[start + k] if codes[j, start + k] else 0.0
            x = (z[start + k] - centre) / reach if weight else 0.0
            values[k, 0], values[k, 1] = weight, weight * x
            for degree in range(2, _NODES):
                values[k, degree] = 2 * x * values[k, degree - 1] - values[k, degree - 2]
        for i in range(rows[1] - rows[0]):
            for k in range(count):
                level = codes[np.uint64(rows[0] + i), np.uint64(start + k)]
                for degree in range(0, _NODES, WIDTH):
                    store(
                        out,
                        (i, level, degree),
                        load(out, (i, level, degree)) + load(values, (k, degree)),
                    )


@helper
def _place_nodes(
    sums: np.ndarray, levels: int, cuts: np.ndarray, centre: float, reach: float, work: np.ndarray
) -> None:
    for a in range(1, levels + 1):
        for node in range(0, _NODES, WIDTH):
            weight = splat(0.0)
            for degree in range(_NODES):
                weight += sums[a, degree] * load(_NODE_WEIGHTS, (degree, node))
            place = (a - 1) * _NODES + node
            store(work, (_LOWER, place), splat(cuts[a - 1]))
            store(work, (_UPPER, place), splat(cuts[a]))
            store(work, (_VALUE, place), centre + reach * load(_NODE_POSITIONS, node))
            store(work, (_WEIGHT, place), weight)


@helper
def _starting_value(data: Ordinals, i: int, sums: np.ndarray, centre: float, reach: float) -> float:
    """The slope of z on E[Z | level]."""
    slot = data.thresholds.first_slots[i // WIDTH]
    lane = i % WIDTH
    cross = squares = 0.0
    for a in range(1, data.levels[i] + 1):
        below = data.thresholds.terms[slot + a - 1]
        above = data.thresholds.terms[slot + a]
        score = (below[1, lane] - above[1, lane]) / max(above[0, lane] - below[0, lane], TINY)
        cross += score * (centre * sums[a, 0] + reach * sums[a, 1])
        squares += score * score * sums[a, 0]
    return cross / squares


@helper
def _place_rows(
    codes: np.ndarray, weights: np.ndarray, i: int, j: int, cuts: np.ndarray, z: np.ndarray,
    work: np.ndarray,
) -> None:  # fmt: skip
    for row in range(z.size):
        shared = row < weights.size and codes[i, row] != 0 and codes[j, row] != 0
        level = codes[i, row] if shared else 1
        work[_LOWER, row], work[_UPPER, row] = cuts[level - 1], cuts[level]
        work[_VALUE, row], work[_WEIGHT, row] = z[row], weights[row] if shared else 0.0


@kernel
def correlate_tile(
    data: Ordinals, codes: np.ndarray, scores: np.ndarray, rows: tuple, columns: tuple,
    tile: np.ndarray, flags: np.ndarray,
) -> None:  # fmt: skip
    """Ordinal `rows` against continuous `columns`.

    `codes` holds every column, the ordinal ones first; `scores` holds the others, standardised.
    """
    levels = data.levels
    weights = data.weights
    most = levels[rows[1] - 1]  # a tile's rows are sorted by it
    work = empty((4, max(scores.shape[1], most * _NODES)))
    cuts = empty(most + 1)
    for j in range(columns[0], columns[1]):
        z = scores[j - levels.size]
        lowest = highest = 0.0
        for value in z:
            lowest = min(lowest, value)
            highest = max(highest, value)
        centre = (highest + lowest) / 2
        reach = (highest - lowest) / 2
        safe = 1 / math.hypot(1, _SAFE_DISTANCE * reach / _POLE_DISTANCE)
        sums = zeros((rows[1] - rows[0], most + 1, _NODES))
        _sum_polynomials(codes, weights, rows, j, z, centre, reach, sums)
        for i in range(rows[0], rows[1]):
            rho = np.nan
            flag = undefined_reason(codes, i, j)
            if flag == 0:
                _read_levels(data, i, cuts)
                rho = _boundary(codes, i, j, cuts, z)
            if rho == 0:
                start = _starting_value(data, i, sums[i - rows[0]], centre, reach)
                rho = min(max(start, -_LARGEST_START), _LARGEST_START)
                if levels[i] * _NODES < z.size:
                    _place_nodes(sums[i - rows[0]], levels[i], cuts, centre, reach, work)
                    rho = _maximise(work, levels[i] * _NODES, rho, _LARGEST_START)
                if levels[i] * _NODES >= z.size or not abs(rho) < min(safe, _LARGEST_START):
                    _place_rows(codes, weights, i, j, cuts, z, work)
                    rho = _maximise(work, z.size, rho, 1.0)
            tile[i - rows[0], j - columns[0]] = rho
            flags[i - rows[0], j - columns[0]] = BOUNDARY if abs(rho) == 1 else flag
