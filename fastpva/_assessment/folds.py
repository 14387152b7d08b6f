"""Divides the rows into folds."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._data.dealing import deal
from .._data.weights import Weights
from .._errors import TooLittleDataError
from .._options import Options

# A fold's share is a ratio of its sums of squares, which means little in fewer rows.
LEAST_ROWS_PER_FOLD = 5


def _assign_folds(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    count = int(groups.max()) + 1
    if count < folds:
        advice = f", so ask for {count} folds" if count > 1 else ""
        raise TooLittleDataError(f"folds={folds} is more than the {count} groups or rows{advice}")
    return deal(groups, folds, np.random.default_rng(seed).permutation(count))


@dataclass(frozen=True)
class Folds:
    count: int
    of_row: np.ndarray | None
    # [row, fold], in place of that: how a row's count is divided.
    counts: np.ndarray | None

    def held_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.of_row == fold if self.counts is None else self.counts[:, fold])

    def _held_counts(self, counts: np.ndarray, fold: int) -> np.ndarray:
        return counts * (self.of_row == fold) if self.counts is None else self.counts[:, fold]

    def training_rows(self, weights: Weights, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """And their counts."""
        left = weights.counts - self._held_counts(weights.counts, fold)
        return np.flatnonzero(left), left[left > 0]

    def held_weights(self, weights: Weights, fold: int) -> Weights:
        """Those that the held-out rows have among all."""
        held = self._held_counts(weights.counts, fold)
        return Weights((weights.values / weights.counts * held)[held > 0], held[held > 0] * 1.0)

    def split(self, columns: ColumnSet, fold: int) -> list[ColumnSet]:
        """The training rows, and the held-out ones."""
        weights = self.held_weights(columns.weights, fold)
        testing = columns.with_rows(self.held_rows(fold), weights.counts)
        training = columns.with_rows(*self.training_rows(columns.weights, fold))
        return [training, replace(testing, weights=weights)]

    def among(self, rows: np.ndarray) -> "Folds":
        of_row, counts = (None if x is None else x[rows] for x in (self.of_row, self.counts))
        return Folds(self.count, of_row, counts)


def make_folds(columns: ColumnSet, options: Options) -> Folds:
    weights = columns.weights
    groups = columns.groups
    count = options["folds"]
    seed = options["seed"]
    if groups is None and weights.has_counts:
        # A count stands for as many rows, each of which falls in a fold of its own choosing.
        divided = np.random.default_rng(seed).multinomial(
            weights.counts.astype(np.int64), [1 / count] * count
        )
        folds = Folds(count, None, divided)
        fewest = divided.sum(axis=0).min()
    else:
        of_row = _assign_folds(np.arange(columns.n_rows) if groups is None else groups, count, seed)
        folds = Folds(count, of_row, None)
        fewest = np.bincount(of_row).min()
    if fewest < LEAST_ROWS_PER_FOLD:
        raise TooLittleDataError(
            f"too few rows for folds={count}: each fold needs {LEAST_ROWS_PER_FOLD}, and one "
            f"would have {fewest}"
        )
    return folds
