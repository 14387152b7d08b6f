"""The terms of the regressions: a constant, any covariates, and functions of the picks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.prediction import regression as kernels
from .._linalg.products import inner_products, product
from .._linalg.whitening import pad, whitener_of
from .._scoring.covariates import covariate_functions
from .._scoring.scales import Lines, Polylines, fit_scale
from .._scoring.splines import Splines
from .._tolerances import FILLING_RIDGE
from .model import Model


def precision_of(whitener: np.ndarray) -> np.ndarray:
    return pad(product(whitener.T, whitener))


def is_picked(picks: np.ndarray, columns: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[column, size]"""
    place = np.where(columns[:, None] == picks, np.arange(picks.size), np.inf)
    return place.min(axis=1, initial=np.inf)[:, None] < sizes


def as_rows(*functions: np.ndarray) -> np.ndarray:
    """[row, term], padded, with the constant first and NaN in a gap."""
    return pad(np.vstack([np.ones(functions[0].shape[1]), *functions]).T)


@dataclass(frozen=True)
class Inputs:
    """Turns the picks' recorded values into the terms."""

    to_functions: Polylines | Lines | Splines
    # The inverse of the terms' penalised Gram matrix, as it is expected in the training rows.
    precision: np.ndarray

    def rows(self, values: np.ndarray) -> np.ndarray:
        return as_rows(self.to_functions(values))

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """With each gap regressed on the rest of its row."""
        out = rows.copy()
        kernels.fill_gaps(self.precision, len(self.precision), rows, out)
        return out


@dataclass(frozen=True)
class Terms:
    picks: np.ndarray
    inputs: Inputs
    # The whitener that `inputs.precision` comes from. Its first rows serve fewer picks.
    filler: np.ndarray
    observed: np.ndarray  # [row, term], padded, with NaN in a gap
    functions: np.ndarray  # [term, row], with gaps filled
    # For each number of picks from 0, how many of the terms it uses.
    ends: np.ndarray
    # [term]: the penalty that it always has, and the one that is worth one row.
    base_ridges: np.ndarray
    row_ridges: np.ndarray

    @classmethod
    def of(cls, columns: ColumnSet, picks: Sequence[int], model: Model) -> "Terms":
        """Gaps hold 0 until they are `filled`."""
        values = model.usable_values(columns, picks)
        weights = columns.weights
        to_functions: Polylines | Lines | Splines
        if model.curved:
            to_functions = Splines.of(values, [*map(columns.is_nominal, picks)], weights.values)
            widths = to_functions.widths
            curvature = to_functions.ridges()
        else:
            to_functions = fit_scale(model.scale, values, weights.values).to_scores
            widths = [1] * len(picks)
            curvature = np.zeros(len(picks))
        covariates = covariate_functions(columns, columns, model.scale)
        ends = np.cumsum([1 + len(covariates), *widths])
        observed = as_rows(covariates, to_functions(values))
        functions = np.ascontiguousarray(np.nan_to_num(observed.T[: ends[-1]]))
        # Scores have a common scale. Recorded values may not, so each is measured by itself.
        units = np.ones(curvature.size)
        if model.scale == "recorded":
            units = np.einsum("ka,ka,a->k", *[functions[ends[0] :]] * 2, weights.shares)
        rows = weights.counts.sum()
        unpenalised = (ends[0], 0)
        return cls(
            picks=np.array(picks, int),
            inputs=Inputs(to_functions, np.empty((0, 0))),
            filler=np.empty((0, 0)),
            observed=observed,
            functions=functions,
            ends=ends,
            base_ridges=np.pad(curvature / rows + model.noise, unpenalised),
            row_ridges=np.pad(units / rows, unpenalised),
        )

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.observed).any())

    def ridges(self, penalty: float | np.ndarray) -> np.ndarray:
        """What a penalty of this many rows adds to the diagonal of the Gram matrix."""
        return self.base_ridges + penalty * self.row_ridges

    def gram(self, shares: np.ndarray) -> np.ndarray:
        return inner_products(self.functions, self.functions, weights=shares)

    @property
    def with_gaps(self) -> np.ndarray:
        """[term, row], with NaN in a gap."""
        return np.ascontiguousarray(self.observed.T[: self.ends[-1]])

    def filled(self, gram: np.ndarray, penalty: float | np.ndarray) -> "Terms":
        """With each gap regressed on the row's other terms, by this Gram matrix of theirs."""
        least = np.where(gram.diagonal() > 0, FILLING_RIDGE * gram.diagonal(), 1.0)
        filler = whitener_of(gram + np.diag(least + self.ridges(penalty)))
        inputs = replace(self.inputs, precision=precision_of(filler))
        functions = self.functions
        if self.has_gaps:
            functions = np.ascontiguousarray(inputs.filled(self.observed).T[: len(functions)])
        return replace(self, inputs=inputs, filler=filler, functions=functions)

    def unknown(self, expected: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The covariance of the gaps, given the rest of their rows, as a mean over some rows.

        `terms` are [term, row], and `expected` is what their Gram matrix would be with no gaps.
        """
        filled = self.inputs.filled(pad(terms.T)).T[: len(terms)]
        return expected - inner_products(filled, filled, weights=weights / weights.sum())

    def prior(self, rows: float) -> np.ndarray:
        """For each whitened term, the penalty of a target that lacks all the weight.

        A target with few rows cannot support many slopes. The k-th new direction explains about
        1 / k at most, which is what a prior of k rows says.
        """
        return np.maximum(np.arange(self.ends[-1]) + 1 - self.ends[0], 0) / rows
