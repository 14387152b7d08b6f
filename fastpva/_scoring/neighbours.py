"""Finds out whether neighbouring rows are alike, and cuts such rows into blocks.

Sorting a table makes neighbours alike too, but only along a few directions. So those are taken
out first, and the test is on what is left.
"""

from dataclasses import replace

import numpy as np

from .._data.columns import ColumnSet
from .._runtime.blas import blas_for
from .._runtime.parallel import evenly
from .._tolerances import ROW_STEP_ROUNDING, TINY
from .scales import fit_scale

_MOST_COLUMNS = 128
_MOST_ROWS = 4000
_COMPONENTS = 10
# The correlation of a row with the next, beyond that with distant rows. Tables that are sorted, or
# kept in batches, reach about 0.1. Visits that share half their variance give 0.18.
_ALIKE = 0.11
_STANDARD_ERRORS = 4
_DIED_OUT = 0.02
# A block is this many times as long as the likeness reaches, so that few rows lie near its ends.
_REACHES = 10
# Fewer rows than this fall in order by chance.
_FEWEST_STEPS = 20


def _sample(columns: ColumnSet, rows: slice) -> np.ndarray:
    """[column, row], for evenly spaced columns of those that vary."""
    varying = np.flatnonzero(~columns.is_constant[: columns.width])
    sampled = varying[evenly(varying.size, _MOST_COLUMNS)]
    source = columns.source[rows, sampled]
    return replace(columns, source=source).values_of(np.arange(sampled.size))


def _is_sort_key(values: np.ndarray) -> np.ndarray:
    """For each column, whether it never turns back among the rows that earlier keys leave tied."""
    steps = np.nan_to_num(np.diff(values, axis=1))
    found = np.zeros(len(values), bool)
    while steps.shape[1] >= _FEWEST_STEPS:
        is_key = (steps > 0).any(axis=1) != (steps < 0).any(axis=1)
        if not is_key.any():
            break
        found |= is_key
        steps = steps[:, ~steps[is_key].any(axis=0)]
    return found


def _is_sorted_by_total(values: np.ndarray) -> bool:
    """Of the values, or of their standard scores."""
    is_gap = np.isnan(values)
    filled = np.nan_to_num(values)
    filled = filled / np.maximum(np.abs(filled).max(), TINY)
    seen = np.maximum((~is_gap).sum(axis=1, keepdims=True), 1)
    centred = np.where(is_gap, 0, filled - filled.sum(axis=1, keepdims=True) / seen)
    standard = centred / np.sqrt((centred**2).sum(axis=1, keepdims=True) / seen + TINY)
    steps = np.diff([filled.sum(axis=0), standard.sum(axis=0)])
    return bool(
        ((steps > ROW_STEP_ROUNDING).any(axis=1) != (steps < -ROW_STEP_ROUNDING).any(axis=1)).any()
    )


def _less_leading_components(scores: np.ndarray) -> np.ndarray:
    count = min(_COMPONENTS, len(scores) // 2, scores.shape[1] // 10)
    with blas_for():
        leading = np.linalg.eigh(scores @ scores.T)[1][:, len(scores) - count :]
        return scores - leading @ (leading.T @ scores)


class _Residuals:
    """Some columns' normal scores, less their leading components."""

    def __init__(self, columns: ColumnSet) -> None:
        values = _sample(columns, middle_rows(columns.n_rows))
        is_key = _is_sort_key(values)
        values = self.values = values[~is_key]
        self._is_sorted = len(values) < 2
        if self._is_sorted:
            self.values = values[:0]
            return
        # With few other columns, sorting brings rows together that are alike in all of them.
        self._is_sorted = is_key.sum() >= len(values) or _is_sorted_by_total(values)
        scores = np.empty(values.shape)
        ones = np.ones(values.shape[1])
        fit_scale("expected normal", values, ones).write(0.0, ones, scores)
        self.values = _less_leading_components(scores)

    def likeness(self, lag: int) -> np.ndarray:
        """For each row, its part in the correlation with the row that is `lag` further on."""
        products = np.einsum("jr,jr->r", self.values[:, :-lag], self.values[:, lag:])
        return products / max(np.einsum("jr,jr->", self.values, self.values), TINY)

    def are_alike(self) -> bool:
        if self._is_sorted:
            return False
        parts = self.likeness(1)
        error = np.sqrt(parts.size) * parts.std()
        # What sorting leaves is a slow trend, which rows share that are a twentieth of them apart.
        trend = max(self.likeness(max(parts.size // 20, _FEWEST_STEPS)).sum(), 0)
        return bool(parts.sum() - trend > max(_ALIKE, _STANDARD_ERRORS * error))

    def reach(self, longest: int) -> int:
        """The first lag at which the correlation has died out."""
        lags = np.unique(np.geomspace(1, max(longest, 1), 30).astype(int))
        lags = lags[lags < self.values.shape[1]].tolist()
        return next((lag for lag in lags if self.likeness(lag).sum() < _DIED_OUT), longest)


def _best_cut(columns: ColumnSet, near: int, within: int) -> int:
    """The row that starts a block: where the rows before and after differ most, as people do."""
    if not within:
        return near
    values = _sample(columns, slice(near - within - 1, near + within + 1))
    steps = np.nan_to_num(np.abs(np.diff(values, axis=1)))
    sizes = (steps / np.maximum(steps.mean(axis=1, keepdims=True), TINY)).sum(axis=0)
    return near - within + int(sizes.argmax())


def middle_rows(count: int) -> slice:
    """Those that are tested."""
    first = max(count - _MOST_ROWS, 0) // 2
    return slice(first, first + _MOST_ROWS)


def reach_of(columns: ColumnSet, wanted: bool | None, longest: int) -> int | None:
    """How many rows away neighbours are still alike. None if blocks are not wanted or needed."""
    residuals = _Residuals(columns)
    return residuals.reach(longest) if wanted or residuals.are_alike() else None


def cut_into_blocks(columns: ColumnSet, reach: int, folds: int, is_even: bool) -> ColumnSet:
    """Unless it `is_even`, a cut is moved to where the rows differ most."""
    rows = columns.n_rows
    # Each fold gets as many blocks. A million rows need no more than a thousand.
    count = min(folds * int(np.clip(rows // (_REACHES * reach * folds + 1), 1, 200)), rows)
    within = 0 if is_even else min(reach, rows // (5 * count))
    cuts = [_best_cut(columns, k * rows // count, within) for k in range(1, count)]
    groups = np.searchsorted(cuts, np.arange(rows), side="right")
    return replace(columns, groups=groups, block_rows=round(rows / count))


def in_blocks(columns: ColumnSet, wanted: bool | None, folds: int) -> ColumnSet:
    """With blocks of neighbouring rows as its groups, if they are `wanted` or else needed."""
    if wanted is False or columns.groups is not None:
        return columns
    reach = reach_of(columns, wanted, columns.n_rows // folds)
    return columns if reach is None else cut_into_blocks(columns, reach, folds, False)


def _others_in_group(groups: np.ndarray) -> float:
    """How many more rows a row's group has, on average."""
    sizes = np.bincount(groups)
    return float(np.sum(sizes * (sizes - 1)) / groups.size)


def _likeness_in_groups(scores: np.ndarray, groups: np.ndarray) -> float:
    """The correlation of two rows of one group, or 0 if it is negative."""
    numbers = np.unique(groups, return_inverse=True)[1]
    within = sum(np.sum(np.bincount(numbers, own) ** 2) - np.sum(own**2) for own in scores)
    return float(max(within, 0) / max(_others_in_group(numbers) * np.sum(scores**2), TINY))


def design_effect(columns: ColumnSet, wanted: bool | None, groups: np.ndarray | None) -> float:
    """How many rows it takes to tell as much about a slope as one independent row does.

    Two rows add the product of their picks' correlation and their residuals'. Without groups, the
    former stands for both, since a mean over all the rows at one lag hides the pairs that are most
    alike. `groups` are those of the whole table, of which the columns may have only some rows.
    """
    if groups is None and (wanted is False or not (wanted or _Residuals(columns).are_alike())):
        return 1.0
    rows = slice(None) if groups is not None else middle_rows(columns.n_rows)
    values = _sample(columns, rows)
    ones = np.ones(values.shape[1])
    scores = np.empty(values.shape)
    fit_scale("normal ranks", values, ones).write(0.0, ones, scores)
    if columns.groups is not None and groups is not None:
        of_picks = _likeness_in_groups(scores, columns.groups)
        of_residuals = _likeness_in_groups(_less_leading_components(scores), columns.groups)
        return 1 + _others_in_group(groups) * of_picks * of_residuals
    spectrum = np.abs(np.fft.rfft(scores, 2 * ones.size)) ** 2
    by_lag = np.fft.irfft(spectrum.sum(axis=0))[: ones.size]
    by_lag /= max(by_lag[0], TINY)
    return 1 + 2 * float(np.sum(by_lag[1 : int(np.argmax(by_lag < _DIED_OUT))] ** 2))


def blocks_note(block_rows: int | None, use: str) -> list[str]:
    """`use` says what is done with the rows, such as "held out"."""
    if block_rows is None:
        return []
    return [
        f"Neighbouring rows are taken to be alike, so blocks of about {block_rows:,} rows are "
        f"{use} together."
    ]
