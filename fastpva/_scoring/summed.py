"""The covariance of the columns' scores, summed over rows that come in parts.

It is what `Scores` gives for the same rows. Outcomes and covariates are held by row, and with them
a further pass comes first, for each column's slopes on the covariates.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._data.columns import ColumnSet
from .._data.parts import Part
from .._data.sparse import is_sparse
from .._linalg.products import inner_products, product
from .._linalg.stored import Stored, WrittenColumns
from .._linalg.whitening import pad
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._runtime.passes import Pass, Passes
from .._tolerances import COVARIATE_RANK_TOLERANCE
from .covariates import Adjustment, solved
from .described import Described
from .outcomes import are_straight, fine_outcomes, outcome_scores
from .score_maps import ScoreMaps


def _gaps_of(part: Part, columns: np.ndarray) -> np.ndarray:
    return np.isnan(part.only(columns).written())


@dataclass(frozen=True)
class PartScores:
    """Gives a part's scores, times the roots of its rows' shares of all the weight."""

    maps: ScoreMaps
    mass: float
    # [column of the data]: whether its scores count. Those with gaps are listed too.
    varies: np.ndarray
    gappy: np.ndarray
    # Both have a row for each function, and a column for each row of the whole table.
    basis: np.ndarray
    outcomes: np.ndarray
    slopes: np.ndarray  # [column of the data, function of the basis]

    @classmethod
    def plain(cls, maps: ScoreMaps, mass: float, columns: ColumnSet) -> "PartScores":
        nothing = np.empty((0, 0))
        varies = ~columns.is_constant[: columns.width]
        return cls(maps, mass, varies, np.empty(0, int), nothing, nothing, nothing)

    def _roots(self, part: Part) -> np.ndarray:
        return np.sqrt(part.weights / self.mass)

    def stored(self, part: Part, runner: Runner) -> Stored:
        roots = self._roots(part)
        stored, offsets = self.maps.stored(part, roots, runner)
        if not (is_sparse(part.values) or self.basis.size or self.outcomes.size):
            return stored
        scores = np.zeros((part.width + len(self.outcomes), stored.shape[1]))
        own = scores[: part.width, : roots.size]
        np.multiply(offsets[:, None], roots, out=own)
        own += stored[0 : part.width][:, : roots.size]
        if self.slopes.size:
            fitted = product(self.slopes, self.basis[:, part.rows], runner)
            fitted[self.gappy] *= ~_gaps_of(part, self.gappy)
            own -= fitted
        own[~self.varies] = 0
        if self.outcomes.size:
            scores[part.width :, : roots.size] = self.outcomes[:, part.rows]
        return WrittenColumns(scores)

    def with_functions(self, functions: np.ndarray, part: Part, runner: Runner) -> "_Overlaps":
        roots = self._roots(part)
        stored, offsets = self.maps.stored(part, roots, runner)
        own = pad(np.vstack([roots, functions[:, part.rows]]))
        products = stored.products(own, runner).T
        squares = stored.own_squares(runner) + offsets * (
            2 * products[:, 0] + offsets * (roots @ roots)
        )
        products += np.outer(offsets, inner_products(own, own[:1]))
        basis = self.basis[:, part.rows] if self.basis.size else np.empty((0, roots.size))
        lacking = [inner_products(basis[:, x], basis[:, x]) for x in _gaps_of(part, self.gappy)]
        return _Overlaps(products[:, 1:], squares, np.array(lacking))

    def products(self, importance: np.ndarray | None, part: Part, runner: Runner) -> np.ndarray:
        """[(covariance, and with `importance` luck), column, column]. Luck lacks its divisor."""
        stored = self.stored(part, runner)
        weights = [np.ones(stored.shape[1])]
        if importance is not None:
            weights.append(stored.mixtures(importance[None], runner, squared=True)[0])
            weights[1][: part.counts.size] /= part.counts
        return np.array([stored.matrix(each, np.dtype(float), runner) for each in weights])


@dataclass(frozen=True)
class _Overlaps:
    products: np.ndarray  # [column, function]
    squares: np.ndarray  # [column]
    lacking: np.ndarray  # [gappy column, function, function]: the basis's products in its gaps

    def __add__(self, other: "_Overlaps") -> "_Overlaps":
        return _Overlaps(*map(np.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class SummedScores:
    """What is known before the products are summed."""

    scores: PartScores
    # Where a column's knots were thinned, its variance is near enough to weigh the outcomes by.
    variances: np.ndarray
    as_recorded: frozenset[int]


def prepared(
    columns: ColumnSet, described: Described, scale: str, may_keep_outcomes: bool
) -> Passes[SummedScores]:
    """`columns` is the outline, which knows the constant columns."""
    maps = described.distributions.maps(scale)
    scores = PartScores.plain(maps, described.mass, columns)
    varies = scores.varies
    if not (columns.roles.covariates.size or columns.roles.outcomes.size):
        return SummedScores(scores, varies * maps.sums_of_squares / described.mass, frozenset())
    adjustment = Adjustment.of(columns, scale) if columns.roles.covariates.size else None
    basis = adjustment.basis if adjustment else np.empty((0, columns.n_rows))
    gappy = np.flatnonzero((described.lacking > 0) & varies & bool(adjustment))
    require_memory(24 * gappy.size * len(basis) ** 2, "taking covariates out of columns with gaps")
    outcomes, standard = (
        outcome_scores(columns, each, adjustment)[:, : columns.n_rows]
        for each in (scale, "standard")
    )
    scores = replace(scores, basis=basis, gappy=gappy)
    functions = np.vstack([basis, outcomes, standard])
    found = yield Pass("covariates and outcomes", partial(scores.with_functions, functions))
    on_basis, on_scored, on_standard = np.split(
        found.products * varies[:, None], [len(basis), len(basis) + len(outcomes)], axis=1
    )
    slopes = on_basis.copy()
    for j, lacking in zip(gappy, found.lacking, strict=True):
        slopes[j] = solved(np.eye(len(basis)) - lacking, on_basis[j])
    variances = found.squares - np.einsum("jk,jk->j", slopes, on_basis)
    varies = varies & (variances > COVARIATE_RANK_TOLERANCE * found.squares)
    is_straight = are_straight((on_standard.T, standard), (on_scored.T, outcomes))
    is_straight &= fine_outcomes(columns) & may_keep_outcomes
    outcomes = np.where(is_straight[:, None], standard, outcomes)
    return SummedScores(
        replace(scores, varies=varies, outcomes=outcomes, slopes=slopes),
        np.append(variances * varies, (outcomes**2).sum(axis=1)),
        frozenset((columns.width + np.flatnonzero(is_straight)).tolist()),
    )
