"""Flags for the declared options, and the way from their text to values."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from .. import Dataset, read, toolkit
from ..toolkit import Option, options_of

LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}


def flag_of(option: str) -> str:
    return "-q" if option == "q" else f"--{option.replace('_', '-')}"


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Only the flags that were used, so that the defaults stay those of the functions."""
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def used_columns(patterns: list[str], data: Dataset, flag: str) -> list[str]:
    for name in patterns:
        if name in data.left_out:
            raise ValueError(f"{flag}: column {name!r} was left out ({data.left_out[name]})")
    return data.matching(patterns, flag)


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


def _by_column(items: list[str], data: Dataset, flag: str) -> dict[str, float]:
    pairs = _pairs(items, flag, float)
    return {name: x for pattern, x in pairs for name in data.matching([pattern], flag)}


def _for_all_or_by_column(items: list[str], data: Dataset, flag: str) -> float | dict[str, float]:
    """A number that names nothing is for each column that has none of its own."""
    if not (plain := [item for item in items if "=" not in item]):
        return _by_column(items, data, flag)
    try:
        usual = float(plain[-1])
    except ValueError:
        raise ValueError(f"{flag}: cannot read {plain[-1]!r} as a number such as 0.8") from None
    own = _by_column([item for item in items if "=" in item], data, flag)
    return dict.fromkeys(data.names, usual) | own if own else usual


def _subscales(items: list[str], data: Dataset, flag: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for label, pattern in _pairs(items, flag, str):
        found.setdefault(label, []).extend(used_columns([pattern], data, flag))
    return found


def by_subscale(items: list[str], data: Dataset, flag: str) -> int | dict[str, int]:
    is_one_count = len(items) == 1 and items[0].isdecimal()
    return int(items[0]) if is_one_count else dict(_pairs(items, flag, int))


# By an option's type: how its values are written, and how they are read once the file is known.
_ABOUT_COLUMNS: dict[Any, tuple[str, Callable[[list[str], Dataset, str], Any]]] = {
    toolkit.Columns: ("COLUMNS", used_columns),
    toolkit.ColumnsOrValues: ("COLUMNS", used_columns),
    toolkit.ByColumn | None: ("COLUMNS=NUMBER", _by_column),
    float | toolkit.ByColumn | None: ("[COLUMNS=]NUMBER", _for_all_or_by_column),
    toolkit.Subscales | None: ("LABEL=COLUMNS", _subscales),
    toolkit.BySubscale: ("[LABEL=]COUNT", by_subscale),
    toolkit.BySubscale | None: ("[LABEL=]COUNT", by_subscale),
}
# By an option's type, what argparse needs to know.
_FORMS: dict[Any, dict[str, Any]] = {
    **{kind: {"metavar": metavar, **LIST} for kind, (metavar, _) in _ABOUT_COLUMNS.items()},
    toolkit.Names: {"metavar": "COLUMNS", **LIST},
    toolkit.Codes: {"metavar": "[COLUMNS=]CODE", **LIST},
    toolkit.Meanings: {"metavar": "WRITTEN=MEANT", **LIST},
    toolkit.Lines: {"metavar": "LINE", "type": int, **LIST},
    toolkit.Scales: {"metavar": "ANSWER", "nargs": "+", "action": "append"},
    toolkit.File | None: {"metavar": "FILE", "type": Path},
    toolkit.Progress: {"action": argparse.BooleanOptionalAction},
    bool | None: {"action": argparse.BooleanOptionalAction},
    bool: {"action": "store_true", "default": None},
}


def _form(option: Option) -> dict[str, Any] | None:
    """None for what only Python can give."""
    if option.type in _FORMS:
        return _FORMS[option.type]
    if option.choices:
        return {"metavar": "|".join(option.choices)}
    if str in get_args(option.type):  # a name
        return {}
    return {"type": option.scalar} if option.scalar else None


def add_flags(section: Any, options: Mapping[str, Option]) -> None:
    for name, option in options.items():
        if (form := _form(option)) is not None:
            default = "" if option.default in (None, (), False) else f" Default: {option.default}."
            text = option.help.replace("%", "%%") + default
            section.add_argument(flag_of(name), help=text, **form)


def own_options(*calls: Callable[..., Any]) -> dict[str, Option]:
    """Those that have flags, but for the ones that reading settles, such as the weights."""
    reading = options_of(read)
    return {
        name: option
        for call in calls
        for name, option in options_of(call).items()
        if name not in reading and _form(option) is not None
    }


def given_options(
    arguments: argparse.Namespace, data: Dataset, call: Callable[..., Any]
) -> dict[str, Any]:
    """Only those whose flags were used. The file's weights and groups come with `data`."""
    known = own_options(call)
    options = given(arguments, known)
    if "bundles" in options:
        bundles = _subscales(options.pop("bundles"), data, "--bundles")
        return _read_columns(options, known, data.with_bundles(bundles)) | {"bundles": bundles}
    return _read_columns(options, known, data)


def _read_columns(
    options: dict[str, Any], known: Mapping[str, Option], data: Dataset
) -> dict[str, Any]:
    for name, items in options.items():
        if known[name].type in _ABOUT_COLUMNS:
            read_items = _ABOUT_COLUMNS[known[name].type][1]
            options[name] = read_items(items, data, flag_of(name))
    return options
