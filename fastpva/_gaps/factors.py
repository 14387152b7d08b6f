"""Fits the factor model of `steps.py` to the observed cells by EM, and chooses its size.

Each factor's loadings have a normal prior, whose variance is fitted too. A factor that the data do
not support gets ever less variance, and is dropped. No p by p matrix is formed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._data.weights import Weights
from .._linalg.products import inner_products, product
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, evenly
from .._runtime.progress import reporter
from .._tolerances import SETTLED_DEVIANCE, TINY
from . import packed
from .start import MOST_FACTORS, first_loadings
from .steps import Loadings, Posterior, Prior, Standardised, posterior, regressed

_MOST_SWEEPS = 200
# This many values settle a column's loadings to about 0.007. With far more, the sweeps are made on
# a sample of the rows, and only the last few on all of them.
_ENOUGH_VALUES = 20_000
_LAST_SWEEPS = 2
# Sparse and one-byte data would not fit in memory if all their scores were written out.
_MOST_CELLS = 2**24
_FEWEST_COLUMNS = 500
# A factor is dropped once the data settle less than this share of a typical loading.
_LEAST_SETTLED = 0.05
# In rows. It gives an empty column a mean, and moves no other.
_CONSTANT_PRECISION = 1e-3
# Where the data say little, the k-th factor's loadings are taken to have this variance over k, as
# in a usual battery. That belief counts as much as this many settled loadings.
_USUAL_VARIANCE = 0.15
_LOADINGS_OF_BELIEF = 20


@dataclass(frozen=True)
class Factors:
    rows: Posterior
    prior: Prior
    # Of the columns that it was fitted to, on their own scale.
    loadings: Loadings


def modelled_among(count: int, n_rows: int) -> slice:
    """All of this many columns, or as many of them as it takes to settle the factors."""
    return evenly(count, max(_MOST_CELLS // n_rows, _FEWEST_COLUMNS))


def _turned(loadings: np.ndarray, rows: Posterior) -> np.ndarray:
    """The same fit, with the factors standardised in these rows and on their principal axes.

    Plain EM leaves that to many sweeps (Liu, Rubin and Wu, 1998).
    """
    second = rows.whole[packed.places(rows.size)] / rows.whole[0]
    moved = product(loadings, np.linalg.cholesky(second))
    axes = np.linalg.eigh(inner_products(moved.T[1:], moved.T[1:]))[1][:, ::-1]
    return np.column_stack([moved[:, 0], product(moved[:, 1:], axes)])


def _prior_for(loadings: Loadings, settled: np.ndarray, masses: np.ndarray) -> Prior:
    """MacKay's rule: a precision is the number of settled loadings over their sum of squares."""
    usual = _USUAL_VARIANCE / np.maximum(np.arange(settled.shape[1]), 1)
    squares = (loadings.values**2).sum(axis=0) + _LOADINGS_OF_BELIEF * usual
    precisions = (settled.sum(axis=0) + _LOADINGS_OF_BELIEF) / squares
    precisions[0] = _CONSTANT_PRECISION
    return Prior(precisions, float(np.average(loadings.uniques, weights=masses + TINY)))


def _deviance(columns: Standardised, loadings: Loadings, rows: Posterior) -> float:
    """-2 log likelihood of the observed cells, less a constant."""
    own = np.log(loadings.uniques) + 1 / loadings.uniques
    return rows.deviance + float(np.einsum("j,j,j->", columns.masses, columns.deviations > 0, own))


def _swept(
    columns: Standardised, loadings: Loadings, most: int, report: Callable[[int], object]
) -> Factors:
    """EM from these loadings. The result's are those of the standardised columns."""
    varies = columns.deviations > 0
    masses = columns.masses * varies
    prior = _prior_for(loadings, np.ones(loadings.values.shape), masses)
    before = np.inf
    sweep = 0
    while True:
        report(sweep)
        rows = posterior(columns.values, columns.by_row, loadings, columns.weights, columns.runner)
        deviance = _deviance(columns, loadings, rows)
        is_settled = abs(before - deviance) < SETTLED_DEVIANCE * loadings.values.size
        if is_settled or rows.size == 1 or sweep == most:
            return Factors(rows, prior, loadings)
        before = deviance
        found, settled = regressed(columns, rows, prior, loadings.uniques)
        is_kept = settled[varies].mean(axis=0) > _LEAST_SETTLED
        is_kept[0] = True
        loadings = Loadings(_turned(found.values, rows)[:, is_kept], found.uniques)
        prior = _prior_for(loadings, settled[:, is_kept], masses)
        sweep += 1
        del rows  # it is the largest thing held, and the next is as large


def _share_needed(columns: Standardised) -> float:
    """Of the rows, for the column with the fewest values. Unequal weights count as fewer rows."""
    weights = columns.weights
    fewest = columns.masses[columns.deviations > 0].min(initial=weights.sum())
    return float(_ENOUGH_VALUES * (weights**2).sum() / (fewest * weights.sum()))


def _fitted(columns: Standardised, scores: np.ndarray, report: Callable[[int], object]) -> Factors:
    if (share := _share_needed(columns)) > 0.5:
        return _swept(columns, first_loadings(columns), _MOST_SWEEPS, report)
    rows = np.flatnonzero(np.random.default_rng(0).random(scores.shape[1]) < share)
    sample = Standardised.of(scores.take(rows, axis=1), columns.weights[rows], columns.runner)
    start = _swept(sample, first_loadings(sample), _MOST_SWEEPS, report).loadings
    return _swept(columns, start, _LAST_SWEEPS, lambda _: report(_MOST_SWEEPS - 1))


def fit_factors(scores: np.ndarray, weights: Weights, runner: Runner) -> Factors:
    """`scores` are [column, row], with NaN in a gap."""
    count, n_rows = scores.shape
    lines = (n_rows + count) * min(MOST_FACTORS, count) ** 2
    require_memory(22 * scores.size + 9 * lines, "the model for gaps")
    with (
        runner.keeping_threads() as kept,
        reporter(runner.progress, "gaps", _MOST_SWEEPS) as report,
    ):
        columns = Standardised.of(scores, weights.shares * weights.effective_rows, kept)
        fit = _fitted(columns, scores, report)
        report(_MOST_SWEEPS)
    return replace(fit, loadings=columns.on_own_scale(fit.loadings))
