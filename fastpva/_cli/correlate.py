"""`fastpva correlate`: a file's correlation matrix."""

import argparse
from pathlib import Path
from typing import Any, get_args

from .. import correlation, read
from ..toolkit import CorrelationMethod, require
from .account import account_json, account_text
from .file_flags import add_file_flags, read_arguments
from .option_flags import add_flags, given_options, own_options
from .output import TABLES, check_destination, print_json, without_nan, write_table


def _labelled(matrix: Any, names: list[str]) -> Any:
    frame = require("pandas", "cli").DataFrame(matrix, columns=names, copy=False)
    frame.insert(0, "", names)
    return frame


def _run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    errors = arguments.standard_errors
    check_destination("-o", output, TABLES)
    check_destination("--standard-errors", errors, TABLES)
    data = read(arguments.file, **read_arguments(arguments))
    options = given_options(arguments, data, correlation)
    result = correlation(data, arguments.method, standard_errors=bool(errors), **options)
    for path, matrix in (output, result.matrix), (errors, result.standard_errors):
        if path:
            write_table(path, _labelled(matrix, data.names))
    if arguments.json:
        found = {
            "names": result.names,
            "matrix": [without_nan(row.tolist()) for row in result.matrix],
            "kinds": result.kinds,
            "modelled": result.modelled,
            "method": result.method,
            "notes": data.notes + result.summary(),
        }
        print_json(found | account_json(data))
    else:
        print(account_text(data, []), result, sep="\n\n")


def register(commands: Any) -> None:
    parser = commands.add_parser("correlate", help="estimate the correlation matrix of a file")
    add_file_flags(parser)
    parser.add_argument(
        "--method",
        default="latent",
        metavar="|".join(get_args(CorrelationMethod)),
        help="Default: latent.",
    )
    add_flags(parser.add_argument_group("the estimate"), own_options(correlation))
    parser.add_argument(
        "--standard-errors", type=Path, metavar="FILE", help="a table of them, for polychoric"
    )
    parser.set_defaults(run=_run)
