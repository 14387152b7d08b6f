"""A finished subset with what it was picked from, for the questions asked of it afterwards."""

from dataclasses import dataclass, replace

import numpy as np

from .._kernels.search import exchange
from .._linalg.covariance import Covariance
from .._linalg.dense import leading_eigenvalues
from .._linalg.readings import Readings
from .._linalg.residual import Residual, residual_after
from .._runtime.parallel import Runner
from .._scoring.blocks import Blocks
from .objectives.additive import AdditiveGrowth
from .objectives.bundles.pricing import Pricing
from .objectives.conditional import dropping_vectors, ridge_of
from .purchases import Purchases
from .request import Request

_NO_MATRIX = "an additive selection has no matrix, so no substitutes or coefficients"


@dataclass(frozen=True)
class Subset:
    covariance: Covariance
    picks: list[int]
    request: Request
    threads: int
    # The importance of the data's columns alone. That of `request` covers outcomes too.
    reported: np.ndarray
    readings: Readings

    def residual(self) -> Residual:
        return residual_after(self.covariance, self.picks, Runner(self.threads), self.readings)

    @property
    def variances(self) -> np.ndarray:
        return self.covariance.diagonal()

    def coefficients(self) -> np.ndarray:
        """[pick, column]. A redundant pick has zeros."""
        residual = self.residual()
        used = residual.pending
        steps = residual.steps
        # The Cholesky factor of the picks' covariance, with the noise on its diagonal.
        factor = np.triu(steps[:, used])
        own = factor.diagonal()
        np.fill_diagonal(factor, (own + np.sqrt(own**2 + 4 * np.array(residual.noises))) / 2)
        out = np.zeros((len(self.picks), residual.size))
        out[[self.picks.index(j) for j in used]] = np.linalg.solve(factor, steps)
        if not self.readings.stated:
            out[:, used] = np.equal.outer(self.picks, used)
        return out

    def contributions(self) -> np.ndarray:
        """[pick, column]: the variance that only that pick explains."""
        return self.unique_parts() ** 2

    def total(self) -> float:
        return float((self.request.importance * self.covariance.diagonal()).sum())

    def principal_shares(self) -> np.ndarray:
        values = self.covariance.largest_eigenvalues(self.reported, len(self.picks))
        values = np.pad(np.maximum(values, 0), (0, len(self.picks) - values.size))
        return np.cumsum(values) / (self.reported * self.variances).sum()

    def unique_parts(self) -> np.ndarray:
        """[pick, column]: the part of the column that no other pick can explain, as a loading."""
        rows = self.covariance.rows(np.array(self.picks), Runner(self.threads))
        ridges = ridge_of(self.covariance)[self.picks] + self._noises()
        return dropping_vectors(rows, self.picks, ridges, list(range(len(rows))))

    def _noises(self) -> list[float]:
        return [*map(self.readings.noise_at, range(len(self.picks)))]

    def _losses_by_purchase(self, purchases: Purchases, runner: Runner) -> np.ndarray:
        """Each purchase stands at its first column."""
        request = self.request
        pricing = Pricing(self.covariance, purchases, request.importance, self.readings)
        bought = purchases.holding(self.picks)
        now = pricing.left_by(bought, runner)[0]
        losses = np.full((len(self.picks), request.importance.size), np.inf)
        for pick in bought:
            others = [k for k in bought if k != pick]
            which = np.flatnonzero(request.constraints.replacements(bought, pick))
            firsts = [purchases.columns([k])[0] for k in [pick, *which]]
            left = pricing.left_adding(others, which, runner)[0]
            losses[self.picks.index(firsts[0]), firsts[1:]] = left - now
        return losses / self.total()

    def exchange_losses(self) -> np.ndarray:
        """[pick, column]: the share lost by exchanging them; infinite where that is not allowed."""
        runner = Runner(self.threads)
        if self.request.purchases:
            return self._losses_by_purchase(self.request.purchases, runner)
        weights = self.request.importance
        residual = self.residual()
        left = self.covariance.without(residual.steps, residual.pending, residual.noises, runner)
        moments = np.array([left.diagonal(), left.norms(weights, runner), np.zeros(weights.size)])
        parts = self.unique_parts()
        ridge = ridge_of(self.covariance)
        # Dropping pick k gives R + v v' for v = parts[k]. The new norms then need R diag(w) v.
        images = left.times(parts * weights, runner)
        shifted = np.empty_like(moments)
        gains = np.empty(weights.size)
        losses = np.empty_like(parts)
        for k, (pick, noise) in enumerate(zip(self.picks, self._noises(), strict=True)):
            vectors = np.array([parts[k], images[k], moments[2]])
            dropped, _ = exchange.shift_moments(moments, vectors, weights, 1.0, shifted)
            exchange.fill_gains(exchange.TRACE, shifted, ridge + noise, weights, gains)
            allowed = self.request.constraints.replacements(self.picks, pick)
            losses[k] = np.where(allowed, dropped - np.maximum(gains, 0), np.inf)
        return losses / self.total()

    def withholding(self, unused: np.ndarray, withheld: np.ndarray) -> "Answered":
        """The slopes are those of the other picks alone, as the shared predictor's are."""
        others = replace(self, picks=np.array(self.picks)[~unused].tolist())
        by_pick, slopes = np.zeros((2, unused.size, withheld.size))
        if others.picks:
            by_pick[~unused] = others.contributions()
            slopes[~unused] = others.coefficients()
        bounds = self.principal_shares()
        losses = self.exchange_losses()
        answered = Answered(np.array(self.variances), by_pick, bounds, slopes, losses)
        return answered.withholding(unused, withheld)


@dataclass(frozen=True)
class Answered:
    """The answers of a `Subset`, without its matrix or rows. Splines have no others."""

    variances: np.ndarray
    by_pick: np.ndarray  # [pick, column]: the variance that it is credited with
    bounds: np.ndarray
    slopes: np.ndarray | None = None
    losses: np.ndarray | None = None

    @classmethod
    def of_splines(cls, blocks: Blocks, picks: list[int], importance: np.ndarray) -> "Answered":
        """The bound has as many components as the picks have functions."""
        state = AdditiveGrowth(blocks, importance, importance.size)
        left = [state.finish()]
        used = []
        for j in picks:
            state.add(j)
            left.append(state.finish())
            used.append(len(state.directions))
        gram = state.targets @ state.targets.T
        shares = np.cumsum(np.append(0, leading_eigenvalues(gram, max(used[-1], 1)))) / gram.trace()
        return cls(state.initial, -np.diff(left, axis=0), shares[np.minimum(used, shares.size - 1)])

    def principal_shares(self) -> np.ndarray:
        return self.bounds

    def contributions(self) -> np.ndarray:
        return self.by_pick

    def coefficients(self) -> np.ndarray:
        if self.slopes is None:
            raise ValueError(_NO_MATRIX)
        return self.slopes

    def exchange_losses(self) -> np.ndarray:
        if self.losses is None:
            raise ValueError(_NO_MATRIX)
        return self.losses

    def withholding(self, unused: np.ndarray, withheld: np.ndarray) -> "Answered":
        """With nothing on the `unused` picks and the `withheld` columns."""
        blank = unused[:, None] | withheld
        return replace(
            self,
            by_pick=np.where(blank, 0, self.by_pick),
            slopes=None if self.slopes is None else np.where(blank, 0, self.slopes),
            losses=None if self.losses is None else np.where(blank, np.inf, self.losses),
        )
