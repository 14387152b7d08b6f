"""Finds W with W'BW = I for a reference B, over the directions in which B does not vanish."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from .._linalg.gram import require_square
from .._runtime.parallel import interruptibly
from .._tolerances import PENALTY_TOLERANCE, RANK_TOLERANCE
from ._covariance import BlockCovariance, Sample

_EPSILON = float(np.finfo(float).eps)


def _invert_upper(upper: np.ndarray) -> np.ndarray:
    """By halves, in NumPy: SciPy's routine would wake a second BLAS beside the first."""
    if (half := len(upper) // 2) < 32:
        return np.linalg.inv(upper)
    first = _invert_upper(upper[:half, :half])
    second = _invert_upper(upper[half:, half:])
    out = np.zeros(upper.shape)
    out[:half, :half] = first
    out[half:, half:] = second
    out[:half, half:] = -first @ upper[:half, half:] @ second
    return out


def _inverse_root(unit: np.ndarray, tolerance: float) -> np.ndarray | None:
    """Cholesky's whitener, if it proves that no eigenvalue is near the tolerance."""
    try:
        lower = np.linalg.cholesky(unit)
    except np.linalg.LinAlgError:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        root = _invert_upper(lower.T)
        # The squared norm of the root bounds 1 / smallest, and the 1-norm bounds the largest.
        condition = np.einsum("ij,ij->", root, root) * np.linalg.norm(unit, 1)
    return root if condition * tolerance < 1 else None


def whiten(
    reference: np.ndarray, label: str = "reference", tolerance: float = RANK_TOLERANCE
) -> tuple[np.ndarray, np.ndarray]:
    """W, and the directions that were discarded among the variables that have a variance."""
    require_square(len(reference), 6)
    variances = reference.diagonal()
    kept = variances > 0
    if reference[~kept].any():
        raise ValueError(f"{label} is indefinite: a variance is negative, or 0 with covariances")
    if not kept.any():
        raise ValueError(f"{label} has no variance")
    scales = 1 / np.sqrt(variances[kept])[:, None]
    unit = (reference if kept.all() else reference[np.ix_(kept, kept)]) * scales * scales.T
    root = _inverse_root(unit, tolerance)
    redundant = 0
    if root is None:
        values, root = interruptibly(lambda: np.linalg.eigh(unit), 2e-10 * len(unit) ** 3)
        if values[0] < -tolerance * values[-1]:
            raise ValueError(
                f"{label} is indefinite: scaled to a unit diagonal, it has the eigenvalue "
                f"{values[0]:.3g}. See fastpva.repair"
            )
        redundant = int((values <= tolerance * values[-1]).sum())
        root[:, redundant:] /= np.sqrt(values[redundant:])
    out = np.zeros((len(reference), len(unit)))
    out[kept] = root * scales
    return out[:, redundant:], out[:, :redundant]


@dataclass(frozen=True)
class Penalty:
    """Coefficients are `directions` @ t, and cost the sum of `weights` times t squared.

    In this form a huge penalty cannot hide the directions that it leaves free.
    """

    directions: Any
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, free: int | None = None) -> "Penalty":
        """From a semidefinite matrix, with the dimension of its null space if that is known."""
        size = len(matrix)
        require_square(size, 6)
        if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
            weights = matrix.diagonal().copy()
            directions = sparse.eye_array(size, format="csr")
        else:
            weights, directions = interruptibly(lambda: np.linalg.eigh(matrix), 2e-10 * size**3)
            if free is None:
                free = int((np.abs(weights) < 8 * _EPSILON * size**0.5 * weights[-1]).sum())
            if weights[0] >= -RANK_TOLERANCE * weights[-1]:
                weights[:free] = 0
                weights = np.maximum(weights, 0)
        if weights.min() < 0:
            raise ValueError(f"penalty is indefinite: it has the eigenvalue {weights.min():.3g}")
        return cls(directions, weights)

    def scaled(self, factor: float) -> "Penalty":
        return Penalty(self.directions, self.weights * factor)

    def rotate(self, matrix: np.ndarray) -> np.ndarray:
        return self.directions.T @ matrix @ self.directions


def weight_for(roughness: np.ndarray, df: float) -> float:
    """The w at which the sum of 1 / (1 + w roughness), a smoother's trace, equals df."""
    if df >= roughness.size:
        return 0.0

    def excess(log_weight: float) -> float:
        return float((1 / (1 + np.exp(log_weight) * roughness)).sum()) - df

    return float(np.exp(optimize.brentq(excess, -200, 200, xtol=PENALTY_TOLERANCE)))


def with_degrees_of_freedom(
    unit: Penalty, covariance: np.ndarray, degrees: Sequence[float]
) -> list[Penalty]:
    """The multiples P of a penalty for which the trace of S (S + P)^-1 is each of `degrees`."""
    rotated = unit.rotate(covariance)
    # On a par with S, whatever the units. Whitening S + P, unlike S, is safe with few rows.
    balance = rotated.trace() / unit.weights.sum()
    root, _ = whiten(rotated + np.diag(balance * unit.weights))
    shares = np.linalg.eigvalsh(root.T @ (balance * unit.weights[:, None] * root))
    shares = np.clip(shares, 0, 1 - 8 * _EPSILON)
    shares[: (unit.weights == 0).sum() - (len(root) - root.shape[1])] = 0
    return [unit.scaled(balance * weight_for(shares / (1 - shares), df)) for df in degrees]


@dataclass(frozen=True)
class Whitened:
    """A block's whitener, with how many directions are unpenalised and how many were discarded."""

    root: Any
    free: int
    redundant: int


def whiten_rows(sample: Sample, j: int, ridge: float, tolerance: float) -> Whitened:
    """Of block j. Coefficients outside the span of the rows change no score, so B is not formed."""
    # A ridge is tied to the columns' units. Without one, no unit may decide the rank.
    axes, singular, varying = sample.axes_of(j, standardised=not ridge)
    kept = singular > singular[0] * (len(axes) * _EPSILON if ridge else tolerance)
    root = axes[:, kept] / np.sqrt(singular[kept] ** 2 / (sample.n_rows - 1) + ridge)
    rank = root.shape[1]
    return Whitened(root, 0, 0) if ridge else Whitened(root, rank, varying - rank)


def whiten_block(covariance: BlockCovariance, j: int, penalty: Penalty | float = 0.0) -> Whitened:
    """For block j of bd(S) + penalty. A number is a ridge."""
    if not isinstance(penalty, Penalty):
        if isinstance(covariance, Sample) and covariance.parts[j].shape[1] > covariance.n_rows:
            return whiten_rows(covariance, j, penalty, RANK_TOLERANCE**0.5)
        within = covariance.between(j, j)
        root, discarded = whiten(within + np.diag(penalty * (within.diagonal() > 0)))
        return Whitened(root, 0 if penalty else root.shape[1], discarded.shape[1])
    within = covariance.between(j, j)
    rotated = penalty.rotate(within)
    # A variance that is all rounding must not be scaled up to 1.
    bound = (abs(penalty.directions).T @ np.sqrt(within.diagonal())) ** 2
    empty = rotated.diagonal() <= 64 * _EPSILON * bound
    rotated[empty] = rotated[:, empty] = 0
    root, _ = whiten(rotated + np.diag(penalty.weights))
    redundant = len(root) - root.shape[1]
    free = int((penalty.weights == 0).sum()) - redundant
    return Whitened(penalty.directions @ root, max(free, 0), redundant)
