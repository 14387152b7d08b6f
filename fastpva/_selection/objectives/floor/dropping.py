"""Drops the picks that later ones have made needless. `fit.py` has the symbols."""

from collections.abc import Callable

import numpy as np

from ...._linalg.products import add_product, add_symmetric
from .fit import InSample, RidgeFit

# Picks that are tried between passes over the slopes.
_TOGETHER = 240


class Dropping:
    """A drop takes G'D off the slopes and G'G off M'M, and adds D'D to what is left.

    The penalty's change needs G L B, the *pull* of the mixtures G.
    """

    def __init__(self, fit: RidgeFit, order: list[int]) -> None:
        """It takes over a fit that is whole. Picks are best tried in `order`."""
        self._fit = fit
        self._order = order
        self._slopes = fit.slopes()
        self._inverse = np.zeros((len(fit.picks),) * 2)
        add_symmetric(fit.whitener, fit.whitener, self._inverse, fit.runner)
        self._penalties = fit.penalties[fit.picks]
        self._place = {j: k for k, j in enumerate(fit.picks)}
        # G, D and the pulls of the deferred drops. All pulls are of the slopes before those.
        self._mixtures = np.empty((0, len(fit.picks)))
        self._losses = self._pulls = np.empty((0, fit.variances.size))
        self._own_pulls: dict[int, np.ndarray] = {}

    def _look_ahead(self, columns: list[int]) -> None:
        """Apply the deferred drops, and find the pulls of the next picks' rows of M'M."""
        fit = self._fit
        if len(self._losses):
            add_product(-self._mixtures.T, self._losses, self._slopes, fit.runner)
            add_symmetric(-self._mixtures, self._mixtures, self._inverse, fit.runner)
        self._mixtures = self._mixtures[:0]
        self._losses = self._pulls = self._losses[:0]
        following = self._order[self._order.index(columns[0]) :][:_TOGETHER]
        places = sorted({self._place[j] for j in columns + following})
        pulls = np.zeros((len(places), fit.variances.size))
        if fit.ridge:
            add_product(self._inverse[places] * self._penalties, self._slopes, pulls, fit.runner)
        self._own_pulls = dict(zip(places, pulls, strict=True))

    def drop_if(self, columns: list[int], is_enough: Callable[[InSample], bool]) -> bool:
        fit = self._fit
        if any(self._place[j] not in self._own_pulls for j in columns):
            self._look_ahead(columns)
        # A pick that added nothing has no slopes to take off.
        places = [k for k in map(self._place.__getitem__, columns) if fit.whitener[k, k]]
        earlier = self._mixtures[:, places].T
        own = self._inverse[places] - earlier @ self._mixtures
        root = np.linalg.inv(np.linalg.cholesky(own[:, places]))
        mixtures = root @ own
        losses = _mixed(root, self._slopes[places] - _mixed(earlier, self._losses))
        left = fit.left + (losses**2).sum(axis=0)
        is_picked = fit.is_picked.copy()
        is_picked[columns] = False
        weighted = mixtures * self._penalties
        freedom = fit.freedom - len(places) + float((weighted * mixtures).sum())
        # Few drops come near enough to need the penalty's change.
        hoped = fit.penalty + (left - fit.left) / 2 * (fit.ridge > 0)
        if not is_enough(InSample(fit.errors_of(left, hoped, is_picked), freedom)):
            return False
        own_pulls = np.array([self._own_pulls[k] for k in places]).reshape(losses.shape)
        pulls = _mixed(root, own_pulls - _mixed(earlier, self._pulls))
        overlaps = pulls - _mixed(weighted @ self._mixtures.T, self._losses)
        change = _mixed(weighted @ mixtures.T, losses) - 2 * overlaps
        penalty = fit.penalty + (losses * change).sum(axis=0)
        if not is_enough(InSample(fit.errors_of(left, penalty, is_picked), freedom)):
            return False
        fit.picks = [j for j in fit.picks if j not in columns]
        fit.is_picked = is_picked
        fit.left = left
        fit.penalty = penalty
        fit.freedom = freedom
        self._mixtures = np.vstack([self._mixtures, mixtures])
        self._losses = np.vstack([self._losses, losses])
        self._pulls = np.vstack([self._pulls, pulls])
        return True


def _mixed(amounts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """amounts @ rows, for a few long rows, which it would not pay to pack."""
    return np.einsum("sd,dj->sj", amounts, rows)
