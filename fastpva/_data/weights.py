"""Row weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Weights:
    """Positive weights, in units of one observation."""

    values: np.ndarray
    # Whole numbers count repeated rows. Other weights are relative, and average 1.
    are_counts: bool = True

    @classmethod
    def scaled(cls, values: np.ndarray) -> "Weights":
        if (values == np.rint(values)).all():
            return cls(values)
        values = values / values.max()
        return cls(values / values.mean(), are_counts=False)

    @property
    def effective_rows(self) -> float:
        """The number of equally weighted rows that would be as precise (Kish's, if relative)."""
        whole = float(self.values.sum())
        return whole if self.are_counts else whole**2 / float((self.values**2).sum())

    @property
    def are_ones(self) -> bool:
        return bool((self.values == 1).all())


def read_weights(weights: Any, n_rows: int) -> np.ndarray:
    """One finite, non-negative number per row, in an array of our own."""
    if isinstance(weights, str):
        raise TypeError(f"weights must be one number per row, not a name; pass data[{weights!r}]")
    try:
        values: np.ndarray = np.array(np.ma.asarray(weights, dtype=float).filled(np.nan))
    except (TypeError, ValueError) as error:
        raise TypeError(f"weights must be numbers: {error}") from None
    if values.shape != (n_rows,):
        raise ValueError(
            f"weights must have one value for each of the {n_rows} rows, not shape {values.shape}"
        )
    for wrong, problem in (~np.isfinite(values), "finite"), (values < 0, "non-negative"):
        if wrong.any():
            row = int(wrong.argmax())
            raise ValueError(f"weights must be {problem}, but row {row} has {values[row]}")
    if n_rows and not values.any():
        raise ValueError("weights are all zero")
    return values
