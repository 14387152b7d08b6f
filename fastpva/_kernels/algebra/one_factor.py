"""The loadings of one common factor, by least squares on the correlations off the diagonal."""

import numpy as np

from ..._tolerances import SETTLED_LOADING
from ..compiling.jit import kernel
from ..compiling.rooms import empty

# Loadings settle in some tens of steps, unless the items share next to nothing.
_MOST_STEPS = 2000


@kernel
def refine_loadings(between: np.ndarray, loadings: np.ndarray) -> None:
    """In place. Every loading moves toward its best value given the rest, as far as that helps.

    `between` holds the correlations, with zeros on its diagonal.
    """
    size = loadings.size
    step = empty(size)
    tried = empty(size)
    pulls = empty(size)
    for j in range(size):
        step[j] = 0.0
    least = np.inf
    moves = 0
    while moves <= _MOST_STEPS:
        squares = 0.0
        for j in range(size):
            tried[j] = loadings[j] + step[j]
            squares += tried[j] * tried[j]
        # The sum of squared errors, less a constant.
        misfit = squares * squares
        for j in range(size):
            pull = 0.0
            for k in range(size):
                pull += between[j, k] * tried[k]
            pulls[j] = pull
            misfit -= tried[j] * (tried[j] * tried[j] * tried[j] + 2 * pull)
        is_better = misfit < least
        if is_better:
            least = misfit
            moves += 1
        longest = 0.0
        for j in range(size):
            if is_better:
                loadings[j] = tried[j]
                others = squares - tried[j] * tried[j]
                best = pulls[j] / others if others > 0 else tried[j]
                step[j] = min(max(best, -1.0), 1.0) - tried[j]
            # Each move counts on the others' standing still, so a whole one would overshoot.
            step[j] /= 2
            longest = max(longest, abs(step[j]))
        if not longest > SETTLED_LOADING:
            return
