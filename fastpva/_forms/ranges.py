"""The answer range of each item: stated, declared by its file, or shown by its whole scale."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._data.answer_order import misplaced_end
from .._data.gap_codes import GAP_CODES
from .._data.table import is_rating, rounded_outward
from .._errors import InputError, OptionValueError, Remedy, listed
from .key import Key

# With fewer uses, an end may only be where the answers thin out.
_FEWEST_USES = 5
# An item whose answers stop with this share at its end, two steps short, has a range of its own.
_ABRUPT = 0.1


def _read_range(value: Any) -> tuple[float, float]:
    try:
        lowest, highest = np.array(value, dtype=float)
        if -np.inf < float(lowest) < float(highest) < np.inf:
            return lowest, highest
    except (TypeError, ValueError):
        pass
    raise OptionValueError(
        "answer_range", f"must be the lowest answer and then the highest, not {value!r}"
    )


def stated_ranges(given: Any, key: Key, names: list[Hashable]) -> np.ndarray:
    """[item, 2], with NaN where none is stated. An item's own range overrides its scale's."""
    ranges = np.full((len(names), 2), np.nan)
    if not isinstance(given, Mapping):
        return ranges if given is None else np.full_like(ranges, _read_range(given))
    for scale, members in zip(key.scales, key.members, strict=True):
        if scale in given:
            ranges[members] = _read_range(given[scale])
    for item in (name for name in given if name not in key.scales):
        if item not in names:
            raise OptionValueError("answer_range", f"names {item!r}, which is not in the key")
        ranges[names.index(item)] = _read_range(given[item])
    return ranges


def _far_answers(values: np.ndarray) -> list[float]:
    """Numbers as far from most of the answers as those are wide, as 9 is from 1 to 5."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if distinct.size < 3:
        return []
    steps = np.diff(distinct)
    cut = int(steps.argmax()) + 1
    near = distinct[:cut]
    far = distinct[cut:]
    if counts[:cut].sum() < counts[cut:].sum():
        near, far = far, near
    is_scale = near.size > 1 and (np.diff(near) == 1).all()
    is_apart = steps.max() >= max(near[-1] - near[0], 2)
    return far.tolist() if is_apart and (is_scale or np.isin(far, GAP_CODES).all()) else []


def _refuse_codes(values: np.ndarray, items: list[int], scale: Hashable, is_read: bool) -> None:
    """`is_read` says that the reader of a file has put the order of the answers to the user."""
    if far := _far_answers(values[:, items]):
        found = listed([int(x) if x.is_integer() else x for x in far])
        problem = f"{found} lies far from the other answers of the scale {scale!r}"
        raise InputError(problem, Remedy.AS_CODE_OR_RANGE)
    if not is_read and (misplaced := misplaced_end(values, items)):
        problem = f"{misplaced[0]:g} behaves as the answer at the other end of the scale {scale!r}"
        raise InputError(problem, Remedy.AS_RECODED)


def _shows_its_ends(answers: np.ndarray) -> bool:
    """Whether whole numbers start where scales do, and both ends are in common use."""
    answers = answers[~np.isnan(answers)]
    low = answers.min()
    high = answers.max()
    uses = min((answers == low).sum(), (answers == high).sum())
    return bool(not (answers % 1).any() and low in (0, 1, -high) and uses >= _FEWEST_USES)


def _stops_short(column: np.ndarray, low: float, high: float) -> bool:
    answers = column[~np.isnan(column)]
    if not answers.size or answers.min() == answers.max() or not is_rating(answers):
        return False
    ends = (answers.min(), answers.min() - low), (answers.max(), high - answers.max())
    return any(
        short >= 2 and (answers == end).sum() >= max(_ABRUPT * answers.size, _FEWEST_USES)
        for end, short in ends
    )


class _Inference:
    """Items with no declared range take that of the answers to their whole scale."""

    def __init__(self, values: np.ndarray, declared: np.ndarray, names: list[Hashable]) -> None:
        self.values = values
        self.declared = declared
        self.names = names
        self.seen = np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)])
        self.ranges = declared.copy()
        self.notes: list[str] = []

    def _refuse_guess(self, turned: list[int], low: float, high: float, why: str) -> None:
        if turned:
            problem = (
                f"{listed([self.names[j] for j in turned])} must be reflected on a range that is "
                f"not known: the answers run from {low:g} to {high:g}, {why}"
            )
            raise InputError(problem, Remedy.AS_STATED_RANGE)

    def add_scale(self, open_items: list[int], turned: list[int], shared: np.ndarray) -> None:
        """`shared` are the ranges that a file declares for the scale's other items."""
        low = np.nanmin(self.seen[open_items])
        high = np.nanmax(self.seen[open_items])
        is_declared = len(shared) > 0 and (shared == shared[0]).all()
        is_declared = is_declared and shared[0, 0] <= low and high <= shared[0, 1]
        if is_declared:
            low, high = shared[0]
        elif not _shows_its_ends(answers := self.values[:, open_items]):
            self._refuse_guess(turned, low, high, "and others may have been offered")
            if not is_rating(answers):  # these ends would each be one person's
                low, high = rounded_outward(low, high)
        own = [j for j in open_items if _stops_short(self.values[:, j], low, high)]
        for j in set(own).intersection(turned):
            why = f"and the scale's from {low:g} to {high:g}"
            self._refuse_guess([j], self.seen[j, 0], self.seen[j, 1], why)
        for j in open_items:
            ends = self.seen[j] if j in own else (low, high)
            both = [*self.ranges[j], *ends]  # an item may be in several scales
            self.ranges[j] = np.nanmin(both), np.nanmax(both)
        if own:
            names = listed([self.names[j] for j in own])
            self.notes.append(f"Given a shorter range than their scale's other items: {names}.")
        if narrow := [j for j in turned if (self.seen[j] != (low, high)).any() and not is_declared]:
            j = narrow[0]
            self.notes.append(
                "Reflected on the scale's range, which is wider than the item's own: "
                f"{listed([self.names[j] for j in narrow])} ({self.names[j]!r} on {low:g} to "
                f"{high:g}, with answers from {self.seen[j, 0]:g} to {self.seen[j, 1]:g})."
            )


def answer_ranges(
    values: np.ndarray,
    stated: np.ndarray,
    declared: np.ndarray,
    key: Key,
    names: list[Hashable],
    is_read: bool,
) -> tuple[np.ndarray, list[str]]:
    """[item, 2], and notes. `stated` and `declared` have NaN for an item that has no such range."""
    is_stated = ~np.isnan(stated[:, 0])
    found = _Inference(values, np.where(is_stated[:, None], stated, declared), names)
    is_open = np.isnan(found.declared[:, 0])
    for scale, members, signs in zip(key.scales, key.members, key.reversed, strict=True):
        open_items = members[is_open[members]].tolist()
        if not open_items or np.isnan(found.seen[open_items]).all():
            continue
        _refuse_codes(values, open_items, scale, is_read)
        # An item with a stated range of its own says nothing about the range of the rest.
        shared = declared[members[~is_open[members] & ~is_stated[members]]]
        found.add_scale(open_items, members[is_open[members] & signs].tolist(), shared)
    return np.nan_to_num(found.ranges), found.notes
