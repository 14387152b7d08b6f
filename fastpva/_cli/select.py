"""`fastpva select`: the principal variables of a file."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .. import CrossValidation, Selection, cross_validate, report, select, select_matrix
from .._data.table import columns_at, labels_of
from .._declared import declared
from .._errors import TooLittleDataError
from .._files.dataset import Dataset
from .._files.reader import read_dataset
from .._files.uses.matrix import read_matrix_file
from .._files.uses.sparse_files import is_sparse_file, read_sparse_file
from .._optional import require
from .._options import CrossValidateOptions, MatrixOptions, Options, SelectOptions
from .._runtime.files import replacing
from .account import account_json, account_text, recorded_warnings
from .file_flags import add_file_flags, add_group_flags, given, read_options, used_columns
from .keeping import add_keeping_flags, check_keeping_flags
from .option_flags import add_option_flags, flag_of, given_options
from .output import PICTURES, TABLES, check_destination, print_json, without_nan, write_table
from .shares import beside_held_out, held_out_sentence

_DEFAULT_Q = 10
_NEED_ROWS = [
    name for name in declared(CrossValidateOptions) if name not in declared(MatrixOptions)
]
_NEED_ROWS += ["levels", "levels_either_way", "same_as", "missing_codes", "min_observed"]


def _check_flags(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    check_destination("--plot", arguments.plot, PICTURES)
    check_keeping_flags(arguments)
    if arguments.plot:
        require("matplotlib", "cli")
    if arguments.matrix and (unusable := list(given(arguments, _NEED_ROWS))):
        raise ValueError(f"{flag_of(unusable[0])} needs rows of data, not --matrix")
    if arguments.assume_psd and not arguments.matrix:
        raise ValueError("--assume-psd needs --matrix")
    if arguments.folds is not None and arguments.folds < 2:
        raise ValueError("--folds must be at least 2; --no-held-out does without them")


def _read(arguments: argparse.Namespace) -> Dataset:
    if is_sparse_file(arguments.file) and not arguments.matrix:
        options = read_options(arguments)
        return read_sparse_file(arguments.file, options, arguments.layer, arguments.names)
    if arguments.layer or arguments.names:
        raise ValueError("--layer needs an .h5ad file, and --names a Matrix Market file")
    if arguments.matrix:
        return read_matrix_file(arguments.file, read_options(arguments))
    return read_dataset(arguments.file, read_options(arguments))


def _without_labels(data: Dataset, name: str) -> tuple[Dataset, np.ndarray]:
    position = data.names.index(used_columns([name], data, "--by")[0])
    column = columns_at(data.table, [position])
    return data.without({data.names[position]: "the labels"}), labels_of(
        column.values[:, 0], column.categories.get(0)
    )


def _held_out(
    arguments: argparse.Namespace, data: Dataset, size: int, options: dict[str, Any]
) -> tuple[CrossValidation | None, str]:
    """The shares if they can be had, and a sentence on how they were or why not."""
    if arguments.matrix or arguments.no_held_out:
        why = "a matrix has no rows to hold out" if arguments.matrix else "--no-held-out"
        return None, f"No held-out share: {why}."
    options = options | given(arguments, ["folds", "by"])
    try:
        found = cross_validate(data.table, size, groups=data.groups, **options)
    except TooLittleDataError as error:
        return None, f"No held-out share: {error}."
    return found, held_out_sentence(found, data.grouped_by)


def _draw(path: Path, selection: Selection, held_out: CrossValidation | None) -> None:
    from .. import plots

    figure = require("matplotlib.figure", "cli").Figure((7, 4.5), layout="constrained")
    plots.explained(selection, held_out, ax=figure.subplots())
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(draft, dpi=150)


def _listed(shares: np.ndarray | None) -> list[float | None] | None:
    return None if shares is None else without_nan(shares.tolist())


def _as_json(
    data: Dataset, selection: Selection, held_out: CrossValidation | None
) -> dict[str, Any]:
    in_file = {name: position for position, name in enumerate(data.columns)}
    return {
        "names": selection.names,
        "indices": [in_file[str(name)] for name in selection.names],
        "explained": selection.explained.tolist(),
        "explained_of": selection.share_of,
        "held_out_of": held_out and held_out.share_of,
        "held_out": held_out and held_out.held_out.tolist(),
        "held_out_se": held_out and held_out.held_out_se.tolist(),
        "dropped_explained": selection.dropped_explained,
        "dropped_held_out": held_out and _listed(held_out.dropped_held_out),
        "block_rows": held_out and held_out.block_rows,
        "outcome_explained": _listed(selection.outcome_explained),
        "outcome_held_out": held_out and _listed(held_out.outcome_held_out),
        "by_group": held_out and {str(k): _listed(x) for k, x in held_out.by_group.items()},
        "grouped_by": held_out and data.grouped_by,
        "method": selection.method,
        "stopped": selection.stopped,
    }


def _run(arguments: argparse.Namespace) -> None:
    _check_flags(arguments)
    data = _read(arguments)
    options = given_options(arguments, data, MatrixOptions if arguments.matrix else SelectOptions)
    options.pop("layer", None)  # it has been read
    if arguments.by and arguments.by not in {
        *options.get("outcomes", ()),
        *options.get("covariates", ()),
    }:
        # The labels are no variable, so the selection must not see them either.
        data, arguments.by = _without_labels(data, arguments.by)
    q = arguments.q
    if q is None and arguments.target is None and arguments.budget is None:
        barred = {
            name for role in ("exclude", "outcomes", "covariates") for name in options.get(role, ())
        }
        q = min(_DEFAULT_Q, len(data.names) - len(barred))
    if arguments.matrix:
        selection = select_matrix(data, q, **options)
    else:
        selection = select(data, q, groups=data.groups, **options)
    held_out, sentence = _held_out(arguments, data, len(selection.names), options)
    view = beside_held_out(selection, held_out, sentence)
    withheld = []
    if arguments.plot:
        _draw(arguments.plot, selection, held_out)
    if arguments.save:
        with recorded_warnings() as raised:
            selection.save(arguments.save)
        withheld = [f"In {arguments.save}: {each.message}" for each in raised]
    if arguments.report:
        report(selection, arguments.report, held_out=held_out or False)
    if arguments.output:
        write_table(arguments.output, require("pandas", "cli").DataFrame(view.columns))
    if arguments.json:
        more = {"totals": data.totals, "notes": [*data.notes, *view.notes, *withheld]}
        print_json(_as_json(data, selection, held_out) | account_json(data) | more)
    else:
        print(account_text(data, withheld), view.text(), sep="\n\n")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "select",
        help="pick the principal variables of a file",
        usage="%(prog)s FILE [-q Q] [options]",
    )
    parser.add_argument(
        "-q", type=int, help="how many to pick (default 10, without --target or --budget)"
    )
    parser.add_argument(
        "--matrix", action="store_true", help="the file holds correlations or covariances"
    )
    add_option_flags(parser, "the selection", Options)
    add_file_flags(parser)
    add_keeping_flags(parser)
    parser.add_argument("--plot", type=Path, help="a .png, .svg or .pdf of the share explained")
    parser.add_argument("--names", type=Path, metavar="FILE", help="of a .mtx file's columns")
    held_out = parser.add_argument_group("the held-out share")
    add_group_flags(held_out)
    held_out.add_argument(
        "--no-held-out", action="store_true", help="skip it, which is several times faster"
    )
    parser.set_defaults(run=_run)
