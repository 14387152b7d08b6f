"""Writes tables and JSON."""

import argparse
import contextlib
import csv
import io
import json
import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any

from ..toolkit import check_writable, printable, replacing, require, spreadsheet_text

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
PICTURES = (".png", ".svg", ".pdf")
_EXCEL_ROWS = 1_048_576
_EXCEL_COLUMNS = 16_384
# Excel keeps 15 digits of a number.
_EXCEL_WHOLE = 10**15
_NOT_IN_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OUTPUTS = {
    "output": "-o",
    "plot": "--plot",
    "save": "--save",
    "report": "--report",
    "standard_errors": "--standard-errors",
    "thresholds": "--thresholds",
    "pairs": "--pairs",
    "covariance": "--covariance",
}


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def refuse_overwriting(arguments: argparse.Namespace) -> None:
    """Every path that a command takes is an input, unless it is known as an output."""
    paths = {name: path for name, path in vars(arguments).items() if isinstance(path, Path)}
    for name in paths.keys() & _OUTPUTS.keys():
        for other, path in paths.items():
            is_a_part = paths[name].suffix == ".parquet" and path.is_dir()
            if is_a_part and paths[name].resolve().is_relative_to(path.resolve()):
                raise ValueError(f"{_OUTPUTS[name]}: the file would join the input, in {path}")
            if other == name or not _is_same(paths[name], path):
                continue
            if other in _OUTPUTS:
                first, second = sorted([_OUTPUTS[name], _OUTPUTS[other]])
                raise ValueError(f"{first} and {second} name the same file")
            flag = _OUTPUTS[name]
            raise ValueError(f"{flag}: {path} is the input file, which is never overwritten")


def check_destination(flag: str, path: Path | None, kinds: Collection[str]) -> None:
    """Refuse before the work is done, and not after."""
    if path is None:
        return
    if path.suffix.lower() not in kinds:
        raise ValueError(f"{flag}: {path} must end in one of: {' '.join(kinds)}")
    if not path.parent.is_dir():
        raise ValueError(f"{flag}: the folder {path.parent} does not exist")
    try:
        check_writable(path)
    except (OSError, ValueError) as error:
        raise ValueError(f"{flag}: {error}") from None


def without_nan(row: Iterable[Any]) -> list[Any]:
    return [None if isinstance(x, float) and math.isnan(x) else x for x in row]


def _write_delimited(path: Path, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    # Excel needs the byte-order mark to see UTF-8. Quotes keep a name whole in any locale.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        for row in chain([header], map(without_nan, rows)):
            writer.writerow([spreadsheet_text(x) if isinstance(x, str) else x for x in row])


def _write_excel(path: Path, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    openpyxl = require("openpyxl", "cli")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("fastpva")

    def as_cell(value: Any) -> Any:
        is_long = isinstance(value, Integral) and abs(int(value)) >= _EXCEL_WHOLE
        if not (is_long or isinstance(value, str)):
            return value
        text = _NOT_IN_XML.sub(lambda found: printable(found[0]), str(value))
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # or a name that starts with "=" would be a formula
        return cell

    # After a failure, openpyxl leaves its files open, and prints tracebacks as they are collected.
    try:
        for row in chain([header], map(without_nan, rows)):
            sheet.append([*map(as_cell, row)])
        sheet.close()
    except BaseException:
        with contextlib.suppress(Exception):
            sheet.close()
        raise
    book.save(archive := io.BytesIO())
    path.write_bytes(archive.getbuffer())


def write_table(path: Path, frame: Any) -> None:
    rows, columns = frame.shape
    if path.suffix.lower() == ".xlsx" and (rows >= _EXCEL_ROWS or columns > _EXCEL_COLUMNS):
        raise ValueError(
            f"Excel holds {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns at most; write "
            ".parquet or .csv"
        )
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(draft, index=False)
        else:
            write = _write_excel if path.suffix.lower() == ".xlsx" else _write_delimited
            write(draft, frame.columns.tolist(), frame.itertuples(index=False, name=None))


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))
