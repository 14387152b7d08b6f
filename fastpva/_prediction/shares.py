"""The share of variance that the regressions on some subsets explain, in sample and in new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.compiling.lanes import padded
from .._runtime.parallel import Runner
from .._scoring.covariates import UnseenLevels, covariate_functions
from .model import Model
from .penalty import TuningSample
from .regression import LEAST_FOR_OUTCOMES, Regression
from .targets import Targets, target_blocks


@dataclass(frozen=True)
class Shares:
    """Importance-weighted sums of squares, for each subset. With covariates, of what they leave."""

    in_sample: np.ndarray  # [subset]
    errors: np.ndarray  # [subset, group]
    # The same with no picks, and the part of that which is the picks' own.
    totals: np.ndarray
    own_totals: np.ndarray
    # The part of the errors that is the picks' own, which only noisy readings have.
    own_errors: np.ndarray

    @property
    def held_out(self) -> np.ndarray:
        """NaN if nothing that counts varies in the new rows."""
        totals = self.totals.sum(axis=1)
        return 1 - self.errors.sum(axis=1) / np.where(totals > 0, totals, np.nan)


def _regressions(
    columns: ColumnSet,
    subsets: Sequence[Sequence[int]],
    model: Model,
    importance: np.ndarray,
    runner: Runner,
) -> list[Regression]:
    """One for each run of subsets in which each is the start of the next. Size 0 comes first."""
    runs: list[list[Sequence[int]]] = []
    for subset in subsets:
        if runs and list(subset[: len(runs[-1][-1])]) == list(runs[-1][-1]):
            runs[-1].append(subset)
        else:
            runs.append([subset])
    if not model.shrinks:
        return [Regression.plain(columns, run[-1], [0, *map(len, run)], model, 0.0) for run in runs]
    sample = TuningSample.of(columns, importance, model)
    return [
        Regression.tuned(columns, run[-1], [0, *map(len, run)], model, sample, runner)
        for run in runs
    ]


def _as_read(values: np.ndarray, regression: Regression, model: Model) -> np.ndarray:
    """The picks' functions in new rows, with a draw of any error that their readings will have."""
    functions = regression.terms.inputs.to_functions(values)
    return functions + model.reading_errors(functions.shape) if model.noise else functions


def _by_group(groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each group together, padded with -1, and where each group starts."""
    members = [np.flatnonzero(groups == group) for group in range(count)]
    parts = [
        np.pad(rows, (0, padded(rows.size) - rows.size), constant_values=-1) for rows in members
    ]
    return np.concatenate(parts), np.cumsum([0, *map(len, parts)])


def predicted_shares(
    training: ColumnSet,
    testing: ColumnSet,
    subsets: Sequence[Sequence[int]],
    model: Model,
    importance: np.ndarray,
    runner: Runner,
    groups: tuple[np.ndarray, int] | None = None,
) -> Shares:
    """Sums over the observed cells. `groups` is a number for each testing row, and their count."""
    order, starts = _by_group(*(groups or (np.zeros(testing.n_rows), 1)))
    regressions = _regressions(training, subsets, model, importance, runner)
    weights = testing.weights.values[order] * (order >= 0)
    unseen = UnseenLevels.of(training, testing, order, weights)
    covariates = unseen.centred(covariate_functions(training, testing, model.scale)[:, order])
    new_rows = [
        each.new_rows(
            unseen.centred(_as_read(testing.values_of(each.terms.picks)[:, order], each, model)),
            covariates,
            weights,
            starts,
        )
        for each in regressions
    ]

    def sums(positions: np.ndarray) -> np.ndarray:
        targets = Targets.of(training, positions, model)
        new_scores = unseen.centred(targets.scale.to_scores(testing.values_of(positions)[:, order]))
        counted = importance[targets.owners]
        parts = []
        for regression, new in zip(regressions, new_rows, strict=True):
            found = regression.fit(targets, new, new_scores)
            left = targets.squares[:, None] - found.fitted
            figures = np.dstack([left, found.errors])  # [target, size, (training, each group)]
            picked = regression.terms.is_picked(targets.owners, regression.sizes) * counted[:, None]
            # A pick is known, unless it is read with an error.
            known = np.zeros_like(picked) if model.noise else picked
            errors = np.einsum("jsg,js->sg", figures, counted[:, None] - known)
            whole = np.broadcast_to(np.einsum("jg,j->g", figures[:, 0], counted), errors.shape)
            own = np.einsum("jg,js->sg", figures[:, 0], picked)
            own_errors = np.einsum("jsg,js->sg", figures, picked - known)
            parts.append(np.array([errors, whole, own, own_errors])[:, 1:])
        return np.concatenate(parts, axis=1)

    blocks = target_blocks(training, np.flatnonzero(importance), model)
    seconds = sum(each.seconds(training) for each in regressions) * np.mean(importance > 0)
    left, whole, own, own_left = np.sum(runner.map(sums, blocks, seconds), axis=0)
    in_sample = 1 - np.divide(
        left[:, 0], whole[:, 0], out=np.ones(len(left)), where=whole[:, 0] > 0
    )
    return Shares(in_sample, left[:, 1:], whole[:, 1:], own[:, 1:], own_left[:, 1:])


def outcome_shares(
    columns: ColumnSet, picks: list[int], model: Model, importance: np.ndarray
) -> np.ndarray:
    """In sample, after each pick. Picks beyond half the rows are shrunk, not to use them up."""
    sizes = range(len(picks) + 1)
    regression = Regression.plain(columns, picks, sizes, model, LEAST_FOR_OUTCOMES)
    left = np.zeros(len(sizes))
    for block in target_blocks(columns, np.flatnonzero(importance), model):
        targets = Targets.of(columns, block, model)
        unexplained = targets.squares[:, None] - regression.fit_alone(targets).fitted
        left += importance[targets.owners] @ unexplained
    return 1 - left[1:] / left[0]
