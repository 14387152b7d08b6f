"""The ridge regression of every column on some picks, as picks are added or dropped.

With the picks' covariance S, their noise and their penalties L, the whitener M has
M (S + noise + L) M' = I. The *steps* C are M times the picks' rows of the covariance, and the
slopes are B = M'C. What C leaves of a variance includes the penalty B'L B, so that is kept too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...._kernels.search.schur import deduct_pending
from ...._linalg.covariance import Covariance
from ...._linalg.dense import Dense, read_block, working_copy
from ...._linalg.products import Panels, add_product, add_symmetric, inner_products, product
from ...._linalg.residual import with_more_rows
from ...._linalg.whitening import whitener_of
from ...._runtime.blas import blas_for
from ...._runtime.parallel import Runner, spans
from ..bundles.blocks import among

# From [set, place] of some columns to what the steps leave of their covariances: [set, place,
# column] with the reader's columns first, and [set, place, place] among each set's own.
Reader = Callable[[np.ndarray, Runner], tuple[np.ndarray, np.ndarray]]

# Steps that are deferred before a matrix is brought up to date.
_MOST_PENDING = 128
# The share of the picks by which the penalty may lag, since following it reads every step.
_MOST_LAG = 1 / 64
_BAND = 256


@dataclass(frozen=True)
class InSample:
    """Each column's mean squared error in the rows of the fit, and the degrees of freedom used."""

    errors: np.ndarray
    freedom: float


def at_each_ridge(
    covariance: Covariance,
    picks: list[int],
    columns: np.ndarray,
    noise: float,
    ridges: np.ndarray,
    runner: Runner,
) -> list[InSample]:
    """What a `RidgeFit` would give for some columns, from one decomposition."""
    which = np.array(picks, int)
    block = covariance.block(which, np.concatenate([which, columns]), runner)
    own, rows = np.split(block, [which.size], axis=1)
    scales = np.where(own.diagonal() > 0, own.diagonal(), np.inf) ** -0.5
    own = own + noise * np.eye(len(picks))
    variances = covariance.diagonal()[columns]
    with blas_for(1e-10 * len(own) ** 3):
        spreads, axes = np.linalg.eigh(own * np.outer(scales, scales))
    is_real = spreads > 16 * covariance.precision * len(picks)
    spreads = spreads[is_real]
    squares = product(axes.T[is_real] * scales, rows, runner) ** 2
    totals = spreads + ridges[:, None]
    errors = variances - product((totals + ridges[:, None]) / totals**2, squares, runner)
    errors[:, np.isin(columns, [] if noise else picks)] = 0
    errors[errors <= 16 * covariance.precision * variances] = 0
    return [*map(InSample, errors, (spreads / totals).sum(axis=1).tolist())]


def _add_triangular(left: np.ndarray, right: np.ndarray, out: np.ndarray, runner: Runner) -> None:
    """out += left @ right, without most of the terms that the zeros of `left` would give."""
    for start, stop in spans(len(left), _BAND):
        used = np.flatnonzero(left[:, start:stop].any(axis=1))
        part = slice(used[0], used[-1] + 1) if used.size else slice(0)
        add_product(left[part, start:stop], right[start:stop], out[part], runner)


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
        self.is_picked = np.isin(np.arange(self.variances.size), picks)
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
        self.steps = np.zeros(rows.shape)
        _add_triangular(self.whitener, rows, self.steps, runner)
        # Of the picks that the penalty and the freedom do not count yet.
        self._pivots: list[float] = []
        self.left = self.variances - np.einsum("kj,kj->j", self.steps, self.steps)
        self.penalty = np.zeros(self.variances.size)
        if ridge:
            slopes = self.slopes()
            self.penalty = np.einsum("k,kj,kj->j", own, slopes, slopes)
        shrunk = np.einsum("c,kc,kc->", own, self.whitener, self.whitener)
        self.freedom = float(np.count_nonzero(self.whitener.diagonal()) - shrunk)

    def slopes(self) -> np.ndarray:
        """Of a fit that is whole: it is new, or has a ridge and has caught up."""
        slopes = np.zeros((len(self.picks), self.variances.size))
        _add_triangular(self.whitener.T.copy(), self.steps[: len(slopes)], slopes, self.runner)
        return slopes

    def release(self) -> None:
        """Give back the working copy. No pick can be added after this."""
        self.catch_up()
        del self._base

    def errors_of(self, left: np.ndarray, penalty: np.ndarray, is_picked: np.ndarray) -> np.ndarray:
        """Nothing is left of a pick, unless its readings will have an error."""
        errors = left - penalty
        return errors * ((errors > self._rounding) & (~is_picked | bool(self.noise)))

    def in_sample(self) -> InSample:
        return InSample(self.errors_of(self.left, self.penalty, self.is_picked), self.freedom)

    @property
    def _pending(self) -> np.ndarray:
        return self.steps[self._applied : len(self.picks)]

    def reader(self, columns: np.ndarray) -> Reader:
        """It holds until a pick is added."""
        pending = self._pending
        panels = Panels.of(read_block(pending, np.arange(len(pending)), columns))

        def read(sets: np.ndarray, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
            which = sets.ravel()
            rows = self._base.block(which, np.concatenate([columns, which]), runner)
            own = pending.T[sets]
            panels.add_product(-own.reshape(which.size, -1), rows[:, : columns.size])
            rows = rows.reshape(*sets.shape, -1)
            places = columns.size + np.arange(which.size).reshape(sets.shape)
            return rows, among(rows, places) - own @ own.transpose(0, 2, 1)

        return read

    def _make_room(self) -> None:
        if len(self.picks) == len(self.steps):
            # Rows cost nothing until they are written to, but each enlargement copies them.
            more = min(3 * len(self.picks), self.variances.size - len(self.picks))
            self.steps = with_more_rows(self.steps, max(more, _MOST_PENDING))

    def add(self, j: int) -> None:
        """The penalty and the freedom may lag behind by a few picks, until `catch_up`."""
        self._make_room()
        row = self._base.rows(np.array([j]), self.runner)[0]
        deduct_pending(self._pending, j, row)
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
        self.is_picked[j] = True
        if len(self._pivots) > _MOST_LAG * len(self.picks):
            self.catch_up()
        if len(self.picks) - self._applied >= _MOST_PENDING and isinstance(self._base, Dense):
            base = self._base
            base = working_copy(base, self.runner) if base is self._original else base
            add_symmetric(-self._pending, self._pending, base.matrix, self.runner)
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
