"""What a method settles about its predictions."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Model:
    # The scale on which columns are predicted.
    scale: str
    # Whether picks enter through splines.
    curved: bool = False
    # Whether slopes are shrunk. If not, they are those of least squares.
    shrinks: bool = True
    # The variance, on that scale, of the error that future readings of the picks will have.
    noise: float = 0.0
    # The outcomes, by position, that are predicted as standardised values instead.
    as_recorded: frozenset[int] = frozenset()

    def scale_of(self, column: int) -> str:
        return "standard" if column in self.as_recorded else self.scale

    def reading_errors(self, shape: tuple[int, ...]) -> np.ndarray:
        """[pick, row]: one draw of them. A pick's do not depend on how many picks follow it."""
        return np.sqrt(self.noise) * np.random.default_rng(0).standard_normal(shape)
