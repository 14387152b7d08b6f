"""Solves A a = lambda B a, with a'Ba = 1, given a whitener for each diagonal block of B."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from .._errors import check_choice, check_count, counted
from .._linalg import eigen
from .._linalg.gram import gram, require_square
from .._runtime.memory import require_memory
from .._tolerances import SIGN_TIE
from ._covariance import BlockCovariance, CovarianceMatrix, Sample, slices

End = Literal["largest", "smallest", "both"]


# Up to this rank, the smallest eigenvalues are found directly. They crowd, which slows Lanczos.
_MOST_FOR_DIRECT = 8000


class UpTo(int):
    """A number of components, of which a problem gives as many as it has."""


def component_count(n_components: int | None, most: int) -> int:
    if n_components is None:
        return most
    if isinstance(n_components, UpTo):
        return min(int(n_components), most)
    if (count := check_count("n_components", n_components)) > most:
        raise ValueError(
            f"n_components is {count}, but this problem has only {counted(most, 'component')}"
        )
    return count


def signs(vectors: np.ndarray) -> np.ndarray:
    """Those that make each column's largest entry positive; the first of them, if some tie."""
    sizes = np.abs(vectors)
    leading = (sizes >= (1 - SIGN_TIE) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[leading, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def _blockwise(blocks: Sequence[Any], vectors: np.ndarray) -> np.ndarray:
    """The block-diagonal matrix of `blocks`, times `vectors`."""
    cuts = slices([block.shape[1] for block in blocks])
    return np.concatenate([block @ vectors[cut] for block, cut in zip(blocks, cuts, strict=True)])


def eigenpairs(
    criterion: BlockCovariance,
    n_components: int | None,
    roots: Sequence[Any],
    end: End = "largest",
    added: Any = None,
    direct: bool = False,
    by_rows: bool = False,
    semidefinite: bool = True,
) -> eigen.Eigenpairs:
    """The eigenvalues and eigenvectors at one end, or both, of W'AW.

    W is block-diagonal in `roots`, and W'AW is W'(criterion)W plus `added`, which is sparse or
    an operator. `direct` is for a spectrum too crowded, beside its norm, to iterate on.
    `by_rows` whitens the rows before multiplying them, as a wide problem always does. If A
    is `semidefinite`, an eigenvalue below 0 is rounding, and is returned as 0.
    """
    check_choice("end", end, get_args(End))
    width = sum(criterion.sizes)
    rank = sum(root.shape[1] for root in roots)
    rows = criterion if isinstance(criterion, Sample) else None
    is_gram = end == "largest" and added is None
    # Beyond the rank of the rows, the eigenvalues are 0 and their vectors arbitrary.
    count = component_count(n_components, min(rank, rows.n_rows - 1) if rows and is_gram else rank)
    require_memory(40 * width * count, f"finding {count:,} components", "Give n_components.")
    transposed = [root.T for root in roots]
    is_wide = rows is not None and (by_rows or width > rows.n_rows)
    direct |= end == "smallest" and rank <= _MOST_FOR_DIRECT
    matrix_free = rows is not None and not direct and eigen.are_few(count, rank)
    if rows and not rows.is_sparse:
        matrix_free &= min(width, rows.n_rows) > eigen.MATRIX_FREE_SIZE or (is_wide and not is_gram)
    source = criterion if matrix_free or is_wide else CovarianceMatrix.whole(criterion.matrix)

    def factor(rows: Sample) -> np.ndarray:
        require_memory(32 * rows.n_rows * rank, "whitening the rows")
        scores = [rows.scores(j, root) for j, root in enumerate(roots)]
        return np.hstack(scores) / np.sqrt(rows.n_rows - 1)

    def product(vector: np.ndarray) -> np.ndarray:
        image = _blockwise(transposed, source.times(_blockwise(roots, vector)))
        return image if added is None else image + added @ vector

    def whole() -> np.ndarray:
        require_square(rank, 6)
        if rows and is_wide:
            matrix = gram(factor(rows))
        else:
            matrix = _blockwise(transposed, _blockwise(transposed, source.matrix).T)
        return matrix if added is None else matrix + added @ np.eye(rank)

    if rows and is_wide and is_gram and not matrix_free:
        _, singular, vectors = eigen.leading_singular(factor(rows), count)
        values = singular**2
    elif direct:
        values, vectors = eigen.dense_extremes(whole(), count, end)
    else:
        values, vectors = eigen.extremes(product, whole, rank, count, end)
    vectors = _blockwise(roots, vectors)
    return np.maximum(values, 0) if semidefinite else values, vectors * signs(vectors)


def canonical_pairs(
    covariance: BlockCovariance, count: int | None, roots: Sequence[np.ndarray], by_rows: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """`eigenpairs` where only block 1 is tied to the others, so that W'AW is [I K; K' I].

    Its eigenvalues are 1 plus and minus the singular values of K. Returns those singular values,
    and each block's part of the vectors for which the scores covary positively.
    """
    others = [j for j in range(len(roots)) if j != 1]
    ranks = [roots[j].shape[1] for j in others]
    most = min(sum(ranks), roots[1].shape[1])
    if isinstance(covariance, Sample):
        most = min(most, covariance.n_rows - 1)
    count = component_count(count, most)
    require_memory(40 * sum(ranks) * roots[1].shape[1], "relating the blocks")
    if isinstance(covariance, Sample) and (by_rows or max(covariance.sizes) > covariance.n_rows):
        middle = covariance.scores(1, roots[1]) / (covariance.n_rows - 1)
        crosses = [covariance.scores(j, roots[j]).T @ middle for j in others]
    else:
        crosses = [roots[j].T @ covariance.between(j, 1) @ roots[1] for j in others]
    left, singular, right = eigen.leading_singular(np.vstack(crosses), count)
    parts = [roots[j] @ left[cut] for j, cut in zip(others, slices(ranks), strict=True)]
    parts.insert(1, roots[1] @ right)
    flips = signs(np.vstack(parts))
    return np.minimum(singular, np.sqrt(len(others))), [part * flips for part in parts]
