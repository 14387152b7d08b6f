"""Splits delimited text into records, and finds its separator."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np

# In order of preference: a comma can also be a decimal mark, and a space can be part of a name.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_RECORDS_TO_INSPECT = 30


class Record(NamedTuple):
    line: int
    text: str
    width: int

    def cells(self, separator: str) -> list[str]:
        row = next(csv.reader([self.text], delimiter=separator, skipinitialspace=True))
        return [cell.strip() for cell in row]


@dataclass(frozen=True)
class Records:
    """Records as three arrays, since an object for each costs more than parsing a narrow file."""

    lines: np.ndarray
    texts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, records: list[Record]) -> "Records":
        return cls(
            np.array([record.line for record in records], int),
            np.array([record.text for record in records], object),
            np.array([record.width for record in records], int),
        )

    def __len__(self) -> int:
        return self.lines.size

    def __iter__(self) -> Iterator[Record]:
        return map(self.at, range(len(self)))

    def __getitem__(self, which: Any) -> "Records":
        return Records(self.lines[which], self.texts[which], self.widths[which])

    def at(self, k: int) -> Record:
        return Record(int(self.lines[k]), self.texts[k], int(self.widths[k]))


def _separators_in_quotes(line: str, separator: str) -> int | None:
    """A short cut for the usual line, whose quotes open at a cell's start and close on the line."""
    parts = line.split('"')
    opens_cells = all(part[-1:] in ("", separator) for part in parts[:-1:2])
    if separator == " " or len(parts) % 2 == 0 or not opens_cells:
        return None
    return "".join(parts[1::2]).count(separator)


def _record_at(lines: list[str], start: int, separator: str) -> tuple[str, int, int]:
    """The text, the width and the number of lines of the record that starts at this line."""
    line = lines[start]
    if (quoted := _separators_in_quotes(line, separator)) is not None:
        return line, line.count(separator) + 1 - quoted, 1
    csv.field_size_limit(2**31 - 1)
    # The empty last line is reached only by a quotation that never ends.
    source = chain(map(lines.__getitem__, range(start, len(lines))), [""])
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    width = len(next(reader))
    if start + reader.line_num > len(lines):
        raise ValueError(f"line {start + 1} opens a quotation mark that is never closed")
    return "\n".join(lines[start : start + reader.line_num]), width, reader.line_num


def _filler(separator: str) -> str:
    """The characters of a record that is empty."""
    return f'{separator} \t"'


def split_records(lines: list[str], separator: str) -> Records:
    """The records that are not empty. pandas would pad short ones silently, so they are counted."""
    texts, end = np.array(lines, object), 0
    widths = np.fromiter(map(str.count, lines, repeat(separator)), int, len(lines)) + 1
    for start in [k for k, line in enumerate(lines) if '"' in line or separator == " "]:
        if start < end:
            continue
        if (quoted := _separators_in_quotes(lines[start], separator)) is not None:
            widths[start] -= quoted
        else:
            texts[start], widths[start], span = _record_at(lines, start, separator)
            end = start + span
            if span > 1:
                texts[start + 1 : end] = ""
    is_filled = np.fromiter(map(str.lstrip, texts, repeat(_filler(separator))), bool, len(lines))
    return Records(np.arange(1, len(lines) + 1), texts, widths)[is_filled]


def _widths(lines: list[str], separator: str) -> Iterator[int]:
    """Those of `split_records`, without reading further than they are asked for."""
    start = 0
    while start < len(lines):
        text, width, span = _record_at(lines, start, separator)
        start += span
        if text.lstrip(_filler(separator)):
            yield width


def find_separator(lines: list[str]) -> str:
    """The one that gives the most of the first records the same number of cells."""

    def agreement(separator: str) -> float:
        if not any(separator in line for line in lines[: 10 * _RECORDS_TO_INSPECT]):
            return 0
        try:
            head = list(islice(_widths(lines, separator), _RECORDS_TO_INSPECT))
        except ValueError:
            return 0
        widths = Counter(width for width in head if width > 1)
        return max(widths.values(), default=0) / max(len(head), 1)

    scores = {separator: agreement(separator) for separator in SEPARATORS if separator != " "}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] > 0.3:
        return best
    return " " if agreement(" ") > 0.5 else ","
