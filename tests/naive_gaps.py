"""Designs of gaps, and slow, obvious versions of the model for them."""

import numpy as np

DESIGNS = ("20% at random", "70% at random", "90% at random", "chained", "anchored", "following")


def with_design(rows, design, rng):
    """Five blocks take the columns in turn. "following" depends on the first half's answers."""
    n, p = rows.shape
    block = np.arange(p) % 5
    if design.endswith("at random"):
        is_seen = rng.random((n, p)) >= int(design[:2]) / 100
    elif design == "chained":
        first = rng.integers(5, size=(n, 1))
        is_seen = (block == first) | (block == (first + 1) % 5)
    elif design == "anchored":
        is_seen = (block == 0) | (block == rng.integers(1, 5, size=(n, 1)))
    else:
        asked = rows[:, : p // 2] - rows[:, : p // 2].mean(axis=0)
        component = np.linalg.svd(asked, full_matrices=False)[0][:, :1]
        is_seen = (np.arange(p) < p // 2) | (component > 0)
    return np.where(is_seen, rows, np.nan)


def split(rows, design, seed):
    """70% of the rows with gaps, and the rest complete."""
    rng = np.random.default_rng(seed)
    training, new = np.split(rng.permutation(rows), [int(0.7 * len(rows))])
    return with_design(training, design, rng), new


def share(new, predicted, training):
    return 1 - ((new - predicted) ** 2).sum() / ((new - np.nanmean(training, axis=0)) ** 2).sum()


def expected_moments(rows, means, covariance, shares):
    """The means and the mean products, with each row's gaps given the rest of it."""
    first = np.zeros(means.size)
    second = np.zeros(covariance.shape)
    for row, weight in zip(rows, shares, strict=True):
        gap = np.isnan(row)
        slopes = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap])
        row = row.copy()
        row[gap] = means[gap] + (row[~gap] - means[~gap]) @ slopes
        first += weight * row
        second += weight * np.outer(row, row)
        left = covariance[gap][:, gap] - covariance[gap][:, ~gap] @ slopes
        second[np.ix_(gap, gap)] += weight * left
    return first, second


def plain_factor_model(rows, factors=20, sweeps=20, ridge=30):
    """The means and the covariance that EM reaches from the components of mean-filled rows."""
    is_seen = ~np.isnan(rows)
    means, deviations = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
    z = np.nan_to_num((rows - means) / deviations)
    _, lengths, axes = np.linalg.svd(z / np.sqrt(is_seen.sum(axis=0)), full_matrices=False)
    factors = min(factors, rows.shape[1] // 2)
    loadings = np.c_[np.zeros(len(means)), 0.7 * axes[:factors].T * lengths[:factors]]
    uniques = np.full(len(means), 0.5)
    for _ in range(sweeps):
        sums = np.einsum("rj,ja,jb->rab", is_seen / uniques, loadings, loadings, optimize=True)
        spreads = np.linalg.inv(sums[:, 1:, 1:] + np.eye(factors))
        pulls = z / uniques @ loadings[:, 1:] - sums[:, 0, 1:]
        scores = np.c_[np.ones(len(z)), np.einsum("rab,rb->ra", spreads, pulls)]
        second = scores[:, :, None] * scores[:, None] + np.pad(spreads, [(0, 0), (1, 0), (1, 0)])
        grams = np.tensordot(is_seen.T.astype(float), second, 1)
        cross = z.T @ scores
        prior = uniques[:, None, None] * np.diag([0] + [ridge] * factors)
        loadings = np.linalg.solve(grams + prior, cross[:, :, None])[:, :, 0]
        fitted = np.einsum("ja,jab,jb->j", loadings, grams, loadings) - 2 * (loadings * cross).sum(
            1
        )
        uniques = np.maximum(1 + fitted / is_seen.sum(axis=0), 0.01)
    covariance = loadings[:, 1:] @ loadings[:, 1:].T + np.diag(uniques)
    return means + deviations * loadings[:, 0], covariance * np.outer(deviations, deviations)


def plain_predictions(training, picks, new):
    """By regression on the products that `plain_factor_model` expects."""
    shares = np.full(len(training), 1 / len(training))
    means, second = expected_moments(training, *plain_factor_model(training), shares)
    covariance = second - np.outer(means, means)
    slopes = np.linalg.solve(covariance[picks][:, picks], covariance[picks])
    predicted = means + (new[:, picks] - means[picks]) @ slopes
    return predicted.clip(np.nanmin(training, axis=0), np.nanmax(training, axis=0))
