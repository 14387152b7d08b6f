"""The flags that say how a file is read, and where the result goes."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from .._files.codebook_file import read_codebook
from .._files.dataset import Dataset
from .._files.options import ReadOptions
from .._files.patterns import match_columns
from .._selection.methods import SELECTION_METHODS

LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
_SCALE: dict[str, Any] = {"nargs": "+", "action": "append", "metavar": "ANSWER"}


def _separator(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or text in '"\r\n' or not text.isascii():
        raise argparse.ArgumentTypeError("give one character, or tab or space")
    return text


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("give a share from 0 to 1")
    return float(text)


def add_layout_flags(add: Callable[..., Any]) -> None:
    add("--separator", type=_separator, metavar="CHARACTER", help="or tab, or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", help="needed for any but UTF-8, UTF-16 and Windows-1252")
    add("--sheet", help="the name of the workbook's sheet")
    add("--header", type=int, metavar="LINE", help="the line with the names, or 0 for none")
    add("--skip-lines", type=int, metavar="LINE", help="lines that are not data", **LIST)
    add("--pad-rows", action="store_true", help="short lines end in missing values")
    add("--transpose", action="store_true", help="the variables are in rows")


def add_code_flags(add: Callable[..., Any]) -> None:
    add("--missing-codes", metavar="[COLUMNS=]CODE", help="values that mark a gap", **LIST)
    add("--valid-codes", metavar="[COLUMNS=]CODE", help="values that only look so, or all", **LIST)
    add("--levels", help="one scale's answers, lowest first", **_SCALE)
    add("--same-as", metavar="WRITTEN=MEANT", help="text that stands for an answer", **LIST)


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="text, a workbook, Parquet, SPSS or Stata")
    parser.add_argument("-o", "--output", type=Path, help="a .csv, .tsv, .xlsx or .parquet table")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")

    add = parser.add_argument_group("the file").add_argument
    add("--codebook", type=Path, metavar="FILE", help="how to read each column; see inspect")
    add_layout_flags(add)

    add = parser.add_argument_group(
        "columns and values", "COLUMNS is a name, a range such as A1:A5, or a pattern such as 'A*'."
    ).add_argument
    add("--columns", metavar="COLUMNS", help="use only these", **LIST)
    add("--drop", metavar="COLUMNS", help="leave these out altogether", **LIST)
    add("--keep", metavar="COLUMNS", help="use these though they look like ids or metadata", **LIST)
    add("--min-observed", type=_share, metavar="SHARE", help="leave out columns with fewer values")
    add_code_flags(add)
    add("--levels-either-way", help="one scale's answers, from either end", **_SCALE)
    add("--drop-totals", action="store_true", help="leave out sums of other columns")
    add("--weights", metavar="COLUMN", help="the column of sampling weights")
    add("--counts", metavar="COLUMN", help="the column that says how many rows each stands for")


def add_group_flags(section: Any) -> None:
    add = section.add_argument
    add("--groups", metavar="COLUMN", help="rows to keep together (default: an id that repeats)")
    add("--no-groups", dest="groups", action="store_const", const="", help="split rows freely")


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Only the flags that were used, so that the defaults stay those of the functions."""
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def reading_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    options = given(arguments, (field.name for field in fields(ReadOptions)))
    for name in options.keys() & {"levels", "levels_either_way"}:
        scales = [each[0].split(",") if len(each) == 1 else each for each in options[name]]
        options[name] = [[level.strip() for level in scale] for scale in scales]
    return options


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    options = reading_flags(arguments)
    if arguments.codebook:
        options["codebook"] = read_codebook(arguments.codebook)
    roles = given(arguments, ("outcomes", "covariates", "by")).values()
    if named := [name for each in roles for name in ([each] if isinstance(each, str) else each)]:
        options["with_roles"] = named
    method = SELECTION_METHODS.get(vars(arguments).get("method", ""))
    if method and method.takes_nominal:
        options["keep_nominal"] = True
    return ReadOptions(**options, as_flags=True)


def used_columns(patterns: list[str], data: Dataset, flag: str) -> list[str]:
    for name in patterns:
        if name in data.left_out:
            raise ValueError(f"{flag}: column {name!r} was left out ({data.left_out[name]})")
    return match_columns(patterns, data.names, flag)
