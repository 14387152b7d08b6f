"""The first pass over rows that come in parts."""

from dataclasses import dataclass, fields, replace

import numpy as np

from .._data.columns import ColumnSet
from .._data.parts import Part
from .._runtime.parallel import Runner
from .._runtime.passes import Pass
from .._tolerances import CELL_WEIGHT_ROUNDING
from .distributions import Distributions

# Beyond this many distinct values, a column's scores are read from lines between as many.
_MOST_KNOTS = 4096


@dataclass(frozen=True)
class Described:
    distributions: Distributions
    n_rows: int
    mass: float
    # Of the observations' squared masses.
    squares: float
    # [column]: the weight of its gaps.
    lacking: np.ndarray

    @classmethod
    def of(cls, part: Part, runner: Runner) -> "Described":
        found = Distributions.of(part, runner, _MOST_KNOTS)
        mass = float(part.weights.sum())
        lacking = mass - found.masses
        lacking[lacking < CELL_WEIGHT_ROUNDING * mass] = 0
        squares = float((part.weights**2 / part.counts).sum())
        return cls(found, part.weights.size, mass, squares, lacking)

    def __add__(self, other: "Described") -> "Described":
        pairs = ((getattr(self, x.name), getattr(other, x.name)) for x in fields(self))
        return Described(*(first + second for first, second in pairs))

    @property
    def effective_rows(self) -> float:
        return self.mass**2 / self.squares

    def columns_from(self, outline: ColumnSet) -> ColumnSet:
        """With which columns are constant, and which have gaps."""
        width = outline.width
        is_constant = (self.distributions.levels < 2) | outline.roles.set_aside
        return replace(
            outline,
            is_constant=np.append(is_constant, outline.is_constant[width:]),
            has_gaps=np.append(self.lacking > 0, outline.has_gaps[width:]),
        )


FIRST_PASS = Pass("distributions", Described.of)
