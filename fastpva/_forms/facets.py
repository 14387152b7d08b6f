"""Facets: parts of a scale, each of which its short form must keep some items of."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import OptionTypeError, OptionValueError, listed
from .._selection.constraints import Constraints
from .answers import Answers, items_named

# By label, a mask of a scale's items.
Facets = dict[Hashable, np.ndarray]


def _marks(items: Any, answers: Answers) -> np.ndarray:
    """A file's reader leaves out an item that does not vary."""
    if isinstance(items, list):
        items = [item for item in items if item not in answers.constant]
    return items_named(items, answers, "facets")


def read_facets(given: Any, answers: Answers) -> list[Facets]:
    """For each scale. A facet that names no scale belongs to those that hold all its items."""
    scoring = answers.scoring
    found: list[Facets] = [{} for _ in scoring.scales]
    if not isinstance(given, Mapping | None):
        raise OptionTypeError("facets", "must be a dict from each facet to its items")
    for key, value in (given or {}).items():
        is_scale = isinstance(value, Mapping)
        if is_scale and key not in scoring.scales:
            scales = listed(scoring.scales, 20)
            raise OptionValueError("facets", f"names {key!r}, but the key's scales are {scales}")
        places = [scoring.scales.index(key)] if is_scale else range(len(found))
        for label, items in value.items() if is_scale else [(key, value)]:
            marks = _marks(items, answers)
            homes = [k for k in places if marks[scoring.members[k]].sum() == marks.sum()]
            if not homes:
                where = f"the scale {key!r}" if is_scale else "any one scale"
                raise OptionValueError("facets", f"has {label!r}, which is not within {where}")
            for k in homes:
                found[k][label] = marks[scoring.members[k]]
    for scale, members, facets in zip(scoring.scales, scoring.members, found, strict=True):
        if (twice := np.flatnonzero(sum(facets.values(), np.zeros(len(members))) > 1)).size:
            names = listed([answers.columns.names[members[j]] for j in twice])
            raise OptionValueError("facets", f"must not overlap in {scale!r}, but two hold {names}")
    return found


@dataclass(frozen=True)
class FormRules(Constraints):
    """The facets are the subscales. The reversed items cut across them, so they count apart."""

    is_reversed: np.ndarray
    least_reversed: int

    def _reversed_to_spare(self, picks: Sequence[int]) -> tuple[int, np.ndarray]:
        """The reversed items still needed, and each facet's beyond the items that it is owed."""
        lacking = self.least_reversed - int(self.is_reversed[picks].sum())
        on_offer = self.counts(np.flatnonzero(self._open(picks) & self.is_reversed))
        return lacking, on_offer - self.owed(picks)

    def fewest(self, picks: Sequence[int]) -> int:
        """The length of the shortest form that holds these and meets the rules."""
        owed = self.owed(picks)
        lacking, spare = self._reversed_to_spare(picks)
        at_once = int((owed + np.minimum(spare, 0)).sum())
        return len(picks) + int(owed.sum()) + max(lacking - at_once, 0)

    def is_met(self, picks: Sequence[int]) -> bool:
        return self.fewest(picks) == len(picks)

    def allowed(self, picks: Sequence[int], q: int | None) -> np.ndarray:
        allowed = self._open(picks)
        if q is None or not (self.labels or self.least_reversed):
            return allowed
        # Items of one facet and direction are alike, so one of each kind is tried.
        kinds = 2 * self.subscale + self.is_reversed
        for kind in np.unique(kinds[allowed]):
            own = allowed & (kinds == kind)
            allowed[own] = self.fewest([*picks, int(own.argmax())]) <= q
        return allowed

    def replacements(self, picks: Sequence[int], leaving: int | None) -> np.ndarray:
        staying = [j for j in picks if j != leaving]
        return self._open(picks) & self.allowed(staying, len(staying) + 1)
