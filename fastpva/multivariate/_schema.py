"""Reads a table, and later reads new rows in the same order and coding."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.result import Correlation
from .._data.table import Table, assemble, read_table, read_vector
from .._errors import counted, listed


class _Unnamed(list[Hashable]):
    """The names made up for an array's columns. A data frame may have the same ones as its own."""


def is_labelled(names: list[Hashable]) -> bool:
    return not isinstance(names, _Unnamed)


def _has_names(data: Any) -> bool:
    is_records = bool(getattr(getattr(data, "dtype", None), "names", None))
    is_frame = hasattr(data, "columns") or isinstance(data, Mapping | Table)
    return is_records or is_frame


def read_named(data: Any) -> Table:
    """`read_table`, with names that `is_labelled` can judge."""
    table = read_table(data)
    return table if _has_names(data) else replace(table, names=_Unnamed(table.names))


def read_columns(data: Any, label: str) -> Table:
    """A table, or a single column as a table."""
    if isinstance(data, Correlation):
        raise TypeError(
            f"{label} is a Correlation, where rows are needed. Methods on blocks that need only "
            "a matrix take it as data=, with column names for the blocks"
        )
    shape = getattr(data, "shape", None)
    is_flat = isinstance(data, list | tuple) and not (data and np.ndim(data[0]))
    is_vector = shape is not None and len(shape) == 1 and not getattr(data.dtype, "names", None)
    if not (is_flat or is_vector or (hasattr(data, "null_count") and shape is None)):
        return read_named(data)
    name = getattr(data, "name", None)
    column = read_vector(data, name or label)
    return assemble([column], [name] if name else _Unnamed(["x0"]), len(column.values))


def columns_at(table: Table, positions: list[int]) -> Table:
    if positions == list(range(len(table.names))):
        return table
    places = {j: place for place, j in enumerate(positions)}
    return Table(
        table.values[:, positions],
        [table.names[j] for j in positions],
        {places[j]: labels for j, labels in table.categories.items() if j in places},
        frozenset(places[j] for j in table.unordered if j in places),
    )


def refuse_infinite(infinite: np.ndarray, names: list[Hashable]) -> None:
    if infinite.any():
        found = listed([names[j] for j in np.flatnonzero(infinite)])
        raise ValueError(f"infinite values in {found}; use NaN for a missing value")


@dataclass(frozen=True)
class Schema:
    """How a block was read: its columns, and where they were in a table of `width` columns."""

    label: str
    names: list[Hashable]
    categories: dict[int, list[Any]]
    is_labelled: bool
    positions: list[int]
    width: int

    def find(self, table: Table) -> list[int]:
        if self.is_labelled and is_labelled(table.names):
            lookup = {name: j for j, name in enumerate(table.names)}
            if missing := [name for name in self.names if name not in lookup]:
                raise ValueError(f"{self.label} lacks the fitted columns {listed(missing)}")
            return [lookup[name] for name in self.names]
        if len(table.names) == self.width:
            return self.positions
        if len(table.names) == len(self.names):
            return list(range(len(self.names)))
        raise ValueError(
            f"{self.label} has {counted(len(table.names), 'column')}, "
            f"but {len(self.names)} were fitted"
        )

    def read(self, data: Any, ignored: np.ndarray) -> np.ndarray:
        """New rows in the order and coding of the fit, with 0 in the `ignored` columns."""
        if self.is_labelled and hasattr(data, "iloc") and hasattr(data, "columns"):
            # The other columns of a pandas frame may be dates, or anything else unreadable.
            data = data.loc[:, data.columns.isin(self.names)]
        table = read_columns(data, self.label)
        table = columns_at(table, self.find(table))
        values = np.array(table.values, dtype=float)
        values[:, ignored] = 0
        refuse_infinite(np.isinf(values).any(axis=0), self.names)
        for j in self.categories.keys() | table.categories.keys():
            if not ignored[j]:
                values[:, j] = self._recode(j, values[:, j], table.categories.get(j))
        return values

    def _recode(self, j: int, values: np.ndarray, labels: list[Any] | None) -> np.ndarray:
        present = ~np.isnan(values)
        distinct, codes = np.unique(values[present], return_inverse=True)
        found = distinct.tolist() if labels is None else [labels[int(k)] for k in distinct]
        if j in self.categories:
            places = {label: place for place, label in enumerate(self.categories[j])}
            self.refuse_unseen(j, [label for label in found if label not in places])
            found = [places[label] for label in found]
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
