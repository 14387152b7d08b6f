"""What a search reads of a covariance S: its diagonal, some rows, and its products with vectors.

`Dense`, `Factor` and `Projected` are the three ways to hold one.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from .._runtime.parallel import Runner


class Covariance(ABC):
    # Rounding in the entries, relative to the variances.
    precision: float

    @abstractmethod
    def diagonal(self) -> np.ndarray: ...

    @abstractmethod
    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray: ...

    @abstractmethod
    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ S"""

    @abstractmethod
    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """For each row j, the sum over k of weights[k] * S[j, k]^2."""

    @abstractmethod
    def without(
        self, steps: np.ndarray, picks: list[int], noises: list[float], runner: Runner
    ) -> Self:
        """S - steps' steps, which these picks leave. It may work in place, and return itself."""

    @abstractmethod
    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Those of W^1/2 S W^1/2, largest first."""

    def block(self, rows: np.ndarray, columns: np.ndarray, runner: Runner) -> np.ndarray:
        return self.rows(rows, runner).take(columns, axis=1)

    def put_back(self, steps: np.ndarray, runner: Runner) -> None:
        """Undo, up to rounding, a call of `without` that returned this covariance itself."""
        raise NotImplementedError

    def kept(self) -> Self:
        """The same covariance, which `without` will leave as it is."""
        return self

    def entries(self) -> np.ndarray:
        """All of S, which must not be written to."""
        return self.rows(np.arange(self.diagonal().size), Runner())


class ByColumns(Covariance):
    """One that also gives S W S, for W = diag(weights). Its rows are called *images*."""

    @abstractmethod
    def blocks(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        """The entries among some variables of S, and of S W S."""

    @abstractmethod
    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows of S, and the same rows of S W S."""
