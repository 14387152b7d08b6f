"""Spline and indicator bases for one column.

A basis is fitted to a column without gaps. Its functions sum to 1 in every row, and are linearly
independent on that column, so exactly one of them is redundant once they are centred.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CUBIC = 3
# Up to this many levels, a pass for each beats a binary search.
_FEW_LEVELS = 16


@dataclass(frozen=True)
class IndicatorBasis:
    """One function for each of `levels`, which are sorted."""

    levels: np.ndarray

    @property
    def size(self) -> int:
        return self.levels.size

    def design(self, values: np.ndarray) -> Any:
        """A sparse array of rows by functions. Every value must be one of the levels."""
        from scipy.sparse import csr_array

        if self.size <= _FEW_LEVELS:
            codes = (values > self.levels[:-1, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
        else:
            codes = np.searchsorted(self.levels[:-1], values)
        ones = np.ones(codes.size)
        starts = np.arange(codes.size + 1, dtype=np.int32)
        return csr_array((ones, codes.astype(np.int32), starts), shape=(codes.size, self.size))


@dataclass(frozen=True)
class SplineBasis:
    """B-splines between `breaks`, continued as straight lines beyond the first and last."""

    breaks: np.ndarray
    degree: int

    @property
    def size(self) -> int:
        return self.breaks.size + self.degree - 1

    def _knots(self) -> np.ndarray:
        return np.pad(self.breaks, self.degree, mode="edge")

    def design(self, values: np.ndarray) -> Any:
        """A sparse array of rows by functions."""
        from scipy.interpolate import BSpline

        breaks = self.breaks
        inside = np.clip(values, breaks[0], breaks[-1])
        # Nothing is left to extrapolate; the flag skips a slow check of the range.
        design = BSpline.design_matrix(inside, self._knots(), self.degree, extrapolate=True)
        if (beyond := (values - inside) * self.degree).any():
            # At each end only the outer two functions have a slope, of equal and opposite size.
            rows = design.data.reshape(-1, self.degree + 1)
            rows[:, :2] += np.outer(np.minimum(beyond, 0) / (breaks[1] - breaks[0]), [-1, 1])
            rows[:, -2:] += np.outer(np.maximum(beyond, 0) / (breaks[-1] - breaks[-2]), [-1, 1])
        return design

    def roughness(self) -> np.ndarray:
        """A penalty on the coefficients that vanishes for straight lines only."""
        # A line's coefficients are its values at the Greville abscissae, which these gaps separate.
        knots = self._knots()[1:-1]
        differences = second_differences(knots[self.degree :] - knots[: -self.degree])
        return (differences.T @ differences).toarray()


Basis = IndicatorBasis | SplineBasis


def second_differences(gaps: np.ndarray) -> Any:
    """Sparse rows of (1, -2, 1), tilted where neighbouring gaps differ so that a line gives 0.

    They are not divided by the spacing, which for a skewed column spans many powers of ten.
    """
    from scipy.sparse import diags_array

    left = 2 * gaps[1:] / (gaps[1:] + gaps[:-1])
    bands = [left, np.full(left.size, -2.0), 2 - left]
    return diags_array(bands, offsets=[0, 1, 2], shape=(left.size, left.size + 2), format="csr")


def indicator_basis(values: np.ndarray) -> IndicatorBasis:
    return IndicatorBasis(np.unique(values))


def spline_basis(values: np.ndarray, knots: int, degree: int = _CUBIC) -> Basis:
    """Splines with up to `knots` interior knots, at equally spaced quantiles.

    Few distinct values get fewer knots and then a lower degree. A constant gets one indicator.
    """
    ordered = np.sort(np.asarray(values, float))
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if distinct.size == 1:
        return IndicatorBasis(distinct)
    degree = min(degree, distinct.size - 1)
    # At most one knot per value, and none by the ends, keeps the rank full (Schoenberg-Whitney).
    allowed = distinct[degree // 2 + 1 : distinct.size - (degree + 1) // 2]
    count = min(knots, allowed.size)
    shares = np.arange(1, count + 1) / (count + 1)
    interior = np.interp(shares * (ordered.size - 1), np.arange(ordered.size), ordered)
    if count and not (
        allowed[0] <= interior[0]
        and interior[-1] <= allowed[-1]
        and np.diff(np.searchsorted(distinct, interior)).all()
    ):
        interior = allowed[(shares * allowed.size).astype(int)]  # ties crowd the quantiles
    return SplineBasis(np.concatenate([distinct[:1], interior, distinct[-1:]]), degree)
