"""Turns the columns that are text or declared categories into numbers."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..._data.table import Column
from ..._errors import listed
from ..bookkeeping import DATES
from ..codebook import Entry
from ..codes import Codes, as_code, code_text
from ..doubts import Doubt
from ..options import ReadOptions
from ..purposes.roles import ColumnPurposes
from ..sheet import Sheet
from ..wording import AGREEMENT, NEUTRAL, answer_key
from .answers import MOST_ANSWERS, Strays, TextColumn, close_up_agreement
from .ordering import order_doubts
from .text_doubts import stray_doubts, unit_doubt

# So many cells, spread over a column, show whether it is prose.
_SAMPLE = 1000


@dataclass
class TextColumns:
    columns: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    # Those of `left_out` whose categories have no order.
    nominal: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Those of `columns` whose direction, or number of answers, is only a guess.
    unconfirmed: set[str] = field(default_factory=set)
    # By column, the words that came with a number, as in "9 - Not sure".
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)


def _renumbered_scale(series: Any, options: ReadOptions) -> bool:
    """Whether the column has the answers of a scale of numbers that is given in another order."""
    for scale in options.scales:
        numbers = [x for level in scale if isinstance(x := as_code(level), float)]
        if len(numbers) == len(scale) and numbers != sorted(numbers):
            own = set(series.dropna().unique().tolist())
            if 2 * len(own & {*numbers}) > max(len(own), len(numbers)):
                return True
    return False


def _reordered_labels(labels: dict[float, str], options: ReadOptions) -> bool:
    """Whether the user gives a column's labels in another order than their codes have."""
    by_code = [answer_key(labels[code]) for code in sorted(labels)]
    for scale in options.levels:
        given = [key for key in map(answer_key, scale) if key in by_code]
        if 2 * len(given) > len(by_code) and given != [key for key in by_code if key in given]:
            return True
    return False


def is_categorical(name: str, sheet: Sheet, roles: ColumnPurposes, options: ReadOptions) -> bool:
    """Whether a column of numbers holds the codes of categories."""
    entry = options.codebook.by_column.get(name)
    if entry and (entry.levels or entry.role == "nominal"):
        return True
    if entry and entry.lowest is not None and options.codebook.is_complete:
        return False
    if name in roles.ids_as_classes:
        return True
    if options.scales and _renumbered_scale(sheet.frame[name], options):
        return True
    if options.levels and _reordered_labels(sheet.value_labels.get(name, {}), options):
        return True
    is_declared = name in sheet.order_lost or (
        name in sheet.nominal and (name in sheet.value_labels or name in roles.nominal_kept)
    )
    if not is_declared or name in roles.confirmed:
        return False
    return sheet.frame[name].nunique() > 2  # two codes can be put in either order


def _as_in_codebook(entry: Entry, answers: TextColumn, sheet: Sheet) -> Column | Strays:
    if not entry.levels:
        return answers.as_categories()
    found = answers.on_scale(entry.levels, entry.ordered and entry.role != "nominal")
    if isinstance(found, Strays) and entry.place:
        word, row = next(iter(found.rows.items()))
        raise entry.error(
            f"{sheet.place(row)} of the data has {word[:60]!r}, which is neither among the levels "
            f"({listed(entry.levels, 8)}) nor among the missing codes"
        )
    return found


def _read(
    name: str,
    answers: TextColumn,
    sheet: Sheet,
    roles: ColumnPurposes,
    codes: Codes,
    options: ReadOptions,
) -> Column | Strays | str:
    series = sheet.frame[name]
    entry = options.codebook.by_column.get(name)
    if entry and (entry.levels or entry.role == "nominal"):
        return _as_in_codebook(entry, answers, sheet)
    if entry and entry.lowest is not None:
        return answers.as_numbers(codes.missing(name))
    if name in roles.ids_as_classes:
        return answers.as_categories()
    if series.dtype.kind in "iuf" or name in sheet.order_lost:
        scale = answers.best_scale(options.scales)
        return answers.on_scale(scale) if scale else answers.as_categories()
    if getattr(series.dtype, "ordered", False):
        gaps = {answer_key(code_text(code)) for code in codes.missing(name)}
        levels = [str(level).strip() for level in series.dtype.categories]
        return answers.on_scale([level for level in levels if answer_key(level) not in gaps])
    return answers.guess(options.scales, codes.missing(name), name in roles.named)


def _plainly_unusable(
    series: Any, sheet: Sheet, entry: Entry, roles: ColumnPurposes, options: ReadOptions
) -> str | None:
    """The reason to leave a column out, if that shows without reading each of its cells."""
    if series.dtype.kind in "mM":
        return DATES
    step = len(series) // _SAMPLE
    if series.dtype == object and not isinstance(
        next((x for x in series if x is not None), ""), Hashable
    ):
        return "lists or records"
    if step > 1 and not entry.role and not getattr(series.dtype, "ordered", False):
        sample = TextColumn(series.iloc[::step], sheet.decimal)
        if len(sample.words) > max(MOST_ANSWERS, len(sample.labels) / 2):
            found = sample.guess(options.scales, (), series.name in roles.named)
            return found if isinstance(found, str) else None
    return None


def _coding_notes(columns: dict[str, Column]) -> list[str]:
    by_coding: dict[tuple[str, ...], list[str]] = {}
    for name, column in columns.items():
        order = tuple(column.categories or ())
        if len(order) == 2 or (len(order) > 2 and column.ordered):
            by_coding.setdefault(order, []).append(name)
    return [
        f"Ordered from {order[0]!r} up to {order[-1]!r}: {listed(names)}."
        for order, names in by_coding.items()
    ]


def _leave_out_nominal(
    text: TextColumns, sheet: Sheet, roles: ColumnPurposes, options: ReadOptions
) -> None:
    book = options.codebook.by_column
    undecided = {}
    way_in = "--method additive" if options.as_flags else "keep_nominal"
    reason = f"answers in no known order (give {options.spell('levels')}, or use {way_in})"
    for name, column in list(text.columns.items()):
        entry = book.get(name, Entry(name))
        count = len(column.categories or ())
        if column.ordered or count <= 2 or name in roles.nominal_kept:
            continue
        if entry.role == "variable" and entry.levels:
            continue
        if entry.role == "variable":
            answers = listed(column.categories or [])
            raise entry.error(f"a variable with the answers {answers} needs them under levels")
        if entry.role != "nominal" and count <= MOST_ANSWERS:
            undecided[name] = column
        text.left_out[name] = reason
        text.nominal.append(name)
        del text.columns[name]
    text.doubts += order_doubts(undecided, sheet, options)


def _share_an_answer(some: Iterable[str], others: Iterable[str]) -> bool:
    return not set(map(answer_key, some)).isdisjoint(map(answer_key, others))


def _is_confirmed(order: list[str], options: ReadOptions) -> bool:
    """Without both extremes and a middle, agreement may have had steps that nobody chose."""
    if order in map(list, options.levels):
        return True
    if {*order} <= {*AGREEMENT}:
        return AGREEMENT[0] in order and not NEUTRAL.isdisjoint(order)
    return order not in map(list, options.levels_either_way)


def read_text_columns(
    names: list[str], sheet: Sheet, roles: ColumnPurposes, codes: Codes, options: ReadOptions
) -> TextColumns:
    text = TextColumns()
    strays = {}
    book = options.codebook.by_column
    listed_answers = {level for scale in options.scales for level in scale}
    everything = sheet.frame.columns.tolist()
    for name in names:
        series = sheet.frame[name]
        entry = book.get(name, Entry(name))
        labels = sheet.value_labels.get(name)
        if labels and entry.levels and not _share_an_answer(entry.levels, labels.values()):
            labels = None  # the codebook lists the codes
        elif labels and series.dtype.kind in "iuf" and _renumbered_scale(series, options):
            labels = None
        found: Column | Strays | str | None = _plainly_unusable(
            series, sheet, entry, roles, options
        )
        if found is None:
            never_gaps = listed_answers.union(entry.levels)
            answers = TextColumn(series, sheet.decimal, codes.missing(name), never_gaps, labels)
            found = _read(name, answers, sheet, roles, codes, options)
        if isinstance(found, Strays):
            strays[name] = found
        elif isinstance(found, Column):
            text.columns[name] = found
            if found.categories is None and name not in roles.confirmed:
                text.doubts += unit_doubt(name, answers, everything, options)
            if found.categories is None and answers.anchors:
                text.value_labels[name] = {x: label for label, x in answers.anchors.items()}
        elif entry.role == "variable":
            raise entry.error(f"the column holds {found}, so its role cannot be variable")
        else:
            text.left_out[name] = found
    guessed = {n: c for n, c in text.columns.items() if n not in book or not book[n].levels}
    text.columns |= close_up_agreement(guessed)
    if strays:
        text.doubts += stray_doubts(strays, sheet, options)
        text.left_out |= dict.fromkeys(strays, "in doubt")
    _leave_out_nominal(text, sheet, roles, options)
    for name, column in text.columns.items():
        if column.ordered and not getattr(sheet.frame[name].dtype, "ordered", False):
            is_confirmed = _is_confirmed(column.categories or [], options)
            if not (is_confirmed if name in guessed else book[name].confirmed):
                text.unconfirmed.add(name)
    text.notes = _coding_notes(text.columns)
    if text.value_labels:
        name, labels = next(iter(text.value_labels.items()))
        number, label = max(labels.items())
        where = listed(list(text.value_labels))
        text.notes.append(f"Read answers such as {label!r} as numbers ({number:g}) in {where}.")
    return text
