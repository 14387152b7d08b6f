"""Clipping without a full eigendecomposition, for large matrices.

A block Krylov space finds the eigenvalues that stand out, and those are clipped exactly. What
clipping would keep of the remainder is nearly diagonal, and only its diagonal is estimated. Both
parts are positive semidefinite. All large products are in single precision.
"""

import numpy as np

from .._runtime.parallel import interruptibly, spans
from .._runtime.progress import Progress, reporter

_BLOCK = 96
_ROWS_AT_ONCE = 512
# Well above rounding in single precision, and too small to disturb the space.
_NOISE = 2e-5
# Random vectors, and Lanczos steps on each, that sample the remainder's spectrum.
_PROBES = 16
_PROBE_STEPS = 10


def dimension_for(size: int, picks: int, n_rows: int | None) -> int:
    """The error in a share grows with the picks and falls with the dimension.

    An estimate from n rows has only about n large eigenvalues.
    """
    most = 2048 if n_rows is None else min(max(6 * n_rows, 768), 2048)
    return _BLOCK * -(-max(min(size // 3, most), 16 * picks) // _BLOCK)


def _orthonormal(block: np.ndarray, basis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal rows, orthogonal to `basis`. Where the rank runs out, noise supplies them."""
    size = np.sqrt(np.einsum("ij,ij->", block, block) / block.size) + np.float32(1e-10)
    block = block + (_NOISE * size) * rng.standard_normal(block.shape, np.float32)
    for _ in range(2):
        block = block - (block @ basis.T) @ basis
        exact = block.astype(float)
        values, vectors = np.linalg.eigh(exact @ exact.T)
        scales = np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        block = ((vectors / scales).T @ exact).astype(np.float32)
    return block


def _krylov_space(
    matrix: np.ndarray, dimension: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """A basis, one vector per row, and its product with the matrix."""
    basis, images = np.empty((2, dimension, len(matrix)), np.float32)
    rng = np.random.default_rng(0)
    block = rng.standard_normal((_BLOCK, len(matrix)), np.float32) @ matrix
    with reporter(progress, "repair", dimension) as report:
        for start, stop in spans(dimension, _BLOCK):
            basis[start:stop] = _orthonormal(block, basis[:start], rng)
            block = np.matmul(basis[start:stop], matrix, out=images[start:stop])
            report(stop)
    return basis, images


def _mean_magnitude(
    matrix: np.ndarray, basis: np.ndarray, small: np.ndarray
) -> tuple[float, float]:
    """The means of |eigenvalue| and of the eigenvalues of the remainder, by Lanczos quadrature."""
    current = np.random.default_rng(1).choice(np.array([-1, 1], np.float32), (_PROBES, len(matrix)))
    current /= np.sqrt(len(matrix))
    previous = np.zeros_like(current)
    length = np.zeros((_PROBES, 1), np.float32)
    jacobi = np.zeros((_PROBES, _PROBE_STEPS + 1, _PROBE_STEPS))
    for step in range(_PROBE_STEPS):
        following = current @ matrix - (current @ basis.T @ small) @ basis - length * previous
        along = (following * current).sum(axis=1, keepdims=True)
        following -= along * current
        length = np.linalg.norm(following, axis=1, keepdims=True)
        jacobi[:, step : step + 2, step] = np.hstack([along, length])
        previous = current
        current = following / np.maximum(length, 1e-20)
    nodes, vectors = np.linalg.eigh(jacobi[:, :-1])
    weights = vectors[:, 0] ** 2 / _PROBES
    return float((weights * np.abs(nodes)).sum()), float((weights * nodes).sum())


def clip_in_place(
    matrix: np.ndarray, dimension: int, progress: Progress
) -> tuple[float, float, float]:
    """Repair a float32 correlation matrix.

    Returns an estimate of its smallest eigenvalue, the largest change, and the sum of squared ones.
    """
    from scipy import linalg

    size = len(matrix)
    basis, images = _krylov_space(matrix, dimension, progress)
    small = basis @ images.T
    small = (small + small.T) / 2
    magnitude, mean = _mean_magnitude(matrix, basis, small)
    values, vectors = interruptibly(lambda: linalg.eigh(small, driver="evd"), 1e-10 * dimension**3)

    # Each variable's first two moments under the remainder, matrix - basis' small basis, give the
    # shape of diag|remainder|; the probes give its mean.
    ritz = vectors.T @ basis
    squares = ritz * ritz
    first = matrix.diagonal() - values @ squares
    # The remainder's rows are about what the space leaves of the matrix's.
    second = np.einsum("ij,ij->i", matrix, matrix, dtype=float) - np.einsum(
        "ki,ki->i", images, images, dtype=float
    )
    spread = np.sqrt(np.maximum(second, 0) * np.maximum(1 - squares.sum(axis=0), 0))
    del basis, images, squares
    scale = (magnitude - mean + first.mean()) / max(spread.mean(), 1e-30)
    tail = np.maximum(first + scale * spread, 0) / 2

    factor = ritz[values > 0] * np.sqrt(values[values > 0])[:, None]
    variances = np.einsum("ki,ki->i", factor, factor, dtype=float) + tail
    factor *= (matrix.diagonal() > 0) / np.sqrt(np.maximum(variances, 1e-30)).astype(np.float32)
    largest = squared = 0.0
    for start, stop in spans(size, _ROWS_AT_ONCE):
        rows = np.clip(factor[:, start:stop].T @ factor[:, start:], -1, 1)
        corner = np.triu(rows[:, : stop - start], 1)
        rows[:, : stop - start] = corner + corner.T + np.diag(matrix.diagonal()[start:stop])
        change = np.triu(rows - matrix[start:stop, start:])
        largest = max(largest, float(np.abs(change).max()))
        squared += 2 * float(np.einsum("ij,ij->", change, change, dtype=float))
        matrix[start:stop, start:], matrix[start:, start:stop] = rows, rows.T
    return float(values[0]), largest, squared
