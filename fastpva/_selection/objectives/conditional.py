"""The residual covariance held whole, so that picks can be dropped as well as added."""

import math

import numpy as np

from ..._kernels.search import exchange
from ..._linalg.covariance import Covariance
from ..._linalg.dense import over_rows, working_copy
from ..._linalg.products import Panels
from ..._linalg.readings import Readings
from ..._linalg.residual import residual_after
from ..._runtime.parallel import Runner
from ..._tolerances import STALE_MOMENTS, TINY

# Picks count as measured with this many times the rounding noise. That makes a redundant pick
# harmless, with no case of its own.
_RIDGE = 16


def ridge_of(covariance: Covariance) -> np.ndarray:
    return _RIDGE * covariance.precision * covariance.diagonal() + TINY


def dropping_vectors(
    rows: np.ndarray, picks: list[int], ridges: np.ndarray, places: list[int]
) -> np.ndarray:
    """For each place among the picks, the u for which dropping it adds u u' to the residual."""
    block = rows[:, picks] + np.diag(ridges)
    scales = np.sqrt(block.diagonal())
    inverse = np.linalg.inv(block / scales / scales[:, None])
    mixes = inverse[places] / scales / np.sqrt(np.abs(inverse.diagonal()[places]))[:, None]
    return np.einsum("kq,qp->kp", mixes, rows)


class ResidualMoments:
    """Cov(X | picks) and its moments for one criterion; see `_kernels.search.exchange`."""

    def __init__(
        self,
        covariance: Covariance,
        picks: list[int],
        weights: np.ndarray,
        code: int,
        noise: float,
        runner: Runner,
    ) -> None:
        self.original = covariance
        self.picks = list(picks)
        self.weights = weights
        self.criterion = code
        self.ridge = ridge_of(covariance) + noise
        self.runner = runner
        self.covariance = working_copy(covariance)
        steps = residual_after(covariance, picks, runner, Readings(noise)).steps
        self.covariance.downdate(steps, runner)
        self._dropping: dict[int, np.ndarray] = {}
        self.moments = np.zeros((3, self.weights.size))
        self._scale_when_fresh = np.inf
        self._measure()

    def _measure(self) -> None:
        self.moments[0] = self.covariance.diagonal()
        if self.criterion != exchange.DETERMINANT:
            self.moments[1] = self.covariance.norms(self.weights, self.runner)
        scale = self.moments[1].max()
        if self.criterion == exchange.FROBENIUS and scale < STALE_MOMENTS * self._scale_when_fresh:
            self._scale_when_fresh, size = scale, self.weights.size
            matrix = self.covariance.matrix
            panels = Panels.of(matrix, self.weights)

            def fill(part: slice) -> None:
                square = panels.product(matrix[part])
                self.moments[2, part] = np.einsum("ij,ij,j->i", square, matrix[part], self.weights)

            over_rows(matrix, fill, self.runner, size / 8)

    def _with_images(self, vectors: np.ndarray) -> np.ndarray:
        """[vector, (u, C W u, C W C W u), column], as far as the criterion needs."""
        out = np.zeros((len(vectors), 3, self.weights.size))
        out[:, 0] = vectors
        for power in range({exchange.TRACE: 1, exchange.FROBENIUS: 2}.get(self.criterion, 0)):
            out[:, power + 1] = self.covariance.times(out[:, power] * self.weights, self.runner)
        return out

    def gains(self, moments: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(self.weights.size)
        moments = self.moments if moments is None else moments
        exchange.fill_gains(self.criterion, moments, self.ridge, self.weights, out)
        return out

    def gains_without(self, places: list[int]) -> list[np.ndarray]:
        rows = self.original.rows(np.array(self.picks), self.runner)
        vectors = dropping_vectors(rows, self.picks, self.ridge[self.picks], places)
        self._dropping = dict(zip(places, vectors, strict=True))
        shifted = np.empty_like(self.moments)
        found = []
        for each in self._with_images(vectors):
            exchange.shift_moments(self.moments, each, self.weights, 1.0, shifted)
            found.append(self.gains(shifted))
        return found

    def add(self, j: int, place: int | None = None) -> None:
        if place is None:
            back = np.zeros(self.weights.size)
            self.picks = [*self.picks, j]
        else:
            back = self._dropping[place]
            self.picks[place] = j
        row = self.covariance.matrix[j] + back[j] * back
        changes = np.array([back, row / math.sqrt(row[j] + self.ridge[j])])
        signs = np.array([1.0, -1.0])
        if self.criterion == exchange.FROBENIUS:
            for change, sign in zip(changes[:, None], signs.tolist(), strict=True):
                vectors = self._with_images(change)[0]
                exchange.shift_moments(self.moments, vectors, self.weights, sign, self.moments)
                self.covariance.downdate(change, self.runner, np.array([-sign]))
        else:
            self.covariance.downdate(changes, self.runner, -signs)
        self._measure()

    def scale(self) -> float:
        if self.criterion == exchange.DETERMINANT:
            return 1.0
        return abs(
            float((self.weights * self.moments[int(self.criterion == exchange.FROBENIUS)]).sum())
        )
