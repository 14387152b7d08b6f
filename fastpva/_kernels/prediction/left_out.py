"""The error of a ridge regression in rows that are left out, as its terms are added one by one.

The terms u are whitened with the penalty included, so the fit to a target y is the sum of
(u . y) u, and a row's leverage h the sum of its weight times u^2. Leaving the row out turns its
residual e into e / (1 - h).

A target with gaps is fitted on its other rows, in which the terms are no longer quite orthogonal.
Each is centred there, and one Gauss-Seidel sweep stands in for the exact fit. That is near enough
to choose a penalty by.
"""

from typing import NamedTuple

import numpy as np

from ..._tolerances import NOTHING_LEFT
from ..compiling.jit import kernel
from ..compiling.lanes import WIDTH, clipped, if_less, load, splat, store


class LeftOutWeights(NamedTuple):
    fit: np.ndarray
    # The part of that which goes when the row is left out.
    own: np.ndarray
    # In the sum of the errors.
    scored: np.ndarray


@kernel
def add_terms(
    terms: np.ndarray, constant: int, prior: np.ndarray, is_end: np.ndarray, rows: LeftOutWeights,
    targets: np.ndarray, bounds: np.ndarray, state: np.ndarray, errors: np.ndarray,
) -> None:  # fmt: skip
    """Add each term to `state`, which is the fits and the leverages, [2, panel, row, lane].

    `targets` is [panel, row, lane], with NaN in a gap. `errors` is [term, target], and is filled
    for the terms at which a size ends. `constant` is the place of that term, or -1.
    """
    for panel in range(len(targets)):
        target = targets[panel]
        fitted = state[0, panel]
        leverage = state[1, panel]
        low = load(bounds, (panel, 0, 0))
        high = load(bounds, (panel, 1, 0))
        lacking = present = splat(0.0)
        for a in range(len(target)):
            lacking += if_less(load(target, (a, 0)), np.inf, 0.0, rows.fit[a])
            present += if_less(load(target, (a, 0)), np.inf, rows.fit[a], 0.0)
        for k in range(len(terms)):
            overlap = in_gaps = lost = splat(0.0)
            for a in range(len(target)):
                y = load(target, (a, 0))
                weighted = rows.fit[a] * terms[k, a]
                overlap += weighted * if_less(y, np.inf, y, load(fitted, (a, 0)))
                if_gap = if_less(y, np.inf, 0.0, weighted)
                in_gaps += if_gap
                lost += if_gap * terms[k, a]
            mean = splat(0.0)
            if k != constant:
                mean = if_less(0.0, present, 0.0 - in_gaps / present, 0.0)
            length = 1.0 - lost - mean * mean * present + prior[k] * lacking
            inverse = if_less(length, NOTHING_LEFT, 0.0, 1.0 / length)
            amount = overlap * inverse
            error = splat(0.0)
            for a in range(len(target)):
                u = terms[k, a] - mean
                fit = load(fitted, (a, 0)) + u * amount
                own = load(leverage, (a, 0)) + rows.own[a] * u * u * inverse
                store(fitted, (a, 0), fit)
                store(leverage, (a, 0), own)
                if is_end[k]:
                    y = load(target, (a, 0))
                    miss = y - clipped(y - (y - fit) / (1.0 - own), low, high)
                    # Nothing else tells about a row that is fitted by itself alone.
                    miss = if_less(1.0 - own, NOTHING_LEFT, high - low, miss)
                    error += if_less(y, np.inf, rows.scored[a] * miss * miss, 0.0)
            store(errors, (k, panel * WIDTH), error)
