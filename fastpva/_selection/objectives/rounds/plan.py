"""Greedy steps that are planned within a pool of columns."""

from dataclasses import dataclass, replace

import numpy as np

from ...._kernels.search.rounds import plan_steps
from ...._linalg.products import product
from ...._runtime.parallel import Runner
from .remainder import Pool


@dataclass(frozen=True)
class Foresight:
    """What a plan needs in order to choose its picks."""

    # The places in the pool of the first picks, which are certain.
    certain: np.ndarray
    # These two are for the pool's columns.
    importance: np.ndarray
    value: np.ndarray
    left: float = 0.0
    # The best gain outside the pool.
    outside: float = np.inf
    # The effects of this many steps cost as much as those of one.
    together: int = 1


@dataclass(frozen=True)
class Plan:
    """`plan_steps` explains the arrays."""

    pool: Pool
    places: np.ndarray
    mixing: np.ndarray
    effects: np.ndarray  # [step, form, column of the pool]

    @classmethod
    def within(
        cls, pool: Pool, noises: np.ndarray, rounding: np.ndarray, foresight: Foresight
    ) -> "Plan":
        """There is a noise for each step that may be planned."""
        forms, size, _ = pool.forms.shape
        places = np.empty(noises.size, np.int64)
        places[: foresight.certain.size] = foresight.certain
        mixing = np.zeros((forms * noises.size,) * 2)
        effects = np.zeros((noises.size, forms, size))
        count = plan_steps(
            pool.forms,
            foresight.certain.size,
            noises,
            foresight.importance,
            foresight.left,
            foresight.value,
            rounding[pool.columns],
            foresight.outside,
            foresight.together,
            places,
            mixing,
            effects,
        )
        return cls(pool, places[:count], mixing, effects)

    @property
    def picks(self) -> np.ndarray:
        return self.pool.columns[self.places]

    def first(self, steps: int) -> "Plan":
        return replace(self, places=self.places[:steps])

    def vectors(self, runner: Runner) -> np.ndarray:
        """[step, form, ...]"""
        rows = self.pool.vectors(self.places)
        count = len(self.pool.forms) * self.places.size
        mixed = product(self.mixing[:count, :count], rows.reshape(count, -1), runner)
        return mixed.reshape(rows.shape)
