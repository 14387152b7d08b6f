"""The covariance that is left once some variables are picked."""

import math
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

from .._kernels.compiling.lanes import WIDTH
from .._kernels.search import schur
from .._runtime.parallel import Runner, spans
from .._tolerances import NEGATIVE_ROUNDINGS, NEGATIVE_SHARE
from .covariance import Covariance
from .products import add_product
from .readings import EXACT, Readings

Held = TypeVar("Held", bound=Covariance)
# Picks whose rows are fetched together.
_BLOCK = 96


class IndefiniteError(ValueError):
    def __init__(self, position: int, variance: float) -> None:
        super().__init__(position, variance)
        self.position = position
        self.variance = variance


class Residual(Generic[Held]):
    """Cov(X | picks), as the covariance less the outer products of `steps`.

    Deferring the downdates means that a pick reads one row and writes nothing.
    """

    def __init__(self, covariance: Held, runner: Runner, strict: bool = False) -> None:
        """With `strict`, a negative variance raises; otherwise it is known to be rounding."""
        self.covariance = covariance
        self.runner = runner
        self.strict = strict
        self._original = covariance
        self._applied = list[np.ndarray]()
        self.initial = covariance.diagonal()
        self.variances = self.initial.copy()
        self.size = self.initial.size
        self.rounding = covariance.precision * self.initial
        self._probes = np.empty((self.size, WIDTH))
        schur.start_probes(self.initial, self._probes)
        self._steps = np.zeros((WIDTH, self.size))
        # The picks whose downdates are deferred.
        self.pending: list[int] = []
        # The variance of the error with which each of them is read.
        self.noises: list[float] = []
        # The degrees of freedom that the picks have used. A noisy reading uses less than one.
        self.freedom = 0.0

    @property
    def steps(self) -> np.ndarray:
        return self._steps[: len(self.pending)]

    def is_exhausted(self, j: int) -> bool:
        return bool(self.variances[j] <= self.rounding[j])

    def remaining(self) -> np.ndarray:
        return np.maximum(self.variances, 0.0)

    def rows(self, which: np.ndarray) -> np.ndarray:
        rows = self.covariance.rows(which, self.runner)
        if self.pending:
            add_product(-self.steps[:, which].T, self.steps, rows, self.runner)
        return rows

    def condition_on(self, j: int, row: np.ndarray, noise: float = 0.0, done: int = 0) -> None:
        """Pick j, which is not exhausted, given its row after the first `done` steps."""
        step = row.copy()
        schur.deduct_pending(self.steps[done:], j, step)
        step[j] = self.variances[j]
        self.take(j, step / math.sqrt(self.variances[j] + noise), noise)

    def make_room(self, steps: int) -> None:
        """For this many more."""
        if (more := len(self.pending) + steps - len(self._steps)) > 0:
            self._steps = with_more_rows(self._steps, max(more, WIDTH))

    def take(self, j: int, step: np.ndarray, noise: float) -> None:
        """Pick j, given its row of the residual over the root of (its variance + noise)."""
        count = len(self.pending)
        self.make_room(1)
        self._steps[count] = step
        self.pending.append(j)
        self.noises.append(noise)
        self.freedom += self.variances[j] / (self.variances[j] + noise) if noise else 1.0
        precision = self.covariance.precision
        schur.update_variances(
            self._steps[count], j, noise, precision, self.variances, self._probes, self.rounding
        )
        if self.strict:
            floor = np.maximum(NEGATIVE_SHARE * self.initial, NEGATIVE_ROUNDINGS * self.rounding)
            if (self.variances < -floor).any():
                worst = int(np.argmin(self.variances + floor))
                raise IndefiniteError(worst, float(self.variances[worst]))

    def apply_pending(self) -> None:
        self.covariance = self.covariance.without(
            self.steps, self.pending, self.noises, self.runner
        )
        if self.covariance is self._original:
            self._applied.append(self.steps.copy())
        self.pending = []
        self.noises = []

    def restore(self) -> None:
        """Undo, up to rounding, what was done in place to a disposable matrix."""
        while self._applied:
            self._original.put_back(self._applied.pop(), self.runner)


def with_more_rows(array: np.ndarray, more: int = WIDTH) -> np.ndarray:
    grown = np.zeros((len(array) + max(len(array) // 2, more), array.shape[1]))
    grown[: len(array)] = array
    return grown


def conditioning(residual: Residual, subset: list[int], readings: Readings) -> Iterator[int]:
    """Condition on each variable and yield it. One that adds nothing changes nothing."""
    residual.make_room(len(subset))
    for start, stop in spans(len(subset), _BLOCK):
        done = len(residual.pending)
        rows = residual.rows(np.array(subset[start:stop], int))
        for j, row in zip(subset[start:stop], rows, strict=True):
            if not residual.is_exhausted(j):
                residual.condition_on(j, row, readings.noise_at(len(residual.pending)), done)
            yield j


def residual_after(
    covariance: Covariance, subset: list[int], runner: Runner, readings: Readings = EXACT
) -> Residual:
    residual = Residual(covariance, runner)
    for _ in conditioning(residual, subset, readings):
        pass
    return residual
