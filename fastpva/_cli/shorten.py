"""`fastpva shorten`: a short form of the questionnaire in a file."""

import argparse
from collections.abc import Container
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dataset, Figures, Lengths, ShortForm, read, read_key, report, short_form
from ..toolkit import require
from .account import account_json, account_text
from .file_flags import add_file_flags, read_arguments
from .keeping import add_keeping_flags, check_keeping_flags
from .option_flags import LIST, add_flags, by_subscale, given_options, own_options
from .output import TABLES, check_destination, print_json, write_table


def _check_flags(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    check_keeping_flags(arguments)


def _ranges_in(
    data: Dataset, key: dict[str, list[str]], flagged: Container[str]
) -> dict[str, tuple[float, float]]:
    """A flag for an item's scale outranks the key and the codebook."""
    items = {x.removeprefix("-") for scale in key if scale not in flagged for x in key[scale]}
    return {name: ends for name, ends in data.stated_ranges.items() if name in items}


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


def _key_table(form: ShortForm, data: Dataset, key: dict[str, list[str]]) -> Any:
    """The short form as a key, which --key can read."""
    facet_of = getattr(key, "facet_of", {})
    rows = [
        (item, scale, "yes" if is_reversed else "no", facet_of.get((scale, item), ""))
        for (scale, items), signs in zip(form.items.items(), form.scoring.reversed, strict=True)
        for item, is_reversed in zip(items, signs, strict=True)
    ]
    table = require("pandas", "cli").DataFrame(rows, columns=["item", "scale", "reversed", "facet"])
    table["label"] = [data.labels.get(str(item), "") for item in table["item"]]
    return table.drop(columns=[name for name in ("facet", "label") if not table[name].any()])


def _plain(value: Any) -> Any:
    """With null for an undefined figure."""
    if isinstance(value, Figures | Lengths):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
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
    data = read(arguments.file, **read_arguments(arguments))
    options = given_options(arguments, data, short_form)
    flagged = _answer_ranges(arguments.answer_range or [], list(key))
    if ranges := _ranges_in(data, key, flagged) | flagged:
        options["answer_range"] = ranges
    form = short_form(data, key, by_subscale(arguments.per_scale, data, "--per-scale"), **options)
    if arguments.save:
        form.save(arguments.save)
    if arguments.report:
        report(form, arguments.report)
    if arguments.output:
        write_table(arguments.output, _key_table(form, data, key))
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
    add("--lengths", action="store_true", help="also print what each length would give")
    add_flags(parser.add_argument_group("the form"), own_options(short_form))
    add_file_flags(parser, also=["id"])
    add_keeping_flags(parser)
    parser.set_defaults(run=_run)
