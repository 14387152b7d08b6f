"""Keeps, for every variable, the fall in the residual trace that picking it would bring."""

import math

import numpy as np

from .._kernels import schur
from .._kernels.lanes import WIDTH, padded
from .residual import Residual, with_more_rows

# Each deferred step slows the later ones; beyond this many, applying them is cheaper.
_MOST_PENDING = 256
# One pass over the matrix serves this many guesses at the coming picks.
_GUESSES = 2 * WIDTH
_SHORTLIST = 2048
# Below this size a pass costs less than guessing does.
_SMALL = 300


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

    def best(self, allowed: np.ndarray) -> int:
        """The allowed variable with the largest gain, or -1 if all are exhausted."""
        residual = self.residual
        while True:
            j, doubtful = schur.leader(
                self._norms,
                self._fresh_norms,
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
        residual = self.residual
        if residual.size <= _GUESSES:
            wanted = np.arange(residual.size)
        elif residual.size < _SMALL:
            wanted = np.array([j])
        else:
            wanted = self._likely_picks(j)
        rows, images = residual.covariance.rows_and_images(wanted, self.weights, residual.runner)
        self._fetched.update(zip(wanted.tolist(), zip(rows, images, strict=True), strict=True))

    def _likely_picks(self, first: int) -> np.ndarray:
        """`first`, then leaders that resemble neither it nor each other."""
        residual = self.residual
        count = min(_SHORTLIST, residual.size)
        shortlist = np.argpartition(self.gains, -count)[-count:]
        shortlist = shortlist[(self.gains[shortlist] > 0) & (shortlist != first)]
        promise, steps = self.gains[shortlist], residual.steps[:, shortlist]
        entries = residual.covariance.restricted(shortlist)
        spread = np.sqrt(residual.variances[shortlist])
        j, wanted = first, [first]
        for _ in range(min(4 * _GUESSES, shortlist.size)):
            row = entries(j) - np.einsum("k,ki->i", residual.steps[:, j], steps)
            likeness = np.abs(row) / spread / math.sqrt(residual.variances[j])
            # Exact when both load equally on one strong factor.
            promise *= (1 - likeness) / (1 + likeness)
            leader = int(promise.argmax())
            j, promise[leader] = int(shortlist[leader]), 0.0
            if j not in self._fetched and j not in wanted:
                wanted.append(j)
            if len(wanted) == _GUESSES:
                break
        # Old guesses are dropped so that memory stays bounded.
        self._fetched = dict(list(self._fetched.items())[-2 * _GUESSES :])
        return np.array(wanted)
