"""Predicts the dropped columns from the kept ones, on their original scales."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri

from ._data.bases import Basis, spline_basis

# Enough points of a distribution to follow its shape, however many rows there were.
_MOST_KNOTS = 256
_NODES, _NODE_WEIGHTS = hermegauss(15)
# In rows' worth of variance. It steadies the fit of a column with fewer rows than picks.
_RIDGE = 1.0
_SPLINE_KNOTS = 4


@dataclass(frozen=True)
class _LinearScale:
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "_LinearScale":
        mean = np.average(values, weights=weights)
        return cls(mean, np.sqrt(np.average((values - mean) ** 2, weights=weights)) or 1.0)

    def score(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation

    def expected(self, scores: np.ndarray, spread: float) -> np.ndarray:
        return self.mean + self.deviation * scores


@dataclass(frozen=True)
class _RankScale:
    """Maps a column to the normal scores of its mid-ranks, and back."""

    values: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "_RankScale":
        levels, level_of_row = np.unique(values, return_inverse=True)
        masses = np.bincount(level_of_row, weights)
        scores = ndtri((np.cumsum(masses) - masses / 2) / masses.sum())
        if levels.size > _MOST_KNOTS:  # spaced evenly in score, which keeps the tails
            wanted = np.linspace(scores[0], scores[-1], _MOST_KNOTS)
            knots = np.unique(np.searchsorted(scores, wanted))
            levels, scores = levels[knots], scores[knots]
        return cls(levels, scores)

    def score(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), np.nan, np.interp(values, self.values, self.scores))

    def expected(self, scores: np.ndarray, spread: float) -> np.ndarray:
        """The mean over a normal error. Mapping the score alone would give the median."""
        outcomes = np.interp(scores[:, None] + spread * _NODES, self.scores, self.values)
        return outcomes @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()


@dataclass(frozen=True)
class _Curvature:
    """The spline functions of a score that a straight line lacks, each with variance 1."""

    basis: Basis
    coefficients: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray) -> "_Curvature":
        seen = ~np.isnan(scores)
        scores, roots = scores[seen], np.sqrt(weights[seen] / weights[seen].sum())[:, None]
        basis = spline_basis(scores, _SPLINE_KNOTS)
        design = basis.design(scores).toarray() * roots
        inverse = np.linalg.inv(np.linalg.qr(design, "r"))
        # In orthonormal coordinates, the complement of the constant and the line.
        lines = (design @ inverse).T @ (np.c_[np.ones(scores.size), scores] * roots)
        return cls(basis, inverse @ np.linalg.qr(lines, "complete")[0][:, 2:])

    def functions(self, scores: np.ndarray) -> np.ndarray:
        """At a gap they take their mean, 0."""
        out, seen = np.zeros((scores.size, self.coefficients.shape[1])), ~np.isnan(scores)
        if seen.any() and out.size:
            out[seen] = self.basis.design(scores[seen]) @ self.coefficients
        return out


class Predictor:
    """Least squares between scores: standard ones for "pearson", and otherwise normal ones.

    For "additive", each kept score enters through a spline.
    """

    def __init__(
        self, data: np.ndarray, kept: np.ndarray, weights: np.ndarray, method: str
    ) -> None:
        linear = method == "pearson"
        data, weights = data[weights > 0], weights[weights > 0]
        observed, scale_of = ~np.isnan(data), _LinearScale.of if linear else _RankScale.of
        scales = [
            scale_of(column[seen], weights[seen]) if seen.any() else _LinearScale(np.nan, 1.0)
            for column, seen in zip(data.T, observed.T, strict=True)
        ]
        dropped = np.setdiff1d(np.arange(data.shape[1]), kept)
        self._inputs, self._outputs = [scales[j] for j in kept], [scales[j] for j in dropped]
        scores = self._scores(data[:, kept])
        filled = np.nan_to_num(scores)
        self._covariance = (filled.T * weights) @ filled / weights.sum()
        self._curvatures = {
            k: _Curvature.of(x, weights)
            for k, x in enumerate(scores.T)
            if method == "additive" and not np.isnan(x).all()
        }
        design, roots = self._design(scores), np.sqrt(weights)[:, None]
        self._coefficients = np.zeros((dropped.size, design.shape[1]))
        self._spreads = np.zeros(dropped.size)
        # This ridge expects the curved functions together to matter as much as the noise.
        curved = design.shape[1] - 1 - kept.size
        ridges = np.r_[1e-9, np.full(kept.size, _RIDGE), np.full(curved, curved)]
        penalty, weighted = weights.mean() * np.diag(ridges), design * roots
        if curved:
            for_all_rows = np.linalg.solve(weighted.T @ weighted + penalty, weighted.T)
        else:
            for_all_rows = np.linalg.pinv(weighted)
        for k, j in enumerate(dropped):
            if not (seen := observed[:, j]).any():
                continue
            x, y = design[seen] * roots[seen], scales[j].score(data[seen, j]) * roots[seen, 0]
            found = for_all_rows @ y if seen.all() else np.linalg.solve(x.T @ x + penalty, x.T @ y)
            self._coefficients[k] = found
            self._spreads[k] = np.sqrt(((y - x @ found) ** 2).sum() / weights[seen].sum())

    def _scores(self, kept: np.ndarray) -> np.ndarray:
        return np.array([scale.score(x) for scale, x in zip(self._inputs, kept.T, strict=True)]).T

    def _design(self, scores: np.ndarray) -> np.ndarray:
        """Ones, the scores with each gap regressed on the rest of its row, and any curves."""
        curves = [curve.functions(scores[:, k]) for k, curve in self._curvatures.items()]
        gaps = np.isnan(scores)
        for row in np.flatnonzero(gaps.any(axis=1)):
            gap, seen = gaps[row], ~gaps[row]
            among_seen = self._covariance[np.ix_(seen, seen)] + 1e-9 * np.eye(seen.sum())
            solved = np.linalg.solve(among_seen, scores[row, seen])
            scores[row, gap] = self._covariance[np.ix_(gap, seen)] @ solved
        return np.column_stack([np.ones(len(scores)), scores, *curves])

    def predict(self, kept: np.ndarray) -> np.ndarray:
        out = self._coefficients @ self._design(self._scores(kept)).T
        for k, scale in enumerate(self._outputs):
            out[k] = scale.expected(out[k], self._spreads[k])
        return out.T
