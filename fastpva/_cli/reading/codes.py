"""Codes for a missing value: those that the user declares, and those that look like one."""

import shlex
from collections.abc import Sequence

import numpy as np

from ..._errors import counted, listed
from .numbers import to_number
from .patterns import match_columns

_LARGE = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999, 999999]
_SUSPECTS = frozenset({9, -1, -7, -8, -9, *_LARGE, *(-code for code in _LARGE), 999.9, -999.9})
_LONGEST_SCALE = 12


class Codes:
    """Values given as CODE, for every column, or as COLUMNS=CODE."""

    def __init__(self, given: Sequence[str], names: Sequence[str], flag: str) -> None:
        self._everywhere: set[str | float] = set()
        self._by_column: dict[str, set[str | float]] = {}
        for item in given:
            columns, _, code = item.rpartition("=")
            number = to_number(code, ".")
            parts = [code, *code.split(",")] if number is None else [code]
            codes = {part.strip() if (x := to_number(part, ".")) is None else x for part in parts}
            if not columns:
                self._everywhere |= codes
            for name in match_columns([columns] if columns else [], names, flag):
                self._by_column.setdefault(name, set()).update(codes)

    def of(self, name: str) -> set[str | float]:
        return self._everywhere | self._by_column.get(name, set())


def blank_codes(values: np.ndarray, columns: dict[int, str], codes: Codes) -> np.ndarray:
    """Turn the codes into NaN in place, and count them by column."""
    counts = np.zeros(values.shape[1], int)
    for j, name in columns.items():
        for code in codes.of(name):
            if not isinstance(code, str):
                found = values[:, j] == code
                values[found, j], counts[j] = np.nan, counts[j] + found.sum()
    return counts


def _stray_codes(column: np.ndarray) -> list[float]:
    """Customary codes that lie far outside the column's other values."""
    distinct, counts = np.unique(column[column == column], return_counts=True)
    levels, start, stop = distinct.tolist(), 0, distinct.size
    while start < stop and levels[start] < 0 and levels[start] in _SUSPECTS:
        start += 1
    while start < stop and levels[stop - 1] in _SUSPECTS:
        stop -= 1
    if start == stop:
        return []
    low, high = levels[start], levels[stop - 1]
    is_whole = stop - start > 1 and bool((distinct == np.rint(distinct)).all())
    is_scale = is_whole and low >= -_LONGEST_SCALE and high <= _LONGEST_SCALE

    def is_stray(code: float, count: int) -> bool:
        gap = max(low - code, code - high)
        if code == 9:
            return is_scale and gap > 2 and stop - start == high - low + 1
        if -10 < code < 0:
            return is_whole and low >= 0 and gap >= 2
        # Skewed counts reach 88 or 99 by chance, but seldom twice.
        by_chance = 0 < code < 100 and count == 1 and not is_scale
        return (gap > high - low or code < 0 <= low) and not by_chance

    ends = [*range(start), *range(stop, distinct.size)]
    return [levels[k] for k in ends if is_stray(levels[k], counts[k])]


def refuse_stray_codes(values: np.ndarray, names: list[str], valid: Codes) -> None:
    suspects = list(_SUSPECTS)
    at_an_end = np.isin(np.fmin.reduce(values), suspects) | np.isin(
        np.fmax.reduce(values), suspects
    )
    found: dict[float, list[int]] = {}
    for j in np.flatnonzero(at_an_end).tolist():
        if "all" not in (allowed := valid.of(names[j])):
            for code in set(_stray_codes(values[:, j])) - allowed:
                found.setdefault(code, []).append(j)
    if not found:
        return
    facts, arguments = [], []
    for code, columns in sorted(found.items()):
        where = [names[j] for j in columns]
        facts.append(f"{code:g} in {counted(len(where), 'column')} ({listed(where)})")
        # Where the same number is an ordinary value of other columns, it must stay one there.
        is_everywhere = (values == code).any(axis=0).sum() == len(columns)
        prefix = "" if is_everywhere else f"{','.join(where)}=" if len(where) <= 30 else "COLUMNS="
        arguments.append(shlex.quote(f"{prefix}{code:g}"))
    given = " ".join(arguments)
    raise ValueError(
        f"some values lie far from the rest and look like codes for a missing answer: "
        f"{'; '.join(facts)}. If they are, add --missing-codes {given}. If they are real values, "
        f"add --valid-codes {given}"
    )
