"""What a method settles about its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._data.columns import ColumnSet


@dataclass(frozen=True)
class Model:
    # The scale on which columns are predicted.
    scale: str
    # Whether picks enter through splines.
    curved: bool = False
    # Whether `predicted_shares` shrinks its slopes. Only the studies turn it off.
    shrinks: bool = True
    # The variance, on that scale, of the error that future readings of the picks will have.
    noise: float = 0.0
    # Whether new rows will answer everything, whatever gaps the training rows have.
    planned: bool = False
    # The outcomes, by position, that are predicted as standardised values instead.
    as_recorded: frozenset[int] = frozenset()
    # By pick, the values that count as gaps, because too few people have them. None is for all.
    withheld: Mapping[int, np.ndarray | None] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether it is a ridge regression on the picks' scores, read without error."""
        return self.shrinks and not (self.curved or self.noise or self.withheld)

    def scale_of(self, column: int) -> str:
        return "standard" if column in self.as_recorded else self.scale

    def usable_values(self, columns: ColumnSet, picks: Sequence[int]) -> np.ndarray:
        """[pick, row]. A pick that is withheld whole becomes a constant."""
        values = columns.values_of(np.array(picks, int))
        for own, pick in zip(values, picks, strict=True):
            withheld = self.withheld.get(pick, ())
            if withheld is None:
                own[:] = 0
            elif len(withheld):
                own[np.isin(own, withheld)] = np.nan
        return values

    def reading_errors(self, shape: tuple[int, ...]) -> np.ndarray:
        """[pick, row]: one draw of them. A pick's do not depend on how many picks follow it."""
        return np.sqrt(self.noise) * np.random.default_rng(0).standard_normal(shape)
