"""The outcomes' model. A nominal outcome comes back as a chance for each of its classes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.roles import Outcome
from .fitted import Fitted


@dataclass(frozen=True)
class Outcomes:
    described: list[Outcome]
    # Of the columns that hold them: one for each class, if there are more than two.
    fitted: Fitted

    def _parts(self, values: np.ndarray) -> list[tuple[Outcome, np.ndarray]]:
        """Each outcome with its columns, which are on the last axis but one."""
        stops = np.cumsum([each.width for each in self.described])
        return list(zip(self.described, np.split(values, stops[:-1], axis=-2), strict=True))

    @property
    def names(self) -> list[Hashable]:
        return [name for each in self.described for name in _names(each)]

    def values(self, picked: np.ndarray) -> list[tuple[Outcome, np.ndarray]]:
        """For each outcome, [1, row] of values, or [class, row] of chances."""
        return [
            (outcome, _chances(outcome, part) if outcome.is_nominal else part)
            for outcome, part in self._parts(self.fitted.values(picked))
        ]

    def interval(self, picked: np.ndarray, level: float) -> list[tuple[Outcome, np.ndarray]]:
        """For each outcome, [2, its column, row]."""
        return self._parts(self.fitted.interval(picked, level))


def _names(outcome: Outcome) -> list[Any]:
    if outcome.is_nominal:
        return [f"{outcome.name}={label}" for label in outcome.categories or ()]
    return [outcome.name]


def _chances(outcome: Outcome, part: np.ndarray) -> np.ndarray:
    if outcome.width == 1:
        return np.vstack([1 - part, part])[: len(outcome.categories or ())]
    # Each class has a link of its own, so they need not add up to 1, and could all be 0.
    part = part + np.finfo(float).tiny
    return part / part.sum(axis=0)
