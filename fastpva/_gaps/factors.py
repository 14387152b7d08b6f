"""Fits the factor model of `steps.py` to the observed cells by EM, and chooses its size.

Each factor's loadings have a normal prior, whose variance is fitted too. A factor that the data do
not support gets ever less variance, and is dropped. No p by p matrix is formed.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._data.weights import Weights
from .._linalg.products import inner_products, product
from .._linalg.whitening import whitener_of
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, evenly
from .._runtime.progress import reporter
from .._tolerances import LEAST_UNIQUE_VARIANCE, RANK_TOLERANCE, SETTLED_DEVIANCE, TINY
from . import packed
from .steps import Loadings, Posterior, Prior, Standardised, posterior, regressed

# With the constant. A sweep's cost grows with its square, and observed rows make up for the rest.
MOST_FACTORS = 24
_LANCZOS_STEPS = 5
_MOST_SWEEPS = 200
# Sparse and one-byte data would not fit in memory if all their scores were written out.
_MOST_CELLS = 2**24
_FEWEST_COLUMNS = 500
# A factor is dropped once the data settle less than this share of a typical loading.
_LEAST_SETTLED = 0.05
# In rows. It gives an empty column a mean, and moves no other.
_CONSTANT_PRECISION = 1e-3


@dataclass(frozen=True)
class Factors:
    rows: Posterior
    prior: Prior
    # Of the columns that it was fitted to, on their own scale.
    loadings: Loadings


def modelled_among(count: int, n_rows: int) -> slice:
    """All of this many columns, or as many of them as it takes to settle the factors."""
    return evenly(count, max(_MOST_CELLS // n_rows, _FEWEST_COLUMNS))


def _leading_directions(
    columns: Standardised, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and [column, direction] of the columns' products, scaled to a diagonal of 1."""
    count = len(columns.values)
    scales = 1 / np.sqrt(np.maximum(columns.masses, TINY))[:, None]
    block = np.random.default_rng(0).standard_normal((count, min(count, MOST_FACTORS)))
    basis = images = np.empty((count, 0))
    # Block Lanczos: each block of the basis is what the last one's images add to it.
    for _ in range(min(_LANCZOS_STEPS, math.ceil(count / MOST_FACTORS))):
        for _ in range(2):
            block = block - product(basis, product(basis.T, block))
            lengths = np.einsum("jk,jk->k", block, block)
            # Once the basis spans all that there is, only rounding is left.
            block *= lengths > RANK_TOLERANCE
            block = inner_products(block, whitener_of(product(block.T, block)))
        basis = np.hstack([basis, block])
        mixtures = product(columns.values.T, block * scales, columns.runner)
        block = product(columns.values, mixtures, columns.runner, weights) * scales
        images = np.hstack([images, block])
    values, vectors = np.linalg.eigh(product(basis.T, images))
    return values[::-1], product(basis, vectors[:, ::-1][:, :MOST_FACTORS])


def _start(columns: Standardised, weights: np.ndarray) -> Loadings:
    """From the components, with each gap at its mean, that stand above what noise would give."""
    values, directions = _leading_directions(columns, weights)
    count = int((columns.deviations > 0).sum())
    ranks = np.arange(max(min(MOST_FACTORS, count, int(weights.sum())) - 1, 0))
    # The mean of the later eigenvalues, and how far above it the largest of them would be.
    noise = np.maximum(count - values.cumsum()[ranks], 0) / (count - 1 - ranks)
    edge = (1 + np.sqrt((count - ranks) / (weights.sum() - 1 - ranks))) ** 2
    stands_out = values[ranks] > np.maximum(noise * edge, LEAST_UNIQUE_VARIANCE)
    size = int(np.flatnonzero(stands_out).max(initial=-1)) + 1
    strengths = np.maximum(values[:size] - (noise[size - 1] if size else 0), 0)
    loadings = directions[:, :size] * np.sqrt(strengths)
    uniques = np.maximum(1 - (loadings**2).sum(axis=1), 0.1)
    return Loadings(np.pad(loadings, [(0, 0), (1, 0)]), uniques)


def _turned(loadings: np.ndarray, rows: Posterior) -> np.ndarray:
    """The same fit, with the factors standardised in these rows and on their principal axes.

    Plain EM leaves that to many sweeps (Liu, Rubin and Wu, 1998).
    """
    second = rows.whole[packed.places(rows.size)] / rows.whole[0]
    moved = product(loadings, np.linalg.cholesky(second))
    axes = np.linalg.eigh(inner_products(moved.T[1:], moved.T[1:]))[1][:, ::-1]
    return np.column_stack([moved[:, 0], product(moved[:, 1:], axes)])


def _prior_for(loadings: Loadings, settled: np.ndarray, masses: np.ndarray) -> Prior:
    """MacKay's rule: a precision is the settled loadings over their sum of squares."""
    precisions = settled.sum(axis=0) / np.maximum((loadings.values**2).sum(axis=0), TINY)
    precisions[0] = _CONSTANT_PRECISION
    return Prior(precisions, float(np.average(loadings.uniques, weights=masses + TINY)))


def _deviance(columns: Standardised, loadings: Loadings, rows: Posterior) -> float:
    """-2 log likelihood of the observed cells, less a constant."""
    own = np.log(loadings.uniques) + 1 / loadings.uniques
    return rows.deviance + float(np.einsum("j,j,j->", columns.masses, columns.deviations > 0, own))


def fit_factors(scores: np.ndarray, weights: Weights, runner: Runner) -> Factors:
    """`scores` are [column, row], with NaN in a gap."""
    count, n_rows = scores.shape
    lines = (n_rows + count) * min(MOST_FACTORS, count) ** 2
    require_memory(22 * scores.size + 9 * lines, "the model for gaps")
    masses = weights.shares * weights.effective_rows
    with (
        runner.keeping_threads() as kept,
        reporter(runner.progress, "gaps", _MOST_SWEEPS) as report,
    ):
        columns = Standardised.of(scores, masses, kept)
        varies = columns.deviations > 0
        loadings = _start(columns, masses)
        prior = _prior_for(loadings, np.ones(loadings.values.shape), columns.masses * varies)
        before = np.inf
        for sweep in range(_MOST_SWEEPS):
            report(sweep)
            rows = posterior(columns.values, columns.by_row, loadings, masses, kept)
            deviance = _deviance(columns, loadings, rows)
            if abs(before - deviance) < SETTLED_DEVIANCE * loadings.values.size or rows.size == 1:
                break
            before = deviance
            found, settled = regressed(columns, rows, prior, loadings.uniques)
            is_kept = settled[varies].mean(axis=0) > _LEAST_SETTLED
            is_kept[0] = True
            loadings = Loadings(_turned(found.values, rows)[:, is_kept], found.uniques)
            prior = _prior_for(loadings, settled[:, is_kept], columns.masses * varies)
        else:
            rows = posterior(columns.values, columns.by_row, loadings, masses, kept)
        report(_MOST_SWEEPS)
    return Factors(rows, prior, columns.on_own_scale(loadings))
