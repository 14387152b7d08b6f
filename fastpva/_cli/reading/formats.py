"""Chooses the reader for a file, and reads the formats whose columns have types."""

import warnings
from pathlib import Path
from typing import Any

from ..._optional import require
from .codes import labelled_as_missing
from .delimited import read_delimited
from .excel import read_excel
from .options import ReadOptions
from .sheet import Sheet, check_bytes, check_shape, unique_names


def _typed(frame: Any, format: str) -> Sheet:
    notes: list[str] = []
    frame.columns = unique_names([str(name) for name in frame.columns], notes)
    frame.index = range(1, len(frame) + 1)
    return Sheet(frame, format, notes)


def _read_parquet(path: Path, options: ReadOptions) -> Sheet:
    parquet = require("pyarrow.parquet", "cli")
    about = parquet.read_metadata(path)
    groups = [about.row_group(k) for k in range(about.num_row_groups)]
    check_shape(about.num_rows, about.num_columns)
    check_bytes(sum(group.total_byte_size for group in groups), "the unpacked file")
    # Text stays a dictionary, or a long value that repeats would be copied for each row.
    fields = parquet.read_schema(path)
    text = [field.name for field in fields if str(field.type).endswith(("string", "binary"))]
    with parquet.ParquetFile(path, read_dictionary=text) as file:
        return _typed(file.read().to_pandas(ignore_metadata=True), "Parquet")


def _read_labelled(path: Path, options: ReadOptions) -> Sheet:
    """Labelled values come as their codes, and those declared missing as gaps."""
    library, is_stata = require("pyreadstat", "cli"), path.suffix.lower() == ".dta"
    read = library.read_dta if is_stata else library.read_sav
    _, about = read(str(path), metadataonly=True, encoding=options.encoding)
    check_shape(about.number_rows or 0, about.number_columns)
    frame, _ = read(str(path), encoding=options.encoding)
    sheet = _typed(frame, "Stata" if is_stata else "SPSS")
    sheet.suspects = labelled_as_missing(about.variable_value_labels)
    return sheet


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ""), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".sav", ".zsav", ".dta"), _read_labelled),
}


def read_sheet(path: Path, options: ReadOptions) -> Sheet:
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise ValueError(
            f"cannot read {path.suffix} files. Use one of: {' '.join(filter(None, _READERS))}"
        )
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    check_bytes(path.stat().st_size)
    require("pandas", "cli")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other parts that are not data
            return reader(path, options)
    except Exception as error:
        if type(error) is ValueError or isinstance(error, ImportError | MemoryError):
            raise
        # Each library has errors of its own for a damaged file.
        raise ValueError(f"cannot read {path} as a {path.suffix} file: {error}") from error
