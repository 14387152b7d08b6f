"""Correlations of rows that come in parts, from the sums of their scores' products."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._data.chunks.opening import needs_all_rows
from .._data.columns import ColumnSet
from .._data.parts import Part
from .._data.streams.stream import sample_pass, sampled_columns
from .._errors import listed
from .._gaps.following import following_columns, may_follow
from .._kernels.correlation import boundary
from .._kernels.correlation.margins import describe_columns
from .._linalg.products import inner_products
from .._runtime.parallel import Runner
from .._runtime.passes import Pass, Passes
from .._scoring.described import Described
from .._scoring.distributions import Distributions
from .._scoring.summed import PartScores
from .._tolerances import SQUARES_ROUNDING, TINY
from .estimators import Estimator, Settings
from .kinds import column_kinds
from .methods.latent import efficiency_of, empty_margins, undo_ties
from .result import Correlation, FlaggedPairs
from .support import PairEvidence
from .tiles import PairEstimator, Tile, fill_matrix


def refuse_unstreamed(method: Estimator) -> None:
    if not method.streams:
        raise ValueError(needs_all_rows(f"the {method.name} method", "use method='latent'"))


def _shared_sums(scores: PartScores, part: Part, runner: Runner) -> np.ndarray:
    """[(weight, rows, x, x^2, x y), column x, column y], over the rows that have both."""
    seen = (~np.isnan(part.written())).astype(float)
    values = scores.maps.written(part)[:, : part.weights.size]
    shares = part.weights / scores.mass
    factors = (seen, shares), (seen, part.counts), (values, shares), (values**2, shares)
    sums = [inner_products(left, seen, runner, weights) for left, weights in factors]
    return np.array([*sums, inner_products(values, values, runner, shares)])


def _pairwise(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's correlations of the scores, and the flags of those that have none."""
    weights, rows, totals, squares, products = sums
    means = totals / np.maximum(weights, TINY)
    spreads = squares - totals * means
    is_flat = spreads <= SQUARES_ROUNDING * squares
    flags = boundary.CONSTANT_ON_SHARED * (is_flat | is_flat.T)
    flags[rows < boundary.MIN_ROWS] = boundary.TOO_FEW_ROWS
    deviations = np.sqrt(np.where(flags > 0, np.nan, spreads))
    return (products - totals * means.T) / deviations / deviations.T, flags.astype(np.uint8)


class _FromSums(PairEstimator):
    seconds_per_pair = 5e-8

    def __init__(
        self, of_scores: np.ndarray, flags: np.ndarray | None, positions: np.ndarray
    ) -> None:
        self.positions = positions
        self._of_scores = of_scores
        self._flags = flags

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        places = np.ix_(*(self.positions[slice(*span)] for span in tile))
        is_wanted = np.less.outer(*(np.arange(*span) for span in tile))
        values[:, : flags.shape[1]] = np.where(is_wanted, self._of_scores[places], 0)
        if self._flags is not None:
            flags[:] = self._flags[places] * is_wanted


class _Latent(_FromSums):
    def describe(self, distributions: Distributions, rule: int) -> None:
        """Each column's knots are taken as its rows."""
        starts, _, weights, spread = distributions.knots
        levels = distributions.levels[self.positions]
        self._margins = empty_margins(levels)
        self._rule = rule
        for k, j in enumerate(self.positions):
            own = slice(starts[j], starts[j + 1])
            codes = np.arange(1, levels[k] + 1, dtype=np.uint32)[None]
            masses = weights[own] + spread[own]
            describe_columns(
                codes, levels[k : k + 1], masses, self._margins, k, np.empty(codes.shape)
            )

    def efficiency(self) -> np.ndarray:
        return efficiency_of(self._margins, self.positions.size)

    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        super().fill(tile, values, flags)
        undo_ties(self._margins, self._rule, tile, values, flags)


@dataclass(frozen=True)
class _SummedEvidence(PairEvidence):
    """Its one weight is that of all the rows."""

    shared: np.ndarray | None = None
    rows: float = 0.0

    @property
    def effective_rows(self) -> float:
        return self.rows

    def _shared(self, which: np.ndarray) -> np.ndarray:
        return super()._shared(which) if self.shared is None else self.shared[which]


def _following(outline: ColumnSet, is_by_row: bool, rates: np.ndarray, sample: Part) -> np.ndarray:
    columns = sampled_columns(outline, is_by_row, sample).as_one_array()
    return following_columns(columns, rates, Runner())


def _check_gaps(
    columns: ColumnSet, is_by_row: bool, found: Described, method: Estimator, settings: Settings
) -> Passes[None]:
    if method.ranks_each_pair:
        what = f"with gaps, the {method.name} method ranks each pair's own rows. That"
        raise ValueError(needs_all_rows(what, "use method='copula'"))
    rates = 1 - found.lacking / found.mass
    if method.is_latent and settings.missing == "auto" and may_follow(rates).any():
        finish = partial(_following, columns, is_by_row, rates)
        if (following := (yield sample_pass(found.n_rows, columns.width, finish))).size:
            names = listed([columns.names[j] for j in following])
            what = f"the gaps of {names} follow the other answers, and the model for such gaps"
            raise ValueError(needs_all_rows(what, "give missing='pairwise' to do without it"))


def estimate_in_passes(
    columns: ColumnSet,
    is_by_row: bool,
    found: Described,
    method: Estimator,
    settings: Settings,
    runner: Runner,
) -> Passes[Correlation]:
    """After the first pass. `columns` is the outline, which knows the constant columns."""
    size = columns.width
    positions = np.flatnonzero(~columns.is_constant)
    scores = PartScores.plain(found.distributions.maps(method.scale), found.mass, columns)
    shared = flags = None
    if columns.varying().complete:
        (of_scores,) = yield Pass("correlations", partial(scores.products, None))
        deviations = np.sqrt(np.maximum(of_scores.diagonal(), TINY))
        of_scores = of_scores / deviations / deviations[:, None]
    else:
        yield from _check_gaps(columns, is_by_row, found, method, settings)
        sums = yield Pass("correlations", partial(_shared_sums, scores))
        of_scores, flags = _pairwise(sums)
        shared = sums[0] * found.mass
    estimator = (_Latent if method.is_latent else _FromSums)(of_scores, flags, positions)
    if isinstance(estimator, _Latent) and positions.size:
        estimator.describe(found.distributions, settings.zero_cells)
    matrix = np.full((size, size), np.nan, settings.dtype)
    matrix[positions, positions] = 1
    efficiency = np.ones(size)
    flagged = np.empty((0, 3), np.int32)
    if positions.size:
        efficiency[positions] = estimator.efficiency()
        flagged = fill_matrix(estimator, Runner(runner.threads), matrix)
    levels = found.distributions.levels[positions] if method.counts_levels else None
    mass = np.array([found.mass])
    observed = (found.mass - found.lacking) * ~columns.is_constant
    evidence = _SummedEvidence(mass, mass, efficiency, None, observed)
    return Correlation(
        matrix=matrix,
        names=columns.names,
        kinds=column_kinds(columns, positions, levels),
        method=method.name,
        n_rows=found.n_rows,
        flagged=FlaggedPairs(flagged, columns.names),
        standard_errors=None,
        notes=columns.notes,
        _support=replace(evidence, shared=shared, rows=found.effective_rows),
    )
