"""First guesses of the loadings, from the principal components with each gap at its mean."""

import math

import numpy as np

from .._linalg.products import inner_products, product
from .._linalg.whitening import whitener_of
from .._runtime.blas import blas_for
from .._tolerances import LEAST_UNIQUE_VARIANCE, RANK_TOLERANCE, TINY
from .steps import Loadings, Standardised

# With the constant. A sweep's cost grows with its square, and observed rows make up for the rest.
MOST_FACTORS = 24
_LANCZOS_STEPS = 5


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
    with blas_for():
        values, vectors = np.linalg.eigh(product(basis.T, images))
    return values[::-1], product(basis, vectors[:, ::-1][:, :MOST_FACTORS])


def first_loadings(columns: Standardised) -> Loadings:
    """Of the components that stand above what noise would give.

    Gaps make them too weak, and they are left so. A factor that is mostly noise then has to grow,
    and the fit ends before it has.
    """
    weights = columns.weights
    values, directions = _leading_directions(columns, weights)
    count = int((columns.deviations > 0).sum())
    ranks = np.arange(max(min(MOST_FACTORS, count, int(weights.sum())) - 1, 0))
    # The mean of the later eigenvalues, and how far above it the largest of them would be. Where
    # columns differ in their noise, some of that passes too. It costs time, and no accuracy.
    noise = np.maximum(count - values.cumsum()[ranks], 0) / (count - 1 - ranks)
    edge = (1 + np.sqrt((count - ranks) / (weights.sum() - 1 - ranks))) ** 2
    stands_out = values[ranks] > np.maximum(noise * edge, LEAST_UNIQUE_VARIANCE)
    size = int(np.flatnonzero(stands_out).max(initial=-1)) + 1
    strengths = np.maximum(values[:size] - noise[size - 1 : size], 0)
    loadings = directions[:, :size] * np.sqrt(strengths)
    uniques = np.maximum(1 - (loadings**2).sum(axis=1), 0.1)
    return Loadings(np.pad(loadings, [(0, 0), (1, 0)]), uniques)
