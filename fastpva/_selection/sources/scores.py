"""The rows' scores as a source. Only rows can tell how much of a gain is chance."""

from dataclasses import dataclass, replace

import numpy as np

from ..._linalg.covariance import Covariance
from ..._linalg.readings import Readings
from ..._prediction.model import Model
from ..._runtime.memory import machine_bytes
from ..._runtime.parallel import Runner
from ..._scoring.scores import Scores
from ..objectives.rounds.among_columns import AmongColumns
from ..objectives.rounds.among_rows import AmongRows
from ..objectives.rounds.remainder import Remainder
from ..request import Request
from .base import history_of
from .covariance import CovarianceSource

# As a penalty on the slopes, the default's noise is worth this many rows of a typical column. It
# fades as the rows grow, and does not depend on q, so the picks stay nested.
_ROWS_OF_NOISE = 30
# Of a matrix that the wide route forms for a while.
_MOST_BYTES = 2**31


@dataclass(frozen=True, kw_only=True)
class ScoreSource(CovarianceSource):
    scores: Scores
    # Whether each pick is taken as a noisy reading, and gains are discounted for chance.
    allows_for_chance: bool

    @classmethod
    def of(cls, scores: Scores, method: str, allows_for_chance: bool = False) -> "ScoreSource":
        return cls(
            scores=scores,
            allows_for_chance=allows_for_chance,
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
        luck = scores.matrix(runner, row_shares)
        return AmongColumns(scores.dense(runner, np.dtype(float)), runner, importance, luck)

    @property
    def _varying(self) -> int:
        return int(self.varies[: self.width].sum())

    @property
    def _typical_variance(self) -> float:
        """The mean over the columns that vary."""
        return float(self.variances[: self.width].sum() / max(self._varying, 1))

    def _stated_noise(self, request: Request) -> float:
        """The variance, on the scores' scale, of the error that future readings will have."""
        return (request.options["noise"] or 0) ** 2 * self._typical_variance

    def _spare_rows(self, runner: Runner) -> int:
        """Beyond half the free rows, an exact fit owes more to the rows than to the picks."""
        rows = round(self.scores.columns.weights.effective_rows)
        distinct = self.scores.distinct_rows(min(rows, self._varying / 2), runner)
        # Copies of a row add no room. But a few columns simply have few patterns to show.
        if self._varying > 2 * distinct:
            rows = min(rows, distinct)
        return max((rows - self.scores.fitted_terms) // 2, 1)

    def readings(self, request: Request, runner: Runner) -> Readings:
        stated = self._stated_noise(request)
        if not self.allows_for_chance:
            return Readings(stated)
        rows = self.scores.columns.weights.effective_rows
        chance = _ROWS_OF_NOISE * self._typical_variance / rows
        return Readings(stated, chance, self._spare_rows(runner))

    def settled(self, model: Model, request: Request) -> Model:
        noise = self._stated_noise(request)
        return replace(model, noise=noise, as_recorded=self.scores.as_recorded)
