"""Gathers the columns of a sheet that can be analysed, and the doubts about them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._data.table import Column, Table
from .._errors import counted
from .._text import as_typed
from . import bookkeeping
from .codebook import Entry
from .codes import Codes, as_code, code_text, code_texts, ranges_among
from .dataset import Dataset
from .doubts import Doubt, DoubtError
from .missing.suspects import code_doubts
from .options import ReadOptions
from .purposes.redcap import OCCASIONS, without_unfilled_forms
from .purposes.role_doubts import RoleDoubts, battery_members
from .purposes.roles import ColumnPurposes, assign_roles
from .purposes.totals import find_totals, totals_doubt
from .sheet import Sheet
from .text.answers import FREE_TEXT, TextColumn
from .text.batteries import in_earlier_terms, with_same_as
from .text.text_columns import TextColumns, is_categorical, read_text_columns
from .transpose import look_like_samples, names_genes, transposed

# Shorter tables with named rows nearly always list cases.
_FEWEST_GENES = 200
# In fewer rows, a wide table of counts has some column as narrow as dates are.
_FEWEST_DATES = 30


def _as_table(sheet: Sheet, names: list[str], text: dict[str, Column]) -> Table:
    plain = {j: name for j, name in enumerate(names) if name not in text}
    # In a wide file, choosing columns costs more than converting them.
    is_whole = list(plain.values()) == sheet.frame.columns.tolist()
    numbers = (sheet.frame if is_whole else sheet.frame[list(plain.values())]).to_numpy(float).T
    if text or not (numbers.flags.writeable and numbers.flags.c_contiguous):
        values = np.empty((len(names), len(sheet.frame)))
        values[list(plain)] = numbers
    else:
        values = numbers
    coded = {j: text[name] for j, name in enumerate(names) if name in text}
    for j, column in coded.items():
        values[j] = column.values
    categories = {j: column.categories for j, column in coded.items() if column.categories}
    unordered = frozenset(j for j in categories if not coded[j].ordered)
    return Table(values.T, list(names), categories, unordered)


def _blank_codes(table: Table, codes: Codes) -> list[str]:
    """Turn the missing codes into NaN in place, and say how many there were."""
    counts = np.zeros(len(table.names), int)
    for j, name in enumerate(table.names):
        missing = frozenset() if j in table.categories else codes.missing(str(name))
        singles = [(code, code) for code in missing if not isinstance(code, str)]
        for low, high in [*singles, *ranges_among(missing)]:
            found = (table.values[:, j] >= low) & (table.values[:, j] <= high)
            table.values[found, j], counts[j] = np.nan, counts[j] + found.sum()
    count = counted(counts.sum(), "number")
    where = counted((counts > 0).sum(), "column")
    return [f"Missing codes removed {count} in {where}."] if counts.any() else []


def _read_weights(sheet: Sheet, name: str, flag: str) -> np.ndarray:
    series = sheet.frame[name]
    found = (
        Column(series.to_numpy(float))
        if series.dtype.kind in "iuf"
        else TextColumn(series, sheet.decimal).as_numbers()
    )
    if not isinstance(found, Column):
        raise ValueError(f"{flag}: column {name!r} must hold only numbers")
    if (wrong := ~(found.values >= 0)).any():
        place = sheet.place(int(wrong.argmax()))
        raise ValueError(f"{flag}: column {name!r} is missing or negative in {place}")
    return found.values


def _group_numbers(series: Any) -> np.ndarray:
    numbers, _ = series.factorize()
    return np.where(numbers < 0, -1 - np.arange(numbers.size), numbers)  # a gap stands alone


def id_values(sheet: Sheet, name: str) -> np.ndarray:
    """Whole numbers stay whole, though a gap or an empty row made floats of them."""
    series = sheet.frame[name]
    is_text_file = sheet.row_word == "line"
    if series.dtype.kind == "f" and ((series % 1 == 0) | series.isna()).all():
        series = series.convert_dtypes()
    if (
        is_text_file
        and series.dtype.kind == "O"
        and series.astype("string").str.startswith("'").any()
    ):
        series = series.astype("string").map(as_typed, na_action="ignore")
    return series.to_numpy(object, na_value=None) if series.hasnans else series.to_numpy()


def _uninformative(
    table: Table,
    ends: np.ndarray,
    counters: tuple[list[int], list[int]],
    roles: ColumnPurposes,
    options: ReadOptions,
) -> tuple[dict[str, str], dict[str, str]]:
    """The reason for each column whose values rule it out, and for each that they may."""
    values = table.values
    names = list(map(str, table.names))
    least = options.min_observed
    certain, likely = counters
    reasons = {names[j]: bookkeeping.ROW_NUMBERS for j in certain}
    reasons |= {names[j]: bookkeeping.DATES for j in bookkeeping.spelled_dates(values, *ends)}
    reasons = {name: why for name, why in reasons.items() if name not in roles.kept}
    sparse = f"observed in under {least:.0%} of rows ({options.spell('min_observed')})"
    asked_for = roles.kept - options.codebook.by_column.keys() | {*options.keep}
    for j in np.flatnonzero(1 - np.isnan(values).mean(axis=0) < least) if least else ():
        reasons |= {} if names[j] in asked_for else {names[j]: sparse}
    for j in np.flatnonzero(~(ends[0] < ends[1])):
        # A few new rows may well give one answer, which an earlier result can still use.
        if not (options.codebook.is_complete and names[j] in roles.kept):
            reasons[names[j]] = "empty" if np.isnan(ends[0, j]) else "constant"
    unsure = {names[j]: "mostly rises by one, as row numbers do" for j in likely}
    for j in bookkeeping.counted_dates(*ends) if len(values) >= _FEWEST_DATES else ():
        unsure[names[j]] = "has only values that could be dates kept as numbers"
    return reasons, {
        n: why for n, why in unsure.items() if n not in roles.kept and n not in reasons
    }


def _id_column(
    sheet: Sheet, roles: ColumnPurposes, left_out: dict[str, str], options: ReadOptions
) -> str | None:
    first = sheet.frame.iloc[:, 0]
    names_rows = left_out.get(first.name) == FREE_TEXT and first.is_unique
    numbered = [name for name, why in left_out.items() if why == bookkeeping.ROW_NUMBERS]
    # A column that was not asked for is never read, so nothing else shows that it names the rows.
    is_unread = left_out.get(first.name) == f"not in {options.spell('columns')}"
    unread = [first.name] if is_unread and bookkeeping.tells_rows_apart(first) else []
    naming = [first.name] if names_rows else []
    return next(iter(roles.identifiers + naming + numbered + unread), None)


def _entries(
    data: Dataset,
    sheet: Sheet,
    roles: ColumnPurposes,
    text: TextColumns,
    codes: Codes,
    options: ReadOptions,
) -> dict[str, Entry]:
    role_of = dict.fromkeys(text.nominal, "nominal")
    role_of |= {name: role for role, name in roles.by_row.items()}
    ids = [name for name, why in data.left_out.items() if why == bookkeeping.IDENTIFIER]
    role_of |= dict.fromkeys([*ids, *filter(None, [data.id_column])], "id")
    labelled = sheet.value_labels | text.value_labels
    role_of |= {
        n: role for role, n in roles.by_row.items() if data.left_out.get(n) == f"the {role}"
    }
    entries = {}
    for name in data.columns:
        given = options.codebook.by_column.get(name)
        missing = codes.missing(name).union(map(as_code, sheet.missing.get(name, ())))
        valid = codes.valid(name)
        labels = labelled.get(name, {})
        same_as = (*(given.same_as if given else ()), *options.same_as)
        is_known = given or missing or valid or labels or same_as
        if is_known or name in role_of or name in text.unconfirmed:
            is_worded = name in text.columns and text.columns[name].categories is not None
            pairs = (f"{code_text(code)}={label}" for code, label in sorted(labels.items()))
            entries[name] = Entry(
                name,
                role_of.get(name, ""),
                confirmed=name not in text.unconfirmed,
                value_labels=() if is_worded else tuple(pairs),
                same_as=same_as,
                missing=code_texts(missing),
                valid=code_texts(valid - missing),
                scale=given.scale if given else "",
                reversed=bool(given and given.reversed),
                facet=given.facet if given else "",
                bundle=given.bundle if given else "",
                cost=given.cost if given else None,
            )
    return entries


def _refuse_too_few(data: Dataset, options: ReadOptions) -> None:
    if len(data.names) < (1 if options.codebook.is_complete else 2):
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(data.left_out.items())[:5])
        check = ", ".join(map(options.spell, ("separator", "header", "levels")))
        raise ValueError(
            f"read as {data.format}, the file has {counted(len(data.names), 'usable column')} of "
            f"{len(data.columns):,}{reasons}. Check {check}"
        )


def _doubt_genes_in_rows(sheet: Sheet, options: ReadOptions) -> None:
    first = sheet.frame.iloc[:, 0]
    spell = options.spell
    is_settled = options.codebook.entries or options.columns or first.name in options.drop
    if not (is_settled or sheet.is_turned) and names_genes(first) and first.is_unique:
        problem = f"column {first.name!r} names genes, so the other columns would be samples"
        otherwise = f"To pick among those columns, give {spell('drop', first.name)}"
        raise DoubtError([Doubt("Layout", problem, {"transpose": True}, otherwise)])


def named_as_in_codebook(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A name is the codebook's if the two differ only in the kind of their spaces."""
    absent = options.codebook.by_column.keys() - set(sheet.frame.columns.tolist())
    wanted = {" ".join(name.split()): name for name in absent}
    found = {x: wanted[key] for x in sheet.frame if (key := " ".join(x.split())) in wanted}
    if not found:
        return sheet
    labels = {found.get(name, name): own for name, own in sheet.value_labels.items()}
    return replace(sheet, frame=sheet.frame.rename(columns=found), value_labels=labels)


def _with_totals(
    data: Dataset, ends: np.ndarray, roles: ColumnPurposes, options: ReadOptions
) -> tuple[Dataset, list[Doubt]]:
    if options.codebook.is_complete or options.needs_direction:
        return data, []
    names = data.names
    found = find_totals(data.table.values, ~battery_members(ends))
    totals = {names[j]: [names[k] for k in parts] for j, parts in found.items()}
    unasked = {name: parts for name, parts in totals.items() if name not in roles.kept}
    data = replace(data, totals={x: parts for x, parts in totals.items() if x not in unasked})
    if options.drop_totals:
        data = data.without(dict.fromkeys(unasked, "sums of other columns"))
        return replace(data, _unwanted=data._unwanted.union(unasked)), []
    return data, totals_doubt(unasked, data, options)


def gather(path: Path, sheet: Sheet, options: ReadOptions) -> tuple[Dataset, list[Doubt]]:
    if options.transpose:
        sheet, options = transposed(sheet, options)
    if sheet.frame.empty:
        raise ValueError("the file has no rows of data")
    _doubt_genes_in_rows(sheet, options)
    sheet = named_as_in_codebook(sheet, options)
    everything = sheet.frame.columns.tolist()
    codes = Codes(options, everything)
    sheet = with_same_as(without_unfilled_forms(sheet, options), options)
    sheet = in_earlier_terms(sheet, codes, options)
    frame = sheet.frame
    roles = assign_roles(sheet, options)
    others = [
        name
        for name, kind in zip(everything, frame.dtypes, strict=True)
        if name not in roles.left_out
        and (kind.kind not in "biuf" or is_categorical(name, sheet, roles, options))
    ]
    text = read_text_columns(others, sheet, roles, codes, options)
    if text.doubts:  # their answers change the values that the other checks look at
        raise DoubtError(text.doubts)
    left_out = roles.left_out | text.left_out
    table = _as_table(sheet, [name for name in everything if name not in left_out], text.columns)
    # Before a missing code such as 99 takes a number out of the count.
    counters = bookkeeping.counters(table.values)
    notes = [*sheet.notes, *_blank_codes(table, codes), *text.notes]
    ends = np.array([np.fmin.reduce(table.values), np.fmax.reduce(table.values)])
    ruled_out, unsure = _uninformative(table, ends, counters, roles, options)

    id_column = _id_column(sheet, roles, left_out | ruled_out, options)
    grouped_by = roles.by_row.get("groups")
    is_tall = len(frame) >= max(2 * len(everything), _FEWEST_GENES) and not options.transpose
    has_named_rows = id_column == everything[0] and frame.dtypes.iloc[0].kind == "O"
    is_known = grouped_by is not None or bool(options.codebook.entries)
    may_be_turned = is_tall and has_named_rows and not text.columns and not is_known
    if may_be_turned and look_like_samples(table.values):
        flag = options.spell("transpose", True)
        notes.append(f"If each row is a variable, such as a gene, add {flag}.")
    by_row = {
        role: _read_weights(sheet, name, options.spell(role))
        for role, name in roles.by_row.items()
        if role != "groups"
    }
    typed_labels = {entry.column: entry.label for entry in options.codebook.entries if entry.label}
    data = Dataset(
        path,
        sheet.format,
        everything,
        left_out,
        notes,
        table,
        labels=sheet.labels | typed_labels,
        weights=by_row.get("weights"),
        counts=by_row.get("counts"),
        groups=None if grouped_by is None else _group_numbers(frame[grouped_by]),
        grouped_by=grouped_by,
        id_column=id_column,
        ids=None if id_column is None else id_values(sheet, id_column),
        occasions={
            name: id_values(sheet, name)
            for name in (*OCCASIONS, *sheet.index)
            if name in left_out and name != id_column
        },
        _unwanted=frozenset(roles.unwanted),
    ).without(ruled_out)
    _refuse_too_few(data, options)
    ends = ends[:, [name not in ruled_out for name in table.names]]
    labelled = sheet.value_labels | text.value_labels
    doubts = RoleDoubts(data, ends, sheet, roles, options).find(unsure)
    doubts = doubts or code_doubts(data, ends, labelled, codes, options, sheet.is_turned)
    if not doubts and not sheet.is_turned:
        data, doubts = _with_totals(data, ends, roles, options)
    data = replace(data, _entries=_entries(data, sheet, roles, text, codes, options))
    return data if options.keep_empty_rows else data._without_empty_rows(), doubts
