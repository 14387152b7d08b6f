"""What the caller asked of a search, checked against the columns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._data.labels import is_gap
from .._data.names import find_columns
from .._data.roles import Roles
from .._declared import declared
from .._errors import check_count, counted, listed
from .._options import Options
from .constraints import Constraints


@dataclass(frozen=True)
class Request:
    q: int | None
    target: float | None
    constraints: Constraints
    importance: np.ndarray
    # Those that are a number, a choice or a truth value. The rest have been read already.
    options: Options

    @property
    def most_picks(self) -> int:
        return self.q or int(self.constraints.eligible.sum())

    @property
    def has_end(self) -> bool:
        """Whether anything stops the search before every column is picked."""
        return bool(self.q or self.target) or self.constraints.budget < np.inf


def _per_column(
    values: Any, names: list[Hashable], argument: str, default: float | np.ndarray
) -> np.ndarray:
    """Non-negative numbers, given in column order or by name."""
    out = np.full(len(names), default)
    by_name = hasattr(values, "keys")
    keys = list(values.keys()) if by_name else []
    try:
        given = np.array([values[key] for key in keys] if by_name else values, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{argument} must be numbers: {error}") from None
    if not by_name and given.shape != out.shape:
        raise ValueError(f"{argument} must have one value for each of the {len(names)} columns")
    positions = find_columns(keys, names, argument) if by_name else list(range(len(names)))
    if len(positions) != given.size:
        raise ValueError(f"{argument} names a column twice")
    out[positions] = given
    if (wrong := np.flatnonzero(~(np.isfinite(out) & (out >= 0)))).size:
        raise ValueError(
            f"{argument} needs a finite, non-negative value for {listed([names[j] for j in wrong])}"
        )
    return out


def _read_subscales(subscales: Any, names: list[Hashable]) -> tuple[np.ndarray, list[Hashable]]:
    members: dict[Hashable, list[int]] = {}
    if isinstance(subscales, Mapping):
        members = {key: find_columns(value, names, "subscales") for key, value in subscales.items()}
    elif subscales is not None:
        if isinstance(subscales, str) or np.ndim(subscales) != 1 or len(subscales) != len(names):
            raise ValueError(
                "subscales must be a dict from each label to its columns, or one label for each "
                f"of the {len(names)} columns"
            )
        if hasattr(subscales, "keys"):  # a pandas Series, which goes by name
            order = np.argsort(find_columns(list(subscales.keys()), names, "subscales"))
            subscales = np.asarray(subscales, dtype=object)[order]
        for j, label in enumerate(np.asarray(subscales, dtype=object).tolist()):
            if not is_gap(label):
                members.setdefault(label, []).append(j)
    subscale = np.full(len(names), len(members))
    for k, columns in enumerate(members.values()):
        if shared := [names[j] for j in columns if subscale[j] != len(members)]:
            raise ValueError(f"subscales must not overlap, but two hold {listed(shared)}")
        subscale[columns] = k
    return subscale, list(members)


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
    names: list[Hashable], options: Options, set_aside: np.ndarray
) -> Constraints:
    included = find_columns(options["include"], names, "include")
    eligible = ~set_aside
    if taken := [names[j] for j in included if set_aside[j]]:
        raise ValueError(f"include: {listed(taken)} cannot be picked, having another role")
    eligible[find_columns(options["exclude"], names, "exclude")] = False
    subscales = options["subscales"]
    costs = options["costs"]
    budget = options["budget"]
    least = options["min_per_subscale"]
    most = options["max_per_subscale"]
    if both := [names[j] for j in included if not eligible[j]]:
        raise ValueError(f"both in include and in exclude: {listed(both)}")
    if not eligible.any():
        raise ValueError("exclude leaves no column to pick")
    if (costs is None) != (budget is None):
        raise ValueError("costs and budget go together: give both or neither")
    if subscales is not None and least is None and most is None:
        raise ValueError("subscales needs min_per_subscale or max_per_subscale")
    subscale, labels = _read_subscales(subscales, names)
    return Constraints(
        include=included,
        eligible=eligible,
        subscale=subscale,
        labels=labels,
        least=_read_limits(least, labels, "min_per_subscale", 0),
        most=_read_limits(most, labels, "max_per_subscale", np.iinfo(np.int32).max),
        costs=np.zeros(len(names))
        if costs is None
        else _per_column(costs, names, "costs", np.where(set_aside, 0, np.nan)),
        budget=np.inf if budget is None else float(budget),
    )


def read_request(
    names: list[Hashable], q: int | None, options: Options, roles: Roles | None = None
) -> Request:
    """`names` are those of the data. Outcomes follow them, with no importance as yet."""
    set_aside = roles.set_aside if roles else np.zeros(len(names), bool)
    constraints = _read_constraints(names, options, set_aside)
    candidates = int(constraints.eligible.sum())
    if q is not None and (q := check_count("q", q)) > candidates:
        outside = (
            " that can be picked"
            if set_aside.any()
            else " outside exclude"
            if candidates < len(names)
            else ""
        )
        raise ValueError(f"q={q} is more than the {counted(candidates, 'column')}{outside}")
    if q is None and options["target"] is None:
        if options["criterion"] == "determinant" and constraints.budget < np.inf:
            raise ValueError("criterion='determinant' cannot compare sizes, so a budget needs q")
        if options["search"] != "greedy" and constraints.budget == np.inf:
            raise ValueError(f"search={options['search']!r} needs q, a target or a budget")
    importance = np.ones(len(names))
    if options["importance"] is not None:
        importance = _per_column(options["importance"], names, "importance", 1.0)
        if not importance.any():
            raise ValueError("importance is zero for every column")
        importance /= importance.max()
    if not constraints.is_plain or constraints.include:
        constraints.check(q)
    plain = {name: value for name, value in options.items() if declared(Options)[name].scalar}
    extra = (0, roles.is_indicator.size if roles else 0)
    importance = np.pad(importance * ~set_aside, extra)
    constraints = replace(
        constraints,
        eligible=np.pad(constraints.eligible, extra),
        subscale=np.pad(constraints.subscale, extra, constant_values=len(constraints.labels)),
        costs=np.pad(constraints.costs, extra),
    )
    return Request(q, options["target"], constraints, importance, cast(Options, plain))
