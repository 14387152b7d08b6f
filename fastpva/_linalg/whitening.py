"""The inverse Cholesky factor of a Gram matrix, which may be singular."""

import numpy as np

from .._kernels.compiling.lanes import padded
from .._kernels.prediction import regression as kernels


def pad(array: np.ndarray) -> np.ndarray:
    """With zeros at the end of each row, up to the kernels' width."""
    out = np.zeros((*array.shape[:-1], padded(array.shape[-1])))
    out[..., : array.shape[-1]] = array
    return out


def whitener_of(gram: np.ndarray) -> np.ndarray:
    """The lower triangular M for which M gram M' = I, but for zeros where a term adds nothing."""
    out = np.empty((len(gram), padded(len(gram))))
    kernels.whiten(pad(gram), out)
    return out[:, : len(gram)]
