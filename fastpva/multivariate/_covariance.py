"""The covariance of blocks of columns, held as their rows or as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.algebra.burt import count_common
from .._kernels.correlation.tables import WORD_BITS
from .._lazy import lazy
from .._linalg.gram import gram, require_square
from .._runtime.memory import require_memory

# Up to this many sparse columns, one whole product beats one for each block.
_MOST_FOR_WHOLE = 1500
# Up to this many levels in a variable, counting bits beats a matrix product.
_MOST_FOR_BITS = 32


def as_dense(part: Any) -> np.ndarray:
    return part.toarray() if sparse.issparse(part) else part


def slices(sizes: Sequence[int]) -> list[slice]:
    stops = np.cumsum(sizes).tolist()
    return [slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True)]


@dataclass(frozen=True)
class CovarianceMatrix:
    """A matrix, cut into blocks of these sizes."""

    matrix: np.ndarray
    sizes: list[int]

    @classmethod
    def whole(cls, matrix: np.ndarray) -> "CovarianceMatrix":
        return cls(matrix, [len(matrix)])

    def between(self, i: int, j: int) -> np.ndarray:
        cuts = slices(self.sizes)
        return self.matrix[cuts[i], cuts[j]]

    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal()

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return self.matrix @ vectors

    def only(self, kept: np.ndarray) -> "CovarianceMatrix":
        return self if kept.all() else self.whole(self.matrix[np.ix_(kept, kept)])


@dataclass(frozen=True)
class Sample:
    """One array of rows by columns for each block.

    Dense blocks are centred. Sparse ones are bases, from 0 to 1, so centring them late is safe.
    """

    parts: list[Any]
    # [row]: with weights, the factors for which the rows' products over n - 1 are the covariance.
    factors: np.ndarray | None = None

    @lazy
    def _mass(self) -> float:
        return self.n_rows if self.factors is None else float((self.factors**2).sum())

    @lazy
    def means(self) -> list[np.ndarray]:
        def mean(part: Any) -> np.ndarray:
            if not sparse.issparse(part):
                return np.zeros(part.shape[1])
            if self.factors is None:
                return np.bincount(part.indices, part.data, part.shape[1]) / self._mass
            return part.T @ self.factors**2 / self._mass

        return [*map(mean, self.parts)]

    def weighted(self, rows: Any) -> Any:
        """Values by row, times the rows' factors."""
        if self.factors is None:
            return rows
        if sparse.issparse(rows):
            return sparse.csr_array(sparse.diags_array(self.factors) @ rows)
        return (rows.T * self.factors).T

    @lazy
    def _axes(self) -> dict[tuple[int, bool], tuple[np.ndarray, np.ndarray, int]]:
        return {}

    def axes_of(self, j: int, standardised: bool) -> tuple[np.ndarray, np.ndarray, int]:
        """Block j's axes as coefficients, their singular values, and how many columns vary.

        They are kept, since every penalty that is tried needs the same.
        """
        if (j, standardised) not in self._axes:
            values = self.weighted(self.parts[j])
            require_memory(5 * values.nbytes, f"decomposing a block of {values.shape[1]:,} columns")
            norms = np.linalg.norm(values, axis=0)
            scales = (norms > 0) / (np.where(norms > 0, norms, 1.0) if standardised else 1.0)
            axes, singular, _ = np.linalg.svd((values * scales).T, full_matrices=False)
            axes *= scales[:, None]
            self._axes[j, standardised] = axes, singular, int(np.count_nonzero(norms))
        return self._axes[j, standardised]

    @property
    def n_rows(self) -> int:
        return self.parts[0].shape[0]

    @lazy
    def sizes(self) -> list[int]:
        return [part.shape[1] for part in self.parts]

    @lazy
    def _cuts(self) -> list[slice]:
        return slices(self.sizes)

    @lazy
    def is_sparse(self) -> bool:
        return all(map(sparse.issparse, self.parts))

    @lazy
    def joined(self) -> Any:
        if len(self.parts) == 1:
            return self.parts[0]
        if self.is_sparse:
            return sparse.hstack(self.parts, format="csr")
        return np.hstack([*map(as_dense, self.parts)])

    def _centred(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if left.any() and right.any():
            products -= self._mass * np.outer(left, right)
        products /= self.n_rows - 1
        return products

    @lazy
    def matrix(self) -> np.ndarray:
        means = np.concatenate(self.means)
        if self.is_sparse and self.factors is None and all(map(_are_few_indicators, self.parts)):
            require_square(means.size, 3)
            products = _burt_table([part.indices for part in self.parts], self.sizes)
        else:
            products = gram(self.weighted(self.joined))
        return self._centred(products, means, means)

    def between(self, i: int, j: int) -> np.ndarray:
        if self.is_sparse and sum(self.sizes) <= _MOST_FOR_WHOLE:
            return self.matrix[self._cuts[i], self._cuts[j]]
        left = self.weighted(self.parts[i])
        products: Any = gram(left) if i == j else left.T @ self.weighted(self.parts[j])
        if sparse.issparse(products):
            products = products.toarray()
        return self._centred(products, self.means[i], self.means[j])

    def diagonal(self) -> np.ndarray:
        squares = [
            part.power(2).sum(axis=0)
            if sparse.issparse(part)
            else np.einsum("ij,ij->j", part, part)
            for part in map(self.weighted, self.parts)
        ]
        centred = np.concatenate(squares) - self._mass * np.concatenate(self.means) ** 2
        return centred / (self.n_rows - 1)

    def scores(self, j: int, coefficients: Any) -> np.ndarray:
        """The centred block j times `coefficients`, which may be sparse or an operator.

        They are `weighted`, so their products over n - 1 are their covariances.
        """
        require_memory(16 * self.n_rows * coefficients.shape[1], "holding the scores")
        return self.weighted(self.parts[j] @ coefficients - self.means[j] @ coefficients)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        scores = self.joined @ vectors - np.concatenate(self.means) @ vectors
        return self.joined.T @ self.weighted(self.weighted(scores)) / (self.n_rows - 1)

    def only(self, kept: np.ndarray) -> "Sample":
        return self if kept.all() else Sample([self.joined[:, kept]], self.factors)


BlockCovariance = CovarianceMatrix | Sample


def _are_few_indicators(part: Any) -> bool:
    """The functions of a basis sum to 1, so one entry in each row means indicators."""
    return part.nnz == part.shape[0] and part.shape[1] <= _MOST_FOR_BITS


def _burt_table(codes: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """From each variable's codes, which count from 0 and are below its size, at most 255."""
    words = -(-codes[0].size // WORD_BITS)
    planes = np.zeros((sum(sizes), 8 * words), np.uint8)
    start = 0
    for column, size in zip(codes, sizes, strict=True):
        bits = np.packbits(column.astype(np.uint8) == np.arange(size, dtype=np.uint8)[:, None], 1)
        planes[start : start + size, : bits.shape[1]] = bits
        start += size
    out = np.empty((start, start))
    count_common(planes.view(np.uint64), out)
    return out
