"""Predictions of the training rows that were made without them, for links and intervals."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from .._data.columns import ColumnSet
from .._linalg.products import inner_products, product
from .._tolerances import NOTHING_LEFT
from .model import Model
from .penalty import folds_of, has_groups
from .regression import Regression
from .targets import Targets
from .terms import Terms

# From some rows to the picks that the same search makes in them.
Repick = Callable[[np.ndarray], Sequence[int]]


class HeldBack(Protocol):
    def scores(self, targets: Targets, coefficients: np.ndarray) -> np.ndarray:
        """[target, row], given the targets' coefficients from all the rows."""


def _reading_errors(terms: Terms, model: Model) -> np.ndarray:
    """[term, row]. The constant is read without any."""
    return np.pad(model.reading_errors(terms.functions[1:].shape), [(1, 0), (0, 0)])


class _OneAtATime:
    """Leaving out an observation with leverage h turns its residual e into e / (1 - h)."""

    def __init__(self, columns: ColumnSet, regression: Regression, model: Model) -> None:
        self._functions = regression.terms.functions
        self._errors = _reading_errors(regression.terms, model) if model.noise else None
        self._shares = columns.weights.shares
        self._squares = regression.whitened() ** 2
        self._own_squares = self._squares * self._shares / columns.weights.counts
        self._leverages = self._own_squares.sum(axis=0)
        self._prior = regression.terms.prior(columns.weights.counts.sum())

    def _leverages_for(self, gaps: np.ndarray) -> np.ndarray:
        """[target, row]. A leverage is the sum over the whitened terms t of w t^2 / (t'Wt).

        t'Wt is 1 in all the rows. A target with gaps has only the part in its own rows, plus its
        penalty. The terms are taken to stay orthogonal there.
        """
        if not gaps.any():
            return self._leverages
        lacking = gaps * self._shares
        lengths = 1 - inner_products(lacking, self._squares)
        lengths += np.outer(lacking.sum(axis=1), self._prior)
        return product(1 / np.maximum(lengths, NOTHING_LEFT), self._own_squares)

    def scores(self, targets: Targets, coefficients: np.ndarray) -> np.ndarray:
        residuals = targets.scores - product(coefficients, self._functions)
        # A row's left-out error is e / (1 - h), for its residual e and its leverage h.
        say = 1 - self._leverages_for(np.isnan(residuals))
        found = targets.scores - residuals / np.maximum(say, NOTHING_LEFT)
        found *= say > NOTHING_LEFT
        return found if self._errors is None else found + product(coefficients, self._errors)


class _ByFolds:
    def __init__(
        self, columns: ColumnSet, regression: Regression, model: Model, repick: Repick | None
    ) -> None:
        self._folds = []
        for held in folds_of(columns):
            terms = regression.terms
            if repick:
                terms = Terms.of(columns, repick(np.flatnonzero(~held)), model)
            without = regression.without_rows(columns, held, terms)
            terms = without.terms
            functions = (terms.functions + _reading_errors(terms, model))[:, held]
            self._folds.append((held, without, functions))

    def scores(self, targets: Targets, coefficients: np.ndarray) -> np.ndarray:
        found = np.empty(targets.scores.shape)
        for held, regression, functions in self._folds:
            found[:, held] = product(regression.coefficients(targets), functions)
        return found


def held_back(
    columns: ColumnSet, regression: Regression, model: Model, repick: Repick | None = None
) -> HeldBack:
    """With `repick`, the picks too are made without the rows."""
    if repick or has_groups(columns):
        return _ByFolds(columns, regression, model, repick)
    return _OneAtATime(columns, regression, model)
