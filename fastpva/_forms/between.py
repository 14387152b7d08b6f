"""The correlations between the scales' scores, among people who answer everything."""

from collections.abc import Sequence

import numpy as np

from .._data.columns import ColumnSet
from .._gaps.completion import uncertainty_of_sums
from .._linalg.products import inner_products, product
from .moments import Moments, centred, completed_by, item_model
from .picking import Scale


class AllItems:
    def __init__(self, scales: list[Scale], columns: ColumnSet) -> None:
        self._scales = scales
        # Each item is on the scale of its own answers, up to a power of two that all share.
        answers = np.ldexp(
            columns.source, -np.frexp(np.nanmax(np.abs(columns.source), initial=0))[1]
        )
        self._values = centred(answers, columns.weights)
        self._modelled = None
        if np.isnan(self._values).any():
            self._modelled = completed_by(item_model(self._values, columns.weights), self._values)
            self._values = self._modelled[0].filled
        self._centres = np.einsum("jr,r->j", self._values, columns.weights.shares)

    def between(self, picks: Sequence[Sequence[list[int]]], shares: np.ndarray) -> np.ndarray:
        """`picks` are [part][scale], and `shares` [part, row] add up to 1 over all the parts."""
        means = np.zeros(len(self._scales))
        products = np.zeros((means.size, means.size))
        for forms, own_shares in zip(picks, shares, strict=True):
            amounts = np.zeros((means.size, len(self._values)))
            for row, scale, kept in zip(amounts, self._scales, forms, strict=True):
                row[np.array(scale.members)[kept]] = scale.signs[kept]
            rows = np.flatnonzero(own_shares)
            scores = product(amounts, self._values[:, rows]) - (amounts @ self._centres)[:, None]
            means += scores @ own_shares[rows]
            products += inner_products(scores, scores, weights=own_shares[rows])
            if self._modelled:
                products += uncertainty_of_sums(*self._modelled, amounts, own_shares)
        return Moments(means, products - np.outer(means, means)).correlation
