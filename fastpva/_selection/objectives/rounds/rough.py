"""Follows steps in float32, which takes half the time, and bounds what that does to the gains."""

import numpy as np

from ...._kernels.search import rounds as kernels
from ...._kernels.search.rounds import NORM, VARIANCE
from .plan import Plan
from .remainder import Remainder
from .steps import read_in_turn


class RoughSteps:
    """The pool's columns are followed exactly, so that close calls among them cost nothing."""

    def __init__(self, remainder: Remainder, moments: np.ndarray, drifts: np.ndarray) -> None:
        """It keeps these two arrays up to date, from before the first step."""
        self._remainder = remainder
        self._moments = moments
        self._drifts = drifts
        self._first = moments.copy(), drifts[NORM].copy()
        self._taken: list[np.ndarray] = []

    def begin(self, plan: Plan, vectors: np.ndarray) -> None:
        """The moments of the plan's pool must be exact."""
        self._plan = plan
        self._vectors = vectors
        self._step = 0
        self._pool_moments = self._moments.take(plan.pool.columns, axis=1)
        self._pool_drifts = self._drifts[:, plan.pool.columns]
        lengths = np.sqrt(np.einsum("sfa,sfa->sf", vectors, vectors))
        self._lengths = np.where(lengths > 0, lengths, 1.0)
        units = (vectors / self._lengths[:, :, None]).reshape(lengths.size, -1)
        self._effects = np.empty(0)  # so that their room can be used again
        self._effects = self._remainder.read(units, np.float32).reshape(*lengths.shape, -1)

    def follow(self, left: float) -> None:
        """The plan's next step."""
        step = self._step
        slack = self._remainder.slack
        moments = self._moments
        drifts = self._drifts
        kernels.follow_roughly(
            self._effects[step], self._lengths[step], slack, left, moments, drifts
        )
        kernels.follow(self._plan.effects[step], self._pool_moments)
        moments[:, self._plan.pool.columns] = self._pool_moments
        drifts[:, self._plan.pool.columns] = self._pool_drifts
        self._taken.append(self._vectors[step])
        self._step += 1

    def redo_exactly(self) -> None:
        self._effects = np.empty(0)
        self._moments[:], self._drifts[NORM] = self._first
        self._drifts[VARIANCE] = 0
        for effects in read_in_turn(self._remainder, self._taken):
            kernels.follow(effects, self._moments)
