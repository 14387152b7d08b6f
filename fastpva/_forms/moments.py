"""The means and covariances that some items would have if every row answered them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data.weights import Weights
from .._gaps.completion import Completed, expected_gram, posterior_of
from .._gaps.factors import fit_factors
from .._gaps.steps import Loadings, Posterior
from .._linalg.products import inner_products
from .._runtime.parallel import Runner
from .._tolerances import SQUARES_ROUNDING


def centred(answers: np.ndarray, weights: Weights) -> np.ndarray:
    """[item, row], from [row, item], less each item's observed mean. A constant's is exact."""
    above = answers.T - np.nan_to_num(np.fmin.reduce(answers))[:, None]
    masses = np.einsum("jr,r->j", ~np.isnan(above), weights.values)
    sums = np.einsum("jr,r->j", np.nan_to_num(above), weights.values)
    return np.ascontiguousarray(above - (sums / np.where(masses > 0, masses, 1))[:, None])


@dataclass(frozen=True)
class Moments:
    means: np.ndarray
    covariance: np.ndarray

    @classmethod
    def pooled(cls, parts: Sequence["Moments"], shares: np.ndarray) -> "Moments":
        means = shares @ np.array([part.means for part in parts])
        around = [
            part.covariance + np.outer(part.means - means, part.means - means) for part in parts
        ]
        return cls(means, np.einsum("k,kij->ij", shares, around))

    def of_sums(self, amounts: np.ndarray) -> "Moments":
        """Of `amounts` @ the items. A sum in which they cancel has a variance of exactly 0."""
        covariance = amounts @ self.covariance @ amounts.T
        varies = covariance.diagonal() > SQUARES_ROUNDING * (
            amounts**2 @ self.covariance.diagonal()
        )
        return Moments(amounts @ self.means, covariance * np.outer(varies, varies))

    def only(self, items: Sequence[int] | np.ndarray) -> "Moments":
        return Moments(self.means[items], self.covariance[items][:, items])

    @property
    def varies(self) -> np.ndarray:
        return self.covariance.diagonal() > 0

    def varying(self) -> "Moments":
        return self.only(np.flatnonzero(self.varies))

    @property
    def correlation(self) -> np.ndarray:
        """NaN where an item does not vary."""
        deviations = np.sqrt(np.where(self.varies, self.covariance.diagonal(), np.nan))
        return self.covariance / deviations / deviations[:, None]


def _moments(values: np.ndarray, products: np.ndarray, shares: np.ndarray) -> Moments:
    means = np.einsum("jr,r->j", values, shares)
    covariance = products - np.outer(means, means)
    varies = covariance.diagonal() > SQUARES_ROUNDING * products.diagonal()
    return Moments(means, covariance * np.outer(varies, varies))


def item_model(values: np.ndarray, weights: Weights) -> Loadings:
    """The model for gaps of these [item, row]."""
    return fit_factors(values, weights, Runner()).loadings


def completed_by(model: Loadings, values: np.ndarray) -> tuple[Completed, Posterior]:
    rows = posterior_of(values, model, np.ones(values.shape[1]), Runner())
    return Completed.of(values, model, rows), rows


def moments_of(values: np.ndarray, shares: np.ndarray, model: Loadings | None) -> Moments:
    """Of [item, row]. The `model` may come from other rows, and without gaps none is needed."""
    if model is None:
        return _moments(values, inner_products(values, values, weights=shares), shares)
    items, rows = completed_by(model, values)
    return _moments(items.filled, expected_gram(items, rows, shares), shares)
