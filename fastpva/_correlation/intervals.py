"""Intervals and tests from standard errors, on Fisher's scale z = artanh(r)."""

from dataclasses import dataclass

import numpy as np

from .._tolerances import TINY

# A sandwich variance is a mean of squared influences. For two normal variables, their
# kurtosis is this.
_KURTOSIS = 9


@dataclass(frozen=True)
class FisherScale:
    centres: np.ndarray
    errors: np.ndarray
    # The degrees of freedom of each error.
    degrees: np.ndarray

    @classmethod
    def of(
        cls, matrix: np.ndarray, errors: np.ndarray, second: np.ndarray, fourth: np.ndarray
    ) -> "FisherScale":
        """`second` and `fourth` are the sums of those powers of the weights, in the shared rows."""
        values = np.where(errors > 0, matrix, np.nan).astype(float)
        degrees = 2 * second**2 / ((_KURTOSIS - 1) * np.maximum(fourth, TINY))
        return cls(np.arctanh(values), errors / (1 - values**2), degrees)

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
