"""Steps, and the reading of their effects on all the columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...._runtime.parallel import spans
from ...._runtime.stopping import checkpoint
from .remainder import Remainder


class Step(NamedTuple):
    """What picking one column does. Both arrays have a row for each form."""

    pick: int
    vectors: np.ndarray
    # None until they have been read.
    effects: np.ndarray | None


def read_together(remainder: Remainder, vectors: list[np.ndarray]) -> list[np.ndarray]:
    """[step, form, column] for each [step, form, ...], by one pass."""
    effects = remainder.read(np.vstack([x.reshape(-1, x.shape[2]) for x in vectors]))
    ends = np.cumsum([x.shape[0] * x.shape[1] for x in vectors])
    parts = np.split(effects, ends[:-1])
    return [part.reshape(*x.shape[:2], -1) for part, x in zip(parts, vectors, strict=True)]


def read_in_turn(remainder: Remainder, vectors: list[np.ndarray]) -> Iterator[np.ndarray]:
    """The effects of steps, from each one's [form, ...]. Each lasts until the next is asked for."""
    if not vectors:
        return
    for start, stop in spans(len(vectors), remainder.most_vectors // len(vectors[0])):
        checkpoint()
        yield from read_together(remainder, [np.array(vectors[start:stop])])[0]
