"""The rows' scores as a source. Only rows can tell how much of a gain is chance."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._linalg.covariance import Covariance
from ..._linalg.readings import Readings
from ..._runtime.memory import machine_bytes
from ..._runtime.parallel import Runner
from ..._scoring.scores import Scores
from ..objectives.rounds.among_columns import AmongColumns
from ..objectives.rounds.among_rows import AmongRows
from ..objectives.rounds.luck import LuckFromScores
from ..objectives.rounds.remainder import Remainder
from .base import history_of
from .noisy import NoisySource

# Of a matrix that the wide route forms for a while.
_MOST_BYTES = 2**31


@dataclass(frozen=True, kw_only=True)
class ScoreSource(NoisySource):
    scores: Scores

    @classmethod
    def of(cls, scores: Scores, method: str, allows_for_chance: bool = False) -> "ScoreSource":
        return cls(
            scores=scores,
            allows_for_chance=allows_for_chance,
            as_recorded=scores.as_recorded,
            fitted_terms=scores.fitted_terms,
            variances=scores.diagonal(),
            wide=scores.wide,
            **history_of(scores.columns, method, scores.levels),
        )

    def covariance(self, runner: Runner) -> Covariance:
        return self.scores.projected if self.wide else self.scores.dense(runner)

    def for_many_rows(self, runner: Runner) -> Covariance:
        is_affordable = 8 * self.variances.size**2 <= min(_MOST_BYTES, machine_bytes() / 8)
        return self.scores.dense(runner) if is_affordable else self.covariance(runner)

    def observed_rates(self) -> np.ndarray:
        rates = super().observed_rates()
        columns = self.scores.columns
        gappy = columns.only(np.flatnonzero(columns.has_gaps & (self.gaps_as == "mean")))
        for span in gappy.blocks():
            is_seen = ~np.isnan(gappy.block(span))
            rates[gappy.positions[slice(*span)]] = is_seen @ columns.weights.shares
        return rates

    def remainder(
        self, importance: np.ndarray, readings: Readings, expected: int, runner: Runner
    ) -> Remainder:
        scores = self.scores
        row_shares = scores.row_shares(importance, runner) if readings.chance else None
        if self.wide:
            return AmongRows(scores.projected, runner, expected, importance, row_shares)
        if row_shares is None:
            return AmongColumns(scores.dense(runner), runner, importance)
        whole = partial(scores.matrix, runner, row_shares)
        luck = LuckFromScores(whole, scores.projected, row_shares, expected, runner)
        return AmongColumns(scores.dense(runner, np.dtype(float)), runner, importance, luck)

    def _telling_rows(self, runner: Runner) -> int:
        rows = round(self.effective_rows)
        distinct = self.scores.distinct_rows(min(rows, self._varying / 2), runner)
        # Copies of a row add no room. But a few columns simply have few patterns to show.
        return min(rows, distinct) if self._varying > 2 * distinct else rows
