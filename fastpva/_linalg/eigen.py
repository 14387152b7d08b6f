"""The extreme eigenvalues and singular values of a matrix, at no more cost than they need."""

import contextlib
from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from .._runtime.blas import blas_for
from .._runtime.parallel import interruptibly
from .._tolerances import EIGENVALUE_TIE, KEPT_EIGENPAIR_RESIDUAL, SOUGHT_EIGENPAIR_RESIDUAL
from .gram import gram, require_square

Product = Callable[[np.ndarray], np.ndarray]
Eigenpairs = tuple[np.ndarray, np.ndarray]

# Lanczos beats LAPACK from about this size, for up to this share of the spectrum.
_LANCZOS_SIZE = 1200
_LANCZOS_SHARE = 0.02
# From this size, it also pays never to form the product of a dense factor with itself.
MATRIX_FREE_SIZE = 5000
# About as many as a direct solution would cost at a size of some thousands.
_RESTARTS = 60
# Below this size, asking LAPACK for part of the spectrum saves nothing.
_SUBSET_SIZE = 100


def are_few(count: int, size: int) -> bool:
    return size >= _LANCZOS_SIZE and count <= _LANCZOS_SHARE * size


def _lanczos(product: Product, size: int, count: int) -> Eigenpairs:
    """The largest eigenpairs, largest first, with every copy of a tied one."""
    if not count:
        return np.empty(0), np.empty((size, 0))
    rng = np.random.default_rng(0)
    probe = rng.standard_normal(size)
    for _ in range(6):
        probe = product(probe / (np.linalg.norm(probe) or 1.0))
    # The shift makes tolerances relative to the norm, and leaves deflated directions lowest.
    shift = 2 * float(np.linalg.norm(probe)) or 1.0

    def search(found: np.ndarray, wanted: int, tolerance: float, start: np.ndarray) -> Eigenpairs:
        def deflated(vector: np.ndarray) -> np.ndarray:
            vector = vector - found @ (found.T @ vector)
            image = product(vector) / shift + vector
            return image - found @ (found.T @ image)

        operator = LinearOperator((size, size), deflated, dtype=float)
        room = max(2 * wanted + 1, 32)
        return eigsh(
            operator, wanted, which="LA", v0=start, ncv=room, maxiter=_RESTARTS, tol=tolerance
        )

    values, vectors = search(
        np.empty((size, 0)), count, KEPT_EIGENPAIR_RESIDUAL, rng.standard_normal(size)
    )
    # One start sees a single copy of a tied eigenvalue, so look again until nothing was missed.
    while True:
        value, vector = search(vectors, 1, SOUGHT_EIGENPAIR_RESIDUAL, rng.standard_normal(size))
        if value[0] <= np.sort(values)[-count] + EIGENVALUE_TIE:
            break
        value, vector = search(vectors, 1, KEPT_EIGENPAIR_RESIDUAL, vector[:, 0])
        values = np.append(values, value)
        vectors = np.hstack([vectors, vector])
    order = np.argsort(-values, kind="stable")[:count]
    return (values[order] - 1) * shift, vectors[:, order]


def _from_each_end(count: int, end: str) -> tuple[int, int]:
    top = {"largest": count, "smallest": 0, "both": (count + 1) // 2}[end]
    return top, count - top


def dense_extremes(matrix: np.ndarray, count: int, end: str) -> Eigenpairs:
    """Smallest first if `end` is "smallest", and otherwise largest first."""
    size = len(matrix)
    require_square(size, 5)
    top, bottom = _from_each_end(count, end)
    # LAPACK's routines for a subset can return too few pairs when many eigenvalues tie.
    if size > _SUBSET_SIZE and 5 * count <= size and not (top and bottom):
        wanted = (size - top, size - 1) if top else (0, bottom - 1)
        seconds = 1e-10 * size**3
        # SciPy's BLAS has threads of its own, which would wait busily beside NumPy's.
        with blas_for(seconds):
            values, vectors = interruptibly(
                lambda: linalg.eigh(matrix, subset_by_index=wanted, check_finite=False), seconds
            )
        if values.size == count:
            return (values[::-1], vectors[:, ::-1]) if top else (values, vectors)
    values, vectors = interruptibly(lambda: np.linalg.eigh(matrix), 2e-10 * size**3)
    order = np.r_[:bottom, size - top : size][:: 1 if end == "smallest" else -1]
    return values[order], vectors[:, order]


def extremes(
    product: Product, whole: Callable[[], np.ndarray], size: int, count: int, end: str
) -> Eigenpairs:
    """`dense_extremes` of a matrix that is formed, by `whole`, only if need be."""
    if are_few(count, size):
        top, bottom = _from_each_end(count, end)
        # It fails on crowded eigenvalues, where the direct route always works.
        with contextlib.suppress(ArpackError):
            high, upper = _lanczos(product, size, top)
            low, lower = _lanczos(lambda vector: -product(vector), size, bottom)
            # Where the two ends share an eigenvalue, their vectors need not be orthogonal.
            if np.abs(upper.T @ lower).max(initial=0) < SOUGHT_EIGENPAIR_RESIDUAL:
                step = 1 if end == "smallest" else -1
                return np.append(high, -low[::step]), np.hstack([upper, lower[:, ::step]])
    return dense_extremes(whole(), count, end)


def leading_singular(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The left vectors, the values and the right vectors, with vectors as columns."""
    if matrix.shape[0] < matrix.shape[1]:
        right, values, left = leading_singular(matrix.T, count)
        return left, values, right
    size = matrix.shape[1]
    basis = None
    if 2 * count <= size:
        square = None if size > MATRIX_FREE_SIZE else gram(matrix)
        _, basis = extremes(
            lambda vector: matrix.T @ (matrix @ vector) if square is None else square @ vector,
            lambda: gram(matrix) if square is None else square,
            size,
            count,
            "largest",
        )
        matrix = matrix @ basis  # decomposing this restores the digits lost by squaring
    left, values, right = interruptibly(
        lambda: np.linalg.svd(matrix, full_matrices=False), 4e-10 * matrix.size * matrix.shape[1]
    )
    right = right[:count].T
    return left[:, :count], values[:count], right if basis is None else basis @ right
