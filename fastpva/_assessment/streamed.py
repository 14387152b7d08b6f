"""Cross-validation of rows that come in chunks. All the folds share each pass."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._data.columns import ColumnSet
from .._data.parts import Part
from .._data.streams.stream import BYTES_PER_PAIR, RowsInUse, sampled_columns
from .._data.weights import Weights
from .._prediction.from_sums import shares_from_sums
from .._prediction.model import Model
from .._prediction.shares import suits_sums
from .._prediction.sums import Shares
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._runtime.passes import Passes, once, seen_through, together
from .._scoring.described import FIRST_PASS, Described
from .._scoring.neighbours import cut_into_blocks, reach_of
from .._selection.job import Job
from .._selection.streamed import StreamedJob
from .scoring import FoldScoring, Scored, Subsets, fold_shares, subsets_by_size


@dataclass(frozen=True)
class _Picked:
    subsets: Subsets
    model: Model
    training: RowsInUse
    found: Described


def _reach(job: Job, middle: ColumnSet) -> int | None:
    options = job.request.options
    return reach_of(middle, options["blocks"], job.columns.n_rows // options["folds"])


def in_streamed_blocks(streamed: StreamedJob, runner: Runner) -> StreamedJob:
    """After a pass, which tells the constant columns and whether neighbouring rows are alike."""
    job = streamed.job
    options = job.request.options
    passes = [FIRST_PASS]
    if options["blocks"] is not False and job.columns.groups is None:
        passes.append(streamed.on_middle_rows(_reach))
    both = seen_through(streamed.rows, together([*map(once, passes)]))
    found, *reach = streamed.stream.run(both, runner)
    columns = found.columns_from(job.columns)
    if reach and reach[0] is not None:
        columns = cut_into_blocks(columns, reach[0], options["folds"], is_even=True)
    return replace(streamed, job=replace(job, columns=columns))


def _picked(streamed: StreamedJob, how: FoldScoring, fold: int, runner: Runner) -> Passes[_Picked]:
    columns = streamed.job.columns
    rows, counts = how.folds.training_rows(columns.weights, fold)
    training = RowsInUse.of(
        np.flatnonzero(columns.kept_rows)[rows], columns.weights.take(rows, counts)
    )
    is_by_row = bool(columns.roles.outcomes.size or columns.roles.covariates.size)
    is_by_row |= columns.groups is not None and streamed.job.request.counts_freedom
    outline = columns.with_rows(rows, counts) if is_by_row else columns
    del rows, counts
    own = replace(
        streamed, job=replace(streamed.job, columns=outline), rows=training, is_by_row=is_by_row
    )
    job, found, source = yield from own.source(runner)
    return _Picked(
        subsets_by_size(job, source, runner, True), job.model_for(source), training, found
    )


def _held_out(streamed: StreamedJob, how: FoldScoring, fold: int) -> list[RowsInUse]:
    """For each group."""
    columns = streamed.job.columns
    places = np.flatnonzero(columns.kept_rows)[how.folds.held_rows(fold)]
    weights = how.folds.held_weights(columns.weights, fold)
    labels, count = how.held_groups(fold) or (np.zeros(places.size), 1)
    members = (labels == group for group in range(count))
    return [RowsInUse.of(places[x], Weights(weights.values[x], weights.counts[x])) for x in members]


def _on_sample(
    job: Job,
    how: FoldScoring,
    picks: list[tuple[list[list[int]], Model]],
    threads: int,
    sample: Part,
) -> tuple[list[list[Shares]], int]:
    columns = sampled_columns(job.columns, True, sample)
    folds = how.folds.among(sample.rows)
    found = []
    for fold, (subsets, model) in enumerate(picks):
        if not folds.held_rows(fold).size:
            raise ValueError("a fold has none of the sampled rows; use fewer folds")
        training, testing = folds.split(columns, fold)
        held = None
        if how.groups is not None:
            held = how.groups[sample.rows[folds.held_rows(fold)]], how.groups.max() + 1
        own = replace(job, columns=training)
        found.append(fold_shares(own, testing, subsets, model, held, Runner(threads)))
    return found, columns.n_rows


def score_streamed_folds(
    streamed: StreamedJob, how: FoldScoring, runner: Runner
) -> tuple[Scored, int | None]:
    """With the size of the sample, if the shares are not from every row."""
    job = streamed.job
    folds = range(how.folds.count)
    advice = "Use fewer folds, or fewer columns."
    room = BYTES_PER_PAIR * len(folds) * job.columns.count**2
    require_memory(room, "summing each fold's products", advice)
    picked = streamed.stream.run(
        together([_picked(streamed, how, k, runner) for k in folds]), runner
    )
    needed = [own.subsets.needed for own in picked]
    if job.columns.varying().complete and suits_sums(job.columns, picked[0].model):
        scale = job.model.scale
        jobs = [
            shares_from_sums(
                own.found.distributions.maps(scale),
                own.subsets.by_size,
                scale,
                job.request.importance,
                own.training,
                _held_out(streamed, how, fold),
            )
            for fold, own in enumerate(picked)
        ]
        shares = streamed.stream.run(together(jobs), runner)
        return Scored.of([[each] for each in shares], needed), None
    picks = [(own.subsets.by_size, own.model) for own in picked]
    found, rows = streamed.on_sample(partial(_on_sample, job, how, picks, runner.threads), runner)
    return Scored.of(found, needed), rows if rows < job.columns.n_rows else None
