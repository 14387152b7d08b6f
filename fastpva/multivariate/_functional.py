"""Smooth principal components of curves."""

import numbers
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._data.bases import second_differences
from .._errors import check_choice, check_number
from ._bands import Null
from ._covariance import Covariance, Rows, require_square
from ._eigen import Pairs
from ._inputs import read_numbers, read_symmetric
from ._results import LinearComponents, shared_fields, warns
from ._solver import component_count, solve
from ._whitening import RANK_TOLERANCE, Penalty, weight_for

_FORMS = {
    "null": "Functional PCA",
    "silverman": "Silverman's functional PCA",
    "rice-silverman": "Rice and Silverman's functional PCA",
}
_DEFAULT_DF = 10


@dataclass(frozen=True, eq=False, repr=False)
class FunctionalComponents(LinearComponents):
    """The result of `functional_pca`.

    Attributes:
        variances: The variance of each component's scores.
    """

    variances: np.ndarray


def read_penalty(penalty: Any, names: list[Hashable]) -> Penalty | float:
    """A weight of at least 0, or a semidefinite matrix with a row for each name."""
    if isinstance(penalty, numbers.Number | str) or penalty is None:
        if not 0 <= (weight := check_number("penalty", penalty)) < np.inf:
            raise ValueError(f"penalty must be finite and at least 0, not {penalty}")
        return weight
    return Penalty.of(read_symmetric(penalty, "penalty", names).values)


def _roughness(penalty: Any, df: float | None, names: list[Hashable]) -> Penalty:
    size = len(names)
    if penalty is not None and df is not None:
        raise ValueError("give penalty or df, not both")
    if size < 3:
        raise ValueError(f"curves need at least 3 points, one in each column, not {size}")
    if df is not None and not check_number("df", df) > 2:
        raise ValueError(f"df must be above 2, which a straight line has, not {df}")
    weight = None if penalty is None else read_penalty(penalty, names)
    if isinstance(weight, Penalty):
        return weight
    require_square(size, 7)
    differences = sparse.csr_array(second_differences(np.arange(size)))
    unit = Penalty.of((differences.T @ differences).toarray(), free=2)
    if weight is None:
        weight = weight_for(unit.weights, df or min(_DEFAULT_DF, size / 2 + 1))
    return unit.scaled(weight)


@dataclass(frozen=True)
class _Smoother:
    form: str
    penalty: Penalty
    # Whether the penalty is in units of v, so that the curves' own units do not matter.
    is_relative: bool
    noise_variance: float | None

    def variance(self, covariance: Covariance) -> float:
        return self.noise_variance or float(covariance.diagonal().mean())

    def fit(self, covariance: Covariance, count: int | None) -> Pairs:
        v, axes = self.variance(covariance), self.penalty.directions
        if self.form == "silverman":
            return solve(covariance, [axes * (1 + self.penalty.weights) ** -0.5], count, "largest")
        weights = self.penalty.weights * (v if self.is_relative else 1.0)
        if self.form == "null":
            root, added = axes * (v + weights) ** -0.5, weights / (v + weights)
        elif RANK_TOLERANCE * weights.max() > v * weights.size:
            raise ValueError(
                "the penalty is so large that rounding would swamp S - penalty; "
                "use a smaller one, or another form"
            )
        else:
            root, added = axes, -weights
        return solve(covariance, [root], count, "largest", sparse.diags_array(added))

    def draw(self, rows: Any, count: int, rng: np.random.Generator) -> np.ndarray:
        noise = np.sqrt(self.variance(rows)) * rng.standard_normal(rows.joined.shape)
        return self.fit(Rows.centring(noise), count)[0]


@warns
def functional_pca(
    curves: Any,
    n_components: int | None = None,
    *,
    form: str = "null",
    df: float | None = None,
    penalty: Any = None,
    noise_variance: float | None = None,
) -> FunctionalComponents:
    """Smooth components of curves, one in each row, at equally spaced points.

    Args:
        form: "null" solves S + P against vI + P for the penalty P, and returns only eigenvalues
            above 1. "silverman" solves S against I + P, and "rice-silverman" S - P against I.
        df: The trace of the smoother, above 2. By default 10, or less for under 18 points.
        penalty: In place of `df`, a weight for the squared second differences, or P itself.
        noise_variance: v, for the null form. By default the mean variance.
    """
    check_choice("form", form, _FORMS)
    if noise_variance is not None:
        if form != "null":
            raise ValueError('noise_variance belongs to form="null" only')
        if not 0 < check_number("noise_variance", noise_variance) < np.inf:
            raise ValueError(f"noise_variance must be positive and finite, not {noise_variance}")
    # A point where all curves agree is still a point of the grid.
    data = read_numbers({"curves": curves}).keeping_constants()
    if n_components is not None:
        component_count(n_components, len(data.names))
    smoother = _Smoother(form, _roughness(penalty, df, data.names), penalty is None, noise_variance)
    values, vectors = smoother.fit(data.covariance, n_components)
    null: Null | str = f"the {form} form is not a null comparison, so it has no null band"
    if form == "null":
        above = values > 1 + RANK_TOLERANCE
        values, vectors = values[above], vectors[:, above]
        if values.size < (n_components or 1):
            data = data.noting([f"Only {values.size} of the components exceed white noise."])
        null = Null("simulation", partial(smoother.draw, data.covariance))
        null = null if values.size else "no component exceeds white noise, so there is no band"
    variances = (vectors * data.covariance.times(vectors)).sum(axis=0)
    return FunctionalComponents(
        _FORMS[form], values, "largest", vectors, variances=variances, **shared_fields(data, null)
    )
