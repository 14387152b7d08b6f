"""`fastpva apply`: a saved result's scores or predictions for the rows of a new file."""

import argparse
import contextlib
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .. import NewRows, Selection, ShortForm, load, read_new
from ..toolkit import counted, listed, printable, replacing, require
from .account import recorded_warnings
from .file_flags import reading_flags, reading_options
from .option_flags import add_flags
from .output import TABLES, check_destination, write_table
from .streamed import add_stream_flag, doubts_about, is_streamed, parquet_parts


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
    problem = selection.out_of_range(table)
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
    with recorded_warnings() as raised:
        scores = np.asarray(form.score(rows.table))
    notes += [str(each.message) for each in raised]
    return _named(scales, scores)


def _applied(
    result: Selection | ShortForm, file: Path, arguments: argparse.Namespace, notes: list[str]
) -> tuple[Any, NewRows]:
    rows = read_new(result, file, **reading_flags(arguments, read_new))
    if isinstance(result, ShortForm):
        columns = _scored(result, rows, notes)
    else:
        columns = _predicted(result, rows, arguments, notes)
    frame = require("pandas", "cli").DataFrame(columns).infer_objects()
    for place, (name, values) in enumerate(rows.ids.items()):
        frame.insert(place, name, values)
    return frame, rows


def _in_chunks(
    result: Selection | ShortForm, arguments: argparse.Namespace, notes: list[str]
) -> tuple[tuple[int, int], list[str]]:
    """Write each chunk as it is done. Gives the shape of what was written, and the ids."""
    check_destination("-o", arguments.output, [".parquet"])
    arrow = require("pyarrow", "cli")
    writer = None
    count = 0
    width = len(result.columns) if isinstance(result, Selection) else 1
    with replacing(arguments.output) as draft, contextlib.ExitStack() as opened:
        for part in opened.enter_context(contextlib.closing(parquet_parts(arguments.file, width))):
            frame, rows = _applied(result, part, arguments, notes)
            table = arrow.Table.from_pandas(frame, preserve_index=False)
            if writer is None:
                parquet = require("pyarrow.parquet", "cli")
                writer = opened.enter_context(parquet.ParquetWriter(draft, table.schema))
            writer.write_table(table.cast(writer.schema))
            count += len(frame)
        if writer is None:
            raise ValueError("the file has no rows")
    return (count, frame.shape[1]), [*rows.ids]


def _run(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    result = load(arguments.saved)
    notes = list[str]()
    if isinstance(result, ShortForm) and (arguments.outcomes or arguments.interval is not None):
        raise ValueError("--outcomes and --interval need a selection, not a short form")
    if is_streamed(arguments):
        with doubts_about(arguments.file):
            (count, width), ids = _in_chunks(result, arguments, notes)
        account = [f"Read {arguments.file.name} in chunks. Any note below is about one of them."]
    else:
        frame, rows = _applied(result, arguments.file, arguments, notes)
        write_table(arguments.output, frame)
        count, width = frame.shape
        ids = [*rows.ids]
        account = [*rows.account]
    if isinstance(result, ShortForm):
        made = f"scores on {counted(width - len(ids), 'scale')}"
    else:
        made = (
            f"{counted(width - len(ids), 'column')} from {counted(len(result.purchases), 'pick')}"
        )
    named = f"with {listed(ids)}" if ids else "in the file's order, with no id (see --id)"
    wrote = f"Wrote {arguments.output}: {made}, for {counted(count, 'row')}, {named}."
    print("\n".join(map(printable, [*account, *dict.fromkeys(notes), wrote])))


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
    add_flags(parser.add_argument_group("the file"), reading_options(read_new, also=["id"]))
    add_stream_flag(parser)
    parser.set_defaults(run=_run)
