"""Fills each gap with one draw from the model, given the rest of its row.

A search can then read the scores as it reads complete ones, and its allowance for chance covers the
noise of the draws too.
"""

import numpy as np

from .._data.weights import Weights
from .._kernels.gaps.draws import add_draws, fill_with_draws
from .._linalg.products import inner_products
from .._runtime.parallel import Runner, Span, spans
from .completion import loadings_of
from .factors import fit_factors, modelled_among
from .steps import Loadings, Posterior

_ROWS = 256
_BLOCK_VALUES = 2**18


def _drawn_factors(rows: Posterior, seed: int, runner: Runner) -> np.ndarray:
    """[row, factor]"""
    out = rows.means.copy()
    normals = np.random.default_rng(seed).standard_normal((len(out), rows.size - 1))

    def draw(span: Span) -> None:
        part = slice(*span)
        add_draws(rows.moments[part], rows.weights[part], normals[part], out[part])

    runner.map(draw, spans(len(out), _ROWS), 2e-10 * len(out) * rows.size**3)
    return out


def draw_gaps(scores: np.ndarray, weights: Weights, seed: int, runner: Runner) -> None:
    """In place. `scores` are [column, row], with NaN in a gap."""
    modelled = scores[modelled_among(*scores.shape)]
    has_all = len(modelled) == len(scores)
    factors = fit_factors(modelled, weights, runner)
    drawn = _drawn_factors(factors.rows, seed, runner)

    def fill(span: Span) -> None:
        part = slice(*span)
        block = scores[part]
        own = Loadings(factors.loadings.values[part], factors.loadings.uniques[part])
        own = own if has_all else loadings_of(block, factors)
        gaps = np.count_nonzero(np.isnan(block))
        normals = np.random.default_rng([seed, *span]).standard_normal(gaps + 1, np.float32)
        common = inner_products(own.values, drawn)
        fill_with_draws(common, np.sqrt(own.uniques), normals, block)

    runner.map(fill, spans(len(scores), _BLOCK_VALUES // len(drawn)), 5e-9 * scores.size)
