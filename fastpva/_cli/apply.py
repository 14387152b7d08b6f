"""`fastpva apply`: a saved result's scores or predictions for the rows of a new file."""

import argparse
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .. import Selection, ShortForm, load
from .._data.schema import Schema
from .._errors import counted, listed
from .._files.options import ReadOptions
from .._files.uses.new_rows import NewRows, read_new_rows, read_new_sparse_rows
from .._files.uses.sparse_files import is_sparse_file
from .._optional import require
from .._text import printable
from .account import recorded_warnings
from .file_flags import LIST, add_code_flags, add_layout_flags, reading_flags
from .output import TABLES, check_destination, write_table


def _schema(result: Selection | ShortForm, path: Path) -> Schema:
    if isinstance(result, ShortForm):
        return result.scoring.schema
    if result._fit is None:
        raise ValueError(f"{path} holds a selection from a matrix, which cannot predict")
    return result._fit.predictor.picks


def _read(arguments: argparse.Namespace, result: Selection | ShortForm) -> NewRows:
    path = arguments.file
    schema = _schema(result, arguments.saved)
    options = ReadOptions(**reading_flags(arguments), as_flags=True)
    if is_sparse_file(path):
        if arguments.id:
            raise ValueError(f"--id does not apply to {path.name}")
        return read_new_sparse_rows(path, schema, arguments.layer, arguments.names, options)
    if arguments.layer or arguments.names:
        raise ValueError("--layer needs an .h5ad file, and --names a Matrix Market file")
    ranges = result.answer_range if isinstance(result, ShortForm) else {}
    by_name = {str(name): ends for name, ends in ranges.items()}
    return read_new_rows(path, schema, result.codebook, by_name, arguments.id, options)


def _named(names: Iterable[Hashable], values: np.ndarray, suffix: str = "") -> dict[str, Any]:
    return {f"{name}{suffix}": column for name, column in zip(names, values.T, strict=True)}


def _with_intervals(
    columns: dict[str, Any], lower: dict[str, Any], upper: dict[str, Any]
) -> dict[str, Any]:
    """Each column is followed by the ends of its interval, unless it has none."""
    is_empty = require("pandas", "cli").isna
    out = {}
    for (name, values), *ends in zip(columns.items(), lower.items(), upper.items(), strict=True):
        out[name] = values
        for label, end in ends:
            if label in columns:
                raise ValueError(f"the interval of {name!r} would replace the column {label!r}")
            if not is_empty(end).all():
                out[label] = end
    return out


def _predicted(
    selection: Selection, rows: NewRows, arguments: argparse.Namespace, notes: list[str]
) -> dict[str, Any]:
    table = rows.table
    level = arguments.interval
    problem = selection._predictor.out_of_range(table)
    if problem and "all" not in (arguments.valid_codes or ()):
        raise ValueError(
            f"{problem}. Convert other units or codes, and give a code for a missing value to "
            "--missing-codes. If the values are right, add --valid-codes all"
        )
    with recorded_warnings() as raised:
        predict = selection.predict_outcomes if arguments.outcomes else selection.predict
        values = predict(table)
        ends = level is not None and selection.predict_interval(
            table, level, outcomes=arguments.outcomes
        )
    notes += dict.fromkeys(str(each.message) for each in raised)
    if empty := int(np.isnan(table.values).all(axis=1).sum()):
        notes.append(f"No pick has a value in {counted(empty, 'row')}, so each got typical values.")
    names = selection.outcome_columns if arguments.outcomes else selection.columns
    # An id that was analysed by mistake is known, and need not be predicted.
    wanted = [j for j, name in enumerate(names) if str(name) not in rows.ids]
    names = [names[j] for j in wanted]
    columns = _named(names, values[:, wanted])
    if not ends:
        return columns
    lower = _named(names, ends[0][:, wanted], "_lower")
    upper = _named(names, ends[1][:, wanted], "_upper")
    return _with_intervals(columns, lower, upper)


def _scored(form: ShortForm, rows: NewRows, notes: list[str]) -> dict[str, Any]:
    scales = list(map(str, form.items))
    if both := [name for name in scales if name in rows.ids]:
        raise ValueError(f"{listed(both)} names both a scale and an id column; rename the column")
    return dict(zip(scales, form.scoring.score(rows.table, notes).T, strict=True))


def _run(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    result = load(arguments.saved)
    notes = list[str]()
    if isinstance(result, ShortForm) and (arguments.outcomes or arguments.interval is not None):
        raise ValueError("--outcomes and --interval need a selection, not a short form")
    rows = _read(arguments, result)
    if isinstance(result, ShortForm):
        columns = _scored(result, rows, notes)
        made = f"scores on {counted(len(columns), 'scale')}"
    else:
        columns = _predicted(result, rows, arguments, notes)
        made = f"{counted(len(columns), 'column')} from {counted(len(result.names), 'pick')}"
    frame = require("pandas", "cli").DataFrame(columns).infer_objects()
    for place, (name, values) in enumerate(rows.ids.items()):
        frame.insert(place, name, values)
    write_table(arguments.output, frame)
    ids = (
        f"with {listed([*rows.ids])}" if rows.ids else "in the file's order, with no id (see --id)"
    )
    wrote = f"Wrote {arguments.output}: {made}, for {counted(len(frame), 'row')}, {ids}."
    print("\n".join(map(printable, [*rows.account, *notes, wrote])))


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "apply",
        help="score or predict a new file with a saved result",
        usage="%(prog)s SAVED FILE -o OUTPUT [options]",
    )
    parser.add_argument("saved", type=Path, help="from --save, or from save() in Python")
    parser.add_argument("file", type=Path, help="new rows, with at least the chosen columns")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a .csv, .tsv, .xlsx or .parquet table"
    )
    parser.add_argument(
        "--id", metavar="COLUMN", help="the columns to copy (default: the file's id)", **LIST
    )
    add = parser.add_argument_group("for a selection").add_argument
    add(
        "--outcomes",
        action="store_true",
        help="write the outcomes instead of the columns, with a chance for each class",
    )
    add(
        "--interval",
        type=float,
        nargs="?",
        const=0.9,
        metavar="LEVEL",
        help="follow each column with the two ends of its interval (default level: 0.9)",
    )
    add = parser.add_argument_group("the file").add_argument
    add_layout_flags(add)
    add("--layer", help="of an .h5ad file (default: the one that the result was made from)")
    add("--names", type=Path, metavar="FILE", help="of a .mtx file's columns")
    add = parser.add_argument_group("columns and values").add_argument
    add_code_flags(add)
    add("--drop", metavar="COLUMNS", help="with --transpose, columns that are no samples", **LIST)
    parser.set_defaults(run=_run)
