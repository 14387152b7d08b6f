"""The gain from picking several columns at once, for many such sets of one size."""

import numpy as np

from ...._kernels.compiling.jit import read_only
from ...._kernels.search.blocks import whiten_each


def whiteners(blocks: np.ndarray, initial: np.ndarray, noise: float) -> np.ndarray:
    """[set, direction, column]: M for which M (R + noise I) M' = I, with R among a set's columns.

    A direction has zeros if it is rounding beside the columns' `initial` variances.
    """
    out = np.zeros(blocks.shape)
    arrays = (read_only(np.ascontiguousarray(each)) for each in (blocks, initial))
    whiten_each(*arrays, float(noise), out)
    return out


def traces(whitening: np.ndarray, forms: np.ndarray) -> np.ndarray:
    """Each tr(M Q M'). For R W R that is the gain, and for R the degrees of freedom used."""
    return np.einsum("sdc,sdc->s", whitening @ forms, whitening)


def among(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """[set, column, column], from each set's own [set, column, every column]."""
    return np.take_along_axis(rows, members[:, None, :], axis=2)
