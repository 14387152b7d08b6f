"""What an objective on a covariance may ask of its source."""

from typing import Protocol

import numpy as np

from ..._linalg.covariance import Covariance
from ..._linalg.readings import Readings
from ..._runtime.parallel import Runner
from .rounds.remainder import Remainder


class Readable(Protocol):
    @property
    def width(self) -> int:
        """The number of the data's columns. Outcomes follow them."""

    @property
    def unchecked(self) -> bool:
        """Whether the covariance may yet prove to be indefinite."""

    def covariance(self, runner: Runner) -> Covariance: ...

    def remainder(
        self, importance: np.ndarray, readings: Readings, expected: int, runner: Runner
    ) -> Remainder:
        """For a greedy search on the trace, with room for the `expected` number of picks."""
