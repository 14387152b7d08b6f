"""Spearman correlation with gaps, where each pair's shared rows are ranked afresh."""

import math

import numpy as np

from ..compiling.jit import inlined, kernel
from ..compiling.rooms import empty
from .boundary import undefined_reason
from .pearson import Gaps


@inlined
def _rank_levels(levels: int, shared: float, ranks: np.ndarray) -> float:
    """Turn the levels' weights into their centred ranks, and return the sum of squares.

    No sorting is needed: a level's rank follows from the weight below it.
    """
    ranks[0] = 0.0
    below = -0.5 * shared
    squares = 0.0
    for a in range(1, levels + 1):
        mass = ranks[a]
        rank = below + 0.5 * mass
        squares += mass * rank * rank
        ranks[a] = rank
        below += mass
    return squares


@inlined
def _ranks_without(
    codes: np.ndarray, levels: int, masses: np.ndarray, gaps: np.ndarray, weights: np.ndarray,
    ranks: np.ndarray,
) -> float:  # fmt: skip
    """`_rank_levels` once the rows `gaps` are gone. masses[0] is the column's observed weight."""
    for a in range(levels + 1):
        ranks[a] = masses[a]
    for row in gaps:
        ranks[codes[row]] -= weights[row]
    shared = masses[0]
    for row in gaps:
        shared -= weights[row] if codes[row] != 0 else 0.0
    return _rank_levels(levels, shared, ranks)


@inlined
def _ranks_within(codes: np.ndarray, levels: int, weights: np.ndarray, ranks: np.ndarray) -> float:
    """`_rank_levels` for rows that are all shared."""
    shared = 0.0
    for a in range(levels + 1):
        ranks[a] = 0.0
    for row in range(codes.size):
        ranks[codes[row]] += weights[row]
        shared += weights[row]
    return _rank_levels(levels, shared, ranks)


@inlined
def _list_shared(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, observed: np.ndarray, pair: np.ndarray,
    masses: np.ndarray,
) -> int:  # fmt: skip
    """Of the `observed` rows of x, list those that y has too, and return their number."""
    count = np.uint64(0)
    for row in observed:
        pair[0, count], pair[1, count], masses[count] = x[row], y[row], weights[row]
        count += np.uint64(y[row] != 0)
    return int(count)


@kernel
def level_masses(codes: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """The weight in each level of each column, with the column's observed weight in place 0."""
    for j in range(codes.shape[0]):
        observed = 0.0
        for row in range(weights.size):
            out[j, codes[j, row]] += weights[row]
            observed += weights[row] if codes[j, row] != 0 else 0.0
        out[j, 0] = observed


@kernel
def correlate_tile(
    codes: np.ndarray,
    levels: np.ndarray,
    masses: np.ndarray,
    gaps: Gaps,
    weights: np.ndarray,
    rows: tuple,
    columns: tuple,
    tile: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Pearson's correlation of each pair's average ranks.

    Among the shared rows, a level's rank = the weight of the lower levels + half its own.
    """
    x_ranks = empty(masses.shape[1])
    y_ranks = empty(masses.shape[1])
    starts, gap_rows = gaps
    room = weights.size
    pair = empty((2, room), codes.dtype)
    listed = empty(room)
    for i in range(rows[0], rows[1]):
        x_gaps = gap_rows[starts[i] : starts[i + 1]]
        observed = np.flatnonzero(codes[i])
        for j in range(max(columns[0], i + 1), columns[1]):
            x = codes[i]
            y = codes[j]
            own = weights
            y_gaps = gap_rows[starts[j] : starts[j + 1]]
            # Whichever is fewer is visited: the rows that are there, or those that are not.
            if observed.size < x_gaps.size + y_gaps.size:
                count = _list_shared(x, y, weights, observed, pair, listed)
                x = pair[0, :count]
                y = pair[1, :count]
                own = listed[:count]
                reason = undefined_reason(pair[:, :count], 0, 1)
                xx = _ranks_within(x, levels[i], own, x_ranks)
                yy = _ranks_within(y, levels[j], own, y_ranks)
            else:
                reason = undefined_reason(codes, i, j)
                xx = _ranks_without(x, levels[i], masses[i], y_gaps, weights, x_ranks)
                yy = _ranks_without(y, levels[j], masses[j], x_gaps, weights, y_ranks)
            flags[i - rows[0], j - columns[0]] = reason
            even = odd = 0.0  # two sums, so that neither waits for the other
            for half in range(x.size // 2):
                row = 2 * half
                even += own[row] * x_ranks[x[row]] * y_ranks[y[row]]
                odd += own[row + 1] * x_ranks[x[row + 1]] * y_ranks[y[row + 1]]
            if x.size % 2:
                even += own[x.size - 1] * x_ranks[x[-1]] * y_ranks[y[-1]]
            r = np.nan if reason else (even + odd) / math.sqrt(xx * yy)
            tile[i - rows[0], j - columns[0]] = r
