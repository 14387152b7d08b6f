"""Keeps, for every variable, the fall in the criterion that picking it would bring."""

import math

import numpy as np

from .._kernels import schur
from .._kernels.lanes import WIDTH, padded
from .explicit import Explicit
from .request import Request
from .residual import Residual, with_more_rows

# Each deferred step slows the later ones; beyond this many, applying them is cheaper.
_MOST_PENDING = 256
# Bounds the memory that guesses take.
_MOST_FETCHED = 8 * WIDTH


class TraceGains:
    """The gain of j is norms[j] / variances[j]; see `_kernels.schur`.

    Updating the norms after a pick takes that variable's row of S W S, and so a pass over the
    matrix. Each pass also fetches the rows of likely later picks. A wrong guess costs only time.
    """

    def __init__(self, residual: Residual, weights: np.ndarray) -> None:
        self.residual, self.weights = residual, weights
        self._padded_weights = np.zeros(padded(weights.size))
        self._padded_weights[: weights.size] = weights
        self._images = np.zeros((WIDTH, self._padded_weights.size))
        self.gains = np.zeros(weights.size)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._fresh_norms = self.residual.covariance.norms(self.weights, self.residual.runner)
        self._norms = self._fresh_norms.copy()
        self._fetched: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        """The allowed variable with the largest gain times value, or -1 if all are exhausted."""
        residual = self.residual
        while True:
            j, doubtful = schur.leader(
                self._norms * value,
                self._fresh_norms * value,
                residual.variances,
                residual.noise,
                allowed,
                self.gains,
            )
            count = len(residual.pending)
            if j < 0 or not count or not (doubtful or count >= _MOST_PENDING):
                return int(j)
            # The updated norms cancel as the residual shrinks.
            residual.apply_pending()
            self._start_afresh()

    def pick(self, j: int, last: bool = False) -> None:
        """Condition on j. After the `last` pick the gains are not brought up to date."""
        residual = self.residual
        if last and j not in self._fetched:
            residual.condition_on(j, residual.covariance.rows(np.array([j]), residual.runner)[0])
            return
        if j not in self._fetched:
            self._fetch(j)
        row, fetched_image = self._fetched.pop(j)
        count, variance = len(residual.pending), residual.variances[j]
        step = residual.condition_on(j, row)
        if count == len(self._images):
            self._images = with_more_rows(self._images)
        earlier, image = residual.steps[:count], self._images[count]
        image[: residual.size] = fetched_image
        schur.deduct_pending(earlier, self._images, j, image)
        image /= math.sqrt(variance)
        schur.update_norms(earlier, step, image, self._padded_weights, self._norms)

    def _fetch(self, j: int) -> None:
        """Fetch j, and with it the leading candidates that are not at hand."""
        promise = self.gains.copy()
        promise[list(self._fetched)] = -1
        promise[j] = np.inf
        count = min(WIDTH, promise.size)
        wanted = np.argpartition(promise, -count)[-count:]
        covariance, runner = self.residual.covariance, self.residual.runner
        rows, images = covariance.rows_and_images(wanted, self.weights, runner)
        for k, row, image in zip(wanted.tolist(), rows, images, strict=True):
            self._fetched[k] = row.copy(), image.copy()  # a view would keep the whole batch alive
        while len(self._fetched) > _MOST_FETCHED:
            spare = min((k for k in self._fetched if k != j), key=self.gains.__getitem__)
            del self._fetched[spare]


class OtherGains:
    """For the determinant, whose gain follows the residual variance, and the Frobenius norm."""

    def __init__(self, residual: Residual, request: Request) -> None:
        self.residual, self.weights, self.explicit = residual, request.importance, None
        if request.criterion == "frobenius":
            self.explicit = Explicit(residual.covariance, [], request, residual.runner)

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        variances, noise = self.residual.variances, self.residual.noise
        gains = np.maximum(self.explicit.gains(), 0) if self.explicit else self.weights * variances
        norms = gains * value * variances
        return int(schur.leader(norms, np.zeros_like(norms), variances, noise, allowed, gains)[0])

    def pick(self, j: int, last: bool = False) -> None:
        residual = self.residual
        residual.condition_on(j, residual.covariance.rows(np.array([j]), residual.runner)[0])
        if self.explicit and not last:
            self.explicit.pick(j)
