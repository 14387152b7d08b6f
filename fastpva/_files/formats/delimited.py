"""Reads CSV and TSV."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import counted
from ..._optional import require
from ..._tolerances import WRITTEN_ROUNDING
from ..bookkeeping import is_identifier
from ..doubts import Answer, Doubt, DoubtError
from ..numbers import GAPS, are_ticked_boxes, decimal_evidence
from ..options import ReadOptions
from ..sheet import Sheet, check_shape, unique_names
from .layout import Layout, find_table
from .records import SEPARATORS, Record, find_separator, records
from .text import read_text

_COLUMNS_TO_SUM = 30
_LEAST_SUM = 5
_FEWEST_ROWS = 8
# More lines of the wrong length than this are a habit of the file, and no accident.
_MOST_ODD_LINES = 10
_MANY_ZEROS = b"0" * 9
# As a number, it would lose its leading zeros or its last digits.
_NO_NUMBER = re.compile(r"0\d+|\d{16,}")


def _find_decimal(layout: Layout, separator: str, options: ReadOptions) -> str | None:
    body = layout.body
    point, unclear_point = decimal_evidence(body, separator, ".")
    if separator == ",":  # where "1,3" is as often two ticked boxes, so a comma is never assumed
        return "." if point else None
    comma, unclear_comma = decimal_evidence(body, separator, ",")
    if point or comma:
        return None if point and comma else "." if point else ","
    if not (unclear := unclear_comma or (unclear_point if separator == ";" else None)):
        return None
    cell, offset = unclear
    mark, other = ",." if unclear_comma else ".,"
    # Measurements with three decimals have the mark in every row, and counts only when large.
    columns = zip(*(row.cells for row in layout.first_rows), strict=False)
    is_decimal = any(all(re.search(rf"\d\{mark}\d", x) for x in own) for own in columns)
    line = layout.first_line + body.count(b"\n", 0, offset)
    problem = f"line {line} holds {cell!r}, which could have a decimal mark or a thousands mark"
    otherwise = f"The other decimal mark can be given to {options.spell('decimal')}"
    answer = {"decimal": mark if is_decimal else other}
    raise DoubtError([Doubt("Decimal mark", problem, answer, otherwise)])


def _ends_in_sums(frame: Any) -> bool:
    """Whether the last row is a spreadsheet's column totals, without a label to say so."""
    if len(frame) < _FEWEST_ROWS:
        return False
    columns = (frame.iloc[:, j] for j in range(min(frame.shape[1], _COLUMNS_TO_SUM)))
    numbers = [column.to_numpy() for column in columns if column.dtype.kind in "iuf"]
    last = np.array([column[-1] for column in numbers], float)
    with np.errstate(all="ignore"):
        sums = np.array([x[:-1].sum(dtype=float, where=x[:-1] == x[:-1]) for x in numbers])
    # A column that is nearly all 0 matches by chance.
    telling = np.isfinite(last) & (np.abs(sums) >= _LEAST_SUM)
    matches = np.isclose(last[telling], sums[telling], rtol=WRITTEN_ROUNDING)
    return matches.sum() >= 2 and matches.mean() > 0.5


def _width_doubts(odd: list[Record], width: int, options: ReadOptions) -> list[Doubt]:
    spell = options.spell
    doubts = []
    short = [row for row in odd if len(row.cells) < width]
    for rows in filter(None, (short, [row for row in odd if len(row.cells) > width])):
        problem = (
            f"line {rows[0].line} has {counted(len(rows[0].cells), 'cell')}, but the header has "
            f"{width:,}" + (f" ({counted(len(rows), 'such line')})" if len(rows) > 1 else "")
        )
        answer: dict[str, Answer] = {"skip_lines": [row.line for row in rows]}
        otherwise = f"To keep such lines, correct the file or check {spell('separator')}"
        if rows is short:
            answer = {"pad_rows": True} if len(rows) > 2 else answer
            otherwise = (
                f"{spell('pad_rows', True)} takes a line's last cells to be missing, and "
                f"{spell('skip_lines')} leaves it out"
            )
        elif len(rows) > _MOST_ODD_LINES:
            raise ValueError(f"{problem}. {otherwise}")
        doubt = Doubt("Layout", problem, answer, otherwise)
        if options.keep_empty_rows and "skip_lines" in answer:  # then every row is someone's
            padding: tuple[dict[str, Answer], ...] = ({"pad_rows": True},) if rows is short else ()
            doubt = replace(doubt, answer={}, choices=(*padding, answer))
        doubts.append(doubt)
    return doubts


def _audit(layout: Layout, separator: str, options: ReadOptions) -> tuple[list[int], int]:
    """Each record's line, and the greatest width. pandas would pad a short one silently."""
    named = max((k for k, name in enumerate(layout.names, 1) if name), default=0)
    lines = []
    odd = []
    widest = len(layout.names)
    for row in records(layout.body, separator, layout.first_line):
        lines.append(row.line)
        widest = max(widest, len(row.cells))
        is_id_alone = len(row.cells) == 1 and options.keep_empty_rows
        is_short = len(row.cells) < named and row.filled and not (options.pad_rows or is_id_alone)
        if is_short or any(row.cells[len(layout.names) :]):
            odd.append(row)
    if odd:
        raise DoubtError(_width_doubts(odd, named, options))
    return lines, widest


def _has_short_rows(frame: Any, body: bytes, separator: str) -> bool:
    """False if the separators add up, which is far quicker than counting them by record."""
    if not frame.iloc[:, -1].hasnans:
        return False
    quoted = 0
    blank = len(re.findall(rb"\n(?=\n)", body)) if b"\n\n" in body else 0
    if b'"' in body:
        for _, column in frame.loc[:, [kind.kind == "O" for kind in frame.dtypes]].items():
            quoted += "".join(map(str, column.dropna().tolist())).count(separator)
    return body.count(separator.encode()) - quoted != (len(frame) - blank) * (frame.shape[1] - 1)


def _empty_rows(frame: Any, layout: Layout, separator: str, keep_cells: bool) -> np.ndarray:
    """Of the rows that are all gaps, those that are blank and not written as "NA"."""
    last = frame.iloc[:, -1][frame.iloc[:, 0].isna()]
    maybe = last.index[last.isna()]
    gaps = maybe[frame.loc[maybe].isna().all(axis=1)] if maybe.size else maybe
    lines = layout.body.split(b"\n") if gaps.size else []
    filler = b" " if keep_cells else f'{separator} \t"'.encode()
    return gaps[[not lines[k - layout.first_line].strip(filler) for k in gaps]].to_numpy()


def _read_body(
    layout: Layout, width: int, separator: str, decimal: str, options: ReadOptions
) -> Any:
    ids = {entry.column for entry in options.codebook.entries if entry.role == "id"}
    as_text = {
        k: str
        for k, name in enumerate(layout.names)
        if (name in ids or is_identifier(name))
        and any(_NO_NUMBER.fullmatch("".join(row.cells[k : k + 1])) for row in layout.first_rows)
    }
    scales = [*options.scales, *(entry.levels for entry in options.codebook.entries)]
    gaps: Any = GAPS.difference(*scales)
    if options.ids_as_written:
        used = options.codebook.by_column.keys() - ids
        as_text = {
            k: str
            for k, name in enumerate(layout.names)
            if name not in used and (k == 0 or name in ids or is_identifier(name))
        }
        gaps = {k: {""} if k in as_text else gaps for k in range(width)}
    if decimal == "," and separator != ";":
        columns = zip(*(row.cells for row in layout.first_rows), strict=False)
        as_text |= {k: str for k, cells in enumerate(columns) if are_ticked_boxes(cells)}
    mark = decimal.encode()
    has_tiny_numbers = mark in layout.body and mark + _MANY_ZEROS in layout.body
    return require("pandas", "cli").read_csv(
        io.BytesIO(layout.body),
        sep=separator,
        decimal=decimal,
        header=None,
        names=range(width),
        dtype=as_text or None,
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=gaps,
        low_memory=False,
        # The quick parser reads 17 digits, and counts leading zeros among them.
        float_precision="round_trip" if has_tiny_numbers else None,
    )


def parse(text: bytes, separator: str, options: ReadOptions, format: str, word: str) -> Sheet:
    layout = find_table(text, separator, options, word)
    body = layout.body
    notes = list(layout.notes)
    width = len(layout.names)
    count = body.count(b"\n") + (not body.endswith(b"\n"))
    check_shape(count, width)
    decimal = options.decimal or _find_decimal(layout, separator, options)
    frame = None
    lines = None
    if all(len(row.cells) == width for row in layout.first_rows):
        with suppress(require("pandas", "cli").errors.ParserError):  # the audit names the line
            frame = _read_body(layout, width, separator, decimal or ".", options)
    if frame is None or len(frame) != count or _has_short_rows(frame, body, separator):
        lines, width = _audit(layout, separator, options)
    if frame is None:
        check_shape(count, width)
        frame = _read_body(layout, width, separator, decimal or ".", options)
    frame.columns = unique_names((layout.names + [""] * width)[: frame.shape[1]], notes)
    frame.index = lines or range(layout.first_line, layout.first_line + count)
    if (empty := _empty_rows(frame, layout, separator, options.keep_empty_rows)).size:
        frame = frame.drop(index=empty).infer_objects()
    if _ends_in_sums(frame):
        notes.append(f"Skipped {word} {frame.index[-1]}: the sums of the rows above it.")
        frame = frame.iloc[:-1]
    if decimal == ",":
        format += ", decimal commas"
    return Sheet(frame, format, notes, word, True, decimal)


def delimited_text(path: Path, options: ReadOptions) -> tuple[bytes, str, str]:
    """The file's text, its separator, and its format in words."""
    text, encoding = read_text(path, options)
    separator = options.separator
    if declared := re.match(rb'"?sep=([ -~\t])"?[^\w\n]*(?=\n)', text):  # Excel's hint
        text = text[declared.end() :]
        separator = separator or declared[1].decode()
    separator = separator or find_separator(text)
    check_shape(1, text.count(separator.encode(), 0, text.find(b"\n") % (len(text) + 1)))
    return (
        text,
        separator,
        f"{encoding} text separated by {SEPARATORS.get(separator, repr(separator))}",
    )
