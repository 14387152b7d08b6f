"""The regressions of some columns, and the way from their scores back to recorded values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from .._data.columns import ColumnSet
from .._lazy import lazy
from .._linalg.products import inner_products, product
from .._scoring.scales import (
    KINDS,
    IndicatorScale,
    LevelScale,
    LikeliestLevel,
    LinearScale,
    Lines,
    Polylines,
)
from .._tolerances import TINY
from .detail import Detail
from .held_back import HeldBack
from .intervals import CHANCES, Intervals, drawn_rows
from .link import fit_link
from .others import Evidence
from .people import People
from .regression import Regression
from .targets import Targets


@dataclass(frozen=True)
class Outputs:
    columns: np.ndarray
    coefficients: np.ndarray  # [target, term]
    bounds: np.ndarray  # [target, 2]
    to_values: Polylines | Lines | LikeliestLevel
    # A nominal column has none, and neither has a file that was saved without them.
    intervals: Intervals | None = None

    def scores(self, functions: np.ndarray, evidence: Evidence | None) -> np.ndarray:
        scores = self.coefficients @ functions
        if evidence and self.intervals:
            scores += evidence.of(self.columns).shifts()
        return scores

    def linked(self, scores: np.ndarray) -> np.ndarray:
        return self.to_values(np.clip(scores, self.bounds[:, :1], self.bounds[:, 1:]))


@dataclass(frozen=True)
class FittedOutputs:
    """With what it takes to keep a few people's answers out of a shared copy."""

    outputs: Outputs
    # [target]: whether it rests on fewer than five people, and if so its column's mean.
    is_thin: np.ndarray
    means: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["FittedOutputs"], detail: Detail) -> "FittedOutputs":
        """Of blocks that are not nominal."""
        blocks = [part.outputs for part in parts]
        links = Polylines.joined([cast(Polylines, block.to_values) for block in blocks])
        outputs = Outputs(
            np.concatenate([block.columns for block in blocks]),
            detail.rounded(np.concatenate([block.coefficients for block in blocks])),
            detail.rounded(np.concatenate([block.bounds for block in blocks])),
            detail.rounded_lines(links).cleared(),
            Intervals.joined([cast(Intervals, each.intervals) for each in blocks]).rounded(detail),
        )
        is_thin = np.concatenate([part.is_thin for part in parts])
        return cls(outputs, is_thin, np.concatenate([part.means for part in parts]))

    def shared(self, is_hidden: np.ndarray) -> Outputs:
        """Thin targets give their mean. The columns that `is_hidden` marks give a gap."""
        outputs = self.outputs
        hidden = is_hidden[self.outputs.columns]
        blank = self.is_thin | hidden
        coefficients = np.where(blank[:, None], 0, outputs.coefficients)
        bounds = np.where(blank[:, None], 0, outputs.bounds)
        if isinstance(outputs.to_values, LikeliestLevel) and not hidden[0]:
            return replace(outputs, coefficients=coefficients, bounds=bounds)
        if not (isinstance(outputs.to_values, Polylines) and outputs.intervals):
            nothing = LikeliestLevel(np.empty(0), Lines(*np.empty((3, 0))))
            return Outputs(outputs.columns, coefficients[:0], bounds[:0], nothing)
        links = outputs.to_values.flattened(blank, np.where(hidden, np.nan, self.means))
        intervals = outputs.intervals.without(blank)
        return Outputs(outputs.columns, coefficients, bounds, links, intervals)


def _on_scale(grid: Polylines, scale: LevelScale | LinearScale) -> Polylines:
    if isinstance(scale, LevelScale):
        return grid
    return replace(grid, y=np.nan_to_num(scale.to_scores(grid.x)))


def _mean_of_observed(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    masses = np.einsum("jr,r->j", ~np.isnan(values), shares)
    return np.einsum("jr,r->j", np.nan_to_num(values), shares) / np.maximum(masses, TINY)


def _stretches(to_scores: Polylines, link: Polylines, scores: np.ndarray) -> np.ndarray:
    """How much wider the link makes the spread of these predicted scores, or 1."""
    spreads = np.nan_to_num(scores).std(axis=1)
    linked = np.nan_to_num(to_scores(link(scores))).std(axis=1)
    return np.maximum(linked / np.where(spreads > 0, spreads, np.inf), 1)


@dataclass(frozen=True)
class BlockFitter:
    columns: ColumnSet
    regression: Regression
    held_back: HeldBack
    people: People
    detail: Detail

    def fit_constants(self, positions: np.ndarray) -> tuple[FittedOutputs, np.ndarray | None]:
        """Of columns that have one value, or none."""
        values = self.columns.values_of(positions)
        count = positions.size
        value = np.fmax.reduce(values, axis=1)
        zeros = np.zeros((count, 2))
        link = Polylines(zeros, np.outer(np.nan_to_num(value), [0, 1]), 1 - np.isnan(value))
        errors = np.zeros((count, CHANCES.size))
        intervals = Intervals(
            link.inverse(), errors, np.zeros(count), np.ones(count, bool), np.ones(count)
        )
        coefficients = np.zeros((count, len(self.regression.terms.functions)))
        outputs = Outputs(positions, coefficients, zeros, link, intervals)
        is_thin = ~self.people.can_be_averaged(values)
        return FittedOutputs(outputs, is_thin, np.full(count, np.nan)), np.zeros((count, 1))

    @lazy
    def _unknown(self) -> np.ndarray | None:
        terms = self.regression.terms
        if not (self.regression.expected and terms.has_gaps):
            return None
        gram = self.regression.expected.gram
        return terms.unknown(gram, terms.with_gaps, self.columns.weights.shares)

    def _added_by_gaps(self, coefficients: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
        """[target, row]: the variance that the gaps in these rows' picks add to an error.

        Its mean is exact, and is shared out among the rows by the squared slopes that they lack.
        """
        if self._unknown is None:
            return None
        means = np.einsum("jk,jk->j", product(coefficients, self._unknown), coefficients)
        lacking = np.isnan(self.regression.terms.observed[rows, : len(self._unknown)])
        parts = inner_products(coefficients**2, lacking.astype(float))
        return parts * (np.maximum(means, 0) / np.maximum(parts.mean(axis=1), TINY))[:, None]

    def fit(self, targets: Targets) -> tuple[FittedOutputs, np.ndarray | None]:
        """With the training rows' scores as they were held back, unless the column is nominal."""
        scale = targets.scale
        weights = self.columns.weights
        coefficients = self.regression.coefficients(targets)
        is_thin = self.people.are_thin(targets.scores, weights.shares)
        means = np.full(is_thin.size, np.nan)
        if isinstance(scale, IndicatorScale):
            to_level = LikeliestLevel(scale.levels, scale.to_chances)
            outputs = Outputs(targets.columns, coefficients, targets.bounds, to_level)
            return FittedOutputs(outputs, is_thin, means), None

        levels = scale
        if not isinstance(levels, LevelScale):
            levels = LevelScale(scale.values, weights.values, KINDS["expected normal"])
        is_coded = np.array([j in self.columns.categories for j in targets.columns.tolist()])
        grid = self.people.grid(levels, is_coded, self.detail.bins)
        coarse, wider = (_on_scale(each, scale) for each in (grid.to_scores, grid.extended()))
        is_thin |= grid.is_own
        means[is_thin] = self.people.means(scale.values[is_thin], weights.shares)

        # The grid's ends take the place of the extremes, each of which is one person's.
        bounds = coarse.inverse().ends
        scores = self.held_back.scores(targets, coefficients)
        if self.regression.expected:
            # The rows that have a column may be unlike the rest. A link must not learn that.
            scores += _mean_of_observed(targets.scores - scores, weights.shares)[:, None]
        np.clip(scores, bounds[:, :1], bounds[:, 1:], out=scores)
        to_values = coarse.inverse() if isinstance(scale, LevelScale) else scale.to_values
        within = np.clip(scale.values, coarse.ends[:, :1], coarse.ends[:, 1:])
        bounded = np.clip(targets.scores, bounds[:, :1], bounds[:, 1:])
        targets = replace(targets, bounds=bounds, scores=bounded)
        link = fit_link(targets, to_values, within, coarse.ends, scores, weights, self.detail.nodes)
        rows = drawn_rows(weights, self.detail.rows)
        drawn = scale.values[:, rows], link(scores[:, rows])
        unknown = self._added_by_gaps(coefficients, rows)
        stretches = _stretches(wider, link, scores[:, rows])
        intervals = Intervals.fit(wider, grid.is_ordinal, *drawn, unknown, stretches, weights)
        outputs = Outputs(targets.columns, coefficients, bounds, link, intervals)
        return FittedOutputs(outputs, is_thin, means), scores
