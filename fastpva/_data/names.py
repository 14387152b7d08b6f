"""Finds the columns that an argument refers to."""

import difflib
import numbers
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .labels import index_of


def _position(
    key: Any, lookup: dict[Any, int], count: int, argument: str, labels: Iterable[Hashable]
) -> int:
    if isinstance(key, bool | np.bool_):
        raise TypeError(f"{argument} takes names or positions, not {key!r}")
    if isinstance(key, numbers.Integral):
        key = int(key)
        named = lookup.get(key)
        valid = -count <= key < count
        if named is not None and valid and named != key % count:
            raise ValueError(
                f"{argument}: {key} is both the name of one column and the position of another; "
                f"give the name as text, such as '{key}'"
            )
        if named is None and not valid:
            raise ValueError(f"{argument}: position {key} is out of range for {count} columns")
        return key % count if named is None else named
    if isinstance(key, Hashable) and key in lookup:
        return lookup[key]
    texts = [name for name in (*lookup, *labels) if isinstance(name, str)]
    close = difflib.get_close_matches(str(key), texts, n=1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{argument}: there is no column named {key!r}{hint}")


def find_columns(
    keys: Any, names: Sequence[Hashable], argument: str, labels: Iterable[Hashable] = ()
) -> list[int]:
    """Positions, in order and without repeats, for a name, a position, several, or a mask.

    An error may also suggest one of the `labels`, which the caller takes for sets of columns.
    """
    if keys is None:
        return []
    if hasattr(keys, "to_pylist"):  # an Arrow array, whose items are Arrow's own
        keys = keys.to_pylist()
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        keys = [keys]
    if index_of(keys) is not None and keys.dtype == bool and set(keys.index) <= set(names):
        marked = set(keys.index[keys])  # a labelled mask goes by name
        return [position for position, name in enumerate(names) if name in marked]
    keys = sorted(keys, key=str) if isinstance(keys, set | frozenset) else list(keys)
    if not keys:
        return []
    if len(keys) == len(names) and all(isinstance(key, bool | np.bool_) for key in keys):
        return [position for position, chosen in enumerate(keys) if chosen]
    lookup: dict[Any, int] = {str(name): position for position, name in enumerate(names)}
    lookup.update({name: position for position, name in enumerate(names)})
    positions = (_position(key, lookup, len(names), argument, labels) for key in keys)
    return list(dict.fromkeys(positions))
