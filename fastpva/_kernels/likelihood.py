"""The polychoric likelihood, maximised for eight tables at once.

All tables share their row variable. For each the objective is sum(count * log P(cell; rho)) with
the thresholds fixed. Cell probabilities are differences of the CDF at the corners.
"""

import numpy as np

from .bivariate import TINY_PROBABILITY, cdf, density_constants, density_terms, log_rectangle
from .hermite import SERIES_LIMIT, terms_needed
from .jit import helper, inlined
from .lanes import WIDTH, Lanes, absolute, if_less, largest, load, splat, store, total
from .roots import MAX_STEPS, advance

# Rows of the solver's state; each holds one value per lane.
RHO, ACTIVE, _LOW, _HIGH, _FIRST, _SECOND, _THIRD, _TINY = range(8)
STATE_ROWS = 8

# Within these limits the sixth-order rule is as good as a fresh evaluation. The move is relative
# to 1 - rho^2.
_RULES_AGREE, _LONGEST_MOVE = 2e-10, 0.05

_CORNER_SIGNS = np.array([1.0, -1, -1, 1, 0, 0, 0, 0])
_CORNER_ROWS = np.array([1.0, 1, 0, 0, 0, 0, 0, 0])
_CORNER_COLUMNS = np.array([1.0, 0, 1, 0, 0, 0, 0, 0])


@inlined
def _move_corners(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, rho: Lanes, move: Lanes,
    grid: np.ndarray,
) -> bool:  # fmt: skip
    """Put the CDF's derivatives at rho in `grid`, and carry the CDF along from rho - move.

    Hermite's sixth-order rule integrates the density between the two. Returns whether it agreed
    with the fourth-order one, so that the CDF need not be evaluated afresh.
    """
    precision, factor = density_constants(rho)
    disagreement = splat(0.0)
    for a in range(1, shape[0]):
        h = splat(cuts[np.uint64(own[0] + a), np.uint64(own[1])])
        for b in range(1, shape[1]):
            k = load(cuts, (others + b, 0))
            first, second, third = density_terms(h, k, rho, precision, factor, 0.0)
            ends = 0.5 * (load(grid, (a, b, 1, 0)) + first)
            slopes = load(grid, (a, b, 2, 0)) - second
            refinement = slopes + (0.5 * move) * (load(grid, (a, b, 3, 0)) + third)
            area = move * (ends + move * (slopes * (1 / 12) + refinement * (1 / 60)))
            disagreement += absolute(refinement)
            store(grid, (a, b, 0, 0), load(grid, (a, b, 0, 0)) + area)
            store(grid, (a, b, 1, 0), first)
            store(grid, (a, b, 2, 0), second)
            store(grid, (a, b, 3, 0), third)
    agreed = largest(disagreement * move * move) < 60 * _RULES_AGREE
    return agreed and largest(absolute(move) * precision) < _LONGEST_MOVE


@inlined
def _evaluate_corners(
    cuts: np.ndarray, terms: np.ndarray, own: tuple, others: int, shape: tuple, rho: Lanes,
    size: float, grid: np.ndarray, powers: np.ndarray,
) -> None:  # fmt: skip
    """grid[a, b, 0] = the CDF at each inner corner, for |rho| up to `size`."""
    lane = np.uint64(own[1])
    count = terms_needed(size) if size < SERIES_LIMIT else 0
    square, power = rho * rho, splat(1.0)
    for m in range(0, count, 2):
        store(powers, (0, m, 0), power)
        store(powers, (0, m + 1, 0), power * rho)
        power *= square
    for b in range(1, shape[1]):
        for m in range(count):
            store(powers, (1, m, 0), load(powers, (0, m, 0)) * load(terms, (others + b, m, 0)))
        for a in range(1, shape[0]):
            slot = np.uint64(own[0] + a)
            if count:
                s0 = s1 = s2 = s3 = splat(0.0)
                for group in range(count // 4):
                    m = 4 * group
                    s0 += terms[slot, np.uint64(m), lane] * load(powers, (1, m, 0))
                    s1 += terms[slot, np.uint64(m + 1), lane] * load(powers, (1, m + 1, 0))
                    s2 += terms[slot, np.uint64(m + 2), lane] * load(powers, (1, m + 2, 0))
                    s3 += terms[slot, np.uint64(m + 3), lane] * load(powers, (1, m + 3, 0))
                store(grid, (a, b, 0, 0), (s0 + s1) + (s2 + s3))
            else:
                store(
                    grid,
                    (a, b, 0, 0),
                    cdf(splat(cuts[slot, lane]), load(cuts, (others + b, 0)), rho),
                )


@inlined
def _cell(grid: np.ndarray, a: int, b: int, order: int) -> Lanes:
    upper = load(grid, (a, b, order, 0)) - load(grid, (a, b - 1, order, 0))
    return upper - (load(grid, (a - 1, b, order, 0)) - load(grid, (a - 1, b - 1, order, 0)))


@inlined
def _sum_cells(cells: np.ndarray, shape: tuple, grid: np.ndarray, state: np.ndarray) -> None:
    """The log likelihood's derivatives, leaving out tiny cells and counting what they hold."""
    first = second = third = tiny = splat(0.0)
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            count, probability = load(cells, (a, b, 0)), _cell(grid, a, b, 0)
            inverse = if_less(probability, TINY_PROBABILITY, 0.0, 1.0 / probability)
            tiny += if_less(probability, TINY_PROBABILITY, count, 0.0)
            d1, d2 = _cell(grid, a, b, 1) * inverse, _cell(grid, a, b, 2) * inverse
            first += count * d1
            second += count * (d2 - d1 * d1)
            third += count * (_cell(grid, a, b, 3) * inverse + d1 * (2.0 * d1 * d1 - 3.0 * d2))
    store(state, (_FIRST, 0), first)
    store(state, (_SECOND, 0), second)
    store(state, (_THIRD, 0), third)
    store(state, (_TINY, 0), tiny)


@helper
def cell_ratios(
    h0: float, h1: float, k0: float, k1: float, rho: float
) -> tuple[float, float, float, float]:
    """log P of one cell, and the first three derivatives of P over P, however small P is."""
    log_probability = log_rectangle(h0, h1, k0, k1, rho)
    h = if_less(0.0, load(_CORNER_ROWS, 0), h1, h0)
    k = if_less(0.0, load(_CORNER_COLUMNS, 0), k1, k0)
    precision, factor = density_constants(splat(rho))
    factor *= load(_CORNER_SIGNS, 0)
    first, second, third = density_terms(h, k, splat(rho), precision, factor, log_probability)
    return log_probability, total(first), total(second), total(third)


@helper
def _add_tiny_cells(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, cells: np.ndarray, grid: np.ndarray,
    lane: int, state: np.ndarray,
) -> None:  # fmt: skip
    for a in range(1, shape[0] + 1):
        h0, h1 = cuts[own[0] + a - 1, own[1]], cuts[own[0] + a, own[1]]
        for b in range(1, shape[1] + 1):
            count = cells[a, b, lane]
            upper = grid[a, b, 0, lane] - grid[a, b - 1, 0, lane]
            lower = grid[a - 1, b, 0, lane] - grid[a - 1, b - 1, 0, lane]
            k0, k1 = cuts[others + b - 1, lane], cuts[others + b, lane]
            if count > 0 and upper - lower < TINY_PROBABILITY and h0 < h1 and k0 < k1:
                _, d1, d2, d3 = cell_ratios(h0, h1, k0, k1, state[RHO, lane])
                state[_FIRST, lane] += count * d1
                state[_SECOND, lane] += count * (d2 - d1 * d1)
                state[_THIRD, lane] += count * (d3 + d1 * (2 * d1 * d1 - 3 * d2))


@inlined
def maximise(
    cuts: np.ndarray, terms: np.ndarray, own: tuple, others: int, shape: tuple, cells: np.ndarray,
    grid: np.ndarray, powers: np.ndarray, state: np.ndarray,
) -> None:  # fmt: skip
    """Move state[RHO] from its start to the maximum, in the lanes where state[ACTIVE] is 1.

    `own` is the row variable's first slot and lane; `others` is the first slot of the panel.
    Row 0 and column 0 of `grid` must be zero.
    """
    for order in range(4):
        for a in range(1, shape[0] + 1):
            edge = terms[own[0] + a, 0, own[1]] if order == 0 else 0.0
            store(grid, (a, shape[1], order, 0), splat(edge))
        for b in range(1, shape[1]):
            store(
                grid,
                (shape[0], b, order, 0),
                load(terms, (others + b, 0, 0)) * (0.0 if order else 1.0),
            )
    store(state, (_LOW, 0), splat(-1.0))
    store(state, (_HIGH, 0), splat(1.0))
    rho = splat(0.0)
    for step in range(MAX_STEPS):
        active = load(state, (ACTIVE, 0))
        if total(active) == 0:
            return
        previous, rho = rho, if_less(0.0, active, load(state, (RHO, 0)), rho)
        if not _move_corners(cuts, own, others, shape, rho, rho - previous, grid) or step == 0:
            size = largest(absolute(rho) * active)
            _evaluate_corners(cuts, terms, own, others, shape, rho, size, grid, powers)
        _sum_cells(cells, shape, grid, state)
        for lane in range(WIDTH):
            if state[ACTIVE, lane]:
                if state[_TINY, lane] > 0:
                    _add_tiny_cells(cuts, own, others, shape, cells, grid, lane, state)
                state[RHO, lane], state[_LOW, lane], state[_HIGH, lane], done = advance(
                    state[RHO, lane], state[_LOW, lane], state[_HIGH, lane],
                    state[_FIRST, lane], state[_SECOND, lane], state[_THIRD, lane],
                )  # fmt: skip
                state[ACTIVE, lane] = not done
