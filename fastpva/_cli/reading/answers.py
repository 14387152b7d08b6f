"""Reads a column that is not plainly numbers: answers, numbers kept as text, dates or prose."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.table import Column
from ..._errors import counted, listed
from .bookkeeping import DATES
from .numbers import GAPS, looks_numeric, to_number
from .sheet import Sheet

_MOST_ANSWERS = 30
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{1,2}:\d\d\b|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}\b"
    r"|[A-Za-z]{3,9}\.? \d{1,2}, \d{4}"
)
_UNIT = re.compile(r"(?<=\d)\D+$")
# The one scale whose wording leaves no doubt about its order.
AGREEMENT = (
    "strongly disagree", "disagree", "somewhat disagree", "neither agree nor disagree", "neutral",
    "somewhat agree", "agree", "strongly agree",
)  # fmt: skip


@dataclass(frozen=True)
class Stray:
    """Text where a number or a listed answer should be."""

    column: str
    value: str
    row: int
    among: str


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def _on_scale(
    labels: list[str], scales: Sequence[Sequence[str]]
) -> tuple[list[str], list[str]] | None:
    """The scale that has most of the labels, and the labels that it lacks."""
    known = [set(map(_key, scale)) for scale in scales]
    lacking = [[label for label in labels if _key(label) not in keys] for keys in known]
    best = min(range(len(scales)), key=lambda k: len(lacking[k]), default=None)
    if best is None or 2 * len(lacking[best]) >= len(labels):
        return None
    return list(scales[best]), lacking[best]


def _without_unit(labels: list[str], decimal: str | None) -> list[float | None] | None:
    """The numbers in labels such as "170 cm", if all have the same unit."""
    unit = _UNIT.search(labels[0][-20:])
    if unit is None or not all(label.endswith(unit[0]) for label in labels):
        return None
    amounts = [to_number(label.removesuffix(unit[0]), decimal) for label in labels]
    return None if None in amounts else amounts


def read_answers(
    series: Any, decimal: str | None, missing: set[str | float], scales: Sequence[Sequence[str]]
) -> Column | str | list[Stray]:
    """The column, or the reason to leave it out, or the values that stop it being read."""
    if series.dtype.kind in "mM":
        return DATES
    try:
        codes, distinct = series.factorize()
    except TypeError:
        return "lists or records"
    cells = [str(value).strip() for value in distinct]
    gaps = (GAPS - {level for scale in scales for level in scale}) | missing
    numbers = {cell: to_number(cell, decimal) for cell in cells if cell not in gaps}
    counts = Counter[str]()
    for cell, count in zip(cells, np.bincount(codes + 1)[1:].tolist(), strict=True):
        if cell in numbers and numbers[cell] not in missing:
            counts[cell] += count
    labels, total = list(counts), counts.total()

    def column(values: Sequence[Any], categories: list[str] | None, ordered: bool) -> Column:
        value_of = dict(zip(labels, values, strict=True))
        lookup = np.array([*(value_of.get(cell, np.nan) for cell in cells), np.nan], float)
        return Column(lookup[codes], categories, ordered)

    def categorical(order: Sequence[str], ordered: bool) -> Column:
        place = {_key(level): k for k, level in enumerate(order)}
        return column([place[_key(label)] for label in labels], list(order), ordered)

    def strays(values: list[str], among: str) -> list[Stray]:
        rows = [int((codes == cells.index(value)).argmax()) for value in values[:10]]
        return [Stray(series.name, v, row, among) for v, row in zip(values, rows, strict=False)]

    if getattr(series.dtype, "ordered", False):
        return categorical([str(level).strip() for level in series.dtype.categories], True)
    words = [label for label in labels if numbers[label] is None]
    if not words:
        return column([numbers[label] for label in labels], None, False)
    if found := _on_scale(labels, scales) or _on_scale(labels, [AGREEMENT]):
        return strays(found[1], "ordered answers") if found[1] else categorical(found[0], True)
    if 2 * sum(counts[label] for label in words if _DATE.match(label)) > total:
        return DATES
    if (amounts := _without_unit(labels, decimal)) is not None:
        return column(amounts, None, False)
    numeric = [label for label in labels if looks_numeric(label)]
    few_words = (
        len(numeric) >= max(len(labels) - len(numeric), 2) and len(labels) <= len(numeric) + 3
    )
    if few_words or 2 * sum(counts[label] for label in numeric) > total:
        return strays(words, "numbers")
    answers = sorted({_key(label): label for label in reversed(labels)}.values(), key=_key)
    if len(answers) > 2 and (len(answers) > _MOST_ANSWERS or 2 * len(answers) > total):
        return "free text or labels"
    return categorical(answers, False)


def close_up_agreement(columns: dict[str, Column]) -> dict[str, Column]:
    """The agreement items, coded in even steps over the answers that this file uses."""
    items = {name: c.values for name, c in columns.items() if c.categories == list(AGREEMENT)}
    used = [k for k in range(len(AGREEMENT)) if any((x == k).any() for x in items.values())]
    order = [AGREEMENT[k] for k in used]
    return {
        name: Column(np.where(x == x, np.searchsorted(used, x), np.nan), order, ordered=True)
        for name, x in items.items()
    }


def refuse_strays(strays: list[Stray], sheet: Sheet) -> None:
    if not strays:
        return
    first, columns = strays[0], list(dict.fromkeys(stray.column for stray in strays))
    fact = f"column {first.column!r} holds {first.among}, but {sheet.place(first.row)} has "
    fact += repr(first.value[:60])
    if len(columns) > 1:
        fact += f" ({counted(len(columns), 'column')} have such values)"
    codes = list(dict.fromkeys(s.value for s in strays if not looks_numeric(s.value)))[:8]
    if first.among == "numbers" and looks_numeric(first.value):
        advice = "Say which mark is the decimal one, with --decimal , or --decimal ."
    else:
        advice = (
            f"If that marks a missing answer, add --missing-codes {shlex.join(codes)}. If it is "
            "an answer, give all the answers in order with --levels"
        )
    if len(columns) > 1 and sheet.is_grid:
        in_row = {stray.column for stray in strays if stray.row == first.row}
        if 2 * len(in_row) > len(columns) and len(in_row) > 1:
            line = sheet.frame.index[first.row]
            advice = (
                f"If that {sheet.row_word} names the columns, add --header {line}; if it is not "
                f"data, --skip-lines {line}. {advice}"
            )
    raise ValueError(f"{fact}. {advice}; or use --drop {shlex.join(columns[:10])}")


def refuse_unordered_items(unordered: dict[str, list[str]]) -> None:
    """Columns that share their answers are a questionnaire's items, too many to leave out."""
    uses = Counter(_key(answer) for answers in unordered.values() for answer in answers)
    items = [
        name
        for name, answers in unordered.items()
        if 2 * sum(uses[_key(answer)] > 1 for answer in answers) > len(answers)
    ]
    if items:
        answers = max((unordered[name] for name in items), key=len)
        raise ValueError(
            f"{counted(len(items), 'column')} hold text answers in no known order "
            f"({listed(items)}). Put these in order from lowest to highest, and add them as "
            f"--levels {shlex.join(answers)}. Repeat --levels for each scale. Give answers that "
            "are on none to --missing-codes, or the columns to --drop"
        )
