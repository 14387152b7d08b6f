"""Intervals and tests from standard errors, on Fisher's scale z = artanh(r)."""

from dataclasses import dataclass

import numpy as np

# A sandwich variance is a mean of squared influences. For two normal variables their kurtosis is 9,
# so a mean of m of them varies as a chi-squared variable with 2 m / (9 - 1) degrees of freedom.
_DEGREES_PER_ROW = 1 / 4


@dataclass(frozen=True)
class FisherScale:
    centres: np.ndarray
    errors: np.ndarray
    # The degrees of freedom of each error.
    degrees: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, errors: np.ndarray, rows: np.ndarray) -> "FisherScale":
        """`rows` is each pair's effective number."""
        values = np.where(errors > 0, matrix, np.nan).astype(float)
        return cls(np.arctanh(values), errors / (1 - values**2), _DEGREES_PER_ROW * rows)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import stdtrit  # SciPy is slow to import

        distinct, places = np.unique(self.degrees, return_inverse=True)
        reaches = (
            stdtrit(distinct, (1 + level) / 2)[places.reshape(self.errors.shape)] * self.errors
        )
        return np.tanh(self.centres - reaches), np.tanh(self.centres + reaches)

    def p_values(self) -> np.ndarray:
        from scipy.special import stdtr

        return 2 * stdtr(self.degrees, -np.abs(self.centres) / self.errors)
