"""Draws of the rows' factors, and of the gaps given those."""

import math

import numpy as np

from ..compiling.jit import kernel
from ..compiling.rooms import zeros


@kernel
def add_draws(
    moments: np.ndarray, weights: np.ndarray, normals: np.ndarray, means: np.ndarray
) -> None:  # fmt: skip
    """means[r] += G normals[r], where G G' = C = moments[r] / weights[r] - means[r] means[r]'.

    The first factor is the constant, which has no variance.
    """
    size = normals.shape[1]
    lower = zeros((size, size))
    for r in range(len(means)):
        mean = means[r, 1:]
        for a in range(size):
            first = (a + 1) * (a + 2) // 2 + 1
            for b in range(a + 1):
                rest = moments[r, first + b] / weights[r] - mean[a] * mean[b]
                for c in range(b):
                    rest -= lower[a, c] * lower[b, c]
                if a == b:
                    lower[a, a] = math.sqrt(max(rest, 0.0))
                else:
                    lower[a, b] = rest / lower[b, b] if lower[b, b] > 0 else 0.0
        for a in range(size):
            for b in range(a + 1):
                mean[a] += lower[a, b] * normals[r, b]


@kernel
def fill_with_draws(
    common: np.ndarray, deviations: np.ndarray, normals: np.ndarray, scores: np.ndarray
) -> None:  # fmt: skip
    """A gap in scores[j] becomes common[j] + deviations[j] * the next of `normals`, which has one
    to spare.
    """
    used = np.uint64(0)
    for j in range(len(scores)):
        for r in range(scores.shape[1]):
            is_gap = np.isnan(scores[j, r])
            drawn = common[j, r] + deviations[j] * normals[used]
            scores[j, r] = drawn if is_gap else scores[j, r]
            used += np.uint64(is_gap)
