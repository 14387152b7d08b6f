"""The model for gaps, fitted to the scores that are predicted, and what it expects of some rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._gaps.completion import (
    Completed,
    ExpectedProducts,
    expected_squares,
    posterior_of,
)
from .._gaps.factors import Factors, fit_factors, modelled_among
from .._gaps.known import ColumnModel, Known
from .._gaps.steps import Posterior
from .._runtime.parallel import Runner
from .._scoring.coding import SECONDS_PER_VALUE
from .._scoring.covariates import covariate_functions
from .._scoring.scales import Scale
from .model import Model
from .targets import Targets, target_blocks


@dataclass(frozen=True)
class ModelledRows:
    """Rows whose factors have been estimated."""

    posterior: Posterior
    covariates: Known

    def completed(self, scores: np.ndarray, model: ColumnModel) -> Completed:
        return self.covariates.completed(scores, model, self.posterior)

    def products(self, terms: Completed, shares: np.ndarray | None = None) -> ExpectedProducts:
        return ExpectedProducts(
            terms, self.posterior, self.covariates.shares if shares is None else shares
        )

    def squares(self, columns: Completed) -> np.ndarray:
        return expected_squares(columns, self.posterior)


@dataclass(frozen=True)
class GapModel:
    factors: Factors
    _covariates: Known
    # The columns that it was fitted to, a block at a time, with the scale of their scores.
    _blocks: list[tuple[np.ndarray, Scale]]
    _slopes: np.ndarray

    @classmethod
    def of(cls, columns: ColumnSet, model: Model, runner: Runner) -> "GapModel":
        varying = columns.varying().positions
        chosen = varying[modelled_among(varying.size, columns.n_rows)]
        blocks = target_blocks(columns, chosen, model)
        functions = covariate_functions(columns, columns, model.scale)
        covariates = Known.of(functions, columns.weights.shares)

        def score(positions: np.ndarray) -> tuple[Scale, np.ndarray, np.ndarray]:
            targets = Targets.of(columns, positions, model)
            slopes = covariates.slopes(targets.scores)
            return targets.scale, slopes, covariates.left_of(targets.scores, slopes)

        seconds = SECONDS_PER_VALUE * columns.n_rows * sum(map(len, blocks))
        scales, slopes, scores = zip(*runner.map(score, blocks, seconds), strict=True)
        factors = fit_factors(np.vstack(scores), columns.weights, runner)
        return cls(factors, covariates, list(zip(blocks, scales, strict=True)), np.vstack(slopes))

    @classmethod
    def if_needed(cls, columns: ColumnSet, model: Model, runner: Runner) -> "GapModel | None":
        return None if columns.varying().complete else cls.of(columns, model, runner)

    @property
    def training(self) -> ModelledRows:
        return ModelledRows(self.factors.rows, self._covariates)

    def model_of(self, scores: np.ndarray) -> ColumnModel:
        """Of any columns, from their scores in the training rows."""
        return self._covariates.model_of(scores, self._covariates.slopes(scores), self.factors)

    def other_rows(
        self,
        scores_of: Callable[[np.ndarray, Scale], np.ndarray],
        covariates: np.ndarray,
        parts: list[np.ndarray],
        weights: np.ndarray,
        runner: Runner,
    ) -> list[ModelledRows]:
        """For each part of some new rows. `scores_of` gives a block of their columns."""
        scores = np.vstack([scores_of(positions, scale) for positions, scale in self._blocks])
        found = []
        for rows in parts:
            known = Known.of(covariates[:, rows], weights[rows] / weights[rows].sum())
            left = known.left_of(scores[:, rows], self._slopes)
            posterior = posterior_of(left, self.factors.loadings, weights[rows], runner)
            found.append(ModelledRows(posterior, known))
        return found
