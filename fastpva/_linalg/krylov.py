"""Clipping without a full eigendecomposition, for large matrices.

A block Krylov space finds the eigenvalues that stand out, and those are clipped exactly. What
clipping would keep of the remainder is nearly diagonal, and only its diagonal is estimated. Both
parts are positive semidefinite. All large products are in single precision.
"""

from dataclasses import dataclass

import numpy as np

from .._kernels.compiling.lanes import WIDE
from .._runtime.blas import blas_for
from .._runtime.parallel import Runner, Span, interruptibly, spans
from .._runtime.progress import reporter
from .dense import PRECISION, Dense
from .products import SECONDS_PER_TERM, TILE, Panels, add_product, rough_product

# One panel of a rough product.
_BLOCK = 2 * WIDE
# Each block raises the degree of the polynomials that can find the ends of the spectrum.
_FEWEST_BLOCKS = 6
# Well above rounding in single precision, and too small to disturb the space.
_NOISE = 7e-5
# A block that keeps this share of its length in every direction needs no second projection.
_WELL_CONDITIONED = 1e-3
# An eigenvector with less than this share of its square in the last block has stopped changing.
_CONVERGED = 1e-6


def dimension_for(size: int, picks: int, n_rows: int | None) -> int:
    """The error in a share grows with the picks and falls with the dimension.

    An estimate from n rows has only about n large eigenvalues.
    """
    most = 2048 if n_rows is None else min(max(6 * n_rows, 768), 2048)
    wanted = max(min(size // 4, most), 14 * picks)
    return _BLOCK * max(-(-wanted // _BLOCK), _FEWEST_BLOCKS)


def _row_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ik,ik->i", rows, rows)


class _Basis:
    """Orthonormal vectors, held both ways round since products read their left side by rows."""

    def __init__(self, size: int, dimension: int, runner: Runner) -> None:
        self.by_variable = np.empty((size, dimension), np.float32)
        self._by_vector = np.empty((dimension, size), np.float32)
        self._count = 0
        self._runner = runner
        self._rng = np.random.default_rng(0)

    def take_off(self, block: np.ndarray, first: int = 0) -> np.ndarray:
        """The block loses its parts along the vectors from the `first` on, which are returned."""
        part = slice(first, self._count)
        overlaps = rough_product(self._by_vector[part], block, self._runner)
        add_product(self.by_variable[:, part], -overlaps, block, self._runner)
        return overlaps

    def _spreads(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = np.zeros((_BLOCK, _BLOCK))
        add_product(block.T, block, products, self._runner)
        with blas_for():
            return np.linalg.eigh(products)

    def _straightened(self, block: np.ndarray, length: float) -> tuple[np.ndarray, bool]:
        """Orthonormal columns, and whether enough was left of the block to trust them."""
        self.take_off(block)
        values, vectors = self._spreads(block)
        mixing = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1] + 1e-30))
        is_sound = values[0] > _WELL_CONDITIONED * length
        return rough_product(block, mixing.astype(np.float32), self._runner), is_sound

    def extend(self, block: np.ndarray) -> np.ndarray:
        """Add what is new in the block, and return it. Where the rank runs out, noise is new."""
        length = float(np.einsum("ik,ik->k", block, block).max())
        new, is_sound = self._straightened(block, length)
        if not is_sound:
            size = _NOISE * (length / len(block)) ** 0.5 + 1e-10
            block += np.float32(size) * (self._rng.random(block.shape, np.float32) - 0.5)
            new, _ = self._straightened(self._straightened(block, length)[0], 1)
        part = slice(self._count, self._count + _BLOCK)
        self.by_variable[:, part] = new
        self._by_vector[part] = new.T
        self._count += _BLOCK
        return new


@dataclass(frozen=True)
class _Space:
    basis: np.ndarray  # [variable, vector]
    # The matrix within the space. Only the upper triangle is filled.
    within: np.ndarray
    # For each variable, three sums over the vectors: of their squares, of their products with
    # their images under the matrix, and of the images' squares.
    moments: np.ndarray


def _krylov_space(matrix: np.ndarray, dimension: int, runner: Runner) -> _Space:
    size = len(matrix)
    basis = _Basis(size, dimension, runner)
    within = np.zeros((dimension, dimension), np.float32)
    moments = np.zeros((3, size))
    block = np.random.default_rng(1).random((size, _BLOCK), np.float32) - np.float32(0.5)
    with reporter(runner.progress, "repair", dimension) as report:
        for start, stop in spans(dimension, _BLOCK):
            new = basis.extend(block)
            block = rough_product(matrix, new, runner)
            moments += _row_squares(new), np.einsum("ik,ik->i", new, block), _row_squares(block)
            # But for rounding, the image of a block overlaps only that block and the one before.
            first = max(start - _BLOCK, 0)
            within[first:stop, start:stop] = basis.take_off(block, first)
            report(stop)
    return _Space(basis.by_variable, within, moments)


def _negative_beyond(values: np.ndarray, vectors: np.ndarray, size: int) -> float:
    """The sum of the negative eigenvalues' sizes, less that of these, which the space holds.

    The space grew from random vectors, whose weights on its eigenvalues are a quadrature for the
    whole spectrum. One that has converged stands for itself alone.
    """
    counts = (vectors[:_BLOCK] ** 2).mean(axis=0) * size
    is_moving = (vectors[-_BLOCK:] ** 2).sum(axis=0) > _CONVERGED
    return float((values * (1 - counts))[is_moving].sum())


def _tail(matrix: np.ndarray, space: _Space, negative: float, runner: Runner) -> np.ndarray:
    """What clipping would keep of each variance beyond the space, given `_negative_beyond`.

    A variable's first two moments under the remainder give the shape of diag|remainder|.
    """
    squares = Dense(matrix, PRECISION[matrix.dtype]).norms(np.ones(len(matrix)), runner)
    lengths, held, images = space.moments
    first = matrix.diagonal() - held
    # The remainder's rows are about what the space leaves of the matrix's.
    spread = np.sqrt(np.maximum(squares - images, 0) * np.maximum(1 - lengths, 0))
    scale = (first.sum() + 2 * negative) / max(spread.sum(), 1e-30)
    return np.maximum(first + scale * spread, 0) / 2


def _overwrite(matrix: np.ndarray, factor: np.ndarray, runner: Runner) -> tuple[float, float]:
    """With F F', but for the diagonal. Returns the largest change, and the sum of squared ones."""

    def work(band: Span) -> tuple[float, float]:
        start, stop = band
        new = np.zeros((stop, stop - start), np.float32)
        Panels.of(factor[start:stop].T, dtype=np.float32).add_product(factor[:stop], new)
        np.clip(new, -1, 1, out=new)
        corner = np.triu(new[start:], 1)
        new[start:] = corner + corner.T + np.diag(matrix.diagonal()[start:stop])
        change = matrix[:stop, start:stop] - new
        squares = _row_squares(change).astype(float)
        matrix[:stop, start:stop] = new
        for top, bottom in spans(start, TILE):
            matrix[start:stop, top:bottom] = new[top:bottom].T
        return max(change.max(), -change.min()), squares.sum() + squares[:start].sum()

    seconds = SECONDS_PER_TERM * len(matrix) * factor.size / 4
    largest, squared = zip(*runner.map(work, spans(len(matrix), TILE)[::-1], seconds), strict=True)
    return float(max(largest)), float(sum(squared))


def _clipped(matrix: np.ndarray, dimension: int, runner: Runner) -> tuple[np.ndarray, float]:
    """F, whose F F' has the repaired correlations, and the least eigenvalue in the space."""
    from scipy import linalg

    space = _krylov_space(matrix, dimension, runner)
    seconds = 5e-11 * dimension**3
    with blas_for(seconds):
        values, vectors = interruptibly(
            lambda: linalg.eigh(space.within, lower=False, driver="evd"), seconds
        )
    count = np.searchsorted(values, 0)
    factor = rough_product(space.basis, vectors[:, count:] * np.sqrt(values[count:]), runner)
    common = _row_squares(factor)
    negative = _negative_beyond(values[:count], vectors[:, :count], len(matrix))
    tail = _tail(matrix, space, negative, runner)
    scales = (matrix.diagonal() > 0) / np.sqrt(np.maximum(common + tail, 1e-30))
    factor *= scales.astype(np.float32)[:, None]
    return factor, float(values[0])


def clip_in_place(matrix: np.ndarray, dimension: int, runner: Runner) -> tuple[float, float, float]:
    """Repair a float32 correlation matrix.

    Returns an estimate of its smallest eigenvalue, the largest change, and the sum of squared ones.
    """
    with runner.keeping_threads() as kept:
        factor, least = _clipped(matrix, dimension, kept)
        return least, *_overwrite(matrix, factor, kept)
