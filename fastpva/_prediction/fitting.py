"""Fits a predictor, and the copy of it that may leave the process."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._data.schema import Schema
from .._data.table import is_labelled
from .._kernels.crowds import MOST_ANSWERS
from .._lazy import lazy
from .._runtime.parallel import Runner
from .._scoring.scales import KINDS, LevelScale
from .fitted import PICK_BINS, Fitted
from .held_back import Repick
from .model import Model
from .outcomes import Outcomes
from .people import People
from .predictor import Predictor
from .ranges import Ranges


@dataclass(frozen=True)
class Shared:
    """It rests on five people or more throughout."""

    predictor: Predictor
    # For each column: whether it is kept as its mean or not at all, and the second alone.
    is_withheld: np.ndarray
    is_hidden: np.ndarray
    unused_picks: list[int]


@dataclass(frozen=True)
class Fitting:
    with_covariates: ColumnSet
    picks: list[int]
    model: Model
    # For the columns, and for the outcomes.
    importances: tuple[np.ndarray, np.ndarray]
    repick: Repick
    runner: Runner

    @lazy
    def _columns(self) -> ColumnSet:
        """A predictor needs only the picks, so it does without covariates."""
        roles = self.with_covariates.roles
        plain = replace(roles, covariates=roles.covariates[:, :0])
        return replace(self.with_covariates, roles=plain)

    def _ranges(self, model: Model) -> Ranges:
        columns, people = self._columns, People.of(self._columns)
        values = model.usable_values(columns, self.picks)
        levels = LevelScale(values, columns.weights.values, KINDS["expected normal"])
        is_coded = np.array([j in columns.categories for j in self.picks])
        ends = people.grid(levels, is_coded, PICK_BINS).to_scores.ends
        # Categories are checked by their labels.
        ends[is_coded | (ends[:, 0] == ends[:, 1])] = np.nan
        beyond = ((values < ends[:, :1]) | (values > ends[:, 1:])) @ columns.weights.counts
        rows = float(columns.weights.counts.sum())
        return Ranges(ends, beyond, rows, rows / float(people.copies.sum()))

    def _fit(self, model: Model) -> Predictor:
        columns, picks, runner = self._columns, self.picks, self.runner
        names = type(columns.names)(columns.names[: columns.width])
        fitted = Fitted.of(columns, range(len(names)), picks, model, self.importances[0], runner)
        outcomes = None
        if columns.roles.outcome_names:
            outcomes = Outcomes.fit(columns, picks, model, self.importances[1], self.repick, runner)
        schema = Schema(
            "data",
            [columns.names[j] for j in picks],
            {k: columns.categories[j] for k, j in enumerate(picks) if j in columns.categories},
            is_labelled(columns.names),
            picks,
            len(names),
            {k: columns.origins[j] for k, j in enumerate(picks) if j in columns.origins},
            columns.layer,
        )
        known = names, columns.categories, columns.origins
        return Predictor(schema, self._ranges(model), fitted, *known, outcomes, bool(model.noise))

    @lazy
    def predictor(self) -> Predictor:
        return self._fit(self.model)

    def _withheld_picks(self, is_thin: np.ndarray) -> dict[int, np.ndarray | None]:
        """A slope on what a few people have is those people's answers."""
        columns, people = self._columns, People.of(self._columns)
        withheld: dict[int, np.ndarray | None] = {j: None for j in self.picks if is_thin[j]}
        # A spline or a contrast can single out one level.
        for j in self.picks if self.model.curved else ():
            values = columns.values_of(np.array([j]))[0]
            is_coarse = columns.is_nominal(j) or np.unique(values).size <= MOST_ANSWERS + 1
            if is_coarse and j not in withheld and (rare := people.rare_levels(values)).size:
                withheld[j] = rare
        return withheld

    @lazy
    def shared(self) -> Shared:
        columns, predictor = self._columns, self.predictor
        is_thin = predictor.fitted.thin_columns(whole=True)
        if withheld := self._withheld_picks(is_thin):
            predictor = self._fit(replace(self.model, withheld=withheld))
        # The classes of a covariate may be people, and so may those that each have only a few.
        is_hidden = is_thin | columns.roles.set_aside
        is_hidden &= [columns.is_nominal(j) for j in range(columns.width)]
        for outcome in columns.roles.described:
            if outcome.column is not None:
                is_hidden[outcome.column] = False
        is_hidden[self.picks] = False
        shared = replace(
            predictor,
            fitted=predictor.fitted.shared(is_hidden),
            categories={j: x for j, x in predictor.categories.items() if not is_hidden[j]},
            outcomes=predictor.outcomes and predictor.outcomes.shared(),
        )
        is_withheld = predictor.fitted.thin_columns() | is_hidden
        return Shared(shared, is_withheld, is_hidden, list(withheld))
