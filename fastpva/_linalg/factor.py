"""A covariance held as Z Z' + diag(unique), for data too wide for a p by p matrix."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.algebra.products import add_forms
from .._kernels.compiling import rooms
from .._kernels.compiling.jit import read_only
from .._kernels.compiling.lanes import WIDE
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .._runtime.progress import reporter
from .covariance import ByColumns
from .dense import leading_eigenvalues, over_rows
from .products import SECONDS_PER_TERM, Panels, inner_products, mirror, product
from .stored import WrittenColumns

# Variables packed at a time.
_CHUNK = 256
# The variables are summed in this many parts at most, unless one would hold over 4096.
_PARTS = 8
_MOST_CHUNKS = 16
# Values in the partial sums that are held at once.
_HELD_VALUES = 2**23


def _partial_gram(shared: tuple[Any, np.ndarray], task: Span) -> np.ndarray:
    loadings, weights = shared
    depth = loadings.shape[1]
    out = rooms.zeros((depth, depth))
    loadings.add_row_products(task, weights, out)
    return out


def _add_upper(matrices: list[np.ndarray], out: np.ndarray, runner: Runner) -> None:
    def work(span: Span) -> None:
        part = slice(*span), slice(span[0], None)
        for each in matrices:
            out[part] += each[part]

    runner.map(work, spans(len(out), 3 * WIDE), 5e-10 * len(matrices) * out.size)


def weighted_gram(loadings: Any, weights: np.ndarray, runner: Runner) -> np.ndarray:
    """Z' W Z. Partial sums are added in a fixed order."""
    size, depth = loadings.shape
    require_memory(8 * depth**2 * (runner.threads + 4), f"the wide route on {depth:,} rows")
    # A partial sum is no larger than what it sums, and a power of two of them suits most machines.
    parts = min(2 ** max((size // max(depth, _CHUNK)).bit_length() - 1, 0), _PARTS)
    tasks = spans(size, min(-(-size // parts), _CHUNK * _MOST_CHUNKS))
    sums: list[np.ndarray] = []
    at_once = len(tasks) if runner.executor else max(_HELD_VALUES // depth**2, runner.threads)
    with reporter(runner.progress, "products of rows", len(tasks), depth**2 * size < 1e8) as report:
        for start, stop in spans(len(tasks), at_once):
            report(start)
            seconds = SECONDS_PER_TERM * depth**2 * (tasks[stop - 1][1] - tasks[start][0])
            shared = loadings, weights
            sums += runner.distribute(_partial_gram, shared, tasks[start:stop], seconds, None)
            sums[0] = np.require(sums[0], requirements="W")
            _add_upper(sums[1:], sums[0], runner)
            del sums[1:]
        report(len(tasks))
    mirror(sums[0], runner)
    return sums[0]


def row_norms(loadings: Any, gram: np.ndarray, runner: Runner, rough: bool = False) -> np.ndarray:
    """Each z G z'."""
    panels = Panels.half_of(gram, np.float32 if rough else np.float64)
    out = np.zeros(len(loadings))

    def work(part: slice) -> None:
        block = read_only(loadings.rough(part) if rough else loadings[part])
        add_forms(block.reshape(-1), len(gram), panels.values, panels.wide, out[part])

    over_rows(loadings, work, runner, len(gram) / 32, "first gains")
    return out


@dataclass(frozen=True)
class Factor(ByColumns):
    """Each operation takes one pass over Z."""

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
            self._gram[:] = weights, weighted_gram(WrittenColumns(self.loadings), weights, runner)
        return self._gram[1]

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        rows = inner_products(self.loadings[which], self.loadings, runner)
        rows[np.arange(which.size), which] += self.unique[which]
        return rows

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        mixtures = product(vectors, self.loadings, runner)
        return inner_products(mixtures, self.loadings, runner) + vectors * self.unique

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        out = row_norms(self.loadings, self.gram_for(weights, runner), runner)
        return out + weights * self.unique * (2 * self.variances - self.unique)

    def blocks(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self.loadings[which]
        unique = self.unique[which]
        common = inner_products(own, own, runner)
        images = inner_products(product(own, self.gram_for(weights, runner), runner), own, runner)
        weighted = weights[which] * unique
        images += common * (weighted + weighted[:, None]) + np.diag(weighted * unique)
        return common + np.diag(unique), images

    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self.loadings[which]
        through = product(own, self.gram_for(weights, runner), runner)
        through += own * (weights * self.unique)[which, None]
        rows, images = np.split(inner_products(np.vstack([own, through]), self.loadings, runner), 2)
        rows[np.arange(which.size), which] += self.unique[which]
        images += rows * (weights * self.unique)
        return rows, images

    def without(
        self, steps: np.ndarray, picks: list[int], noises: list[float], runner: Runner
    ) -> "Factor":
        """The residual has the same form: Z loses its part along the picks."""
        assert not any(noises), "only correlation methods make a factor, and they read exactly"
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
