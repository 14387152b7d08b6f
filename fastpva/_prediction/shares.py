"""The share of variance that the regressions on some subsets explain, in sample and in new rows."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from .._data.columns import ColumnSet, nominal_columns
from .._data.parts import Part
from .._runtime.parallel import Runner
from .._runtime.passes import completed
from .._scoring.compact import stays_compact
from .._scoring.distributions import Distributions
from .from_sums import shares_from_sums
from .gaps import GapModel
from .model import Model
from .penalty import TuningSample, has_groups
from .regression import LEAST_FOR_OUTCOMES, Regression
from .scored_rows import ScoredRows
from .sums import Shares, nested_runs, summed
from .targets import Targets, target_blocks
from .terms import is_picked

_FEW_BYTES = 2**26


def _regressions(
    columns: ColumnSet,
    subsets: Sequence[Sequence[int]],
    model: Model,
    importance: np.ndarray,
    gaps: GapModel | None,
    runner: Runner,
) -> list[Regression]:
    """One for each run of subsets in which each is the start of the next. Size 0 comes first."""
    runs = nested_runs(subsets)
    if not model.shrinks:
        return [Regression.plain(columns, run[-1], [0, *map(len, run)], model, 0.0) for run in runs]
    sample = TuningSample.of(columns, importance, model)
    return [
        Regression.tuned(columns, run[-1], [0, *map(len, run)], model, sample, gaps, runner)
        for run in runs
    ]


def suits_sums(columns: ColumnSet, model: Model) -> bool:
    """Whether sums can serve these rows, if they have no gaps."""
    roles = columns.roles
    has_roles = roles.covariates.size or roles.outcome_names
    return model.is_plain and not (has_roles or nominal_columns(columns) or has_groups(columns))


def _can_use_sums(
    training: ColumnSet, testing: ColumnSet, subsets: Sequence[Sequence[int]], model: Model
) -> bool:
    """Sums give the same shares, and are quicker from compact storage if they take less room."""
    sums = 8 * training.count * sum(len(run[-1]) for run in nested_runs(subsets))
    return (
        stays_compact(training)
        and training.complete
        and testing.complete
        and sums <= max(training.nbytes, _FEW_BYTES)
        and suits_sums(training, model)
    )


def _from_sums(
    training: ColumnSet,
    testing: ColumnSet,
    subsets: Sequence[Sequence[int]],
    scale: str,
    importance: np.ndarray,
    runner: Runner,
    groups: tuple[np.ndarray, int] | None,
) -> Shares:
    parts: list[Part | None] = [own := training.as_part(), new := testing.as_part()]
    if groups:
        members = (np.flatnonzero(groups[0] == group) for group in range(groups[1]))
        parts[1:] = [new.with_rows(rows) if rows.size else None for rows in members]
    first, *others = map(itemgetter, range(len(parts)))
    maps = Distributions.of(own, runner).maps(scale)
    job = shares_from_sums(maps, subsets, scale, importance, first, others)
    with runner.keeping_threads() as kept:
        return completed(job, lambda wanted: wanted.summarise(parts, kept))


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
    if _can_use_sums(training, testing, subsets, model):
        return [_from_sums(training, testing, subsets, model.scale, importances[0], runner, groups)]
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
            picked = is_picked(regression.terms.picks, owners, regression.sizes)
            parts.append(summed(errors_of(block), picked, importance[owners], bool(model.noise)))
        return np.concatenate(parts, axis=1)

    blocks = target_blocks(training, np.flatnonzero(importance), model)
    seconds = sum(each.seconds(training) for each in regressions) * np.mean(importance > 0)
    found = np.sum(runner.map(sums, blocks, seconds), axis=0)
    asked, *planned = map(Shares.of, np.split(found, found.shape[2] // (1 + rows.count), axis=2))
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
