"""Improves predictions with whatever a new row has besides the picks.

What the picks leave of each further answer tells of the row's factors. With the loadings L, the
unique variances u and those residuals r, a prediction moves by L C (the sum of L' r / u). C is the
covariance of the factors given all that the row has. The error's variance was u + L C0 L', where C0
is given the picks alone, and falls to u + L C L'.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._gaps import packed
from .._gaps.completion import posterior_of
from .._gaps.steps import Loadings, Posterior
from .._linalg.products import inner_products
from .._runtime.parallel import Runner
from .._tolerances import TINY
from .gaps import GapModel
from .model import Model
from .targets import Targets, target_blocks


@dataclass(frozen=True)
class Evidence:
    """Of some new rows, about some columns."""

    loadings: Loadings
    given_all: Posterior
    given_picks: Posterior

    def of(self, columns: np.ndarray | slice) -> "Evidence":
        own = Loadings(self.loadings.values[columns], self.loadings.uniques[columns])
        return replace(self, loadings=own)

    def shifts(self) -> np.ndarray:
        """[column, row]"""
        return inner_products(self.loadings.values, self.given_all.means)

    def _variances(self, rows: Posterior) -> np.ndarray:
        forms = packed.quadratic_forms(self.loadings.values)
        common = (
            inner_products(forms, rows.moments)
            - inner_products(self.loadings.values, rows.means) ** 2
        )
        return np.maximum(common, 0) + self.loadings.uniques[:, None] + TINY

    def narrowing(self) -> np.ndarray:
        """[column, row]: the factor on the size of an error."""
        return np.sqrt(self._variances(self.given_all) / self._variances(self.given_picks))


@dataclass(frozen=True)
class Others:
    """For the data's columns, and then the outcomes'. A column of classes has zeros."""

    # With 0 on the constant.
    loadings: Loadings
    # For each of the data's columns, whether a new row's value is used.
    is_used: np.ndarray

    @classmethod
    def fit(cls, columns: ColumnSet, model: Model, gaps: GapModel, runner: Runner) -> "Others":
        values = np.zeros((len(columns.names), gaps.factors.rows.size))
        uniques = np.zeros(len(values))
        ordered = np.array([j for j in range(len(values)) if not columns.is_nominal(j)])

        def fill(positions: np.ndarray) -> None:
            found = gaps.model_of(Targets.of(columns, positions, model).scores).loadings
            values[positions, 1:] = found.values[:, 1:]
            uniques[positions] = found.uniques

        seconds = 5e-8 * columns.n_rows * ordered.size
        runner.map(fill, target_blocks(columns, ordered, model), seconds)
        is_used = (uniques > 0) & ~columns.is_constant
        return cls(Loadings(values, uniques), is_used[: columns.width])

    def shared(self, is_withheld: np.ndarray, is_own: np.ndarray) -> "Others":
        """Without the columns and the factors that rest on a few people."""
        values = self.loadings.values * ~is_withheld[:, None]
        uniques = (self.loadings.uniques + (values[:, is_own] ** 2).sum(axis=1)) * ~is_withheld
        is_used = self.is_used & ~is_withheld[: self.is_used.size]
        return Others(Loadings(values[:, ~is_own], uniques), is_used)

    def evidence(self, residuals: np.ndarray, picks: list[int]) -> Evidence:
        """`residuals` are [column, row] for the data's columns, with NaN where a row has none."""
        width = self.is_used.size
        values = self.loadings.values[:width]
        uniques = self.loadings.uniques[:width] * self.is_used
        ones = np.ones(residuals.shape[1])
        runner = Runner.of({})
        of_picks = Loadings(values[picks], uniques[picks])
        return Evidence(
            self.loadings,
            posterior_of(residuals, Loadings(values, uniques), ones, runner),
            posterior_of(residuals[picks], of_picks, ones, runner),
        )
