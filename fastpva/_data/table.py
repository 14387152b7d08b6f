"""A table as numbers, with names and categories alongside."""

import decimal
import numbers
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._errors import InputError, Remedy, counted, listed
from .labels import is_gap

# Beyond this, float64 merges neighbouring integers.
EXACT_INTEGERS = 2**53
# No rating scale has an answer further from 0.
LONGEST_SCALE = 12


@dataclass(frozen=True)
class Table:
    """Rows by variables, with NaN or `gap` for a gap. `values` may be the caller's own memory."""

    # An array, or a sparse array by columns where the reader was asked to keep one.
    values: Any
    names: list[Hashable]
    # By position, the labels that the numbers 0, 1, ... stand for in a column of categories.
    categories: dict[int, list[Any]] = field(default_factory=dict)
    # The positions of those whose categories have no order.
    unordered: frozenset[int] = frozenset()
    # A pandas table's index.
    row_labels: Any = None
    # By position, what was subtracted from a column of integers too large for float64.
    origins: dict[int, int] = field(default_factory=dict)
    # By name, the variable labels of the file that it was read from.
    labels: Mapping[Any, str] = field(default_factory=dict)
    # That file's "weights", "counts" and "groups", which apply unless a call gives others.
    by_row: Mapping[str, np.ndarray | None] = field(default_factory=dict)
    # The one that was read, if that file held an AnnData object.
    layer: str | None = None
    # The value that stands for a gap in one-byte `values`, which cannot hold NaN.
    gap: int | None = None
    # Whether reading is known to have copied `values`.
    is_copy: bool = False

    def __array__(self) -> np.ndarray:
        return self.values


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
