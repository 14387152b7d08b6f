"""A column as a step function of a standard normal Z, whose steps are the scores E[Z | level].

If two such columns have latent correlation rho, their standardised scores have the correlation
sum over m >= 1 of a_m b_m rho^m, where a_m adds up jump * t_m(threshold) over a column's steps.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, load, splat, store, total
from ..compiling.loops import greatest
from ..compiling.rooms import empty
from ..gaussian.hermite import MAX_TERMS, add_terms
from ..gaussian.normal import density, quantile
from ..scores.levels import accumulate

# Near |rho| = 1 the series is too slow for large jumps, so up to this many are treated exactly.
MOST_EXACT = 2 * WIDTH
# jump^2 * density, which sizes a jump's part in the series' tail, from which a jump is large.
_LARGE_JUMP = 4e-3
# The small jumps of a column with more levels than this add almost nothing to the later terms.
_FINE_LEVELS = 256
_FINE_TERMS = 65

# Rows of `Margins.exact`, and of the work space.
CUT, SHARE, JUMP = range(3)
CUMULATIVE, SCORE, _CUTS, _HEIGHTS, _JUMPS = range(5)
WORK_ROWS = 5


class Margins(NamedTuple):
    starts: np.ndarray  # [column]: where it begins in `shares` and `scores`
    levels: np.ndarray  # [column]: occupied levels
    weight: np.ndarray  # [column]: observed weight
    is_even: np.ndarray  # [column]: whether they all have the same weight, as without ties
    shares: np.ndarray  # cumulative, from 0 to 1: levels + 1 values per column
    scores: np.ndarray  # standardised, by level from 1
    terms: np.ndarray  # [panel, m, lane]: a_m of column panel * WIDTH + lane
    n_exact: np.ndarray  # [column]: large jumps
    exact: np.ndarray  # [column, CUT or SHARE or JUMP, large jump]
    exact_terms: np.ndarray  # [column, m]: their part of a_m
    depth: np.ndarray  # [column]: the terms that its small jumps add to; 0 if it has none


@helper
def _level_scores(shares: np.ndarray, work: np.ndarray, scores: np.ndarray) -> float:
    """Fill `scores`, and the thresholds, densities and jumps in `work`. Returns a_1."""
    levels = shares.size - 1
    for a in range(levels + WIDTH + 1):
        work[_CUTS, a] = shares[min(a, levels)]
        work[_JUMPS, a] = 0.0
    for a in range(0, levels + 1, WIDTH):
        cuts = quantile(load(work, (_CUTS, a)))
        store(work, (_CUTS, a), cuts)
        store(work, (_HEIGHTS, a), density(cuts))
    variance = 0.0
    for a in range(1, levels + 1):
        drop = work[_HEIGHTS, a - 1] - work[_HEIGHTS, a]
        scores[a] = drop / (shares[a] - shares[a - 1])
        variance += drop * scores[a]
    scale = 1 / math.sqrt(variance)
    for a in range(1, levels + 1):
        scores[a] *= scale
    for a in range(1, levels):
        work[_JUMPS, a] = scores[a + 1] - scores[a]
    return variance * scale


@helper
def _find_large_jumps(shares: np.ndarray, work: np.ndarray, exact: np.ndarray) -> int:
    levels = shares.size - 1
    least = 0.0 if levels - 1 <= MOST_EXACT else _LARGE_JUMP
    while True:
        count = 0
        for a in range(MOST_EXACT):
            exact[CUT, a] = exact[SHARE, a] = exact[JUMP, a] = 0.0
        for a in range(1, levels):
            if work[_JUMPS, a] * work[_JUMPS, a] * work[_HEIGHTS, a] >= least:
                if count < MOST_EXACT:
                    exact[CUT, count], exact[JUMP, count] = work[_CUTS, a], work[_JUMPS, a]
                    exact[SHARE, count] = shares[a]
                count += 1
        if count <= MOST_EXACT:
            return count
        least *= 1.5


@helper
def _series(cuts: np.ndarray, jumps: np.ndarray, count: int, sums: np.ndarray) -> None:
    for m in range(sums.shape[0]):
        store(sums, (m, 0), splat(0.0))
    for a in range(0, count, WIDTH):
        add_terms(load(cuts, a), load(jumps, a), sums)


@helper
def describe_levels(declared: int, margins: Margins, j: int, work: np.ndarray) -> None:
    """From work[CUMULATIVE], fill work[SCORE] and column j of `margins` up to the term a_1.

    Both rows go by code, and levels may be empty.
    """
    start = margins.starts[j]
    levels = 0
    whole = work[CUMULATIVE, declared]
    margins.shares[start] = 0.0
    for a in range(1, declared + 1):
        share = work[CUMULATIVE, a] / whole
        if share > margins.shares[start + levels]:
            levels += 1
            margins.shares[start + levels] = share
        work[SCORE, a] = max(levels, 1)
    margins.levels[j] = levels
    margins.weight[j] = whole
    shares = margins.shares[start : start + levels + 1]
    scores = margins.scores[start : start + levels + 1]
    unevenness = 0.0
    for a in range(levels):
        unevenness = max(unevenness, abs(shares[a] - a / levels))
    margins.is_even[j] = unevenness == 0
    margins.terms[j // WIDTH, 1, j % WIDTH] = _level_scores(shares, work, scores)
    work[SCORE, 0] = np.nan
    for a in range(1, declared + 1):
        work[SCORE, a] = scores[int(work[SCORE, a])]
    count = margins.n_exact[j] = _find_large_jumps(shares, work, margins.exact[j])
    depth = MAX_TERMS if levels <= _FINE_LEVELS else _FINE_TERMS
    margins.depth[j] = depth if count < levels - 1 else 0


@helper
def describe_series(margins: Margins, j: int, work: np.ndarray, sums: np.ndarray) -> None:
    """Fill in the rest, from the `work` that `describe_levels` left."""
    exact = margins.exact[j]
    depth = margins.depth[j]
    _series(exact[CUT], exact[JUMP], margins.n_exact[j], sums)
    for m in range(MAX_TERMS):
        margins.exact_terms[j, m] = total(load(sums, (m, 0)))
    if depth:
        _series(work[_CUTS], work[_JUMPS], margins.levels[j], sums[:depth])
    for m in range(MAX_TERMS):
        term = total(load(sums, (m, 0))) if m < depth else margins.exact_terms[j, m]
        margins.terms[j // WIDTH, m, j % WIDTH] = term


@kernel
def describe_columns(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, margins: Margins, first: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Fill the columns of `margins` from `first`, and `out` with each row's score."""
    work = empty((WORK_ROWS, greatest(levels) + 2 * WIDTH))
    sums = empty((MAX_TERMS, WIDTH))
    for k in range(codes.shape[0]):
        accumulate(codes[k], levels[k], weights, work[CUMULATIVE])
        describe_levels(levels[k], margins, first + k, work)
        describe_series(margins, first + k, work, sums)
        for row in range(codes.shape[1]):
            out[k, row] = work[SCORE, codes[k, row]]
