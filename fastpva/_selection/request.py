"""What the caller asked of a search, checked against the columns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._data.names import find_columns
from .._errors import check_count, check_number, counted, listed


@dataclass(frozen=True)
class Request:
    q: int | None
    target: float | None
    include: list[int]
    exclude: list[int]


def read_request(
    names: list[Hashable], q: Any, target: Any = None, include: Any = (), exclude: Any = ()
) -> Request:
    included = find_columns(include, names, "include")
    excluded = find_columns(exclude, names, "exclude")
    if both := sorted(set(included) & set(excluded)):
        raise ValueError(f"both in include and in exclude: {listed([names[j] for j in both])}")
    candidates = len(names) - len(excluded)
    if candidates == 0:
        raise ValueError("exclude leaves no column to pick")
    if q is not None:
        q = check_count("q", q)
        if q > candidates:
            outside = " outside exclude" if excluded else ""
            raise ValueError(f"q={q} is more than the {counted(candidates, 'column')}{outside}")
        if q < len(included):
            raise ValueError(f"q={q} is fewer than the {len(included)} columns in include")
    if target is not None and not 0 < (target := check_number("target", target)) <= 1:
        raise ValueError(f"target must be a share above 0 and at most 1, not {target}")
    return Request(q, target, included, excluded)
