"""Picks and measures every scale: on all the rows, and with each fold held out."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._assessment.folds import make_folds
from .._data.columns import ColumnSet
from .._data.weights import Weights
from .._options import Options, ShortFormOptions
from .._runtime.parallel import Runner
from .between import AllItems
from .figures import MEASURES, RELIABILITY, Parts, reliability
from .moments import Moments, item_model, moments_of
from .objective import UnitWeighted
from .picking import ItemPicks, Scale, answer_rates, pick, scale_objective
from .precision import Precision
from .tables import Figures, Lengths

# About what the searches of one scale take on one core.
_SECONDS_PER_SCALE = 0.05
# With fewer answers in a scale, the time goes to the interpreter, which threads cannot share.
_ANSWERS_FOR_THREADS = 10**5


@dataclass(frozen=True)
class Picked:
    """One scale's picks from some rows."""

    picks: ItemPicks
    # In the rows that were held out, or if none were, in all the rows.
    items: Moments
    # It is kept only for all the rows.
    objective: UnitWeighted | None


def _pick_without(shared: tuple[list[Scale], Weights, np.ndarray], task: tuple[int, int]) -> Picked:
    """One scale without one fold, or with the fold -1 on every row."""
    scales, weights, held = shared
    k, fold = task
    scale = scales[k]
    counts = weights.counts - (held[fold] if fold >= 0 else 0)
    rows = np.flatnonzero(counts)
    own_weights = weights.take(rows, counts[rows])
    values = scale.values[:, rows]
    model = item_model(values, own_weights) if np.isnan(scale.values).any() else None
    items = moments_of(values, own_weights.shares, model)
    objective = scale_objective(scale, items, answer_rates(values, own_weights))
    if fold < 0:
        return Picked(pick(scale, objective), items, objective)
    others = np.flatnonzero(held[fold])
    shares = weights.take(others, held[fold, others]).shares
    return Picked(pick(scale, objective), moments_of(scale.values[:, others], shares, model), None)


@dataclass(frozen=True)
class _Measured:
    """One form of one scale. The arrays are in the order of `MEASURES`."""

    length: int
    rows: float
    figures: np.ndarray
    errors: np.ndarray


def _by_measure(found: list[_Measured]) -> dict[str, Any]:
    figures = np.column_stack([each.figures for each in found])
    errors = np.column_stack([each.errors for each in found])
    return {
        "length": np.array([each.length for each in found]),
        "rows": np.array([each.rows for each in found]),
        "standard_errors": dict(zip(MEASURES, errors, strict=True)),
        **dict(zip(MEASURES, figures, strict=True)),
    }


class FormJob:
    def __init__(self, scales: list[Scale], columns: ColumnSet, options: ShortFormOptions) -> None:
        self.scales = scales
        self._weights = columns.weights
        self._runner = Runner.of(options)
        if max(scale.values.size for scale in scales) < _ANSWERS_FOR_THREADS:
            self._runner = replace(self._runner, threads=1)
        folds = make_folds(columns, cast(Options, options))
        # [fold, row]: how many of the observations that a row stands for are held out.
        if folds.counts is not None:
            self._held = folds.counts.T
        else:
            self._held = (folds.of_row == np.arange(folds.count)[:, None]) * columns.weights.counts
        self.whole = [each for (each,) in self._picks_without([-1], "scales")]
        self._all_items = AllItems(scales, columns)
        self._precisions = [
            Precision(scale.values, own.items, columns.weights, columns.groups)
            for scale, own in zip(scales, self.whole, strict=True)
        ]

    def _picks_without(self, folds: list[int], stage: str) -> list[list[Picked]]:
        """[scale][fold]"""
        tasks = [(k, fold) for k in range(len(self.scales)) for fold in folds]
        shared = (self.scales, self._weights, self._held)
        seconds = _SECONDS_PER_SCALE * len(tasks)
        found = self._runner.distribute(_pick_without, shared, tasks, seconds, stage)
        return [found[first : first + len(folds)] for first in range(0, len(tasks), len(folds))]

    def _measured(self, k: int, picks: list[int], figures: np.ndarray) -> _Measured:
        precision = self._precisions[k]
        errors = precision.errors(picks, figures)
        return _Measured(len(picks), precision.rows(picks), figures, errors)

    def _figures(
        self, found: list[_Measured], between: np.ndarray, full: Figures | None
    ) -> Figures:
        names = [scale.name for scale in self.scales]
        change = np.abs(between - (full.between if full else between))
        np.fill_diagonal(change, 0)
        error = change.sum(axis=1) / (len(names) - 1 or np.nan)
        return Figures(names, between=between, between_error=error, **_by_measure(found))

    def on_every_row(self, picks: list[list[int]], full: Figures | None = None) -> Figures:
        """Without `full` to compare with, these picks are the full form."""
        found = [
            self._measured(k, own, Parts([self.whole[k].items], np.ones(1)).measure([own]))
            for k, own in enumerate(picks)
        ]
        between = self._all_items.between([picks], self._weights.shares[None])
        return self._figures(found, between, full)

    def _pooled(
        self, by_fold: list[list[Picked]], rule: str, own_reliability: bool, full: Figures
    ) -> tuple[Figures, Lengths]:
        """For the picks that `ItemPicks` has under the name `rule`."""
        scales = self.scales
        shares = self._held * self._weights.shares / self._weights.counts

        def picks_in(picked: Picked, length: int) -> list[int]:
            return getattr(picked.picks, rule)[length]

        def measure(k: int) -> list[_Measured]:
            parts = Parts([fold.items for fold in by_fold[k]], shares.sum(axis=1))
            found = []
            for length in scales[k].lengths:
                chosen = picks_in(self.whole[k], length)
                figures = parts.measure([picks_in(fold, length) for fold in by_fold[k]])
                if own_reliability:
                    figures[RELIABILITY] = reliability(self.whole[k].items.only(chosen))
                found.append(self._measured(k, chosen, figures))
            return found

        seconds = _SECONDS_PER_SCALE * len(scales)
        found = self._runner.map(measure, range(len(scales)), seconds, "lengths")
        asked = [own[s.lengths.index(s.length)] for s, own in zip(scales, found, strict=True)]
        forms = [
            [picks_in(own, scale.length) for scale, own in zip(scales, fold, strict=True)]
            for fold in zip(*by_fold, strict=True)
        ]
        figures = self._figures(asked, self._all_items.between(forms, shares), full)
        names = [scale.name for scale in scales for _ in scale.lengths]
        return figures, Lengths(names, **_by_measure([each for own in found for each in own]))

    def held_out(self, full: Figures) -> list[tuple[Figures, Lengths]]:
        """For the search, and then for the usual rule.

        Pooling the folds' different forms blurs alpha and omega. That is worth it only where the
        items were picked for their alpha. Elsewhere the chosen items' own are nearer the truth.
        """
        by_fold = self._picks_without(list(range(len(self._held))), "folds")
        return [
            self._pooled(by_fold, "short", self.scales[0].min_alpha is None, full),
            self._pooled(by_fold, "item_total", False, full),
        ]
