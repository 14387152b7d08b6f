"""Drops the picks that later ones have made needless. `fit.py` has the symbols."""

from collections.abc import Callable

import numpy as np

from ...._linalg.products import add_product, product
from .fit import InSample, RidgeFit

# Drops whose change to the slopes is deferred.
_MOST_PENDING = 32


class Dropping:
    """A drop takes G'D off the slopes and G'G off M'M, and adds D'D to what is left."""

    def __init__(self, fit: RidgeFit) -> None:
        """It takes over the slopes of a fit to which nothing has been added."""
        self._fit = fit
        self._inverse = product(fit.whitener.T, fit.whitener, fit.runner)
        self._penalties = fit.penalties[fit.picks]
        self._place = {j: k for k, j in enumerate(fit.picks)}
        self._mixtures = np.empty((0, len(fit.picks)))
        self._losses = np.empty((0, fit.variances.size))

    def _less_pending(self, slopes: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """From amounts @ B as it was, to the same as it is now."""
        overlaps = np.einsum("sk,dk->sd", amounts, self._mixtures)
        return slopes - np.einsum("sd,dj->sj", overlaps, self._losses)

    def drop_if(self, columns: list[int], is_enough: Callable[[InSample], bool]) -> bool:
        fit = self._fit
        places = [self._place[j] for j in columns]
        # A pick that added nothing has no slopes to take off.
        places = [k for k in places if fit.whitener[k, k]]
        own = self._inverse[places] - self._mixtures[:, places].T @ self._mixtures
        root = np.linalg.inv(np.linalg.cholesky(own[:, places]))
        mixtures = root @ own
        chosen = np.equal.outer(places, np.arange(len(own.T))).astype(float)
        losses = np.einsum("sc,cj->sj", root, self._less_pending(fit.slopes[places], chosen))
        left = fit.left + (losses**2).sum(axis=0)
        staying = [j for j in self._place if j not in columns]
        weighted = mixtures * self._penalties
        freedom = fit.freedom - len(places) + float((weighted * mixtures).sum())
        # The penalty's change takes a pass over the slopes, which few drops come near to earning.
        hoped = fit.penalty + (left - fit.left) / 2 * (fit.ridge > 0)
        if not is_enough(InSample(fit.errors_of(left, hoped, staying), freedom)):
            return False
        penalty = fit.penalty
        if fit.ridge:
            overlaps = self._less_pending(np.einsum("sk,kj->sj", weighted, fit.slopes), weighted)
            penalty = penalty + (losses * (weighted @ mixtures.T @ losses - 2 * overlaps)).sum(
                axis=0
            )
        if not is_enough(InSample(fit.errors_of(left, penalty, staying), freedom)):
            return False
        fit.picks = staying
        fit.left = left
        fit.penalty = penalty
        fit.freedom = freedom
        self._place = {j: self._place[j] for j in staying}
        self._defer(mixtures, losses)
        return True

    def _defer(self, mixtures: np.ndarray, losses: np.ndarray) -> None:
        self._mixtures = np.vstack([self._mixtures, mixtures])
        self._losses = np.vstack([self._losses, losses])
        if len(self._losses) >= _MOST_PENDING:
            for right, out in (self._losses, self._fit.slopes), (self._mixtures, self._inverse):
                add_product(-self._mixtures.T, right, out, self._fit.runner)
            self._mixtures = self._mixtures[:0]
            self._losses = self._losses[:0]
