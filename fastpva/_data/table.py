"""A table as numbers, with names and categories alongside."""

import decimal
import numbers
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._errors import InputError, Remedy, counted, listed
from .._tolerances import LONGEST_SCALE
from .._types import Columns
from .labels import is_gap
from .names import find_columns

# Beyond this, float64 merges neighbouring integers.
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Table:
    """Any table as numbers. It is accepted wherever data are.

    Attributes
    ----------
    values : ndarray or sparse array
        Rows by variables, with NaN for a gap. It may be the caller's own memory.
    names : list
        The names of the columns.
    categories : dict
        By position, the labels that the numbers 0, 1, ... stand for in a column of categories.
    unordered : frozenset
        The positions of those whose categories have no order.
    row_labels : pandas.Index or None
        A pandas table's index.
    origins : dict
        By position, what was subtracted from a column of integers too large for float64.
    labels : dict
        By name, the variable labels of the file that it was read from.
    by_row : dict
        That file's "weights", "counts" and "groups", which apply unless a call gives others.
    layer : str or None
        The one that was read, if that file held an AnnData object.
    gap : int or None
        The value that stands for a gap in one-byte `values`, which cannot hold NaN.
    is_copy : bool
        Whether reading is known to have copied `values`.
    """

    values: Any
    names: list[Hashable]
    categories: dict[int, list[Any]] = field(default_factory=dict)
    unordered: frozenset[int] = frozenset()
    row_labels: Any = None
    origins: dict[int, int] = field(default_factory=dict)
    labels: Mapping[Any, str] = field(default_factory=dict)
    by_row: Mapping[str, np.ndarray | None] = field(default_factory=dict)
    layer: str | None = None
    gap: int | None = None
    is_copy: bool = False

    def __array__(self) -> np.ndarray:
        return self.values

    def positions(self, columns: Columns, option: str) -> list[int]:
        """Of names, positions or a mask. An error names the `option` that gave them."""
        return find_columns(columns, self.names, option)

    def only(self, positions: list[int]) -> "Table":
        """Those columns, dense and in that order."""
        return columns_at(self, positions)

    def labels_in(self, position: int) -> np.ndarray:
        """What each value of a column stands for, with None in a gap."""
        column = self.only([position])
        return labels_of(column.values[:, 0], column.categories.get(0))

    def as_numbers(self, positions: Collection[int]) -> "Table":
        """With those columns of categories as the numbers that their labels are."""
        if not positions:
            return self
        values = np.array(self.values, float)
        for j in positions:
            values[:, j] = np.array(self.labels_in(j), float)
        categories = {j: labels for j, labels in self.categories.items() if j not in positions}
        unordered = self.unordered.difference(positions)
        return replace(self, values=values, categories=categories, unordered=unordered)

    def as_classes(self, positions: Collection[int]) -> "Table":
        """With each value of those columns as a class, and the classes in no order."""
        values = np.array(self.values, float)
        categories = dict(self.categories)
        for j in set(positions).difference(categories):
            column = values[:, j]
            categories[j] = labels_of(np.unique(column[~np.isnan(column)]), None).tolist()
            column[:] = coded(column.tolist(), categories[j], ordered=False).values
        origins = {j: origin for j, origin in self.origins.items() if j not in positions}
        unordered = self.unordered.union(positions)
        return replace(
            self, values=values, categories=categories, unordered=unordered, origins=origins
        )


@dataclass(frozen=True)
class Column:
    values: np.ndarray
    categories: list[Any] | None = None
    ordered: bool = False
    origin: int = 0


class _MadeUpNames(list[Hashable]):
    """Those of an array's columns. A data frame may have the same ones as its own."""


def default_names(count: int) -> list[Hashable]:
    return _MadeUpNames([f"x{position}" for position in range(count)])


def is_labelled(names: list[Hashable]) -> bool:
    return not isinstance(names, _MadeUpNames)


def assemble(columns: list[Column], names: list[Hashable], n_rows: int) -> Table:
    values = np.empty((len(columns), n_rows))
    for position, column in enumerate(columns):
        values[position] = column.values
    labelled = {j: column for j, column in enumerate(columns) if column.categories is not None}
    return Table(
        values.T,
        names,
        {j: column.categories or [] for j, column in labelled.items()},
        frozenset(j for j, column in labelled.items() if not column.ordered),
        origins={j: column.origin for j, column in enumerate(columns) if column.origin},
    )


def coded(items: list[Any], categories: list[Any], ordered: bool) -> Column:
    """A column of each item's place among `categories`; anything else is a gap."""
    place = {label: float(position) for position, label in enumerate(categories)}
    return Column(np.array([place.get(item, np.nan) for item in items]), categories, ordered)


def from_objects(items: list[Any], name: Hashable) -> Column:
    """A column of Python objects, with None or NaN for a gap: all numbers, or all text."""
    present = [item for item in items if not is_gap(item)]
    is_number = [isinstance(x, numbers.Real | decimal.Decimal | np.bool_) for x in present]
    if all(is_number):
        return Column(np.array([np.nan if is_gap(item) else float(item) for item in items]))
    others = [item for item, number in zip(present, is_number, strict=True) if not number]
    for item in others:
        if not isinstance(item, str):
            raise TypeError(
                f"column {name!r} holds {type(item).__name__} values, which are neither numbers "
                "nor text; convert it or leave it out"
            )
    if len(others) < len(present):
        raise TypeError(
            f"column {name!r} mixes numbers with text such as {others[0]!r}; "
            "if that text marks a gap, replace it by NaN"
        )
    return coded(items, sorted(set(others)), ordered=False)


def _origins(values: np.ndarray) -> np.ndarray:
    """For each column, the value nearest 0 if all are integers too large for float64, or 0."""
    if (
        not isinstance(values, np.ndarray)
        or values.dtype.kind not in "iu"
        or values.dtype.itemsize < 8
        or values.size == 0
    ):
        return np.zeros(values.shape[1:], np.int8)
    lowest = values.min(axis=0)
    highest = values.max(axis=0)
    origins = np.where(lowest > EXACT_INTEGERS, lowest, 0)
    if values.dtype.kind == "i":
        origins = np.where(highest < -EXACT_INTEGERS, highest, origins)
    return origins


def keep_integers_apart(table: Table) -> Table:
    """Shift columns of huge integers toward 0, which changes no correlation."""
    if not (origins := _origins(table.values)).any():
        return table
    by_position = {j: origin for j, origin in enumerate(origins.tolist()) if origin}
    return replace(table, values=table.values - origins, origins=by_position)


def from_numbers(values: np.ndarray) -> Column:
    origin = _origins(values)
    shifted = values - origin if origin else values
    return Column(np.ma.filled(shifted.astype(float), np.nan), origin=int(origin))


def check_unique(names: list[Hashable]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"column names must be unique, but these repeat: {listed(repeated)}")


def with_nan(values: np.ndarray, gap: int | None) -> np.ndarray:
    """With NaN in place of the value that stands for a gap, if there is one."""
    return values if gap is None else np.where(values == gap, np.nan, values)


def columns_at(table: Table, positions: list[int], keep_sparse: bool = False) -> Table:
    values = (
        table.values if positions == list(range(len(table.names))) else table.values[:, positions]
    )
    values = values if keep_sparse or isinstance(values, np.ndarray) else values.toarray()
    values = with_nan(values, table.gap)
    if values is table.values:
        return table
    places = {j: place for place, j in enumerate(positions)}
    return Table(
        values,
        [table.names[j] for j in positions],
        {places[j]: labels for j, labels in table.categories.items() if j in places},
        frozenset(places[j] for j in table.unordered if j in places),
        origins={places[j]: origin for j, origin in table.origins.items() if j in places},
        labels=table.labels,
        by_row=table.by_row,
        layer=table.layer,
    )


def labels_of(column: np.ndarray, categories: list[Any] | None) -> np.ndarray:
    """What each value stands for, with None in a gap."""
    labels = (
        None if x != x else categories[int(x)] if categories else int(x) if x.is_integer() else x
        for x in column.astype(float).tolist()
    )
    return np.fromiter(labels, object)


def refuse_infinite(infinite: np.ndarray, names: list[Hashable]) -> None:
    if found := [names[j] for j in np.flatnonzero(infinite)]:
        problem = f"infinite values in {counted(len(found), 'column')}: {listed(found)}"
        raise InputError(problem, Remedy.AS_GAPS)


def is_rating(values: np.ndarray) -> bool:
    """Whether these could all be the answers of a rating scale. NaN is passed over."""
    return not ((np.abs(values) > LONGEST_SCALE) | (np.floor(values) < values)).any()


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """To multiples of the power of ten below their distance."""
    if not 0 < high - low < np.inf:
        return float(low), float(high)
    step = 10.0 ** np.floor(np.log10(high - low))
    below = np.floor(low / step) * step
    above = np.ceil(high / step) * step
    return float(min(below, low)), float(max(above, high))
