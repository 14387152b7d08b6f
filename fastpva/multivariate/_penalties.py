"""The penalties of CCA and LDA: given, built for curves from `df`, or a range to choose from."""

import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._errors import OptionValueError, check_number
from .._types import TableLike
from ._covariance import BlockCovariance, slices
from ._grid import Grid
from ._input import read_symmetric
from ._whitening import Penalty, with_degrees_of_freedom

# A weight, or a semidefinite matrix.
PenaltyLike = float | TableLike
Auto = Literal["auto"]

# The ridges that are tried, over a block's mean variance, and the degrees of freedom of curves.
_RIDGES = 10.0 ** np.arange(2, -4.5, -0.75)
_DEGREES = (2.5, 3, 4, 5, 7, 10, 14, 20, 30)


def read_penalty(penalty: Any, names: list[Hashable]) -> Penalty | float:
    """A weight of at least 0, or a semidefinite matrix with a row for each name."""
    if isinstance(penalty, numbers.Number | str) or penalty is None:
        if not 0 <= (weight := check_number("penalty", penalty)) < np.inf:
            raise ValueError(f"penalty must be finite and at least 0, not {penalty}")
        return weight
    return Penalty.of(read_symmetric(penalty, "penalty", names).values)


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


@dataclass(frozen=True)
class Choices:
    """One block's penalties, from the heaviest, and what each is as an argument."""

    penalties: Sequence[Penalty | float]
    name: str
    values: list[Any]

    def at(self, choice: int) -> int:
        return choice if len(self.penalties) > 1 else 0


def choices_for(
    penalty: Any, df: Any, grid: Any, names: list[Hashable], covariance: BlockCovariance, j: int
) -> Choices:
    """For block j. With neither `penalty` nor `df`, a ridge is chosen, or with a `grid` the df."""
    if penalty is not None and df is not None:
        raise ValueError("give penalty or df, not both")
    if penalty is not None and grid is not None:
        raise OptionValueError("grid", "is for curves, whose penalty comes from df")
    if df is None and grid is None:
        if penalty is not None and not is_auto(penalty):
            return Choices([read_penalty(penalty, names)], "penalty", [penalty])
        variance = covariance.diagonal()[slices(covariance.sizes)[j]].mean()
        ridges = (variance * _RIDGES).tolist()
        return Choices(ridges, "penalty", ridges)
    degrees = list(_DEGREES) if df is None or is_auto(df) else [check_degrees(df)]
    unit = Grid.of(grid, names).penalty_on_coefficients()
    return Choices(with_degrees_of_freedom(unit, covariance.between(j, j), degrees), "df", degrees)


def check_degrees(df: Any) -> float:
    if not check_number("df", df) > 2:
        raise ValueError(f"df must be above 2, which a straight line has, not {df}")
    return float(df)
