"""What the influences of all methods share.

An estimate's error is about the sum over the rows of weight * influence. So the covariance of two
estimates is the sum of weight^2 times the product of their influences.
"""

from abc import ABC, abstractmethod

import numpy as np

from ..._data.columns import ColumnSet
from ..._lazy import lazy
from ..._runtime.parallel import Runner, Span, spans
from ..._scoring.coding import Coded, code_columns
from ..._tolerances import TINY
from ..tiles import MatrixLayout

# Influences that one task works on, which stay in the second-level cache.
TASK_VALUES = 2**15
SECONDS_PER_VALUE = 3e-8


class Influences(ABC):
    """Of columns that all vary. A column is known by its place among `positions`."""

    def __init__(self, columns: ColumnSet, runner: Runner) -> None:
        self.columns = columns
        self.runner = runner
        self.positions = columns.positions
        self.weights = columns.weights.values
        # The copies of a row are independent of each other.
        self.squares = self.weights**2 / columns.weights.counts

    @lazy
    def coded(self) -> Coded:
        return code_columns(self.columns, self.runner)

    @abstractmethod
    def of_pairs(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        """[pair, row], for estimates `rho` that lie inside (-1, 1)."""

    def tasks(self, pairs: int) -> list[Span]:
        return spans(pairs, TASK_VALUES // self.weights.size)

    def errors_of(self, first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
        out = np.empty(rho.size)
        for span in self.tasks(rho.size):
            part = slice(*span)
            influences = self.of_pairs(first[part], second[part], rho[part])
            out[part] = np.sqrt(np.einsum("kr,kr,r->k", influences, influences, self.squares))
        return out

    def fill_errors(self, matrix: np.ndarray, layout: MatrixLayout, done: int = 0) -> None:
        """Replace estimates by their errors where `layout` places them, from the column `done` on.

        Each column is paired with the earlier ones. An entry outside (-1, 1) becomes NaN.
        """

        def fill(j: int) -> None:
            rows, columns = layout.places(self.positions[:j], self.positions[j])
            first = np.flatnonzero((rows >= 0) & (columns >= 0))
            places = rows[first], columns[first]
            rho = matrix[places]
            is_inside = np.abs(rho) < 1
            errors = np.full(rho.size, np.nan)
            first = first[is_inside]
            errors[is_inside] = self.errors_of(first, np.full(first.size, j), rho[is_inside])
            matrix[places] = errors

        later = range(done, self.positions.size)
        seconds = SECONDS_PER_VALUE * self.weights.size * len(later) * self.positions.size / 2
        self.runner.map(fill, later, seconds, "standard errors" if later else None)


def level_sums(codes: np.ndarray, values: np.ndarray, levels: int) -> np.ndarray:
    """[column, level] of values that are [column, row]. Level 0 is the gaps."""
    places = codes + (levels + 1) * np.arange(len(codes))[:, None]
    values = np.broadcast_to(values, codes.shape)
    sums = np.bincount(places.ravel(), values.ravel(), len(codes) * (levels + 1))
    return sums.reshape(len(codes), levels + 1)


def by_row(of_levels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.take_along_axis(of_levels, codes, axis=1)


def through_margin(pulls: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The influence on something that moves by pulls[:, t] with the share up to level t.

    A row's influence on that share is (1[its level <= t] - the share) / (the weight of the rows).
    `weights` are [column, row], with 0 for the rows that the shares do not come from.
    """
    own = by_row(pulls[:, ::-1].cumsum(axis=1)[:, ::-1], codes)
    masses = weights.sum(axis=1, keepdims=True) + TINY
    means = (own * weights).sum(axis=1, keepdims=True) / masses
    return (own - means) * (weights > 0) / masses
