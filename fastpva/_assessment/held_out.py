"""The share explained in rows that played no part in the selection."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.estimate import estimate_rows
from .._data.columns import ColumnSet
from .._errors import check_count, warn_once
from .._parallel import Runner
from .._progress import Progress
from .._selection.additive import held_out_shares
from .._selection.blocks import Blocks
from .._selection.constraints import ConstraintError
from .._selection.job import Job, plan
from .._selection.problem import Problem, left_out_note
from .._selection.residual import residual_after
from .._selection.solve import usable_request
from .._selection.subset import coefficients_from
from .._tabular import Tabular, View
from .folds import Folds, make_folds
from .resampling import seconds_per_run, share_threads, solve_resample


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Tabular):
    """Shares explained, with one value for each size from 1 to q.

    Attributes:
        held_out: The mean over the folds, on the rows left out. It can be negative.
        held_out_se: Its standard error across the folds.
        in_sample: The mean over the folds, on the training rows.
        by_fold: [fold, size]: the held-out shares.
        suggested: The size beyond which further picks do not clearly explain more than one
            variable's worth each; with a target, the first size that reaches it held out.
        fold_of_row: The fold of each of the caller's rows, or -1 for a row that was not used.
            It is None when count weights were divided among the folds.
    """

    held_out: np.ndarray
    held_out_se: np.ndarray
    in_sample: np.ndarray
    by_fold: np.ndarray
    suggested: int
    fold_of_row: np.ndarray | None

    @property
    def sizes(self) -> np.ndarray:
        return np.arange(1, self.held_out.size + 1)

    def _view(self) -> View:
        shares = {
            "in_sample": self.in_sample,
            "held_out": self.held_out,
            "standard_error": self.held_out_se,
        }
        return View(
            f"Share explained, by {len(self.by_fold)}-fold cross-validation",
            {"size": self.sizes, **shares},
            {"size": "d", **dict.fromkeys(shares, ".1%")},
            [f"Suggested size: {self.suggested}."],
        )


def _subsets_by_size(job: Job, problem: Problem, runner: Runner) -> list[list[int]]:
    """A size that the constraints rule out takes the first picks of the next size up."""
    request = replace(job.request, target=None)
    nested = request.search == "greedy" and request.constraints.is_plain
    subsets = [solve_resample(problem, request, runner).indices.tolist()]
    for size in range((request.q or 0) - 1, 0, -1):
        picks = subsets[-1][:size]
        if not nested:
            with contextlib.suppress(ConstraintError):
                request.constraints.check(size)
                picks = solve_resample(problem, replace(request, q=size), runner).indices.tolist()
        subsets.append(picks)
    return subsets[::-1]


def _held_out_rows(
    job: Job,
    problem: Problem,
    training: ColumnSet,
    testing: ColumnSet,
    picked: np.ndarray,
    runner: Runner,
) -> tuple[np.ndarray, np.ndarray]:
    """The picks' correlations according to the held-out rows, and which columns can be scored."""
    if job.method.gives_gram(job.columns):
        return np.nan_to_num(
            estimate_rows(testing, job.method, picked, runner)
        ), ~testing.is_constant
    # A fold alone has too many empty cells and too few shared rows, which would bias these
    # estimators toward 0. Jackknife pseudo-values give the fold's part in the whole estimate.
    method = replace(job.method, ordinal=[kind == "ordinal" for kind in problem.kinds or []])
    whole, rest = (estimate_rows(part, method, picked, runner) for part in (job.columns, training))
    rest = np.where(np.isnan(rest), whole, rest)
    lever = job.columns.weights.values.sum() / testing.weights.values.sum()
    return np.nan_to_num(rest + lever * (whole - rest)), ~job.columns.is_constant


def _score_fold(shared: tuple[Job, Folds, int], fold: int) -> np.ndarray:
    """[in sample or held out, size].

    With coefficients b, the error in column j has the variance 1 - 2 b'r_j + b'R b under the
    held-out correlations. That needs no predictions, so it serves latent scales and gaps too.
    """
    job, folds, threads = shared
    runner, importance = Runner(threads), job.request.importance
    training, testing = folds.split(job.columns, fold)
    problem = replace(job, columns=training).problem(runner)
    subsets = _subsets_by_size(job, problem, runner)
    if isinstance(problem.covariance, Blocks):
        return held_out_shares(problem.covariance, subsets, testing, importance)
    picked = np.array(list(dict.fromkeys(j for subset in subsets[::-1] for j in subset)))
    rows, scored = _held_out_rows(job, problem, training, testing, picked, runner)
    place = {j: k for k, j in enumerate(picked.tolist())}
    scored = importance * scored
    if not scored.any():
        raise ValueError("every column is constant in one fold; use fewer folds")
    shares, residual = np.empty((2, len(subsets))), None
    for k, subset in reversed(list(enumerate(subsets))):
        if residual is None or subset != subsets[k + 1][: len(subset)]:
            residual = residual_after(problem.covariance, subset, runner)
        coefficients, own = coefficients_from(residual, subset), rows[[place[j] for j in subset]]
        steps = residual.steps[: sum(j in subset for j in residual.pending), : residual.size]
        shares[0, k] = min((importance * steps**2).sum() / (importance * residual.initial).sum(), 1)
        errors = 1 + (coefficients * (own[:, subset] @ coefficients - 2 * own)).sum(axis=0)
        errors[subset] = 0
        shares[1, k] = min(1 - (scored * errors).sum() / scored.sum(), 1)
    return shares


def _suggest(by_fold: np.ndarray, n_columns: int, target: float | None) -> int:
    if target is not None:
        reached = by_fold.mean(axis=0) >= target
        return int(reached.argmax()) + 1 if reached.any() else reached.size
    # Any variable explains itself, so a pick has to earn more than 1 / p.
    net = by_fold - np.arange(1, by_fold.shape[1] + 1) / n_columns
    shortfall = net[:, [net.mean(axis=0).argmax()]] - net
    error = shortfall.std(axis=0, ddof=1) / np.sqrt(len(by_fold))
    return int((shortfall.mean(axis=0) <= error + 1e-12).argmax()) + 1


def cross_validate(
    data: Any,
    q: int,
    *,
    folds: int = 5,
    groups: Any = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    progress: Progress = None,
    **options: Any,
) -> CrossValidation:
    """Estimate, repair, select and fit on training rows alone, and score the rows left out.

    Args:
        q: The largest size to score.
        groups: One label per row. Rows with the same label, such as one person's visits, stay
            in the same fold.
        executor: A concurrent.futures executor or a Dask client, to run the folds on.
        options: Those of `select`.
    """
    runner = Runner.from_arguments(threads, progress, executor)
    job = plan(data, check_count("q", q), seed=seed, **options)
    usable_request(job.columns.names, ~job.columns.is_constant, job.request)
    folds = check_count("folds", folds, least=2)
    division = make_folds(job.columns, groups, folds, seed)
    outer, inner = share_threads(job, runner)
    shared = job, division, inner
    found = outer.distribute(
        _score_fold, shared, range(folds), folds * seconds_per_run(job), "folds"
    )
    in_sample, by_fold = np.stack(found, axis=1)
    every_row = None
    if division.of_row is not None:
        every_row = np.full(job.columns.kept_rows.size, -1)
        every_row[job.columns.kept_rows] = division.of_row
    constant = [job.columns.names[j] for j in np.flatnonzero(job.columns.is_constant)]
    warn_once([*job.columns.notes, *left_out_note(constant)])
    return CrossValidation(
        held_out=by_fold.mean(axis=0),
        held_out_se=by_fold.std(axis=0, ddof=1) / np.sqrt(folds),
        in_sample=in_sample.mean(axis=0),
        by_fold=by_fold,
        suggested=_suggest(by_fold, job.columns.varying().count, job.request.target),
        fold_of_row=every_row,
    )
