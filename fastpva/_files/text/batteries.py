"""Reads a later file through the answers that an earlier one had.

A *battery* is the columns that share a set of answers. A codebook that an earlier result kept has
each column's set. A new answer is matched by its label where both files have labels, by its place
where the user lists the answers, and otherwise as the number that it is. Anything else stops.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..._errors import listed
from ..._tolerances import LONGEST_SCALE
from ..codebook import Entry
from ..codes import Code, Codes, code_text, is_code
from ..doubts import Answer, Doubt, DoubtError, which
from ..numbers import GAPS, looks_numeric, to_number
from ..options import ReadOptions
from ..sheet import Sheet
from ..wording import TRUTH, anchor, answer_key, label_key, means_no_answer
from .text_doubts import word_doubt

# With fewer uses of a code, a battery's far end can go unused by chance.
_FEWEST_USES = 20


@dataclass(frozen=True)
class Cell:
    """One of a column's distinct values."""

    text: str
    number: float | None
    label: str | None


@dataclass(frozen=True)
class Battery:
    # In order: words, or numbers.
    answers: tuple[Code, ...]
    # By the key of a label, the answer that it stands for, or a missing code.
    meanings: tuple[tuple[str, Code], ...]
    is_worded: bool

    @classmethod
    def of(cls, entry: Entry) -> "Battery | None":
        """None for a measurement."""
        if entry.levels:
            return cls(entry.levels, tuple((answer_key(x), x) for x in entry.levels), True)
        low = entry.lowest
        high = entry.highest
        answers = ()
        if low is not None and high is not None and not low % 1 and high - low <= LONGEST_SCALE:
            answers = tuple(np.arange(low, high + 1).tolist())
        meanings = tuple((label_key(x), code) for code, x in entry.label_of_code.items())
        return cls(answers, meanings, False) if answers or meanings else None

    def has_codes_of(self, labels: Mapping[float, str]) -> bool:
        """Whether no label of a new file has moved to another number."""
        known = dict(self.meanings)
        pairs = ((label_key(label), code) for code, label in labels.items())
        return all(key not in known or (key, code) in self.meanings for key, code in pairs)

    def answer(self, cell: Cell, has_same_codes: bool) -> Code | None:
        """What the cell stands for, or None if that is not known."""
        if self.is_worded:
            known = dict(self.meanings)
            return known.get(answer_key(cell.label or cell.text), known.get(answer_key(cell.text)))
        if cell.label is None:
            return cell.number if has_same_codes else None
        codes = [code for key, code in self.meanings if key == label_key(cell.label)]
        if len(codes) == 1:
            return codes[0]
        # A label that the first file lacked, or that several of its codes share.
        is_taken = not codes and any(code == cell.number for _, code in self.meanings)
        return cell.number if has_same_codes and not is_taken else None


def cell_of(value: Any, labels: Mapping[float, str], decimal: str | None) -> Cell:
    is_number = isinstance(value, int | float)
    text = code_text(float(value)) if is_number else str(value).strip()
    number = float(value) if is_number else to_number(text, decimal)
    if number is not None:
        return Cell(text, number, labels.get(number))
    if (truth := TRUTH.get(answer_key(text))) is not None:
        return Cell(text, truth, None)
    return Cell(text, parts[0] if (parts := anchor(text)) else None, text)


def _replaced(series: Any, codes: np.ndarray, values: Sequence[Any]) -> Any:
    """The series with each of its distinct values, by their `codes`, replaced. None is a gap."""
    is_text = any(isinstance(value, str) for value in values)
    lookup = np.array([*values, None], object if is_text else float)
    return type(series)(lookup[codes], index=series.index, name=series.name, dtype=lookup.dtype)


def with_same_as(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With each text that the user has explained replaced by what it means."""
    remembered = [pair for entry in options.codebook.entries for pair in entry.same_as]
    pairs = (pair.rpartition("=") for pair in [*remembered, *options.same_as])
    if not (meant := {answer_key(written): meaning.strip() for written, _, meaning in pairs}):
        return sheet
    frame = sheet.frame.copy(deep=False)
    for name in [name for name, kind in frame.dtypes.items() if kind.kind == "O"]:
        codes, distinct = frame[name].astype("string").factorize()
        texts = distinct.tolist()
        if (found := [meant.get(answer_key(text), text) for text in texts]) != texts:
            frame[name] = _replaced(frame[name], codes, found)
    labels = {
        name: {code: meant.get(answer_key(label), label) for code, label in own.items()}
        for name, own in sheet.value_labels.items()
    }
    return replace(sheet, frame=frame, value_labels=labels)


def _is_gap(cell: Cell, missing: Collection[Code]) -> bool:
    words = {answer_key(code) for code in missing if isinstance(code, str)}
    is_marked = cell.text in GAPS or answer_key(cell.label or cell.text) in words
    return is_marked or is_code(cell.number, missing)


def _by_place(cells: list[Cell], battery: Battery, options: ReadOptions) -> dict[str, Code]:
    """By the key of each answer that the user lists for these cells, what it stands for."""
    known = {answer_key(code_text(answer)) for answer in battery.answers}
    known_words = known if battery.is_worded else {key for key, _ in battery.meanings}
    fitting = []
    for scale in options.levels:
        keys = [*map(answer_key, scale)]
        covered = [x for x in cells if {answer_key(x.text), answer_key(x.label or "")} & {*keys}]
        if 2 * len(covered) > len(cells) and not {*keys} <= known_words:
            if len(keys) == len(battery.answers):
                return dict(zip(keys, battery.answers, strict=True))
            fitting.append(scale)
    if fitting and battery.answers:
        raise ValueError(
            f"{options.spell('levels')} lists {len(fitting[0])} answers, but needs one for each "
            f"of the earlier ones: {listed([*map(code_text, battery.answers)], 20)}"
        )
    return {}


def _recoded(
    sheet: Sheet, entry: Entry, battery: Battery, codes: Codes, options: ReadOptions
) -> tuple[Any, list[Cell]]:
    """The column in the earlier file's terms, and its cells that are unknown to those."""
    series = sheet.frame[entry.column]
    labels = sheet.value_labels.get(entry.column, {})
    places, distinct = series.factorize()
    cells = [cell_of(value, labels, sheet.decimal) for value in distinct.tolist()]
    missing = codes.missing(entry.column)
    flagged = codes.flagged(entry.column)
    answered = [cell for cell in cells if not _is_gap(cell, flagged)]
    listed_as = _by_place(answered, battery, options)
    anchored = {x.number: x.label for x in cells if x.number is not None and x.label}
    has_same_codes = not listed_as and battery.has_codes_of(labels | anchored)

    def is_gap(cell: Cell) -> bool:
        """The earlier file's missing code may be an answer here, if it has a label of its own."""
        is_word = cell.label is not None and not means_no_answer(cell.label)
        return _is_gap(replace(cell, number=None) if is_word else cell, missing)

    values: list[Code | None] = []
    unknown = []
    for cell in cells:
        found = listed_as.get(answer_key(cell.label or ""), listed_as.get(answer_key(cell.text)))
        is_known = label_key(cell.label or cell.text) in dict(battery.meanings)
        if found is None and (is_known or not (is_gap(cell) or _is_gap(cell, flagged))):
            found = battery.answer(cell, has_same_codes)
            is_no_answer = not is_known and means_no_answer(cell.label or "")
            if found is None or is_no_answer or (not is_known and is_code(cell.number, missing)):
                unknown.append(cell)
        values.append(found)
    return _replaced(series, places, values), unknown


def _other_answers(problem: str, columns: list[str], options: ReadOptions) -> Doubt:
    otherwise = (
        f"Give this file's answers to {options.spell('levels')}, one for each of the earlier "
        "answers and in the order of those"
    )
    return Doubt("Other answers", problem, {}, otherwise, tuple(columns))


def left_behind(entries: Sequence[Entry], labels: Mapping[str, Mapping[float, str]]) -> list[str]:
    """The columns that cannot be matched by label, in a battery whose codes have changed."""
    moved = set()
    unmatched = []
    for entry in entries:
        if (battery := Battery.of(entry)) is None or battery.is_worded or not battery.answers:
            continue
        if not (battery.meanings and labels.get(entry.column)):
            unmatched.append((entry.column, battery.answers))
        elif not battery.has_codes_of(labels[entry.column]):
            moved.add(battery.answers)
    return [name for name, answers in unmatched if answers in moved]


def _shifted(sheet: Sheet, entries: Sequence[Entry]) -> list[str]:
    """Bare numbers that use a missing code beside one end as freely as they shun the other end."""
    by_ends: dict[tuple[float, float], list[str]] = {}
    for entry in entries:
        is_bare = sheet.frame[entry.column].dtype.kind in "iuf"
        if entry.lowest is None or entry.highest is None or entry.column in sheet.value_labels:
            continue
        for code, far in (entry.lowest - 1, entry.highest), (entry.highest + 1, entry.lowest):
            if is_bare and code_text(code) in entry.missing:
                by_ends.setdefault((code, far), []).append(entry.column)
    return [
        name
        for (code, far), names in by_ends.items()
        if (values := sheet.frame[names].to_numpy(float)).size
        and (values == code).sum() >= _FEWEST_USES
        and not (values == far).any()
        for name in names
    ]


def _doubts(
    battery: Battery, unknown: dict[str, list[Cell]], names: list[str], options: ReadOptions
) -> list[Doubt]:
    """The columns' evidence is pooled: a word or two are strays, and more are another set."""
    cells = {cell.label or cell.text: cell for own in unknown.values() for cell in own}
    answers = listed([*map(code_text, battery.answers)], 20)
    expected = f"the earlier answers ({answers})" if battery.answers else "the earlier labels"
    strange = {text: cell for text, cell in cells.items() if not means_no_answer(text)}
    is_another_set = len(strange) > 1 and 2 * len(strange) >= len(battery.answers)
    if moved := [text for text, x in cells.items() if not x.label and x.number in battery.answers]:
        problem = f"the labels of {which(list(unknown))} have moved, and {listed(moved)} have none"
        return [_other_answers(problem, list(unknown), options)]
    doubts = []
    for text in [text for text in cells if not (is_another_set and text in strange)]:
        where = [name for name, own in unknown.items() if text in {x.label or x.text for x in own}]
        problem = f"{text[:60]!r} in {which(where)} is not among {expected}"
        doubts.append(word_doubt(text, problem, where, names, options))
    if not is_another_set:
        return doubts
    order = sorted(strange, key=lambda text: (strange[text].number or 0, text))
    choices: tuple[dict[str, Answer], ...] = ()
    if len(order) == len(battery.answers) and all(x.number is not None for x in strange.values()):
        choices = {"levels": [order]}, {"levels": [order[::-1]]}
    problem = f"{which(list(unknown))} hold {listed(order, 20)}, which are not among {expected}"
    return [*doubts, replace(_other_answers(problem, list(unknown), options), choices=choices)]


def _holds_amounts(series: Any, sheet: Sheet) -> bool:
    cells = [cell_of(value, {}, sheet.decimal) for value in series.dropna().unique().tolist()]
    is_marked = any(cell.number is None and looks_numeric(cell.text) for cell in cells)
    return is_marked or all(cell.label and cell.text[:1].isdigit() for cell in cells)


def in_earlier_terms(sheet: Sheet, codes: Codes, options: ReadOptions) -> Sheet:
    if not options.codebook.is_complete:
        return sheet
    frame = sheet.frame.copy(deep=False)
    labels = dict(sheet.value_labels)
    unknown: dict[Battery, dict[str, list[Cell]]] = {}
    entries = [x for x in options.codebook.entries if x.role == "variable" and x.column in frame]
    if not options.levels and (found := left_behind(entries, labels)):
        problem = f"{which(found)} cannot be matched by label, and like items have other codes now"
        raise DoubtError([_other_answers(problem, found, options)])
    if not options.levels and (found := _shifted(sheet, entries)):
        problem = f"{which(found)} seem shifted by one, onto a missing code of the earlier file"
        raise DoubtError([_other_answers(problem, found, options)])
    for entry in entries:
        name = entry.column
        battery = Battery.of(entry)
        if battery is None:
            continue
        is_bare = frame[name].dtype.kind in "biuf" and name not in labels
        # Numbers with a unit or another decimal mark are left to the reader of text.
        is_text = frame[name].dtype.kind == "O"
        is_amount = is_text and not battery.meanings and _holds_amounts(frame[name], sheet)
        if battery.is_worded or options.levels or not (is_bare or is_amount):
            frame[name], cells = _recoded(sheet, entry, battery, codes, options)
            if cells:
                unknown.setdefault(battery, {})[name] = cells
        labels[name] = entry.label_of_code
    names = frame.columns.tolist()
    if doubts := [x for each in unknown.items() for x in _doubts(*each, names, options)]:
        raise DoubtError(doubts)
    return replace(sheet, frame=frame, value_labels={k: x for k, x in labels.items() if x})


def recode_by_label(column: np.ndarray, labels: Mapping[float, str], entry: Entry) -> None:
    """Give a column that has been read already the earlier file's codes, in place."""
    battery = cast(Battery, Battery.of(entry))
    seen = ~np.isnan(column)
    distinct, places = np.unique(column[seen], return_inverse=True)
    cells = [cell_of(value, labels, ".") for value in distinct.tolist()]
    codes = [battery.answer(cell, battery.has_codes_of(labels)) for cell in cells]
    if unknown := [x.label or x.text for x, code in zip(cells, codes, strict=True) if code is None]:
        raise ValueError(
            f"column {entry.column!r} has answers that the first file lacked: {listed(unknown)}. "
            "Give this result's codebook to read, which shows how to match them"
        )
    column[seen] = np.array(codes, float)[places]
