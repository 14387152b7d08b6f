"""The covariance of compact scores, less their parts along some directions among the rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._kernels.projection import add_overlaps, subtract_mixtures
from .._runtime.parallel import Runner, Span
from .dense import PRECISION, times_vectors
from .factor import row_norms, weighted_gram
from .stored import SparseColumns, Stored

# With more than this share of a column left, one projection loses under one digit.
_LITTLE_LEFT = 0.05


def project_off(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """In place, and on this thread."""
    if len(directions):
        amounts = np.zeros((len(vectors), len(directions)))
        add_overlaps(vectors, directions, amounts)
        subtract_mixtures(amounts, directions, vectors)
    return vectors


def orthogonal_part(columns: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """In place. Where much of a column cancels, a second projection keeps the rest orthogonal."""
    before = np.einsum("kr,kr->k", columns, columns)
    after = np.einsum("kr,kr->k", project_off(columns, directions), columns)
    return project_off(columns, directions) if (after < _LITTLE_LEFT * before).any() else columns


@dataclass(frozen=True)
class Projected:
    """The operations of `Dense`, for E = scores (I - U'U), each in a few passes over the scores.

    Centring is such a projection, which is what lets sparse scores stay sparse.
    """

    scores: Stored
    directions: np.ndarray  # U: [direction, row], orthonormal
    threads: int
    precision: float = PRECISION[np.dtype(float)]
    disposable: bool = False
    # The weights last used, and the rows' Gram matrix under them.
    _gram: list[Any] = field(default_factory=list, compare=False)

    def columns(self, which: np.ndarray) -> np.ndarray:
        return project_off(self.scores[which], self.directions)

    def _less_directions(self, whole: np.ndarray, images: np.ndarray, runner: Runner) -> np.ndarray:
        """Each E_j M E_j', from the same before projection and the `images` U M."""
        directions, count = self.directions, len(self.directions)
        if not count:
            return whole
        middle = np.einsum("kr,lr->kl", images, directions)
        panels = self.scores.panels(
            np.vstack([directions, np.einsum("kl,lr->kr", middle, directions) - 2 * images])
        )

        def work(span: Span) -> np.ndarray:
            products = self.scores.times(span, panels)
            return np.einsum("jk,jk->j", products[:, :count], products[:, count : 2 * count])

        parts = runner.map(work, self.scores.tasks(), self.scores.seconds(2 * count))
        return whole + np.concatenate(parts)

    def squares(self, row_weights: np.ndarray, runner: Runner) -> np.ndarray:
        """Each column's sum of squares, with these weights on the rows."""
        before = self.scores.products(row_weights[None], runner, power=2)[0]
        return self._less_directions(before, self.directions * row_weights, runner)

    @cached_property
    def _variances(self) -> np.ndarray:
        runner = Runner(self.threads)
        before = self.scores.products(np.ones((1, self.scores.shape[1])), runner, power=2)[0]
        left = before - (self.scores.products(self.directions, runner) ** 2).sum(axis=0)
        return np.where(left <= 16 * self.precision * before, 0, left)

    def diagonal(self) -> np.ndarray:
        return self._variances.copy()

    def gram_for(self, weights: np.ndarray, runner: Runner) -> np.ndarray | None:
        """scores' W scores, before projection. Sparse scores do without it."""
        if isinstance(self.scores, SparseColumns):
            return None
        if not self._gram or self._gram[0] is not weights:
            self._gram[:] = weights, weighted_gram(self.scores, weights, runner)
        return self._gram[1]

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        gram, directions = self.gram_for(weights, runner), self.directions
        if gram is None:
            whole = cast(SparseColumns, self.scores).norms(weights, runner)
        else:
            whole = row_norms(self.scores, gram, runner)
        if not len(directions):
            return whole
        images = (
            self.scores.images(directions, weights, runner)
            if gram is None
            else times_vectors(gram, directions, runner)
        )
        return self._less_directions(whole, images, runner)

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        return self.scores.products(self.columns(which), runner)

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        return self.scores.products(
            project_off(self.scores.mixtures(vectors, runner), self.directions), runner
        )

    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows(which, runner)
        return rows, self.times(rows * weights, runner)

    def without(self, steps: np.ndarray, picks: list[int], runner: Runner) -> "Projected":
        directions = self.directions
        for column in self.scores[np.array(picks, int)]:
            left = orthogonal_part(column[None], directions)
            directions = np.vstack([directions, left / np.sqrt(np.einsum("kr,kr->", left, left))])
        return replace(self, directions=directions, _gram=self._gram[:])

    def row_images(self, vectors: np.ndarray, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ E' W E, the matrix among the rows."""
        inside = project_off(vectors.copy(), self.directions)
        return project_off(self.scores.images(inside, weights, runner), self.directions)

    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        from .eigen import extremes

        runner, roots, (size, depth) = Runner(self.threads), np.sqrt(weights), self.scores.shape

        # The matrix among the rows has the same eigenvalues, so the smaller one is used.
        def product(vectors: np.ndarray) -> np.ndarray:
            if size <= depth:
                return self.times(vectors * roots, runner) * roots
            return self.row_images(vectors, weights, runner)

        side = min(size, depth)

        def whole() -> np.ndarray:
            return np.vstack(
                [product(np.eye(min(64, side - k), side, k)) for k in range(0, side, 64)]
            )

        return extremes(lambda x: product(x[None])[0], whole, side, min(count, side), "largest")[0]
