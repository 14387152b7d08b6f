"""Polychoric correlations for a tile of pairs: count, treat the boundary, maximise."""

from typing import NamedTuple

import numpy as np

from .boundary import BOUNDARY, undefined_reason
from .hermite import MAX_TERMS
from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, if_less, load, splat, store
from .likelihood import ACTIVE, RHO, STATE_ROWS, maximise
from .tables import (
    cells_from_cumulative,
    count_by_planes,
    count_by_rows,
    cumulative_from_cells,
    distance_from_boundary,
    treat_boundary,
)

# Terms of the series behind the starting value.
START_TERMS = 6
_LARGEST_START = 0.95
# Bit planes cost a 64th of a row per cell, so they lose to a pass over the rows from about here.
_MOST_PLANE_CELLS = 200


class Ordinals(NamedTuple):
    """Ordinal columns in panels of WIDTH.

    A panel has one slot for each threshold of its widest column, with -FAR and FAR at the ends.
    Column j is lane j % WIDTH of the slots from first_slots[j // WIDTH].
    """

    codes: np.ndarray  # [column, row]
    weights: np.ndarray  # [row]
    levels: np.ndarray  # [column]
    first_slots: np.ndarray  # [panel + 1]
    cuts: np.ndarray  # [slot, lane]: thresholds
    terms: np.ndarray  # [slot, m, lane]: Mehler's series
    jumps: np.ndarray  # [slot, lane]: step of the normal score at each threshold
    score_terms: np.ndarray  # [panel, m, lane]: the series of those scores, from m = 1
    planes: np.ndarray  # [slot, word, lane]; no words when rows are weighted
    counts: np.ndarray  # [slot, lane]: weight up to each threshold


@inlined
def _starting_value(
    jumps: np.ndarray, score_terms: np.ndarray, own: tuple, others: int, panels: tuple,
    shape: tuple, cumulative: np.ndarray,
) -> Lanes:  # fmt: skip
    """The rho at which the normal scores would have the covariance that they do have."""
    inverse = 1.0 / load(cumulative, (shape[0], shape[1], 0))
    covariance = splat(0.0)
    for a in range(1, shape[0]):
        left = load(cumulative, (a, shape[1], 0)) * inverse
        for b in range(1, shape[1]):
            excess = load(cumulative, (a, b, 0)) - left * load(cumulative, (shape[0], b, 0))
            covariance += jumps[own[0] + a, own[1]] * load(jumps, (others + b, 0)) * excess
    covariance *= inverse
    linear = score_terms[panels[0], 0, own[1]] * load(score_terms, (panels[1], 0, 0))
    rho = splat(0.0)
    for _ in range(3):
        value = slope = splat(0.0)
        for m in range(START_TERMS - 1, -1, -1):
            value += score_terms[panels[0], m, own[1]] * load(score_terms, (panels[1], m, 0))
            slope = slope * rho + value
            value *= rho
        rho += (covariance - value) / if_less(0.25 * linear, slope, slope, 0.25 * linear)
        rho = if_less(-_LARGEST_START, rho, rho, -_LARGEST_START)
        rho = if_less(rho, _LARGEST_START, rho, _LARGEST_START)
    return rho


@kernel
def correlate_tile(
    data: Ordinals, rule: int, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray
) -> None:
    """Fill the pairs i < j of a tile whose first column starts a panel."""
    codes, weights, levels, first_slots, cuts, terms, jumps, score_terms, planes, counts = data
    whole = 0.0
    for weight in weights:
        whole += weight
    side = 0
    for j in range(levels.size):
        side = max(side, levels[j] + 1)
    cells, cumulative = np.zeros((side, side, WIDTH)), np.zeros((side, side, WIDTH))
    grid = np.zeros((side, side, 4, WIDTH))
    powers = np.zeros((2, MAX_TERMS, WIDTH))
    state, scratch, distance = np.zeros((STATE_ROWS, WIDTH)), np.zeros((6, side)), np.zeros(WIDTH)
    for first in range(columns[0], columns[1], WIDTH):
        panel = first // WIDTH
        others = first_slots[panel]
        width = first_slots[panel + 1] - others - 1
        panel_complete = True
        for lane in range(WIDTH):
            panel_complete &= counts[others + width, lane] == whole
        for i in range(rows[0], min(rows[1], first + WIDTH - 1)):
            own, shape = (first_slots[i // WIDTH], i % WIDTH), (levels[i], width)
            complete = panel_complete and counts[own[0] + shape[0], own[1]] == whole
            if planes.shape[1] and shape[0] * shape[1] <= _MOST_PLANE_CELLS:
                # Without gaps the last row and column are the margins, which are known.
                inner = (shape[0] - complete, shape[1] - complete)
                count_by_planes(planes, own, others, inner, cumulative)
                if complete:
                    for a in range(1, shape[0]):
                        store(cumulative, (a, width, 0), splat(counts[own[0] + a, own[1]]))
                    for b in range(1, width + 1):
                        store(cumulative, (shape[0], b, 0), load(counts, (others + b, 0)))
                cells_from_cumulative(cumulative, shape, cells)
            else:
                count_by_rows(codes, weights, i, first, shape, cells)
                cumulative_from_cells(cells, shape, cumulative)
            distance_from_boundary(cumulative, shape, distance)
            store(state, (ACTIVE, 0), splat(0.0))
            lanes = range(max(0, i + 1 - first), min(WIDTH, columns[1] - first))

            store(state, (RHO, 0), splat(np.nan))
            for lane in lanes:
                flag, solve = 0, True
                if not distance[lane] > 1e-12:
                    if not complete:
                        flag = undefined_reason(codes, i, first + lane)
                        solve = flag == 0
                    if solve:
                        flag, sign, one_to_one = treat_boundary(cells, lane, shape, rule, scratch)
                        # With gaps the thresholds need not fit the table, and the maximum of an
                        # untreated boundary table may lie inside.
                        shared = cumulative[shape[0], width, lane]
                        observed = max(
                            counts[own[0] + shape[0], own[1]], counts[others + width, lane]
                        )
                        if flag == BOUNDARY and (one_to_one or shared > observed * (1 - 1e-12)):
                            state[RHO, lane], solve = sign, False
                        cumulative_from_cells(cells, shape, cumulative)
                flags[i - rows[0], first + lane - columns[0]] = flag
                state[ACTIVE, lane] = solve
            start = _starting_value(
                jumps, score_terms, own, others, (i // WIDTH, panel), shape, cumulative
            )
            store(
                state,
                (RHO, 0),
                if_less(0.0, load(state, (ACTIVE, 0)), start, load(state, (RHO, 0))),
            )
            maximise(cuts, terms, own, others, shape, cells, grid, powers, state)
            store(tile, (i - rows[0], first - columns[0]), load(state, (RHO, 0)))
