"""A column as a few smooth functions of its normal score, or as contrasts of its categories."""

from dataclasses import dataclass

import numpy as np

from .._kernels.scores.levels import average_ranks
from .._tolerances import SPLINE_RANK_TOLERANCE
from .bases import Basis, indicator_basis, spline_basis
from .coding import code_block

# One interior knot per hundred observed rows, up to three: four to six functions per column.
_ROWS_PER_KNOT = 100
MOST_KNOTS = 3
# Below this many rows, a quadratic is all that can be afforded.
_ROWS_FOR_CUBIC = 50


@dataclass(frozen=True)
class ColumnFunctions:
    """The functions of one column. They are centred, orthonormal, and 0 in a gap."""

    values: np.ndarray  # distinct, in order
    scores: np.ndarray | None  # their normal scores; None for a nominal column
    basis: Basis
    mean: np.ndarray
    mixing: np.ndarray  # [basis function, function]; the first function is the normal score

    @property
    def size(self) -> int:
        return self.mixing.shape[1]

    @property
    def n_targets(self) -> int:
        """A nominal column has no normal score, so all its contrasts are explained."""
        return self.size if self.scores is None else 1

    def usable(self, column: np.ndarray) -> np.ndarray:
        """A category that was not seen in fitting counts as a gap."""
        return np.isin(column, self.values) if self.scores is None else ~np.isnan(column)

    def functions(self, column: np.ndarray) -> np.ndarray:
        """[function, row]"""
        out = np.zeros((self.size, column.size))
        usable = self.usable(column)
        if usable.any():
            x = column[usable]
            x = x if self.scores is None else np.interp(x, self.values, self.scores)
            out[:, usable] = (self.basis.design(x) @ self.mixing - self.mean @ self.mixing).T
        return out


def fit_functions(column: np.ndarray, is_nominal: bool, weights: np.ndarray) -> ColumnFunctions:
    observed = ~np.isnan(column)
    x = column[observed]
    mass = weights[observed]
    values, first = np.unique(x, return_index=True)
    if is_nominal:
        basis: Basis = indicator_basis(x)
    else:
        ranked = np.empty((1, x.size))
        coded = code_block(x[None])
        average_ranks(coded.codes, coded.levels, mass, True, ranked)
        x = ranked[0]
        rows = mass.sum()
        knots = int(min(rows // _ROWS_PER_KNOT, MOST_KNOTS))
        # Knots are spread over the distinct values, so that weights equal repeated rows.
        basis = spline_basis(x[first], knots, 3 if rows >= _ROWS_FOR_CUBIC else 2)
    design = basis.design(x).toarray()
    mean = mass @ design / mass.sum()
    centred = (design - mean) * np.sqrt(mass / weights.sum())[:, None]
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    kept = spreads > SPLINE_RANK_TOLERANCE * spreads[-1]
    mixing = axes[:, kept] / np.sqrt(spreads[kept])
    if not is_nominal:
        score = mixing.T @ (centred.T @ (x * np.sqrt(mass)))
        mixing = mixing @ np.linalg.qr(score[:, None], "complete")[0]
    # In the order that a saved file gives it back, so that products round in the same way.
    mixing = np.ascontiguousarray(mixing)
    return ColumnFunctions(values, None if is_nominal else x[first], basis, mean, mixing)


@dataclass(frozen=True)
class Splines:
    """The functions of a block of columns. A constant column has none."""

    columns: list[ColumnFunctions | None]

    @classmethod
    def of(cls, values: np.ndarray, nominal: list[bool], weights: np.ndarray) -> "Splines":
        varies = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
        return cls(
            [
                fit_functions(column, is_nominal, weights) if wanted else None
                for column, is_nominal, wanted in zip(values, nominal, varies, strict=True)
            ]
        )

    @property
    def widths(self) -> list[int]:
        return [each.size if each else 0 for each in self.columns]

    def ridges(self) -> np.ndarray:
        """In rows, for each function. Curvature is expected to matter less the more there is."""
        ridges: list[int] = []
        for each in filter(None, self.columns):
            curved = 0 if each.scores is None else len(ridges) + each.size
            ridges += [0, *[curved] * (each.size - 1)]
        return np.array(ridges, float)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """[function, row], with NaN in a gap."""
        parts = [
            np.where(each.usable(column), each.functions(column), np.nan)
            for each, column in zip(self.columns, values, strict=True)
            if each
        ]
        return np.vstack([values[:0], *parts])
