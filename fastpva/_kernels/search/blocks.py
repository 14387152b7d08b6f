"""The small matrices among the columns of each of many sets."""

import math

import numpy as np

from ..._tolerances import EXHAUSTED_FUNCTION
from ..compiling.jit import kernel
from ..compiling.rooms import empty
from .rounds import VARIANCE


@kernel
def whiten_each(blocks: np.ndarray, initial: np.ndarray, noise: float, out: np.ndarray) -> None:
    """Into zeros, by elimination. The column with the largest share left goes next."""
    size = initial.shape[1]
    left = empty((size, size))
    mixtures = empty((size, size))
    for s in range(len(blocks)):
        for i in range(size):
            for j in range(size):
                left[i, j] = blocks[s, i, j] + noise * (i == j)
                mixtures[i, j] = i == j
        for direction in range(size):
            pivot = -1
            most = EXHAUSTED_FUNCTION
            for i in range(size):
                share = left[i, i] / (initial[s, i] if initial[s, i] > 0 else 1.0)
                if share > most:
                    pivot = i
                    most = share
            if pivot < 0:
                break
            scale = 1 / math.sqrt(left[pivot, pivot])
            for j in range(size):
                out[s, direction, j] = scale * mixtures[pivot, j]
            for i in range(size):
                if i != pivot and left[i, i]:
                    slope = left[i, pivot] * scale * scale
                    for j in range(size):
                        left[i, j] -= slope * left[pivot, j]
                        mixtures[i, j] -= slope * mixtures[pivot, j]
            left[pivot, pivot] = 0.0


@kernel
def follow_blocks(effects: np.ndarray, members: np.ndarray, forms: np.ndarray) -> None:
    """`rounds.follow` for [form, set, place, place], through effects of [step, form, column]."""
    steps = len(effects)
    size = members.shape[1]
    own = empty((len(forms), size, steps))
    for s in range(len(members)):
        for form in range(len(forms)):
            for i in range(size):
                for step in range(steps):
                    own[form, i, step] = effects[step, form, members[s, i]]
            half = -0.5 if form == VARIANCE else 0.5
            for i in range(size):
                for j in range(i + 1):
                    change = 0.0
                    for step in range(steps):
                        change += own[VARIANCE, i, step] * own[form, j, step]
                        change += own[VARIANCE, j, step] * own[form, i, step]
                    forms[form, s, i, j] += half * change
                    forms[form, s, j, i] = forms[form, s, i, j]
