"""Intervals and tests from standard errors, on Fisher's scale z = artanh(r).

A sandwich error collapses where a sample happens to lack the rows that matter, as when two rare
events never meet. But unrelated columns of any shape have the error 1 / sqrt(rows), so no
interval is narrower than that one gives, and no p-value smaller.
"""

from dataclasses import dataclass

import numpy as np

# A sandwich variance is a mean of squared influences. For two normal variables their kurtosis is 9,
# so a mean of m of them varies as a chi-squared variable with 2 m / (9 - 1) degrees of freedom.
_DEGREES_PER_ROW = 1 / 4


@dataclass(frozen=True)
class FisherScale:
    centres: np.ndarray
    errors: np.ndarray
    # Each pair's effective number.
    rows: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, errors: np.ndarray, rows: np.ndarray) -> "FisherScale":
        is_known = errors > 0
        values = np.where(is_known, matrix, np.nan).astype(float)
        return cls(np.arctanh(values), errors / (1 - values**2), np.where(is_known, rows, 1))

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import ndtri, stdtrit  # SciPy is slow to import

        chance = (1 + level) / 2
        distinct, places = np.unique(self.rows, return_inverse=True)
        quantiles = stdtrit(_DEGREES_PER_ROW * distinct, chance)[places.reshape(self.rows.shape)]
        reaches = np.maximum(quantiles * self.errors, ndtri(chance) / np.sqrt(self.rows))
        return np.tanh(self.centres - reaches), np.tanh(self.centres + reaches)

    def p_values(self) -> np.ndarray:
        from scipy.special import ndtr, stdtr

        below = -np.abs(self.centres)
        by_sandwich = stdtr(_DEGREES_PER_ROW * self.rows, below / self.errors)
        return 2 * np.maximum(by_sandwich, ndtr(below * np.sqrt(self.rows)))
