"""The covariance of scores as a source, summed over rows that come in parts."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._data.columns import ColumnSet
from ..._linalg.dense import PRECISION, Dense
from ..._linalg.readings import Readings
from ..._runtime.parallel import Runner
from ..._runtime.passes import Pass, Passes
from ..._scoring.described import Described
from ..._scoring.scales import LINEAR_SCALES
from ..._scoring.scores import check_range
from ..._scoring.summed import prepared
from ..objectives.rounds.among_columns import AmongColumns
from ..objectives.rounds.luck import Luck
from ..objectives.rounds.remainder import Remainder
from ..outcomes import outcome_importance, with_outcomes
from ..request import Request
from .base import history_of
from .noisy import NoisySource


@dataclass(frozen=True, kw_only=True)
class SummedSource(NoisySource):
    # [(covariance, and any luck), column, column]
    sums: np.ndarray
    rates: np.ndarray

    def covariance(self, runner: Runner) -> Dense:
        return Dense(self.sums[0], PRECISION[self.sums.dtype])

    def observed_rates(self) -> np.ndarray:
        return self.rates

    def _telling_rows(self, runner: Runner) -> int:
        return round(self.effective_rows)

    def remainder(
        self, importance: np.ndarray, readings: Readings, expected: int, runner: Runner
    ) -> Remainder:
        luck = Luck(self.sums[1].copy) if readings.chance else None
        return AmongColumns(self.covariance(runner), runner, importance, luck)


def summed_source(
    columns: ColumnSet,
    found: Described,
    request: Request,
    method: str,
    scale: str,
    allows_for_chance: bool,
) -> Passes[SummedSource]:
    """After the first pass. `columns` is the outline, which knows the constant columns."""
    ready = yield from prepared(columns, found, scale, allows_for_chance)
    if scale == "recorded":
        check_range(ready.variances, columns, np.dtype(float))
    outcomes = columns.values_of(np.arange(columns.width, columns.count))
    levels = np.append(found.distributions.levels, [np.unique(x).size for x in outcomes])
    history = history_of(columns, method, None if scale in LINEAR_SCALES else levels)
    history.update(n_rows=found.n_rows, effective_rows=found.effective_rows)
    rates = np.append(1 - found.lacking / found.mass, np.ones(len(outcomes)))
    source = SummedSource(
        **history,
        sums=np.empty(0),
        rates=rates,
        variances=ready.variances,
        allows_for_chance=allows_for_chance,
        as_recorded=ready.as_recorded,
        fitted_terms=max(len(ready.scores.basis), 1),
        roles=columns.roles,
        outcome_importance=outcome_importance(columns, scale) if len(outcomes) else None,
    )
    request = with_outcomes(request, source.variances, source.outcome_importance)
    importance = request.importance if allows_for_chance else None
    sums = yield Pass("covariances", partial(ready.scores.products, importance))
    sums = np.require(sums, requirements="W")
    varies = ready.variances > 0
    sums[:, ~varies] = sums[:, :, ~varies] = 0
    if importance is not None:
        sums[1] /= importance @ sums[0].diagonal() or 1
    return replace(source, sums=sums, variances=sums[0].diagonal().copy())
