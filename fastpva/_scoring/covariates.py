"""Takes covariates out of scores."""

from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._errors import TooLittleDataError
from .._linalg.products import inner_products, product
from .._tolerances import COVARIATE_RANK_TOLERANCE, TINY
from .scales import LINEAR_SCALES, fit_scale


def covariate_functions(fitted: ColumnSet, rows: ColumnSet, scale: str) -> np.ndarray:
    """[function, row] for `rows`, centred and scaled as in `fitted`, with no gaps.

    Where columns are scored by rank, a covariate also enters by rank, as they would follow that.
    A gap counts as the mean, and has an indicator of its own.
    """
    known, new = (np.ascontiguousarray(each.roles.covariates.T) for each in (fitted, rows))
    if not len(known):
        return new
    weights = fitted.weights.values
    has_gaps = np.isnan(known).any(axis=1)
    parts = [fit_scale("standard", known, weights).to_scores(new), np.isnan(new[has_gaps])]
    is_fine = np.array([np.unique(x[~np.isnan(x)]).size > 2 for x in known])
    if scale not in LINEAR_SCALES and is_fine.any():
        parts.append(fit_scale(scale, known[is_fine], weights).to_scores(new[is_fine]))
    return np.nan_to_num(np.vstack(parts))


@dataclass(frozen=True)
class UnseenLevels:
    """New rows with a level of a covariate that no training row has, such as a new batch.

    Its effect cannot have been fitted, and the picks would get the credit for showing it. So each
    such level is given its own mean, as the others have been.
    """

    # Those rows, level by level, with their weights and where each level starts.
    rows: np.ndarray
    weights: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(
        cls, training: ColumnSet, testing: ColumnSet, order: np.ndarray, weights: np.ndarray
    ) -> "UnseenLevels":
        """For the testing rows in that `order`, with those `weights`."""
        known = training.roles.covariates
        new = testing.roles.covariates[order]
        lowest = np.fmin.reduce(known)
        highest = np.fmax.reduce(known)
        differences = np.nan_to_num(new - lowest)[:, lowest == highest]
        rows = np.flatnonzero(differences.any(axis=1))
        if not rows.size:
            return cls(rows, weights[rows], rows)
        level = np.unique(differences[rows], axis=0, return_inverse=True)[1].ravel()
        rows = rows[np.argsort(level, kind="stable")]
        return cls(rows, weights[rows], np.cumsum([0, *np.bincount(level)[:-1]]))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """[column, row], in place."""
        if self.rows.size:
            own = values[:, self.rows]
            sums = np.add.reduceat(np.nan_to_num(own) * self.weights, self.starts, axis=1)
            masses = np.add.reduceat(~np.isnan(own) * self.weights, self.starts, axis=1)
            sizes = np.diff(self.starts, append=self.rows.size)
            values[:, self.rows] -= (sums / np.maximum(masses, TINY)).repeat(sizes, axis=1)
        return values


def solved(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    """For eigenvalues from 0 to 1. A direction that lives in the gaps alone is left out."""
    values, vectors = np.linalg.eigh(gram)
    values[values < COVARIATE_RANK_TOLERANCE] = np.inf
    return np.einsum("ka,a->k", vectors, np.einsum("ka,k->a", vectors, products) / values)


@dataclass(frozen=True)
class Adjustment:
    """Works on scores that have been multiplied by the roots of the rows' shares of the weight."""

    # [direction, row]: orthonormal. The first is the constant.
    basis: np.ndarray

    @classmethod
    def of(cls, columns: ColumnSet, scale: str) -> "Adjustment":
        roots = np.sqrt(columns.weights.shares)
        functions = covariate_functions(columns, columns, scale) * roots
        functions -= np.outer(functions @ roots, roots)
        _, lengths, directions = np.linalg.svd(functions, full_matrices=False)
        rank = int((lengths**2 > COVARIATE_RANK_TOLERANCE * lengths.max(initial=1) ** 2).sum())
        if rank >= columns.weights.counts.sum() - 2:
            raise TooLittleDataError(f"the covariates use up all the {columns.n_rows} rows")
        return cls(np.vstack([roots, directions[:rank]]))

    def _fitted_without(self, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """A column's coefficients, from its products with the basis in all the other rows."""
        lacking = self.basis[:, rows]
        if lacking.shape[1] >= len(lacking):
            return solved(np.eye(len(lacking)) - inner_products(lacking, lacking), products)
        # (I - L L')^-1 = I + L (I - L'L)^-1 L', which is smaller where the gaps are few.
        among_gaps = np.eye(lacking.shape[1]) - product(lacking.T, lacking)
        amounts = solved(among_gaps, np.einsum("kr,k->r", lacking, products))
        return products + np.einsum("kr,r->k", lacking, amounts)

    def coefficients(self, scores: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """[column, direction], each from the rows that the column has. Gaps hold 0."""
        found = inner_products(scores, self.basis)
        for j in np.flatnonzero(gaps.any(axis=1)):
            found[j] = self._fitted_without(gaps[j], found[j])
        return found

    def fill_gaps(self, rows: np.ndarray, scores: np.ndarray, gaps: np.ndarray) -> None:
        """Give a sparse column's gaps their fitted values, in place.

        Projecting the basis off all the rows then leaves what `take_out` would.
        """
        products = np.einsum("kr,r->k", self.basis[:, rows[~gaps]], scores[~gaps])
        slopes = self._fitted_without(rows[gaps], products)
        scores[gaps] = np.einsum("k,kr->r", slopes, self.basis[:, rows[gaps]])

    def take_out(self, scores: np.ndarray, gaps: np.ndarray) -> None:
        """In place. A column that the covariates determine becomes exactly 0."""
        before = np.einsum("jr,jr->j", scores, scores)
        scores -= product(self.coefficients(scores, gaps), self.basis) * ~gaps
        scores[np.einsum("jr,jr->j", scores, scores) <= COVARIATE_RANK_TOLERANCE * before] = 0
