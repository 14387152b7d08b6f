"""The share of a column that a regression can be expected to predict in new rows.

With k degrees of freedom in n rows, the error in new rows is that in sample over (1 - k / n)^2,
which is generalised cross-validation. A column with gaps has fewer rows. Each gap has counted as
its mean, which leaves its share in sample too small by the *rate* at which it is observed.
"""

from dataclasses import dataclass

import numpy as np

from ...._lazy import lazy
from ...._tolerances import TARGET_ROUNDING, TINY
from .fit import InSample


@dataclass(frozen=True)
class Expectation:
    floors: np.ndarray
    variances: np.ndarray
    rates: np.ndarray
    # It is infinite for a matrix, which is taken as known.
    rows: float

    def only(self, columns: np.ndarray) -> "Expectation":
        return Expectation(
            self.floors[columns], self.variances[columns], self.rates[columns], self.rows
        )

    @lazy
    def per_share(self) -> np.ndarray:
        """What turns variance that is explained into a share of the column."""
        return np.where(self.variances > 0, 1 / np.maximum(self.variances * self.rates, TINY), 0)

    @lazy
    def _per_freedom(self) -> np.ndarray:
        return 1 / (self.rows * np.maximum(self.rates, 1e-9))

    def _errors(self, fit: InSample) -> tuple[np.ndarray, np.ndarray]:
        """As shares: those in sample, and the part of new rows' errors that they are."""
        explained = (self.variances - fit.errors) * self.per_share
        # With gaps, chance can take a share above 1, though only a column's own value is exact.
        errors = np.where(
            fit.errors > 0, np.maximum(1 - explained, self._per_freedom * (self.rates < 1)), 0
        )
        return errors, np.maximum(1 - (fit.freedom + 1) * self._per_freedom, 0) ** 2

    def shares(self, fit: InSample) -> np.ndarray:
        """A column that the picks would harm is best predicted by its mean, so none is below 0."""
        errors, shown = self._errors(fit)
        return np.where(self.variances > 0, 1 - errors / np.maximum(shown, errors + TINY), np.nan)

    def lacking(self, fit: InSample) -> np.ndarray:
        """The further share in sample that each column needs. It is 0 for one that is covered."""
        errors, shown = self._errors(fit)
        lacking = errors - (1 - self.floors) * shown
        return np.where((self.floors > 0) & (lacking > TARGET_ROUNDING), lacking, 0)
