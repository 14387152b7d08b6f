"""The residual covariance held whole, so that picks can be dropped as well as added."""

import math

import numpy as np

from .._kernels import exchange
from .._kernels.jit import read_only
from .._kernels.lanes import padded
from .._kernels.products import add_products
from .._parallel import Runner
from .covariance import Dense, over_rows
from .factor import Covariance
from .request import CRITERIA, Request
from .residual import residual_after

# Picks count as measured with this many times the rounding noise. That makes a redundant pick
# harmless, with no case of its own.
_RIDGE = 16
# Updated third moments cancel; they are summed afresh once the second have fallen this far.
_STALE = 1e-3


def _whole_copy(covariance: Covariance) -> Dense:
    assert isinstance(covariance, Dense), "these searches never take the wide route"
    return covariance.working_copy()


def ridge_of(covariance: Covariance) -> np.ndarray:
    return _RIDGE * covariance.precision * covariance.diagonal() + 1e-300


def dropping_vectors(
    rows: np.ndarray, picks: list[int], ridge: np.ndarray, places: list[int]
) -> np.ndarray:
    """For each place among the picks, the u for which dropping it adds u u' to the residual."""
    block = rows[:, picks] + np.diag(ridge[picks])
    scales = np.sqrt(block.diagonal())
    inverse = np.linalg.inv(block / scales / scales[:, None])
    mixes = inverse[places] / scales / np.sqrt(np.abs(inverse.diagonal()[places]))[:, None]
    return np.einsum("kq,qp->kp", mixes, rows)


class Explicit:
    """Cov(X | picks) and its moments; see `_kernels.exchange`."""

    def __init__(
        self, covariance: Covariance, picks: list[int], request: Request, runner: Runner
    ) -> None:
        self.weights, self.criterion = request.importance, CRITERIA[request.criterion]
        self.ridge, self.runner = ridge_of(covariance), runner
        self.covariance = _whole_copy(covariance)
        self.covariance.downdate(residual_after(covariance, picks, runner).steps, runner)
        self.moments = np.zeros((3, self.weights.size))
        self._scale_when_fresh = np.inf
        self._measure()

    def _measure(self) -> None:
        self.moments[0] = self.covariance.diagonal()
        if self.criterion != exchange.DETERMINANT:
            self.moments[1] = self.covariance.norms(self.weights, self.runner)
        scale = self.moments[1].max()
        if self.criterion == exchange.FROBENIUS and scale < _STALE * self._scale_when_fresh:
            self._scale_when_fresh, size = scale, self.weights.size
            matrix = read_only(self.covariance.matrix)

            def fill(part: slice) -> None:
                square = np.zeros((len(matrix[part]), padded(size)))
                add_products(matrix[part], matrix, self.weights, False, square)
                self.moments[2, part] = np.einsum(
                    "ij,ij,j->i", square[:, :size], matrix[part], self.weights
                )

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

    def gains_after_dropping(self, vectors: np.ndarray) -> list[np.ndarray]:
        shifted, found = np.empty_like(self.moments), []
        for each in self._with_images(vectors):
            exchange.shift_moments(self.moments, each, self.weights, 1.0, shifted)
            found.append(self.gains(shifted))
        return found

    def pick(self, j: int, dropping: np.ndarray | None = None) -> None:
        """Add j, after dropping the pick with this vector."""
        back = np.zeros(self.weights.size) if dropping is None else dropping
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
        """The size of the loss, against which a change is large or mere rounding."""
        if self.criterion == exchange.DETERMINANT:
            return 1.0
        return abs(
            float((self.weights * self.moments[int(self.criterion == exchange.FROBENIUS)]).sum())
        )


def loss_of(covariance: Covariance, picks: list[int], request: Request, runner: Runner) -> float:
    """The criterion, computed afresh. Lower is better."""
    weights = request.importance
    if request.criterion == "determinant":
        block = covariance.rows(np.array(picks, int), runner)[:, picks]
        block[np.diag_indices(len(picks))] += ridge_of(covariance)[picks]
        return -float(
            np.linalg.slogdet(block)[1] + np.log(np.maximum(weights[picks], 1e-300)).sum()
        )
    residual = residual_after(covariance, picks, runner)
    if request.criterion == "trace":
        return float((weights * residual.remaining()).sum())
    left = _whole_copy(covariance)
    left.downdate(residual.steps, runner)
    return float((weights * left.norms(weights, runner)).sum())
