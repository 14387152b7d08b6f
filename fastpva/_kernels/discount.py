"""Greedy steps on the residual scores E themselves, [column, row], with rows padded to WIDTH.

With importance m and G = E' diag(m) E, picking column i explains E_i G E_i / E_i E_i. The part of
that numerator which single rows contribute by chance is sum_a E_ia^2 (G_aa - m_i E_ia^2) / count_a.
"""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, load, splat, store, total


@kernel
def add_row_squares(scores: np.ndarray, importance: np.ndarray, out: np.ndarray) -> None:
    """out += these columns' part of the diagonal of G."""
    for i in range(scores.shape[0]):
        for a in range(0, out.size, WIDTH):
            x = load(scores, (i, a))
            store(out, a, load(out, a) + importance[i] * x * x)


@kernel
def add_image(
    scores: np.ndarray, importance: np.ndarray, direction: np.ndarray, out: np.ndarray
) -> None:
    """out += these columns' part of G @ direction."""
    for i in range(scores.shape[0]):
        overlap = splat(0.0)
        for a in range(0, out.size, WIDTH):
            overlap += load(scores, (i, a)) * load(direction, a)
        factor = importance[i] * total(overlap)
        for a in range(0, out.size, WIDTH):
            store(out, a, load(out, a) + factor * load(scores, (i, a)))


@kernel
def project_off(
    scores: np.ndarray, importance: np.ndarray, direction: np.ndarray, image: np.ndarray,
    curvature: float, row_loads: np.ndarray, per_count: np.ndarray, norms: np.ndarray,
    variances: np.ndarray, chance: np.ndarray,
) -> None:  # fmt: skip
    """Take a unit direction out of each column, in one pass that also renews its three sums.

    `image` is G @ direction and `curvature` their product, before the step. `row_loads` is the
    diagonal of G after it, times `per_count`.
    """
    for i in range(scores.shape[0]):
        along = through = splat(0.0)
        for a in range(0, direction.size, WIDTH):
            x = load(scores, (i, a))
            along += x * load(direction, a)
            through += x * load(image, a)
        overlap = total(along)
        norms[i] += overlap * (overlap * curvature - 2 * total(through))
        variance = lucky = splat(0.0)
        for a in range(0, direction.size, WIDTH):
            x = load(scores, (i, a)) - overlap * load(direction, a)
            store(scores, (i, a), x)
            square = x * x
            variance += square
            lucky += square * (load(row_loads, a) - importance[i] * square * load(per_count, a))
        variances[i], chance[i] = total(variance), total(lucky)
