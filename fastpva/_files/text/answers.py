"""Reads a column that is not plainly numbers: answers, numbers kept as text, dates or prose."""

import re
from collections import ChainMap, Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._data.table import Column
from ..bookkeeping import DATES
from ..codes import Code, code_text, is_code
from ..numbers import GAPS, are_ticked_boxes, looks_numeric, to_number, unit_marks
from ..wording import AGREEMENT, NEUTRAL, TRUTH, anchor, answer_key, is_date

FREE_TEXT = "free text or labels"
MOST_ANSWERS = 30
_UNIT = re.compile(r"(?<=\d)\D+$")
# A single letter right after a number is more often part of an id.
_UNIT_WORD = re.compile(r"(?<=\d)(?: [^\W\d]|[^\W\d]{2})\D{0,12}$")
# Fewer amounts with words may be answers such as "5 or more".
_FEWEST_AMOUNTS = 9
_MOST_UNITS = 3


@dataclass(frozen=True)
class Strays:
    """Text where a number or a listed answer should be."""

    # The first row that has each.
    rows: dict[str, int]
    among: str
    numbers: list[float] = field(default_factory=list)
    # Whether the listed answers are even in number, so that a stray may stand between them.
    lacks_middle: bool = False


class TextColumn:
    """A column as its distinct answers, so that each is looked at once."""

    def __init__(
        self,
        series: Any,
        decimal: str | None,
        missing: Collection[Code] = (),
        never_gaps: Collection[str] = (),
        value_labels: Mapping[float, str] | None = None,
    ) -> None:
        self._codes, distinct = series.factorize()
        self._decimal = "." if series.dtype.kind in "iuf" else decimal
        self._cells = [code_text(x) if isinstance(x, float) else str(x).strip() for x in distinct]
        gaps = {answer_key(gap) for gap in missing if isinstance(gap, str)}
        self.counts = Counter[str]()
        self.numbers = dict[str, float | None]()
        for k, count in enumerate(np.bincount(self._codes + 1)[1:].tolist()):
            cell = self._cells[k]
            number = to_number(cell, self._decimal)
            if value_labels and number is not None:
                cell = self._cells[k] = " ".join(value_labels.get(number, cell).split())
            is_gap = (cell in GAPS and cell not in never_gaps) or is_code(number, missing)
            if not (is_gap or (gaps and answer_key(cell) in gaps)):
                self.counts[cell] += count
                self.numbers[cell] = number
        self.labels = list(self.counts)
        self.words = [label for label in self.labels if self.numbers[label] is None]
        # The answers such as "Very much - 5" that were read as their numbers.
        self.anchors: dict[str, float] = {}
        # The amounts under each unit, where there is more than one. "" stands for none.
        self.by_unit: dict[str, dict[str, float]] = {}

    def column(self, values: Sequence[float | None]) -> Column:
        value_of = dict(zip(self.labels, values, strict=True))
        lookup = np.array([*(value_of.get(cell, np.nan) for cell in self._cells), np.nan], float)
        return Column(lookup[self._codes])

    def on_scale(self, order: Sequence[str], ordered: bool = True) -> Column | Strays:
        place = {answer_key(level): k for k, level in enumerate(order)}
        if lacking := [label for label in self.labels if answer_key(label) not in place]:
            strays = self._strays(lacking, "ordered answers" if ordered else "listed answers")
            has_neutral = not NEUTRAL.isdisjoint(map(answer_key, self.labels))
            return replace(strays, lacks_middle=len(order) % 2 == 0 and not has_neutral)
        values = self.column([place[answer_key(label)] for label in self.labels]).values
        return Column(values, list(order), ordered)

    def as_categories(self) -> Column | Strays:
        distinct = {answer_key(label): label for label in reversed(self.labels)}
        return self.on_scale([distinct[key] for key in sorted(distinct)], ordered=False)

    def best_scale(self, scales: Sequence[Sequence[str]]) -> Sequence[str] | None:
        """The shortest of those that have most of the answers."""
        if not scales or len(self.labels) > 2 * max(map(len, scales)):
            return None
        keys = set(map(answer_key, self.labels))
        scales = sorted(scales, key=len)
        lacking = [len(keys.difference(map(answer_key, scale))) for scale in scales]
        best = int(np.argmin(lacking))
        return scales[best] if 2 * lacking[best] < len(keys) else None

    def marks(self) -> dict[str, str]:
        """An example of each way in which amounts are written: plain, in % or in a currency."""
        return {unit_marks(x): x for x in self.labels if self.numbers[x] not in (None, 0)}

    def _strays(self, values: list[str], among: str) -> Strays:
        codes, firsts = np.unique(self._codes, return_index=True)
        row_of = {self._cells[k]: int(row) for k, row in zip(codes, firsts, strict=True) if k >= 0}
        numbers = sorted({x for x in self.numbers.values() if x is not None})
        return Strays({value: row_of[value] for value in values}, among, numbers)

    def _without_unit(self) -> list[float | None] | None:
        """The numbers in answers such as "170 cm", if all have the same unit."""
        unit = _UNIT.search(self.labels[0][-20:])
        if unit is None or not all(label.endswith(unit[0]) for label in self.labels):
            return None
        amounts = [to_number(label.removesuffix(unit[0]), self._decimal) for label in self.labels]
        return None if None in amounts else amounts

    def _in_several_units(self) -> dict[str, dict[str, float]]:
        """Amounts such as "70 kg" beside "150 lb", or beside a plain 70."""
        found: dict[str, dict[str, float]] = {}
        for label in self.labels if len(self.words) >= _FEWEST_AMOUNTS else ():
            unit = each[0] if (each := _UNIT_WORD.search(label[-20:])) else ""
            amount = to_number(label.removesuffix(unit), self._decimal)
            if amount is None:
                return {}
            found.setdefault(unit.strip(), {})[label] = amount
        return found if len(found) <= _MOST_UNITS else {}

    def _find_anchors(self) -> dict[str, float]:
        """Each number must have words of its own, which "Site - 1" and "Site - 2" do not."""
        plain = [x for x in self.numbers.values() if x is not None]
        found = {}
        for label in self.words[:MOST_ANSWERS]:
            if (parts := anchor(label)) is None and len(plain) > 1:
                # With nothing but a space after it, a number must continue the scale.
                parts = anchor(label, loosely=True)
                if parts and parts[0] not in (min(plain) - 1, max(plain) + 1):
                    parts = None
            if parts:
                found[label] = parts
        numbers, words = ({parts[k] for parts in found.values()} for k in (0, 1))
        is_scale = len(numbers) == len(words) and 2 * len(found) >= len(self.words)
        return {label: parts[0] for label, parts in found.items()} if is_scale else {}

    def as_numbers(self, missing: Collection[Code] = ()) -> Column | Strays:
        if self.words and all(answer_key(label) in TRUTH for label in self.labels):
            return self.column([TRUTH[answer_key(label)] for label in self.labels])
        if self.words and (amounts := self._without_unit()) is not None:
            return self.column(amounts)
        if by_unit := self._in_several_units():
            self.by_unit = by_unit
            known = ChainMap(*by_unit.values())
            return self.column([known[label] for label in self.labels])
        self.anchors = self._find_anchors()
        if strays := [word for word in self.words if word not in self.anchors]:
            return self._strays(strays, "numbers")
        values = [self.anchors.get(label, self.numbers[label]) for label in self.labels]
        return self.column([None if is_code(x, missing) else x for x in values])

    def guess(
        self, scales: Sequence[Sequence[str]], missing: Collection[Code], any_categories: bool
    ) -> Column | Strays | str:
        """The column, or the values that stop it being read, or the reason to leave it out."""
        total = self.counts.total()
        if self.words and (scale := self.best_scale(scales) or self.best_scale([AGREEMENT])):
            return self.on_scale(scale)
        if are_ticked_boxes(self.labels) and not any_categories:
            return "several ticked answers in one cell"
        if 2 * sum(self.counts[word] for word in self.words if is_date(word)) > total:
            return DATES
        if isinstance(found := self.as_numbers(missing), Column):
            return found
        numeric = [label for label in self.labels if label in self.anchors or looks_numeric(label)]
        others = len(self.labels) - len(numeric)
        has_few_words = len(numeric) >= max(others, 2) and others <= 3
        if has_few_words or 2 * sum(self.counts[label] for label in numeric) > total:
            return found
        count = len({" ".join(label.casefold().split()) for label in self.labels})
        if count > 2 and (count > MOST_ANSWERS or 2 * count > total) and not any_categories:
            return FREE_TEXT
        return self.as_categories()


def close_up_agreement(columns: Mapping[str, Column]) -> dict[str, Column]:
    """The agreement items, coded in even steps over the answers that this file offered.

    The scale is symmetric, so an answer was offered if its opposite was chosen.
    """
    items = {name: c.values for name, c in columns.items() if c.categories == list(AGREEMENT)}
    seen = {k for k in range(len(AGREEMENT)) if any((x == k).any() for x in items.values())}
    used = sorted(seen | {len(AGREEMENT) - 1 - k for k in seen if AGREEMENT[k] not in NEUTRAL})
    order = [AGREEMENT[k] for k in used]
    return {
        name: Column(np.where(x == x, np.searchsorted(used, x), np.nan), order, ordered=True)
        for name, x in items.items()
    }
