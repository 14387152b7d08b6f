"""What the caller asked of a search, checked against the columns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.labels import is_gap
from .._data.names import find_columns
from .._errors import check_choice, check_count, check_number, counted, listed
from .._kernels import exchange
from .constraints import Constraints

SEARCHES = ("greedy", "swap", "exact")
CRITERIA = {
    "trace": exchange.TRACE,
    "determinant": exchange.DETERMINANT,
    "frobenius": exchange.FROBENIUS,
}


@dataclass(frozen=True)
class Request:
    q: int | None
    target: float | None
    constraints: Constraints
    importance: np.ndarray
    search: str
    criterion: str
    restarts: int | None
    time_limit: float
    seed: int


def _per_column(
    values: Any, names: list[Hashable], argument: str, default: float | None
) -> np.ndarray:
    """Non-negative numbers, given in column order or by name."""
    out = np.full(len(names), np.nan if default is None else default)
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
    if isinstance(subscales, dict):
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
        limits if isinstance(limits, dict) else dict.fromkeys(labels, limits)
    ).items():
        if label not in labels:
            raise ValueError(f"{argument}: there is no subscale {label!r}, only {listed(labels)}")
        out[labels.index(label)] = check_count(argument, limit, least=0)
    return out


def _read_constraints(
    names: list[Hashable],
    include: Any = (),
    exclude: Any = (),
    subscales: Any = None,
    min_per_subscale: Any = None,
    max_per_subscale: Any = None,
    costs: Any = None,
    budget: float | None = None,
    **unknown: Any,
) -> Constraints:
    if unknown:
        raise TypeError(f"select has no option {listed(list(unknown))}")
    included, eligible = find_columns(include, names, "include"), np.ones(len(names), bool)
    eligible[find_columns(exclude, names, "exclude")] = False
    if both := [names[j] for j in included if not eligible[j]]:
        raise ValueError(f"both in include and in exclude: {listed(both)}")
    if not eligible.any():
        raise ValueError("exclude leaves no column to pick")
    if (costs is None) != (budget is None):
        raise ValueError("costs and budget go together: give both or neither")
    if budget is not None and not check_number("budget", budget) >= 0:
        raise ValueError(f"budget must not be negative, but is {budget}")
    if subscales is not None and min_per_subscale is None and max_per_subscale is None:
        raise ValueError("subscales needs min_per_subscale or max_per_subscale")
    subscale, labels = _read_subscales(subscales, names)
    return Constraints(
        include=included,
        eligible=eligible,
        subscale=subscale,
        labels=labels,
        least=_read_limits(min_per_subscale, labels, "min_per_subscale", 0),
        most=_read_limits(max_per_subscale, labels, "max_per_subscale", np.iinfo(np.int32).max),
        costs=np.zeros(len(names)) if costs is None else _per_column(costs, names, "costs", None),
        budget=np.inf if budget is None else float(budget),
    )


def read_request(
    names: list[Hashable],
    q: Any,
    *,
    target: Any = None,
    search: str = "greedy",
    criterion: str = "trace",
    importance: Any = None,
    restarts: int | None = None,
    time_limit: float = 60.0,
    seed: int = 0,
    **limits: Any,
) -> Request:
    """The arguments are those of `select`."""
    check_choice("search", search, SEARCHES)
    check_choice("criterion", criterion, CRITERIA)
    constraints = _read_constraints(names, **limits)
    candidates = int(constraints.eligible.sum())
    if q is not None and (q := check_count("q", q)) > candidates:
        outside = " outside exclude" if candidates < len(names) else ""
        raise ValueError(f"q={q} is more than the {counted(candidates, 'column')}{outside}")
    if target is not None and not 0 < (target := check_number("target", target)) <= 1:
        raise ValueError(f"target must be a share above 0 and at most 1, not {target}")
    if q is None and target is None:
        if criterion == "determinant" and constraints.budget < np.inf:
            raise ValueError("criterion='determinant' cannot compare sizes, so a budget needs q")
        if search != "greedy" and constraints.budget == np.inf:
            raise ValueError(f"search={search!r} needs q, a target or a budget")
    if not check_number("time_limit", time_limit) >= 0:
        raise ValueError(f"time_limit must be a number of seconds, not {time_limit}")
    weights = np.ones(len(names))
    if importance is not None:
        weights = _per_column(importance, names, "importance", 1.0)
        if not weights.any():
            raise ValueError("importance is zero for every column")
        weights /= weights.max()
    if not constraints.is_plain or constraints.include:
        constraints.check(q)
    return Request(
        q=q,
        target=target,
        constraints=constraints,
        importance=weights,
        search=search,
        criterion=criterion,
        restarts=None if restarts is None else check_count("restarts", restarts, least=0),
        time_limit=float(time_limit),
        seed=check_count("seed", seed, least=0),
    )
