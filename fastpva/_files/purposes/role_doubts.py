"""Doubts about what a column is for: it may measure nothing, or may be an item after all."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ..._data.answer_order import FEWEST_ITEMS
from ..._data.groups import FEWEST_PEOPLE_IN_GROUPS
from ..._errors import listed
from ..._tolerances import LONGEST_SCALE
from .. import bookkeeping
from ..dataset import Dataset
from ..doubts import Doubt
from ..options import ReadOptions
from ..patterns import shortest_patterns
from ..sheet import Sheet
from .roles import ColumnPurposes

_TIMER = re.compile(r"(?i).*(elapse|time[ _.]?(taken|spent|to[ _.]?complet)|duration.*sec).*")
_TIME = re.compile(r"(?i)time|zeit|latency|dur|rt|ms")
_TOKEN = re.compile(r"(?i).*(code|token|key)")
# A token has more digits than this.
_LEAST_TOKEN = 10**4
_ROWS_TO_INSPECT = 200


class RoleDoubts:
    def __init__(
        self,
        data: Dataset,
        ends: np.ndarray,
        sheet: Sheet,
        roles: ColumnPurposes,
        options: ReadOptions,
    ) -> None:
        """`ends` holds each column's lowest value, and below it each column's highest."""
        self.data = data
        self.sheet = sheet
        self.roles = roles
        self.options = options
        self.table = data.table
        self.names = data.names
        self.ends = ends
        self.is_item = battery_members(ends)

    def _doubt(self, problem: str, option: str, columns: list[str]) -> Doubt:
        keep = self.options.spell("keep")
        drop = self.options.spell("drop")
        otherwise = f"Give a measurement to {keep}, and any other column to {drop}"
        answer = {option: shortest_patterns(columns, self.data.columns)}
        return Doubt("Columns that may measure nothing", problem, answer, otherwise, (*columns,))

    def _is_open(self, j: int) -> bool:
        return self.names[j] not in self.roles.kept and j not in self.table.categories

    def _left_out_by_name(self) -> list[Doubt]:
        options = self.options
        frame = self.sheet.frame
        if options.codebook.is_complete or options.transpose:
            return []
        settled = {*options.codebook.by_column, *options.columns, *self.sheet.index}
        guessed = {name: why for name, why in self.data.left_out.items() if name not in settled}
        found = bookkeeping.only_by_name(frame, guessed)
        batteries = {*map(tuple, self.ends.T[self.is_item].tolist())}
        for name, why in guessed.items():
            if why.endswith(" metadata") and _is_like_an_item(frame[name], batteries):
                found[name] = f"is named as {why} is, but has the items' answers", True
        return [
            self._doubt(f"column {name!r} {why}", "keep" if measures else "drop", [name])
            for name, (why, measures) in found.items()
        ]

    def _declared_nominal(self) -> list[Doubt]:
        """SPSS declares short scales nominal unless it is told otherwise."""
        by_ends: dict[tuple[float, ...], list[str]] = {}
        for j, name in enumerate(self.names if self.sheet.nominal else ()):
            is_open = name not in self.roles.confirmed and j not in self.table.categories
            if name in self.sheet.nominal and is_open:
                column = self.table.values[:, j]
                if np.unique(column[~np.isnan(column)]).size > 2:
                    by_ends.setdefault((*self.ends[:, j],), []).append(name)
        return [
            self._doubt(
                f"{listed(names)}: numbers from {low:g} to {high:g}, declared nominal",
                "keep" if len(names) >= FEWEST_ITEMS else "drop",
                names,
            )
            for (low, high), names in by_ends.items()
        ]

    def _timings(self) -> list[Doubt]:
        """Beside a questionnaire: a time for each item or for the whole, and a completion code."""
        is_rated = self.is_item & (self.ends[1] - self.ends[0] > 1)
        items = {self.names[j] for j in np.flatnonzero(is_rated)}
        is_large = (self.ends[0] >= 0) & (self.ends[1] > LONGEST_SCALE)
        others = [j for j in np.flatnonzero(is_large).tolist() if items and self._is_open(j)]
        affixes = {j: _affixes(self.names[j], items) for j in others}
        uses = Counter(affix for own in affixes.values() for affix in own)
        found = []
        for j in others:
            name = self.names[j]
            head = self.table.values[:_ROWS_TO_INSPECT, j]
            # A follow-up question can be named in this way too, but few items have one.
            is_per_item = any(
                uses[affix] >= FEWEST_ITEMS
                and (2 * uses[affix] > len(items) or _TIME.search("".join(affix)))
                for affix in affixes[j]
            )
            is_token = self.ends[1, j] > _LEAST_TOKEN and np.unique(head).size > 0.9 * head.size
            if is_per_item or _TIMER.fullmatch(name) or (is_token and _TOKEN.fullmatch(name)):
                found.append(name)
        problem = f"{listed(found, 8)} may be times or codes that the survey tool recorded"
        return [self._doubt(problem, "drop", found)] if found else []

    def _sorted_runs(self) -> list[Doubt]:
        """Ids in a file with several rows for each person. A sorted measurement has them too."""
        values = self.table.values
        doubts: list[Doubt] = []
        steps = np.diff(values[:_ROWS_TO_INSPECT], axis=0)
        for j in np.flatnonzero((steps >= 0).all(axis=0) & (steps == 0).any(axis=0)).tolist():
            column = values[:, j]
            name = self.names[j]
            if not self._is_open(j) or (np.diff(column) < 0).any() or (column % 1).any():
                continue
            runs = np.unique(column, return_counts=True)[1]
            is_named = name.casefold().endswith("id")
            if runs.size < FEWEST_PEOPLE_IN_GROUPS or not (is_named or _could_be_visits(runs)):
                continue
            problem = f"column {name!r} rises in runs, as an id does with several rows for each"
            doubt = self._doubt(problem, "drop", [name])
            if "groups" not in self.roles.by_row and self.options.groups is None and not doubts:
                doubt = replace(doubt, answer={"groups": name})
            if not is_named and (runs == np.median(runs)).mean() < 0.8:
                keep = self._doubt(problem, "keep", [name]).answer
                doubt = replace(doubt, answer={}, choices=(doubt.answer, keep))
            doubts.append(doubt)
        return doubts

    def find(self, unsure: dict[str, str]) -> list[Doubt]:
        """`unsure` has the reason for each column whose values have put it in doubt already."""
        doubts = [self._doubt(f"column {x!r} {why}", "drop", [x]) for x, why in unsure.items()]
        doubts += [*self._left_out_by_name(), *self._declared_nominal()]
        return doubts or ([] if self.sheet.is_turned else [*self._timings(), *self._sorted_runs()])


def battery_members(ends: np.ndarray) -> np.ndarray:
    """For each column, whether it has the ends of a rating scale that others have too."""
    is_scale = ((np.abs(ends) <= LONGEST_SCALE) & (ends == np.rint(ends))).all(axis=0)
    kinds = np.where(is_scale, (ends[0] + LONGEST_SCALE) * 100 + ends[1] + LONGEST_SCALE, 0)
    return is_scale & (np.bincount(kinds.astype(int))[kinds.astype(int)] >= FEWEST_ITEMS)


def _could_be_visits(runs: np.ndarray) -> bool:
    """A sorted measurement's runs swell toward its middle. One person's do not follow another's."""
    middle = np.median(runs)
    is_smooth = (np.diff(runs) ** 2).mean() < runs.var()
    return runs.size > LONGEST_SCALE and middle >= 2 and runs.max() <= 3 * middle and not is_smooth


def _is_like_an_item(series: Any, batteries: set[tuple[float, ...]]) -> bool:
    if series.dtype.kind not in "iuf" or series.nunique() < FEWEST_ITEMS:
        return False
    return (series.min(), series.max()) in batteries


def _affixes(name: str, items: set[str]) -> set[tuple[str, str]]:
    """What stands before or after an item's name in this one, such as "_time"."""
    found = set()
    for cut in range(1, len(name)):
        if name[:cut] in items and not name[cut].isdigit():
            found.add(("", name[cut:]))
        if name[cut:] in items:
            found.add((name[:cut], ""))
    return found
