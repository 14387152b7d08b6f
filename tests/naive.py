"""Slow, obvious references. Nothing here imports fastpva."""

import math

import numpy as np
from scipy import integrate, optimize, special, stats


def ranks(column):
    below = (column[:, None] > column).sum(axis=1)
    equal = (column[:, None] == column).sum(axis=1)
    return np.where(np.isnan(column), np.nan, below + (equal + 1) / 2)


def normal_scores(column):
    return stats.norm.ppf(ranks(column) / (np.isfinite(column).sum() + 1))


def bvn_cdf(h, k, rho):
    """Plackett's identity: the derivative in rho is the density."""
    if min(h, k) == -np.inf or max(h, k) == np.inf:
        return special.ndtr(min(h, k))
    product = float(h * k)
    half_squares = float(h * h + k * k) / 2

    def integrand(angle):
        return math.exp((product * math.sin(angle) - half_squares) / math.cos(angle) ** 2)

    area = integrate.quad(integrand, 0, np.arcsin(rho), epsabs=1e-13, epsrel=1e-13)[0]
    return special.ndtr(h) * special.ndtr(k) + area / (2 * np.pi)


def levels(column):
    """Codes from 0 (-1 for a gap), and thresholds with an infinity at each end."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    codes = np.where(np.isnan(column), -1, np.searchsorted(values, column))
    return codes, special.ndtri(np.r_[0, counts.cumsum()] / counts.sum())


def cell_probabilities(h, k, rho):
    return np.diff(np.diff([[bvn_cdf(a, b, rho) for b in k] for a in h], axis=0), axis=1)


def _maximise(loglik):
    found = optimize.minimize_scalar(
        lambda rho: -loglik(rho), bounds=(-0.9999, 0.9999), options={"xatol": 1e-10}
    )
    return found.x


def polychoric_of_table(table, h, k):
    return _maximise(
        lambda rho: (table * np.log(np.maximum(cell_probabilities(h, k, rho), 1e-300))).sum()
    )


def polychoric(x, y):
    (a, h), (b, k) = levels(x), levels(y)
    table = np.zeros((h.size - 1, k.size - 1))
    shared = (a >= 0) & (b >= 0)
    np.add.at(table, (a[shared], b[shared]), 1)
    return polychoric_of_table(table, h, k)


def polyserial(continuous, ordinal):
    codes, cuts = levels(ordinal)
    z = (continuous - np.nanmean(continuous)) / np.nanstd(continuous)
    shared = (codes >= 0) & ~np.isnan(z)
    z, codes = z[shared], codes[shared]

    def loglik(rho):
        lower, upper = ((cuts[codes + side] - rho * z) / np.sqrt(1 - rho**2) for side in (0, 1))
        mass = np.where(
            lower > 0,
            special.ndtr(-lower) - special.ndtr(-upper),
            special.ndtr(upper) - special.ndtr(lower),
        )
        return np.log(np.maximum(mass, 1e-300)).sum()

    return _maximise(loglik)


def level_scores(column):
    """Standardised E[Z | level] for each row and each level, and the thresholds."""
    codes, cuts = levels(column)
    scores = -np.diff(stats.norm.pdf(cuts)) / np.diff(special.ndtr(cuts))
    scores /= scores[codes[codes >= 0]].std()
    return np.where(codes >= 0, scores[codes], np.nan), scores, cuts


def latent(x, y, shrinkage=0.0):
    """Matches the scores' correlation to its value under the fitted cell probabilities."""
    (a, a_levels, h), (b, b_levels, k) = level_scores(x), level_scores(y)
    shared = ~np.isnan(a + b)
    r = (1 - shrinkage) * np.corrcoef(a[shared], b[shared])[0, 1]
    return optimize.brentq(
        lambda rho: a_levels @ cell_probabilities(h, k, rho) @ b_levels - r,
        -0.99999,
        0.99999,
        xtol=1e-12,
    )


def conditional_covariance(matrix, subset):
    subset = list(subset)
    block = matrix[np.ix_(subset, subset)]
    return matrix - matrix[:, subset] @ np.linalg.solve(block, matrix[subset])


def share(matrix, subset):
    subset = list(subset)
    slopes = np.linalg.solve(matrix[np.ix_(subset, subset)], matrix[subset])
    left = matrix.diagonal() - (matrix[:, subset].T * slopes).sum(axis=0)
    return 1 - left.sum() / np.trace(matrix)


def greedy(matrix, q, include=(), exclude=()):
    """Fits the regressions of every candidate subset afresh."""
    picks = list(include)
    while len(picks) < q:
        rest = [j for j in range(len(matrix)) if j not in picks and j not in exclude]
        shares = np.array([share(matrix, [*picks, j]) for j in rest])
        picks.append(rest[np.argmax(shares > shares.max() - 1e-13)])
    return picks


def greedy_by_downdating(matrix, q):
    """The vectorised NumPy greedy, in the precision of `matrix`."""
    residual, picks = matrix.copy(), []
    for _ in range(q):
        variances = residual.diagonal().copy()
        variances[picks] = np.inf
        j = int(np.argmax(np.einsum("ij,ij->i", residual, residual) / variances))
        step = residual[j] / np.sqrt(residual[j, j])
        residual -= np.outer(step, step)
        picks.append(j)
    return picks, residual.diagonal()


def clip(matrix):
    values, vectors = np.linalg.eigh(matrix)
    positive = (vectors * np.maximum(values, 0)) @ vectors.T
    return positive / np.sqrt(np.outer(positive.diagonal(), positive.diagonal()))


def loss(matrix, subset, criterion, importance):
    roots, subset = np.sqrt(importance), list(subset)
    if criterion == "determinant":
        return -np.linalg.slogdet((matrix * np.outer(roots, roots))[np.ix_(subset, subset)])[1]
    fitted = (
        matrix[:, subset] @ np.linalg.pinv(matrix[np.ix_(subset, subset)], 1e-10) @ matrix[subset]
    )
    left = (matrix - fitted) * np.outer(roots, roots)
    return np.trace(left) if criterion == "trace" else (left**2).sum()


def is_allowed(subset, include=(), exclude=(), subscales=None, costs=None, budget=None, **limits):
    if not set(include) <= set(subset) or set(exclude) & set(subset):
        return False
    for label in set(subscales or ()) - {None}:
        count = sum(subscales[j] == label for j in subset)
        if not limits["min_per_subscale"][label] <= count <= limits["max_per_subscale"][label]:
            return False
    return costs is None or sum(costs[j] for j in subset) <= budget
