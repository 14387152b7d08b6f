"""The ridge regression of every column on some picks, as picks are added or dropped.

With the picks' covariance S, their noise and their penalties L, the whitener M has
M (S + noise + L) M' = I. The *steps* C are M times the picks' rows of the covariance, and the
slopes are B = M'C. What C leaves of a variance includes the penalty B'L B, so that is kept too.
"""

from dataclasses import dataclass

import numpy as np

from ...._linalg.covariance import Covariance
from ...._linalg.dense import Dense, working_copy
from ...._linalg.products import add_product, inner_products, product
from ...._linalg.residual import with_more_rows
from ...._linalg.whitening import whitener_of
from ...._runtime.parallel import Runner

# Steps that are deferred before a matrix is brought up to date.
_MOST_PENDING = 128
# The share of the picks by which the penalty may lag, since following it reads every step.
_MOST_LAG = 1 / 64


@dataclass(frozen=True)
class InSample:
    """Each column's mean squared error in the rows of the fit, and the degrees of freedom used."""

    errors: np.ndarray
    freedom: float


def at_each_ridge(
    covariance: Covariance, picks: list[int], noise: float, ridges: np.ndarray, runner: Runner
) -> list[InSample]:
    """What a `RidgeFit` would give, from one decomposition of the picks' correlations."""
    variances = covariance.diagonal()
    rows = covariance.rows(np.array(picks, int), runner)
    scales = np.where(variances[picks] > 0, variances[picks], np.inf) ** -0.5
    own = rows[:, picks] + noise * np.eye(len(picks))
    spreads, axes = np.linalg.eigh(own * np.outer(scales, scales))
    is_real = spreads > 16 * covariance.precision * len(picks)
    spreads = spreads[is_real]
    squares = product(axes.T[is_real] * scales, rows, runner) ** 2
    totals = spreads + ridges[:, None]
    errors = variances - product((totals + ridges[:, None]) / totals**2, squares, runner)
    errors[:, [] if noise else picks] = 0
    errors[errors <= 16 * covariance.precision * variances] = 0
    return [*map(InSample, errors, (spreads / totals).sum(axis=1).tolist())]


class RidgeFit:
    def __init__(
        self,
        covariance: Covariance,
        picks: list[int],
        noise: float,
        ridge: float,
        runner: Runner,
    ) -> None:
        """A pick's penalty is `ridge` times its variance."""
        self.variances = covariance.diagonal()
        self.picks = list(picks)
        self.noise = noise
        self.ridge = ridge
        self.penalties = ridge * self.variances
        self.runner = runner
        self._base = self._original = covariance
        self._applied = 0
        self._rounding = 16 * covariance.precision * self.variances
        rows = covariance.rows(np.array(picks, int), runner)
        own = self.penalties[picks]
        self.whitener = np.array(whitener_of(rows[:, picks] + np.diag(own + noise)))
        self.steps = product(self.whitener, rows, runner)
        # Of the picks that the penalty and the freedom do not count yet.
        self._pivots: list[float] = []
        self.left = self.variances - np.einsum("kj,kj->j", self.steps, self.steps)
        self.slopes = product(self.whitener.T, self.steps, runner)
        self.penalty = np.einsum("k,kj,kj->j", own, self.slopes, self.slopes)
        shrunk = np.einsum("c,kc,kc->", own, self.whitener, self.whitener)
        self.freedom = float(np.count_nonzero(self.whitener.diagonal()) - shrunk)

    def errors_of(self, left: np.ndarray, penalty: np.ndarray, picks: list[int]) -> np.ndarray:
        """Nothing is left of a pick, unless its readings will have an error."""
        errors = np.where(left - penalty > self._rounding, left - penalty, 0)
        errors[[] if self.noise else picks] = 0
        return errors

    def in_sample(self) -> InSample:
        return InSample(self.errors_of(self.left, self.penalty, self.picks), self.freedom)

    def rows(self, which: np.ndarray) -> np.ndarray:
        """Those of the covariance that the steps leave."""
        rows = self._base.rows(which, self.runner)
        pending = self.steps[self._applied : len(self.picks)]
        if len(pending):
            add_product(-pending[:, which].T, pending, rows, self.runner)
        return rows

    def _make_room(self) -> None:
        """Once picks are added, `slopes` is no longer kept."""
        if len(self.picks) == len(self.steps):
            self.steps = with_more_rows(self.steps, _MOST_PENDING)
            self.slopes = self.slopes[:0].copy()

    def add(self, j: int) -> None:
        """The penalty and the freedom may lag behind by a few picks, until `catch_up`."""
        self._make_room()
        row = self.rows(np.array([j]))[0]
        # A column can be constant in a resample, where any pivot gives its step of zeros.
        pivot = row[j] + self.noise + self.penalties[j] if self.variances[j] else self.ridge
        if self.ridge or pivot > self._rounding[j]:
            step = self.steps[len(self.picks)] = row / np.sqrt(pivot)
            self.left = self.left - step**2
            if self.ridge:
                self._pivots.append(pivot)
            else:
                self.freedom += 1
        self.picks.append(j)
        if len(self._pivots) > _MOST_LAG * len(self.picks):
            self.catch_up()
        if len(self.picks) - self._applied >= _MOST_PENDING and isinstance(self._base, Dense):
            base = working_copy(self._base) if self._base is self._original else self._base
            pending = self.steps[self._applied : len(self.picks)]
            add_product(-pending.T.copy(), pending, base.matrix, self.runner)
            self._base = base
            self._applied = len(self.picks)

    def catch_up(self) -> None:
        """With O the earlier slopes of the late picks and N their own, B becomes B - O N."""
        if not self._pivots:
            return
        runner = self.runner
        known = len(self.whitener)
        late = self.picks[known:]
        earlier, steps = np.split(self.steps[: len(self.picks)], [known])
        own = np.linalg.inv(np.tril(steps[:, late].T, -1) + np.diag(np.sqrt(self._pivots)))
        on_earlier = product(earlier[:, late].T, self.whitener, runner)
        weighted = on_earlier * self.penalties[self.picks[:known]]
        overlaps = product(inner_products(weighted, self.whitener, runner), earlier, runner)
        among = inner_products(weighted, on_earlier) + np.diag(self.penalties[late])
        slopes = product(own.T, steps, runner)
        change = product(among, slopes, runner) - 2 * overlaps
        self.penalty = self.penalty + np.einsum("kj,kj->j", slopes, change)
        self.freedom += len(late) - float((own @ among * own).sum())
        corner = np.zeros((known, len(late)))
        self.whitener = np.block([[self.whitener, corner], [-product(own, on_earlier), own]])
        self._pivots = []
