"""Greedy search over purchases, on top of the search in rounds.

That search keeps the diagonals of three forms, of which `_kernels.search.rounds` tells. This keeps
the block of each form among a bundle's columns too, from the same steps. With M a whitener of the
block of VARIANCE, a bundle's gain is tr(M (NORM - (left - its own) LUCK) M').
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...._kernels.search.blocks import follow_blocks
from ...._kernels.search.rounds import LUCK, NORM, VARIANCE
from ...._linalg.readings import Readings
from ...._tolerances import GAIN_TIE
from ...purchases import Purchases
from ..rounds.growth import GrowthInRounds
from .blocks import traces, whiteners


@dataclass(frozen=True)
class _Bundles:
    """All of one size."""

    which: np.ndarray
    members: np.ndarray  # [bundle, place]
    forms: np.ndarray  # [form, bundle, place, place]

    @classmethod
    def of(cls, state: GrowthInRounds, which: np.ndarray, members: np.ndarray) -> "_Bundles":
        return cls(which, members, state.gains.blocks(members))

    def follow(self, effects: np.ndarray) -> None:
        """`effects` are [step, form, column]."""
        follow_blocks(effects, self.members, self.forms)


class GrowthByPurchase:
    def __init__(
        self,
        state: GrowthInRounds,
        purchases: Purchases,
        importance: np.ndarray,
        readings: Readings,
        free_rows: float,
        handicaps: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`handicaps` takes the columns' norms."""
        self._state = state
        self._purchases = purchases
        self._importance = importance
        self._noise = readings.in_search
        self._free_rows = free_rows
        self._initial = state.gains.moments[VARIANCE].copy()
        bundles = purchases.by_size(np.flatnonzero(purchases.sizes > 1))
        self._bundles = [_Bundles.of(state, *each) for each in bundles]
        self._handicaps = handicaps(state.gains.moments[NORM])
        self._picks: list[int] = []

    def _gains(self, bundles: _Bundles) -> np.ndarray:
        """-inf for one that has nothing left."""
        forms = bundles.forms
        whitening = whiteners(forms[VARIANCE], self._initial[bundles.members], self._noise)
        left = self._importance * self._state.gains.moments[VARIANCE]
        others = left.sum() - left[bundles.members].sum(axis=1)
        # Without the rows' own shares, each of the rows that are still free has an equal one.
        luck = forms[LUCK] if len(forms) > LUCK else forms[VARIANCE] / max(self._free_rows, 1)
        gains = traces(whitening, forms[NORM] - others[:, None, None] * luck)
        has_some = self._state.figures.remaining[bundles.members].any(axis=1)
        return np.where(has_some, gains - self._handicaps[bundles.which], -np.inf)

    def _best_single(self, allowed: np.ndarray, value: np.ndarray) -> list[_Bundles]:
        of_column = self._purchases.of_column
        is_open = (allowed & (self._purchases.sizes == 1))[of_column] & (of_column >= 0)
        j = self._state.best(is_open, value[of_column]) if is_open.any() else -1
        return [_Bundles.of(self._state, of_column[[j]], np.array([[j]]))] if j >= 0 else []

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        gains = np.full(allowed.size, -np.inf)
        for bundles in [*self._bundles, *self._best_single(allowed, value)]:
            gains[bundles.which] = self._gains(bundles)
        gains = np.where(allowed, np.where(gains > 0, gains * value, gains), -np.inf)
        top = gains.max()
        if top == -np.inf:
            return -1
        best = int(np.argmax(gains >= top - GAIN_TIE * abs(top)))
        has_some = any(map(self._state.figures.has_some, self._purchases.columns([best])))
        return best if has_some else self.best(allowed, value)

    def add(self, j: int, last: bool) -> None:
        columns = self._purchases.columns([j])
        effects = np.array(self._state.add_together(columns))
        self._picks.append(j)
        self._free_rows -= len(effects)
        for bundles in self._bundles if len(effects) else ():
            bundles.follow(effects)

    def shares_by_column(self) -> list[float]:
        return self._state.shares()

    def shares(self) -> list[float]:
        return self._purchases.at_ends(self._picks, self.shares_by_column())

    def finish(self) -> np.ndarray:
        return self._state.finish()
