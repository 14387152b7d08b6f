"""Influences on the two-step estimates: polychoric, polyserial, and the normal likelihood's.

With the score s = d log L / d rho, a row's influence is (s - its effect through the margins) / (the
sum of weight * s^2). A margin is a column's thresholds, or its mean and variance. As in Muthen
(1984) and in lavaan, every derivative is taken from cross-products of scores.
"""

import numpy as np

from ..._data.columns import ColumnSet
from ..._kernels.compiling.lanes import padded
from ..._kernels.correlation import standard_errors as kernels
from ..._kernels.correlation.polychoric import Ordinals
from ..._kernels.gaussian.normal import FAR, SQRT_2PI
from ..._lazy import lazy
from ..._runtime.parallel import Runner
from ..._scoring.scales import LinearScale
from ..._tolerances import TINY
from ..tiles import MatrixLayout, PairEstimator, Tile
from .base import Influences, by_row, level_sums, through_margin
from .normal import density, log_mass, quantile

# How many times as long as an estimate its error takes.
_COST = 3


class OfTwoSteps(Influences):
    """The columns are in the estimator's order, which has the ordinal ones first."""

    def __init__(
        self,
        estimator: PairEstimator,
        codes: np.ndarray,
        ordinals: Ordinals | None,
        columns: ColumnSet,
        runner: Runner,
    ) -> None:
        super().__init__(columns.only(estimator.positions), runner)
        self._estimator = estimator
        self._codes = codes
        self._ordinals = ordinals
        self._ordinal = estimator.n_ordinal

    @lazy
    def _standardised(self) -> np.ndarray:
        """[continuous column, row], with 0 in a gap."""
        values = self.columns.block((self._ordinal, self.columns.count))
        out = np.empty(values.shape)
        ones = np.ones(self.weights.size)
        LinearScale(values, self.weights, standardise=True).write(0.0, ones, out)
        return out

    def _through_moments(
        self, columns: np.ndarray, weighted: np.ndarray, pressures: np.ndarray
    ) -> np.ndarray:
        """`weighted` is weight * s, and `pressures` are -d log L / d z."""
        z = self._standardised[columns - self._ordinal]
        own = np.array([z, z**2 - 1]) * (self._codes[columns] > 0)
        information = np.einsum("akr,bkr,r->kab", own, own, self.weights)
        pulls = np.einsum("akr,kr->ka", [pressures, pressures * z - 1], weighted)
        amounts = np.einsum("kab,kb->ka", np.linalg.pinv(information, hermitian=True), pulls)
        return np.einsum("ka,akr->kr", amounts, own)

    def _scaled(self, left: np.ndarray, scores: np.ndarray, shared: np.ndarray) -> np.ndarray:
        masses = shared.sum(axis=1, keepdims=True)
        information = (shared * scores**2).sum(axis=1, keepdims=True)
        return left * np.sqrt(masses / np.maximum(masses - 1, TINY)) / information

    def _shared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        codes = self._codes
        return self.weights * (codes[first] > 0) * (codes[second] > 0)

    def _both_continuous(
        self, first: np.ndarray, second: np.ndarray, rho: np.ndarray
    ) -> np.ndarray:
        rho = rho[:, None]
        shared = self._shared(first, second)
        x, y = (self._standardised[each - self._ordinal] for each in (first, second))
        on_x = (x - rho * y) / (1 - rho**2)
        on_y = (y - rho * x) / (1 - rho**2)
        scores = (rho / (1 - rho**2) + on_x * on_y) * (shared > 0)
        left = scores - self._through_moments(first, shared * scores, on_x)
        left -= self._through_moments(second, shared * scores, on_y)
        return self._scaled(left, scores, shared)

    def _serial(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        rho = rho[:, None]
        spread = np.sqrt(1 - rho**2)
        shared = self._shared(first, second)
        z = self._standardised[second - self._ordinal]
        codes = self._codes[first].astype(np.intp)
        levels = int(codes.max())
        seen = self.weights * (codes > 0)
        cumulative = level_sums(codes, seen, levels).cumsum(axis=1)
        cuts = np.clip(quantile(cumulative / cumulative[:, -1:]), -FAR, FAR)
        ends = np.array([by_row(cuts, np.maximum(codes, 1) - k) for k in (1, 0)])
        edges = (np.where(np.abs(ends) < FAR, ends, ends * FAR) - rho * z) / spread
        # At each end, d log P / d threshold.
        rates = np.exp(-0.5 * edges**2 - log_mass(*edges)) / (SQRT_2PI * spread) * (shared > 0)
        rates[0] *= -1
        scores = (rates * (rho * ends - z)).sum(axis=0) / spread**2
        weighted = shared * scores
        pulls = level_sums(codes, weighted * rates[1], levels)
        pulls[:, :-1] += level_sums(codes, weighted * rates[0], levels)[:, 1:]
        left = scores - through_margin(pulls / (density(cuts) + TINY), codes, seen)
        left -= self._through_moments(second, weighted, z + rho * rates.sum(axis=0))
        return self._scaled(left, scores, shared)

    def _both_ordinal(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        out = np.empty((rho.size, self.weights.size))
        kernels.fill_influences(self._ordinals, first, second, rho, out)
        return out

    def of_pairs(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        if max(first.max(), second.max()) < self._ordinal:
            return self._both_ordinal(first, second, rho)
        first, second = np.sort([first, second], axis=0)
        continuous = (first >= self._ordinal).astype(int) + (second >= self._ordinal)
        out = np.empty((rho.size, self.weights.size))
        for count, of_kind in enumerate((self._both_ordinal, self._serial, self._both_continuous)):
            if (own := continuous == count).any():
                out[own] = of_kind(first[own], second[own], rho[own])
        return out

    def fill_errors(self, matrix: np.ndarray, layout: MatrixLayout, done: int = 0) -> None:
        """Pairs of ordinal columns need only their tables."""

        def fill(tile: Tile) -> None:
            i, j = np.ogrid[slice(*tile[0]), slice(*tile[1])]
            rows, columns = layout.places(self.positions[i], self.positions[j])
            wanted = (i < j) & (rows >= 0) & (columns >= 0)
            places = rows[wanted], columns[wanted]
            values = np.full((i.size, padded(j.size)), np.nan)
            values[:, : j.size][wanted] = matrix[places]
            kernels.fill_errors(self._ordinals, self.squares, tile[0], tile[1][0], values)
            matrix[places] = values[:, : j.size][wanted]

        tiles = [tile for tile in layout.tiles(self._estimator) if tile[1][0] < self._ordinal]
        self.runner.map(fill, tiles, _COST * self._estimator.seconds(tiles), "standard errors")
        super().fill_errors(matrix, layout, self._ordinal)
