"""Greedy search over purchases, on top of the search in rounds.

That search keeps the diagonals of three forms, of which `_kernels.search.rounds` tells. This keeps
the block of each form among a bundle's columns too, from the same steps. With M a whitener of the
block of VARIANCE, a bundle's gain is tr(M (NORM - (left - its own) LUCK) M').
"""

from collections.abc import Callable

import numpy as np

from ...._kernels.compiling.lanes import WIDTH
from ...._kernels.search.blocks import follow_blocks, trace_ratios
from ...._kernels.search.rounds import LUCK, NORM, VARIANCE
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner, spans
from ...._tolerances import GAIN_TIE
from ...purchases import Purchases
from ..rounds.growth import GrowthInRounds
from .blocks import traces, whiteners

# Entries of the blocks that one task works on, and the time that each takes for a pick.
_TASK_ENTRIES = 2**15
_SECONDS_PER_ENTRY = 1e-8


class _Bundles:
    """Some of one size."""

    def __init__(
        self,
        which: np.ndarray,
        members: np.ndarray,
        forms: np.ndarray,
        initial: np.ndarray,
        noise: float,
    ) -> None:
        """`members` are [bundle, place], and `forms` [form, bundle, place, place]."""
        self.which = which
        self.members = members
        self.forms = np.ascontiguousarray(forms)
        self._initial = initial[members]
        self._noise = noise
        self._whiten()

    def _whiten(self) -> None:
        # LUCK comes with the noise that stands for chance.
        if len(self.forms) > LUCK and self.which.size >= WIDTH:
            found = np.empty(self.forms.shape[:2])
            trace_ratios(self.forms, self._noise, found)
            self.norms, self.luck = found[NORM:]
            return
        whitening = whiteners(self.forms[VARIANCE], self._initial, self._noise)
        # Without the rows' own shares there is no LUCK, and VARIANCE stands in for it.
        luck = self.forms[LUCK if len(self.forms) > LUCK else VARIANCE]
        self.norms = traces(whitening, self.forms[NORM])
        self.luck = traces(whitening, luck)

    def follow(self, effects: np.ndarray) -> None:
        """`effects` are [step, form, column]."""
        follow_blocks(effects, self.members, self.forms)
        self._whiten()


class GrowthByPurchase:
    def __init__(
        self,
        state: GrowthInRounds,
        purchases: Purchases,
        importance: np.ndarray,
        readings: Readings,
        free_rows: float,
        handicaps: Callable[[np.ndarray], np.ndarray],
        runner: Runner,
    ) -> None:
        """`handicaps` takes the columns' norms."""
        self._state = state
        self._purchases = purchases
        self._importance = importance
        self._noise = readings.in_search
        self._free_rows = free_rows
        self._runner = runner
        self._initial = state.gains.moments[VARIANCE].copy()
        bundles = purchases.by_size(np.flatnonzero(purchases.sizes > 1))
        self._bundles = [part for each in bundles for part in self._examined(*each)]
        self._handicaps = handicaps(state.gains.moments[NORM])
        self._picks: list[int] = []

    def _examined(self, which: np.ndarray, members: np.ndarray) -> list[_Bundles]:
        forms = self._state.gains.blocks(members)
        count = -(-forms[VARIANCE].size // _TASK_ENTRIES)
        parts = (slice(*span) for span in spans(which.size, -(-which.size // count)))
        known = self._initial, self._noise
        return [_Bundles(which[x], members[x], forms[:, x], *known) for x in parts]

    def _gains(self, bundles: _Bundles, left: np.ndarray) -> np.ndarray:
        """-inf for one that has nothing left."""
        others = left.sum() - left[bundles.members].sum(axis=1)
        if len(bundles.forms) <= LUCK:  # each of the rows that are still free has an equal share
            others /= max(self._free_rows, 1)
        gains = bundles.norms - others * bundles.luck
        has_some = self._state.figures.remaining[bundles.members].any(axis=1)
        return np.where(has_some, gains - self._handicaps[bundles.which], -np.inf)

    def _best_single(self, allowed: np.ndarray, value: np.ndarray) -> list[_Bundles]:
        of_column = self._purchases.of_column
        is_open = (allowed & (self._purchases.sizes == 1))[of_column] & (of_column >= 0)
        j = self._state.best(is_open, value[of_column]) if is_open.any() else -1
        return self._examined(of_column[[j]], np.array([[j]])) if j >= 0 else []

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        gains = np.full(allowed.size, -np.inf)
        left = self._importance * self._state.gains.moments[VARIANCE]
        for bundles in [*self._bundles, *self._best_single(allowed, value)]:
            gains[bundles.which] = self._gains(bundles, left)
        gains = np.where(allowed, np.where(gains > 0, gains * value, gains), -np.inf)
        top = gains.max()
        if top == -np.inf:
            return -1
        best = int(np.argmax(gains >= top - GAIN_TIE * abs(top)))
        has_some = any(map(self._state.has_some, self._purchases.columns([best])))
        return best if has_some else self.best(allowed, value)

    def add(self, j: int, last: bool) -> None:
        columns = self._purchases.columns([j])
        effects = self._state.add_together(columns)
        self._picks.append(j)
        self._free_rows -= len(effects)
        if len(effects) and not last:
            seconds = _SECONDS_PER_ENTRY * sum(x.forms[VARIANCE].size for x in self._bundles)
            self._runner.map(lambda bundles: bundles.follow(effects), self._bundles, seconds)

    def shares_by_column(self) -> list[float]:
        return self._state.shares()

    def shares(self) -> list[float]:
        return self._purchases.at_ends(self._picks, self.shares_by_column())

    def finish(self) -> np.ndarray:
        return self._state.finish()
