"""Reads new rows, and gives their predictions as the same kind of table."""

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.containers import table_like
from .._data.schema import Schema
from .fitted import Fitted
from .outcomes import Outcomes
from .ranges import Ranges


@dataclass(frozen=True)
class Predictor:
    """It holds no rows of the data."""

    picks: Schema
    ranges: Ranges
    fitted: Fitted
    names: list[Hashable]
    categories: dict[int, list[Any]]
    origins: dict[int, int]
    outcomes: Outcomes | None
    # Whether the picks are read with an error, and so are predicted like any column.
    is_noisy: bool

    def out_of_range(self, data: Any) -> str | None:
        """In words, if the picks of these rows seem to be recorded in another way."""
        picked = self.picks.read(data, np.zeros(len(self.picks.names), bool), [])
        return self.ranges.problem(picked, self.picks.names)

    def _read(self, data: Any, notes: list[str]) -> np.ndarray:
        """[row, pick]. What the fit never saw is added to `notes`."""
        picked = self.picks.read(data, np.zeros(len(self.picks.names), bool), notes)
        if problem := self.ranges.problem(picked, self.picks.names):
            notes.append(f"{problem}. Check their units and codes.")
        return picked

    def _with_picks(self, values: np.ndarray, picked: np.ndarray) -> np.ndarray:
        positions = self.picks.positions
        if not self.is_noisy:
            values[positions] = np.where(np.isnan(picked.T), values[positions], picked.T)
        return values

    def predict(self, data: Any, notes: list[str]) -> Any:
        picked = self._read(data, notes)
        values = self._with_picks(self.fitted.values(picked), picked)
        for outcome, part in self.outcomes.values(picked) if self.outcomes else ():
            if outcome.column is not None:
                values[outcome.column] = _as_column(part, outcome.width)
        return _as_table(data, values, self.names, self.categories, self.origins)

    def predict_interval(self, data: Any, level: float, notes: list[str]) -> tuple[Any, Any]:
        picked = self._read(data, notes)
        ends = self.fitted.interval(picked, level)
        for outcome, part in self.outcomes.interval(picked, level) if self.outcomes else ():
            if outcome.column is not None and outcome.width == 1:
                ends[:, outcome.column] = part[:, 0]
        lower, upper = (
            _as_table(data, self._with_picks(x, picked), self.names, self.categories, self.origins)
            for x in ends
        )
        return lower, upper

    @property
    def _outcomes(self) -> Outcomes:
        if self.outcomes is None:
            raise ValueError(
                "this selection was saved by an earlier release, without a model of its outcomes: "
                "select from the data again"
            )
        return self.outcomes

    @property
    def outcome_names(self) -> list[Hashable]:
        return self._outcomes.names

    def _outcome_table(self, data: Any, parts: list[np.ndarray]) -> Any:
        firsts = np.cumsum([0, *map(len, parts)]).tolist()
        placed = dict(zip(firsts, self._outcomes.described, strict=False))
        ordered = {j: each for j, each in placed.items() if not each.is_nominal}
        categories = {j: each.categories for j, each in ordered.items() if each.categories}
        origins = {j: each.origin for j, each in ordered.items() if each.origin}
        return _as_table(data, np.vstack(parts), self.outcome_names, categories, origins)

    def predict_outcomes(self, data: Any, notes: list[str]) -> Any:
        found = self._outcomes.values(self._read(data, notes))
        return self._outcome_table(data, [part for _, part in found])

    def predict_outcome_interval(
        self, data: Any, level: float, notes: list[str]
    ) -> tuple[Any, Any]:
        """A chance has no interval, so the columns of a nominal outcome are empty."""
        picked = self._read(data, notes)
        parts = [
            np.full((2, len(each.categories or ()), len(picked)), np.nan) if each.is_nominal else x
            for each, x in self._outcomes.interval(picked, level)
        ]
        lower, upper = (self._outcome_table(data, [x[side] for x in parts]) for side in (0, 1))
        return lower, upper


def _as_column(part: np.ndarray, width: int) -> np.ndarray:
    """Values or chances as codes: the second of two chances, or the likeliest of more classes."""
    return part.argmax(axis=0) if width > 1 else part[-1]


def _as_table(
    data: Any,
    values: np.ndarray,
    names: list[Hashable],
    categories: Mapping[int, list[Any]],
    origins: Mapping[int, int],
) -> Any:
    """[column, row] of numbers and codes, in recorded units and as the same kind as `data`."""
    for j, origin in origins.items():
        values[j] += origin
    labelled = {j: _labelled(values[j], labels) for j, labels in categories.items()}
    columns = {name: labelled.get(j, values[j]) for j, name in enumerate(names)}
    if (table := table_like(data, columns)) is not None:
        return table
    values = values.astype(np.result_type(float, *labelled.values()), copy=False)
    for j, column in labelled.items():
        values[j] = column
    return values.T


def _labelled(codes: np.ndarray, labels: list[Any]) -> np.ndarray:
    """A value between numeric labels, or else the nearest label."""
    if not labels:
        return codes
    if all(isinstance(label, numbers.Real) for label in labels):
        return np.interp(codes, np.arange(len(labels)), np.array(labels, float))
    choices = np.fromiter([*labels, None], object)
    nearest = np.clip(np.rint(codes), 0, len(labels) - 1)
    return choices[np.nan_to_num(nearest, nan=-1).astype(int)]
