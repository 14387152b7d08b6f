"""Delimited text as the csv module reads it, for finding the table. pandas reads its values."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import chain, groupby
from typing import NamedTuple

# In order of preference: a comma can also be a decimal mark, and a space can be part of a name.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Enough to get past a block of notes, and few enough to cost little beside the whole file.
_FEWEST_IN_HEAD = 10
_MOST_IN_HEAD = 400
_CELLS_IN_HEAD = 40_000


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        """As genomics programs and numpy write them. A column's name may start with "#" too."""
        return bool(self.cells) and self.cells[0].startswith(("# ", "##", "!"))


def records(text: bytes, separator: str, first_line: int = 1) -> Iterator[Record]:
    """Every record, the empty ones too."""
    csv.field_size_limit(2**31 - 1)
    # The text has no zero byte, so only a quotation that never ends takes this one in.
    lines = chain(io.TextIOWrapper(io.BytesIO(text), "utf-8"), ["\0"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        last_line = first_line + reader.line_num - 1
        if cells and cells[-1].endswith("\0"):
            if last_line > line:
                raise ValueError(f"line {line} opens a quotation mark that is never closed")
            return
        yield Record(line, last_line, [*map(str.strip, cells)])
        line = last_line + 1


def head(text: bytes, separator: str, first_line: int = 1) -> list[Record]:
    """The first records that are not empty."""
    found = []
    cells = 0
    for record in records(text, separator, first_line):
        if record.filled:
            found.append(record)
            cells += len(record.cells)
        is_enough = cells > _CELLS_IN_HEAD and len(found) >= _FEWEST_IN_HEAD
        if is_enough or len(found) == _MOST_IN_HEAD:
            break
    return found


def without_records(text: bytes, separator: str, lines: Collection[int]) -> bytes:
    """The records that start on these lines become empty lines, so that no line number changes."""
    if not lines:
        return text
    wanted = set(lines)
    last = max(lines)
    parts = text.split(b"\n")
    for record in records(text, separator):
        if record.line in wanted:
            for line in range(record.line, record.last_line + 1):
                parts[line - 1] = b""
        if record.line >= last:
            break
    return b"\n".join(parts)


def table_width(rows: list[Record]) -> int:
    """That of the run of equally wide records that is most like a table."""
    widths = (len(row.cells) for row in rows if not row.is_comment)
    runs = [(len(list(run)), width) for width, run in groupby(widths) if width > 1]
    # Notes can outnumber a short table's rows, but have at most a key and a value.
    return max(runs, key=lambda run: (run[0] * min(run[1] - 1, 3), run[1]), default=(0, 1))[1]


def find_separator(text: bytes) -> str:
    """The one that gives the most of the first records the same number of cells."""
    start = b"\n".join(text[: 2**22].split(b"\n", _MOST_IN_HEAD)[:_MOST_IN_HEAD])

    def agreement(separator: str) -> float:
        """The share of the first records that form a run of the table's width."""
        if separator.encode() not in start:
            return 0
        try:
            rows = [row for row in head(text, separator) if not row.is_comment]
        except ValueError:
            return 0
        width = table_width(rows)
        runs = groupby(rows, lambda row: len(row.cells) == width > 1)
        alike = max((list(run) for fits, run in runs if fits), key=len, default=[])
        # A decimal comma, or one in prose, leaves the true separator inside the cells.
        others = set(SEPARATORS).difference(separator, ", ")
        is_cut_wrongly = all(others.intersection("".join(row.cells[:50])) for row in alike)
        is_weak = is_cut_wrongly or width == 2  # as notes with a key and a value are
        return len(alike) / max(len(rows), 1) * (0.5 if is_weak else 1)

    scores = {separator: agreement(separator) for separator in SEPARATORS if separator != " "}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] < 0.3 and agreement(" ") > 0.3:
        return " "
    return best if scores[best] else ","
