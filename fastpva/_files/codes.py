"""The values that the user has declared missing, or real."""

import functools
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from .numbers import to_number
from .options import ReadOptions
from .patterns import match_columns, shortest_patterns

Code = str | float
_RANGE = re.compile(r"(?i)(lo|[-+.\de]+) thru (hi|[-+.\de]+)")


def as_code(text: str) -> Code:
    return text.strip() if (number := to_number(text, ".")) is None else number


def code_text(code: Code) -> str:
    return code if isinstance(code, str) else repr(float(code)).removesuffix(".0")


def range_text(low: float, high: float) -> str:
    """As SPSS writes a range of codes."""
    if low == high:
        return code_text(low)
    first = "lo" if low < -1e300 else code_text(low)
    last = "hi" if high > 1e300 else code_text(high)
    return f"{first} thru {last}"


@functools.lru_cache(256)
def ranges_among(codes: frozenset[Code]) -> list[tuple[float, float]]:
    """The ends of those that are ranges, such as "97 thru 99"."""
    ranges = []
    for code in codes:
        if isinstance(code, str) and (found := _RANGE.fullmatch(code)):
            low, high = (to_number(end, ".") for end in found.groups())
            ranges.append((-np.inf if low is None else low, np.inf if high is None else high))
    return ranges


def is_code(number: float | None, codes: Collection[Code]) -> bool:
    if number is None or not codes:
        return False
    ranges = ranges_among(frozenset(codes))
    return number in codes or any(low <= number <= high for low, high in ranges)


def code_texts(codes: Iterable[Code]) -> tuple[str, ...]:
    return tuple(map(code_text, sorted(codes, key=lambda code: (isinstance(code, str), code))))


def code_items(code: Code, columns: Collection[str] | None, names: Sequence[str]) -> list[str]:
    """How to give this code for these columns, or for all."""
    text = " ".join(code_text(code).split())
    text = f"={text}" if "=" in text or "," in text else text  # which takes it whole
    if columns is None:
        return [text]
    return [f"{pattern}={text}" for pattern in shortest_patterns(columns, names)]


def _split(item: str, names: Sequence[str], flag: str) -> tuple[list[str], str]:
    """The columns and the code. Either may hold an equals sign of its own."""
    if "=" not in item or item.startswith("="):
        return [], item
    for k in (k for k, mark in enumerate(item) if mark == "="):
        if item[:k].strip() in names:
            return [item[:k].strip()], item[k + 1 :]
    columns, _, code = item.partition("=")
    return match_columns([columns], names, flag), code


class _Given:
    """Values given as CODE, for every column, or as COLUMNS=CODE."""

    def __init__(self, items: Sequence[str], names: Sequence[str], flag: str) -> None:
        self.everywhere: frozenset[Code] = frozenset()
        self.by_column: dict[str, frozenset[Code]] = {}
        for item in items:
            columns, text = _split(item, names, flag)
            is_whole = text.startswith("=") or not isinstance(as_code(text), str)
            parts = [text.removeprefix("=")] if is_whole else [text, *text.split(",")]
            if not columns:
                self.everywhere |= set(map(as_code, parts))
            for name in columns:
                self.add(name, parts)

    def add(self, name: str, codes: Iterable[str]) -> None:
        self.by_column[name] = self.own(name).union(map(as_code, codes))

    def own(self, name: str) -> frozenset[Code]:
        return self.by_column.get(name, frozenset())


class Codes:
    """What is said of one column outranks what is said of all."""

    def __init__(self, options: ReadOptions, names: Sequence[str]) -> None:
        self._missing = _Given(options.missing_codes, names, options.spell("missing_codes"))
        self._valid = _Given(options.valid_codes, names, options.spell("valid_codes"))
        self._flagged = dict(self._missing.by_column)
        for entry in options.codebook.entries:
            self._missing.add(entry.column, entry.missing)
            self._valid.add(entry.column, entry.valid)

    def missing(self, name: str) -> frozenset[Code]:
        if name not in self._valid.by_column and name not in self._missing.by_column:
            return self._missing.everywhere
        return (self._missing.everywhere - self._valid.own(name)) | self._missing.own(name)

    def flagged(self, name: str) -> frozenset[Code]:
        """The missing codes that were given for this file, and not by a codebook."""
        return self._missing.everywhere | self._flagged.get(name, frozenset())

    def valid(self, name: str) -> frozenset[Code]:
        return (self._valid.everywhere | self._valid.own(name)) - self.missing(name)
