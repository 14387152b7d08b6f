"""`fastpva select`: the principal variables of a file."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import (
    CrossValidation,
    Dataset,
    Selection,
    cross_validate,
    report,
    scan,
    select,
    select_matrix,
)
from ..toolkit import TooLittleDataError, options_of, printable, replacing, require
from .account import recorded_warnings
from .file_flags import add_file_flags
from .keeping import add_keeping_flags, check_keeping_flags
from .option_flags import add_flags, flag_of, given, given_options, own_options, used_columns
from .output import PICTURES, TABLES, check_destination, print_json, without_nan, write_table
from .shares import beside_held_out, held_out_sentence
from .streamed import Input, add_stream_flag, read_input, with_record

_DEFAULT_Q = 10
_NEED_ROWS = [name for name in options_of(cross_validate) if name not in options_of(select_matrix)]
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


def _without_labels(source: Input, name: str) -> tuple[Input, np.ndarray]:
    data = source.data
    position = data.names.index(name := used_columns([name], data, "--by")[0])
    rest = replace(source, data=data.without({name: "the labels"}))
    if not (chunks := source.chunks):
        return rest, data.table.labels_in(position)
    if name not in chunks.names:  # it is among the annotations of an AnnData file
        return rest, chunks.column(name)
    return replace(rest, chunks=scan(chunks, drop=name)), chunks.column(name)


def _declared(data: Dataset, options: dict[str, Any]) -> dict[str, Any]:
    """The codebook's bundles and costs, which chunks do not bring with them."""
    needs_costs = "budget" in options or "floor" in options
    costs = (data.costs if needs_costs else {}) | options.get("costs", {})
    declared = {"bundles": options.get("bundles", data.bundles), "costs": costs}
    return {name: value for name, value in declared.items() if value}


def _held_out(
    arguments: argparse.Namespace, source: Input, size: int, options: dict[str, Any]
) -> tuple[CrossValidation | None, str]:
    """The shares if they can be had, and a sentence on how they were or why not."""
    if arguments.matrix or arguments.no_held_out:
        why = "a matrix has no rows to hold out" if arguments.matrix else "--no-held-out"
        return None, f"No held-out share: {why}."
    options = options | given(arguments, ["folds", "by"])
    try:
        found = cross_validate(source.rows, size, **options)
    except TooLittleDataError as error:
        return None, f"No held-out share: {error}."
    return found, held_out_sentence(found, source.data.grouped_by)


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
        "purchases": selection.purchases,
        "bundles": selection.bundles,
        "cost": selection.cost,
        "expected": _listed(selection.expected),
        "below_floor": selection.below_floor,
        "explained_of": selection.share_of,
        "held_out_of": held_out and held_out.share_of,
        "held_out": held_out and held_out.held_out.tolist(),
        "held_out_se": held_out and held_out.held_out_se.tolist(),
        "dropped_explained": selection.dropped_explained,
        "dropped_held_out": held_out and _listed(held_out.dropped_held_out),
        "new_rows": held_out and held_out.new_rows,
        "planned_held_out": held_out and _listed(held_out.planned_held_out),
        "block_rows": held_out and held_out.block_rows,
        "outcome_explained": _listed(selection.outcome_explained),
        "outcome_held_out": held_out and _listed(held_out.outcome_held_out),
        "by_group": held_out and {str(k): _listed(x) for k, x in held_out.by_group.items()},
        "grouped_by": held_out and data.grouped_by,
        "method": selection.method,
        "stopped": selection.stopped,
    }


def _candidates(data: Dataset, options: dict[str, Any]) -> int:
    """How many picks there could be."""
    bundles = options.get("bundles") or data.bundles
    label_of = {name: label for label, names in bundles.items() for name in names}
    with_roles = {*options.get("outcomes", ()), *options.get("covariates", ())}
    purchases = {label_of.get(name, name) for name in data.names if name not in with_roles}
    return len(purchases - {label_of.get(name, name) for name in options.get("exclude", ())})


def _run(arguments: argparse.Namespace) -> None:
    _check_flags(arguments)
    source = read_input(arguments)
    data = source.data
    options = given_options(arguments, data, select_matrix if arguments.matrix else select)
    if arguments.by and arguments.by not in {
        *options.get("outcomes", ()),
        *options.get("covariates", ()),
    }:
        # The labels are no variable, so the selection must not see them either.
        source, arguments.by = _without_labels(source, arguments.by)
        data = source.data
    q = arguments.q
    if q is None and not given(arguments, ["target", "floor", "budget"]):
        q = min(_DEFAULT_Q, _candidates(data, options))
    if arguments.matrix:
        selection = select_matrix(data, q, **options)
    else:
        if source.chunks:
            options = source.by_row | options | _declared(data, options)
        selection = select(source.rows, q, **options)
    if source.chunks:
        selection = with_record(selection, data)
    held_out, sentence = _held_out(arguments, source, len(selection.purchases), options)
    if held_out is not None:
        selection.noise_share  # noqa: B018 - once it is known, it is printed and saved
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
        print_json(_as_json(data, selection, held_out) | source.as_json() | more)
    else:
        print(*map(printable, source.account() + withheld), "", view.text(), sep="\n")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "select",
        help="pick the principal variables of a file",
        usage="%(prog)s FILE [-q Q] [options]",
    )
    parser.add_argument(
        "-q", type=int, help="how many to pick (default 10, without --target, --floor or --budget)"
    )
    options = own_options(cross_validate, select_matrix)
    add_flags(parser.add_argument_group("the selection"), options)
    add_file_flags(parser, also=["matrix"])
    add_stream_flag(parser)
    add_keeping_flags(parser)
    parser.add_argument("--plot", type=Path, help="a .png, .svg or .pdf of the share explained")
    parser.add_argument(
        "--no-held-out",
        action="store_true",
        help="skip the held-out and the shuffled share, which is several times faster",
    )
    parser.set_defaults(run=_run)
