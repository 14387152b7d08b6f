"""Sampling weights, and counts of rows that stand for several."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Beyond this, float64 cannot count in ones.
_MOST_COUNTED = 2**53


@dataclass(frozen=True)
class Sampling:
    """What a report says of the weights."""

    is_weighted: bool
    # None if each row is one.
    observations: float | None


@dataclass(frozen=True)
class Weights:
    """The mass of each row, in units of one observation."""

    values: np.ndarray
    # How many observations each row stands for. They share its mass evenly.
    counts: np.ndarray

    @classmethod
    def of(cls, sampling: np.ndarray, counts: np.ndarray) -> "Weights":
        """Sampling weights have no scale of their own, so an observation's average 1."""
        values = sampling / sampling.max() * counts
        return cls(values * (counts.sum() / values.sum()), counts)

    def take(self, rows: np.ndarray, counts: np.ndarray | None = None) -> "Weights":
        """These rows, with their own counts unless others are given."""
        own = self.counts[rows]
        return Weights.of(self.values[rows] / own, own if counts is None else counts.astype(float))

    def sampling(self) -> Sampling:
        observations = float(self.counts.sum()) if self.has_counts else None
        return Sampling(not np.allclose(self.values, self.counts), observations)

    @property
    def shares(self) -> np.ndarray:
        """The rows' weights, scaled to sum to 1."""
        return self.values / self.values.sum()

    @property
    def effective_rows(self) -> float:
        """Kish's number of equally weighted observations that would tell as much."""
        return float(1 / (self.shares**2 / self.counts).sum())

    @property
    def are_ones(self) -> bool:
        return bool((self.values == 1).all())

    @property
    def has_counts(self) -> bool:
        return bool((self.counts != 1).any())


def read_weights(weights: Any, n_rows: int, argument: str = "weights") -> np.ndarray:
    """One finite, non-negative number per row, in an array of our own; ones for None."""
    if weights is None:
        return np.ones(n_rows)
    if isinstance(weights, str):
        raise TypeError(
            f"{argument} must be one number per row, not a name; pass data[{weights!r}]"
        )
    try:
        values: np.ndarray = np.array(np.ma.asarray(weights, dtype=float).filled(np.nan))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{argument} must be numbers: {error}") from None
    if values.shape != (n_rows,):
        raise ValueError(
            f"{argument} must have one value for each of the {n_rows} rows, not shape "
            f"{values.shape}"
        )
    _refuse(~np.isfinite(values), "finite", values, argument)
    _refuse(values < 0, "non-negative", values, argument)
    if n_rows and not values.any():
        raise ValueError(f"{argument} are all zero")
    return values


def read_counts(counts: Any, n_rows: int) -> np.ndarray:
    values = read_weights(counts, n_rows, "counts")
    _refuse(values != np.rint(values), "whole numbers (others go in weights)", values, "counts")
    check_total(values, "counts")
    return values


def _can_be_counted(values: np.ndarray) -> bool:
    return bool(values.max(initial=0) <= _MOST_COUNTED and values.sum() <= _MOST_COUNTED)


def check_total(counts: np.ndarray, argument: str) -> None:
    if not _can_be_counted(counts):
        raise ValueError(f"{argument} must add up to at most {_MOST_COUNTED:.0e}")


def are_counts(values: np.ndarray) -> bool:
    return _can_be_counted(values) and bool((values == np.rint(values)).all())


def negligible(weights: np.ndarray) -> np.ndarray:
    """Positive, but lost in any sum with the largest, so that their rows have no share at all."""
    return (weights > 0) & (weights < weights.max(initial=0) / _MOST_COUNTED)


def _refuse(wrong: np.ndarray, rule: str, values: np.ndarray, argument: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"{argument} must be {rule}, but row {row} has {values[row]}")
