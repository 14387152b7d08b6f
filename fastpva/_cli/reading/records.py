"""Splits delimited text into records, and finds its separator."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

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


def _separators_in_quotes(line: str, separator: str) -> int | None:
    """A short cut for the usual line, whose quotes open at a cell's start and close on the line."""
    parts = line.split('"')
    opens_cells = all(part[-1:] in ("", separator) for part in parts[:-1:2])
    if separator == " " or len(parts) % 2 == 0 or not opens_cells:
        return None
    return "".join(parts[1::2]).count(separator)


def split_records(lines: list[str], separator: str) -> Iterator[Record]:
    """The records that are not empty. pandas would pad short ones silently, so they are counted."""
    csv.field_size_limit(2**31 - 1)
    remaining, number, filler = iter(lines), 0, f'{separator} \t"'
    for line in remaining:
        start, text, width = number, line, line.count(separator) + 1
        number += 1
        if '"' in line and (quoted := _separators_in_quotes(line, separator)) is not None:
            width -= quoted
        elif '"' in line or separator == " ":
            # The empty last line is reached only by a quotation that never ends.
            source = chain([line], remaining, [""])
            reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
            width, number = len(next(reader)), start + reader.line_num
            if number > len(lines):
                raise ValueError(f"line {start + 1} opens a quotation mark that is never closed")
            text = "\n".join(lines[start:number])
        if text.lstrip(filler):
            yield Record(start + 1, text, width)


def find_separator(lines: list[str]) -> str:
    """The one that gives the most of the first records the same number of cells."""

    def agreement(separator: str) -> float:
        if not any(separator in line for line in lines[: 10 * _RECORDS_TO_INSPECT]):
            return 0
        try:
            head = list(islice(split_records(lines, separator), _RECORDS_TO_INSPECT))
        except ValueError:
            return 0
        widths = Counter(record.width for record in head if record.width > 1)
        return max(widths.values(), default=0) / max(len(head), 1)

    scores = {separator: agreement(separator) for separator in SEPARATORS if separator != " "}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] > 0.3:
        return best
    return " " if agreement(" ") > 0.5 else ","
