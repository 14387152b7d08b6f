"""A covariance held as Z Z' + diag(unique), for data too wide for a p by p matrix."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.jit import read_only
from .._kernels.lanes import WIDTH
from .._kernels.products import add_column_products, mirror, pack_form, quadratic_forms
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .dense import leading_eigenvalues, over_rows, times_vectors

# Variables packed at a time.
_CHUNK = 256
# The variables are summed in this many parts at most, unless one would hold over 4096.
_PARTS, _MOST_CHUNKS = 8, 16
# Values in the partial sums that are held at once.
_HELD_VALUES = 2**23


def _partial_gram(shared: tuple[np.ndarray, np.ndarray], task: Span) -> np.ndarray:
    loadings, weights = shared
    out = np.zeros((loadings.shape[1],) * 2)
    for start, stop in spans(task[1], _CHUNK, task[0]):
        add_column_products(read_only(loadings[start:stop]), weights[start:stop].copy(), out)
    return out


def weighted_gram(loadings: Any, weights: np.ndarray, runner: Runner) -> np.ndarray:
    """Z' W Z. Partial sums are added in a fixed order."""
    size, depth = loadings.shape
    require_memory(8 * depth**2 * (runner.threads + 4), f"the wide route on {depth:,} rows")
    # A partial sum is no larger than what it sums, and a power of two of them suits most machines.
    parts = min(2 ** max((size // max(depth, _CHUNK)).bit_length() - 1, 0), _PARTS)
    tasks = spans(size, min(-(-size // parts), _CHUNK * _MOST_CHUNKS))
    gram = np.zeros((depth, depth))
    at_once = len(tasks) if runner.executor else max(_HELD_VALUES // gram.size, runner.threads)
    for start, stop in spans(len(tasks), at_once):
        seconds = 3e-11 * gram.size * (tasks[stop - 1][1] - tasks[start][0])
        shared = loadings, weights
        for part in runner.distribute(_partial_gram, shared, tasks[start:stop], seconds, None):
            gram += part
    mirror(gram)
    return gram


def row_norms(loadings: Any, gram: np.ndarray, runner: Runner) -> np.ndarray:
    """Each z G z'."""
    panels, out = np.empty((len(gram) // WIDTH, len(gram), WIDTH)), np.empty(len(loadings))
    pack_form(gram, panels)
    over_rows(
        loadings,
        lambda r: quadratic_forms(read_only(loadings[r]), panels, out[r]),
        runner,
        len(gram) / 16,
    )
    return out


@dataclass(frozen=True)
class Factor:
    """The operations of `Dense`, each in one pass over Z."""

    loadings: np.ndarray  # Z: [variable, row], with rows padded to the kernels' width
    unique: np.ndarray
    variances: np.ndarray
    precision: float
    disposable: bool = False
    # Z' W Z for the weights last used.
    _gram: list[np.ndarray] = field(default_factory=list, compare=False)

    def diagonal(self) -> np.ndarray:
        return self.variances.copy()

    def gram_for(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        if not self._gram or self._gram[0] is not weights:
            self._gram[:] = weights, weighted_gram(self.loadings, weights, runner)
        return self._gram[1]

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        rows = times_vectors(self.loadings, self.loadings[which], runner)
        rows[np.arange(which.size), which] += self.unique[which]
        return rows

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        return times_vectors(self.loadings, vectors @ self.loadings, runner) + vectors * self.unique

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        out = row_norms(self.loadings, self.gram_for(weights, runner), runner)
        return out + weights * self.unique * (2 * self.variances - self.unique)

    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self.loadings[which]
        through = np.einsum("kn,nm->km", own, self.gram_for(weights, runner))
        through += own * (weights * self.unique)[which, None]
        rows, images = np.split(times_vectors(self.loadings, np.vstack([own, through]), runner), 2)
        if self.unique.any():
            rows[np.arange(which.size), which] += self.unique[which]
            images += rows * (weights * self.unique)
        return rows, images

    def without(self, steps: np.ndarray, picks: list[int], runner: Runner) -> "Factor":
        """The residual has the same form: Z loses its part along the picks."""
        depth = self.loadings.shape[1]
        picked = np.hstack([self.loadings[picks], np.diag(np.sqrt(self.unique[picks]))])
        basis = np.linalg.qr(picked.T)[0]
        directions, _, mixes = np.linalg.svd(basis[:depth], full_matrices=False)
        # A direction keeps sqrt(1 - singular value^2), which is read off without cancellation.
        lost = 1 - np.linalg.norm(basis[depth:] @ mixes.T, axis=0)
        if not self.disposable:
            require_memory(3 * self.loadings.nbytes, "a working copy of the scores")
        loadings = self.loadings if self.disposable else np.empty_like(self.loadings)
        for start, stop in spans(len(loadings), 8 * _CHUNK):
            part = self.loadings[start:stop]
            loadings[start:stop] = part - (part @ directions * lost) @ directions.T
        unique = self.unique.copy()
        loadings[picks] = unique[picks] = 0
        variances = np.einsum("ij,ij->i", loadings, loadings) + unique
        return Factor(loadings, unique, variances, self.precision, disposable=True)

    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Exact for even weights. Otherwise upper bounds, by Weyl's inequality."""
        values = leading_eigenvalues(self.gram_for(weights, Runner()), count)
        return np.pad(values, (0, count - values.size)) + (weights * self.unique).max()
