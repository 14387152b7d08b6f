"""What can be picked: each bundle of columns, and each column that is in none."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from .._data.labels import is_gap
from .._data.names import ColumnFinder, find_columns
from .._errors import OptionValueError, listed
from .._lazy import lazy


def labels_by_column(bundles: Mapping[Hashable, Iterable[Hashable]]) -> dict[Hashable, Hashable]:
    return {name: label for label, names in bundles.items() for name in names}


def _is_by_column(given: dict[Hashable, Any], names: list[Hashable]) -> bool:
    """Whether it gives each column's label, and not each label's columns."""
    if not all(isinstance(value, str) for value in given.values()):
        return False
    known = set(names)
    return set(given) <= known and not set(given.values()) <= known


def _label_of_each(given: Any, names: list[Hashable], argument: str) -> list[Hashable]:
    is_listed = np.ndim(np.asarray(given, dtype=object)) == 1 and len(given) == len(names)
    if not is_listed or not all(issubclass(kind, Hashable) for kind in set(map(type, given))):
        raise ValueError(
            f"{argument} must be a dict from each label to its columns, or one label for each "
            f"of the {len(names)} columns"
        )
    labels = np.asarray(given, dtype=object)
    if hasattr(given, "keys"):  # a pandas Series, which goes by name
        labels = labels[np.argsort(find_columns(list(given.keys()), names, argument))]
    return list(labels.tolist())


def read_sets(given: Any, names: list[Hashable], argument: str) -> dict[Hashable, list[int]]:
    """Each label's columns, from those or from the columns' labels. None may overlap."""
    if given is None:
        return {}
    pairs = dict(given.items()) if hasattr(given, "items") else {}
    has_lists = any(isinstance(value, list | tuple) for value in pairs.values())
    if _is_by_column(pairs, names):
        given = [pairs.get(name) for name in names]
    elif has_lists:
        given = pairs
    members: dict[Hashable, list[int]] = {}
    if isinstance(given, Mapping):
        finder = ColumnFinder(names, argument)
        members = {key: finder.positions(value) for key, value in given.items()}
    else:
        for j, label in enumerate(_label_of_each(given, names, argument)):
            members.setdefault(label, []).append(j)
        members = {label: columns for label, columns in members.items() if not is_gap(label)}
    every = np.fromiter(chain.from_iterable(members.values()), int)
    if shared := [names[j] for j in np.flatnonzero(np.bincount(every) > 1)]:
        raise ValueError(f"{argument} must not overlap, but two hold {listed(shared)}")
    return members


@dataclass(frozen=True)
class Purchases:
    """They are numbered in the order of their first columns."""

    # [column]: its purchase, or -1 if it cannot be had.
    of_column: np.ndarray
    labels: list[Hashable]
    # The columns of each bundle, as they were declared.
    bundles: dict[Hashable, list[int]]

    @classmethod
    def of(cls, given: Any, names: list[Hashable], set_aside: np.ndarray) -> "Purchases":
        """A column that is `set_aside` for another role is in no bundle."""
        sets = read_sets(given, names, "bundles")
        if empty := [label for label, columns in sets.items() if not columns]:
            raise OptionValueError("bundles", f"gives no columns for {listed(empty)}")
        place = {name: j for j, name in enumerate(names)}
        if taken := [x for x, columns in sets.items() if x in place and place[x] not in columns]:
            raise OptionValueError("bundles", f"has the label {taken[0]!r}, as another column has")
        aside = set(np.flatnonzero(set_aside).tolist())
        kept = ((label, sorted(set(columns) - aside)) for label, columns in sets.items())
        bundles = {label: columns for label, columns in kept if columns}
        first = list(range(len(names)))
        labels = list(names)
        for label, columns in bundles.items():
            labels[columns[0]] = label
            for j in columns:
                first[j] = columns[0]
        firsts, of_column = np.unique(first, return_inverse=True)
        return cls(of_column, [labels[j] for j in firsts.tolist()], bundles)

    @classmethod
    def single(cls, names: list[Hashable]) -> "Purchases":
        return cls(np.arange(len(names)), names, {})

    def among(self, in_use: np.ndarray) -> "Purchases":
        """With only these columns. Any beyond its own, such as outcomes, cannot be had."""
        of_column = np.pad(
            self.of_column, (0, in_use.size - self.of_column.size), constant_values=-1
        )
        return replace(self, of_column=np.where(in_use, of_column, -1))

    @lazy
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_column + 1, minlength=len(self.labels) + 1)[1:]

    @property
    def is_bundled(self) -> np.ndarray:
        """For each column, whether it comes with others."""
        return (self.of_column >= 0) & (self.sizes[self.of_column] > 1)

    @lazy
    def _in_order(self) -> tuple[np.ndarray, np.ndarray]:
        columns = np.argsort(self.of_column, kind="stable")[(self.of_column < 0).sum() :]
        return columns, self.sizes.cumsum() - self.sizes

    def columns(self, picks: Iterable[int]) -> list[int]:
        columns, starts = self._in_order
        return [j for k in picks for j in columns[starts[k] : starts[k] + self.sizes[k]].tolist()]

    def at_ends(self, picks: list[int], by_column: list[float]) -> list[float]:
        """From a figure after each of the picks' columns, the one after each pick."""
        ends = self.sizes[picks].cumsum()
        return [by_column[end - 1] if end else 0.0 for end in ends]

    def by_size(self, which: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each size: those of `which` that have it, and [purchase, place] of their columns."""
        columns, starts = self._in_order
        sizes = self.sizes[which]
        return [
            (own := which[sizes == size], columns[starts[own, None] + np.arange(size)])
            for size in np.unique(sizes[sizes > 0])
        ]

    def holding(self, columns: Sequence[int] | np.ndarray) -> list[int]:
        """In the order of those columns."""
        return list(dict.fromkeys(self.of_column[columns].tolist()))

    def spelled_out(self, keys: Any, names: list[Hashable]) -> Any:
        """Some columns as a caller names them, with each bundle's label replaced by its own."""
        if isinstance(keys, Hashable) and keys in self.bundles:
            keys = [keys]
        if not isinstance(keys, list | tuple | set | frozenset):
            return keys
        own = (self.bundles.get(key) if isinstance(key, Hashable) else None for key in keys)
        parts = ([names[j] for j in x] if x else [key] for key, x in zip(keys, own, strict=True))
        return [key for part in parts for key in part]

    def agreed(self, values: np.ndarray, is_stated: np.ndarray, argument: str) -> np.ndarray:
        """For each purchase, the one value that is stated for its columns, or else its first's."""
        out = values[np.unique(self.of_column, return_index=True)[1]]
        stated = np.flatnonzero(is_stated)
        out[self.of_column[stated]] = values[stated]
        if (differing := stated[out[self.of_column[stated]] != values[stated]]).size:
            label = self.labels[self.of_column[differing[0]]]
            raise OptionValueError(
                argument, f"differ among the columns of the bundle {label!r}, which is one pick"
            )
        return out
