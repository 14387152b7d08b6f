"""Steps of greedy selection on a covariance matrix S, with importance weights w.

Picking j replaces S by its Schur complement S - c c', where c = S[j] / sqrt(S[j, j]), and lowers
the weighted trace by norms[j] / S[j, j], where norms[j] = sum(w * S[j]^2).
"""

import math

import numpy as np

from .jit import kernel
from .lanes import WIDTH, load, splat, store, total

# Gains closer than this, relatively, are a tie even in exact data.
_TIE = 1e-12
# However noisy a variable is, gains this far apart are never a tie.
_WIDEST_TIE = 1e-6
# Rounding in an updated norm, relative to the norm when it was last summed afresh.
_DRIFT = 4e-15
_MOST_DRIFT = 1e-9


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
def leader(
    norms: np.ndarray, fresh_norms: np.ndarray, variances: np.ndarray, noise: np.ndarray,
    allowed: np.ndarray, gains: np.ndarray,
) -> tuple[int, bool]:  # fmt: skip
    """Fill `gains`; return the best candidate (-1 for none) and whether drift could have misled.

    Near-ties go to the lowest index. A variable is no candidate once its variance is noise.
    """
    best = -1
    for j in range(gains.size):
        usable = allowed[j] and variances[j] > noise[j]
        gains[j] = max(norms[j], 0.0) / variances[j] if usable else -1.0
        if usable and (best < 0 or gains[j] > gains[best]):
            best = j
    if best < 0:
        return -1, False
    top = gains[best]
    top_drift = _DRIFT * fresh_norms[best] / variances[best]
    top_noise = noise[best] / variances[best]
    chosen, doubtful = best, top_drift > _MOST_DRIFT * top
    for j in range(gains.size):
        if gains[j] >= 0 and j != best:
            inverse = 1 / variances[j]
            tie = top * min(_TIE + (noise[j] * inverse + top_noise) / 16, _WIDEST_TIE)
            drift = _DRIFT * fresh_norms[j] * inverse + top_drift
            if top - gains[j] <= tie:
                chosen = min(chosen, j)
            doubtful |= drift > tie and top - gains[j] <= drift + tie
    return chosen, doubtful


@kernel
def deduct_pending(pending: np.ndarray, along: np.ndarray, j: int, vector: np.ndarray) -> None:
    """vector -= sum over k of pending[k, j] * along[k]."""
    for k in range(pending.shape[0]):
        factor = pending[k, j]
        for i in range(vector.size):
            vector[i] -= factor * along[k, i]


@kernel
def update_norms(
    pending: np.ndarray, step: np.ndarray, image: np.ndarray, weights: np.ndarray, norms: np.ndarray
) -> None:
    """Change `norms` for one more downdate by `step`. Vectors are padded to WIDTH.

    `image` is S0 (w * step) for the matrix S0 to which `pending` has not been applied.
    """
    size = step.size
    weighted, current = np.empty(size), image.copy()
    length = 0.0
    for i in range(size):
        weighted[i] = weights[i] * step[i]
        length += weighted[i] * step[i]
    for k in range(pending.shape[0]):
        overlap = splat(0.0)
        for i in range(0, size, WIDTH):
            overlap += load(pending, (k, i)) * load(weighted, i)
        factor = total(overlap)
        for i in range(0, size, WIDTH):
            store(current, i, load(current, i) - factor * load(pending, (k, i)))
    for i in range(norms.size):
        norms[i] += step[i] * (step[i] * length - 2 * current[i])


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


@kernel
def update_variances(
    step: np.ndarray, j: int, precision: float, variances: np.ndarray, probes: np.ndarray,
    noise: np.ndarray,
) -> None:  # fmt: skip
    """Downdate the diagonal, and the level below which each entry is rounding noise.

    Errors in S reach a residual variance times the squared length of the regression that formed
    it. The probes go through the same regression, so their length estimates that one.
    """
    pivot = load(probes, (j, 0)) / step[j]
    for i in range(variances.size):
        variances[i] -= step[i] * step[i]
        probe = load(probes, (i, 0)) - step[i] * pivot
        store(probes, (i, 0), probe)
        noise[i] = max(noise[i], precision * total(probe * probe))
    variances[j] = 0.0


@kernel
def downdate_rows(left: np.ndarray, right: np.ndarray, first: int, rows: np.ndarray) -> None:
    """rows[i] -= sum over k of left[k, first + i] * right[k], in place and in double precision."""
    row = np.empty(rows.shape[1])
    for i in range(rows.shape[0]):
        for j in range(row.size):
            row[j] = rows[i, j]
        for k in range(left.shape[0]):
            factor = left[k, first + i]
            for j in range(row.size):
                row[j] -= factor * right[k, j]
        for j in range(row.size):
            rows[i, j] = row[j]
