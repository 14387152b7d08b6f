"""The flags that say how a file is read, and where the result goes."""

import argparse
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from .. import read
from ..toolkit import Option, Scales, options_of, takes_nominal
from .option_flags import add_flags, given

# The command's other flags settle these.
_SETTLED = {"as_flags", "keep_nominal", "keep_empty_rows", "with_roles"}
# Only one command has each of these.
_OF_ONE_COMMAND = {"key", "id", "matrix"}


def reading_options(call: Callable[..., Any], also: Collection[str] = ()) -> dict[str, Option]:
    left_out = _SETTLED | _OF_ONE_COMMAND.difference(also)
    return {name: option for name, option in options_of(call).items() if name not in left_out}


def add_file_flags(parser: argparse.ArgumentParser, also: Collection[str] = ()) -> None:
    parser.add_argument("file", type=Path, help="text, a workbook, Parquet, SPSS or Stata")
    parser.add_argument("-o", "--output", type=Path, help="a .csv, .tsv, .xlsx or .parquet table")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    section = parser.add_argument_group(
        "the file", "COLUMNS is a name, a range such as A1:A5, or a pattern such as 'A*'."
    )
    add = section.add_argument
    add("--codebook", type=Path, metavar="FILE", help="How to read each column; see inspect.")
    add_flags(section, reading_options(read, also))
    add("--no-groups", dest="groups", action="store_const", const="", help="Split rows freely.")


def _answers(words: list[str]) -> list[str]:
    """A scale may also be one argument, with commas between its answers."""
    return [answer.strip() for answer in (words[0].split(",") if len(words) == 1 else words)]


def reading_flags(arguments: argparse.Namespace, call: Callable[..., Any]) -> dict[str, Any]:
    known = options_of(call)
    options = given(arguments, known)
    for name in options:
        if known[name].type == Scales:
            options[name] = [_answers(words) for words in options[name]]
    return {**options, "as_flags": True}


def read_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """For `read` or `inspect`, after the file."""
    roles = given(arguments, ("outcomes", "covariates", "by")).values()
    named = [name for each in roles for name in ([each] if isinstance(each, str) else each)]
    return {
        **reading_flags(arguments, read),
        "codebook": arguments.codebook,
        "with_roles": named,
        "keep_nominal": takes_nominal(vars(arguments).get("method", "")),
    }
