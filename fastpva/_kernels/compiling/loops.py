"""Plain loops for what Numba's own array methods are slow to compile."""

import numpy as np

from .jit import helper


@helper
def place_of_largest(values: np.ndarray) -> int:
    """The first, if several are equal."""
    place = 0
    most = values[0]
    for k in range(values.size):
        if values[k] > most:
            place = k
            most = values[k]
    return place


@helper
def greatest(values: np.ndarray) -> int:
    return values[place_of_largest(values)]
