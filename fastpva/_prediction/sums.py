"""The sums of squares that shares of variance are made from, for some subsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shares:
    """Importance-weighted sums of squares, for each subset. With covariates, of what they leave."""

    in_sample: np.ndarray  # [subset]
    errors: np.ndarray  # [subset, group]
    # The same with no picks, and the part of that which is the picks' own.
    totals: np.ndarray
    own_totals: np.ndarray
    # The part of the errors that is the picks' own, which only noisy readings have.
    own_errors: np.ndarray
    # With gaps that new rows are taken to share: the same if those rows answered everything.
    planned: "Shares | None" = None

    @classmethod
    def of(cls, sums: np.ndarray) -> "Shares":
        """From those of `summed`, whose first rows are the training rows."""
        left, whole, own, own_left = sums
        is_some = whole[:, 0] > 0
        in_sample = 1 - np.divide(left[:, 0], whole[:, 0], out=np.ones(len(left)), where=is_some)
        return cls(in_sample, left[:, 1:], whole[:, 1:], own[:, 1:], own_left[:, 1:])

    @property
    def held_out(self) -> np.ndarray:
        """NaN if nothing that counts varies in the new rows."""
        totals = self.totals.sum(axis=1)
        return 1 - self.errors.sum(axis=1) / np.where(totals > 0, totals, np.nan)


def summed(figures: np.ndarray, picked: np.ndarray, counted: np.ndarray, noisy: bool) -> np.ndarray:
    """[(errors, totals, own totals, own errors), size, rows], from [target, size, rows] of errors.

    `picked` is [target, size], and `counted` the targets' importance. Size 0 is left out.
    """
    picked = picked * counted[:, None]
    # A pick is known, unless it is read with an error.
    known = np.zeros_like(picked) if noisy else picked
    errors = np.einsum("jsg,js->sg", figures, counted[:, None] - known)
    whole = np.broadcast_to(np.einsum("jg,j->g", figures[:, 0], counted), errors.shape)
    own = np.einsum("jg,js->sg", figures[:, 0], picked)
    own_errors = np.einsum("jsg,js->sg", figures, picked - known)
    return np.array([errors, whole, own, own_errors])[:, 1:]


def nested_runs(subsets: Sequence[Sequence[int]]) -> list[list[Sequence[int]]]:
    """In a run each subset is the start of the next, so one regression serves them all."""
    runs: list[list[Sequence[int]]] = []
    for subset in subsets:
        if runs and list(subset[: len(runs[-1][-1])]) == list(runs[-1][-1]):
            runs[-1].append(subset)
        else:
            runs.append([subset])
    return runs
