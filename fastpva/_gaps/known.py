"""Takes out of each column what known functions of the rows predict, before factors are fitted.

The functions are covariates, or the answers that some gaps follow.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._lazy import lazy
from .._linalg.products import inner_products, product
from .._linalg.whitening import whitener_of
from .._tolerances import COVARIATE_RANK_TOLERANCE
from .completion import Completed, loadings_of
from .factors import Factors
from .steps import Loadings, Posterior


@dataclass(frozen=True)
class ColumnModel:
    """Some columns' slopes on the known functions, and the loadings of what those leave."""

    slopes: np.ndarray  # [column, function]
    loadings: Loadings


@dataclass(frozen=True)
class Known:
    # [function, row]: the constant and the others, or nothing if there are no others.
    functions: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, functions: np.ndarray, shares: np.ndarray) -> "Known":
        constant = np.ones((min(len(functions), 1), shares.size))
        return cls(np.vstack([constant, functions]), shares)

    @lazy
    def _gram(self) -> np.ndarray:
        return inner_products(self.functions, self.functions, weights=self.shares)

    @lazy
    def _whitener(self) -> np.ndarray:
        return whitener_of(self._gram)

    def _gram_without(self, is_gap: np.ndarray) -> np.ndarray:
        """From the gaps or from the other rows, whichever are fewer."""
        from_gaps = 2 * is_gap.sum() < is_gap.size
        rows = is_gap == from_gaps
        part = self.functions[:, rows]
        gram = inner_products(part, part, weights=self.shares[rows])
        if not from_gaps:
            return gram
        left = self._gram - gram
        # A function that lives in the gaps alone is left with rounding.
        is_there = left.diagonal() > COVARIATE_RANK_TOLERANCE * self._gram.diagonal()
        return left * np.outer(is_there, is_there)

    def slopes(self, scores: np.ndarray, ridges: np.ndarray | None = None) -> np.ndarray:
        """Each from the rows that its column has. `ridges` are [column, function]."""
        if not self.functions.size:
            return np.empty((len(scores), 0))
        is_gap = np.isnan(scores)
        cross = inner_products(np.nan_to_num(scores), self.functions, weights=self.shares)
        slopes = product(inner_products(cross, self._whitener), self._whitener)
        for j in np.flatnonzero(is_gap.any(axis=1)):
            gram = self._gram_without(is_gap[j])
            own = whitener_of(gram if ridges is None else gram + np.diag(ridges[j]))
            slopes[j] = np.einsum("ka,k->a", own, np.einsum("kb,b->k", own, cross[j]))
        return slopes

    def left_of(self, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return scores - product(slopes, self.functions) if slopes.size else scores

    def model_of(self, scores: np.ndarray, slopes: np.ndarray, factors: Factors) -> ColumnModel:
        return ColumnModel(slopes, loadings_of(self.left_of(scores, slopes), factors))

    def completed(self, scores: np.ndarray, model: ColumnModel, rows: Posterior) -> Completed:
        if not self.functions.size:
            return Completed.of(scores, model.loadings, rows)
        effects = product(model.slopes, self.functions)
        found = Completed.of(scores - effects, model.loadings, rows)
        return replace(found, filled=found.filled + effects)
