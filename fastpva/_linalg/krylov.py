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
_NOISE = 7e-5
# A block that keeps this share of its length in every direction needs no second projection.
_WELL_CONDITIONED = 1e-3
# Random vectors, and Lanczos steps on each, that sample the remainder's spectrum.
_PROBES = 16
_PROBE_STEPS = 10


def dimension_for(size: int, picks: int, n_rows: int | None) -> int:
    """The error in a share grows with the picks and falls with the dimension.

    An estimate from n rows has only about n large eigenvalues.
    """
    most = 2048 if n_rows is None else min(max(6 * n_rows, 768), 2048)
    return _BLOCK * -(-max(min(size // 3, most), 16 * picks) // _BLOCK)


def _orthonormal(
    block: np.ndarray, basis: np.ndarray, overlaps: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Orthonormal rows, orthogonal to `basis`. Where the rank runs out, noise supplies them.

    `overlaps` are the block's products with the basis.
    """
    size = np.sqrt(np.einsum("ij,ij->", block, block) / block.size) + np.float32(1e-10)
    block = block + (_NOISE * size) * (rng.random(block.shape, np.float32) - np.float32(0.5))
    # But for rounding, the image of a block overlaps only that block and the one before.
    block -= overlaps[:, -2 * _BLOCK :] @ basis[-2 * _BLOCK :]
    for _ in range(2):
        before = np.einsum("ij,ij->i", block, block)
        block -= (block @ basis.T) @ basis
        exact = block.astype(float)
        values, vectors = np.linalg.eigh(exact @ exact.T)
        scales = np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        block = ((vectors / scales).T @ exact).astype(np.float32)
        if values[0] > _WELL_CONDITIONED * before.max():
            break
    return block


def _krylov_space(
    matrix: np.ndarray, dimension: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A basis, one vector per row; its images under the matrix; and their products with it."""
    basis, images = np.empty((2, dimension, len(matrix)), np.float32)
    small = np.zeros((dimension, dimension), np.float32)
    rng = np.random.default_rng(0)
    block = rng.standard_normal((_BLOCK, len(matrix)), np.float32) @ matrix
    overlaps = small[:_BLOCK, :0]
    with reporter(progress, "repair", dimension) as report:
        for start, stop in spans(dimension, _BLOCK):
            basis[start:stop] = _orthonormal(block, basis[:start], overlaps, rng)
            block = np.matmul(basis[start:stop], matrix, out=images[start:stop])
            overlaps = small[start:stop, :stop] = block @ basis[:stop].T
            report(stop)
    return basis, images, np.tril(small) + np.tril(small, -1).T


def _split(small: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """F and N for which basis' small basis = F'F - N'N, and its least eigenvalue."""
    from scipy import linalg

    values, vectors = interruptibly(
        lambda: linalg.eigh(small, driver="evd"), 1e-10 * len(small) ** 3
    )
    parts = (vectors * np.sqrt(np.abs(values))).T @ basis
    negative, positive = np.split(parts, [np.searchsorted(values, 0)])
    return positive, negative, float(values[0])


def _squares(rows: np.ndarray) -> np.ndarray:
    """Each column's sum of them."""
    blocks = (rows[start:stop] for start, stop in spans(len(rows), _BLOCK))
    return sum((np.einsum("ki,ki->i", x, x) for x in blocks), np.zeros(rows.shape[1]))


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
        following = (matrix @ current.T).T - ((basis @ current.T).T @ small) @ basis
        following -= length * previous
        along = (following * current).sum(axis=1, keepdims=True)
        following -= along * current
        length = np.linalg.norm(following, axis=1, keepdims=True)
        jacobi[:, step : step + 2, step] = np.hstack([along, length])
        previous = current
        current = following / np.maximum(length, 1e-20)
    nodes, vectors = np.linalg.eigh(jacobi[:, :-1])
    weights = vectors[:, 0] ** 2 / _PROBES
    return float((weights * np.abs(nodes)).sum()), float((weights * nodes).sum())


def _overwrite(matrix: np.ndarray, factor: np.ndarray) -> tuple[float, float]:
    """With F'F, but for the diagonal. Returns the largest change, and the sum of squared ones."""
    largest = squared = 0.0
    for start, stop in spans(len(matrix), _ROWS_AT_ONCE):
        rows = factor[:, start:stop].T @ factor[:, start:]
        np.clip(rows, -1, 1, out=rows)
        corner = np.triu(rows[:, : stop - start], 1)
        rows[:, : stop - start] = corner + corner.T + np.diag(matrix.diagonal()[start:stop])
        change = matrix[start:stop, start:]
        change -= rows
        largest = max(largest, float(change.max()), -float(change.min()))
        squares = _squares(change)
        squared += 2 * squares.sum() - squares[: stop - start].sum()
        matrix[start:stop, start:] = rows
        for left, right in spans(len(matrix), _BLOCK, stop):
            matrix[left:right, start:stop] = rows[:, left - start : right - start].T
    return largest, squared


def clip_in_place(
    matrix: np.ndarray, dimension: int, progress: Progress
) -> tuple[float, float, float]:
    """Repair a float32 correlation matrix.

    Returns an estimate of its smallest eigenvalue, the largest change, and the sum of squared ones.
    """
    basis, images, small = _krylov_space(matrix, dimension, progress)
    magnitude, mean = _mean_magnitude(matrix, basis, small)
    factor, negative, least = _split(small, basis)

    # Each variable's first two moments under the remainder, matrix - basis' small basis, give the
    # shape of diag|remainder|; the probes give its mean.
    common = _squares(factor)
    first = matrix.diagonal() - common + _squares(negative)
    # The remainder's rows are about what the space leaves of the matrix's.
    second = _squares(matrix) - _squares(images)
    spread = np.sqrt(np.maximum(second, 0) * np.maximum(1 - _squares(basis), 0))
    del basis, images
    scale = (magnitude - mean + first.mean()) / max(spread.mean(), 1e-30)
    tail = np.maximum(first + scale * spread, 0) / 2
    factor *= (matrix.diagonal() > 0) / np.sqrt(np.maximum(common + tail, 1e-30)).astype(np.float32)
    return least, *_overwrite(matrix, factor)
