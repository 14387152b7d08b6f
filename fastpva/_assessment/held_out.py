"""The share predicted in rows that played no part in the selection."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack, cast

import numpy as np

from .._data.annotations import with_annotations
from .._data.streams.stream import Stream
from .._declared import documented, read_options
from .._errors import (
    OptionTypeError,
    TooLittleDataError,
    check_count,
    counted,
    warn_once,
)
from .._options import CrossValidateOptions, Options
from .._prediction.sums import Shares
from .._runtime.parallel import Runner
from .._scoring.neighbours import blocks_note
from .._selection.constraints import ConstraintError
from .._selection.job import Job
from .._selection.picks import usable_request
from .._selection.result import Selection
from .._selection.sources.base import left_out_note
from .._selection.streamed import FitFromStream, StreamedJob, opened_for_selection
from .._tabular import Tabular, View
from .._tolerances import EMPTY_TOTAL
from .._types import Rows
from .folds import Folds, make_folds
from .resampling import job_behind, read_by
from .scoring import FoldScoring, Scored, score_folds
from .streamed import in_streamed_blocks, score_streamed_folds

# Half the last digit of a printed share. Shrunk slopes add that little, quite steadily, by chance.
_TOO_SMALL = 0.0005
# The answers to the two questions about gaps are both shown once they are this far apart.
_LEAST_DIFFERENCE = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Tabular):
    """Shares of variance that the picks predict, with one value for each size from 1 to q.

    Attributes
    ----------
    held_out : ndarray
        On the rows left out, with the sums of squares pooled over the folds. It can be negative.
    held_out_se : ndarray
        Its standard error across the folds.
    dropped_held_out : ndarray
        The same share for the dropped columns alone. It is NaN at a size that drops none.
    new_rows : str or None
        Which question the shares answer, if the data have gaps. "with the same gaps" takes new rows
        to lack what these rows lack. "that answer every pick" is what ``missing="planned"`` asks.
    planned_held_out : ndarray or None
        With the first of those, the held-out share that the same picks have under the second.
    in_sample : ndarray
        The mean over the folds, for the same regressions on their training rows.
    by_fold : ndarray
        [fold, size]: the held-out shares.
    suggested : int
        The size beyond which further picks do not clearly predict more than their own variance;
        with a target, the first size that reaches it held out; with a floor, the most that a fold
        needed. If it is the largest size that was scored, the best size may be larger.
    fold_of_row : ndarray or None
        The fold of each of the caller's rows, or -1 for a row that was not used. It is None when
        counts were divided among the folds.
    share_of : str
        What the shares are shares of.
    grouped : bool
        Whether groups of rows were kept together.
    block_rows : int or None
        If blocks of neighbouring rows were held out together, about how many rows each has.
    outcome_held_out, outcome_held_out_se, outcome_in_sample : ndarray or None
        The same for the outcomes, if any were given.
    by_group : dict
        For each label in `by`, the held-out shares within its rows, pooled over the folds.
    outcome_by_group : dict
        The same for the outcomes.
    sampled_rows : int or None
        If rows came in chunks, and the regressions used only a sample of them, its size.
    fingerprint : str
        As in `Selection`.
    """

    held_out: np.ndarray
    held_out_se: np.ndarray
    dropped_held_out: np.ndarray
    in_sample: np.ndarray
    by_fold: np.ndarray
    suggested: int
    fold_of_row: np.ndarray | None
    share_of: str
    fingerprint: str
    # Whether a size beyond the largest could be suggested.
    _may_be_larger: bool
    # Whether a target or a floor decided the suggested size.
    _has_aim: bool
    new_rows: str | None = None
    planned_held_out: np.ndarray | None = None
    grouped: bool = False
    block_rows: int | None = None
    sampled_rows: int | None = None
    outcome_held_out: np.ndarray | None = None
    outcome_held_out_se: np.ndarray | None = None
    outcome_in_sample: np.ndarray | None = None
    by_group: dict[Hashable, np.ndarray] = field(default_factory=dict)
    outcome_by_group: dict[Hashable, np.ndarray] = field(default_factory=dict)

    @property
    def sizes(self) -> np.ndarray:
        """The numbers of picks that were scored: 1, 2, and so on."""
        return np.arange(1, self.held_out.size + 1)

    def in_words(self, size: int | None = None) -> str:
        """The held-out share, by default of the largest size, to follow "the picks predict"."""
        last = (size or self.held_out.size) - 1
        return (
            f"{self.held_out[last]:.1%} (standard error {self.held_out_se[last]:.1%}) of "
            f"{self.share_of}{in_new_rows(self.new_rows)}, their own included"
            f"{dropped_words(self.dropped_held_out[last])}"
        )

    @property
    def _planned_if_different(self) -> np.ndarray | None:
        planned = self.planned_held_out
        is_same = planned is None or abs(planned[-1] - self.held_out[-1]) < _LEAST_DIFFERENCE
        return None if is_same else planned

    @property
    def notes(self) -> list[str]:
        """What a reader of the shares should know about the rows, a sentence each."""
        notes = blocks_note(self.block_rows, "held out")
        if self.sampled_rows:
            notes.append(
                f"The picks are from all the training rows. Their regressions are fitted and "
                f"scored on {self.sampled_rows:,} evenly spaced rows."
            )
        if (planned := self._planned_if_different) is not None:
            notes.append(
                f"If new rows answer every pick, and every column counts in every row, the same "
                f"{counted(planned.size, 'pick')} should predict {planned[-1]:.1%}. To pick for "
                "that, say that the gaps are planned."
            )
        return notes

    def _view(self) -> View:
        shares = {
            "in_sample": self.in_sample,
            "held_out": self.held_out,
            "standard_error": self.held_out_se,
            "dropped_held_out": self.dropped_held_out,
        }
        if (planned := self._planned_if_different) is not None:
            shares["planned_held_out"] = planned
        if self.outcome_in_sample is not None and self.outcome_held_out is not None:
            shares["outcomes_in_sample"] = self.outcome_in_sample
            shares["outcomes_held_out"] = self.outcome_held_out
        shares |= {f"held out: {label}": each for label, each in self.by_group.items()}
        return View(
            f"Share predicted, by {len(self.by_fold)}-fold cross-validation",
            {"size": self.sizes, **shares},
            {"size": "d", **dict.fromkeys(shares, ".1%")},
            [
                f"Shares are of {self.share_of}{in_new_rows(self.new_rows)}.",
                "The picks count as predicted, except in the share of the dropped columns.",
                *self.notes,
                self._suggestion(),
            ],
        )

    def _suggestion(self) -> str:
        if self._may_be_larger:
            return f"The best size may be larger than {self.suggested}, the largest scored."
        if self._has_aim or self.suggested == self.held_out.size:
            return f"Suggested size: {self.suggested}."
        return f"Suggested size: {self.suggested}. Further picks add little but their own variance."


def _within_groups(folds: tuple[Shares, ...], labels: list[Hashable]) -> dict[Hashable, np.ndarray]:
    """NaN for a group that has nothing to predict."""
    errors, totals = (
        np.sum([getattr(each, name) for each in folds], axis=0) for name in ("errors", "totals")
    )
    shares = 1 - errors / np.where(totals > 0, totals, np.nan)
    return dict(zip(labels, shares.T, strict=False))


def pooled(folds: Sequence[Shares], less_own: bool = False) -> np.ndarray:
    """[fold, size]: values whose mean is 1 - SSE / SST over all folds, and which give its error.

    The mean of the folds' own ratios would be ruled by a fold with no cases of a rare column.
    """
    totals = np.array([each.totals.sum(axis=1) for each in folds])
    lost = np.array([(each.errors + less_own * each.own_totals).sum(axis=1) for each in folds])
    if not (mean := totals.mean(axis=0)).all():
        raise TooLittleDataError(
            "nothing that counts varies in both the training and the held-out rows"
        )
    ratio = lost.mean(axis=0) / mean
    return 1 - ratio - (lost - ratio * totals) / mean


def dropped_share(folds: Sequence[Shares]) -> np.ndarray:
    """For each size. Each fold drops the columns that its own picks leave."""
    errors = sum((each.errors - each.own_errors).sum(axis=1) for each in folds)
    totals = sum((each.totals - each.own_totals).sum(axis=1) for each in folds)
    whole = sum(each.totals.sum(axis=1) for each in folds)
    return 1 - errors / np.where(totals > EMPTY_TOTAL * whole, totals, np.nan)


def new_rows_of(job: Job) -> str | None:
    """Which question about gaps the held-out shares answer."""
    if job.columns.varying().complete:
        return None
    return "that answer every pick" if job.is_planned else "with the same gaps"


def in_new_rows(new_rows: str | None) -> str:
    return f", in new rows {new_rows}" if new_rows else ""


def _planned_share(folds: Sequence[Shares]) -> np.ndarray | None:
    """A fold whose training rows have no gaps has only one answer."""
    if not any(each.planned for each in folds):
        return None
    return pooled([each.planned or each for each in folds]).mean(axis=0)


def dropped_words(share: float) -> str:
    """To follow a share of all the columns."""
    return "" if np.isnan(share) else f", and {share:.1%} for the dropped columns alone"


def standard_error(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def _suggest(folds: Sequence[Shares], target: float | None) -> int:
    if target is not None:
        reached = pooled(folds).mean(axis=0) >= target
        return int(reached.argmax()) + 1 if reached.any() else reached.size
    # Any variable predicts itself, so a pick has to earn more than its own variance.
    net = pooled(folds, less_own=True)
    shortfall = net[:, [net.mean(axis=0).argmax()]] - net
    return int((shortfall.mean(axis=0) <= standard_error(shortfall) + _TOO_SMALL).argmax()) + 1


@documented
def cross_validate(
    data: Rows | Selection, q: int | None = None, **options: Unpack[CrossValidateOptions]
) -> CrossValidation:
    """Select and fit on training rows alone, and score predictions of the rows left out.

    Parameters
    ----------
    {data}
    {chunks}
        A `Selection` stands for the call that made it, with its data and options.
    q : int
        The largest size to score. For a `Selection` it is by default that selection's own.
    {options}

    Returns
    -------
    CrossValidation
        The share predicted for each size from 1 to `q`, and a suggested size.

    Examples
    --------
    >>> import fastpva, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> traits = rng.normal(size=(300, 2))
    >>> items = traits.repeat(5, axis=1) + 0.3 * rng.normal(size=(300, 10))
    >>> fastpva.cross_validate(items, 4).suggested
    2
    """
    checked: Options = read_options("cross_validate", CrossValidateOptions, options, Options)
    runner = Runner.of(checked)
    if isinstance(data, Selection):
        job = _job_up_to(data, q, {name: checked.get(name) for name in options})
        checked["seed"] = job.request.options["seed"]
        if not isinstance(data._training, FitFromStream):
            return _of_rows(job, checked, runner)
        known = data._training.streamed
        given = cast(Options, {**known.options, **{name: checked.get(name) for name in options}})
        if data.cost is not None:
            given["budget"] = job.request.constraints.budget
        runner = replace(runner, executor=runner.executor or data._training.executor)
        return _of_stream(known.stream, job.request.q, given, runner)[0]
    if q is None:
        raise OptionTypeError(
            "q", "is needed. Where a budget, a floor or a target decides it, pass the Selection"
        )
    data, checked = opened_for_selection(data, checked, runner)
    if isinstance(data, Stream):
        result, job = _of_stream(data, check_count("q", q), checked, runner)
    else:
        checked = cast(Options, with_annotations(checked, data))
        job = Job.of(data, check_count("q", q), checked)
        result = _of_rows(job, checked, runner)
    constant = job.columns.left_out(~job.columns.is_constant)
    warn_once([*job.columns.notes, *left_out_note(constant)])
    return result


def _job_up_to(selection: Selection, q: int | None, given: Mapping[str, Any]) -> Job:
    """The call that made a selection, by default up to the size that it reached.

    For a floor, a fold could spend far more than the selection did, so it is held to that cost.
    """
    job = job_behind(selection, given)
    reached = len(selection.purchases)
    size = reached if q is None else check_count("q", q, most=reached)
    constraints = job.request.constraints
    if job.request.floors is not None and selection.cost is not None:
        constraints = replace(constraints, budget=selection.cost)
    return replace(job, request=replace(job.request, q=size, constraints=constraints))


def _of_rows(job: Job, checked: Options, runner: Runner) -> CrossValidation:
    usable_request(job.columns.names, ~job.columns.is_constant, job.request)
    job = job.in_blocks()
    labels, groups = read_by(checked["by"], job.columns)
    how = FoldScoring(make_folds(job.columns, checked), groups=groups)
    return _result(job, how.folds, labels, score_folds(job, how, runner), job.fingerprint())


def _of_stream(
    stream: Stream, q: int | None, checked: Options, runner: Runner
) -> tuple[CrossValidation, Job]:
    """With the job, which knows the constant columns."""
    streamed = in_streamed_blocks(StreamedJob.of(stream, q, checked, True, runner), runner)
    job = streamed.job
    usable_request(job.columns.names, ~job.columns.is_constant, job.request)
    labels, groups = read_by(checked["by"], job.columns)
    how = FoldScoring(make_folds(job.columns, checked), groups=groups)
    scored, sampled = score_streamed_folds(streamed, how, runner)
    result = _result(job, how.folds, labels, scored, streamed.fingerprint())
    return replace(result, sampled_rows=sampled), job


def _can_have(job: Job, size: int) -> bool:
    candidates = job.request.candidates(~job.columns.is_constant)
    try:
        replace(job.request.constraints, eligible=candidates).check(size)
    except ConstraintError:
        return False
    return True


def _result(
    job: Job,
    division: Folds,
    labels: list[Hashable],
    scored: Scored,
    fingerprint: str,
) -> CrossValidation:
    found, *of_outcomes = scored.by_role
    shares = pooled(found)
    every_row = None
    if division.of_row is not None:
        every_row = np.full(job.columns.kept_rows.size, -1)
        every_row[job.columns.kept_rows] = division.of_row
    target = job.request.target
    has_floor = job.request.floors is not None
    suggested = scored.needed if has_floor else _suggest(found, target)
    is_reached = has_floor or (target is not None and shares.mean(axis=0)[-1] >= target)
    has_more = _can_have(job, suggested + 1)
    result = CrossValidation(
        held_out=shares.mean(axis=0),
        held_out_se=standard_error(shares),
        in_sample=np.mean([each.in_sample for each in found], axis=0),
        by_fold=np.array([each.held_out for each in found]),
        dropped_held_out=dropped_share(found),
        suggested=suggested,
        _may_be_larger=bool(suggested == shares.shape[1] and has_more and not is_reached),
        _has_aim=has_floor or target is not None,
        fingerprint=fingerprint,
        fold_of_row=every_row,
        share_of=job.predicted_share_of,
        new_rows=new_rows_of(job),
        planned_held_out=_planned_share(found),
        grouped=job.columns.groups is not None and job.columns.block_rows is None,
        block_rows=job.columns.block_rows,
        by_group=_within_groups(found, labels),
    )
    for folds in of_outcomes:
        shares = pooled(folds)
        result = replace(
            result,
            outcome_held_out=shares.mean(axis=0),
            outcome_held_out_se=standard_error(shares),
            outcome_in_sample=np.mean([each.in_sample for each in folds], axis=0),
            outcome_by_group=_within_groups(folds, labels),
        )
    return result
