"""Chooses the reader for a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..._optional import require
from ..doubts import DoubtError
from ..options import ReadOptions
from ..sheet import Sheet, check_bytes
from .delimited import delimited_text, parse
from .labelled import read_labelled
from .parquet import read_parquet
from .records import find_separator, records
from .text import PACKED, TEXT_SUFFIXES
from .workbook import excel_text, old_excel_text, open_document_text

# Formats in which the table has to be found, and those that declare its columns.
_GRIDS = {
    **dict.fromkeys((*TEXT_SUFFIXES, *PACKED), delimited_text),
    **dict.fromkeys((".xlsx", ".xlsm"), excel_text),
    ".xls": old_excel_text,
    ".ods": open_document_text,
}
_TYPED = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".sav", ".zsav", ".dta"), read_labelled),
}


@contextmanager
def _opening(path: Path) -> Iterator[str]:
    """Checks the file and yields its suffix. Any library's error becomes one message."""
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower()
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if suffix not in _GRIDS | _TYPED:
        known = " ".join(filter(None, _GRIDS | _TYPED))
        raise ValueError(f"cannot read {path.suffix} files. Use one of: {known}")
    if suffix in PACKED and (_GRIDS | _TYPED).get(inner, delimited_text) is not delimited_text:
        raise ValueError(f"only text can be read while it is compressed; unpack {path.name}")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty")
    check_bytes(path.stat().st_size)
    require("pandas", "cli")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other parts that are not data
            yield suffix
    except Exception as error:
        if type(error) is ValueError or isinstance(error, DoubtError | ImportError | MemoryError):
            raise
        raise ValueError(f"cannot read {path} as a {path.suffix} file: {error}") from error


def read_sheet(path: Path, options: ReadOptions) -> Sheet:
    with _opening(path) as suffix:
        if suffix in _TYPED:
            return replace(_TYPED[suffix](path, options), decimal=options.decimal)
        text, separator, format = _GRIDS[suffix](path, options)
        word = "line" if _GRIDS[suffix] is delimited_text else "row"
        return parse(text, separator, options, format, word)


def read_cells(path: Path) -> list[tuple[int, list[str]]]:
    """Each row's number and its cells as they were typed. A workbook gives its first sheet."""
    with _opening(path) as suffix:
        if suffix in _TYPED:
            frame = _TYPED[suffix](path, ReadOptions()).frame
            rows = [frame.columns.tolist(), *frame.astype("string").fillna("").to_numpy().tolist()]
            return list(enumerate(rows, 1))
        text, separator, _ = _GRIDS[suffix](path, ReadOptions(sheet=0))
        # Bars divide the values within a cell, unless the headings are divided by them too.
        if separator == "|" and b"|" not in text.lstrip().partition(b"\n")[0]:
            separator = find_separator(text.replace(b"|", b"/"))
        return [(row.line, row.cells) for row in records(text, separator)]
