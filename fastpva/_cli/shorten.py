"""`fastpva shorten`: a short form of the questionnaire in a file."""

import argparse
from collections.abc import Container
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Figures, Lengths, ShortForm, report, short_form
from .._files.codebook import Codebook, Entry
from .._files.codebook_file import key_as_codebook, read_key
from .._files.dataset import Dataset
from .._files.options import ReadOptions
from .._files.reader import read_dataset
from .._optional import require
from .._options import ShortFormOptions
from .account import account_json, account_text
from .file_flags import LIST, add_file_flags, add_group_flags, read_options
from .keeping import add_keeping_flags, check_keeping_flags
from .option_flags import add_option_flags, by_subscale, given_options
from .output import TABLES, check_destination, print_json, write_table


def _check_flags(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    check_keeping_flags(arguments)


def _read(arguments: argparse.Namespace, options: ReadOptions, keyed: Codebook) -> Dataset:
    """Only the key's items, so that a doubt about another column stops nothing."""
    entries = keyed.by_column | options.codebook.by_column
    if arguments.id:
        entries = {name: entry for name, entry in entries.items() if entry.role != "id"}
        entries[arguments.id] = Entry(arguments.id, "id", place="--id")
    book = Codebook(tuple(entries.values()), is_complete=False)
    options = replace(options, codebook=book, needs_direction=True)
    if options.columns:
        return read_dataset(arguments.file, options)
    items = [entry.column for entry in keyed.entries if entry.scale]
    data = read_dataset(arguments.file, replace(options, columns=items))
    reasons = {
        name: "with no scale in the key" if name in keyed.by_column else "not in the key"
        for name, why in data.left_out.items()
        if why == f"not in {options.spell('columns')}"
    }
    return replace(data, left_out=data.left_out | reasons)


def _ranges_in(
    books: list[Codebook], key: dict[str, list[str]], data: Dataset, flagged: Container[str]
) -> dict[str, tuple[float, float]]:
    """A flag for an item's scale outranks the key and the codebook."""
    items = {x.removeprefix("-") for scale in key if scale not in flagged for x in key[scale]}
    return {
        entry.column: (entry.lowest, entry.highest)
        for book in books
        for entry in book.entries
        if entry.column in items and entry.column in data.names
        if entry.lowest is not None and entry.highest is not None
    }


def _answer_ranges(given: list[list[str]], scales: list[str]) -> dict[str, tuple[float, float]]:
    """A range that names nothing is for each scale that has none of its own."""
    ranges: dict[str, tuple[float, float]] = {}
    for words in sorted(given, key=len):
        try:
            *names, lowest, highest = words
            ranges |= dict.fromkeys(names or scales, (float(lowest), float(highest)))
        except ValueError:
            raise ValueError(
                f"--answer-range: give the lowest and the highest answer, as in 1 5, not "
                f"{' '.join(words)!r}"
            ) from None
    return ranges


def _key_table(form: ShortForm, data: Dataset) -> Any:
    """The short form as a key, which --key can read."""
    rows = [
        (item, scale, "yes" if is_reversed else "no", data.labels.get(str(item), ""))
        for (scale, items), signs in zip(form.items.items(), form.scoring.reversed, strict=True)
        for item, is_reversed in zip(items, signs, strict=True)
    ]
    table = require("pandas", "cli").DataFrame(rows, columns=["item", "scale", "reversed", "label"])
    return table if table.label.any() else table.drop(columns="label")


def _plain(value: Any) -> Any:
    """With null for an undefined figure."""
    if isinstance(value, Figures | Lengths):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), np.array(None), value).tolist()
    return value


_IN_JSON = (
    *("items", "key", "answer_range", "min_alpha", "folds", "against_key", "item_total_items"),
    *("held_out", "in_sample", "full", "item_total", "lengths", "item_total_lengths"),
)


def _run(arguments: argparse.Namespace) -> None:
    _check_flags(arguments)
    key = read_key(arguments.key)
    keyed = key_as_codebook(arguments.key)
    reading = read_options(arguments)
    data = _read(arguments, reading, keyed)
    options = given_options(arguments, data, ShortFormOptions)
    flagged = _answer_ranges(arguments.answer_range or [], list(key))
    if ranges := _ranges_in([keyed, reading.codebook], key, data, flagged) | flagged:
        options["answer_range"] = ranges
    form = short_form(data, key, by_subscale(arguments.per_scale, data, "--per-scale"), **options)
    if arguments.save:
        form.save(arguments.save)
    if arguments.report:
        report(form, arguments.report)
    if arguments.output:
        write_table(arguments.output, _key_table(form, data))
    if arguments.json:
        figures = {name: _plain(getattr(form, name)) for name in _IN_JSON}
        more = {"grouped_by": data.grouped_by, "notes": [*data.notes, *form.notes]}
        print_json(figures | account_json(data) | more)
    else:
        together = [f"The rows of each {data.grouped_by!r} are held out together."]
        print(account_text(data, together if data.grouped_by else []), form, sep="\n\n")
        if arguments.lengths:
            print(f"\n{form.lengths}")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "shorten",
        help="make a short form of a questionnaire",
        usage="%(prog)s FILE --key KEY --per-scale COUNT [options]",
    )
    add = parser.add_argument
    add("--key", type=Path, required=True, help="a table with the columns item, scale and reversed")
    add("--per-scale", required=True, metavar="[SCALE=]COUNT", help="items to keep", **LIST)
    add(
        "--answer-range", nargs="+", action="append", metavar="VALUE",
        help="the lowest and highest answer, such as 1 5, after any scales or items that it is for",
    )  # fmt: skip
    add("--id", metavar="COLUMN", help="the column that names the rows, which apply will copy")
    add("--lengths", action="store_true", help="also print what each length would give")
    add_option_flags(parser, "the form", ShortFormOptions)
    add_file_flags(parser)
    add_keeping_flags(parser)
    add_group_flags(parser.add_argument_group("the held-out figures"))
    parser.set_defaults(run=_run)
