"""Weighted means, covariances and correlations, each from the rows that have it."""

from dataclasses import dataclass

import numpy as np

from .._data.weights import Weights
from .._tolerances import SQUARES_ROUNDING


def means(values: np.ndarray, weights: Weights) -> np.ndarray:
    """Of each column's observed values, or 0 if it has none. A constant's is exact."""
    seen = ~np.isnan(values)
    origin = np.nan_to_num(np.fmin.reduce(values))
    mass = weights.values @ seen
    sums = weights.values @ np.where(seen, values - origin, 0)
    return origin + sums / np.where(mass > 0, mass, 1)


def centred(values: np.ndarray, weights: Weights) -> np.ndarray:
    """With 0 for a gap."""
    return np.where(np.isnan(values), 0, values - means(values, weights))


@dataclass(frozen=True)
class Pairwise:
    """Where a pair does not vary in its shared rows, its covariance is 0 and correlation NaN."""

    covariance: np.ndarray
    correlation: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: Weights) -> "Pairwise":
        gaps = np.isnan(values)
        x = centred(values, weights)
        w = weights.values[:, None]
        # Without gaps all pairs share all rows, and one column of ones is broadcast.
        seen = (~gaps).astype(float) if gaps.any() else np.ones_like(w)
        mass = (w * seen).T @ seen
        weighted = w * x
        mass[mass == 0] = np.inf
        sums = weighted.T @ seen
        raw_squares = (weighted * x).T @ seen
        products = weighted.T @ x - sums * sums.T / mass
        squares = raw_squares - sums**2 / mass
        squares[squares <= SQUARES_ROUNDING * raw_squares] = np.nan
        correlation = products / np.sqrt(squares) / np.sqrt(squares.T)
        # With equal weights, this is the number of observations less one.
        freedom = mass - (w**2 / weights.counts[:, None] * seen).T @ seen / mass
        covariance = np.divide(
            products, freedom, np.zeros_like(products), where=~np.isnan(correlation) & (freedom > 0)
        )
        return cls(covariance, correlation)

    @property
    def varies(self) -> np.ndarray:
        return self.covariance.diagonal() > 0

    def varying(self) -> "Pairwise":
        kept = np.ix_(self.varies, self.varies)
        return Pairwise(self.covariance[kept], self.correlation[kept])
