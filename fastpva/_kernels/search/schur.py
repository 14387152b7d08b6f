"""Steps of greedy selection on a covariance matrix S, with importance weights w.

Picking j, which is read with an error of variance `noise`, replaces S by S - c c', where
c = S[j] / sqrt(S[j, j] + noise). Without noise that is the Schur complement.
"""

import math

import numpy as np

from ..compiling.jit import borrowing, kernel
from ..compiling.lanes import WIDTH, load, store, total
from ..compiling.rooms import empty


@borrowing
@kernel
def weighted_norms(rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    size = rows.shape[1]
    for i in range(rows.shape[0]):
        s0 = s1 = s2 = s3 = 0.0
        for group in range(size // 4):
            j = 4 * group
            s0 += weights[j] * rows[i, j] * rows[i, j]
            s1 += weights[j + 1] * rows[i, j + 1] * rows[i, j + 1]
            s2 += weights[j + 2] * rows[i, j + 2] * rows[i, j + 2]
            s3 += weights[j + 3] * rows[i, j + 3] * rows[i, j + 3]
        for j in range(size - size % 4, size):
            s0 += weights[j] * rows[i, j] * rows[i, j]
        out[i] = (s0 + s1) + (s2 + s3)


@kernel
def deduct_pending(pending: np.ndarray, j: int, row: np.ndarray) -> None:
    """row -= sum over k of pending[k, j] * pending[k]."""
    for k in range(pending.shape[0]):
        factor = pending[k, j]
        for i in range(row.size):
            row[i] -= factor * pending[k, i]


@borrowing
@kernel
def start_probes(variances: np.ndarray, probes: np.ndarray) -> None:
    """Independent pseudo-random values whose squares add up to each variance, on average."""
    seed = np.uint64(1)
    for i in range(variances.size):
        scale = math.sqrt(12 * variances[i] / WIDTH)
        for lane in range(WIDTH):
            # Knuth's MMIX generator.
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            probes[i, lane] = scale * (seed / 2.0**64 - 0.5)


@borrowing
@kernel
def update_variances(
    step: np.ndarray, j: int, noise: float, precision: float, variances: np.ndarray,
    probes: np.ndarray, rounding: np.ndarray,
) -> None:  # fmt: skip
    """Downdate the diagonal, and the level below which each entry is rounding.

    Errors in S reach a residual variance times the squared length of the regression that formed
    it. The probes go through the same regression, so their length estimates that one.
    """
    own = variances[j]
    pivot = load(probes, (j, 0)) / math.sqrt(own + noise)
    for i in range(variances.size):
        variances[i] -= step[i] * step[i]
        probe = load(probes, (i, 0)) - step[i] * pivot
        store(probes, (i, 0), probe)
        rounding[i] = max(rounding[i], precision * total(probe * probe))
    variances[j] = own * noise / (own + noise)


@kernel
def downdate_rows(left: np.ndarray, right: np.ndarray, first: int, rows: np.ndarray) -> None:
    """rows[i] -= sum over k of left[k, first + i] * right[k], in place and in double precision."""
    row = empty(rows.shape[1])
    for i in range(rows.shape[0]):
        for j in range(row.size):
            row[j] = rows[i, j]
        for k in range(left.shape[0]):
            factor = left[k, first + i]
            for j in range(row.size):
                row[j] -= factor * right[k, j]
        for j in range(row.size):
            rows[i, j] = row[j]
