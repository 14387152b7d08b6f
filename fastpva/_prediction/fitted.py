"""The fitted model of some columns: regressions, links and intervals. It holds no rows."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from .._data.columns import ColumnSet
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._scoring.scales import LevelScale, LikeliestLevel, Polylines, fit_scale
from .._scoring.splines import Splines
from .detail import Detail
from .gaps import GapModel
from .held_back import Repick, held_back
from .model import Model
from .others import Evidence
from .outputs import BlockFitter, FittedOutputs, Outputs
from .penalty import TuningSample
from .people import People
from .regression import Regression
from .targets import Targets, target_blocks
from .terms import Inputs, Terms

# Of the map from a pick's values to its scores.
PICK_BINS = 32
# A block takes so many small steps that their overhead counts for more than the cache.
_BLOCK_VALUES = 2**18


def _coarse_inputs(columns: ColumnSet, terms: Terms, model: Model, people: People) -> Inputs:
    """With a grid in place of each pick's own values."""
    exact = terms.inputs.to_functions
    if not isinstance(exact, Polylines | Splines):
        return terms.inputs
    values = model.usable_values(columns, terms.picks.tolist())
    levels = cast(LevelScale, fit_scale(model.scale, values, columns.weights.values))
    is_coded = np.array([j in columns.categories for j in terms.picks.tolist()])
    grid = people.grid(levels, is_coded, PICK_BINS)
    if isinstance(exact, Polylines):
        return replace(terms.inputs, to_functions=grid.extended())
    coarse = grid.to_scores
    functions = list(exact.columns)
    for k, each in enumerate(functions):
        if each is not None and each.scores is not None:
            knots = coarse.x[k, 1 : coarse.counts[k] + 1].copy()
            scores = np.interp(knots, each.values, each.scores)
            functions[k] = replace(each, values=knots, scores=scores)
    return replace(terms.inputs, to_functions=Splines(functions))


@dataclass(frozen=True)
class Fitted:
    inputs: Inputs
    outputs: list[Outputs]
    # The same with what `shared` needs. A shared or loaded model has none.
    _fitted: tuple[FittedOutputs, ...] = ()

    @classmethod
    def of(
        cls,
        columns: ColumnSet,
        wanted: range,
        picks: list[int],
        model: Model,
        importance: np.ndarray,
        gaps: GapModel | None,
        runner: Runner,
        repick: Repick | None = None,
        out: np.ndarray | None = None,
    ) -> "Fitted":
        """Of the `wanted` columns, with the penalty that suits those that have `importance`.

        `out` gets their predictions of the training rows, as those were held back.
        """
        sample = TuningSample.of(columns, importance, model)
        regression = Regression.tuned(columns, picks, [len(picks)], model, sample, gaps, runner)
        rows = held_back(columns, regression, model, repick)
        people = People.of(columns)
        detail = Detail.for_columns(len(wanted))
        fitter = BlockFitter(columns, regression, rows, people, detail)

        def fit_block(positions: np.ndarray) -> FittedOutputs:
            if is_flat[positions[0]]:
                found, scores = fitter.fit_constants(positions)
            else:
                found, scores = fitter.fit(Targets.of(columns, positions, model))
            if out is not None and scores is not None:
                out[positions - wanted.start] = found.outputs.to_values(scores)
            return replace(found, outputs=replace(found.outputs, columns=positions - wanted.start))

        # Half the genes of a small sample are never seen.
        is_flat = columns.is_constant.copy()
        is_flat[: columns.width] &= ~columns.roles.set_aside
        every = np.array(wanted)
        blocks = target_blocks(columns, every[~is_flat[every]], model, _BLOCK_VALUES)
        blocks += target_blocks(columns, every[is_flat[every]], model, _BLOCK_VALUES)
        seconds = 3 * regression.seconds(columns) * len(wanted) / columns.count
        parts = runner.map(fit_block, blocks, seconds)
        fitted = [part for part in parts if part.outputs.intervals is None]
        if ordered := [part for part in parts if part.outputs.intervals is not None]:
            fitted.insert(0, FittedOutputs.joined(ordered, detail))
        inputs = _coarse_inputs(columns, regression.terms, model, people)
        return cls(inputs, [part.outputs for part in fitted], tuple(fitted))

    def thin_columns(self, whole: bool = False) -> np.ndarray:
        """For each, whether it rests on too few people: in any of its targets, or the `whole`."""
        found = np.zeros(self.width, bool)
        for part in self._fitted:
            is_thin: np.ndarray | np.bool_ = part.is_thin
            if isinstance(part.outputs.to_values, LikeliestLevel):
                is_thin = is_thin.all() if whole else is_thin.any()
            found[part.outputs.columns] = is_thin
        return found

    def shared(self, is_hidden: np.ndarray) -> "Fitted":
        """Without the regressions that rest on a few people, and with nothing of hidden columns."""
        return Fitted(self.inputs, [part.shared(is_hidden) for part in self._fitted])

    @property
    def width(self) -> int:
        return sum(block.columns.size for block in self.outputs)

    def _functions(self, picked: np.ndarray) -> np.ndarray:
        rows = self.inputs.filled(self.inputs.rows(picked.T))
        return rows.T[: len(self.inputs.precision)]

    def residuals(self, picked: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What the picks leave of the scores of these [column, row]. Classes have NaN."""
        functions = self._functions(picked)
        out = np.full(values.shape, np.nan)
        for block in self.outputs:
            if block.intervals:
                scores = block.intervals.to_scores(values[block.columns])
                out[block.columns] = scores - block.coefficients @ functions
        return out

    def values(self, picked: np.ndarray, evidence: Evidence | None = None) -> np.ndarray:
        """[column, row], from [row, pick]. Categories are codes here."""
        require_memory(24 * len(picked) * self.width, "holding the predictions")
        functions = self._functions(picked)
        out = np.empty((self.width, len(picked)))
        for block in self.outputs:
            out[block.columns] = block.linked(block.scores(functions, evidence))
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

    def interval(self, picked: np.ndarray, level: float, evidence: Evidence | None) -> np.ndarray:
        """[2, column, row]. A nominal column has NaN."""
        require_memory(40 * len(picked) * self.width, "holding the intervals")
        functions = self._functions(picked)
        covariances = self._gap_covariances(picked)
        out = np.full((2, self.width, len(picked)), np.nan)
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
            scores = block.scores(functions, evidence)
            narrowing = evidence.of(block.columns).narrowing() if evidence else np.ones((1, 1))
            centres = block.linked(scores)
            out[:, block.columns] = block.intervals.around(
                centres, scores, unknown, narrowing, level
            )
        return out
