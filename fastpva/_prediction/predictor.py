"""Reads new rows, and gives their predictions as the same kind of table."""

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.containers import table_like
from .._data.schema import Schema
from .fitted import Fitted
from .others import Evidence, Others
from .outcomes import Outcomes
from .ranges import Ranges


@dataclass(frozen=True)
class _Given:
    """What some new rows have."""

    picked: np.ndarray  # [row, pick]
    # The columns that were read, and [column, row] of their values.
    columns: list[int] | slice
    values: np.ndarray
    evidence: Evidence | None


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
    # With this, whatever else a row has is used too.
    others: Others | None = None

    def out_of_range(self, data: Any) -> str | None:
        """In words, if the picks of these rows seem to be recorded in another way."""
        picked = self.picks.read(data, np.zeros(len(self.picks.names), bool), [])
        return self.ranges.problem(picked, self.picks.names)

    def _every_column(self, data: Any, notes: list[str]) -> np.ndarray:
        """[column, row], with gaps for the columns that the rows lack, and for unused classes."""
        assert self.others
        width = len(self.names)
        every = replace(self.picks, names=self.names, positions=list(range(width)))
        wanted = self.others.is_used | np.isin(np.arange(width), self.picks.positions)
        there = [j for j in every.present_in(data) if wanted[j] or j not in self.categories]
        schema = replace(
            every,
            names=[self.names[j] for j in there],
            positions=there,
            categories={k: self.categories[j] for k, j in enumerate(there) if j in self.categories},
            origins={k: self.origins[j] for k, j in enumerate(there) if j in self.origins},
        )
        found = schema.read(data, np.zeros(len(there), bool), notes)
        values = np.full((width, len(found)), np.nan)
        values[there] = found.T
        return values

    def _read(self, data: Any, notes: list[str]) -> _Given:
        """What the fit never saw is added to `notes`."""
        positions = self.picks.positions
        if self.others:
            values = self._every_column(data, notes)
            picked = values[positions].T
            residuals = self.fitted.residuals(picked, values)
            residuals[positions] = 0 * picked.T
            given = _Given(picked, slice(None), values, self.others.evidence(residuals, positions))
        else:
            picked = self.picks.read(data, np.zeros(len(positions), bool), notes)
            given = _Given(picked, positions, picked.T, None)
        if problem := self.ranges.problem(picked, self.picks.names):
            notes.append(f"{problem}. Check their units and codes.")
        return given

    def _with_given(self, values: np.ndarray, given: _Given) -> np.ndarray:
        if not self.is_noisy:
            values[given.columns] = np.where(
                np.isnan(given.values), values[given.columns], given.values
            )
        return values

    def _of_outcomes(self, given: _Given) -> Evidence | None:
        return given.evidence and given.evidence.of(slice(len(self.names), None))

    def predict(self, data: Any, notes: list[str]) -> Any:
        given = self._read(data, notes)
        values = self._with_given(self.fitted.values(given.picked, given.evidence), given)
        if self.outcomes:
            for outcome, part in self.outcomes.values(given.picked, self._of_outcomes(given)):
                if outcome.column is not None:
                    values[outcome.column] = _as_column(part, outcome.width)
        return _as_table(data, values, self.names, self.categories, self.origins)

    def predict_interval(self, level: float, data: Any, notes: list[str]) -> tuple[Any, Any]:
        given = self._read(data, notes)
        ends = self.fitted.interval(given.picked, level, given.evidence)
        if self.outcomes:
            found = self.outcomes.interval(given.picked, level, self._of_outcomes(given))
            for outcome, part in found:
                if outcome.column is not None and outcome.width == 1:
                    ends[:, outcome.column] = part[:, 0]
        lower, upper = (
            _as_table(data, self._with_given(x, given), self.names, self.categories, self.origins)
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
        given = self._read(data, notes)
        found = self._outcomes.values(given.picked, self._of_outcomes(given))
        return self._outcome_table(data, [part for _, part in found])

    def predict_outcome_interval(
        self, level: float, data: Any, notes: list[str]
    ) -> tuple[Any, Any]:
        """A chance has no interval, so the columns of a nominal outcome are empty."""
        given = self._read(data, notes)
        rows = len(given.picked)
        parts = [
            np.full((2, len(each.categories or ()), rows), np.nan) if each.is_nominal else x
            for each, x in self._outcomes.interval(given.picked, level, self._of_outcomes(given))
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
