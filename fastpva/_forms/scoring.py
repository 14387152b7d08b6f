"""Turns answers into scale scores. It is all that a saved form needs in order to score."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.containers import table_like
from .._data.schema import Schema
from .._errors import InputError, Remedy, counted, listed
from .._tolerances import ANSWERED_ROUNDING


def prorated(answers: np.ndarray, ranges: np.ndarray | None, min_answered: float) -> np.ndarray:
    """Each row's sum, or NaN if it has too few answers.

    A gap lies as far along its item's range as the row's answers do along theirs. Without
    `ranges`, which are [item, 2], or if they are all one, it lies at their mean.
    """
    is_gap = np.isnan(answers)
    answered = (~is_gap).sum(axis=1)
    count = answers.shape[1]
    enough = (answered > 0) & (answered >= (min_answered - ANSWERED_ROUNDING) * count)
    sums = np.nansum(answers, axis=1)
    if ranges is None or (ranges == ranges[:1]).all():
        return sums * count / np.where(enough, answered, np.nan)
    lowest = ranges[:, 0]
    spans = ranges[:, 1] - ranges[:, 0]
    room = ~is_gap @ spans
    along = (sums - ~is_gap @ lowest) / np.where(room > 0, room, np.inf)
    return np.where(enough, sums + is_gap @ lowest + along * (is_gap @ spans), np.nan)


def unscored_note(scores: dict[Hashable, np.ndarray]) -> list[str]:
    unscored = np.isnan(list(scores.values()))
    if not unscored.any():
        return []
    scales = [scale for scale, rows in zip(scores, unscored, strict=True) if rows.any()]
    return [
        f"Too few answers for a score in {unscored.any(axis=0).sum():,} of "
        f"{counted(unscored.shape[1], 'row')}, on one or more of {listed(scales)}."
    ]


def read_answers(schema: Schema, data: Any, values: Mapping[int, list[float]]) -> np.ndarray:
    """[row, item]. `values` has what each answer of an item in words counts."""
    answers = schema.read(data, np.zeros(len(schema.names), bool))
    for j, own in values.items():
        given = ~np.isnan(answers[:, j])
        answers[given, j] = np.array(own)[answers[given, j].astype(int)]
    return answers


@dataclass(frozen=True)
class Scoring:
    """It holds plain values, and no rows of the data.

    Attributes
    ----------
    schema : Schema
        The items that are read, each once, with the categories of those answered in words.
    values : dict
        For each of those in words, by its place, what its answers count.
    lowest, highest : list of float
        For each of those items, the ends of its answer range.
    stated : list of bool
        For each of them, whether the caller gave that range.
    whole : list of bool
        For each of them, whether its answers are whole numbers, with none between.
    scales : list
        The names of the scales.
    members : list of list of int
        For each scale, the places of its items in `schema.names`.
    reversed : list of list of bool
        For each scale, which of its items are reflected.
    min_answered : float
        The share of a scale's items that a row must answer to get a score.
    prorating : str
        "range" or "mean": where a gap is taken to lie.
    """

    schema: Schema
    values: dict[int, list[float]]
    lowest: list[float]
    highest: list[float]
    stated: list[bool]
    whole: list[bool]
    scales: list[Hashable]
    members: list[list[int]]
    reversed: list[list[bool]]
    min_answered: float
    prorating: str = "range"

    @property
    def range_of_item(self) -> dict[Hashable, tuple[float, float]]:
        ends = zip(self.lowest, self.highest, strict=True)
        return dict(zip(self.schema.names, ends, strict=True))

    def ranges(self, scale: int) -> np.ndarray:
        """[item, 2], for one scale's items."""
        return np.column_stack([self.lowest, self.highest])[self.members[scale]]

    def keyed(self, answers: np.ndarray, scale: int) -> np.ndarray:
        """One scale's columns of the answers, with the reversed ones reflected."""
        members = self.members[scale]
        own = answers[:, members]
        ends = np.add(self.lowest, self.highest)[members]
        return np.where(self.reversed[scale], ends - own, own)

    def refuse_outside(self, answers: np.ndarray) -> None:
        outside = (answers < self.lowest) | (answers > self.highest)
        if (found := np.flatnonzero(outside.any(axis=0))).size:
            j, names = found[0], [self.schema.names[j] for j in found]
            problem = (
                f"answers outside the {'stated' if self.stated[j] else 'answer'} range in "
                f"{listed(names)} ({names[0]!r} has {answers[outside[:, j], j][0]:g}, and its "
                f"range is {self.lowest[j]:g} to {self.highest[j]:g})"
            )
            raise InputError(problem, Remedy.AS_CODE_OR_RANGE)
        between = (np.floor(answers) < answers) & self.whole
        if (found := np.flatnonzero(between.any(axis=0))).size:
            j = found[0]
            raise ValueError(
                f"{self.schema.names[j]!r} has {answers[between[:, j], j][0]:g}, but its answers "
                "are whole numbers. Correct that value or make it a gap, which is then prorated"
            )

    def only(self, picks: list[list[int]]) -> "Scoring":
        """With each scale cut to the items at these places in it."""
        members = [[own[k] for k in kept] for own, kept in zip(self.members, picks, strict=True)]
        used = list(dict.fromkeys(j for own in members for j in own))
        schema = self.schema
        place = {j: k for k, j in enumerate(used)}
        return replace(
            self,
            schema=replace(
                schema,
                names=[schema.names[j] for j in used],
                categories={place[j]: schema.categories[j] for j in used if j in schema.categories},
                positions=[schema.positions[j] for j in used],
            ),
            values={place[j]: self.values[j] for j in used if j in self.values},
            lowest=[self.lowest[j] for j in used],
            highest=[self.highest[j] for j in used],
            stated=[self.stated[j] for j in used],
            whole=[self.whole[j] for j in used],
            members=[[place[j] for j in own] for own in members],
            reversed=[
                [own[k] for k in kept] for own, kept in zip(self.reversed, picks, strict=True)
            ],
        )

    def score(self, data: Any, notes: list[str]) -> Any:
        """The same kind of table as `data`. What a caller should know is added to `notes`."""
        answers = read_answers(self.schema, data, self.values)
        self.refuse_outside(answers)
        scores = {}
        for k, scale in enumerate(self.scales):
            ranges = self.ranges(k) if self.prorating == "range" else None
            scores[scale] = prorated(self.keyed(answers, k), ranges, self.min_answered)
        notes += unscored_note(scores)
        table = table_like(data, scores)
        return np.column_stack(list(scores.values())) if table is None else table
