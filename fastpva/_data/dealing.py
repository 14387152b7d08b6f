"""Deals groups of rows into folds."""

import numpy as np


def deal(groups: np.ndarray, folds: int, order: np.ndarray) -> np.ndarray:
    """Each row's fold. The largest groups go first, each to the fold that has the fewest rows.

    `groups` number the rows' groups from 0, and groups of one size go in the given `order`.
    """
    sizes = np.bincount(groups)
    fold_of_group = np.empty(sizes.size, int)
    order = order[np.argsort(-sizes[order], kind="stable")]
    if not np.ptp(sizes):
        fold_of_group[order] = np.arange(sizes.size) % folds
        return fold_of_group[groups]
    filled = [0] * folds
    for group in order.tolist():
        fold_of_group[group] = fold = filled.index(min(filled))
        filled[fold] += int(sizes[group])
    return fold_of_group[groups]
