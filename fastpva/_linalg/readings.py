"""How much error there is in the reading of a pick."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Readings:
    """Variances of that error, on the scale of the covariance."""

    # What the user says that future readings will have.
    stated: float = 0.0
    # What stands for the error of a fit to few rows. It keeps picks from using the rows up.
    # It is 30 * (mean variance) / (effective rows).
    chance: float = 0.0
    # How many picks the rows can spare. Figures take that many as read without `chance`.
    spare: float = math.inf

    @property
    def in_search(self) -> float:
        """The manual's lambda."""
        return self.stated + self.chance

    def noise_at(self, earlier: int) -> float:
        """For the figures, of the pick that follows this many."""
        return self.stated if earlier < self.spare else self.in_search


EXACT = Readings()
