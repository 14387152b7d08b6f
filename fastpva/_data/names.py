"""Finds the columns that an argument refers to."""

import difflib
import numbers
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .._lazy import lazy
from .labels import index_of


class ColumnFinder:
    """For many lookups among the same names, which are indexed once."""

    def __init__(
        self, names: Sequence[Hashable], argument: str, labels: Iterable[Hashable] = ()
    ) -> None:
        """An error may also suggest one of the `labels`, which stand for sets of columns."""
        self._names = names
        self._argument = argument
        self._labels = labels

    @lazy
    def _lookup(self) -> dict[Any, int]:
        by_text = {str(name): position for position, name in enumerate(self._names)}
        return by_text | {name: position for position, name in enumerate(self._names)}

    def position(self, key: Any) -> int:
        argument = self._argument
        lookup = self._lookup
        if isinstance(key, bool | np.bool_):
            raise TypeError(f"{argument} takes names or positions, not {key!r}")
        if isinstance(key, numbers.Integral):
            return self._numbered(int(key))
        if isinstance(key, Hashable) and key in lookup:
            return lookup[key]
        texts = [name for name in (*lookup, *self._labels) if isinstance(name, str)]
        close = difflib.get_close_matches(str(key), texts, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{argument}: there is no column named {key!r}{hint}")

    def _numbered(self, key: int) -> int:
        count = len(self._names)
        named = self._lookup.get(key)
        valid = -count <= key < count
        if named is not None and valid and named != key % count:
            raise ValueError(
                f"{self._argument}: {key} is both the name of one column and the position of "
                f"another; give the name as text, such as '{key}'"
            )
        if named is None and not valid:
            raise ValueError(
                f"{self._argument}: position {key} is out of range for {count} columns"
            )
        return key % count if named is None else named

    def positions(self, keys: Any) -> list[int]:
        """In order and without repeats, for a name, a position, several, or a mask."""
        names = self._names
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
        if len(keys) == len(names) and all(isinstance(key, bool | np.bool_) for key in keys):
            return [position for position, chosen in enumerate(keys) if chosen]
        return list(dict.fromkeys(map(self.position, keys)))


def find_columns(
    keys: Any, names: Sequence[Hashable], argument: str, labels: Iterable[Hashable] = ()
) -> list[int]:
    return ColumnFinder(names, argument, labels).positions(keys)
