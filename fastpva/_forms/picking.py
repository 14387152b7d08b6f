"""Picks one scale's items on some rows, by the package's searches and by the usual rule."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._data.weights import Weights
from .._runtime.parallel import Runner
from .._selection.request import Request
from .._selection.searches.run import search
from .._selection.searches.swap import descend
from .moments import Pairwise, centred
from .objective import UnitWeighted


@dataclass(frozen=True)
class Scale:
    """One scale's keyed answers, and what is asked of its short form."""

    name: Hashable
    items: list[Hashable]
    answers: np.ndarray  # [row, item]
    ranges: np.ndarray  # [item, 2]
    total: np.ndarray  # [row]
    request: Request
    length: int
    # Those for which figures are wanted. They hold `length`.
    lengths: range
    min_alpha: float | None


@dataclass(frozen=True)
class ItemPicks:
    """By length, the places in the scale of the items that each rule keeps."""

    short: dict[int, list[int]]
    item_total: dict[int, list[int]]


def scale_objective(scale: Scale, rows: np.ndarray, weights: Weights) -> UnitWeighted:
    answers = scale.answers[rows]
    total = scale.total[rows]
    both = np.column_stack([answers, total])
    both[np.isnan(total)] = np.nan
    both = centred(both, weights) * np.sqrt(weights.shares)[:, None]
    products = both.T @ both
    return UnitWeighted(
        np.ascontiguousarray(products[:-1, :-1]),
        products[-1, :-1] / (np.sqrt(products[-1, -1]) or np.inf),
        Pairwise.of(answers, weights).covariance,
        scale.min_alpha,
    )


def _by_item_total(covariance: np.ndarray, request: Request, length: int) -> list[int]:
    """The items most correlated with the sum of the others, under the same constraints."""
    own = covariance.diagonal()
    shared = covariance.sum(axis=0)
    spread = own * (shared.sum() - 2 * shared + own)
    correlations = (shared - own) / np.sqrt(np.where(spread > 0, spread, np.inf))
    picks = list(request.constraints.include)
    while len(picks) < length:
        allowed = request.constraints.allowed(picks, length)
        picks.append(int(np.where(allowed, correlations, -np.inf).argmax()))
    return picks


def _one_longer(objective: UnitWeighted, picks: list[int], request: Request) -> list[int]:
    gains = objective.exchanges(picks, Runner()).gains()
    allowed = request.constraints.replacements(picks, None)
    return [*picks, int(np.where(allowed, gains, -np.inf).argmax())]


def _one_shorter(objective: UnitWeighted, picks: list[int], request: Request) -> list[int]:
    constraints = request.constraints
    shorter = ([k for k in picks if k != j] for j in picks if j not in constraints.include)
    allowed = [each for each in shorter if not constraints.owed(each).any()]
    return min(allowed, key=lambda each: objective.loss(each, Runner()))


def pick(scale: Scale, rows: np.ndarray, weights: Weights, lengths: range) -> ItemPicks:
    """Each other length starts from its neighbour's picks, which is far cheaper than afresh."""
    objective = scale_objective(scale, rows, weights)
    request = scale.request
    short = {scale.length: search(objective, request, Runner()).picks}
    steps = [(q, q - 1, _one_longer) for q in lengths if q > scale.length]
    steps += [(q, q + 1, _one_shorter) for q in reversed(lengths) if q < scale.length]
    for q, neighbour, step in steps:
        # One item has no alpha, so it can only be asked to track the total.
        asked = objective if q > 1 else replace(objective, min_alpha=None)
        start = step(asked, short[neighbour], request)
        short[q] = descend(asked.exchanges(start, Runner()), replace(request, q=q))
    return ItemPicks(short, {q: _by_item_total(objective.covariance, request, q) for q in lengths})
