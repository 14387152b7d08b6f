"""Outcomes, which are explained but never picked, and covariates, which are taken out first."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._errors import OptionValueError, listed
from .._tolerances import VALUE_ROUNDING
from .containers import read_block
from .labels import in_row_order
from .names import find_columns
from .table import (
    Table,
    columns_at,
    is_labelled,
    keep_integers_apart,
    labels_of,
    refuse_infinite,
    with_nan,
)

# Far more classes or sites than a study has. An id column given by mistake has more still.
MOST_LEVELS = 1000
# A copy that is out by more than this share of the spread has been rounded to another variable.
_COARSEST = 0.1
_HALF_PRECISION = 2.0**-11


@dataclass(frozen=True)
class OutcomeColumn:
    """How an outcome was coded."""

    name: Hashable
    categories: list[Any] | None
    is_nominal: bool
    # What was subtracted from very large integers.
    origin: int
    # Its position, if it is a column of the data.
    column: int | None

    @property
    def width(self) -> int:
        """How many columns hold it."""
        classes = len(self.categories or ()) if self.is_nominal else 0
        return classes if classes > 2 else 1


@dataclass(frozen=True)
class Roles:
    # [column of the data]: whether it has another role, and so is no candidate and no target.
    set_aside: np.ndarray
    described: list[OutcomeColumn]
    outcomes: np.ndarray  # [row, column], with a nominal outcome as its indicators
    is_indicator: np.ndarray  # [column of `outcomes`]
    covariate_names: list[Hashable]
    covariates: np.ndarray  # [row, column], likewise

    @property
    def outcome_names(self) -> list[Hashable]:
        return [outcome.name for outcome in self.described]

    def take(self, rows: np.ndarray) -> "Roles":
        return replace(self, outcomes=self.outcomes[rows], covariates=self.covariates[rows])


def names_columns(given: Any, table: Table) -> bool:
    """Values by row come in an array, a table, or a list that could not be one of columns."""
    if isinstance(given, Mapping | Table) or np.ndim(given) > 1:
        return False
    if np.ndim(given) == 0:
        return True
    items = list(given)
    if len(items) == table.values.shape[0]:
        return all(isinstance(x, str) for x in items) and len(set(items) & set(table.names)) == len(
            items
        )
    is_mask = len(items) == len(table.names) and all(isinstance(x, bool | np.bool_) for x in items)
    is_text = all(isinstance(x, str) for x in items)
    return is_mask or (
        (is_text or isinstance(given, list | tuple | range)) and len(set(items)) == len(items)
    )


def read_role(given: Any, table: Table, argument: str) -> tuple[Table, list[int]]:
    """The values, and the positions of the columns that they came from, if any."""
    rows = table.values.shape[0]
    if given is None:
        return Table(np.empty((rows, 0)), []), []
    if names_columns(given, table):
        positions = find_columns(given, table.names, argument)
        return columns_at(table, positions), positions
    found = keep_integers_apart(
        read_block(in_row_order(given, table.row_labels, argument), argument)
    )
    if len(found.values) != rows:
        raise OptionValueError(
            argument,
            f"must name columns or have values for the {rows} rows, not {len(found.values)}",
        )
    if not is_labelled(found.names):
        label = argument.removesuffix("s")
        count = len(found.names)
        found = replace(found, names=[f"{label} {k}" if count > 1 else label for k in range(count)])
    return found, [j for k in range(len(found.names)) for j in _twins(found, k, table)]


def _half_step(values: np.ndarray) -> np.ndarray | float:
    """How far these can be from what they were before they were rounded or held in fewer bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not (values % 1).any():
            return 0.501
        for kind in np.float16, np.float32:
            if (values.astype(kind) == values).all():
                return np.abs(np.spacing(values.astype(kind))).astype(float)
        for decimals in range(1, 13):
            if (values.round(decimals) == values).all():
                return 0.501 * 10.0**-decimals
    return VALUE_ROUNDING * np.abs(values)


def _is_copy(column: np.ndarray, own: np.ndarray, tolerance: np.ndarray) -> bool:
    """The two share most of the rows of one, vary in those, and agree in them."""
    seen = np.isfinite([column, own])
    shared = seen.all(axis=0)
    column = column[shared].astype(float)
    own = own[shared]
    if 2 * shared.sum() <= seen.sum(axis=1).min() or column.min() == column.max():
        return False
    rounding = np.maximum(_half_step(column), _half_step(own))
    return bool((np.abs(column - own) <= np.minimum(rounding, tolerance[shared])).all())


def _twins(given: Table, k: int, table: Table) -> list[int]:
    """The columns of the data that are this outcome or covariate, and would explain it.

    One of the same name may code it otherwise. Any other must hold the same values, but for
    rounding and gaps.
    """
    own = given.values[:, k].astype(float)
    name = given.names[k]
    if given.categories.get(k) and all(isinstance(x, Real) for x in given.categories[k]):
        own = np.array(labels_of(own, given.categories[k]), float)
    if not (seen := np.flatnonzero(np.isfinite(own))).size:
        return []
    # A few rows, from its least value to its greatest, rule out nearly every column.
    rows = seen[np.argsort(own[seen])[np.linspace(0, seen.size - 1, 16).astype(int)]]
    sample = table.values[rows]
    sample = with_nan(sample, table.gap) if isinstance(sample, np.ndarray) else sample.toarray()
    spread = own[rows[-4]] / 2 - own[rows[3]] / 2
    tolerance = np.maximum(_COARSEST * spread, _HALF_PRECISION * np.abs(own))
    differs = np.abs(sample - own[rows, None]) > tolerance[rows, None]
    alike = np.flatnonzero(~differs.any(axis=0)).tolist()
    found = [j for j in alike if _is_copy(columns_at(table, [j]).values[:, 0], own, tolerance)]
    if name in table.names and (j := table.names.index(name)) not in found:
        pairs = np.column_stack([own, columns_at(table, [j]).values[:, 0]])
        pairs = np.unique(pairs[~np.isnan(pairs).any(axis=1)], axis=0)
        steps = np.diff(pairs[:, 1])
        # Measurements with no ties always match one to one, so theirs must also be in order.
        is_recoding = len(pairs) <= seen.size // 2 or (steps > 0).all() or (steps < 0).all()
        if is_recoding and all(np.unique(x).size == len(x) for x in pairs.T):
            found.append(j)
    return found


def _with_indicators(table: Table, argument: str) -> tuple[np.ndarray, np.ndarray]:
    """Numbers, with a nominal column spread over one for each level, and which are such."""
    values = np.array(table.values, float)
    refuse_infinite(np.isinf(values).any(axis=0), table.names)
    parts = [values[:, :0]]
    nominal = []
    for j, column in enumerate(values.T[:, :, None]):
        levels = len(table.categories[j]) if j in table.unordered else 0
        if levels > max(min(MOST_LEVELS, len(values) // 2), 3):
            raise OptionValueError(
                argument, f"has {levels:,} categories in {table.names[j]!r}, which is too many"
            )
        parts.append(
            np.where(np.isnan(column), np.nan, column == np.arange(levels))
            if levels > 2
            else column
        )
        nominal += [levels > 2] * parts[-1].shape[1]
    return np.hstack(parts), np.array(nominal, bool)


def _described(outcomes: Table, k: int, table: Table, set_aside: list[int]) -> OutcomeColumn:
    name = outcomes.names[k]
    categories = outcomes.categories.get(k)
    origin = outcomes.origins.get(k)
    same = (
        j
        for j in set_aside
        if (table.names[j], table.categories.get(j), table.origins.get(j))
        == (name, categories, origin)
        and np.array_equal(columns_at(table, [j]).values[:, 0], outcomes.values[:, k], True)
    )
    return OutcomeColumn(name, categories, k in outcomes.unordered, origin or 0, next(same, None))


def read_roles(table: Table, options: Mapping[str, Any]) -> Roles:
    outcomes, explained = read_role(options.get("outcomes"), table, "outcomes")
    covariates, removed = read_role(options.get("covariates"), table, "covariates")
    if both := [table.names[j] for j in explained if j in removed]:
        raise ValueError(f"both in outcomes and in covariates: {listed(both)}")
    set_aside = np.zeros(len(table.names), bool)
    set_aside[explained + removed] = True
    if isinstance(by := options.get("by"), str):
        set_aside[find_columns(by, table.names, "by")] = True
    return Roles(
        set_aside,
        [_described(outcomes, k, table, explained) for k in range(len(outcomes.names))],
        *_with_indicators(outcomes, "outcomes"),
        covariates.names,
        _with_indicators(covariates, "covariates")[0],
    )
