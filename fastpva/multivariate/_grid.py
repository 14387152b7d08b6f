"""The points at which curves were measured, and the penalty on a curve's roughness there."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._errors import OptionValueError
from .._lazy import lazy
from .._linalg.gram import require_square
from .._tolerances import WRITTEN_ROUNDING
from ._whitening import Penalty


def _are_rising(points: np.ndarray) -> bool:
    return bool(np.isfinite(points).all() and (np.diff(points) > 0).all())


def _from_labels(names: list[Hashable]) -> np.ndarray:
    """Labels that are numbers, or text that spells them, and rise or fall. Else the positions."""
    try:
        points = np.array([*map(str, names)]).astype(float)
    except ValueError:
        return np.arange(float(len(names)))
    return points if _are_rising(points) or _are_rising(-points) else np.arange(float(len(names)))


@dataclass(frozen=True)
class Grid:
    points: np.ndarray

    @classmethod
    def of(cls, given: Any, names: list[Hashable]) -> "Grid":
        if len(names) < 3:
            raise ValueError(f"curves need at least 3 points, one in each column, not {len(names)}")
        if given is None:
            return cls(_from_labels(names))
        try:
            points = np.array(given, float)
        except (TypeError, ValueError):
            raise OptionValueError("grid", "must be numbers") from None
        if points.shape != (len(names),) or not (_are_rising(points) or _are_rising(-points)):
            raise OptionValueError("grid", f"must be {len(names)} numbers that rise, or that fall")
        return cls(points)

    @lazy
    def steps(self) -> np.ndarray:
        """Between neighbours, with a mean of 1."""
        steps = np.abs(np.diff(self.points))
        steps /= steps.mean()
        return np.ones(steps.size) if np.ptp(steps) < WRITTEN_ROUNDING else steps

    @property
    def is_even(self) -> bool:
        return not np.ptp(self.steps)

    @lazy
    def widths(self) -> np.ndarray:
        """What each point stands for in an integral, with a mean of 1."""
        steps = np.pad(self.steps, 1, "edge")
        widths = (steps[:-1] + steps[1:]) / 2
        return widths / widths.mean()

    @lazy
    def differences(self) -> Any:
        """D, for which the sum of (D f)^2 stands for the integral of the square of f''."""
        before = 1 / self.steps[:-1]
        after = 1 / self.steps[1:]
        bands = np.array([before, -before - after, after])
        bands /= np.sqrt((self.steps[:-1] + self.steps[1:]) / 2)
        shape = self.points.size - 2, self.points.size
        return sparse.csr_array(sparse.diags_array(bands, offsets=[0, 1, 2], shape=shape))

    def roughness(self, power: float) -> Any:
        """D'D, for the vectors widths^power * f."""
        scaled = self.differences @ sparse.diags_array(self.widths**-power)
        return scaled.T @ scaled

    def penalty(self, power: float) -> Penalty:
        require_square(self.points.size, 7)
        return Penalty.of(self.roughness(power).toarray(), free=2)

    def penalty_on_coefficients(self) -> Penalty:
        """A score is the integral of a curve times f, so its coefficients are widths * f."""
        return self.penalty(1)
