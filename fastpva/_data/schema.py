"""How a table was read, so that new rows can be read in the same order and coding."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._errors import counted, listed
from .containers import read_block
from .sparse import is_annotated, layer_in
from .table import Table, columns_at, is_labelled, keep_integers_apart, refuse_infinite


def _spells_a_number(label: Any) -> bool:
    return isinstance(label, str) and label.removeprefix("-").replace(".", "", 1).isdecimal()


@dataclass(frozen=True)
class Schema:
    """How a block was read: its columns, and where they were in a table of `width` columns."""

    label: str
    names: list[Hashable]
    categories: dict[int, list[Any]]
    is_labelled: bool
    positions: list[int]
    width: int
    origins: dict[int, int] = field(default_factory=dict)
    # The one that was read, if the table was an AnnData object.
    layer: str | None = None

    def find(self, table: Table) -> list[int]:
        if is_labelled(table.names):
            lookup = {name: j for j, name in enumerate(table.names)}
            if not (missing := [name for name in self.names if name not in lookup]):
                return [lookup[name] for name in self.names]
            if self.is_labelled or lookup.keys() & set(self.names):
                raise ValueError(f"{self.label} lacks the fitted columns {listed(missing, 20)}")
        if len(table.names) == self.width:
            return self.positions
        if len(table.names) == len(self.names):
            return list(range(len(self.names)))
        raise ValueError(
            f"{self.label} has {counted(len(table.names), 'column')}, "
            f"but {len(self.names)} were fitted: {listed(self.names)}"
        )

    def present_in(self, data: Any) -> list[int]:
        """The places of its columns that new rows have. Without names, they must have all."""
        layer = layer_in(data, self.layer) if is_annotated(data) else None
        names = read_block(self._needed(data), self.label, True, layer).names
        if self.is_labelled and is_labelled(names):
            there = set(names)
            if not (found := [k for k, name in enumerate(self.names) if name in there]):
                raise ValueError(f"{self.label} has none of the columns {listed(self.names)}")
            return found
        if len(names) != self.width:
            raise ValueError(
                f"{self.label} has {counted(len(names), 'column')} and no names, so it needs all "
                f"{self.width}, with NaN for what a row lacks"
            )
        return list(range(self.width))

    def _needed(self, data: Any) -> Any:
        """Without the other columns, which may be dates or anything else unreadable."""
        if not self.is_labelled or isinstance(data, np.ndarray | list | tuple | Table):
            return data
        if isinstance(data, Mapping):
            return {name: data[name] for name in self.names if name in data}
        from .frames import only_columns

        return only_columns(data, set(self.names))

    def read(self, data: Any, ignored: np.ndarray, unseen: list[str] | None = None) -> np.ndarray:
        """New rows in the order and coding of the fit, with 0 in the `ignored` columns.

        A level that the fit did not see is refused, or with `unseen` noted there and left a gap.
        """
        layer = layer_in(data, self.layer) if is_annotated(data) else None
        table = read_block(self._needed(data), self.label, True, layer)
        table = keep_integers_apart(columns_at(table, self.find(table)))
        values = np.array(table.values, dtype=float)
        for j in self.origins.keys() | table.origins.keys():
            values[:, j] += table.origins.get(j, 0) - self.origins.get(j, 0)
        values[:, ignored] = 0
        refuse_infinite(np.isinf(values).any(axis=0), self.names)
        for j in self.categories.keys() | table.categories.keys():
            if not ignored[j]:
                values[:, j] = self._recode(j, values[:, j], table.categories.get(j), unseen)
        return values

    def _recode(
        self, j: int, values: np.ndarray, labels: list[Any] | None, unseen: list[str] | None
    ) -> np.ndarray:
        present = ~np.isnan(values)
        distinct, codes = np.unique(values[present], return_inverse=True)
        found = distinct.tolist() if labels is None else [labels[int(k)] for k in distinct]
        if j in self.categories:
            places = {label: place for place, label in enumerate(self.categories[j])}
            if labels is None:  # numbers, for categories that a file spelled as text
                places |= {float(x): k for x, k in places.items() if _spells_a_number(x)}
            strange = [label for label in found if label not in places]
            if unseen is None:
                self.refuse_unseen(j, strange)
            elif strange:
                unseen.append(
                    f"Not seen in {self.names[j]!r}, so taken as gaps: {listed(strange)}."
                )
            found = [places.get(label, np.nan) for label in found]
        elif any(isinstance(label, str) for label in found):
            raise TypeError(f"column {self.names[j]!r} holds text, but was fitted as numbers")
        values[present] = np.array(found, float)[codes]
        return values

    def labels(self, j: int, codes: np.ndarray) -> list[Any]:
        """What these values of column j stand for."""
        if j in self.categories:
            return [self.categories[j][int(code)] for code in codes]
        return [int(code) if code.is_integer() else code for code in codes.tolist()]

    def refuse_unseen(self, j: int, labels: list[Any]) -> None:
        if labels:
            raise ValueError(
                f"column {self.names[j]!r} has levels that were not seen in fitting: "
                f"{listed(labels)}"
            )
