"""What the polychoric likelihood needs to know about each ordinal column."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiling.jit import kernel
from ..compiling.lanes import WIDTH, if_less, load, splat, store
from ..compiling.rooms import zeros
from ..gaussian.hermite import add_terms
from ..gaussian.normal import quantile
from ..gaussian.two_point import TERMS

# Terms of the series behind the starting value.
SCORE_TERMS = 48


class Thresholds(NamedTuple):
    """Ordinal columns in panels of WIDTH.

    A panel has one slot for each threshold of its widest column, with -FAR and FAR at the ends.
    Column j is lane j % WIDTH of the slots from first_slots[j // WIDTH].
    """

    first_slots: np.ndarray  # [panel + 1]
    counts: np.ndarray  # [slot, lane]: weight up to each threshold
    cuts: np.ndarray  # [slot, lane]: thresholds
    terms: np.ndarray  # [slot, m, lane]: Mehler's series
    by_column: np.ndarray  # [lane, slot * TERMS + m]: the same, for reading one column
    jumps: np.ndarray  # [slot, lane]: step of the normal score at each threshold
    score_terms: np.ndarray  # [panel, m, lane]: the series of those scores, from m = 1


@register_jitable
def empty_thresholds(first_slots: np.ndarray, counts: np.ndarray) -> Thresholds:
    slots = len(counts)
    return Thresholds(
        first_slots,
        counts,
        zeros((slots, WIDTH)),
        zeros((slots, TERMS, WIDTH)),
        zeros((WIDTH, slots * TERMS)),
        zeros((slots, WIDTH)),
        zeros((first_slots.size - 1, SCORE_TERMS, WIDTH)),
    )


@kernel
def describe_panels(columns: Thresholds, panels: tuple) -> None:
    """Fill in everything that follows from the counts."""
    first_slots, counts, cuts, terms, by_column, jumps, score_terms = columns
    for panel in range(panels[0], panels[1]):
        first = first_slots[panel]
        last = first_slots[panel + 1] - 1
        for slot in range(first, last + 1):
            share = load(counts, (slot, 0)) / load(counts, (last, 0))
            store(terms, (slot, 0, 0), share)
            store(cuts, (slot, 0), quantile(share))
            add_terms(load(cuts, (slot, 0)), splat(1.0), terms[slot])
            for lane in range(WIDTH):
                for m in range(TERMS):
                    by_column[lane, slot * TERMS + m] = terms[slot, m, lane]
        below = splat(0.0)
        for slot in range(first, last):
            share = load(terms, (slot, 0, 0))
            mass = load(terms, (slot + 1, 0, 0)) - share
            drop = load(terms, (slot, 1, 0)) - load(terms, (slot + 1, 1, 0))
            score = if_less(0.0, mass, drop / mass, 0.0)
            jump = if_less(0.0, share * (1.0 - share), score - below, 0.0)
            store(jumps, (slot, 0), jump)
            for m in range(SCORE_TERMS):
                term = jump * load(terms, (slot, m + 1, 0))
                store(score_terms, (panel, m, 0), load(score_terms, (panel, m, 0)) + term)
            below = score
