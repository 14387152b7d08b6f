"""The trace criterion over purchases."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...._errors import listed
from ...._runtime.parallel import Runner
from ...objective import Growth, PickSequence
from ...purchases import Purchases
from ...request import Request
from ..trace import Trace
from .bought import Bought
from .growth import GrowthByPurchase
from .pricing import Pricing

# A bundle is unrelated to everything if its squared covariances exceed chance by fewer than this
# many standard errors. The rest of the table makes their sum skewed, so it is no normal deviate.
_STANDARD_ERRORS = 5


class BoughtTrace(Bought):
    def __init__(self, trace: Trace, purchases: Purchases, rows: float | None) -> None:
        super().__init__(purchases, rows)
        self._trace = trace
        self._handicaps: np.ndarray | None = None

    def _pricing(self, runner: Runner) -> Pricing:
        trace = self._trace
        covariance = trace.source.covariance(runner)
        return Pricing(covariance, self.purchases, trace.importance, trace.readings)

    def left_by(self, picks: list[int], runner: Runner) -> tuple[float, float]:
        return self._pricing(runner).left_by(picks, runner)

    def left_adding(self, picks: list[int], which: np.ndarray, runner: Runner) -> np.ndarray:
        return self._pricing(runner).left_adding(picks, which, runner)

    def handicaps(self, runner: Runner, norms: np.ndarray | None = None) -> np.ndarray:
        """A bundle that is unrelated to everything, and within itself, counts as one column.

        Such columns stand for nothing but themselves, so their number would be all its merit.
        """
        if self._handicaps is None:
            self._handicaps = np.zeros(self.purchases.sizes.size)
            if self.free_rows < np.inf:
                self._handicap_unrelated(self._handicaps, norms, runner)
        return self._handicaps

    def _handicap_unrelated(
        self, out: np.ndarray, norms: np.ndarray | None, runner: Runner
    ) -> None:
        importance = self._trace.importance
        covariance = self._trace.source.covariance(runner)
        variances = covariance.diagonal()
        own = importance * variances
        norms = covariance.norms(importance, runner) if norms is None else norms
        by_chance = (own.sum() - own) / self.free_rows
        # For one unrelated column. A pair within a bundle counts twice, which at most doubles it.
        spread = 4 * (importance * norms).sum() / self.free_rows**2
        for which, members in self.purchases.by_size(np.flatnonzero(self.purchases.sizes > 1)):
            size = members.shape[1]
            excess = (norms[members] / variances[members] - (own + by_chance)[members]).sum(axis=1)
            is_unrelated = excess < _STANDARD_ERRORS * np.sqrt(size * spread)
            unearned = own[members].sum(axis=1) * (1 - 1 / size) + np.maximum(excess, 0)
            out[which] = is_unrelated * unearned

    def growth(self, request: Request, runner: Runner) -> Growth:
        varies = self._trace.source.covariance(runner).diagonal() > 0
        has_singles = (varies & ~self.purchases.is_bundled).any()
        state = self._trace.growth(request.by_columns(), runner, has_singles, by_blocks=True)
        known = self._trace.importance, self._trace.readings, self.free_rows
        return GrowthByPurchase(
            state, self.purchases, *known, partial(self.handicaps, runner), runner
        )

    def trimmed(
        self, path: PickSequence, state: Growth, request: Request, runner: Runner
    ) -> PickSequence:
        assert isinstance(state, GrowthByPurchase)
        return replace(path, by_column=state.shares_by_column())

    def listed(self, path: PickSequence, runner: Runner) -> tuple[list[float], np.ndarray]:
        return path.by_column, path.residual_variance

    def finished(self, path: PickSequence, runner: Runner) -> PickSequence:
        passed = np.setdiff1d(np.flatnonzero(self.handicaps(runner)), path.picks)
        note = (
            f"Counted as one column, being related to no other beyond chance: "
            f"{listed([self.purchases.labels[k] for k in passed])}."
        )
        return replace(super().finished(path, runner), notes=(note,) if passed.size else ())
