"""Reads a scoring key, and the arguments that are given for each of its scales."""

import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.names import ColumnFinder
from .._errors import OptionTypeError, OptionValueError, check_count, listed


@dataclass(frozen=True)
class Key:
    scales: list[Hashable]
    # The positions, among the caller's columns, of those that are in any scale.
    positions: list[int]
    # For each scale, its items' places in `positions`, and which of them are reversed.
    members: list[np.ndarray]
    reversed: list[np.ndarray]
    # The items that a file's reader left out for not varying. They are in no scale here.
    constant: list[Hashable]


def _unsigned(item: Any, names: set[str], scale: Hashable) -> tuple[Any, bool]:
    """The item without its minus, and whether it had one."""
    if isinstance(item, numbers.Integral) and int(item) < 0:
        raise ValueError(
            f"key, scale {scale!r}: {item} could be a position or a reversed item. Give the item's "
            "name as text, behind a minus if it is reversed"
        )
    if not (isinstance(item, str) and item.startswith("-")):
        return item, False
    if item in names and item[1:] in names:
        raise ValueError(
            f"key, scale {scale!r}: {item!r} is both a column and {item[1:]!r} reversed; rename it"
        )
    return (item, False) if item in names else (item[1:], True)


def _read_scale(scale: Hashable, items: Any, names: Sequence[Hashable]) -> dict[int, bool]:
    """Whether each item is reversed, by its position."""
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise TypeError(f"key, scale {scale!r}: give a list of items, not {items!r}")
    items = sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)
    if not items:
        raise ValueError(f"key, scale {scale!r}: it has no items")
    texts = set(map(str, names))
    plain, signs = zip(*(_unsigned(item, texts, scale) for item in items), strict=True)
    argument = f"key, scale {scale!r}"
    unknown = [item for item in plain if isinstance(item, str) and item not in texts]
    if len(unknown) > 1:
        raise ValueError(f"{argument}: there are no columns named {listed(unknown, 20)}")
    finder = ColumnFinder(names, argument)
    positions = finder.positions(plain)
    if len(positions) < len(items):
        each = [finder.position(item) for item in plain]
        twice = [names[j] for j in positions if each.count(j) > 1]
        raise ValueError(f"{argument}: it lists {listed(twice)} more than once")
    return dict(zip(positions, signs, strict=True))


def _refuse_left_out(scale: Hashable, items: list[str], own: int, why: Mapping[str, str]) -> None:
    """A scale is as good without a constant, but without any other item it is another scale."""
    for item in items:
        if why[item] not in ("constant", "empty") or len(items) == own:
            raise ValueError(
                f"key, scale {scale!r}: {item!r} was left out when the file was read ({why[item]})"
            )


def read_key(key: Any, names: Sequence[Hashable], left_out: Mapping[str, str]) -> Key:
    """`left_out` has the reason for each column of a file that is not among the `names`."""
    if not isinstance(key, Mapping):
        raise TypeError(
            "key must be a dict from each scale to its items, such as {'Agreeable': ['-A1', 'A2']}"
            f", not {type(key).__name__}. For a table in a file, use fastpva.read_key"
        )
    if not key:
        raise ValueError("key has no scales")
    known = [*names, *left_out]
    scales = []
    constant = []
    for scale, items in key.items():
        signs = _read_scale(scale, items, known)
        absent = [str(known[j]) for j in signs if j >= len(names)]
        _refuse_left_out(scale, absent, len(signs), left_out)
        constant += absent
        scales.append({j: sign for j, sign in signs.items() if j < len(names)})
    positions = sorted({j for items in scales for j in items})
    return Key(
        list(key),
        positions,
        [np.searchsorted(positions, list(items)) for items in scales],
        [np.array(list(items.values())) for items in scales],
        list(dict.fromkeys(constant)),
    )


def by_scale(
    value: Any, scales: list[Hashable], argument: str, least: int, default: int | None = None
) -> list[int]:
    """A whole number for each scale, from one for all or a dict."""
    if not hasattr(value, "keys"):
        if isinstance(value, Iterable):
            raise OptionTypeError(argument, f"must be a whole number or a dict, not {value!r}")
        return [check_count(argument, value, least)] * len(scales)
    given = dict(value)
    if unknown := [scale for scale in given if scale not in scales]:
        raise OptionValueError(
            argument, f"names {listed(unknown)}, but the key's scales are {listed(scales, 20)}"
        )
    if default is None and (missing := [scale for scale in scales if scale not in given]):
        raise OptionValueError(argument, f"gives no number for {listed(missing, 20)}")
    return [check_count(argument, given.get(scale, default), least) for scale in scales]
