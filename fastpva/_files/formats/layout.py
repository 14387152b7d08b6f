"""Finds the table in delimited text: below any title or notes, and above any footnotes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ..._errors import listed
from ..doubts import Doubt, DoubtError
from ..numbers import GAPS, looks_numeric, to_number
from ..options import ReadOptions
from .records import Record, head, records, table_width, without_records

_CELLS_TO_INSPECT = 200
_ROWS_TO_INSPECT = 5
# From this length, 1, 2, 3, ... is a row of names and no one's answers.
_SHORTEST_COUNT = 6
# The last kind is how HTSeq ends a table of counts.
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|mean|average):?|__[a-z_]+")
# These can also name a case, as SD and Max do, so they count only below a total or a mean.
_STATISTIC = re.compile(
    r"(?i)(s\.?[de]\.?|sem|st(an)?d(ard)?\.? ?(dev(iation)?|error)?\.?|stdev|var(iance)?|median|"
    r"min(imum)?|max(imum)?|range|n|count):?"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    # The lines of the table's rows, the number of the first, and the first few as records.
    body: bytes
    first_line: int
    first_rows: list[Record]
    notes: list[str]


def _numbers(cells: list[str]) -> float:
    """The share of the filled cells that are numbers."""
    filled = [cell for cell in cells[:_CELLS_TO_INSPECT] if cell]
    return sum(map(looks_numeric, filled)) / max(len(filled), 1)


def _first_row(rows: list[Record]) -> int:
    """Where the table starts, with its header if it has one."""
    width = table_width(rows)
    filled = [0 if row.is_comment else row.filled for row in rows]
    most = max(
        (n for n, row in zip(filled, rows, strict=True) if len(row.cells) == width), default=0
    )
    fits = [
        2 * n > most and len(row.cells) >= width - 1 for n, row in zip(filled, rows, strict=True)
    ]
    at = fits.index(True) if any(fits) else 0
    # A line such as "Exported, 1 May" can fill most of a narrow table's width.
    while at + 1 < len(rows) and filled[at] < filled[at + 1] and not _numbers(rows[at + 1].cells):
        if filled[at] + 1 == filled[at + 1] and filled[at] > 2:
            break  # only the column of row names has no name
        at += 1
    # A line of prose can fill all of it, but then something stands between it and the numbers.
    data = next((k for k in range(at, len(rows)) if fits[k] and _numbers(rows[k].cells) > 0.5), at)
    between = rows[at:data]
    is_apart = not all(fits[at:data]) or any(b.line > a.last_line + 1 for a, b in pairwise(between))
    if is_apart and fits[data - 1] and not _numbers(rows[data - 1].cells):
        return data - 1 if filled[data - 1] >= filled[at] else at
    return at


def _find_header(rows: list[Record], options: ReadOptions, word: str) -> int:
    at = _first_row(rows)
    names = [cell for cell in rows[at].cells if cell]
    counts_up = len(names) >= _SHORTEST_COUNT and any(
        names == [str(k + first) for k in range(len(names))] for first in (0, 1)
    )
    if _numbers(names) <= 0.5 or counts_up:
        return at
    above = rows[at - 1]
    if at and len(above.cells) == len(rows[at].cells) and above.is_comment:
        return at - 1  # as numpy.savetxt writes a header
    # Years and wavelengths rise along the row, as few people's answers do.
    numbers = [x for name in names if (x := to_number(name, ".")) is not None]
    are_names = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    line = rows[at].line
    spell = options.spell
    problem = f"{word} {line} should name the columns, but holds numbers ({listed(names, 3)})"
    otherwise = f"Give {spell('header', line)} if those are names, or {spell('header', 0)} if not"
    raise DoubtError([Doubt("Layout", problem, {"header": line * are_names}, otherwise)])


def _from_the_end(body: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Where each of the last lines starts, and its cells, up to one that ends a quotation."""
    stop = len(body)
    while stop > 0:
        start = body.rfind(b"\n", 0, stop) + 1
        if body.count(b'"', start, stop) % 2:
            return
        yield start, next(records(body[start:stop], separator), Record(0, 0, [])).cells
        stop = start - 1


def _is_like_the_names_above(cells: list[str], rows: list[Record]) -> bool:
    """Whether a record's one cell is the id of someone who answered nothing."""
    k = next(k for k, cell in enumerate(cells) if cell)
    above = [row.cells[k] for row in rows if k < len(row.cells)]
    are_names = len(set(above)) == len(rows) and all(above) and _numbers(above) < 1
    is_prose = cells[k].endswith((":", ".")) or cells[k].startswith(("#", "*")) or ": " in cells[k]
    most_words = max((len(name.split()) for name in above), default=0)
    return are_names and not is_prose and len(cells[k].split()) <= most_words + (most_words > 1)


def _is_note(cells: list[str], names: list[str], rows: list[Record]) -> bool:
    """Whether a record at the end of the file is prose, and no row with gaps."""
    filled = [cell for cell in cells if cell]
    ends_a_matrix = filled[0] in names and (len(filled) == 1 or _numbers(filled[1:]) > 0.5)
    if ends_a_matrix or filled[0] in GAPS or looks_numeric(filled[0]):
        return False
    if len(filled) == 1 and _is_like_the_names_above(cells, rows):
        return False
    is_sparse = len(cells) < len(names) or 2 * len(filled) <= len(names)
    if filled[0].startswith(("# ", "##", "!")) and (is_sparse or len(cells) > len(names)):
        return True
    if len(filled) == 1 and len(names) > 2:
        return True
    if filled[0].endswith(":") or len(filled) == len(cells) == 1:
        return is_sparse
    # Words stand where the table has numbers.
    misplaced = (
        cell and cell not in GAPS and not looks_numeric(cell) and _numbers(column) > 0.5
        for cell, *column in zip(cells[:_CELLS_TO_INSPECT], *(r.cells for r in rows), strict=False)
    )
    return is_sparse and any(misplaced) and (len(cells) < len(names) or not _numbers(filled))


def _table_end(body: bytes, separator: str, names: list[str], rows: list[Record]) -> int:
    end = len(body)
    in_doubt = False
    for start, cells in _from_the_end(body, separator):
        if not (label := next(filter(None, cells), "")):
            continue
        if _SUMMARY.fullmatch(label) and label not in names:
            end = start
            in_doubt = False
        elif _is_note(cells, names, rows[:_ROWS_TO_INSPECT]):
            end = end if in_doubt else start
        elif _STATISTIC.fullmatch(label) and label not in names:
            in_doubt = True
        else:
            break
    return end


def _lines_of(line: bytes, body: bytes, first_line: int) -> list[int]:
    """The numbers of the lines that equal this one, but for a byte-order mark."""
    if line not in body:
        return []
    lines = enumerate(body.split(b"\n"), first_line)
    return [number for number, own in lines if own.removeprefix("\ufeff".encode()) == line]


def find_table(text: bytes, separator: str, options: ReadOptions, word: str) -> Layout:
    """`word` is what the user calls a record: a line or a row."""
    text = without_records(text, separator, options.skip_lines)
    notes = []
    if not (rows := head(text, separator)):
        raise ValueError("the file is empty")

    def leave_out(lines: list[int], what: str) -> None:
        if lines:
            notes.append(f"Skipped {word}{'s' if len(lines) > 1 else ''} {listed(lines)}: {what}.")

    if options.header:
        found = (row for row in records(text, separator) if row.line >= options.header)
        header = next(found, None)
        if header is None or header.line != options.header or not header.filled:
            flag = options.spell("header")
            raise ValueError(f"{flag}: {word} {options.header} is empty or does not exist")
    else:
        header = rows[
            _find_header(rows, options, word) if options.header is None else _first_row(rows)
        ]
    leave_out([row.line for row in rows if row.line < header.line], "above the table")
    names = list(header.cells)
    first_line = header.last_line + 1
    if options.header == 0:
        names = [f"x{k}" for k in range(len(names))]
        first_line = header.line
    elif len(names) > 1 and options.header is None:
        names[0] = names[0].removeprefix("# ")
    below = [row for row in rows if row.line >= first_line]
    if len(below) > 1 and "importid" in below[1].cells[0].lower():
        leave_out([row.line for row in below[:2]], "the extra header rows of Qualtrics")
        first_line = below[1].last_line + 1
    *above, body = text.split(b"\n", first_line - 1)
    if len(above) < first_line - 1:
        body = b""
    elif options.header != 0 and not _numbers(names):
        leave_out(again := _lines_of(above[header.line - 1], body, first_line), "the header again")
        body = without_records(body, separator, [line - first_line + 1 for line in again])
    below = head(body, separator, first_line)
    if (end := _table_end(body, separator, names, below)) < len(body):
        last = first_line + body.count(b"\n", 0, end)
        footer = [row.line for row in records(body[end:], separator, last) if row.filled]
        leave_out(footer, "notes or totals below the table")
        body = body[:end]
        below = [row for row in below if row.line < last]
    if not below:
        check = options.spell("separator")
        raise ValueError(f"there are no rows of data below the header; check {check}")
    if all(len(row.cells) == len(names) + 1 for row in below) and any(r.cells[-1] for r in below):
        names = ["", *names]  # R's write.table gives the row names no heading
    return Layout(names, body, first_line, below, notes)
