"""Reads an Excel sheet as delimited text, so that one set of rules finds the table in both."""

import csv
import io
import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from ..._errors import listed
from ..._optional import require
from .delimited import parse
from .layout import find_table
from .options import ReadOptions
from .records import Record, Records
from .sheet import MOST_CELLS, Sheet, check_bytes, check_shape

# About 25 million cells, which take minutes to read.
MOST_UNPACKED_BYTES = 10**9
_ROWS_TO_INSPECT = 200


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs declare the wrong ones
    if wanted is not None:
        if wanted not in sheets:
            raise ValueError(f"--sheet: there is no {wanted!r}, only {listed(list(sheets), 20)}")
        return sheets[wanted]
    filled = [
        title
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
        and any(len(row) - row.count(None) > 1 for row in islice(sheet.values, _ROWS_TO_INSPECT))
    ]
    if len(filled) > 1:
        raise ValueError(f"several sheets hold tables: {listed(filled, 20)}. Name one with --sheet")
    return sheets[filled[0]] if filled else book.worksheets[0]


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, float):  # written as the sheet's numbers in text are, so that both read
        return str(cell).replace(".", decimal or ".")
    return "" if cell is None else str(cell).strip()


def _records(sheet: Any, decimal: str | None) -> Records:
    records, widest, size, seen = [], 0, 0, 0
    for number, row in enumerate(sheet.values, 1):
        if (seen := seen + len(row)) > MOST_CELLS:
            raise ValueError(f"the sheet is past the limit of {MOST_CELLS:,} cells, blank or not")
        cells = [_text(cell, decimal) for cell in row] if row.count(None) < len(row) else []
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            text = io.StringIO()
            csv.writer(text).writerow(cells)
            records.append(Record(number, text.getvalue().removesuffix("\r\n"), len(cells)))
            widest, size = max(widest, len(cells)), size + text.tell()
            check_shape(len(records), widest)
            check_bytes(size, "the sheet's text", MOST_UNPACKED_BYTES)
    padded = [Record(line, text + "," * (widest - width), widest) for line, text, width in records]
    return Records.of(padded)


def read_excel(path: Path, options: ReadOptions) -> Sheet:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_bytes(size, "the unpacked workbook", MOST_UNPACKED_BYTES)
    load = require("openpyxl", "cli").load_workbook
    with closing(load(path, read_only=True, data_only=True)) as book:
        sheet = _choose_sheet(book, options.sheet)
        layout = find_table(_records(sheet, options.decimal), ",", options, "row")
    return parse(layout, ",", options, f"Excel sheet {sheet.title!r}", "row")
