"""The flags of `select` that steer the search."""

import argparse
from collections.abc import Iterator
from typing import Any

from .flags import LIST, given, used_columns
from .reading.dataset import Dataset
from .reading.patterns import match_columns

_AS_GIVEN = (
    "target", "search", "criterion", "budget", "restarts", "time_limit", "repair", "wide",
    "assume_psd",
)  # fmt: skip


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the search").add_argument
    add("-q", type=int, help="how many to pick (default 10, without --target or --budget)")
    add("--target", type=float, metavar="SHARE", help="stop when this share is explained")
    add("--include", metavar="COLUMNS", help="pick these first", **LIST)
    add("--exclude", metavar="COLUMNS", help="never pick these, but still explain them", **LIST)
    add("--search", help="greedy (default), swap or exact")
    add("--criterion", help="trace (default), determinant or frobenius")
    add("--subscales", metavar="LABEL=COLUMNS", **LIST)
    add("--min-per-subscale", metavar="[LABEL=]COUNT", **LIST)
    add("--max-per-subscale", metavar="[LABEL=]COUNT", **LIST)
    add("--costs", metavar="COLUMNS=COST", help="for every column; later ones win", **LIST)
    add("--budget", type=float, help="the most that the picks may cost")
    add("--importance", metavar="COLUMNS=WEIGHT", help="1 for a column not named", **LIST)
    add("--restarts", type=int, help="for --search swap")
    add("--time-limit", type=float, metavar="SECONDS", help="for --search exact")
    add("--repair", help="auto, clip, nearest or fast, for an indefinite matrix")
    add("--wide", action=argparse.BooleanOptionalAction, help="work without forming the matrix")
    add("--matrix", action="store_true", help="the file is a correlation or covariance matrix")
    add("--assume-psd", action="store_true", default=None, help="skip the check of --matrix")


def _pairs(items: list[str], flag: str, kind: type) -> Iterator[tuple[str, Any]]:
    for item in items:
        key, _, value = item.rpartition("=")
        try:
            converted = kind(value)
        except ValueError:
            raise ValueError(f"{flag}: cannot read {value!r} in {item!r} as a number") from None
        if not key:
            raise ValueError(f"{flag}: {item!r} must have the form NAME=VALUE")
        yield key, converted


def search_options(arguments: argparse.Namespace, data: Dataset) -> dict[str, Any]:
    options = given(arguments, _AS_GIVEN)
    for name, items in given(arguments, ("include", "exclude")).items():
        options[name] = used_columns(items, data, f"--{name}")
    for name, items in given(arguments, ("costs", "importance")).items():
        options[name] = {
            column: number
            for pattern, number in _pairs(items, f"--{name}", float)
            for column in match_columns([pattern], data.names, f"--{name}")
        }
    for label, pattern in _pairs(arguments.subscales or [], "--subscales", str):
        members = options.setdefault("subscales", {}).setdefault(label, [])
        members += used_columns([pattern], data, "--subscales")
    for name, items in given(arguments, ("min_per_subscale", "max_per_subscale")).items():
        is_one_count = len(items) == 1 and items[0].isdecimal()
        flag = f"--{name.replace('_', '-')}"
        options[name] = int(items[0]) if is_one_count else dict(_pairs(items, flag, int))
    return options
