"""Missing codes that show in one column: by their size, or by their label."""

from collections.abc import Mapping

import numpy as np

from .._tolerances import LONGEST_SCALE
from .codebook import Entry
from .codes import as_code, is_code
from .wording import means_no_answer

_LARGE = [
    float(stem * length + last)
    for length in range(1, 11)
    for stem, last in ("77", "88", "97", "98", "99")
] + [999.9, 999.99, 9999.9, 9999.99]
_SUSPECTS = frozenset({9, -1, -7, -8, -9, *_LARGE, *(-code for code in _LARGE)})
# Ordinary values of a count or a score, and so suspect only beside a rating scale.
CUSTOMARY = _SUSPECTS | {7, 8, 55, 66, 95, 96, 666, 995, 996, 9996, -66, *range(-9, 0)}
# A count thins out before it skips a value. A scale's last answer and its codes do not.
_FEWEST_USES = 5


def _far_codes(levels: list[float], counts: list[int]) -> list[float]:
    """Customary codes that lie far outside the column's other values."""
    start = 0
    stop = len(levels)
    while start < stop and levels[start] < 0 and levels[start] in _SUSPECTS:
        start += 1
    while start < stop and levels[stop - 1] in _SUSPECTS:
        stop -= 1
    if start == stop:
        return []
    low = levels[start]
    high = levels[stop - 1]
    is_whole = all(level.is_integer() for level in levels[:1000])
    is_scale = is_whole and stop - start > 1 and max(-low, high) <= LONGEST_SCALE

    def is_far(code: float, count: int) -> bool:
        gap = max(low - code, code - high)
        if code == 9:
            return is_scale and gap > 2 and stop - start == high - low + 1
        if -10 < code < 0:  # -1 and 1 are a usual way to code two groups
            return low >= 0 and (code < -1 or (is_whole and gap >= 2 and low < high))
        # Skewed counts reach 88 or 99 by chance, but seldom twice, and never 9999.
        by_chance = 0 < code < 100 and count == 1 and not is_scale
        return (gap > high - low or code < 0 <= low or code > 9000) and not by_chance

    ends = [*range(start), *range(stop, len(levels))]
    return [levels[k] for k in ends if is_far(levels[k], counts[k])]


def _codes_beside_a_scale(levels: list[float], counts: list[int]) -> list[float]:
    """Families of codes, such as 8 and 9 in a 1-5 item, whose members hide one another."""
    uses = dict(zip(levels, counts, strict=True))
    low = high = 0 if 0 in uses else 1
    while high + 1 in uses:
        high += 1
    codes = [value for value in uses if value not in range(low, high + 1)]
    is_scale = low in uses and low < high <= LONGEST_SCALE and uses[high] >= _FEWEST_USES
    is_bipolar = -1 in uses and (low == 0 or -high in uses)
    if is_bipolar:
        codes = [code for code in codes if not -high <= code < 0]
    if not is_scale or not CUSTOMARY.issuperset(codes):
        return []
    near = [code for code in codes if 0 < code < 10]
    # A longer scale can have an unused answer, or be a count.
    if high - low > 1 and (near == [7] or sum(uses[code] for code in near) < _FEWEST_USES):
        return [code for code in codes if code not in near]
    return codes


def screen(values: np.ndarray, ends: np.ndarray, numeric: np.ndarray) -> tuple[np.ndarray, ...]:
    """Which columns could be rating scales, and which have a customary code past a gap."""
    lowest, highest = ends
    is_scale = (np.abs(ends) <= LONGEST_SCALE).all(axis=0) & (ends == np.rint(ends)).all(axis=0)
    head = values[:100]
    is_scale &= ~(np.floor(head) < head).any(axis=0)
    is_suspect = np.isin(ends, list(CUSTOMARY)).any(axis=0) & numeric
    for j in np.flatnonzero(is_suspect & is_scale & (lowest >= 0)):
        # Most 1-7 items show every answer in their first rows, which spares sorting them.
        is_suspect[j] = not {*values[:200, j].tolist()} >= {*range(int(lowest[j]), int(highest[j]))}
    return is_scale, is_suspect


def by_label(labels: Mapping[float, str], column: np.ndarray) -> list[float]:
    """Codes whose label says so, or that the other labels leave outside the scale."""
    found = [code for code, label in labels.items() if means_no_answer(label)]
    codes = sorted(labels.keys() - set(found))
    # "Not sure" between two answers is the middle of the scale.
    found = [code for code in found if not {code - 1, code + 1} <= {*codes}]
    codes = sorted(labels.keys() - set(found))
    unlabelled = np.setdiff1d(column[column == column], list(labels))
    if unlabelled.size and codes and codes[-1] - codes[0] <= 100:
        above = [code for code in codes if code > unlabelled[-1]]
        below = [code for code in codes if code < unlabelled[0]]
        # Such a scale has as many labels at one end as at the other.
        if above and below and above[0] == unlabelled[-1] + 1 and below[-1] == unlabelled[0] - 1:
            found += above[len(below) :] + below[::-1][len(above) :]
    elif len(codes) > 2 and not unlabelled.size:
        run = next((k for k in range(1, len(codes)) if codes[k] - codes[k - 1] != 1), len(codes))
        found += codes[run:] if 2 * run > len(codes) else []
    return [code for code in found if (column == code).any()]


def labelled_range(entry: Entry) -> tuple[float, float] | None:
    """The ends of the scale that a column's value labels declare, used or not."""
    missing = {*map(as_code, entry.missing)}
    valid = {*map(as_code, entry.valid)}
    labels = {code: x for code, x in entry.label_of_code.items() if not is_code(code, missing)}
    doubtful = {code for code, label in labels.items() if means_no_answer(label)}
    doubtful |= {code for code in labels if abs(code) > LONGEST_SCALE and code in _SUSPECTS}
    doubtful = {code for code in doubtful if not {code - 1, code + 1} <= labels.keys() - doubtful}
    codes = sorted(labels.keys() - (doubtful - valid))
    # Where most labels form a run, one that stands apart is no part of the scale.
    runs = np.split(codes, np.flatnonzero(np.diff(codes) != 1) + 1)
    if 2 * len(longest := max(runs, key=len)) > max(len(codes), 4):
        codes = sorted({*longest.tolist(), *filter(valid.__contains__, codes)})
    return (codes[0], codes[-1]) if len(codes) > 1 else None


def also_in(code: float, column: np.ndarray) -> bool:
    """Whether a code that is in doubt elsewhere lies apart from this column's values too."""
    others = np.unique(column[(column != code) & (column == column)])
    if not others.size or (code == -1 and others.tolist() == [1]):
        return False
    gap = max(others[0] - code, code - others[-1])
    return bool(gap > np.diff(others).max(initial=1) and (code > 0 or others[0] >= 0))


def by_look(column: np.ndarray) -> list[float]:
    levels, counts = np.unique(column[column == column], return_counts=True)
    uses = levels.tolist(), counts.tolist()
    return _far_codes(*uses) + _codes_beside_a_scale(*uses)


def past_the_range(entry: Entry, ends: list[float], column: np.ndarray) -> list[float]:
    """A scale may show one more answer than it did, and a measurement as much again."""
    if entry.lowest is None or entry.highest is None:
        return []
    low = entry.lowest
    high = entry.highest
    reach = high - low if high > LONGEST_SCALE else 1
    found = [x for x in ends if x in CUSTOMARY and max(low - x, x - high) > reach]
    # With the answer before it in use too, it is the end of a longer scale.
    return [x for x in found if abs(x) > LONGEST_SCALE or not (column == x - np.sign(x)).any()]
