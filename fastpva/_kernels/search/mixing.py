"""A step with one noise, as a mixture of steps that were taken with another."""

import math

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import WIDTH, get, put, splat, total
from ..compiling.rooms import zeros


@kernel
def mix_step(
    taken: np.ndarray, j: int, variance: float, their_noise: float, noise: float, mixing: np.ndarray
) -> float:
    """Write the next row of T, for which T C are our steps and C those that were `taken`.

    Both pick j next, which had this `variance` at first. Returns how far rounding errors grow.
    """
    count = len(taken)
    theirs = zeros(mixing.shape[1])
    row = mixing[count]
    their_left = left = variance
    for k in range(count):
        row[k] = theirs[k] = taken[k, j]
        their_left -= theirs[k] * theirs[k]
    # So far it mixes the covariance's row j. Our earlier steps are now taken off that.
    row[count] = math.sqrt(their_left + their_noise)
    for step in range(count):
        earlier = mixing[step]
        parts = step // WIDTH + 1
        sums = splat(0.0)
        for part in range(parts):
            sums += get(earlier, part) * get(theirs, part)
        ours = total(sums)
        left -= ours * ours
        for part in range(parts):
            put(row, part, get(row, part) - ours * get(earlier, part))
    if not left > 0:
        return np.inf
    scale = 1 / math.sqrt(left + noise)
    squares = 0.0
    for k in range(count + 1):
        row[k] *= scale
        squares += row[k] * row[k]
    return max(squares, variance / left)
