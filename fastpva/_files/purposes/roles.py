"""Decides what each column is for, before its values are read."""

from dataclasses import dataclass, field
from typing import Any

from ..._data.groups import FEWEST_PEOPLE_IN_GROUPS
from ..._data.names import find_columns
from .. import bookkeeping
from ..options import ReadOptions
from ..patterns import chosen_columns, match_column, match_columns
from ..sheet import Sheet

_BY_ROW = ("weights", "counts", "groups")
_IN_CODEBOOK = {"id": bookkeeping.IDENTIFIER, "ignore": "ignored by the codebook"}


@dataclass
class ColumnPurposes:
    left_out: dict[str, str]
    # The user has named these as variables, so no guess leaves them out.
    kept: set[str]
    # Those of them that are to be used as numbers, whatever the file declares.
    confirmed: set[str]
    # These were named as classes, or for a role such as an outcome's.
    named: set[str]
    # These stay even if their categories have no order.
    nominal_kept: set[str]
    # The column for each of "weights", "counts" and "groups" that has one.
    by_row: dict[str, str] = field(default_factory=dict)
    # Ids that were given another role too, in which each is a class.
    ids_as_classes: set[str] = field(default_factory=set)
    # Those of `left_out` that the user has ruled out, or given another role.
    unwanted: set[str] = field(default_factory=set)
    identifiers: list[str] = field(default_factory=list)


def _from_codebook(names: list[str], options: ReadOptions) -> dict[str, str]:
    """The role of each of the file's columns that has one."""
    book = options.codebook
    present = set(names)
    roles = dict[str, str]()
    for entry in book.entries:
        if entry.column in present:
            if entry.role in _BY_ROW and entry.role in roles.values():
                raise entry.error(f"another column already holds the {entry.role}")
            roles[entry.column] = entry.role
        elif not book.is_complete and entry.role != "ignore":
            try:
                find_columns(entry.column, names, "in the file")
            except ValueError as error:
                raise entry.error(str(error).replace(":", ",", 1)) from None
    return {name: role for name, role in roles.items() if role}


def _repeats(series: Any) -> bool:
    """As an id does when people come back."""
    return not series.is_unique and FEWEST_PEOPLE_IN_GROUPS <= series.nunique() < series.count()


def assign_roles(sheet: Sheet, options: ReadOptions) -> ColumnPurposes:
    """Options outrank the codebook, which outranks the file, which outranks a guess."""
    names = sheet.frame.columns.tolist()
    book = options.codebook
    typed = _from_codebook(names, options)
    _, not_chosen = chosen_columns(names, options)
    guessed = bookkeeping.by_name(sheet.frame) | dict.fromkeys(sheet.dates, bookkeeping.DATES)
    guessed |= dict.fromkeys(sheet.index, bookkeeping.IDENTIFIER)
    guessed = {name: why for name, why in guessed.items() if name not in typed}
    if book.is_complete:
        unlisted = [name for name in names if name not in book.by_column]
        guessed = dict.fromkeys(unlisted, "not in the codebook") | {
            name: why for name, why in guessed.items() if name not in book.by_column
        }
    reasons = guessed | {n: _IN_CODEBOOK[role] for n, role in typed.items() if role in _IN_CODEBOOK}

    wanted = options.keep_nominal
    patterns = [*options.with_roles, *([] if isinstance(wanted, bool) else wanted)]
    named = set(match_columns(patterns, names, "columns with a role"))
    # Naming an id among the columns says which id to follow, not that it is a measurement.
    kept = {name for name in options.columns if reasons.get(name) != bookkeeping.IDENTIFIER}
    confirmed = set(match_columns(options.keep, names, options.spell("keep")))
    kept = (kept - sheet.dates) | confirmed | named
    ids = [name for name in names if reasons.get(name) == bookkeeping.IDENTIFIER]
    ids = [name for name in ids if name not in confirmed]
    reasons = {name: why for name, why in reasons.items() if name not in kept}
    confirmed |= {name for name, role in typed.items() if role == "variable"}
    not_chosen = {name: why for name, why in not_chosen.items() if name not in named}
    roles = ColumnPurposes(
        reasons | not_chosen,
        kept | confirmed,
        confirmed,
        named,
        set(names) if wanted is True else named,
    )

    roles.ids_as_classes = named.intersection(ids)
    ids.sort(key=lambda name: (name not in typed, name not in sheet.index, name in not_chosen))
    roles.identifiers = ids + [n for n, why in reasons.items() if why == bookkeeping.ROW_NAMES]
    roles.identifiers += [name for name in reasons if name.lower() in ("responseid", "lfdn")]
    for role in _BY_ROW:
        name = next((name for name in typed if typed[name] == role), None)
        if (given := getattr(options, role)) is not None:
            name = match_column(given, names, options.spell(role)) if given else None
        if name is not None:
            roles.by_row[role] = name
            if role == "groups" and name in named:
                roles.ids_as_classes.add(name)
            else:
                roles.left_out[name] = f"the {role}"
    for name, role in typed.items():
        if role in _BY_ROW and name not in kept:
            roles.left_out.setdefault(name, f"the {role} in the codebook")
    if options.groups is None and ids and _repeats(sheet.frame[ids[0]]):
        roles.by_row.setdefault("groups", ids[0])
    unread = set(names) if book.is_complete else set()
    asked = {name for role, name in roles.by_row.items() if getattr(options, role)}
    roles.unwanted = {*not_chosen, *typed, *unread, *asked} & roles.left_out.keys()
    return roles
