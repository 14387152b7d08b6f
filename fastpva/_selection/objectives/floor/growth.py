"""Greedy search for a floor.

A purchase's gain is the sum, over the columns that are under their floors, of what it adds to their
shares beyond chance, each capped at what that column lacks. Gains seldom rise as picks are added,
so only those that were the largest are worked out again.
"""

from collections.abc import Callable

import numpy as np

from ...._kernels.search.floors import add_capped_gains
from ...._runtime.parallel import spans
from ...._tolerances import GAIN_TIE
from ...purchases import Purchases
from ..bundles.blocks import among, whiteners
from .expectation import Expectation
from .fit import RidgeFit

# Purchases whose gains are worked out together.
_BATCH = 24
_HELD_VALUES = 2**20


class FloorGrowth:
    def __init__(
        self,
        start: RidgeFit,
        retuned: Callable[[RidgeFit], RidgeFit],
        purchases: Purchases,
        expectation: Expectation,
        prize: float,
        costs: np.ndarray,
    ) -> None:
        """A column that reaches its floor adds the `prize` to the gain."""
        self._retuned = retuned
        self._fit = start
        self._purchases = purchases
        self._expectation = expectation
        self._prize = prize
        self._costs = costs
        self._gains = np.full(purchases.sizes.size, np.inf)
        self._is_fresh = np.zeros(purchases.sizes.size, bool)
        self._lacking = expectation.lacking(self._fit.in_sample())
        self._wanted = max(int(np.count_nonzero(self._lacking)), 1)
        self._next_choice = 4

    def _refresh(self, which: np.ndarray) -> None:
        fit = self._fit
        per_share = self._expectation.per_share
        by_chance = fit.left * per_share / max(self._expectation.rows - fit.freedom, 1)
        self._gains[which] = 0
        for own, members in self._purchases.by_size(which):
            size = members.shape[1]
            columns = per_share, size * by_chance, self._lacking
            for start, stop in spans(own.size, _HELD_VALUES // (size * per_share.size)):
                some = members[start:stop]
                rows = fit.rows(some.ravel()).reshape(*some.shape, -1)
                blocks = among(rows, some) + fit.penalties[some][:, None] * np.eye(size)
                whitening = whiteners(blocks, fit.variances[some], fit.noise).copy()
                # A pick is known whole, unless its readings will have an error.
                known = some[:, : 0 if fit.noise else size].copy()
                gains = np.zeros(len(some))
                add_capped_gains(whitening, rows, known, *columns, self._prize, gains)
                self._gains[own[start:stop]] = gains
        self._is_fresh[which] = True

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        if (unseen := np.flatnonzero(allowed & np.isinf(self._gains))).size:
            self._refresh(unseen)
        while True:
            gains = np.where(allowed, self._gains * value, -1)
            stale = np.flatnonzero(allowed & ~self._is_fresh)
            top = gains[self._is_fresh].max(initial=0)
            # Before the search ends for want of any gain, all are worked out again.
            rivals = stale[gains[stale] >= top * (1 - GAIN_TIE)]
            if not rivals.size:
                # Capped gains often tie, and the cheapest of those leaves most to spend.
                costs = np.where(gains >= top * (1 - GAIN_TIE), self._costs, np.inf)
                return int(costs.argmin()) if top > 0 else -1
            self._refresh(
                stale[np.argpartition(-gains[stale], min(_BATCH, stale.size - 1))[:_BATCH]]
            )

    def add(self, j: int, last: bool) -> None:
        for column in self._purchases.columns([j]):
            self._fit.add(column)
        # Shrinking pays more and more as the picks grow.
        if self._expectation.rows < np.inf and len(self._fit.picks) >= self._next_choice:
            self._fit = self._retuned(self._fit)
            self._next_choice = 3 * len(self._fit.picks) // 2
        before = self._lacking
        self._lacking = self._expectation.lacking(self._fit.in_sample())
        if not self._lacking.any():
            self._fit.catch_up()
            self._lacking = self._expectation.lacking(self._fit.in_sample())
        self._is_fresh[:] = False
        # A column can fall under its floor again as the rows are used up, and it covers itself.
        is_reopened = (self._lacking > 0) & (before == 0)
        grown = np.maximum(self._lacking - before, 0) + self._prize * is_reopened
        self._gains += np.bincount(self._purchases.of_column + 1, grown, self._gains.size + 1)[1:]

    def share(self) -> float:
        """Of the columns that have reached their floors."""
        return 1 - int(np.count_nonzero(self._lacking)) / self._wanted

    def finish(self) -> np.ndarray:
        return self._fit.in_sample().errors
