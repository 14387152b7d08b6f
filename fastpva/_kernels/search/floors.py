"""The gains of a search for a floor."""

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import WIDTH, load, splat, total
from ..compiling.rooms import empty, zeros


@kernel
def add_capped_gains(
    whiteners: np.ndarray, rows: np.ndarray, known: np.ndarray, per_share: np.ndarray,
    by_chance: np.ndarray, lacking: np.ndarray, prize: float, out: np.ndarray,
) -> None:  # fmt: skip
    """For each set of columns, from its whitener and its rows of the residual.

    Those start with the columns that lack something. The set's own are at the `known` places among
    them, or at -1, and gain all that they lack.
    """
    size = lacking.size
    explained = empty(size)
    along = zeros(size + WIDTH)
    for s in range(len(rows)):
        for k in range(size):
            explained[k] = 0.0
        for direction in whiteners[s]:
            for k in range(size):
                along[k] = 0.0
            for c in range(direction.size):
                row = rows[s, c]
                amount = direction[c]
                for k in range(size):
                    along[k] += amount * row[k]
            for k in range(size):
                explained[k] += along[k] * along[k]
        for k in known[s]:
            if k >= 0:
                explained[k] = np.inf
        for k in range(size):
            gain = max(explained[k] * per_share[k] - by_chance[k], 0.0)
            along[k] = gain if gain < lacking[k] else lacking[k] + prize
        sums = splat(0.0)
        for k in range(0, size, WIDTH):
            sums += load(along, k)
        out[s] += total(sums)
