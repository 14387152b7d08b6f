"""Figures that need no pass over the data, because they mix the effects of the search's steps.

The search takes picks as noisy readings and the figures take them as exact, but the steps of both
span the same rows of the covariance. So the figures' effects D are T C, for the search's effects C
and a lower triangular T. That holds its digits only while the picks are far from dependent.
"""

from collections.abc import Callable

import numpy as np

from ...._kernels.compiling.lanes import padded
from ...._kernels.search import rounds as kernels
from ...._kernels.search.mixing import mix_step
from ...._kernels.search.rounds import VARIANCE
from ...._linalg.products import SECONDS_PER_TERM, TILE, Panels
from ...._linalg.projected import ROUNDING
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner, Span, spans
from ..tally import Tally
from .figures import Figures, OwnFigures
from .remainder import BLOCK_COLUMNS

# The most by which rounding errors may grow. They stay below what counts as nothing left.
_MOST_GROWTH = 100.0


class BorrowedFigures(Figures):
    """They are worked out at the end. Until then `remaining` is that before any pick."""

    def __init__(
        self,
        variances: np.ndarray,
        rounding: np.ndarray,
        readings: Readings,
        tally: Tally,
        most_steps: int,
        own: Callable[[], OwnFigures],
        runner: Runner,
    ) -> None:
        """`own` makes the figures that take over, if these cannot go on."""
        self._initial = variances.copy()
        super().__init__(variances.copy(), rounding, tally)
        self._readings = readings
        self._own = own
        self._runner = runner
        self._effects = np.empty((most_steps, variances.size))
        self._mixing = np.zeros((most_steps + 1, padded(most_steps + 1)))
        self._picks: list[int] = []

    def for_pick(self, j: int) -> Figures:
        """It writes the next row of T, as if j were to be picked."""
        count = len(self._picks)
        noises = self._readings.in_search, self._readings.noise_at(count)
        growth = mix_step(self._effects[:count], j, self._initial[j], *noises, self._mixing)
        # Its variance has lost digits already, if centring or covariates took most of it.
        squares = self._rounding[j] / ROUNDING
        if self._initial[j] > 0 and growth * (squares / self._initial[j]) < _MOST_GROWTH:
            return self
        figures = self._own()
        figures.replay(self._picks)
        return figures

    def add(self, j: int, effects: np.ndarray | None = None) -> None:
        """After `for_pick` of the same column."""
        assert effects is not None
        self._effects[len(self._picks)] = effects[VARIANCE]
        self._picks.append(j)

    def _mix(self, columns: Span) -> None:
        """From C to D, in place."""
        count = len(self._picks)
        effects = self._effects[:count, slice(*columns)]
        mixed = np.zeros(effects.shape)
        for start, stop in spans(count, BLOCK_COLUMNS):
            panels = Panels.of(effects[start:stop])
            panels.add_product(self._mixing[start:count, start:stop], mixed[start:])
        effects[:] = mixed

    def catch_up(self) -> None:
        """No pick may follow."""
        count = len(self._picks)
        if len(self.shares) == count:
            return
        size = self._initial.size
        self._runner.map(self._mix, spans(size, 2 * TILE), SECONDS_PER_TERM * size * count**2)
        for j, effects in zip(self._picks, self._effects, strict=False):
            kernels.follow(effects[None], self._variances[None])
            super().add(j)
