"""How many rows stand behind a form's figures, and their standard errors.

Each figure is a smooth function of four sums of covariances. A row's influence on a covariance is
(x[j] x[k] - S[j, k]) / P[j, k] if it has both answers, where P is the share of the rows that do.
That is the influence on a pairwise estimate, so with heavy gaps the errors are on the safe side.
A pair that no row has is taken to be out by the size of the covariances that are known.
"""

import numpy as np

from .._data.weights import Weights
from .._runtime.parallel import evenly
from .._tolerances import SLOPE_STEP
from .figures import MEASURES, RELIABILITY, tracking
from .moments import Moments
from .reliability import alpha_from_sums

# Groups or rows whose influences are summed. More would change no printed digit.
_MOST_UNITS = 4000
# With this error, a 95% interval is wider than the range from 0 to 1.
_SAYS_NOTHING = 0.25


def _smooth_figures(sums: np.ndarray, length: int) -> np.ndarray:
    """From Var(short), Cov(short, full), Var(full), and the sum of the kept items' variances."""
    short, shared, full, own = sums
    both = Moments(np.zeros(2), np.array([[short, shared], [shared, full]]))
    own_alpha = float(alpha_from_sums(length, own, short))
    scores = both.of_sums(np.array([[1.0, 0], [0, 1], [-1, 1]]))
    return np.array([*tracking(scores, own_alpha), own_alpha])


class Precision:
    def __init__(
        self, values: np.ndarray, items: Moments, weights: Weights, groups: np.ndarray | None
    ) -> None:
        """`values` are one scale's [item, row], and `items` their moments."""
        is_seen = (~np.isnan(values)).astype(float)
        self._covariance = items.covariance
        self._varies = items.varies
        self._pair_rows = (is_seen * weights.counts) @ is_seen.T
        pair_shares = (is_seen * weights.shares) @ is_seen.T
        self._inverses = np.divide(
            1, pair_shares, np.zeros_like(pair_shares), where=pair_shares > 0
        )
        units = np.arange(values.shape[1]) if groups is None else groups
        is_sampled = np.zeros(units.max() + 1, bool)
        is_sampled[evenly(is_sampled.size, _MOST_UNITS)] = True
        rows = is_sampled[units]
        self._units = np.unique(units[rows], return_inverse=True)[1]
        # Without groups, the copies of a row are independent of each other.
        copies = weights.counts[rows] if groups is None else 1
        self._shares = weights.shares[rows] / np.sqrt(copies * is_sampled.mean())
        self._is_seen = is_seen[:, rows]
        self._values = np.nan_to_num(values[:, rows] - items.means[:, None])
        self._on_full = self._influences(np.arange(len(values))).sum(axis=0)

    def _influences(self, kept: np.ndarray) -> np.ndarray:
        """[item, row]: on that item's covariance with the sum of those kept."""
        inverses = self._inverses[:, kept]
        expected = (inverses * self._covariance[:, kept]) @ self._is_seen[kept]
        return (inverses @ self._values[kept]) * self._values - expected * self._is_seen

    def _unshared_errors(self, kept: np.ndarray) -> np.ndarray:
        """Of the four sums. The pairs that no row has rest on one model, so they err together."""
        is_pair = np.outer(self._varies, self._varies) & ~np.eye(self._varies.size, dtype=bool)
        is_unshared = is_pair & (self._pair_rows == 0)
        known = self._covariance[is_pair & ~is_unshared]
        size = np.sqrt(np.mean(known**2)) if known.size else self._covariance.diagonal().mean()
        with_kept = is_unshared[kept].sum(axis=0)
        return size * np.array([with_kept[kept].sum(), with_kept.sum(), is_unshared.sum(), 0])

    def rows(self, picks: list[int]) -> float:
        """The mean number of rows that a kept item shares with another item of the scale."""
        is_pair = np.outer(self._varies[picks], self._varies)
        if is_pair.sum(axis=1).max(initial=0) > 1:
            is_pair[range(len(picks)), picks] = False
        return float(self._pair_rows[picks][is_pair].mean())

    def errors(self, picks: list[int], figures: np.ndarray) -> np.ndarray:
        """Of these `figures`, in the order of `MEASURES`."""
        kept = np.array([j for j in picks if self._varies[j]], int)
        on_kept = self._influences(kept)
        variances = self._covariance.diagonal()[kept]
        squares = self._values[kept] ** 2 - variances[:, None] * self._is_seen[kept]
        on_own = self._inverses.diagonal()[kept] @ squares
        influences = [on_kept[kept].sum(axis=0), on_kept.sum(axis=0), self._on_full, on_own]
        with_kept = self._covariance[kept].sum(axis=0)
        sums = np.array(
            [with_kept[kept].sum(), with_kept.sum(), self._covariance.sum(), variances.sum()]
        )
        step = SLOPE_STEP * sums[-1]
        here = _smooth_figures(sums, kept.size)
        slopes = (
            np.array([_smooth_figures(sums + step * x, kept.size) - here for x in np.eye(4)]) / step
        )
        by_row = slopes.T @ influences * self._shares
        errors = np.zeros(len(MEASURES))
        errors[:-1] = [np.linalg.norm(np.bincount(self._units, each)) for each in by_row]
        unshared = np.abs(self._unshared_errors(kept) @ slopes)
        errors[:-1] = np.where(unshared < _SAYS_NOTHING, np.hypot(errors[:-1], unshared), np.nan)
        # 1 - omega is taken to vary by the same share as 1 - alpha.
        own_alpha, own_omega = figures[RELIABILITY]
        errors[-1] = errors[-2] * (1 - own_omega) / ((1 - own_alpha) or np.inf)
        if kept.size == self._varies.sum():
            errors[0] = 0  # the form is the full scale
        return np.where(np.isnan(figures), np.nan, errors)
