"""Spearman correlation with gaps, where each pair's shared rows are ranked afresh."""

import math

import numpy as np

from .boundary import undefined_reason
from .jit import inlined, kernel
from .pearson import Gaps


@inlined
def _shared_ranks(
    codes: np.ndarray, levels: int, masses: np.ndarray, gaps: np.ndarray, weights: np.ndarray,
    ranks: np.ndarray,
) -> float:  # fmt: skip
    """Fill `ranks` by level, centred, once the rows `gaps` are gone; return their sum of squares.

    masses[0] is the column's observed weight. No sorting is needed: a level's rank follows from
    the weight left below it.
    """
    for a in range(levels + 1):
        ranks[a] = masses[a]
    for row in gaps:
        ranks[codes[row]] -= weights[row]
    shared = masses[0]
    for row in gaps:
        shared -= weights[row] if codes[row] != 0 else 0.0
    ranks[0] = 0.0
    below, squares = -0.5 * shared, 0.0
    for a in range(1, levels + 1):
        mass = ranks[a]
        rank = below + 0.5 * mass
        squares += mass * rank * rank
        ranks[a] = rank
        below += mass
    return squares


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
    x_ranks, y_ranks = np.empty(masses.shape[1]), np.empty(masses.shape[1])
    starts, gap_rows = gaps
    for i in range(rows[0], rows[1]):
        x, x_gaps = codes[i], gap_rows[starts[i] : starts[i + 1]]
        for j in range(max(columns[0], i + 1), columns[1]):
            y, y_gaps = codes[j], gap_rows[starts[j] : starts[j + 1]]
            reason = undefined_reason(codes, i, j)
            flags[i - rows[0], j - columns[0]] = reason
            xx = _shared_ranks(x, levels[i], masses[i], y_gaps, weights, x_ranks)
            yy = _shared_ranks(y, levels[j], masses[j], x_gaps, weights, y_ranks)
            even = odd = 0.0  # two sums, so that neither waits for the other
            for half in range(x.size // 2):
                row = 2 * half
                even += weights[row] * x_ranks[x[row]] * y_ranks[y[row]]
                odd += weights[row + 1] * x_ranks[x[row + 1]] * y_ranks[y[row + 1]]
            if x.size % 2:
                even += weights[x.size - 1] * x_ranks[x[-1]] * y_ranks[y[-1]]
            r = np.nan if reason else (even + odd) / math.sqrt(xx * yy)
            tile[i - rows[0], j - columns[0]] = r
