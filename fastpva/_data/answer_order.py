"""The order of a battery's answers, as the way in which its items go together shows it."""

from dataclasses import dataclass

import numpy as np

from .._runtime.parallel import evenly
from .._tolerances import LONGEST_SCALE, NO_SPREAD

# Two columns agree just as well on the categories of a nominal question.
FEWEST_ITEMS = 3
# Enough to order a scale, and a bound on the time.
ITEMS_TO_COMPARE = 60
ROWS_TO_COMPARE = 5000
# Enough to check the ends of a scale of numbers, which is done for every one.
_ITEMS_TO_CHECK = 10
_ROWS_TO_CHECK = 1000
# One nominal question is seldom asked more often than this.
_MOST_NOMINAL = 5
# Among three answers, people who like the extremes put an end out of place.
_FEWEST_TO_CHECK = 4
# The share of the answers that an end needs, to be placed.
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Ordering:
    # The answers' places, from one end to the other. None if the data do not show them.
    places: list[int] | None
    # Whether the items go together, but as the categories of a question with no order do.
    is_nominal: bool = False


def indicators(places: np.ndarray, count: int) -> np.ndarray:
    """[row, item, answer], centred over the rows that have one. A gap has no place."""
    block = (places[..., None] == np.arange(count)).astype(float)
    answered = block.sum(axis=-1, keepdims=True)
    return block - answered * block.sum(axis=0) / np.maximum(answered.sum(axis=0), 1)


def _bend(scores: np.ndarray, other: np.ndarray) -> float:
    """What a parabola in `scores` leaves unexplained of `other`."""
    powers = np.vander(scores, 3)
    return float(np.linalg.norm(other - powers @ np.linalg.lstsq(powers, other)[0]) / other.std())


def order_in_the_data(places: np.ndarray, count: int) -> Ordering:
    """By the scores for the answers that make the items' squared correlations largest."""
    blocks = indicators(places, count)
    rows, size = places.shape
    stacked = blocks.reshape(-1, count)
    spread, axes = np.linalg.eigh(stacked.T @ stacked / size)
    basis = axes[:, 1:] / np.sqrt(spread[1:].clip(NO_SPREAD))  # scores that are uncorrelated
    flat = (stacked @ basis).reshape(rows, -1)
    pairs = (flat.T @ flat).reshape(size, count - 1, size, count - 1)
    pairs[range(size), :, range(size)] = 0
    strengths, directions = np.linalg.eigh(np.einsum("ikjm,iljm->kl", pairs, pairs))
    chance = (count - 1) / rows
    strengths = strengths[::-1] / (size * (size - 1)) - chance
    # Unrelated items give no direction any strength, and nominal ones give all the same.
    if strengths[0] < 2 * chance:
        return Ordering(None)
    if size <= _MOST_NOMINAL and strengths[0] < 2 * strengths[min(2, count - 2)]:
        return Ordering(None, is_nominal=True)
    first, second = (basis @ directions[:, ::-1]).T[:2]
    # The other strong direction sets both ends against the middle, and is a parabola in this one.
    is_close = count > 3 and 2 * strengths[1] > strengths[0]
    if is_close and _bend(second, first) < _bend(first, second):
        first = second
    return Ordering(np.argsort(first).tolist())


def misplaced_end(values: np.ndarray, items: list[int]) -> tuple[float, list[float]] | None:
    """A number at one end that the items show to be the answer at the other, and the true order.

    Survey tools that number choices as they are added give this.
    """
    sample = values[evenly(len(values), _ROWS_TO_CHECK), items[:_ITEMS_TO_CHECK]]
    levels, uses = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if len(items) < FEWEST_ITEMS or not _FEWEST_TO_CHECK <= levels.size <= LONGEST_SCALE:
        return None
    found = order_in_the_data(np.searchsorted(levels, sample), levels.size).places
    for end, shift in (-1, 1), (0, -1):
        order = np.roll(np.arange(levels.size), shift).tolist()
        if found in (order, order[::-1]) and uses[end] >= _LEAST_SHARE * uses.sum():
            return float(levels[end]), levels[order].tolist()
    return None
