"""Picks and measures every scale: on all the rows, and with each fold held out."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from .._assessment.folds import make_folds
from .._data.columns import ColumnSet
from .._data.weights import Weights
from .._options import Options, ShortFormOptions
from .._runtime.parallel import Runner
from .figures import MEASURES, RELIABILITY, Measured, ScoredRows, reliability
from .picking import ItemPicks, Scale, pick
from .tables import Figures, Lengths

# About what the searches of one scale take on one core.
_SECONDS_PER_SCALE = 0.05
# With fewer answers in a scale, the time goes to the interpreter, which threads cannot share.
_ANSWERS_FOR_THREADS = 10**5


def _pick_without(
    shared: tuple[list[Scale], Weights, np.ndarray], task: tuple[int, int]
) -> ItemPicks:
    """One scale's picks without one fold, or with the fold -1 on every row."""
    scales, weights, held = shared
    k, fold = task
    scale = scales[k]
    counts = weights.counts - (held[fold] if fold >= 0 else 0)
    rows = np.flatnonzero(counts)
    return pick(scale, rows, weights.take(rows, counts[rows]), scale.lengths)


def _by_measure(found: list[Measured]) -> dict[str, np.ndarray]:
    figures = np.column_stack([each.figures for each in found])
    lengths = np.array([each.length for each in found])
    return {"length": lengths, **dict(zip(MEASURES, figures, strict=True))}


@dataclass(frozen=True)
class FormJob:
    scales: list[Scale]
    weights: Weights
    # [fold, row]: how many of the observations that a row stands for are held out.
    held: np.ndarray
    min_answered: float
    runner: Runner

    @classmethod
    def of(cls, scales: list[Scale], columns: ColumnSet, options: ShortFormOptions) -> "FormJob":
        folds = make_folds(columns, cast(Options, options))
        runner = Runner.of(options)
        if folds.counts is not None:
            held = folds.counts.T
        else:
            held = (folds.of_row == np.arange(folds.count)[:, None]) * columns.weights.counts
        if max(scale.answers.size for scale in scales) < _ANSWERS_FOR_THREADS:
            runner = replace(runner, threads=1)
        return cls(scales, columns.weights, held, options["min_answered"], runner)

    def _picks_without(self, folds: list[int], stage: str) -> list[list[ItemPicks]]:
        """[scale][fold]"""
        tasks = [(k, fold) for k in range(len(self.scales)) for fold in folds]
        shared = (self.scales, self.weights, self.held)
        seconds = _SECONDS_PER_SCALE * len(tasks)
        found = self.runner.distribute(_pick_without, shared, tasks, seconds, stage)
        return [found[first : first + len(folds)] for first in range(0, len(tasks), len(folds))]

    def picks(self) -> list[ItemPicks]:
        """Each scale's picks from every row."""
        return [each for (each,) in self._picks_without([-1], "scales")]

    def _figures(self, sample: ScoredRows, found: list[Measured], full: Figures | None) -> Figures:
        between = sample.between(found)
        names = [scale.name for scale in self.scales]
        change = np.abs(between - (full.between if full else between))
        np.fill_diagonal(change, 0)
        error = change.sum(axis=1) / (len(names) - 1 or np.nan)
        return Figures(names, between=between, between_error=error, **_by_measure(found))

    def on_every_row(self, picks: list[list[int]], full: Figures | None = None) -> Figures:
        """Without `full` to compare with, these picks are the full form."""
        sample = ScoredRows([np.arange(self.held.shape[1])], self.weights, self.min_answered)
        both = zip(self.scales, picks, strict=True)
        return self._figures(sample, [sample.measure(s, [[own]])[0] for s, own in both], full)

    def _pooled(
        self,
        picks: list[list[dict[int, list[int]]]],
        full: Figures,
        chosen: list[dict[int, list[int]]] | None = None,
    ) -> tuple[Figures, Lengths]:
        """`picks` is [scale][fold][length]. Any `chosen` items, by scale, give the reliability."""
        parts = [np.flatnonzero(counts) for counts in self.held]
        scales = self.scales
        weights = self.weights.take(np.concatenate(parts), self.held[self.held > 0])
        sample = ScoredRows(parts, weights, self.min_answered)

        def measure(k: int) -> list[Measured]:
            forms = [[fold[length] for fold in picks[k]] for length in scales[k].lengths]
            found = sample.measure(scales[k], forms)
            if chosen is None:
                return found
            for each in found:
                own = scales[k].answers[:, chosen[k][each.length]]
                each.figures[RELIABILITY] = reliability(own, self.weights)
            return found

        seconds = _SECONDS_PER_SCALE * len(scales)
        found = self.runner.map(measure, range(len(scales)), seconds, "lengths")
        asked = [own[s.lengths.index(s.length)] for s, own in zip(scales, found, strict=True)]
        names = [scale.name for scale in scales for _ in scale.lengths]
        every = _by_measure([each for own in found for each in own])
        return self._figures(sample, asked, full), Lengths(names, **every)

    def held_out(self, full: Figures, chosen: list[ItemPicks]) -> list[tuple[Figures, Lengths]]:
        """For the search, and then for the usual rule.

        Pooling the folds' different forms blurs alpha and omega. That is worth it only where the
        items were picked for their alpha. Elsewhere the chosen items' own are nearer the truth.
        """
        own = [each.short for each in chosen] if self.scales[0].min_alpha is None else None
        found = self._picks_without(list(range(len(self.held))), "folds")
        return [
            self._pooled([[fold.short for fold in folds] for folds in found], full, own),
            self._pooled([[fold.item_total for fold in folds] for folds in found], full),
        ]
