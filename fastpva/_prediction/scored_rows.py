"""The errors of regressions in the training rows, and in each group of the rows that are held out.

With gaps there are two questions. New rows may have the same gaps, and the errors are then summed
over the observed cells. Or they may answer everything, and the errors are then those that the model
for gaps expects, given all that each row did answer. As far as the model is not trusted, they are
the errors in the observed cells, less what the gaps in the picks add to those.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._gaps.known import ColumnModel
from .._kernels.compiling.lanes import padded
from .._kernels.prediction.regression import HeldOutRows
from .._linalg.products import product
from .._linalg.whitening import pad
from .._runtime.parallel import Runner, evenly
from .._scoring.covariates import UnseenLevels, covariate_functions
from .._scoring.scales import Scale
from .._tolerances import TINY
from .gaps import GapModel, ModelledRows
from .model import Model
from .regression import Fit, Regression
from .targets import Targets

# Of the training rows, when their errors have to be summed one by one.
_MOST_TRAINING_ROWS = 2000
_SUBTRACTING_STEPS = 3


def _padded_parts(members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each part together, padded with -1, and where each part starts."""
    parts = [
        np.pad(rows, (0, padded(rows.size) - rows.size), constant_values=-1) for rows in members
    ]
    return np.concatenate(parts), np.cumsum([0, *map(len, parts)])


@dataclass(frozen=True)
class ScoredBlock:
    targets: Targets
    new_scores: np.ndarray  # [target, row], in the order of `ScoredRows`
    model: ColumnModel | None


class ScoredRows:
    def __init__(
        self,
        training: ColumnSet,
        testing: ColumnSet,
        groups: tuple[np.ndarray, int] | None,
        model: Model,
        gaps: GapModel | None,
        runner: Runner,
    ) -> None:
        self.training = training
        self.model = model
        self._testing = testing
        self._gaps = gaps
        labels, self.count = groups or (np.zeros(testing.n_rows), 1)
        members = [np.flatnonzero(labels == group) for group in range(self.count)]
        self._order, self.starts = _padded_parts(members)
        self.weights = testing.weights.values[self._order] * (self._order >= 0)
        self._unseen = UnseenLevels.of(training, testing, self._order, self.weights)
        covariates = covariate_functions(training, testing, model.scale)[:, self._order]
        self.covariates = self._unseen.centred(covariates)
        # The places of each group's rows, for the groups that have any, and those rows' factors.
        self.places = {
            group: start + np.arange(rows.size)
            for group, (start, rows) in enumerate(zip(self.starts, members, strict=False))
            if rows.size
        }
        self.modelled: list[ModelledRows] = []
        if gaps:
            parts = list(self.places.values())
            known = self._scores_of, self.covariates, parts, self.weights
            self.modelled = gaps.other_rows(*known, runner)
        sampled = np.arange(training.n_rows)[evenly(training.n_rows, _MOST_TRAINING_ROWS)]
        self.sampled = _padded_parts([sampled])[0]

    def _scores_of(self, positions: np.ndarray, scale: Scale) -> np.ndarray:
        values = self._testing.values_of(positions)[:, self._order]
        return self._unseen.centred(scale.to_scores(values))

    def block(self, targets: Targets) -> ScoredBlock:
        model = self._gaps.model_of(targets.scores) if self._gaps else None
        return ScoredBlock(targets, self._scores_of(targets.columns, targets.scale), model)

    def _as_read(self, regression: Regression) -> tuple[np.ndarray, np.ndarray]:
        """The picks' functions in the new rows, without and with a draw of their reading errors."""
        values = self._testing.values_of(regression.terms.picks)[:, self._order]
        functions = regression.terms.inputs.to_functions(values)
        errors = self.model.reading_errors(functions.shape) if self.model.noise else 0.0
        return functions, functions + errors

    def scorer(self, regression: Regression) -> Callable[[ScoredBlock], np.ndarray]:
        """It gives [target, size, rows] of errors, for each question in turn.

        The rows of a question are the training rows, and then each group.
        """
        exact, read = map(self._unseen.centred, self._as_read(regression))
        if regression.expected:
            return _WithGaps(self, regression, exact, read).errors
        new = regression.new_rows(read, self.covariates, self.weights, self.starts)

        def errors(block: ScoredBlock) -> np.ndarray:
            targets = block.targets
            cross = regression.cross(targets)
            found = regression.fit(targets, cross, new, block.new_scores)
            in_sample = targets.squares[:, None] - found.fitted
            if targets.owners[0] >= self.training.width:
                # Bounds do much for classes that lie apart, and outcomes are few enough to score.
                own = self._training_rows(regression)
                in_sample = regression.fit(targets, cross, own, targets.scores).errors
            return np.dstack([in_sample, found.errors])

        return errors

    def _training_rows(self, regression: Regression) -> HeldOutRows:
        functions = pad(regression.terms.functions)
        first = regression.terms.ends[0]
        shares = pad(self.training.weights.shares)
        starts = np.array([0, shares.size])
        return regression.new_rows(functions[first:], functions[1:first], shares, starts)


def _without(errors: np.ndarray, added: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """errors - added, approached from a `guess` by steps that chance cannot take below 0."""
    guess = np.maximum(guess, 0)  # a copy of a pick has an error of 0, less rounding
    for _ in range(_SUBTRACTING_STEPS):
        guess = errors * guess / np.maximum(guess + np.maximum(added, 0), TINY)
    return guess


class _WithGaps:
    def __init__(
        self, rows: ScoredRows, regression: Regression, exact: np.ndarray, read: np.ndarray
    ) -> None:
        assert regression.expected
        self._rows = rows
        self._regression = regression
        first = regression.terms.ends[0]
        terms = np.vstack([np.ones(exact.shape[1]), rows.covariates, exact])
        # These lists have the training rows first, and then each group that has any rows.
        self._sums = [regression.expected]
        for modelled, places in zip(rows.modelled, rows.places.values(), strict=True):
            self._sums.append(regression.expected.in_rows(modelled, terms[:, places]))
        self._sets = [0, *(1 + group for group in rows.places)]
        shares = rows.training.weights.shares[rows.sampled] * (rows.sampled >= 0)
        self._weights = [shares, *(rows.weights[places] for places in rows.places.values())]
        own = regression.terms.with_gaps[:, rows.sampled]
        noise = np.diag(rows.model.noise * (np.arange(len(terms)) >= first))
        exactly = [each.gram for each in self._sums]
        self._grams = [exactly[0], *(gram + noise for gram in exactly[1:])]
        if regression.trust < 1:
            by_set = [own, *(terms[:, places] for places in rows.places.values())]
            self._grams += map(regression.terms.unknown, exactly, by_set, self._weights)
        self._new = regression.no_rows
        if regression.trust < 1 or not rows.model.planned:
            self._new = regression.new_rows(
                np.hstack([own[first:], read]),
                np.hstack([own[1:first], rows.covariates]),
                np.append(shares, rows.weights),
                np.append(0, shares.size + rows.starts),
            )

    def errors(self, block: ScoredBlock) -> np.ndarray:
        assert block.model
        rows = self._rows
        regression = self._regression
        targets = block.targets
        held_out = [block.new_scores[:, places] for places in rows.places.values()]
        crosses = np.zeros((len(self._grams), len(targets.scores), len(self._grams[0])))
        squares = np.empty((len(targets.scores), 1, len(self._sums)))
        for k, scores in enumerate([targets.scores, *held_out]):
            sums = self._sums[k]
            completed = sums.rows.completed(scores, block.model)
            crosses[k] = sums.cross(targets, completed)
            squares[:, 0, k] = sums.rows.squares(completed)
        sampled = targets.scores[:, rows.sampled]
        observed = np.hstack([sampled, block.new_scores])[:, : self._new.weights.size]
        cross = regression.cross(targets, crosses[0])
        found = regression.fit(targets, cross, self._new, observed, self._grams, crosses)
        if self._new.weights.size:
            found.errors[:, 0] = self._without_picks(observed, block.model)
        means = found.expected[:, :, : len(self._sums)] + squares
        if regression.trust < 1:
            means = self._less_trusting(means, found, [sampled, *held_out])
        planned = np.zeros((*found.fitted.shape, 1 + rows.count))
        planned[:, :, self._sets] = means * [weights.sum() for weights in self._weights]
        return planned if rows.model.planned else np.dstack([found.errors, planned])

    def _without_picks(self, scores: np.ndarray, model: ColumnModel) -> np.ndarray:
        """[target, rows]. With the same gaps, the mean to beat is that of the observed values."""
        new = self._new
        fixed = new.functions[: model.slopes.shape[1]]
        squares = np.nan_to_num(scores - product(model.slopes, fixed)) ** 2 * new.weights
        return np.column_stack([x.sum(axis=1) for x in np.split(squares, new.starts[1:-1], axis=1)])

    def _less_trusting(self, means: np.ndarray, found: Fit, scores: list[np.ndarray]) -> np.ndarray:
        """[target, size, set] of mean squared errors, from the model's `means`."""
        pairs = zip(scores, self._weights, strict=True)
        masses = np.column_stack([np.einsum("jr,r->j", x == x, w) for x, w in pairs])[:, None]
        observed = found.errors[:, :, self._sets] / np.maximum(masses, TINY)
        own = _without(observed, found.expected[:, :, len(self._sums) :], means)
        trust = self._regression.trust
        return np.where(masses > 0, trust * means + (1 - trust) * own, means)
