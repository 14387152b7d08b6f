"""Fits a predictor, and the copy of it that may leave the process."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.columns import ColumnSet
from .._data.schema import Schema
from .._data.table import is_labelled
from .._lazy import lazy
from .._runtime.parallel import Runner
from .._scoring.scales import KINDS, LevelScale
from .._tolerances import LONGEST_SCALE
from .fitted import PICK_BINS, Fitted
from .gaps import GapModel
from .held_back import Repick
from .model import Model
from .others import Others
from .outcomes import Outcomes
from .people import People
from .predictor import Predictor
from .ranges import Ranges

# Smaller numbers can tell rows apart, but name nobody.
_LEAST_ID = 1000


@dataclass(frozen=True)
class Shared:
    """It rests on five people or more throughout."""

    predictor: Predictor
    # For each column: whether it is kept as its mean or not at all, and the second alone.
    is_withheld: np.ndarray
    is_hidden: np.ndarray
    unused_picks: list[int]
    thin_outcomes: list[Hashable]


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

    @lazy
    def _people(self) -> People:
        return People.of(self._columns)

    @lazy
    def _gaps(self) -> GapModel | None:
        return GapModel.if_needed(self._columns, self.model, self.runner)

    def _ranges(self, model: Model) -> Ranges:
        columns = self._columns
        people = self._people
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
        columns = self._columns
        picks = self.picks
        runner = self.runner
        gaps = self._gaps
        names = type(columns.names)(columns.names[: columns.width])
        fitted = Fitted.of(
            columns, range(len(names)), picks, model, self.importances[0], gaps, runner
        )
        outcomes = None
        if columns.roles.outcome_names:
            outcomes = Outcomes.fit(
                columns, picks, model, self.importances[1], gaps, self.repick, runner
            )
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

    @lazy
    def _any_gap_model(self) -> GapModel:
        """Rows with no gaps need one only for `others`."""
        return self._gaps or GapModel.of(self._columns, self.model, self.runner)

    @lazy
    def others(self) -> Others:
        return Others.fit(self._columns, self.model, self._any_gap_model, self.runner)

    def shared_others(self) -> Others:
        outcomes = self.predictor.outcomes
        is_thin = outcomes.fitted.thin_columns() if outcomes else np.empty(0, bool)
        factors = self._any_gap_model.factors.rows.means.T
        is_own = self._people.are_thin(factors, self._columns.weights.shares)
        is_own[0] = False
        return self.others.shared(np.append(self.shared.is_withheld, is_thin), is_own)

    def _withheld_picks(self, is_thin: np.ndarray) -> dict[int, np.ndarray | None]:
        """A slope on what a few people have is those people's answers."""
        columns = self._columns
        people = self._people
        withheld: dict[int, np.ndarray | None] = {j: None for j in self.picks if is_thin[j]}
        # A spline or a contrast can single out one level.
        for j in self.picks if self.model.curved else ():
            values = columns.values_of(np.array([j]))[0]
            is_coarse = columns.is_nominal(j) or np.unique(values).size <= LONGEST_SCALE + 1
            if is_coarse and j not in withheld and (rare := people.rare_levels(values)).size:
                withheld[j] = rare
        return withheld

    def _may_name_people(self, j: int) -> bool:
        """Of a covariate: it has several classes, or long whole numbers as ids are."""
        if j in self._columns.categories:
            return len(self._columns.categories[j]) > 2
        values = self._columns.values_of(np.array([j]))
        is_long = j in self._columns.origins or bool((np.abs(values) >= _LEAST_ID).any())
        return is_long and not (np.floor(values) < values).any()

    def _common_labels(self, labels: list[Any], codes: np.ndarray) -> list[Any]:
        """A class that a few people have may be someone's name."""
        rare = self._people.rare_levels(codes).astype(int).tolist()
        return [f"(rare class {k + 1})" if k in rare else x for k, x in enumerate(labels)]

    def _shared_outcomes(self, outcomes: Outcomes) -> Outcomes:
        described = []
        first = 0
        for each in outcomes.described:
            if each.width > 1:
                indicators = self._columns.roles.outcomes[:, first : first + each.width]
                labels = self._common_labels(each.categories or [], indicators @ range(each.width))
                each = replace(each, categories=labels)
            described.append(each)
            first += each.width
        return replace(outcomes.shared(), described=described)

    @lazy
    def shared(self) -> Shared:
        columns = self._columns
        predictor = self.predictor
        if withheld := self._withheld_picks(predictor.fitted.thin_columns(whole=True)):
            predictor = self._fit(replace(self.model, withheld=withheld))
        is_hidden = np.zeros(columns.width, bool)
        outcome_columns = {outcome.column for outcome in columns.roles.described}
        for j in np.flatnonzero(columns.roles.set_aside).tolist():
            is_hidden[j] = j not in outcome_columns and self._may_name_people(j)
        categories = {j: labels for j, labels in predictor.categories.items() if not is_hidden[j]}
        for j in filter(columns.is_nominal, categories):
            categories[j] = self._common_labels(categories[j], columns.values_of(np.array([j]))[0])
        of_picks = {k: categories[j] for k, j in enumerate(self.picks) if j in categories}
        shared = replace(
            predictor,
            picks=replace(predictor.picks, categories=of_picks),
            fitted=predictor.fitted.shared(is_hidden),
            categories=categories,
            origins={j: origin for j, origin in predictor.origins.items() if not is_hidden[j]},
            outcomes=predictor.outcomes and self._shared_outcomes(predictor.outcomes),
        )
        is_withheld = predictor.fitted.thin_columns() | is_hidden
        thin_outcomes = predictor.outcomes.thin_names() if predictor.outcomes else []
        return Shared(shared, is_withheld, is_hidden, list(withheld), thin_outcomes)
