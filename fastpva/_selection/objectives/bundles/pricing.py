"""What some purchases leave of a covariance."""

from dataclasses import dataclass

import numpy as np

from ...._linalg.covariance import Covariance
from ...._linalg.readings import Readings
from ...._linalg.residual import Residual, residual_after
from ...._runtime.parallel import Runner, spans
from ...purchases import Purchases
from .blocks import among, traces, whiteners

_HELD_VALUES = 2**22


@dataclass(frozen=True)
class Pricing:
    """`Bought` documents its methods."""

    covariance: Covariance
    purchases: Purchases
    importance: np.ndarray
    readings: Readings

    def _residual(self, picks: list[int], runner: Runner) -> Residual:
        return residual_after(self.covariance, self.purchases.columns(picks), runner, self.readings)

    def left_by(self, picks: list[int], runner: Runner) -> tuple[float, float]:
        residual = self._residual(picks, runner)
        return float(self.importance @ residual.remaining()), residual.freedom

    def left_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray:
        residual = self._residual(picks, runner)
        importance = self.importance
        out = np.empty((2, self.purchases.sizes.size))
        out.T[:] = importance @ residual.remaining(), residual.freedom
        for own, members in self.purchases.by_size(which):
            size = members.shape[1]
            noise = self.readings.noise_at(len(residual.pending) + size - 1)
            for start, stop in spans(own.size, _HELD_VALUES // (size * residual.size)):
                some = members[start:stop]
                rows = residual.rows(some.ravel()).reshape(*some.shape, -1)
                blocks = among(rows, some)
                whitening = whiteners(blocks, residual.initial[some], noise)
                norms = (rows * importance) @ rows.transpose(0, 2, 1)
                out[0, own[start:stop]] -= traces(whitening, norms)
                out[1, own[start:stop]] += traces(whitening, blocks)
        return out[:, which]
