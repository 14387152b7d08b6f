"""Finds the columns whose gaps follow the other answers, as those of follow-up questions do.

The rows that have such a column differ from the rest in the mean of some other column.
"""

import numpy as np

from .._data.columns import ColumnSet
from .._data.weights import Weights
from .._kernels.gaps import shifts
from .._linalg.products import inner_products, product
from .._runtime.parallel import Runner, Span, evenly, spans
from .._tolerances import RANK_TOLERANCE
from .packed import Observed

# In standard deviations. Where the rows that have a column are shifted by less, pairwise
# correlations are out by less than 0.05.
_LEAST_SHIFT = 0.15
# Standard values are held within this, so that a few rare ones cannot make a shift.
_FURTHEST = 2.5
# The chance that any column is named in a table whose gaps are unrelated to its answers.
_FALSE_ALARMS = 1e-3
# A column screens for another if it explains this much more of the variance of its gaps.
_LEAST_GAIN = 0.005
_MOST_SCREENING = 100
# These settle any shift that matters.
_ENOUGH_ROWS = 150
_MOST_ROWS = 20_000
# Columns whose values for some rows stay in cache together.
_COLUMNS = 256


def _beyond_chance(variances: np.ndarray, tests: int, largest_term: float) -> np.ndarray:
    """Bernstein's bound on a sum, which holds for any distribution of its terms."""
    odds = np.log(2 * tests / _FALSE_ALARMS)
    reach = odds * largest_term / 3
    return reach + np.sqrt(reach**2 + 2 * odds * variances)


def _enough_rows(rates: np.ndarray, weights: Weights) -> slice:
    """Enough that each column has `_ENOUGH_ROWS` with a value and as many without, if it can."""
    rows = weights.values.size
    if not weights.are_ones:
        return evenly(rows, _MOST_ROWS)
    wanted = _ENOUGH_ROWS / np.minimum(rates, 1 - rates).min()
    return slice(None, None, max(int(rows / min(wanted, _MOST_ROWS)), 1))


def may_follow(rates: np.ndarray) -> np.ndarray:
    """A few gaps cannot shift the rest far enough, wherever they fall."""
    return _FURTHEST * (1 - rates) > _LEAST_SHIFT * rates


def following_columns(columns: ColumnSet, rates: np.ndarray, runner: Runner) -> np.ndarray:
    """Their positions. The columns are one array, and `rates` the shares of rows that have each."""
    gappy = np.flatnonzero(may_follow(rates) & ~columns.is_constant)
    if not gappy.size:
        return gappy
    rows = _enough_rows(rates[gappy], columns.weights)
    source = columns.source[rows]
    weights = columns.weights.take(np.arange(columns.n_rows)[rows])
    masses = weights.shares * weights.effective_rows
    is_gap = np.isnan(source).T[gappy]
    lacking = np.einsum("jr,r->j", is_gap, weights.shares)
    lists = Observed(is_gap, runner).lists
    listed = np.where(lists.lists_gaps, lacking, 1 - lacking)

    def largest_shifts(span: Span) -> np.ndarray:
        values = np.array(source[:, slice(*span)], float, order="C")
        table = np.empty(values.shape, np.int8)
        shifts.fill_table(values, masses / masses.max(), _FURTHEST, table)
        out = np.empty(gappy.size)
        shifts.largest_shifts(lists, listed, table, out)
        return out * masses.max() * _FURTHEST / shifts.STEPS

    seconds = (3e-9 + 2e-12 * gappy.size) * source.size
    found = np.max(runner.map(largest_shifts, spans(source.shape[1], _COLUMNS), seconds), axis=0)
    variances = masses.sum() * lacking * (1 - lacking)
    largest_term = _FURTHEST * float((masses / weights.counts).max())
    by_chance = _beyond_chance(variances, gappy.size * source.shape[1], largest_term)
    return gappy[found > np.maximum(by_chance, _LEAST_SHIFT * masses.sum() * (1 - lacking))]


def screening_columns(
    scores: np.ndarray, is_gap: np.ndarray, weights: Weights, runner: Runner
) -> tuple[list[int], np.ndarray]:
    """The few among some `scores` that best predict these gaps, by forward selection.

    Also gives [gappy column, screening column]: whether that one told anything of its gaps.
    """
    roots = np.sqrt(weights.shares)
    marks = (is_gap - np.einsum("jr,r->j", is_gap, weights.shares)[:, None]) * roots
    marks /= np.sqrt(np.einsum("jr,jr->j", marks, marks))[:, None]
    scores = np.nan_to_num(scores) * roots
    overlaps = inner_products(scores, marks, runner)
    left = np.einsum("jr,jr->j", scores, scores)
    rounding = RANK_TOLERANCE * left
    by_chance = 2 * np.log(2 * max(overlaps.size, 1) / _FALSE_ALARMS) / weights.effective_rows
    directions = np.empty((0, roots.size))
    picks: list[int] = []
    tells = np.empty((len(marks), 0), bool)
    while len(picks) < min(_MOST_SCREENING, len(scores)):
        gains = overlaps**2 / np.where(left > rounding, left, np.inf)[:, None]
        gains *= gains > max(by_chance, _LEAST_GAIN)
        if not gains.any():
            break
        picks.append(j := int(gains.sum(axis=1).argmax()))
        tells = np.column_stack([tells, gains[j] > 0])
        direction = scores[j : j + 1] - product(
            inner_products(scores[j : j + 1], directions), directions
        )
        direction /= np.sqrt(left[j])
        directions = np.vstack([directions, direction])
        along = inner_products(scores, direction, runner)
        overlaps -= along * inner_products(direction, marks)
        left = left - along[:, 0] ** 2
    return picks, tells
