"""What greedy searches on a covariance report after each pick."""

import numpy as np

from ..._linalg.covariance import Covariance
from ..._linalg.readings import Readings
from ..._linalg.residual import Residual, conditioning
from ..._runtime.parallel import Runner


class Tally:
    """Turns residual variances into the figures that are reported."""

    def __init__(
        self, initial: np.ndarray, importance: np.ndarray, width: int, readings: Readings
    ) -> None:
        self.picks = 0
        self._importance = importance[:width]
        self._whole = np.einsum("j,j->", self._importance, initial[:width])
        self._is_read_exactly = not readings.stated
        self._is_unknown = np.ones(initial.size, bool)

    def add(self, j: int) -> None:
        """Nothing is left of a pick, unless its readings really will have an error."""
        self.picks += 1
        self._is_unknown[j] = not self._is_read_exactly

    def remaining(self, variances: np.ndarray, rounding: np.ndarray) -> np.ndarray:
        return np.where((variances > rounding) & self._is_unknown, variances, 0.0)

    def share(self, remaining: np.ndarray) -> float:
        """Of the data's columns. The share of outcomes is given apart."""
        left = np.einsum("j,j->", self._importance, remaining[: self._importance.size])
        return float(1 - left / self._whole)


def shares_after(
    covariance: Covariance,
    columns: list[int],
    importance: np.ndarray,
    width: int,
    readings: Readings,
    runner: Runner,
) -> tuple[list[float], np.ndarray]:
    """The share after each of these picks, and what they leave of every column."""
    residual = Residual(covariance, runner)
    tally = Tally(residual.initial, importance, width, readings)
    left = residual.initial
    shares = []
    for j in conditioning(residual, columns, readings):
        tally.add(j)
        left = tally.remaining(residual.variances, residual.rounding)
        shares.append(tally.share(left))
    return shares, left
