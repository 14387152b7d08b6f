"""Checks what the caller asked of a search against the columns."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, cast

import numpy as np

from .._data.names import ColumnFinder, find_columns
from .._data.roles import Roles
from .._declared import declared, share
from .._errors import OptionValueError, check_count, check_number, counted, listed
from .._options import Options
from .constraints import NO_LIMIT, Constraints
from .purchases import Purchases, read_sets
from .request import Request


def _per_column(
    values: Any, names: list[Hashable], argument: str, purchases: Purchases | None = None
) -> np.ndarray:
    """Numbers that are given in column order or by name, with NaN for the other columns."""
    out = np.full(len(names), np.nan)
    by_name = hasattr(values, "keys")
    keys = list(values.keys()) if by_name else []
    try:
        given = np.array([values[key] for key in keys] if by_name else values, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{argument} must be numbers: {error}") from None
    if not by_name and given.shape != out.shape:
        raise ValueError(f"{argument} must have one value for each of the {len(names)} columns")
    _require_values(given, keys if by_name else names, argument)
    labels = purchases.bundles if purchases else ()
    if by_name and purchases:
        parts = [purchases.spelled_out([key], names) for key in keys]
        given = given.repeat([*map(len, parts)])
        keys = [key for part in parts for key in part]
    positions = find_columns(keys, names, argument, labels) if by_name else range(len(names))
    if len(positions) != given.size:
        each = Counter(map(ColumnFinder(names, argument).position, keys))
        twice = names[each.most_common(1)[0][0]]
        raise ValueError(f"{argument} names a column twice: {twice!r}, alone or with its bundle")
    out[positions] = given
    return out


def _require_values(values: np.ndarray, names: list[Hashable], argument: str) -> None:
    if (wrong := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        raise ValueError(
            f"{argument} needs a finite, non-negative value for {listed([names[j] for j in wrong])}"
        )


def _read_subscales(
    subscales: Any, names: list[Hashable], purchases: Purchases | None
) -> tuple[np.ndarray, list[Hashable]]:
    if purchases and isinstance(subscales, Mapping):
        subscales = {key: purchases.spelled_out(own, names) for key, own in subscales.items()}
    members = read_sets(subscales, names, "subscales")
    subscale = np.full(len(names), len(members))
    for k, columns in enumerate(members.values()):
        subscale[columns] = k
    if purchases:
        subscale = purchases.agreed(subscale, subscale < len(members), "subscales")
    return subscale, list(members)


def _read_costs(
    given: Any, names: list[Hashable], purchases: Purchases | None, is_free: np.ndarray
) -> np.ndarray:
    """What cannot be picked `is_free`, and need have no cost."""
    if given is None:
        return np.zeros(is_free.size)
    costs = _per_column(given, names, "costs", purchases)
    if purchases:
        costs = purchases.agreed(costs, ~np.isnan(costs), "costs")
    costs[is_free & np.isnan(costs)] = 0
    units = purchases.labels if purchases else names
    if unpriced := [units[j] for j in np.flatnonzero(np.isnan(costs))]:
        raise ValueError(
            f"costs needs a value for {listed(unpriced)}. Whatever is not to be picked can be "
            "excluded, or left out of the table"
        )
    return costs


def _read_floors(
    floor: Any, names: list[Hashable], purchases: Purchases | None, importance: np.ndarray
) -> np.ndarray:
    if isinstance(floor, Real | str | np.bool_):
        return share("floor", check_number("floor", floor)) * (importance > 0)
    floors = np.nan_to_num(_per_column(floor, names, "floor", purchases))
    if above := [names[j] for j in np.flatnonzero(floors > 1)]:
        raise OptionValueError("floor", f"must be a share, but is above 1 for {listed(above)}")
    if not floors.any():
        raise OptionValueError("floor", "is zero for every column")
    return floors


def _read_limits(limits: Any, labels: list[Hashable], argument: str, default: int) -> np.ndarray:
    out = np.full(len(labels) + 1, default)
    if limits is None:
        return out
    if not labels:
        raise ValueError(f"{argument} needs subscales")
    for label, limit in (
        limits if isinstance(limits, Mapping) else dict.fromkeys(labels, limits)
    ).items():
        if label not in labels:
            raise ValueError(f"{argument}: there is no subscale {label!r}, only {listed(labels)}")
        out[labels.index(label)] = check_count(argument, limit, least=0)
    return out


def _read_constraints(
    names: list[Hashable], options: Options, set_aside: np.ndarray, purchases: Purchases | None
) -> Constraints:
    def named(argument: Literal["include", "exclude"]) -> list[int]:
        if not purchases:
            return find_columns(options[argument], names, argument)
        keys = purchases.spelled_out(options[argument], names)
        return find_columns(keys, names, argument, purchases.bundles)

    included = named("include")
    if taken := [names[j] for j in included if set_aside[j]]:
        raise ValueError(f"include: {listed(taken)} cannot be picked, having another role")
    barred = [*np.flatnonzero(set_aside), *named("exclude")]
    units = purchases.labels if purchases else names
    if purchases:
        included = purchases.holding(included)
        barred = purchases.holding(barred)
    eligible = np.ones(len(units), bool)
    eligible[barred] = False
    subscales = options["subscales"]
    costs = options["costs"]
    budget = options["budget"]
    least = options["min_per_subscale"]
    most = options["max_per_subscale"]
    if both := [units[j] for j in included if not eligible[j]]:
        raise ValueError(f"both in include and in exclude: {listed(both)}")
    if not eligible.any():
        raise ValueError("exclude leaves no column to pick")
    if (costs is None) != (budget is None) and (costs is None or options["floor"] is None):
        raise ValueError("costs and budget go together: give both or neither, or costs and a floor")
    if subscales is not None and least is None and most is None:
        raise ValueError("subscales needs min_per_subscale or max_per_subscale")
    subscale, labels = _read_subscales(subscales, names, purchases)
    return Constraints(
        include=included,
        eligible=eligible,
        subscale=subscale,
        labels=labels,
        least=_read_limits(least, labels, "min_per_subscale", 0),
        most=_read_limits(most, labels, "max_per_subscale", NO_LIMIT),
        costs=_read_costs(costs, names, purchases, ~eligible),
        budget=np.inf if budget is None else float(budget),
    )


def _check_search(q: int | None, options: Options, budget: float, has_bundles: bool) -> None:
    has_floor = options["floor"] is not None
    if options["criterion"] != "trace" and (has_floor or has_bundles):
        other = "a floor" if has_floor else "bundles"
        raise OptionValueError("criterion", f"must be 'trace' with {other}")
    if has_floor and options["target"] is not None:
        raise OptionValueError("floor", "cannot be used with a target, which is for the mean")
    if has_floor and options["search"] != "greedy":
        raise OptionValueError("search", "must be 'greedy' with a floor, which drops spare picks")
    if q is None and options["target"] is None:
        if options["criterion"] == "determinant" and budget < np.inf:
            raise ValueError("criterion='determinant' cannot compare sizes, so a budget needs q")
        if options["search"] != "greedy" and budget == np.inf:
            raise ValueError(f"search={options['search']!r} needs q, a target or a budget")


def _read_q(q: Any, constraints: Constraints, set_aside: np.ndarray, has_bundles: bool) -> int:
    candidates = int(constraints.eligible.sum())
    if (q := check_count("q", q)) <= candidates:
        return q
    if has_bundles:
        raise ValueError(f"q={q} is more than the {candidates:,} bundles and other columns to pick")
    outside = " outside exclude" if candidates < set_aside.size else ""
    outside = " that can be picked" if set_aside.any() else outside
    raise ValueError(f"q={q} is more than the {counted(candidates, 'column')}{outside}")


def read_request(
    names: list[Hashable], q: int | None, options: Options, roles: Roles | None = None
) -> Request:
    """`names` are those of the data. Outcomes follow them, with no importance as yet."""
    set_aside = roles.set_aside if roles else np.zeros(len(names), bool)
    purchases = None
    if options["bundles"] is not None:
        purchases = Purchases.of(options["bundles"], names, set_aside)
        purchases = purchases if purchases.bundles else None
    constraints = _read_constraints(names, options, set_aside, purchases)
    if q is not None:
        q = _read_q(q, constraints, set_aside, bool(purchases))
    _check_search(q, options, constraints.budget, bool(purchases))
    importance = np.ones(len(names))
    if options["importance"] is not None:
        importance = _per_column(options["importance"], names, "importance", purchases)
        importance[np.isnan(importance)] = 1
        if not importance.any():
            raise ValueError("importance is zero for every column")
        importance /= importance.max()
    extra = (0, roles.is_indicator.size if roles else 0)
    floors = None
    if options["floor"] is not None:
        floors = _read_floors(options["floor"], names, purchases, importance)
        floors = np.pad(floors * ~set_aside, extra)
    if not purchases:
        constraints = replace(
            constraints,
            eligible=np.pad(constraints.eligible, extra),
            subscale=np.pad(constraints.subscale, extra, constant_values=len(constraints.labels)),
            costs=np.pad(constraints.costs, extra),
        )
    plain = {name: value for name, value in options.items() if declared(Options)[name].scalar}
    importance = np.pad(importance * ~set_aside, extra)
    target = options["target"]
    request = Request(q, target, constraints, importance, cast(Options, plain), purchases, floors)
    if not constraints.is_plain or constraints.include:
        constraints.check(q if len(constraints.include) > (q or 0) else request.size)
    return request
