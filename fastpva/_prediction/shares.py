"""The share of variance that the regressions on some subsets explain, in sample and in new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._runtime.parallel import Runner
from .gaps import GapModel
from .model import Model
from .penalty import TuningSample
from .regression import LEAST_FOR_OUTCOMES, Regression
from .scored_rows import ScoredRows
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
    # With gaps that new rows are taken to share: the same if those rows answered everything.
    planned: "Shares | None" = None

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
    gaps: GapModel | None,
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
        Regression.tuned(columns, run[-1], [0, *map(len, run)], model, sample, gaps, runner)
        for run in runs
    ]


def _summed(
    figures: np.ndarray, picked: np.ndarray, counted: np.ndarray, noisy: bool
) -> np.ndarray:
    """[(errors, totals, own totals, own errors), size, rows], from [target, size, rows] of errors.

    `picked` is [target, size], and `counted` the targets' importance. Size 0 is left out.
    """
    picked = picked * counted[:, None]
    # A pick is known, unless it is read with an error.
    known = np.zeros_like(picked) if noisy else picked
    errors = np.einsum("jsg,js->sg", figures, counted[:, None] - known)
    whole = np.broadcast_to(np.einsum("jg,j->g", figures[:, 0], counted), errors.shape)
    own = np.einsum("jg,js->sg", figures[:, 0], picked)
    own_errors = np.einsum("jsg,js->sg", figures, picked - known)
    return np.array([errors, whole, own, own_errors])[:, 1:]


def _shares(sums: np.ndarray) -> Shares:
    """From those of `_summed`, whose first rows are the training rows."""
    left, whole, own, own_left = sums
    is_some = whole[:, 0] > 0
    in_sample = 1 - np.divide(left[:, 0], whole[:, 0], out=np.ones(len(left)), where=is_some)
    return Shares(in_sample, left[:, 1:], whole[:, 1:], own[:, 1:], own_left[:, 1:])


def predicted_shares(
    training: ColumnSet,
    testing: ColumnSet,
    subsets: Sequence[Sequence[int]],
    model: Model,
    importances: Sequence[np.ndarray],
    runner: Runner,
    groups: tuple[np.ndarray, int] | None = None,
) -> list[Shares]:
    """For each importance. `groups` is a number for each testing row, and their count."""
    gaps = GapModel.if_needed(training, model, runner)
    rows = ScoredRows(training, testing, groups, model, gaps, runner)
    return [
        _shares_for(rows, _regressions(training, subsets, model, each, gaps, runner), each, runner)
        for each in importances
    ]


def _shares_for(
    rows: ScoredRows, regressions: list[Regression], importance: np.ndarray, runner: Runner
) -> Shares:
    training = rows.training
    model = rows.model
    scorers = [rows.scorer(each) for each in regressions]

    def sums(positions: np.ndarray) -> np.ndarray:
        block = rows.block(Targets.of(training, positions, model))
        owners = block.targets.owners
        parts = []
        for regression, errors_of in zip(regressions, scorers, strict=True):
            picked = regression.terms.is_picked(owners, regression.sizes)
            parts.append(_summed(errors_of(block), picked, importance[owners], bool(model.noise)))
        return np.concatenate(parts, axis=1)

    blocks = target_blocks(training, np.flatnonzero(importance), model)
    seconds = sum(each.seconds(training) for each in regressions) * np.mean(importance > 0)
    found = np.sum(runner.map(sums, blocks, seconds), axis=0)
    asked, *planned = map(_shares, np.split(found, found.shape[2] // (1 + rows.count), axis=2))
    return replace(asked, planned=planned[0]) if planned else asked


def outcome_shares(
    columns: ColumnSet, picks: list[int], model: Model, importance: np.ndarray, runner: Runner
) -> np.ndarray:
    """In sample, after each pick. Picks beyond half the rows are shrunk, not to use them up."""
    if model.planned and not columns.complete:
        # No row need have all the picks, so there is no least-squares fit to report.
        subsets = [picks[: size + 1] for size in range(len(picks))]
        return predicted_shares(columns, columns, subsets, model, [importance], runner)[0].in_sample
    sizes = range(len(picks) + 1)
    regression = Regression.plain(columns, picks, sizes, model, LEAST_FOR_OUTCOMES)
    left = np.zeros(len(sizes))
    for block in target_blocks(columns, np.flatnonzero(importance), model):
        targets = Targets.of(columns, block, model)
        unexplained = targets.squares[:, None] - regression.fit_alone(targets).fitted
        left += importance[targets.owners] @ unexplained
    return 1 - left[1:] / left[0]
