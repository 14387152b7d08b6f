"""Turns a spreadsheet into delimited text, so that one set of rules finds the table in both."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers import expat

from ..._errors import counted, listed
from ..._optional import require
from ..doubts import Doubt, DoubtError
from ..options import ReadOptions
from ..sheet import MOST_CELLS, check_shape, check_unpacked

Rows = Callable[[], Iterable[Sequence[Any]]]
# The missing code that stands for a formula with no saved value.
_UNSAVED = "UNSAVED"
_EXCEL_ROWS = 2**20
_EXCEL_COLUMNS = 2**14
_ROWS_TO_INSPECT = 200
_BREAKS = re.compile(r" *[\0\t-\r][\0\t-\r ]*")
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(1|true)"')
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def _choose_sheet(sheets: dict[str, Rows], visible: list[str], options: ReadOptions) -> str:
    flag = options.spell("sheet")
    if isinstance(options.sheet, int):
        return (visible or [*sheets])[options.sheet]
    if options.sheet is not None:
        if options.sheet not in sheets:
            raise ValueError(f"{flag}: there is no {options.sheet!r}, only {listed([*sheets], 20)}")
        return options.sheet
    if len(visible) == 1:
        return visible[0]
    sizes = {}
    for title in visible:
        rows = islice(sheets[title](), _ROWS_TO_INSPECT)
        counts = [sum(cell not in (None, "") for cell in row) for row in rows]
        if max(counts, default=0) > 1:
            sizes[title] = sum(counts)
    largest = max(sizes, key=sizes.__getitem__, default=next(iter(sheets)))
    if len(sizes) > 1:
        problem = f"several sheets hold tables: {listed([*sizes], 20)}"
        otherwise = f"Any of them can be given to {flag}"
        raise DoubtError([Doubt("Sheet", problem, {"sheet": largest}, otherwise)])
    return largest


def _cell_text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, bool):
        return str(int(cell))
    if isinstance(cell, float):  # written as the sheet's numbers in text are, so that both read
        return str(cell).removesuffix(".0").replace(".", decimal or ".")
    return "" if cell is None else _BREAKS.sub(" ", str(cell)).strip()


def _as_text(rows: Iterable[Sequence[Any]], decimal: str | None) -> bytes:
    """One line for each row, so that a line's number is the row's."""
    lines = []
    widest = 0
    filled = 0
    size = 0
    seen = 0
    for number, row in enumerate(rows, 1):
        if number > _EXCEL_ROWS:
            raise ValueError(f"the sheet has a cell past row {_EXCEL_ROWS:,}, the limit of Excel")
        if (seen := seen + len(row)) > MOST_CELLS:
            raise ValueError(f"the sheet is past the limit of {MOST_CELLS:,} cells, blank or not")
        if row.count(None) + row.count("") == len(row):
            continue
        cells = [_cell_text(cell, decimal) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            text = io.StringIO()
            csv.writer(text, lineterminator="").writerow(cells)
            lines.append((number, text.getvalue(), len(cells)))
            widest = max(widest, len(cells))
            filled = filled + 1
            size = size + text.tell()
            check_unpacked(size)
            if filled % 1000 == 0:
                check_shape(filled, widest)
    check_shape(filled, widest)
    padded = [""] * (lines[-1][0] if lines else 0)
    for number, line, width in lines:
        padded[number - 1] = line + "," * (widest - width)
    return "\n".join(padded).encode()


def _saved_values(sheet: Any, unsaved: set[str], zeros: Collection[str]) -> Iterator[Sequence[Any]]:
    """The rows. Each cell that is in the file without any value is added to `unsaved`."""
    for row in sheet.rows:
        values = [cell.value for cell in row]
        if None in values:
            # A formula whose result is empty text has the type "str".
            blank = (cell for cell in row if cell.value is None and cell.data_type == "n")
            unsaved.update(cell.coordinate for cell in blank if hasattr(cell, "coordinate"))
        for k, cell in enumerate(row if zeros else ()):
            if cell.value == 0 and cell.coordinate in zeros:
                values[k] = None
                unsaved.add(cell.coordinate)
        yield values


def _formulas(path: Path, title: str) -> list[str]:
    with closing(require("openpyxl", "cli").load_workbook(path, read_only=True)) as book:
        book[title].reset_dimensions()
        cells = chain.from_iterable(book[title].rows)
        return [cell.coordinate for cell in cells if cell.data_type == "f"]


def _awaits_calculation(path: Path) -> bool:
    """Whether the workbook has formulas, and asks to have them worked out when it is opened."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.namelist()
        books = (archive.read(name) for name in parts if name.endswith("workbook.xml"))
        sheets = (archive.read(name) for name in parts if "worksheets/" in name)
        return any(map(_RECALCULATES.search, books)) and any(map(_FORMULA.search, sheets))


def _placeholders(path: Path, sheet: Any) -> set[str]:
    """A program that cannot calculate stores 0 for every formula."""
    if not _awaits_calculation(path):
        return set()
    formulas = set(_formulas(path, sheet.title))
    cells = chain.from_iterable(sheet.rows)
    has_values = any(cell.value and cell.coordinate in formulas for cell in cells)
    return set() if has_values else formulas


def _doubt_unsaved_formulas(cells: list[str], options: ReadOptions) -> None:
    if cells:
        problem = f"{counted(len(cells), 'formula')} with no saved value: {listed(cells, 10)}"
        otherwise = (
            "For the values, open the workbook in a spreadsheet program and save it. "
            f"{options.spell('missing_codes', _UNSAVED)} takes the cells as gaps"
        )
        raise DoubtError([Doubt("Formulas", problem, {"missing_codes": [_UNSAVED]}, otherwise)])


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))


def _check_open_document(path: Path) -> None:
    """The library leaves out the cells past Excel's limits, and does not say so."""
    rows = columns = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns
        if tag == "table:table":
            rows = 0
        elif tag == "table:table-row":
            rows = rows + int(attributes.get("table:number-rows-repeated", 1))
            columns = 0
        elif tag.endswith("table-cell"):
            columns += int(attributes.get("table:number-columns-repeated", 1))
            if (
                rows > _EXCEL_ROWS or columns > _EXCEL_COLUMNS
            ) and "office:value-type" in attributes:
                raise ValueError(
                    f"a sheet has a cell past row {_EXCEL_ROWS:,} or column {_EXCEL_COLUMNS:,}; "
                    "save the table as text"
                )

    _check_archive(path)
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        parser.ParseFile(content)


def excel_text(path: Path, options: ReadOptions) -> tuple[bytes, str, str]:
    """The sheet's text, its separator, and its format in words."""
    _check_archive(path)
    load = partial(require("openpyxl", "cli").load_workbook, path, read_only=True)
    unsaved: set[str] = set()
    with closing(load(data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs declare the wrong ones
        visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets: dict[str, Rows] = {
            sheet.title: partial(sheet.iter_rows, values_only=True) for sheet in book.worksheets
        }
        title = _choose_sheet(sheets, visible, options)
        text = _as_text(
            _saved_values(book[title], unsaved, _placeholders(path, book[title])), options.decimal
        )
    in_codebook = (code for entry in options.codebook.entries for code in entry.missing)
    if unsaved and _UNSAVED not in (*options.missing_codes, *in_codebook):
        _doubt_unsaved_formulas([x for x in _formulas(path, title) if x in unsaved], options)
    return text, ",", f"Excel sheet {title!r}"


def old_excel_text(path: Path, options: ReadOptions) -> tuple[bytes, str, str]:
    """The same for the older Excel format. xlrd, unlike calamine, tells an error from a blank."""
    xlrd = require("xlrd", "cli")
    with xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True) as book:

        def value(cell: Any) -> Any:
            if cell.ctype == xlrd.XL_CELL_DATE:
                return xlrd.xldate_as_datetime(cell.value, book.datemode)
            is_error = cell.ctype == xlrd.XL_CELL_ERROR
            return xlrd.error_text_from_code[cell.value] if is_error else cell.value

        def rows(title: str) -> Iterator[list[Any]]:
            return ([*map(value, row)] for row in book.sheet_by_name(title).get_rows())

        visible = [sheet.name for sheet in book.sheets() if not sheet.visibility]
        title = _choose_sheet({t: partial(rows, t) for t in book.sheet_names()}, visible, options)
        return _as_text(rows(title), options.decimal), ",", f"Excel sheet {title!r}"


def open_document_text(path: Path, options: ReadOptions) -> tuple[bytes, str, str]:
    _check_open_document(path)
    calamine = require("python_calamine", "cli")
    with calamine.CalamineWorkbook.from_path(path) as book:

        def rows(title: str) -> Any:
            return book.get_sheet_by_name(title).to_python(skip_empty_area=False)

        shown = calamine.SheetVisibleEnum.Visible
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
        title = _choose_sheet({t: partial(rows, t) for t in book.sheet_names}, visible, options)
        text = _as_text(rows(title), options.decimal)
    return text, ",", f"OpenDocument sheet {title!r}"
