"""Finds missing codes that nobody declared: by their look, by their label, and from the data."""

from collections.abc import Mapping

import numpy as np

from ..._data.answer_order import FEWEST_ITEMS, misplaced_end
from ..._data.table import is_rating
from ..._runtime.parallel import evenly
from ..codes import Code, Codes, as_code, code_items, code_text
from ..customary import CUSTOMARY, also_in, by_label, by_look, past_the_range, screen
from ..dataset import Dataset
from ..doubts import Answer, Doubt, which
from ..options import ReadOptions
from ..wording import may_be_the_middle, means_no_answer
from .misfits import BOTTOM, FITS, TOP, TOP_TWO, beyond_chance, misfits

# In standard errors: enough to doubt a level, and enough if the related items do without that
# level. A true end is several below 0.
_MISFIT = 3.5
_EXTRA = 1.5
_OUT_OF_ORDER = "Answers that may be out of order"
# A table with this many columns for each row holds genes or the like, and no questions.
_WIDE = 10
_POOLED_VALUES = 10**5
_LOOK = "lies apart from the other values"
_DATA = "does not behave as the end of the scale, given the other answers"
_ODD = "goes with less extreme answers elsewhere than the level beside it does"

Found = dict[float, dict[int, str]]


def _could_be_a_code(code: float, column: np.ndarray) -> bool:
    """It is not most people's answer, nor the -1 of a scale that skips 0."""
    is_usual = 2 * np.count_nonzero(column == code) > np.count_nonzero(column == column)
    return not is_usual and (code != -1 or bool((column == 0).any()))


def _together(figures: np.ndarray) -> float:
    """Stouffer's combination, in which no column is enough by itself."""
    return float(figures.clip(None, _MISFIT).sum() / np.sqrt(max(figures.size, 1)))


def _batteries(ends: np.ndarray, scales: list[int]) -> dict[tuple[float, float], list[int]]:
    """The items that have the same ends, and three answers or more."""
    found: dict[tuple[float, float], list[int]] = {}
    for j, (low, high) in zip(scales, ends[:, scales].T.tolist(), strict=True):
        if high - low >= 2:
            found.setdefault((low, high), []).append(j)
    return found


def _by_data(values: np.ndarray, ends: np.ndarray, scales: list[int]) -> Found:
    """Items with the same ends share their codes, so their evidence is also taken together."""
    found: Found = {}
    tests = misfits(values, ends, scales)
    alone = max(_MISFIT, beyond_chance(len(scales)))
    for (low, high), members in _batteries(ends, scales).items():
        for side, code in (BOTTOM, low), (TOP, high), (TOP_TWO, high - 1):
            wrong_by = tests.wrong_by[side, members]
            is_average = tests.is_average[side, members]
            # -1 is the commonest code, and few scales have just one answer below 0.
            is_customary = (side, code) == (BOTTOM, -1) and _together(wrong_by) > FITS
            is_alike = tests.is_alike[side, members]
            is_shared = _together(wrong_by[is_alike]) > _MISFIT and np.median(wrong_by) > 0
            is_code = tests.is_extra[side, members] & (wrong_by > _EXTRA) & is_average
            is_code |= (is_customary | (is_shared & (is_alike | (wrong_by == 0)))) & (
                wrong_by > FITS
            )
            if side == TOP_TWO:  # a lone code above a true end also pulls their mean down
                is_code &= (wrong_by != 0) & ~np.isin(members, list(found.get(high, ())))
            # 0 often means "none of this", which differs in kind and still is an answer.
            is_odd = (wrong_by > alone) & is_average & (code != 0 and side != TOP_TWO)
            # A battery shares its codes, so what most of its items show holds for the rest.
            if len(members) >= FEWEST_ITEMS and 2 * is_code.sum() > len(members):
                is_code[:] = True
            for k in np.flatnonzero(is_code | is_odd).tolist():
                if _could_be_a_code(code, values[:, members[k]]):
                    why = _LOOK if is_customary else _DATA if is_code[k] else _ODD
                    for level in (code, high) if side == TOP_TWO else (code,):
                        found.setdefault(level, {})[members[k]] = why
    return found


class _Search:
    """Collects the suspects, without those that the user has already answered for."""

    def __init__(self, data: Dataset, codes: Codes, options: ReadOptions) -> None:
        self.data = data
        self.codes = codes
        self.options = options
        self.table = data.table
        self.names = data.names
        self.found: dict[Code, dict[int, str]] = {}
        self.odd: list[Doubt] = []

    def as_written(self, value: float, j: int) -> Code:
        levels = self.table.categories.get(j)
        return value if levels is None else as_code(levels[int(value)])

    def is_open(self, value: float, j: int) -> bool:
        name = self.names[j]
        valid = self.codes.valid(name)
        entry = self.options.codebook.by_column.get(name)
        if "all" in valid or self.as_written(value, j) in valid or (entry and entry.levels):
            return False
        if j in self.table.categories:
            return self.table.categories[j] not in map(list, self.options.scales)
        if entry and entry.lowest is not None and entry.highest is not None:
            return not entry.lowest <= value <= entry.highest
        return True

    def add(self, value: float, j: int, why: str) -> None:
        if self.is_open(value, j):
            self.found.setdefault(self.as_written(value, j), {}).setdefault(j, why)

    def add_odd(self, value: float, j: int, label: str | None) -> None:
        """With no like items to compare, it is as often a category, so the answer keeps it."""
        if not self.is_open(value, j):
            return
        code = self.as_written(value, j)
        name = self.names[j]
        spell = self.options.spell
        problem = f"{code_text(code)} in column {name!r}{f' ({label!r})' if label else ''} {_ODD}"
        otherwise = (
            f"If one marks a missing answer, move it from {spell('valid_codes')} to "
            f"{spell('missing_codes')}. If the answers have no order, give the column to "
            f"{spell('drop')}"
        )
        answer = {"valid_codes": code_items(code, [name], self.data.columns)}
        self.odd.append(Doubt(_OUT_OF_ORDER, problem, answer, otherwise, (name,)))

    def misplaced_doubt(self, members: list[int]) -> list[Doubt]:
        members = [j for j in members if j not in self.table.categories]
        found = misplaced_end(self.table.values, members) if members else None
        if found is None or not self.is_open(found[0], members[0]):
            return []
        code, order = found
        where = [self.names[j] for j in members]
        items = code_items(code, where, self.data.columns)
        problem = f"{code_text(code)} in {which(where)} behaves as the answer at the other end"
        choices: tuple[dict[str, Answer], ...] = (
            {"levels": [[*map(code_text, order)]]},
            {"missing_codes": items},
            {"valid_codes": items},
        )
        otherwise = f"{self.options.spell('levels')} takes the answers from lowest to highest"
        return [Doubt(_OUT_OF_ORDER, problem, {}, otherwise, tuple(where), choices)]

    def _doubt(self, code: Code) -> Doubt:
        why = self.found[code]
        table = self.table
        spell = self.options.spell
        where = [self.names[j] for j in sorted(why)]
        # Where the same number is an ordinary value of other columns, it must stay one there.
        is_everywhere = not isinstance(code, str) and code in CUSTOMARY and not 0 < code < 10
        if is_everywhere:
            holders = np.flatnonzero((table.values == code).any(axis=0)).tolist()
            is_everywhere = all(j in why or j in table.categories for j in holders)
        items = code_items(code, None if is_everywhere else where, self.data.columns)
        reason = min(why.values(), key=lambda reason: reason in (_LOOK, _DATA))
        problem = f"{code_text(code)} in {which(where)} {reason}"
        otherwise = (
            f"If one is a real value, move it from {spell('missing_codes')} to "
            f"{spell('valid_codes')}"
        )
        return Doubt("Missing codes", problem, {"missing_codes": items}, otherwise, tuple(where))

    def doubts(self) -> list[Doubt]:
        in_order = sorted(self.found, key=lambda code: (isinstance(code, str), code))
        return [*map(self._doubt, in_order), *self.odd]


def code_doubts(
    data: Dataset,
    ends: np.ndarray,
    value_labels: Mapping[str, Mapping[float, str]],
    codes: Codes,
    options: ReadOptions,
    is_turned: bool,
) -> list[Doubt]:
    """`ends` holds each column's lowest value, and below it each column's highest."""
    search = _Search(data, codes, options)
    book = options.codebook.by_column
    table = search.table
    names = search.names
    values = search.table.values
    numeric = np.array([j not in table.categories for j in range(len(names))])
    is_scale, is_suspect = screen(values, ends, numeric)
    # Counts in a few samples can look like a scale with a code. Together they show what they are.
    pooled = None
    if (is_turned or len(names) > _WIDE * len(values)) and not is_rating(ends):
        pooled = by_look(values[:, evenly(values.size, _POOLED_VALUES)].ravel())
        is_scale[:] = False
    for j, name in enumerate(names):
        if not numeric[j]:
            for k, level in enumerate(table.categories[j] if j not in table.unordered else ()):
                is_middle = 2 * k + 1 == len(table.categories[j]) and may_be_the_middle(level)
                if means_no_answer(level) and not is_middle and (values[:, j] == k).any():
                    search.add(k, j, "is ranked among the answers")
        elif labels := value_labels.get(name):
            for code in by_label(labels, values[:, j]):
                search.add(code, j, f"is labelled {labels[code]!r}")
        for code in by_look(values[:, j]) if is_suspect[j] else ():
            if pooled is None or code in pooled or not 0 < code < 100:
                search.add(code, j, _LOOK)
        for code in (
            past_the_range(book[name], ends[:, j].tolist(), values[:, j]) if name in book else ()
        ):
            search.add(code, j, "lies outside the range in the codebook")
    for code in [code for code in search.found if not isinstance(code, str)]:
        for j in np.flatnonzero((ends == code).any(axis=0) & numeric).tolist():
            if j not in search.found[code] and also_in(code, values[:, j]):
                search.add(code, j, _LOOK)
    if not search.found:  # codes that lie apart would spoil the predictions
        scales = [j for j in np.flatnonzero(is_scale).tolist() if j not in table.unordered]
        batteries = _batteries(ends, scales).values()
        if doubts := [doubt for own in batteries for doubt in search.misplaced_doubt(own)]:
            return doubts
        for code, own in sorted(_by_data(values, ends, scales).items()):
            for j, why in own.items():
                label = value_labels.get(names[j], {}).get(code) if numeric[j] else None
                if why == _ODD:
                    search.add_odd(code, j, label)
                else:
                    search.add(code, j, f"is labelled {label!r} and {why}" if label else why)
    return search.doubts()
