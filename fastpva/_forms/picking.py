"""Picks one scale's items on some rows, by the package's searches and by the usual rule."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._data.weights import Weights
from .._runtime.parallel import Runner
from .._selection.request import Request
from .._selection.searches.run import search
from .._selection.searches.swap import descend
from .facets import FormRules
from .moments import Moments
from .objective import UnitWeighted

_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Scale:
    """One scale's keyed answers, and what is asked of its short form."""

    name: Hashable
    items: list[Hashable]
    # [item, row]: the keyed answers, less their means.
    values: np.ndarray
    # For each item, its place among all the items, and 1 or -1 for its key.
    members: list[int]
    signs: np.ndarray
    request: Request
    # Its constraints.
    rules: FormRules
    length: int
    # Those for which figures are wanted. They hold `length`.
    lengths: range
    min_alpha: float | None
    # Whether everyone will answer the items that are kept.
    is_planned: bool


@dataclass(frozen=True)
class ItemPicks:
    """By length, the places in the scale of the items that each rule keeps."""

    short: dict[int, list[int]]
    item_total: dict[int, list[int]]


def answer_rates(values: np.ndarray, weights: Weights) -> np.ndarray:
    """How often each item is answered beside a typical one, up to 1. Chance lowers none."""
    rates = np.einsum("jr,r->j", ~np.isnan(values), weights.shares)
    typical = np.median(rates[rates > 0]) if rates.any() else 1.0
    by_chance = _STANDARD_ERRORS * np.sqrt(typical * (1 - min(typical, 1)) / weights.effective_rows)
    return np.minimum((rates + by_chance) / typical, 1)


def scale_objective(scale: Scale, items: Moments, rates: np.ndarray) -> UnitWeighted:
    """An item that is answered at a lower rate counts as its mean in the other rows."""
    rates = np.ones(rates.size) if scale.is_planned else rates
    covariance = items.covariance * np.outer(rates, rates)
    np.fill_diagonal(covariance, items.covariance.diagonal() * rates)
    total = items.of_sums(np.ones((1, rates.size))).covariance[0, 0]
    with_total = items.covariance.sum(axis=0) * rates / (np.sqrt(total) or np.inf)
    return UnitWeighted(covariance, with_total, items.covariance, scale.min_alpha)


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
    allowed = [each for each in shorter if constraints.is_met(each)]
    if not allowed:  # a shorter form needs one item to serve both a facet and the reversed ones
        return _by_item_total(objective.covariance, request, len(picks) - 1)
    return min(allowed, key=lambda each: objective.loss(each, Runner()))


def pick(scale: Scale, objective: UnitWeighted) -> ItemPicks:
    """Each other length starts from its neighbour's picks, which is far cheaper than afresh."""
    lengths = scale.lengths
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
