"""The outcomes' model. A nominal outcome comes back as a chance for each of its classes."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._data.roles import OutcomeColumn
from .._runtime.parallel import Runner
from .classes import class_chances, fit_mixing
from .fitted import Fitted
from .gaps import GapModel
from .held_back import Repick
from .model import Model
from .others import Evidence


def _by_outcome(described: list[OutcomeColumn], values: np.ndarray) -> list[np.ndarray]:
    """Each outcome's columns, which are on the last axis but one."""
    return np.split(values, np.cumsum([each.width for each in described])[:-1], axis=-2)


@dataclass(frozen=True)
class Outcomes:
    described: list[OutcomeColumn]
    # Of the columns that hold them: one for each class, if there are more than two.
    fitted: Fitted
    # For each outcome with several columns, the matrix of `classes`.
    mixings: list[np.ndarray | None]

    @classmethod
    def fit(
        cls,
        columns: ColumnSet,
        picks: list[int],
        model: Model,
        importance: np.ndarray,
        gaps: GapModel | None,
        repick: Repick,
        runner: Runner,
    ) -> "Outcomes":
        described = columns.roles.described
        wanted = range(columns.width, len(columns.names))
        held_back = np.empty((len(wanted), columns.n_rows))
        fitted = Fitted.of(
            columns, wanted, picks, model, importance, gaps, runner, repick, held_back
        )
        parts = (_by_outcome(described, x) for x in (held_back, columns.roles.outcomes.T))
        mixings = [
            fit_mixing(own, indicators, columns.weights) if len(own) > 1 else None
            for own, indicators in zip(*parts, strict=True)
        ]
        return cls(described, fitted, mixings)

    def thin_names(self) -> list[Hashable]:
        """The outcomes that rest on a few people, or have a class that does."""
        is_thin = _by_outcome(self.described, self.fitted.thin_columns()[:, None])
        return [each.name for each, own in zip(self.described, is_thin, strict=True) if own.any()]

    def shared(self) -> "Outcomes":
        """Without what rests on a few people."""
        is_thin = _by_outcome(self.described, self.fitted.thin_columns()[:, None])
        mixings = [
            None if mixing is None else np.where(own | np.append(False, own), 0, mixing)
            for mixing, own in zip(self.mixings, is_thin, strict=True)
        ]
        fitted = self.fitted.shared(np.zeros(self.fitted.width, bool))
        return Outcomes(self.described, fitted, mixings)

    @property
    def names(self) -> list[Hashable]:
        names: list[Hashable] = []
        for each in self.described:
            classes = [f"{each.name}={label}" for label in each.categories or ()]
            names += classes if each.is_nominal else [each.name]
        return names

    def values(
        self, picked: np.ndarray, evidence: Evidence | None
    ) -> list[tuple[OutcomeColumn, np.ndarray]]:
        """For each outcome, [1, row] of values, or [class, row] of chances."""
        parts = _by_outcome(self.described, self.fitted.values(picked, evidence))
        found = []
        for outcome, part, mixing in zip(self.described, parts, self.mixings, strict=True):
            if mixing is not None:
                part = class_chances(part, mixing)
            elif outcome.is_nominal:
                part = np.vstack([1 - part, part])[: len(outcome.categories or ())]
            found.append((outcome, part))
        return found

    def interval(
        self, picked: np.ndarray, level: float, evidence: Evidence | None
    ) -> list[tuple[OutcomeColumn, np.ndarray]]:
        """For each outcome, [2, its column, row]."""
        parts = _by_outcome(self.described, self.fitted.interval(picked, level, evidence))
        return list(zip(self.described, parts, strict=True))
