"""The sums that a regression needs, as they would be if some rows had no gaps."""

from dataclasses import dataclass

import numpy as np

from .._gaps.completion import Completed, ExpectedProducts
from .._gaps.known import ColumnModel
from .._lazy import lazy
from .gaps import GapModel, ModelledRows
from .targets import Targets
from .terms import Terms


@dataclass(frozen=True)
class ExpectedSums:
    gaps: GapModel
    rows: ModelledRows
    terms_model: ColumnModel
    products: ExpectedProducts
    # By pick, its place among the terms, if it enters as its own scores.
    places: dict[int, int]

    @classmethod
    def in_training(
        cls, gaps: GapModel, terms: Terms, shares: np.ndarray | None = None
    ) -> "ExpectedSums":
        rows = gaps.training
        model = gaps.model_of(terms.with_gaps)
        products = rows.products(rows.completed(terms.with_gaps, model), shares)
        ends = zip(terms.picks.tolist(), terms.ends.tolist(), np.diff(terms.ends), strict=False)
        places = {pick: start for pick, start, width in ends if width == 1}
        return cls(gaps, rows, model, products, places)

    def in_rows(self, rows: ModelledRows, terms: np.ndarray) -> "ExpectedSums":
        """The same in new rows, whose `terms` are [term, row]."""
        products = rows.products(rows.completed(terms, self.terms_model))
        return ExpectedSums(self.gaps, rows, self.terms_model, products, self.places)

    @lazy
    def gram(self) -> np.ndarray:
        return self.products.among_own()

    @lazy
    def _unique_squares(self) -> np.ndarray:
        return self.products.own.unique_squares(self.products.shares)

    def cross(self, targets: Targets, completed: Completed) -> np.ndarray:
        """[target, term]. The targets are `completed` in these rows."""
        found = self.products.with_others(completed)
        for k, owner in enumerate(targets.owners.tolist()):
            # A pick shares its unique part with its own term.
            if (place := self.places.get(owner)) is not None:
                found[k, place] += self._unique_squares[place]
        return found
