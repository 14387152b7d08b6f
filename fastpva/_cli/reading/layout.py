"""Finds the table among a file's records: below any title, and above any footnote."""

import re
from dataclasses import dataclass

import numpy as np

from ..._errors import counted, listed
from .numbers import looks_numeric
from .options import ReadOptions
from .records import Record, Records

_RECORDS_TO_INSPECT = 20
_CELLS_TO_INSPECT = 200
# From this length, 1, 2, 3, ... is a row of names and no one's answers.
_SHORTEST_COUNT = 6
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
# These can also name a case, as SD and Max do, so they count only below a total or a mean.
_STATISTIC = re.compile(
    r"(?i)(s\.?[de]\.?|sem|st(an)?d(ard)?\.? ?(dev(iation)?|error)?\.?|stdev|var(iance)?|median|"
    r"min(imum)?|max(imum)?|range|n|count):?"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    rows: Records
    notes: list[str]


def _numbers(cells: list[str]) -> float:
    """The share of the filled cells that are numbers."""
    filled = [cell for cell in cells[:_CELLS_TO_INSPECT] if cell]
    return sum(map(looks_numeric, filled)) / max(len(filled), 1)


def _find_header(records: Records, separator: str, word: str) -> int:
    head = [record.cells(separator) for record in records[:_RECORDS_TO_INSPECT]]
    filled = [len(cells) - cells.count("") for cells in head]
    is_comment = [cells[0].startswith("# ") for cells in head]
    filled = [0 if comment else count for count, comment in zip(filled, is_comment, strict=True)]
    at = next((k for k, count in enumerate(filled) if 2 * count > max(filled)), 0)
    # A line such as "Exported, 1 May" can fill most of a narrow table's width.
    while at + 1 < len(head) and filled[at] < filled[at + 1] and not _numbers(head[at + 1]):
        if filled[at] + 1 == filled[at + 1] and filled[at] > 2:
            break  # only the column of row names has no name
        at += 1
    names = [cell for cell in head[at] if cell]
    counts_up = len(names) >= _SHORTEST_COUNT and any(
        names == [str(k + first) for k in range(len(names))] for first in (0, 1)
    )
    if _numbers(names) > 0.5 and not counts_up:
        if at and is_comment[at - 1] and len(head[at - 1]) == len(head[at]):
            return at - 1  # as numpy.savetxt writes a header
        line = records.at(at).line
        raise ValueError(
            f"{word} {line} should name the columns, but holds numbers ({listed(names, 3)}). "
            f"If those are the names, add --header {line}; if there are none, --header 0"
        )
    return at


def _is_footer(record: Record, separator: str, names: list[str]) -> bool:
    filled = [cell for cell in record.cells(separator) if cell]
    if filled and filled[0] in names:
        return False  # the last row of a matrix
    if not filled or _SUMMARY.fullmatch(filled[0]):
        return True
    return len(names) > 2 and len(filled) == 1 and not looks_numeric(filled[0])


def _table_end(rows: Records, separator: str, names: list[str]) -> int:
    end, in_doubt = len(rows), False
    for k in reversed(range(len(rows))):
        label = next(filter(None, rows.at(k).cells(separator)), "")
        if _is_footer(rows.at(k), separator, names):
            if _SUMMARY.fullmatch(label) or not in_doubt:
                end, in_doubt = k, False
        elif _STATISTIC.fullmatch(label) and label not in names:
            in_doubt = True
        else:
            break
    return end


def _fit_widths(names: list[str], rows: Records, separator: str, pad: bool) -> list[str]:
    """The names, with a blank for each column that has none."""
    if (rows.widths == len(names) + 1).all() and any(row.cells(separator)[-1] for row in rows):
        return ["", *names]  # R's write.table gives the row names no heading
    named = max((k for k, name in enumerate(names, 1) if name), default=0)
    for row in rows[(rows.widths < named) | (rows.widths > len(names))]:
        short = row.width < named and not pad
        if short or (row.width > len(names) and any(row.cells(separator)[len(names) :])):
            advice = "--pad-rows if its last cells are missing" if short else "check --separator"
            raise ValueError(
                f"line {row.line} has {counted(row.width, 'cell')}, but the header has "
                f"{len(names):,}. Use --skip-lines {row.line} to leave it out, or {advice}"
            )
    widest = int(rows.widths.max())
    return (names + [""] * widest)[: max(widest, named)]


def find_table(records: Records, separator: str, options: ReadOptions, word: str) -> Layout:
    """`word` is what the user calls a record: a line or a row."""
    records, notes = records[~np.isin(records.lines, options.skip_lines)], []
    if not records:
        raise ValueError("the file is empty")

    def leave_out(unused: Records, what: str) -> None:
        if unused:
            lines = listed(unused.lines.tolist())
            notes.append(f"Skipped {word}{'s' * (len(unused) > 1)} {lines}: {what}.")

    if options.header == 0:
        names, rows = [f"x{k}" for k in range(records.at(0).width)], records
    else:
        if options.header is None:
            at = _find_header(records, separator, word)
        elif (at := next((k for k, r in enumerate(records) if r.line == options.header), -1)) < 0:
            raise ValueError(f"--header: {word} {options.header} is empty or does not exist")
        header, rows = records.at(at), records[at + 1 :]
        names = header.cells(separator)
        if len(names) > 1 and options.header is None:
            names[0] = names[0].removeprefix("# ")
        leave_out(records[:at], "above the header")
        if len(rows) > 1 and "ImportId" in rows.at(1).text:
            leave_out(rows[:2], "the extra header rows of Qualtrics")
            rows = rows[2:]
        if not _numbers(names):
            again = rows.texts == np.array(header.text, object)
            leave_out(rows[again], "the header again")
            rows = rows[~again]
    end = _table_end(rows, separator, names)
    leave_out(rows[end:], "a note or a total below the table")
    if not end:
        raise ValueError("there are no rows of data below the header; check --separator")
    return Layout(_fit_widths(names, rows[:end], separator, options.pad_rows), rows[:end], notes)
