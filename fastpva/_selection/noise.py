"""What greedy selection would explain in independent normal columns."""

import math
from statistics import NormalDist

import numpy as np


def _even_share(n_rows: float, n_columns: int, size: int) -> float:
    """An approximation, from the mean and spread of a pick's gain.

    After k picks the other columns have random directions in n - 1 - k dimensions. A pick removes
    its own residual and a 1 / dimensions share of each other one's, and the k-th pick is about the
    k-th luckiest column.
    """
    left = 1.0
    for k in range(size):
        columns, dimensions = n_columns - k, n_rows - 1 - k
        if columns == 1 or dimensions <= 1:
            return 1.0
        from_others = 2 * (columns - 1) * (dimensions - 1) / (dimensions**2 * (dimensions + 2))
        from_itself = 2 * k / (dimensions * (n_rows + 1))
        luck = NormalDist().inv_cdf(1 - (0.625 + 0.5 * k) / (n_columns + 0.25))
        gain = 1 + (columns - 1) / dimensions + luck * math.sqrt(from_others + from_itself)
        left *= max(1 - gain / columns, 0.0)
    return 1 - left


def noise_share(n_rows: float, importance: np.ndarray, size: int, dimensions: int | None) -> float:
    """For columns of this importance. `dimensions` counts the functions of additive picks."""
    count = importance.size
    if size >= count:
        return 1.0
    if dimensions is None:
        kept = (1 - _even_share(n_rows, count, size)) / (1 - size / count)
    else:
        kept = max(1 - dimensions / max(n_rows - 1, 1), 0)
    # The weightiest columns would be picked, and explain themselves.
    return float(1 - kept * np.sort(importance)[: count - size].sum() / importance.sum())
