"""Codebooks and keys as tables that people edit in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .._errors import listed
from .._text import as_typed
from .codebook import Codebook, Entry
from .formats.choose import read_cells
from .numbers import to_number
from .sheet import plain_name
from .wording import answer_key

_HEADINGS = {
    "column": ("column", "item", "variable", "name", "question", "item name", "variable name"),
    "role": ("role",),
    "label": ("label",),
    "levels": ("levels", "order"),
    "confirmed": ("confirmed",),
    "missing": ("missing", "missing codes"),
    "valid": ("valid", "valid codes"),
    "lowest": ("lowest",),
    "highest": ("highest",),
    "scale": ("scale", "subscale", "factor", "domain", "dimension", "trait", "construct"),
    "reversed": ("reversed", "rev"),
    "facet": ("facet", "facets"),
    "bundle": ("bundle", "bundles"),
    "cost": ("cost", "costs", "price", "prices"),
    "keying": ("keying", "keyed", "key", "sign", "direction"),
}
# To overlook this heading would leave every item as it is, so any wording of it counts.
_REVERSED = re.compile(r"((is|item) )?(revers|invers|invert).*")
# A 1 means reversed under the heading "reversed", and not reversed under "keying".
_IS_REVERSED = {
    "reversed": dict.fromkeys(("yes", "y", "true", "1", "x", "r", "reversed", "-", "-1"), True)
    | dict.fromkeys(("", "no", "n", "false", "0", "+"), False),
    "keying": dict.fromkeys(("-", "-1", "r", "reversed", "reverse", "negative"), True)
    | dict.fromkeys(("", "+", "1", "+1", "positive", "normal", "forward"), False),
}


def list_cell(items: Sequence[str]) -> str:
    """Several values in one cell, with bars between them."""
    text = io.StringIO()
    # A last bar shows that the commas in a lone value do not divide it.
    is_unclear = len(items) == 1 and any(mark in items[0] for mark in ",;")
    cells = [*items, ""] if is_unclear else items
    csv.writer(text, delimiter="|", lineterminator="").writerow(cells)
    return text.getvalue()


def _items(cell: str) -> tuple[str, ...]:
    mark = next((mark for mark in "|;," if mark in cell), "|")
    parts = next(csv.reader([" ".join(cell.split())], delimiter=mark, skipinitialspace=True), [])
    return tuple(filter(None, map(str.strip, parts)))


def _find_headings(cells: list[str]) -> dict[str, int]:
    plain = [
        " ".join(cell.casefold().replace("_", " ").replace("-", " ").split()) for cell in cells
    ]
    plain = [heading.rstrip("?") for heading in plain]
    places = {
        name: [plain.index(word) for word in words if word in plain]
        for name, words in _HEADINGS.items()
    }
    places["reversed"] += [k for k, heading in enumerate(plain) if _REVERSED.fullmatch(heading)]
    return {name: found[0] for name, found in places.items() if found}


def _mark(cell: str) -> str:
    return cell.casefold().replace("\u2212", "-").removesuffix(".0")


def _refuse_unclear_marks(cells: list[str], file: str) -> None:
    """A dash or -1 can be a sign or a blank, and 1 a sign or a yes. The other rows must tell."""
    marks = set(map(_mark, cells))
    signs = marks & {"-", "-1"}
    others = marks - {"-", "-1"}
    is_mixed = signs and any(_IS_REVERSED["reversed"].get(mark) for mark in others)
    if is_mixed or (len(cells) > 1 and marks in ({"-"}, {"1"})):
        raise ValueError(
            f"{file}: the marks under reversed ({listed(sorted(marks))}) can be read in two ways. "
            "Write yes or no, or head the column keying if they are signs"
        )


def _entry(cells: dict[str, str], place: str) -> Entry:
    name = plain_name(cells["column"])
    if not name:
        raise ValueError(f"{place}: the row names no column")
    is_reversed = False
    for heading, meanings in _IS_REVERSED.items():
        mark = _mark(cells.get(heading, ""))
        if mark not in meanings:
            usual = "yes or no" if heading == "reversed" else "+ or -"
            raise ValueError(f"{place} ({name!r}): write {usual} under {heading}, not {mark!r}")
        is_reversed |= meanings[mark]
    if name.startswith(("-", "\u2212", "\u2013")) and cells.get("scale") and "role" not in cells:
        name = name[1:].strip()
        is_reversed = True
    numbers = []
    for heading in "lowest", "highest", "cost":
        text = cells.get(heading, "")
        if heading == "cost" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise ValueError(
                f"{place} ({name!r}): the comma in the cost {text} can be read two ways"
            )
        numbers.append(to_number(text.replace(",", "."), "."))
        if text and numbers[-1] is None:
            raise ValueError(f"{place} ({name!r}): {heading} must be a number, not {text!r}")
    return Entry(
        name,
        role=cells.get("role", "").casefold(),
        label=cells.get("label", ""),
        levels=_items(cells.get("levels", "")),
        confirmed=_mark(cells.get("confirmed", "")) not in ("no", "n", "false", "0"),
        missing=_items(cells.get("missing", "")),
        valid=_items(cells.get("valid", "")),
        lowest=numbers[0],
        highest=numbers[1],
        scale=cells.get("scale", ""),
        reversed=is_reversed,
        facet=cells.get("facet", ""),
        bundle=cells.get("bundle", ""),
        cost=numbers[2],
        place=place,
    )


def _read_entries(path: Path) -> list[Entry]:
    headings: dict[str, int] = {}
    entries = []
    marks = []
    rows = read_cells(path)
    for number, row in rows:
        if "column" not in headings or len(headings) < 2:
            headings = _find_headings(row)
            continue
        cells = {name: as_typed(row[k]) if k < len(row) else "" for name, k in headings.items()}
        if any(cells.values()):
            entries.append(_entry(cells, f"{path.name}, row {number}"))
            marks.append(cells.get("reversed", ""))
    _refuse_unclear_marks(marks, path.name)
    if not entries:
        raise ValueError(
            f"{path.name} needs a row of headings with 'column' or 'item' and at least one of "
            f"{listed(list(_HEADINGS)[1:], 10)}, and below it a row for each column"
        )
    return entries


def _require_one_spelling(entry: Entry, heading: str, spellings: dict[str, str]) -> None:
    """`spellings` has the first of each label that was met under this heading."""
    label = getattr(entry, heading)
    if (first := spellings.setdefault(answer_key(label), label)) != label:
        raise entry.error(f"the {heading} is {label!r} here and {first!r} above; use one")


def read_codebook(path: str | os.PathLike[str]) -> Codebook:
    entries: dict[str, Entry] = {}
    bundles: dict[str, str] = {}
    priced: dict[str, Entry] = {}
    for entry in _read_entries(Path(path)):
        is_priced = entry.bundle and entry.cost is not None
        if is_priced and (other := priced.setdefault(entry.bundle, entry)).cost != entry.cost:
            raise entry.error(f"the bundle {entry.bundle!r} has another cost in {other.place}")
        _require_one_spelling(entry, "bundle", bundles)
        if entry.column in entries:
            raise entry.error(f"the column is already in {entries[entry.column].place}")
        entries[entry.column] = entry
    return Codebook(tuple(entries.values()), is_complete=False)


def key_as_codebook(path: str | os.PathLike[str]) -> Codebook:
    """What a key says about each column. An item in several scales goes by its first row."""
    entries: dict[str, Entry] = {}
    for entry in _read_entries(Path(path)):
        entries.setdefault(entry.column, entry)
    return Codebook(tuple(entries.values()), is_complete=False)


def read_key(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Each scale's items, with a minus before reversed ones. An item may be in several scales."""
    entries = _read_entries(Path(path))
    seen = set()
    spellings: dict[str, str] = {}
    facets: dict[str, str] = {}
    for entry in entries:
        _require_one_spelling(entry, "scale", spellings)
        if entry.scale and (entry.column, entry.scale) in seen:
            raise entry.error(f"the item is already in the scale {entry.scale!r}")
        _require_one_spelling(entry, "facet", facets)
        if entry.facet and not entry.scale:
            raise entry.error("the item has a facet, but is in no scale")
        if entry.reversed and not entry.scale:
            raise entry.error("the item is reversed, but is in no scale")
        seen.add((entry.column, entry.scale))
    if not (key := Codebook(tuple(entries)).key()):
        raise ValueError(f"{Path(path).name} puts no item in a scale; fill in a column 'scale'")
    return key
