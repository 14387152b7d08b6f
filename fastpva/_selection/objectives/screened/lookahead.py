"""Fetches what a screened step needs, for several likely picks in each pass over the scores."""

from typing import NamedTuple

import numpy as np

from ...._kernels.lanes import WIDTH
from ...._kernels.screening import follow_step
from ...._linalg.dense import times_vectors
from ...._linalg.projected import Projected, orthogonal_part, project_off
from ...._linalg.residual import with_more_rows
from ...._linalg.stored import Stored
from ...._runtime.parallel import Runner, spans

# A guess that has lost more of its variance than this is dropped, so that no digits cancel.
_MOST_LOST = 0.5
# Vectors whose products with every column are held at once.
_MOST_VECTORS = 32


class Step(NamedTuple):
    """What picking one column would do. The names are those of `_kernels.screening`."""

    # [2, row]: the column's residual r, and G r.
    vectors: np.ndarray
    # [2, column]: the residuals' products with r, and with (G - 2 diag(R)) r.
    products: np.ndarray


class Lookahead:
    """The directions taken so far, and steps for likely picks. A wrong guess costs only time."""

    def __init__(
        self,
        scores: Stored,
        directions: np.ndarray,
        row_gram: np.ndarray | None,
        importance: np.ndarray,
        runner: Runner,
    ) -> None:
        self.scores, self.importance, self.runner = scores, importance, runner
        self._row_gram = row_gram
        self._stored, self._count = directions.copy(), len(directions)
        self._guesses: dict[int, Step] = {}
        # The variance that each guess may still lose.
        self._spare: dict[int, float] = {}
        self.reference = np.zeros(scores.shape[1])

    @property
    def directions(self) -> np.ndarray:
        return self._stored[: self._count]

    def first_loads(self) -> np.ndarray:
        """The diagonal of G, before any direction is taken out."""
        if self._row_gram is None:
            return self.scores.mixtures(self.importance[None], self.runner, power=2)[0]
        return self._row_gram.diagonal().copy()

    def images(self, vectors: np.ndarray) -> np.ndarray:
        """vectors @ G, but for parts along the directions."""
        if self._row_gram is None:
            return self.scores.images(vectors, self.importance, self.runner)
        return times_vectors(self._row_gram, vectors, self.runner)

    def merits(self, which: np.ndarray) -> np.ndarray:
        """r (G - 2 diag(R)) r for some columns' residuals r, by sums in which nothing cancels."""
        # Forming G takes two passes for each row, and saves one for each column.
        through_rows = which.size > 2 * self.reference.size
        if through_rows:
            self._renew_row_gram()
        out = np.empty(which.size)
        for start, stop in spans(which.size, _MOST_VECTORS):
            residuals = orthogonal_part(self.scores[which[start:stop]], self.directions)
            if through_rows:
                explained = np.einsum("ka,ka->k", residuals, self.images(residuals))
            else:
                products = self.scores.products(residuals, self.runner)
                explained = np.einsum("kj,kj,j->k", products, products, self.importance)
            loaded = np.einsum("ka,ka,a->k", residuals, residuals, self.reference)
            out[start:stop] = explained - 2 * loaded
        return out

    def _renew_row_gram(self) -> None:
        """Form G from the residuals alone, as the rounding in the first G may outweigh them."""
        current = Projected(self.scores, self.directions, self.runner.threads)
        gram = np.eye(self.reference.size)
        for start, stop in spans(len(gram), _MOST_VECTORS):
            gram[start:stop] = current.row_images(gram[start:stop], self.importance, self.runner)
        self._row_gram, self._guesses = gram, {}

    def hold_fixed(self, reference: np.ndarray) -> None:
        self.reference, self._guesses = reference, {}

    def take(self, j: int, likely: list[int]) -> Step:
        """The step for column j, with r of unit length. `likely` starts with the likeliest."""
        if j not in self._guesses:
            self._fetch(j, likely)
        step = self._guesses.pop(j)
        direction = step.vectors[0]
        scale = np.einsum("a,a->", direction, direction) ** -0.5
        for array in step:
            array *= scale
        if self._count == len(self._stored):
            self._stored = with_more_rows(self._stored)
        self._stored[self._count] = direction
        self._count += 1
        for k, guess in list(self._guesses.items()):
            self._spare[k] -= follow_step(tuple(step), self.reference, tuple(guess))
            if self._spare[k] < 0:
                del self._guesses[k]
        return step

    def _fetch(self, j: int, likely: list[int]) -> None:
        # As many as fill the lanes of the first pass over the scores.
        count = WIDTH if self._row_gram is None else WIDTH // 2
        wanted = [j, *(k for k in likely if k != j and k not in self._guesses)][:count]
        kept = [k for k in likely if k in self._guesses][:WIDTH]
        self._guesses = {k: self._guesses[k] for k in kept}
        residuals = orthogonal_part(self.scores[np.array(wanted)], self.directions)
        images = self.images(residuals)
        both = np.vstack([images, images - 2 * self.reference * residuals])
        images, discounted = np.split(project_off(both, self.directions), 2)
        products = self.scores.products(np.vstack([residuals, discounted]), self.runner)
        for place, (k, residual) in enumerate(zip(wanted, residuals, strict=True)):
            own = products[place :: len(wanted)].copy()
            self._guesses[k] = Step(np.array([residual, images[place]]), own)
            self._spare[k] = _MOST_LOST * np.einsum("a,a->", residual, residual)
