"""Reads the items that a key names: what their answers count as, and their answer ranges."""

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.columns import ColumnSet, read_columns
from .._data.containers import read_table
from .._data.labels import as_numbers
from .._data.names import find_columns
from .._data.schema import Schema
from .._data.table import Table, columns_at, is_labelled, is_rating
from .._errors import InputError, OptionValueError, Remedy, listed
from .._files.codebook import Entry
from .._files.dataset import Dataset
from .._options import ShortFormOptions
from .._scoring.neighbours import blocks_note, in_blocks
from .key import Key, read_key
from .ranges import answer_ranges, stated_ranges
from .scoring import Scoring, read_answers

_NO_THEN_YES = [
    pair.split("/")
    for pair in (
        *("no/yes", "n/y", "false/true", "unchecked/checked", "nein/ja", "nee/ja", "nej/ja"),
        *("non/oui", "no/sí", "no/si", "no/sì", "não/sim"),
    )
]


@dataclass(frozen=True)
class Answers:
    """The key's items in the rows that are used, and the way to score the full form."""

    columns: ColumnSet
    scoring: Scoring
    # Of all the caller's columns.
    names: list[Hashable]
    constant: list[Hashable]
    notes: list[str]


def _keyed_table(data: Any, given: Any, layer: str | None) -> tuple[Table, Key, list[Hashable]]:
    """The key's columns, and the names of all. Others are not read, so they may be anything."""
    names = list(data) if isinstance(data, Mapping) else None
    if names is None and not isinstance(data, np.ndarray | list | tuple):
        from .._data.frames import frame_names, only_columns

        names = frame_names(data)
    if names is None:
        table = read_table(data, True, layer)
        left_out = data.left_out if hasattr(type(data), "__fastpva_table__") else {}
        key = read_key(given, table.names, left_out)
        return columns_at(table, key.positions), key, table.names
    key = read_key(given, names, {})
    wanted = [names[j] for j in key.positions]
    if isinstance(data, Mapping):
        return read_table({name: data[name] for name in wanted}, layer=layer), key, names
    return read_table(only_columns(data, set(wanted)), layer=layer), key, names


def _is_within(labels: list[Any], longer: list[Any]) -> bool:
    return labels == [label for label in longer if label in labels]


def _has_no_order(labels: list[Any]) -> bool:
    """Of undeclared categories, which are sorted. That would put "agree" below "disagree"."""
    words = [str(label).casefold() for label in labels]
    return as_numbers(labels) is None and not any(_is_within(words, x) for x in _NO_THEN_YES)


def _worded(table: Table, key: Key) -> dict[int, list[Any]]:
    """The categories of the items that are answered in text."""
    worded = {
        j: labels
        for j, labels in table.categories.items()
        if not (all(isinstance(x, numbers.Real) for x in labels) and _are_rising_numbers(labels))
    }
    for j in table.unordered & worded.keys():
        if as_numbers(worded[j]) is not None:
            worded[j] = sorted(worded[j], key=float)
        elif [str(label).casefold() for label in worded[j][::-1]] in _NO_THEN_YES:
            worded[j] = worded[j][::-1]
    if unordered := [
        j for j in sorted(table.unordered & worded.keys()) if _has_no_order(worded[j])
    ]:
        problem = (
            f"a sum needs answers in order, but there is text such as "
            f"{listed(worded[unordered[0]], 3)} in {listed([table.names[j] for j in unordered])}"
        )
        raise InputError(problem, Remedy.AS_ORDERED)
    # An answer that nobody gave to one item must not move that item's other answers.
    for members in key.members:
        own = [j for j in members.tolist() if j in worded]
        longest = max((worded[j] for j in own), key=len, default=[])
        worded |= {j: longest for j in own if _is_within(worded[j], longest)}
    return worded


def _are_rising_numbers(labels: list[Any]) -> bool:
    """Numbers in another order are only the names of the answers."""
    numbers = as_numbers(labels)
    return numbers is not None and bool((np.diff(numbers) > 0).all())


def _counted(labels: list[Any], first: float) -> list[float]:
    """What each answer counts. `first` is the lowest end of a stated range, or NaN."""
    if _are_rising_numbers(labels):
        return [*map(float, labels)]
    if np.isnan(first):
        first = 0 if [str(label).casefold() for label in labels] in _NO_THEN_YES else 1
    return (first + np.arange(len(labels), dtype=float)).tolist()


def _check_categories(
    worded: dict[int, list[Any]], stated: np.ndarray, names: list[Hashable]
) -> None:
    for j, labels in worded.items():
        lowest, highest = stated[j]
        if not _are_rising_numbers(labels) and abs(highest - lowest + 1 - len(labels)) > 0:
            problem = (
                f"the answer range is {lowest:g} to {highest:g} for {names[j]!r}, which does not "
                f"fit its {len(labels)} categories: {listed(labels, 10)}"
            )
            raise InputError(problem, Remedy.AS_OWN_LEVELS)


def _refuse_unused_steps(
    values: np.ndarray, worded: dict[int, list[Any]], is_stated: np.ndarray, key: Key
) -> None:
    """A file's items may share one list of answers, of which each scale offered only some."""
    for scale, members in zip(key.scales, key.members, strict=True):
        by_labels: dict[tuple[Any, ...], list[int]] = {}
        for j in members.tolist():
            if len(worded.get(j, ())) > 2 and not is_stated[j] and as_numbers(worded[j]) is None:
                by_labels.setdefault(tuple(worded[j]), []).append(j)
        for labels, own in by_labels.items():
            used = np.unique(np.nan_to_num(values[:, own])).astype(int)
            used = used[used > 0]
            steps = range(used[0], used[-1]) if used.size else ()
            if unused := [labels[step - 1] for step in steps if step not in used]:
                problem = (
                    f"nobody answered {listed(unused)} in the scale {scale!r}, so such a step may "
                    "not belong in its sums. If it was offered, state the answer range"
                )
                raise InputError(problem, Remedy.AS_OWN_LEVELS)


def _entries(data: Any, items: list[Hashable]) -> list[Entry]:
    """What a file says of each item. Other data say nothing."""
    known: Mapping[Any, Entry] = data._entries if isinstance(data, Dataset) else {}
    return [known.get(item, Entry(str(item))) for item in items]


def _refuse_unconfirmed(entries: list[Entry], worded: dict[int, list[Any]]) -> None:
    if found := [j for j, entry in enumerate(entries) if not entry.confirmed]:
        problem = (
            f"a sum needs to know which answers were offered, and which is the lowest. That is "
            f"only a guess for {listed([entries[j].column for j in found])}, whose answers are "
            f"{listed(worded.get(found[0], []), 12)}"
        )
        raise InputError(problem, Remedy.AS_OWN_LEVELS)


def _declared_ranges(
    table: Table, counted: dict[int, list[float]], entries: list[Entry]
) -> np.ndarray:
    """[item, 2]: the ends of its ordered categories, or else NaN."""
    ranges = np.full((len(entries), 2), np.nan)
    for j in range(len(entries)):
        is_listed = j in table.categories and j not in table.unordered
        if j in counted and (is_listed or as_numbers(table.categories[j]) is None):
            ranges[j] = counted[j][0], counted[j][-1]
        elif is_listed and table.categories[j]:
            ranges[j] = table.categories[j][0], table.categories[j][-1]
    return ranges


def read_form(data: Any, given: Any, options: ShortFormOptions) -> Answers:
    table, key, names = _keyed_table(data, given, layer := options["layer"])
    rows = {"row_labels": table.row_labels, "labels": table.labels, "by_row": table.by_row}
    items = [names[j] for j in key.positions]
    worded = _worded(table, key)
    schema = Schema(
        "data", items, worded, is_labelled(names), key.positions, len(names), layer=layer
    )
    stated = stated_ranges(options["answer_range"], key, items)
    entries = _entries(data, items)
    is_stated = ~np.isnan(stated[:, 0])
    _refuse_unconfirmed(entries, worded)
    _check_categories(worded, stated, items)
    counted = {j: _counted(labels, stated[j, 0]) for j, labels in worded.items()}
    values = read_answers(schema, table, counted)
    _refuse_unused_steps(values, worded, is_stated, key)
    columns = read_columns(Table(values, items, **rows), {**options, "layer": None})
    declared = _declared_ranges(table, counted, entries)
    if any(entry.value_labels for entry in entries):
        from .labelled import labelled_ranges  # only the result of `read` needs it

        declared = np.fmax(declared, labelled_ranges(entries, columns.source, is_stated, key))
    is_read = isinstance(data, Dataset)
    ranges, range_notes = answer_ranges(columns.source, stated, declared, key, items, is_read)
    lowest, highest = ranges.T
    scoring = Scoring(
        schema,
        counted,
        lowest.tolist(),
        highest.tolist(),
        is_stated.tolist(),
        [is_rating(column) for column in columns.source.T],
        key.scales,
        [members.tolist() for members in key.members],
        [signs.tolist() for signs in key.reversed],
        options["min_answered"],
    )
    scoring.refuse_outside(columns.source)
    columns = in_blocks(columns, options["blocks"], options["folds"])
    notes = [*columns.notes, *range_notes, *blocks_note(columns.block_rows, "held out")]
    constant = [*key.constant, *(items[j] for j in np.flatnonzero(columns.is_constant))]
    if constant:
        notes.append(f"Constant or empty, so never picked: {listed(constant)}.")
    return Answers(columns, scoring, names, constant, notes)


def items_named(given: Any, answers: Answers, argument: str) -> np.ndarray:
    """Which of the key's items an argument names. They may keep the minus that the key has."""
    if isinstance(given, str | list | tuple):
        texts = set(map(str, answers.names))
        given = [
            item.removeprefix("-") if isinstance(item, str) and item not in texts else item
            for item in ([given] if isinstance(given, str) else given)
        ]
    found = find_columns(given, answers.names, argument)
    keyed = answers.scoring.schema.positions
    if outside := [answers.names[j] for j in found if j not in keyed]:
        raise OptionValueError(argument, f"names {listed(outside)}, which the key does not")
    return np.isin(keyed, found)
