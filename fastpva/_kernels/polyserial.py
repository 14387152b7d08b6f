"""Polyserial correlations: maximise sum(weight * log P(level | z; rho)), eight rows at a time."""

import math

import numpy as np

from .boundary import BOUNDARY, undefined_reason
from .jit import helper, inlined, kernel
from .lanes import WIDTH, Lanes, if_less, load, splat, store, total
from .normal import FAR, density, scaled_interval
from .polychoric import Ordinals
from .roots import MAX_STEPS, advance

# An outer threshold has to lie beyond any standardised value, which FAR does not.
_BEYOND = 1e9
_LARGEST_START = 0.95
_LOWER, _UPPER, _SCORE, _WEIGHT, _SHARED = range(5)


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
def _derivatives(work: np.ndarray, z: np.ndarray, rho: float) -> tuple[float, float, float]:
    scale = 1 / math.sqrt((1 - rho) * (1 + rho))
    first = second = third = splat(0.0)
    for row in range(0, z.size, WIDTH):
        x, low, high = load(z, row), load(work, (_LOWER, row)), load(work, (_UPPER, row))
        lower, upper = (low - rho * x) * scale, (high - rho * x) * scale
        mass, at_lower, at_upper, _ = scaled_interval(lower, upper)
        inverse = if_less(0.0, mass, 1.0 / mass, 0.0)
        l1, l2, l3 = _edge_terms(low, x, lower, at_lower * inverse, rho, scale)
        u1, u2, u3 = _edge_terms(high, x, upper, at_upper * inverse, rho, scale)
        d1, d2, weight = u1 - l1, u2 - l2, load(work, (_SHARED, row))
        first += weight * d1
        second += weight * (d2 - d1 * d1)
        third += weight * (u3 - l3 + d1 * (2.0 * d1 * d1 - 3.0 * d2))
    return total(first), total(second), total(third)


@helper
def _fit(work: np.ndarray, z: np.ndarray) -> float:
    cross = squares = outside_rising = outside_falling = splat(0.0)
    for row in range(0, z.size, WIDTH):
        x, weight = load(z, row), load(work, (_SHARED, row))
        low, high = load(work, (_LOWER, row)), load(work, (_UPPER, row))
        score = load(work, (_SCORE, row))
        cross += weight * score * x
        squares += weight * score * score
        outside_rising += if_less(low, x, if_less(x, high, 0.0, weight), weight)
        outside_falling += if_less(low, 0.0 - x, if_less(0.0 - x, high, 0.0, weight), weight)
    # When every value lies within its level's thresholds, the likelihood is 1 at the boundary.
    if total(outside_rising) == 0:
        return 1.0
    if total(outside_falling) == 0:
        return -1.0
    rho = min(max(total(cross) / total(squares), -_LARGEST_START), _LARGEST_START)
    bottom, top = -1.0, 1.0
    for _ in range(MAX_STEPS):
        first, second, third = _derivatives(work, z, rho)
        rho, bottom, top, done = advance(rho, bottom, top, first, second, third)
        if done:
            break
    return rho


@helper
def _spread_over_rows(data: Ordinals, i: int, work: np.ndarray) -> None:
    """Give each row its level's thresholds, normal score and weight."""
    slot, lane = data.first_slots[i // WIDTH], i % WIDTH
    for row in range(data.weights.size):
        code = data.codes[i, row]
        level = slot + max(code, 1)
        low, high = data.cuts[level - 1, lane], data.cuts[level, lane]
        work[_LOWER, row] = low if low > -FAR else -_BEYOND
        work[_UPPER, row] = high if high < FAR else _BEYOND
        work[_SCORE, row] = max(data.terms[level, 0, lane] - data.terms[level - 1, 0, lane], 1e-300)
        work[_WEIGHT, row] = data.weights[row] if code else 0.0
    for row in range(0, work.shape[1], WIDTH):
        drop = density(load(work, (_LOWER, row))) - density(load(work, (_UPPER, row)))
        share = load(work, (_SCORE, row))
        store(work, (_SCORE, row), if_less(0.0, share, drop / share, 0.0))


@kernel
def correlate_tile(
    data: Ordinals,
    codes: np.ndarray,
    scores: np.ndarray,
    rows: tuple,
    columns: tuple,
    tile: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Ordinal `rows` against continuous `columns`.

    `codes` holds every column, the ordinal ones first; `scores` holds the others, standardised.
    """
    work = np.zeros((5, scores.shape[1]))
    for i in range(rows[0], rows[1]):
        _spread_over_rows(data, i, work)
        for j in range(columns[0], columns[1]):
            rho, flag = np.nan, undefined_reason(codes, i, j)
            if flag == 0:
                for row in range(codes.shape[1]):
                    work[_SHARED, row] = work[_WEIGHT, row] if codes[j, row] else 0.0
                rho = _fit(work, scores[j - data.levels.size])
                flag = BOUNDARY if abs(rho) == 1 else 0
            tile[i - rows[0], j - columns[0]] = rho
            flags[i - rows[0], j - columns[0]] = flag
