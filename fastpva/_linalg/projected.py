"""The covariance of stored scores X, less its part along some directions U among the rows.

That covariance is X M X', with M = I - U'U. The residual of a column x is r = M x. With importance
W, the matrix among the rows is G = X'W X, and r'G r is the column's norm.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._kernels.algebra.sparse import ROUGH_TERMS
from .._kernels.compiling.lanes import WIDE, WIDTH
from .._runtime.parallel import Runner, Span, spans
from .covariance import Covariance
from .dense import PRECISION
from .factor import row_norms, weighted_gram
from .products import (
    ONE_THREAD,
    SECONDS_PER_TERM,
    Panels,
    add_packed_products,
    add_product,
    inner_products,
    packed,
    product,
    rough_error,
)
from .stored import Stored

# With more than this share of a column left, one projection loses under one digit.
_LITTLE_LEFT = 0.05
# A variance that is found by subtraction is rounding below this share of the sum of squares.
ROUNDING = 16 * PRECISION[np.dtype(float)]
# The most that float32 can do to a squared sum of products of one sign.
_ROUGH = (ROUGH_TERMS + 2) * float(np.finfo(np.float32).eps)
# Multiplications below which rough norms save less than the checks on them cost.
_WORTH_ROUGH = 10**8
# Variances whose products neither vanish nor overflow in float32.
_FITS_SINGLES = 1e-12, 1e12
# Seconds for which a projection is worth two threads, though neither of its two products is.
_SHARED_AS_ONE = 2e-4, 1e-3


def _take_off(vectors: np.ndarray, directions: np.ndarray, runner: Runner) -> None:
    seconds = 2 * SECONDS_PER_TERM * directions.size * (len(vectors) + WIDTH)
    if not _SHARED_AS_ONE[0] < seconds < _SHARED_AS_ONE[1]:
        add_product(-inner_products(vectors, directions, runner), directions, vectors, runner)
        return
    panels = Panels.of(vectors.T)

    def along(span: Span) -> np.ndarray:
        own = directions[slice(*span)]
        return product(panels.product(own).T, own)

    for part in runner.map(along, spans(len(directions), -(-len(directions) // 2)), seconds):
        vectors -= part


@dataclass(frozen=True)
class Projected(Covariance):
    """Each operation takes a few passes over the scores.

    Centring is such a projection, which is what lets sparse scores stay sparse.
    """

    scores: Stored
    directions: np.ndarray  # U: [direction, row]
    # How many of the first directions are orthonormal. The others come from noisy readings.
    exact: int
    variances: np.ndarray
    # For each column, the variance that cannot be told from 0.
    rounding: np.ndarray
    precision: float = PRECISION[np.dtype(float)]
    # The weights last used, and G under them.
    _gram: list[Any] = field(default_factory=list, compare=False)
    # The same for the directions' images. A copy with other directions starts without them.
    _images_for: list[Any] = field(default_factory=list, compare=False, init=False)

    @classmethod
    def of(cls, scores: Stored, directions: np.ndarray, runner: Runner) -> "Projected":
        """From orthonormal directions."""
        squares = scores.own_squares(runner)
        left = squares
        if len(directions):
            left = squares - (scores.products(directions, runner) ** 2).sum(axis=0)
        rounding = ROUNDING * squares
        variances = np.where(left < rounding, 0, left)
        return cls(scores, directions, len(directions), variances, rounding)

    def only(self, which: np.ndarray) -> "Projected":
        own = self.variances[which], self.rounding[which]
        return Projected(self.scores.only(which), self.directions, self.exact, *own)

    def with_next(self, directions: np.ndarray, noise: float) -> "Projected":
        """These are its own and one more, from a reading with this noise. The variances stay."""
        exact = self.exact + (self.exact == len(self.directions) and not noise)
        own = self.variances, self.rounding, self.precision, self._gram
        return Projected(self.scores, directions, exact, *own)

    def diagonal(self) -> np.ndarray:
        return self.variances.copy()

    def residuals(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ M. Where much of one cancels, a second projection keeps the rest orthogonal."""
        if not len(self.directions):
            return vectors
        left = vectors.copy()
        _take_off(left, self.directions, runner)
        before, after = (np.einsum("ka,ka->k", x, x) for x in (vectors, left))
        if self.exact == len(self.directions) and (after < _LITTLE_LEFT * before).any():
            _take_off(left, self.directions, runner)
        return left

    def variance_left(self, j: int) -> float:
        """By subtraction, so good only to about its `rounding`."""
        column = self.scores[np.array([j])][0]
        along = np.einsum("ka,a->k", self.directions, column)
        return float(np.einsum("a,a->", column, column) - np.einsum("k,k->", along, along))

    # With these five, the residuals can stand where stored scores would.
    def __getitem__(self, which: Any) -> np.ndarray:
        return self.residuals(self.scores[which], ONE_THREAD)

    def rough(self, part: slice) -> np.ndarray:
        return self[part].astype(np.float32) if len(self.directions) else self.scores.rough(part)

    def add_row_products(self, span: Span, weights: np.ndarray, out: np.ndarray) -> None:
        if not len(self.directions):
            return self.scores.add_row_products(span, weights, out)
        add_packed_products(lambda part, factors: packed(self[part], factors), span, weights, out)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def shape(self) -> tuple[int, int]:
        return self.scores.shape

    def gram_for(self, weights: np.ndarray, runner: Runner) -> np.ndarray | None:
        """G, without the exact directions. None if a pass over the scores costs less than G's."""
        if self.shape[1] ** 2 > self.scores.size:
            return None
        if not self._gram or self._gram[0] is not weights:
            base = replace(self, directions=self.directions[: self.exact])
            self._gram[:] = weights, weighted_gram(base, weights, runner)
        return self._gram[1]

    def with_new_gram(self) -> "Projected":
        """Once little is left, the rounding in a G that was formed earlier outweighs it."""
        return replace(self, _gram=[])

    def _images(self, vectors: np.ndarray, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ X'W X, by two passes."""
        return self.scores.mixtures(self.scores.products(vectors, runner) * weights, runner)

    def _direction_images(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """U X'W X. Rows' and columns' first sums both need it."""
        if not self._images_for or self._images_for[0] is not weights:
            self._images_for[:] = weights, self._images(self.directions, weights, runner)
        return self._images_for[1]

    def _less_directions(self, whole: np.ndarray, images: np.ndarray, runner: Runner) -> np.ndarray:
        """Each r'Q r for some matrix Q, from each x'Q x and the `images` U Q."""
        count = len(self.directions)
        if not count:
            return whole
        within = product(inner_products(images, self.directions), self.directions)
        panels = Panels.of(np.vstack([self.directions, within - 2 * images]).T)

        def work(span: Span) -> np.ndarray:
            products = self.scores.times(span, panels)
            return np.einsum("jk,jk->j", products[:, :count], products[:, count:])

        parts = runner.map(work, self.scores.tasks(), self.scores.seconds(2 * count))
        return whole + np.concatenate(parts)

    def squares(self, row_weights: np.ndarray, runner: Runner) -> np.ndarray:
        """Each residual's sum of squares, with these weights on the rows."""
        whole = self.scores.squares(row_weights, runner)
        return self._less_directions(whole, self.directions * row_weights, runner)

    def row_squares(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """Each row's weighted sum of squared residuals."""
        whole = self.scores.mixtures(weights[None], runner, squared=True)[0]
        if not len(self.directions):
            return whole
        images = self._direction_images(weights, runner)
        within = product(inner_products(images, self.directions), self.directions)
        return whole + np.einsum("ka,ka->a", self.directions, within - 2 * images)

    def matrix(self, row_weights: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray:
        """The residuals' products, with these weights on the rows."""
        out = self.scores.matrix(row_weights, dtype, runner)
        directions = self.directions
        if out is None:
            blocks = (self[start:stop] * row_weights for start, stop in spans(len(self), WIDE))
            out = np.vstack(
                [self.scores.products(self.residuals(x, runner), runner) for x in blocks]
            )
            out = (out + out.T) / 2
        elif len(directions):
            # For D = diag(row_weights), M D M - D is the symmetric part of U'(U D U'U - 2 U D).
            within = product(product(directions, directions.T, weights=row_weights), directions)
            changes = self.scores.products(within - 2 * directions * row_weights, runner)
            add_product(self.scores.products(directions, runner).T, changes, out, runner)
            out = (out + out.T) / 2
        is_empty = self.variances == 0
        out[is_empty] = out[:, is_empty] = 0
        return out

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        return self.norms_and_errors(weights, runner, rough=False)[0]

    def norms_and_errors(
        self, weights: np.ndarray, runner: Runner, rough: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """With how far each may be out, beyond the rounding of float64, if `rough` is allowed."""
        gram = self.gram_for(weights, runner)
        if gram is not None and rough and self._suits_singles(gram):
            # The sum of the terms' sizes, |r|'|G||r|, is at most |G| r'r.
            size = np.sqrt(np.einsum("ab,ab->", gram, gram))
            errors = rough_error(len(gram)) * size * self.variances
            return row_norms(self, gram, runner, True), errors
        if gram is not None or (whole := self.scores.norms(weights, runner, rough)) is None:
            return self.norms_of_residuals(weights, runner), np.zeros(len(self))
        images = self._direction_images(weights, runner)
        return self._less_directions(whole, images, runner), rough * _ROUGH * whole

    def _suits_singles(self, gram: np.ndarray) -> bool:
        least = self.variances.min(initial=1, where=self.variances > 0)
        fits = _FITS_SINGLES[0] < least and gram.trace() < _FITS_SINGLES[1]
        return bool(fits) and gram.size * len(self) >= _WORTH_ROUGH

    def slack(self, gram: np.ndarray) -> np.ndarray | None:
        """How far each column's rough product with a unit vector may be out. None if no quicker."""
        if not (self.scores.is_quicker_rough and self._suits_singles(gram)):
            return None
        return rough_error(self.shape[1]) * np.sqrt(self.rounding / ROUNDING)

    def norms_of_residuals(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """`norms` by sums in which nothing cancels. For sparse scores that takes much longer."""
        if (gram := self.gram_for(weights, runner)) is not None:
            return row_norms(self, gram, runner)
        blocks = (self.rows(np.arange(*span), runner) for span in spans(len(self), 2 * WIDE))
        return np.concatenate([np.einsum("kj,kj,j->k", rows, rows, weights) for rows in blocks])

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        return self.scores.products(self.residuals(self.scores[which], runner), runner)

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        mixtures = self.scores.mixtures(vectors, runner)
        return self.scores.products(self.residuals(mixtures, runner), runner)

    def without(
        self, steps: np.ndarray, picks: list[int], noises: list[float], runner: Runner
    ) -> "Projected":
        left = self
        for j, noise in zip(picks, noises, strict=True):
            column = self.scores[np.array([j])]
            residual = left.residuals(column, runner)
            direction = residual / np.sqrt(np.einsum("ka,ka->", residual, column) + noise)
            left = left.with_next(np.vstack([left.directions, direction]), noise)
        variances = self.variances - (steps**2).sum(axis=0)
        variances[variances < self.rounding] = 0
        return replace(left, variances=variances).with_new_gram()

    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        from .eigen import extremes

        runner = Runner.of({})
        roots = np.sqrt(weights)
        size, depth = self.shape
        gram = self.gram_for(weights, runner)

        # The matrix among the rows has the same eigenvalues, so the smaller one is used.
        def times(vectors: np.ndarray) -> np.ndarray:
            if gram is not None:
                return vectors @ gram
            if size <= depth:
                return self.times(vectors * roots, runner) * roots
            images = self._images(self.residuals(vectors, runner), weights, runner)
            return self.residuals(images, runner)

        side = min(size, depth)

        def whole() -> np.ndarray:
            return np.vstack(
                [times(np.eye(min(64, side - k), side, k)) for k in range(0, side, 64)]
            )

        return extremes(lambda x: times(x[None])[0], whole, side, min(count, side), "largest")[0]
