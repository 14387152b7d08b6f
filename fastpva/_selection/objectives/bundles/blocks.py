"""The gain from picking several columns at once, for many such sets of one size."""

import numpy as np

from ...._tolerances import EXHAUSTED_FUNCTION


def whiteners(blocks: np.ndarray, initial: np.ndarray, noise: float) -> np.ndarray:
    """[set, direction, column]: M for which M (R + noise I) M' = I, with R among a set's columns.

    A direction has zeros if it is rounding beside the columns' `initial` variances.
    """
    scales = 1 / np.sqrt(np.where(initial > 0, initial, 1))
    noisy = blocks + noise * np.eye(blocks.shape[1])
    values, vectors = np.linalg.eigh(noisy * scales[:, :, None] * scales[:, None])
    lengths = np.sqrt(np.where(values > EXHAUSTED_FUNCTION, values, np.inf))
    return (vectors * scales[:, :, None] / lengths[:, None]).transpose(0, 2, 1)


def traces(whitening: np.ndarray, forms: np.ndarray) -> np.ndarray:
    """Each tr(M Q M'). For R W R that is the gain, and for R the degrees of freedom used."""
    return np.einsum("sdc,sdc->s", whitening @ forms, whitening)


def among(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """[set, column, column], from each set's own [set, column, every column]."""
    return np.take_along_axis(rows, members[:, None, :], axis=2)
