"""Selects on each fold's training rows, and scores the picks in the rows held out."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._prediction.model import Model
from .._prediction.shares import predicted_shares
from .._prediction.sums import Shares
from .._runtime.parallel import LONG, Runner
from .._selection.constraints import ConstraintError
from .._selection.job import Job
from .._selection.outcomes import outcome_importance
from .._selection.picks import find_picks
from .._selection.request import Request
from .._selection.sources.base import Source
from .folds import Folds
from .resampling import share_threads


@dataclass(frozen=True)
class Subsets:
    """Those of one fold."""

    by_size: list[list[int]]
    # How many picks its search asked for. Only a floor can ask for fewer than q.
    needed: int


@dataclass(frozen=True)
class Scored:
    by_role: list[tuple[Shares, ...]]  # [columns or outcomes][fold]
    needed: int  # the most in any fold

    @classmethod
    def of(cls, shares: Sequence[Sequence[Shares]], needed: Sequence[int]) -> "Scored":
        """Both are by fold."""
        return cls(list(zip(*shares, strict=True)), max(needed))


def _filled(picks: list[int], source: Source, request: Request, runner: Runner) -> list[int]:
    """A floor's picks, and then those that best predict its columns, as near to q as is allowed."""
    if request.floors is None:
        return picks
    constraints = replace(request.constraints, include=picks)
    importance = (request.floors > 0).astype(float)
    further = replace(request, floors=None, constraints=constraints, importance=importance)
    for size in range(request.q or 0, len(picks), -1):
        with contextlib.suppress(ConstraintError):
            constraints.check(size)
            return find_picks(source, replace(further, q=size), runner, resample=True).path.chosen
    return picks


def subsets_by_size(job: Job, source: Source, runner: Runner, every_size: bool) -> Subsets:
    """A size that the constraints rule out takes the first picks of the next size up."""
    request = replace(job.request, target=None)
    nested = request.options["search"] == "greedy" and request.constraints.is_plain
    nested |= request.floors is not None
    found = find_picks(source, request, runner, resample=True)
    chosen = found.path.chosen
    subsets = [_filled(chosen, source, request, runner) if every_size else chosen]
    for size in range((request.q or 0) - 1 if every_size else 0, 0, -1):
        picks = subsets[-1][:size]
        if not nested:
            with contextlib.suppress(ConstraintError):
                request.constraints.check(size)
                smaller = replace(request, q=size)
                picks = find_picks(source, smaller, runner, resample=True).path.chosen
        subsets.append(picks)
    return Subsets([found.request.columns_of(picks) for picks in subsets[::-1]], len(chosen))


@dataclass(frozen=True)
class FoldScoring:
    """How each fold is scored."""

    folds: Folds
    # One model for all the folds and methods, in place of the one that each would have.
    model: Model | None = None
    every_size: bool = True
    # A number from 0 for each row, if shares are wanted by group.
    groups: np.ndarray | None = None

    def held_groups(self, fold: int) -> tuple[np.ndarray, int] | None:
        """The held-out rows' numbers, and how many there are in all."""
        if self.groups is None:
            return None
        return self.groups[self.folds.held_rows(fold)], self.groups.max() + 1


def _score_fold(shared: tuple[Job, FoldScoring, int], fold: int) -> tuple[list[Shares], int]:
    """The shares of the columns and then of any outcomes, and how many picks were needed."""
    job, how, threads = shared
    runner = Runner(threads)
    training, testing = how.folds.split(job.columns, fold)
    job = replace(job, columns=training)
    source = job.source(runner)
    model = how.model or job.model_for(source)
    subsets = subsets_by_size(job, source, runner, how.every_size)
    del source
    groups = how.held_groups(fold)
    return fold_shares(job, testing, subsets.by_size, model, groups, runner), subsets.needed


def fold_shares(
    job: Job,
    testing: ColumnSet,
    subsets: list[list[int]],
    model: Model,
    groups: tuple[np.ndarray, int] | None,
    runner: Runner,
) -> list[Shares]:
    """The job has the training rows."""
    training = job.columns
    importances = [job.request.importance]
    if training.roles.outcome_names:
        importances.append(outcome_importance(training, model.scale))
    model = replace(model, planned=job.is_planned)
    return predicted_shares(training, testing, subsets, model, importances, runner, groups)


def score_folds(job: Job, how: FoldScoring, runner: Runner) -> Scored:
    outer, inner = share_threads(job, runner)
    count = how.folds.count
    found = outer.distribute(_score_fold, (job, how, inner), range(count), LONG, "folds")
    return Scored.of(*zip(*found, strict=True))
