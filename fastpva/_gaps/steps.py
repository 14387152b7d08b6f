"""The two steps of the fit: each row's factors given the loadings, and the reverse.

Column j of row r is x = L[j] . f[r] + e. The first factor is the constant 1, the others are
standard normal, and e is normal with the *unique* variance u[j]. Sums run over observed cells.
"""

from dataclasses import dataclass

import numpy as np

from .._kernels.gaps import systems
from .._lazy import lazy
from .._linalg.dense import over_rows
from .._linalg.products import product
from .._runtime.parallel import Runner
from .._scoring.scales import LinearScale
from .._tolerances import LEAST_UNIQUE_VARIANCE, TINY
from . import packed
from .packed import Observed

# A column's unique variance is shrunk toward the typical one by this many rows.
_ROWS_FOR_UNIQUE = 2


@dataclass(frozen=True)
class Loadings:
    values: np.ndarray  # L: [column, factor]
    uniques: np.ndarray


@dataclass(frozen=True)
class Standardised:
    """Some columns, each with a mean of 0 and a variance of 1 in the rows that have it."""

    values: np.ndarray  # [column, row], with 0 in a gap
    is_gap: np.ndarray
    weights: np.ndarray  # [row]
    # [column]: the weight of its values, and what they were less and over.
    masses: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    runner: Runner

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray, runner: Runner) -> "Standardised":
        """`scores` have NaN in a gap."""
        values = np.empty(scores.shape)
        is_gap = np.empty(scores.shape, bool)
        masses, means, deviations = np.empty((3, len(scores)))

        def fill(part: slice) -> None:
            scale = LinearScale(scores[part], weights, standardise=True)
            scale.write(0.0, np.ones(weights.size), values[part])
            np.isnan(scores[part], out=is_gap[part])
            masses[part] = np.einsum("jr,r->j", ~is_gap[part], weights)
            means[part] = np.nan_to_num(scale.means)
            deviations[part] = np.nan_to_num(scale.deviations)

        over_rows(scores, fill, runner, passes=8)
        return cls(values, is_gap, weights, masses, means, deviations, runner)

    def on_own_scale(self, loadings: Loadings) -> Loadings:
        values = loadings.values * self.deviations[:, None]
        values[:, 0] += self.means
        return Loadings(values, loadings.uniques * self.deviations**2)

    @lazy
    def by_row(self) -> Observed:
        return Observed(self.is_gap.T, self.runner)

    @lazy
    def by_column(self) -> Observed:
        return Observed(self.is_gap, self.runner)


@dataclass(frozen=True)
class Posterior:
    """Each row's factors are normal, with the mean m and the covariance C."""

    means: np.ndarray  # [row, factor]
    weights: np.ndarray
    # For each row, its weight times (m m' + C), packed; and the sum of those.
    moments: np.ndarray
    whole: np.ndarray
    # The part of -2 log likelihood that depends on the factors.
    deviance: float

    @property
    def size(self) -> int:
        return self.means.shape[1]

    def covariances(self, rows: np.ndarray | slice) -> np.ndarray:
        """[row, factor, factor]: C."""
        means = self.means[rows]
        second = self.moments[rows][:, packed.places(self.size)] / self.weights[rows, None, None]
        return second - means[:, :, None] * means[:, None, :]


def posterior(
    values: np.ndarray, observed: Observed, loadings: Loadings, weights: np.ndarray, runner: Runner
) -> Posterior:
    """`values` are [column, row], with 0 in a gap. With L0 for the constant's loadings,

    C = (I + sum of L L' / u)^-1, and m = C (sum of L (x - L0) / u).
    """
    size = loadings.values.shape[1]
    table = packed.squares(loadings.values, 1 / loadings.uniques)
    means = product(values.T, loadings.values, runner, 1 / loadings.uniques)
    moments = packed.empty_lines(len(means), size)
    deviances = np.empty(len(means))
    wholes = {}

    def finish(rows: slice, sums: np.ndarray) -> None:
        own = means[rows]
        # Written out, the sum of (x - L0)^2 / u has these two terms, and x^2 / u.
        deviances[rows] = sums[:, 0] - 2 * own[:, 0]
        own -= sums[:, packed.places(size)[0]]
        pulls = own.copy()
        deviances[rows] += packed.solve(sums, np.ones(size), own, first=1)
        deviances[rows] -= np.einsum("rk,rk->r", pulls, own)
        own[:, 0] = 1
        systems.add_squares(own, weights[rows], sums)
        wholes[rows.start] = sums.sum(axis=0)

    observed.map_sums(table, table.sum(axis=0), finish, runner, moments)
    whole = np.sum([wholes[start] for start in sorted(wholes)], axis=0)
    return Posterior(means, weights, moments, whole, float(np.einsum("r,r->", weights, deviances)))


@dataclass(frozen=True)
class Prior:
    # [factor]: one over the variance of its loadings.
    precisions: np.ndarray
    typical_unique: float


def regressed(
    columns: Standardised, rows: Posterior, prior: Prior, uniques: np.ndarray
) -> tuple[Loadings, np.ndarray]:
    """L = (sum of w (m m' + C) + u diag(precisions))^-1 (sum of w x m), from the last `uniques`.

    Also gives how far the data settle each loading, from 0 to 1. Only m informs about a loading,
    so counting C as information too would make weak factors look certain, and then absent.
    """
    diagonal = packed.places(rows.size).diagonal()
    informed = np.einsum("r,rk,rk->k", rows.weights, rows.means, rows.means) / rows.whole[diagonal]
    cross = product(columns.values, rows.means, columns.runner, rows.weights)
    ridges = uniques[:, None] * prior.precisions
    loadings = cross.copy()
    information = np.empty_like(cross)

    def finish(part: slice, sums: np.ndarray) -> None:
        information[part] = np.maximum(sums[:, diagonal], 0) * informed
        packed.solve(sums, ridges[part], loadings[part])

    columns.by_column.map_sums(rows.moments, rows.whole, finish, columns.runner)
    settled = information / (information + ridges + TINY)
    squares = columns.masses * (columns.deviations > 0)
    errors = squares - np.einsum("jk,jk->j", loadings, cross + ridges * loadings)
    free = np.maximum(columns.masses - settled.sum(axis=1), 0)
    found = (errors + _ROWS_FOR_UNIQUE * prior.typical_unique) / (free + _ROWS_FOR_UNIQUE)
    return Loadings(loadings, np.maximum(found, LEAST_UNIQUE_VARIANCE)), settled
