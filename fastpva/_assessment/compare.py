"""The picks of several methods, side by side."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Unpack, get_args

import numpy as np

from .._declared import check_truth, documented, read_options
from .._errors import TooLittleDataError, check_choice, warn_once
from .._options import CompareOptions, CorrelationMethod, Method, Options
from .._runtime.parallel import Runner
from .._scoring.neighbours import blocks_note
from .._selection.job import Job
from .._selection.methods import SELECTION_METHODS
from .._selection.methods.base import DEFAULT_MODEL, SCALE_NAMES, after_covariates
from .._selection.result import Selection
from .._selection.run import select_from_rows
from .._tabular import Tabular, View
from .._types import TableLike
from .folds import make_folds
from .held_out import (
    dropped_share,
    dropped_words,
    in_new_rows,
    new_rows_of,
    pooled,
    standard_error,
)
from .scoring import FoldScoring, score_folds


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """Selections from the same data.

    Attributes
    ----------
    selections : dict
        The `Selection` of each method, by name.
    overlap : ndarray
        The number of picks that each two methods share, in the order of `methods`.
    common : list
        The variables that every method picks.
    held_out : dict
        By method, the share that its picks predict in held-out rows. All are on the default
        method's scale, so they can be compared. It is empty without `held_out`.
    held_out_se : dict
        Their standard errors.
    dropped_held_out : dict
        The same shares for each method's dropped columns alone.
    block_rows : int or None
        If blocks of neighbouring rows were held out together, about how many rows each has.
    outcome_held_out : dict
        By method, the held-out share of the outcomes, if any were given.
    new_rows : str or None
        As in `CrossValidation`.
    """

    selections: dict[str, Selection]
    overlap: np.ndarray
    common: list[Hashable]
    held_out: dict[str, float]
    held_out_se: dict[str, float]
    outcome_held_out: dict[str, float]
    dropped_held_out: dict[str, float]
    block_rows: int | None
    new_rows: str | None

    @property
    def methods(self) -> list[str]:
        """The methods that were compared, in order."""
        return list(self.selections)

    def _view(self) -> View:
        size = max(len(each.names) for each in self.selections.values())
        picks = {
            method: each.names + [""] * (size - len(each.names))
            for method, each in self.selections.items()
        }
        pairs = [
            f"{method} shares "
            + ", ".join(
                f"{self.overlap[i, j]} with {other}" for j, other in enumerate(picks) if j > i
            )
            for i, method in enumerate(self.methods[:-1])
        ]
        shares = [
            f"{method}: {share:.1%} (standard error {self.held_out_se[method]:.1%})"
            + dropped_words(self.dropped_held_out[method])
            + (
                f"; of the outcomes, {self.outcome_held_out[method]:.1%}"
                if self.outcome_held_out
                else ""
            )
            for method, share in self.held_out.items()
        ]
        adjusted = after_covariates(next(iter(self.selections.values())).covariates)
        if shares:
            scale = SCALE_NAMES[DEFAULT_MODEL.scale]
            asked = f"{scale}{adjusted}{in_new_rows(self.new_rows)}"
            shares.insert(0, f"Predicted in held-out rows, of {asked}:")
        return View(
            f"The picks of each method; all agree on {len(self.common)}",
            {"pick": range(1, size + 1), **picks},
            {"pick": "d"},
            [*pairs, *shares, *blocks_note(self.block_rows, "held out")],
        )


@documented
def compare_methods(
    data: TableLike,
    q: int,
    *,
    methods: Sequence[Method] = ("predictive", *get_args(CorrelationMethod)),
    held_out: bool = True,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Select with several methods, and score them all on the same held-out rows and scale.

    Parameters
    ----------
    {data}
    q : int
        How many columns to pick.
    methods : sequence of str, optional
        By default, the predictive method and every correlation. With missing="impute", they
        all see the same imputation.
    held_out : bool, default True
        Whether to cross-validate, which takes several times as long as selecting.
    {options}

    Returns
    -------
    Comparison
        The picks side by side, their overlap, and each method's held-out share.

    Examples
    --------
    >>> import fastpva, numpy as np
    >>> data = np.random.default_rng(0).normal(size=(100, 5)).cumsum(axis=1)
    >>> list(fastpva.compare_methods(data, 2, methods=["predictive", "pearson"]).held_out)
    ['predictive', 'pearson']
    """
    if "method" in options:
        raise TypeError("compare_methods takes a list of methods, as methods=")
    if isinstance(methods, str) or not len(methods):
        raise ValueError(f"methods must be a list of one or more names, not {methods!r}")
    checked: Options = read_options("compare_methods", CompareOptions, options, Options)
    runner = Runner.of(checked)
    job = Job.of(data, q, checked)
    for name in methods:
        check_choice("methods", name, SELECTION_METHODS)
    jobs = {name: replace(job, method=SELECTION_METHODS[name]) for name in methods}
    selections: dict[str, Selection] = {
        name: select_from_rows(each, runner) for name, each in jobs.items()
    }
    by_fold = dict[str, np.ndarray]()
    of_outcomes = dict[str, float]()
    unscored = []
    dropped = dict[str, float]()
    columns = job.columns
    if check_truth("held_out", held_out):
        columns = job.in_blocks().columns
        try:
            division = make_folds(columns, checked)
        except TooLittleDataError as error:
            unscored = [f"No held-out shares: {error}."]
        else:
            for name, each in jobs.items():
                model = replace(each.model, scale=DEFAULT_MODEL.scale)
                how = FoldScoring(division, model, every_size=False)
                found = score_folds(replace(each, columns=columns), how, runner).by_role
                dropped[name] = float(dropped_share(found[0])[0])
                by_fold[name], *rest = (pooled(folds)[:, 0] for folds in found)
                if rest:
                    of_outcomes[name] = float(rest[0].mean())
    first, *_ = everything = list(selections.values())
    picks = [set(each.names) for each in everything]
    shared_notes = [note for note in first.notes if all(note in each.notes for each in everything)]
    own_notes = [
        f"With {name}: {note}"
        for name, each in selections.items()
        for note in each.notes
        if note not in shared_notes
    ]
    warn_once(shared_notes + own_notes + unscored)
    return Comparison(
        selections,
        np.array([[len(one & other) for other in picks] for one in picks]),
        [name for name in first.names if all(name in each for each in picks)],
        {name: float(shares.mean()) for name, shares in by_fold.items()},
        {name: float(standard_error(shares)) for name, shares in by_fold.items()},
        of_outcomes,
        dropped,
        columns.block_rows if by_fold else None,
        new_rows_of(job),
    )
