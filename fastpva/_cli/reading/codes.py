"""Codes for a missing value: those that the user declares, and those that look like one."""

import re
import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from ..._errors import counted, listed
from .numbers import to_number
from .patterns import match_columns

_LARGE = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999, 999999]
_SUSPECTS = frozenset({9, -1, -7, -8, -9, *_LARGE, *(-code for code in _LARGE), 999.9, -999.9})
_LONGEST_SCALE = 12
# Ordinary values of a count or a score, and so suspect only beside a rating scale.
_BESIDE_A_SCALE = _SUSPECTS | {7, 8, 55, 66, 95, 96, 666, 995, 996, 9996, -66, *range(-9, 0)}
# A count thins out before it skips a value. A scale's last answer and its codes do not.
_FEWEST_USES = 5
_NO_ANSWER = re.compile(
    r"(?i)\b(missing|refus(ed|al)|declined|skipped|do(n['\u2019]?t| not) know|dk|"
    r"no (answer|response)|"
    r"not (applicable|answered|asked|ascertained)|inapplicable|n/a|prefer not to \w+)\W*$"
)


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


def _codes_beside_a_scale(column: np.ndarray) -> list[float]:
    """Families of codes, such as 8 and 9 in a 1-5 item, whose members hide one another."""
    distinct, counts = np.unique(column[column == column], return_counts=True)
    uses = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    low = high = 0 if 0 in uses else 1
    while high + 1 in uses:
        high += 1
    codes = [value for value in uses if value not in range(low, high + 1)]
    is_scale = low in uses and low < high <= _LONGEST_SCALE and uses[high] >= _FEWEST_USES
    is_bipolar = -1 in uses and (low == 0 or -high in uses)
    if not is_scale or is_bipolar or not _BESIDE_A_SCALE.issuperset(codes):
        return []
    near = [code for code in codes if 0 < code < 10]
    if near == [7] or sum(uses[code] for code in near) < _FEWEST_USES:
        return [code for code in codes if code not in near]
    return codes


def labelled_as_missing(labels: Mapping[str, Mapping[float, str]]) -> dict[str, set[float]]:
    """By column, the codes whose SPSS or Stata label says that there was no answer."""
    return {
        name: {
            code
            for code, label in own.items()
            if not isinstance(code, str) and _NO_ANSWER.match(label.strip("([ "))
        }
        for name, own in labels.items()
    }


def refuse_stray_codes(
    values: np.ndarray, names: list[str], valid: Codes, labelled: Mapping[str, set[float]]
) -> None:
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    suspects = list(_BESIDE_A_SCALE)
    at_an_end = np.isin(lowest, suspects) | np.isin(highest, suspects)
    found: dict[float, list[int]] = {}
    for j, name in enumerate(names):
        codes = {code for code in labelled.get(name, ()) if (values[:, j] == code).any()}
        if at_an_end[j]:
            codes.update(_stray_codes(values[:, j]), _codes_beside_a_scale(values[:, j]))
        if codes and "all" not in (allowed := valid.of(name)):
            for code in codes - allowed:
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
        "some values look like codes for a missing answer, by their size or their label: "
        f"{'; '.join(facts)}. If they are, add --missing-codes {given}. If they are real values, "
        f"add --valid-codes {given}"
    )
