"""Plain references for predictive selection and held-out shares. Nothing here imports fastpva."""

import numpy as np
from scipy import special


def level_scores(column, scale, weights):
    """A column's distinct values, and their centred scores."""
    seen = ~np.isnan(column)
    values, codes = np.unique(column[seen], return_inverse=True)
    mass = np.bincount(codes, weights[seen])
    if values.size < 2:
        return np.zeros(1), np.zeros(1)
    shares = mass / mass.sum()
    if scale == "expected normal":
        cuts = special.ndtri(np.r_[0, shares.cumsum()[:-1], 1])
        return values, -np.diff(np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)) / shares
    scores = (mass.cumsum() - mass / 2 + 0.5) / (mass.sum() + 1)
    if scale == "normal ranks":
        scores = special.ndtri(scores)
    elif scale in ("standard", "recorded"):
        scores = values
    scores = scores - shares @ scores
    if scale in ("recorded", "average ranks"):
        return values, scores
    return values, scores / np.sqrt(shares @ scores**2)


def scored(training, rows, scale="expected normal", weights=None):
    """`rows` on the scale that `training` gives, with NaN kept."""
    weights = np.ones(len(training)) if weights is None else weights
    out = np.empty(rows.shape)
    for j in range(rows.shape[1]):
        values, scores = level_scores(training[:, j], scale, weights)
        if scale in ("standard", "recorded") and values.size > 1:
            out[:, j] = np.polyval(np.polyfit(values, scores, 1), rows[:, j])
        else:
            out[:, j] = np.interp(rows[:, j], values, scores)
    return np.where(np.isnan(rows), np.nan, out)


def noisy_greedy(
    scores, q, weights=None, importance=None, exclude=(), include=(), width=None, discount=True
):
    """The default's picks and in-sample shares, with each step worked out from the definition."""
    n, p = scores.shape
    weights = np.ones(n) if weights is None else weights
    importance = np.ones(p) if importance is None else importance
    x = np.nan_to_num(scores) * np.sqrt(weights / weights.sum())[:, None]
    start, rows = (x**2).sum(axis=0), weights.sum() ** 2 / (weights**2).sum()
    noise = 30 * start[:width][start[:width] > 0].mean() / rows
    row_shares = x**2 @ importance / (start @ importance)
    distinct = len(np.unique(np.nan_to_num(scores), axis=0))
    room = min(round(rows), distinct if (start[:width] > 0).sum() > 2 * distinct else np.inf)
    picks, shares, unexplained = [], [], start

    def residuals(noises):
        stacked = np.vstack([x[:, picks], np.diag(np.sqrt(noises))])
        return x - x[:, picks] @ np.linalg.pinv(stacked, rcond=1e-12)[:, :n] @ x

    while len(picks) < q:
        left = residuals(np.full(len(picks), noise))
        covariance = left.T @ x
        variances = covariance.diagonal()
        chance = (importance @ variances - importance * variances) * (row_shares @ left**2)
        gains = (covariance**2 @ importance - discount * chance) / (variances + noise)
        gains[[*exclude, *picks]] = gains[unexplained <= 1e-12 * start] = -np.inf
        if gains.max() == -np.inf:
            break
        best = np.argmax(gains >= gains.max() - 1e-9 * abs(gains.max()))
        picks.append(include[len(picks)] if len(picks) < len(include) else int(best))
        are_late = np.arange(len(picks)) >= (room - 1) // 2
        unexplained = (residuals(noise * are_late) * x).sum(axis=0)
        unexplained[picks] = 0
        shares.append(
            1 - (importance * unexplained)[:width].sum() / (importance * start)[:width].sum()
        )
    return picks, shares


def trace_greedy(matrix, q, noise):
    """Picks that are read with an error of this variance, and the share after each."""
    left, picks, shares = matrix.copy(), [], []
    for _ in range(q):
        gains = (left**2).sum(axis=0) / (left.diagonal() + noise)
        gains[picks] = -np.inf
        picks.append(j := int(gains.argmax()))
        left = left - np.outer(left[j], left[j]) / (left[j, j] + noise)
        shares.append(1 - left.trace() / matrix.trace())
    return picks, shares


# In rows, as the manual lists them.
PENALTIES = [0, 1e-4, 1e-3, 0.01, 0.1, 0.3, 1, 2, 4, 8, 15, 30, 60, 120, 250, 1e3, 1e4, 1e7]


def _ridge(x, weights, ridges):
    """The matrix that turns a target into its coefficients."""
    stacked = np.vstack([x * np.sqrt(weights)[:, None], np.diag(np.sqrt(ridges))])
    return np.linalg.pinv(stacked, rcond=1e-9)[:, : len(x)] * np.sqrt(weights)


def best_penalty(x, targets, weights, units, penalties=PENALTIES):
    """The one with the least leave-one-out error. A gap in a target is its mean, unscored."""
    filled, errors = np.nan_to_num(targets), []
    low, high = filled.min(axis=0), filled.max(axis=0)
    for penalty in penalties:
        solver = _ridge(x, weights, penalty * units)
        say = 1 - (x * solver.T).sum(axis=1, keepdims=True)
        left_out = filled - (filled - x @ (solver @ filled)) / np.maximum(say, 1e-9)
        misses = np.where(say > 1e-9, filled - left_out.clip(low, high), high - low)
        errors.append(weights @ (misses**2 * ~np.isnan(targets)).sum(axis=1))
    return penalties[int(np.argmin(errors))]


def ridge_predictions(
    known, new, picks, weights=None, penalties=PENALTIES, own_units=False, is_bounded=True
):
    """Of centred scores, by a tuned ridge on each column's rows. A gap in a pick is its mean."""
    weights = np.ones(len(known)) if weights is None else weights / weights.mean()
    x, new_x = (np.c_[np.ones(len(z)), np.nan_to_num(z[:, picks])] for z in (known, new))
    units = np.r_[0, weights @ x[:, 1:] ** 2 / len(x) if own_units else np.ones(len(picks))]
    ridges = units * best_penalty(x, np.delete(known, picks, axis=1), weights, units, penalties)
    predicted, gappy = np.zeros(new.shape), np.isnan(known).any(axis=0)
    for columns in np.flatnonzero(~gappy), *np.flatnonzero(gappy)[:, None]:
        if (seen := ~np.isnan(known[:, columns]).any(axis=1)).any():
            y = known[seen][:, columns]
            slopes = _ridge(x[seen], weights[seen], ridges) @ y
            bounds = (y.min(axis=0), y.max(axis=0)) if is_bounded else (-np.inf, np.inf)
            predicted[:, columns] = (new_x @ slopes).clip(*bounds)
    predicted[:, picks] = new[:, picks]
    return predicted


def share_predicted(known, new, picks, weights=(None, None), **ridge):
    """1 - SSE / SST over the observed scores."""
    scoring = np.ones(len(new)) if weights[1] is None else weights[1]
    predicted = ridge_predictions(known, new, picks, weights[0], **ridge)
    errors, spread = (np.nansum(scoring[:, None] * z**2) for z in (new - predicted, new))
    return 1 - errors / spread


def held_out_share(
    training, testing, picks, scale="expected normal", weights=(None, None), **ridge
):
    known, new = (scored(training, rows, scale, weights[0]) for rows in (training, testing))
    return share_predicted(known, new, picks, weights, own_units=scale == "recorded", **ridge)


def pooled_share(splits, subsets, scale="expected normal", **ridge):
    """Over several (training, testing) pairs, each with its own picks."""
    totals = [np.nansum(scored(*rows, scale) ** 2) for rows in splits]
    shares = [
        held_out_share(*rows, picks, scale, **ridge)
        for rows, picks in zip(splits, subsets, strict=True)
    ]
    return np.average(shares, weights=totals)
