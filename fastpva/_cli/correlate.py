"""`fastpva correlate`: a file's correlation matrix."""

import argparse
from pathlib import Path
from typing import Any, get_args

import numpy as np

from .. import Correlation, correlation, scan
from ..toolkit import CorrelationMethod, printable, require
from .file_flags import add_file_flags
from .option_flags import add_flags, flag_of, given, given_options, own_options
from .output import TABLES, check_destination, print_json, without_nan, write_table
from .streamed import add_stream_flag, is_streamed, read_input

# The tables that can be written beside the matrix.
_EXTRAS = {
    "standard_errors": "a table of the standard errors",
    "thresholds": "a table of the ordinal columns' thresholds",
    "pairs": "a line for each pair: its rows, standard error, interval and p-value",
    "covariance": "the covariance of the thresholds and the correlations",
}


def _labelled(matrix: Any, names: list[Any]) -> Any:
    frame = require("pandas", "cli").DataFrame(matrix, columns=names, copy=False)
    frame.insert(0, "", names)
    return frame


def _thresholds(result: Correlation) -> Any:
    lines = [
        (name, number, value)
        for name, values in result.thresholds.items()
        for number, value in enumerate(values, 1)
    ]
    return require("pandas", "cli").DataFrame(lines, columns=["column", "number", "threshold"])


def _pairs(result: Correlation, level: float) -> Any:
    first, second = np.triu_indices(len(result.names), 1)
    names = np.array(result.names, object)
    lower, upper = result.interval(level)
    figures: dict[str, Any] = {
        "rows": result.pair_rows,
        "correlation": result.matrix,
        "standard_error": result.standard_errors,
        "lower": lower,
        "upper": upper,
        "p_value": result.p_values,
    }
    columns = {name: matrix[first, second] for name, matrix in figures.items()}
    return require("pandas", "cli").DataFrame(
        {"first": names[first], "second": names[second], **columns}
    )


def _run(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    for name in _EXTRAS:
        check_destination(flag_of(name), getattr(arguments, name), TABLES)
    if not 0 < arguments.level < 1:
        raise ValueError(f"--level must be between 0 and 1, not {arguments.level}")
    if is_streamed(arguments) and (wanted := list(given(arguments, _EXTRAS))):
        raise ValueError(f"{flag_of(wanted[0])} needs all the rows at once, not in chunks")
    source = read_input(arguments)
    data = source.data
    options = given_options(arguments, data, correlation) | source.by_row
    rows = source.rows
    if (groups := options.pop("groups", None)) and source.chunks and groups in source.chunks.names:
        rows = scan(rows, drop=groups)
    has_errors = bool(arguments.standard_errors or arguments.pairs)
    result = correlation(rows, arguments.method, standard_errors=has_errors, **options)
    tables = {
        "output": lambda: _labelled(result.matrix, result.names),
        "standard_errors": lambda: _labelled(result.standard_errors, result.names),
        "thresholds": lambda: _thresholds(result),
        "pairs": lambda: _pairs(result, arguments.level),
        "covariance": lambda: _labelled(result.covariance(True), result.covariance_labels(True)),
    }
    for name, table in tables.items():
        if path := getattr(arguments, name):
            write_table(path, table())
    if arguments.json:
        found = {
            "names": result.names,
            "matrix": [without_nan(row.tolist()) for row in result.matrix],
            "kinds": result.kinds,
            "modelled": result.modelled,
            "method": result.method,
            "notes": data.notes + result.summary(),
        }
        print_json(found | source.as_json())
    else:
        print(*map(printable, source.account()), "", result, sep="\n")


def register(commands: Any) -> None:
    parser = commands.add_parser("correlate", help="estimate the correlation matrix of a file")
    add_file_flags(parser)
    add_stream_flag(parser)
    parser.add_argument(
        "--method",
        default="latent",
        metavar="|".join(get_args(CorrelationMethod)),
        help="Default: latent.",
    )
    add_flags(parser.add_argument_group("the estimate"), own_options(correlation))
    group = parser.add_argument_group("further tables")
    for name, meaning in _EXTRAS.items():
        group.add_argument(flag_of(name), type=Path, metavar="FILE", help=meaning)
    group.add_argument("--level", type=float, default=0.95, help="of the intervals (default 0.95)")
    parser.set_defaults(run=_run)
