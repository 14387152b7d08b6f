"""Runs a selection from its source to its result."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._linalg.readings import EXACT
from .._runtime.parallel import Runner
from .design import design_of, with_rows
from .job import Job
from .objectives.tally import shares_after
from .picks import Picks, find_picks, rows_used_up, shortfalls
from .request import Request
from .result import Selection
from .sources.base import Source
from .streamed import FitFromStream, StreamedJob
from .training import FitWithRows


def _dropped_share(source: Source, found: Picks) -> float | None:
    importance = found.request.importance.copy()
    importance[found.path.picks] = importance[source.width :] = 0
    whole = np.einsum("j,j->", importance, source.variances)
    left = np.einsum("j,j->", importance, found.path.residual_variance)
    return float(1 - left / whole) if whole else None


def _searched(source: Source, request: Request, runner: Runner) -> tuple[Picks, dict[str, Any]]:
    """The picks, and the fields of a `Selection` that the source settles."""
    found = find_picks(source, request, runner)
    path = found.path
    bundles = request.purchases.bundles if request.purchases else {}
    costs = request.constraints.costs
    return found, dict(
        indices=np.array(path.picks),
        names=[source.names[j] for j in path.picks],
        explained=np.array(path.explained),
        residual_variance=path.residual_variance[: source.width],
        dropped_explained=_dropped_share(source, found),
        columns=source.names[: source.width],
        stopped=path.stopped,
        route="wide" if source.wide else "matrix",
        search=request.options["search"],
        criterion=request.options["criterion"],
        proved_optimal=path.proved_optimal,
        left_out=source.left_out(),
        repair=source.repair,
        method=source.method,
        n_rows=source.n_rows,
        kinds=source.kinds and source.kinds[: source.width],
        flagged=source.flagged,
        notes=(*source.summary(), *shortfalls(path, request), *rows_used_up(path, source)),
        design=design_of(source, request),
        gaps_as=source.gaps_as,
        bundles={label: [source.names[j] for j in own] for label, own in bundles.items()},
        cost=float(costs[path.chosen].sum()) if costs.any() else None,
        expected=None if path.expected is None else path.expected[: source.width],
        below_floor=[source.names[j] for j in path.below_floor],
        # On the wide route it would be as large as the data, and it is quick to make again.
        _kept=None if source.wide else source.subset(path.picks, found.request, runner.threads),
    )


def select_from_source(source: Source, request: Request, runner: Runner) -> Selection:
    return Selection(**_searched(source, request, runner)[1])


def select_from_rows(job: Job, runner: Runner) -> Selection:
    source = job.source(runner)
    model = job.model_for(source)
    found, fields = _searched(source, job.request, runner)
    # The columns are copied only once the search has freed its working space.
    del source
    job = replace(job, columns=job.columns.detached(runner))
    training = FitWithRows(job, model, found, runner.threads)
    roles = job.columns.roles
    fields["notes"] = (*fields["notes"], *training.thin_picks_note())
    fields["design"] = with_rows(fields["design"], job, fields["gaps_as"])
    return Selection(
        **fields,
        outcomes=roles.outcome_names,
        covariates=roles.covariate_names,
        outcome_explained=training.outcome_shares() if roles.outcome_names else None,
        _training=training,
    )


def select_from_stream(streamed: StreamedJob, runner: Runner) -> Selection:
    job, _, source = streamed.stream.run(streamed.source(runner), runner)
    found, fields = _searched(source, job.request, runner)
    fields["design"] = with_rows(fields["design"], job, fields["gaps_as"])
    of_outcomes = None
    if (importance := source.outcome_importance) is not None:
        known = fields["_kept"].covariance, found.path.picks, importance, importance.size
        of_outcomes = np.array(shares_after(*known, EXACT, runner)[0])
    model = job.model_for(source)
    return Selection(
        **fields,
        outcomes=job.columns.roles.outcome_names,
        covariates=job.columns.roles.covariate_names,
        outcome_explained=of_outcomes,
        _training=FitFromStream(job, model, found, runner.threads, streamed, runner.executor),
    )
