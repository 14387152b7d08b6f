"""Influences on the latent correlation.

The estimate solves g(rho) = r. Here r is the correlation of the scores a(x) and b(y), and g is what
it would be under rho and the thresholds. Errors in the scores move both sides alike, so

    influence = (that on r - that on g through the thresholds) / g'(rho)

Raising the share up to a threshold t moves rows at X = t from the level above to the level below.
That changes g by psi(a below) - psi(a above), where psi(a) = a E[b | X = t] - g a^2 / 2. With the
Hermite terms b_m of the scores, E[b | X = t] is the sum of rho^m b_m h_m(t).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._lazy import lazy
from ..._linalg.products import product
from ..._tolerances import TINY
from .base import Influences, by_row, level_sums, through_margin
from .normal import density, quantile
from .scores import SharedRows

# At a correlation of 0.98, the last term has 0.6% of the weight of the first.
_TERMS = 256
_ORDERS = np.arange(_TERMS + 1)
# E[b | X] is smooth, so it is worked out here and interpolated.
_GRID = np.linspace(-6, 6, 385)


def _hermite(z: np.ndarray) -> Iterator[np.ndarray]:
    """The orthonormal polynomials, from h_0."""
    before, now = np.zeros(z.shape), np.ones(z.shape)
    for order in _ORDERS:
        yield now
        before, now = now, (z * now - np.sqrt(order) * before) / np.sqrt(order + 1)


@dataclass(frozen=True)
class _Margins:
    # [column, level]: the threshold above it, held within the grid, and its standardised score.
    cuts: np.ndarray
    scores: np.ndarray
    terms: np.ndarray  # [column, order]


class OfLatent(Influences):
    @lazy
    def _on_grid(self) -> np.ndarray:
        return np.array([*_hermite(_GRID)])

    @lazy
    def _margins(self) -> _Margins:
        codes = self.coded.codes
        masses = level_sums(codes, self.weights * (codes > 0), int(self.coded.levels.max()))
        cumulative = masses.cumsum(axis=1)
        shares = masses / cumulative[:, -1:]
        cuts = quantile(cumulative / cumulative[:, -1:])
        heights = density(cuts)
        scores = -np.diff(heights, prepend=0) / np.maximum(shares, TINY)
        scores /= np.sqrt((shares * scores**2).sum(axis=1, keepdims=True))
        cuts = np.clip(cuts, _GRID[0], _GRID[-1])
        jumps = np.diff(scores, append=0) * heights
        sums = np.array([np.einsum("ja,ja->j", jumps, each) for each in _hermite(cuts)]).T
        return _Margins(cuts, scores, np.pad(sums[:, :-1] / np.sqrt(_ORDERS[1:]), [(0, 0), (1, 0)]))

    def _expected(self, terms: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """[pair, level]: the sums of the terms times the polynomials at the cuts."""
        on_grid = product(terms, self._on_grid)
        places = (cuts - _GRID[0]) / (_GRID[1] - _GRID[0])
        below = np.minimum(places.astype(np.intp), _GRID.size - 2)
        lower = by_row(on_grid, below)
        return lower + (places - below) * (by_row(on_grid, below + 1) - lower)

    def of_pairs(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        margins = self._margins
        both = np.array([first, second])
        width = int(self.coded.levels[both].max()) + 1
        codes = self.coded.codes[both].astype(np.intp)
        scores = margins.scores[both, :width]
        terms = margins.terms[both]
        of_rows = np.take_along_axis(scores, codes, axis=2)
        found = SharedRows.of(of_rows, self.weights * (codes > 0).all(axis=0)).influences()
        powers = rho[:, None] ** _ORDERS
        products = terms.prod(axis=0)
        g = (products * powers).sum(axis=1, keepdims=True)
        for side, own in enumerate(codes):
            expected = self._expected(terms[1 - side] * powers, margins.cuts[both[side], :width])
            below = scores[side]
            above = np.pad(below[:, 1:], [(0, 0), (0, 1)])
            pulls = (below - above) * (expected - g * (below + above) / 2)
            found -= through_margin(pulls, own, self.weights * (own > 0))
        return found / (products[:, 1:] * _ORDERS[1:] * powers[:, :-1]).sum(axis=1, keepdims=True)
