"""Greedy search for a floor.

A purchase's gain is the sum, over the columns that are under their floors, of what it adds to their
shares beyond chance, each capped at what that column lacks. Gains seldom rise as picks are added,
so only those that were the largest are worked out again.
"""

from collections.abc import Callable

import numpy as np

from ...._kernels.search.floors import add_capped_gains
from ...._linalg.products import ONE_THREAD
from ...._runtime.parallel import Runner, spans
from ...._tolerances import GAIN_TIE
from ...purchases import Purchases
from ..bundles.blocks import whiteners
from .expectation import Expectation
from .fit import RidgeFit

# Purchases whose gains are worked out first. While many rivals remain, each batch doubles.
_BATCH = 24
_TASK_COLUMNS = 24
_SECONDS_PER_ENTRY = 2e-9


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
        self.fit = start
        self._purchases = purchases
        self._expectation = expectation
        self._prize = prize
        self._costs = costs
        self._gains = np.full(purchases.sizes.size, np.inf)
        self._is_fresh = np.zeros(purchases.sizes.size, bool)
        self._lacking = expectation.lacking(self.fit.in_sample())
        self._wanted = max(int(np.count_nonzero(self._lacking)), 1)
        self._next_choice = 4
        self._shares: list[float] = []

    def _pricing(self) -> Callable[[np.ndarray, Runner], np.ndarray]:
        """From [purchase, place] of their columns to the gains, until the next pick."""
        fit = self.fit
        wanting = np.flatnonzero(self._lacking)
        lacking = self._lacking[wanting]
        places = np.full(self._lacking.size, -1)
        # A pick is known whole, unless its readings will have an error.
        places[wanting] = -1 if fit.noise else np.arange(wanting.size)
        per_share = self._expectation.per_share[wanting]
        by_chance = fit.left[wanting] * per_share / max(self._expectation.rows - fit.freedom, 1)
        read = fit.reader(wanting)

        def gains_of(members: np.ndarray, runner: Runner) -> np.ndarray:
            size = members.shape[1]
            rows, blocks = read(members, runner)
            blocks += fit.penalties[members][:, None] * np.eye(size)
            whitening = whiteners(blocks, fit.variances[members], fit.noise)
            gains = np.zeros(len(members))
            columns = per_share, size * by_chance, lacking
            add_capped_gains(whitening, rows, places[members], *columns, self._prize, gains)
            return gains

        return gains_of

    def _refresh(self, which: np.ndarray, gains_of: Callable[..., np.ndarray]) -> None:
        width = int(np.count_nonzero(self._lacking)) + 1
        groups = self._purchases.by_size(which)
        tasks = [
            (own[start:stop], members[start:stop])
            for own, members in groups
            for start, stop in spans(own.size, _TASK_COLUMNS // members.shape[1])
        ]

        def work(task: tuple[np.ndarray, np.ndarray], runner: Runner = ONE_THREAD) -> None:
            self._gains[task[0]] = gains_of(task[1], runner)

        self._gains[which] = 0
        if len(tasks) == 1:
            work(tasks[0], self.fit.runner)
        else:
            self.fit.runner.map(work, tasks, _SECONDS_PER_ENTRY * which.size * width)
        self._is_fresh[which] = True

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        gains_of = self._pricing()
        if (unseen := np.flatnonzero(allowed & np.isinf(self._gains))).size:
            self._refresh(unseen, gains_of)
        batch = _BATCH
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
            leaders = np.argpartition(-gains[stale], min(batch, stale.size - 1))[:batch]
            self._refresh(stale[leaders], gains_of)
            batch = max(batch, min(2 * batch, rivals.size))

    def add(self, j: int, last: bool) -> None:
        for column in self._purchases.columns([j]):
            self.fit.add(column)
        # Shrinking pays more and more as the picks grow.
        if self._expectation.rows < np.inf and len(self.fit.picks) >= self._next_choice:
            self.fit = self._retuned(self.fit)
            self._next_choice = 3 * len(self.fit.picks) // 2
        before = self._lacking
        self._lacking = self._expectation.lacking(self.fit.in_sample())
        if not self._lacking.any():
            self.fit.catch_up()
            self._lacking = self._expectation.lacking(self.fit.in_sample())
        self._is_fresh[:] = False
        # A column can fall under its floor again as the rows are used up, and it covers itself.
        is_reopened = (self._lacking > 0) & (before == 0)
        grown = np.maximum(self._lacking - before, 0) + self._prize * is_reopened
        self._gains += np.bincount(self._purchases.of_column + 1, grown, self._gains.size + 1)[1:]
        self._shares.append(1 - int(np.count_nonzero(self._lacking)) / self._wanted)

    def shares(self) -> list[float]:
        """Of the columns that have reached their floors."""
        return self._shares

    def finish(self) -> np.ndarray:
        self.fit.release()
        return self.fit.in_sample().errors
