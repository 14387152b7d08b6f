"""`fastpva correlate`: a file's correlation matrix."""

import argparse
from pathlib import Path
from typing import Any

from .. import correlation
from .._correlation.methods import ESTIMATORS
from .._files.reader import read_dataset
from .._optional import require
from .._options import CorrelationOptions
from .account import account_json, account_text
from .file_flags import add_file_flags, read_options
from .option_flags import add_option_flags, given_options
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
    data = read_dataset(arguments.file, read_options(arguments))
    options = given_options(arguments, data, CorrelationOptions)
    result = correlation(data.table, arguments.method, standard_errors=bool(errors), **options)
    for path, matrix in (output, result.matrix), (errors, result.standard_errors):
        if path:
            write_table(path, _labelled(matrix, data.names))
    if arguments.json:
        found = {
            "names": result.names,
            "matrix": [without_nan(row.tolist()) for row in result.matrix],
            "kinds": result.kinds,
            "method": result.method,
            "notes": data.notes + result.summary(),
        }
        print_json(found | account_json(data))
    else:
        print(account_text(data, []), result, sep="\n\n")


def register(commands: Any) -> None:
    parser = commands.add_parser("correlate", help="estimate the correlation matrix of a file")
    add_file_flags(parser)
    # Correlations use no groups, but the flag can settle a doubt about an id.
    parser.add_argument("--groups", metavar="COLUMN", help="an id that repeats, to leave out")
    parser.add_argument(
        "--method", default="latent", metavar="|".join(ESTIMATORS), help="Default: latent."
    )
    add_option_flags(parser, "the estimate", CorrelationOptions)
    parser.add_argument(
        "--standard-errors", type=Path, metavar="FILE", help="a table of them, for polychoric"
    )
    parser.set_defaults(run=_run)
