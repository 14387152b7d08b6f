"""A record of how each column of a file is read."""

import contextlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .._lazy import lazy

ROLES = ("variable", "nominal", "id", "groups", "weights", "counts", "ignore")
JsonValue = str | float | bool | list[str] | None


@dataclass(frozen=True)
class Entry:
    """One column. Whatever is left empty is decided from the file."""

    column: str
    role: str = ""
    label: str = ""
    # The answers, from the lowest if they are ordered.
    levels: tuple[str, ...] = ()
    ordered: bool = True
    # False if their direction, or how many were offered, is only a guess.
    confirmed: bool = True
    # What the file calls each number, as "1=Never".
    value_labels: tuple[str, ...] = ()
    # Other texts for its answers, as "Totally agree=Strongly agree".
    same_as: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    valid: tuple[str, ...] = ()
    # Numbers from the lowest to the highest are known to be real values.
    lowest: float | None = None
    highest: float | None = None
    scale: str = ""
    reversed: bool = False
    facet: str = ""
    # The test or panel that it comes with, and the price of that, or else its own.
    bundle: str = ""
    cost: float | None = None
    # Where it was typed, such as "book.csv, row 4".
    place: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if self.role and self.role not in ROLES:
            raise self.error(f"the role {self.role!r} is not one of {', '.join(ROLES)}")
        try:
            _ = self.label_of_code
        except ValueError:
            raise self.error("a value label must have the form NUMBER=LABEL") from None
        if self.cost is not None and not 0 <= self.cost < math.inf:
            raise self.error(f"the cost must be finite and at least 0, not {self.cost:g}")
        if self.place and len({level.casefold() for level in self.levels}) < len(self.levels):
            raise self.error("an answer is listed twice among the levels")
        if self.place and (both := set(self.missing) & {*self.valid, *self.levels}):
            raise self.error(f"{min(both)!r} is listed both as missing and as an answer")

    @property
    def label_of_code(self) -> dict[float, str]:
        pairs = (pair.partition("=") for pair in self.value_labels)
        return {float(code): label for code, _, label in pairs}

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.place or 'codebook'} ({self.column!r}): {problem}")


_DEFAULTS = {each.name: each.default for each in fields(Entry) if each.compare}


class KeyWithFacets(dict[str, list[str]]):
    def __init__(self) -> None:
        super().__init__()
        # By scale and item.
        self.facet_of: dict[tuple[str, str], str] = {}

    def facets_in_use(self) -> dict[str, dict[str, list[str]]]:
        """By scale, for the items that the key still has."""
        facets: dict[str, dict[str, list[str]]] = {}
        for (scale, item), facet in self.facet_of.items():
            if {item, f"-{item}"}.intersection(self.get(scale, ())):
                facets.setdefault(scale, {}).setdefault(facet, []).append(item)
        return facets


@dataclass(frozen=True, repr=False)
class Codebook:
    """Each column's role, missing codes, order of answers, scale and keying.

    Attributes
    ----------
    entries : tuple
        One for each column, with the attributes ``column``, ``role``, ``label``, ``levels``,
        ``ordered``, ``confirmed``, ``value_labels``, ``same_as``, ``missing``, ``valid``,
        ``lowest``, ``highest``, ``scale``, ``reversed``, ``facet``, ``bundle`` and ``cost``.
    is_complete : bool
        True if it records how a whole file was read. Another file may then lack some of the
        columns, and any other columns are left out. False if it was typed in a table, where
        each row must name a column of the file and other columns are read as usual.
    """

    entries: tuple[Entry, ...]
    is_complete: bool = True

    @lazy
    def by_column(self) -> dict[str, Entry]:
        """The entries by the names of their columns."""
        return {entry.column: entry for entry in self.entries}

    def key(self) -> dict[str, list[str]]:
        """Each scale's items, with a minus before those that are reversed.

        It remembers any facets, which `short_form` then uses.
        """
        scales = KeyWithFacets()
        for entry in self.entries:
            if entry.scale:
                sign = "-" if entry.reversed else ""
                scales.setdefault(entry.scale, []).append(sign + entry.column)
            if entry.scale and entry.facet:
                scales.facet_of[entry.scale, entry.column] = entry.facet
        return scales

    def numeric_codes(self) -> dict[str, list[float]]:
        """By column, those of its codes for a missing value that are numbers."""
        codes: dict[str, list[float]] = {}
        for entry in self.entries:
            for text in entry.missing:
                with contextlib.suppress(ValueError):
                    codes[entry.column] = [*codes.get(entry.column, ()), float(text)]
        return codes

    def to_records(self) -> list[dict[str, JsonValue]]:
        """A dictionary of JSON values for each column, without the fields that are empty."""
        return [
            {
                name: list(value) if isinstance(value, tuple) else value
                for name, default in _DEFAULTS.items()
                if (value := getattr(entry, name)) != default
            }
            for entry in self.entries
        ]

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, JsonValue]]) -> "Codebook":
        """The codebook that `to_records` was called on."""
        return cls(tuple(_entry(record, k) for k, record in enumerate(records, 1)))

    def __repr__(self) -> str:
        return f"<Codebook of {len(self.entries):,} columns>"


def _entry(record: Any, number: int) -> Entry:
    if not isinstance(record, Mapping) or "column" not in record:
        raise ValueError(f"record {number} of the codebook names no column")
    values: dict[str, Any] = {}
    for name, value in record.items():
        default = _DEFAULTS.get(name, ...)
        if isinstance(default, tuple):
            is_right = isinstance(value, list | tuple) and all(isinstance(x, str) for x in value)
        elif default is None:
            is_right = isinstance(value, int | float | None)
        else:
            is_right = isinstance(value, str if name == "column" else type(default))
        if not is_right:
            raise ValueError(f"record {number} of the codebook cannot have {name}={value!r}")
        values[name] = tuple(value) if isinstance(default, tuple) else value
    return Entry(**values)
