"""The fitted model of some columns: regressions, links and intervals. It holds no rows."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._scoring.scales import (
    KINDS,
    IndicatorScale,
    LevelScale,
    LikeliestLevel,
    Lines,
    Polylines,
)
from .held_back import HeldBack, Repick, held_back
from .intervals import Intervals
from .link import fit_link
from .model import Model
from .penalty import TuningSample
from .regression import Regression
from .targets import Targets, target_blocks
from .terms import Inputs


@dataclass(frozen=True)
class Outputs:
    """The regressions of a block of columns, and the way from their scores back to values."""

    columns: np.ndarray
    coefficients: np.ndarray  # [target, term]
    bounds: np.ndarray  # [target, 2]
    to_values: Polylines | Lines | LikeliestLevel
    # A nominal column has none, and neither has a file that was saved without them.
    intervals: Intervals | None = None

    def predict(self, functions: np.ndarray) -> np.ndarray:
        scores = np.clip(self.coefficients @ functions, self.bounds[:, :1], self.bounds[:, 1:])
        return self.to_values(scores)


def _fit_block(
    columns: ColumnSet, targets: Targets, regression: Regression, rows: HeldBack
) -> tuple[Outputs, np.ndarray | None]:
    """With the predictions of the training rows that were held back, unless they are nominal."""
    scale, bounds, weights = targets.scale, targets.bounds, columns.weights
    coefficients = regression.coefficients(targets)
    if isinstance(scale, IndicatorScale):
        to_level = LikeliestLevel(scale.levels, scale.to_chances)
        return Outputs(targets.columns, coefficients, bounds, to_level), None
    scores = np.clip(rows.scores(targets, coefficients), bounds[:, :1], bounds[:, 1:])
    link = fit_link(targets, scale.to_values, scale.values, scores, weights)
    predicted = link(scores)
    levels = scale
    if not isinstance(levels, LevelScale):
        levels = LevelScale(scale.values, weights.values, KINDS["expected normal"])
    intervals = Intervals.fit(levels, scale.to_scores, predicted, weights)
    return Outputs(targets.columns, coefficients, bounds, link, intervals), predicted


@dataclass(frozen=True)
class Fitted:
    inputs: Inputs
    outputs: list[Outputs]

    @classmethod
    def of(
        cls,
        columns: ColumnSet,
        wanted: range,
        picks: list[int],
        model: Model,
        importance: np.ndarray,
        runner: Runner,
        repick: Repick | None = None,
        out: np.ndarray | None = None,
    ) -> "Fitted":
        """Of the `wanted` columns, with the penalty that suits those that have `importance`.

        `out` gets their predictions of the training rows, as those were held back.
        """
        sample = TuningSample.of(columns, importance, model)
        regression = Regression.tuned(columns, picks, [len(picks)], model, sample, runner)
        rows = held_back(columns, regression, model, repick)

        def fit_block(positions: np.ndarray) -> Outputs:
            targets = Targets.of(columns, positions, model)
            outputs, predicted = _fit_block(columns, targets, regression, rows)
            if out is not None:
                out[positions - wanted.start] = predicted
            return replace(outputs, columns=positions - wanted.start)

        blocks = target_blocks(columns, np.array(wanted), model)
        seconds = 3 * regression.seconds(columns) * len(wanted) / columns.count
        return cls(regression.terms.inputs, runner.map(fit_block, blocks, seconds))

    @property
    def width(self) -> int:
        return sum(block.columns.size for block in self.outputs)

    def values(self, picked: np.ndarray) -> np.ndarray:
        """[column, row], from [row, pick]. Categories are codes here."""
        require_memory(16 * len(picked) * self.width, "holding the predictions")
        rows = self.inputs.filled(self.inputs.rows(picked.T))
        functions = rows.T[: len(self.inputs.precision)]
        out = np.empty((self.width, len(picked)))
        for block in self.outputs:
            out[block.columns] = block.predict(functions)
        return out

    def _gap_covariances(self, picked: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """For each pattern of gaps: its rows, its terms, and their covariance given the others."""
        patterns, of_row = np.unique(
            np.isnan(self.inputs.rows(picked.T)), axis=0, return_inverse=True
        )
        by_pattern = np.split(np.argsort(of_row.ravel()), np.bincount(of_row.ravel()).cumsum())
        return [
            (rows, terms, np.linalg.inv(self.inputs.precision[np.ix_(terms, terms)]))
            for rows, terms in zip(by_pattern, map(np.flatnonzero, patterns), strict=False)
            if terms.size
        ]

    def interval(self, picked: np.ndarray, level: float) -> np.ndarray:
        """[2, column, row]. A nominal column has NaN."""
        require_memory(40 * len(picked) * self.width, "holding the intervals")
        predicted = self.values(picked)
        covariances = self._gap_covariances(picked)
        out = np.full((2, *predicted.shape), np.nan)
        for block in self.outputs:
            if isinstance(block.to_values, LikeliestLevel):
                continue
            if block.intervals is None:
                raise ValueError(
                    "this selection was saved by an earlier release, without what intervals "
                    "need: select from the data again"
                )
            unknown = np.zeros((block.columns.size, len(picked)))
            for rows, terms, covariance in covariances:
                slopes = block.coefficients[:, terms]
                unknown[:, rows] = (slopes @ covariance * slopes).sum(axis=1, keepdims=True)
            out[:, block.columns] = block.intervals.around(predicted[block.columns], unknown, level)
        return out
