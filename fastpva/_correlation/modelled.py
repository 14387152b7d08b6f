"""Correlations from the model for gaps, for the pairs that their shared rows would get wrong.

The answers that some gaps follow are taken out of every column first. What is left is alike in
the rows that have a column and in those that lack it, so the factors need not extrapolate.

The model gives the covariance c that the columns' scores would have in all the rows. Where ties are
undone, a score with the variance e in its own rows is taken as e times its latent variable, plus
noise. That variable's variance in all the rows is then v = 1 + (c[j, j] - e) / e^2, and two scores
that were made from all the rows would correlate c[j, k] / sqrt(e[j] v[j] e[k] v[k]).
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._data.columns import ColumnSet
from .._gaps.completion import Completed, ExpectedProducts, expected_squares
from .._gaps.draws import draw_gaps
from .._gaps.factors import fit_factors, modelled_among
from .._gaps.following import screening_columns
from .._gaps.known import Known
from .._kernels.compiling.lanes import padded
from .._kernels.correlation.margins import describe_columns
from .._linalg.products import TILE
from .._linalg.whitening import pad
from .._runtime.parallel import Runner, Span, evenly, spans
from .._scoring.coding import code_block
from .._scoring.scales import fit_scale
from .._tolerances import LEAST_FUNCTION_LENGTH, TINY
from .estimators import Estimator
from .methods.latent import empty_margins, undo_ties

# On the slopes of a column for the answers that its own gaps do not follow.
_ROWS_OF_RIDGE = 5
_ROWS_PER_SLOPE = 20
_MOST_SLOPES = 50
_WELL_ANSWERED = 0.9


def _scores(values: np.ndarray, scale: str, weights: np.ndarray) -> np.ndarray:
    scores = np.empty(values.shape)
    fit_scale(scale, values, weights).write(np.nan, np.ones(weights.size), scores)
    return scores


def _screening(
    scores: np.ndarray, follows: np.ndarray, columns: ColumnSet, runner: Runner
) -> tuple[Known, np.ndarray]:
    """The columns to take out first, and [column, function] of ridges for the slopes on them.

    They are the answers that gaps follow, and then well-answered columns as far as the rows allow.
    """
    weights = columns.weights
    others = np.flatnonzero(~follows)
    rates = np.einsum("jr,r->j", ~np.isnan(scores), weights.shares)
    picks, tells = screening_columns(scores[others], np.isnan(scores[follows]), weights, runner)
    rows = rates[follows].min() * weights.effective_rows if picks else 0
    spare = max(int(min(rows / _ROWS_PER_SLOPE, _MOST_SLOPES)) - len(picks), 0)
    rest = np.setdiff1d(others[rates[others] > _WELL_ANSWERED], others[picks])
    screening = np.r_[others[picks], rest[evenly(rest.size, spare or 1)][:spare]]
    ridges = np.full((len(scores), screening.size), _ROWS_OF_RIDGE / weights.effective_rows)
    ridges[follows, : len(picks)] *= ~tells
    ridges[screening] = 0
    if np.isnan(scores[screening]).any():
        # They must be known in every row.
        drawn = scores.copy()
        draw_gaps(drawn, weights, 0, runner)
        scores = drawn
    return Known.of(scores[screening], weights.shares), np.pad(ridges, [(0, 0), (1, 0)])


class ModelledPairs:
    """Of columns that all vary, in the order of their `positions`."""

    def __init__(
        self,
        columns: ColumnSet,
        method: Estimator,
        follows: np.ndarray,
        is_plain: np.ndarray,
        rule: int,
        runner: Runner,
    ) -> None:
        """`is_plain` marks the columns that a latent method takes as continuous and normal."""
        self._runner = runner
        self._rule = rule
        self._shares = columns.weights.shares
        self._blocks = spans(columns.count, TILE)
        weights = columns.weights.values
        values = columns.values_of(columns.positions)
        scores = _scores(values, method.scale, weights)
        if is_plain.any():
            scores[is_plain] = _scores(values[is_plain], "standard", weights)
        self._complete(scores, follows, columns)
        filled = (each.filled for each in self._columns)
        self._means = np.concatenate([np.einsum("jr,r->j", x, self._shares) for x in filled])
        squares = [expected_squares(each, self._rows) for each in self._columns]
        self._variances = np.maximum(np.concatenate(squares) - self._means**2, TINY)
        self._margins = None
        if method.is_latent:
            seen = np.einsum("jr,r->j", ~np.isnan(scores), self._shares)
            self._own = np.einsum("jr,r->j", np.nan_to_num(scores) ** 2, self._shares) / seen
            # v - 1, for the columns whose rows are unlike the rest.
            self._widening = follows * np.maximum(self._variances - self._own, 0) / self._own**2
            self._variances += self._widening * self._own * (1 - self._own)
            values[is_plain] = np.arange(columns.n_rows)
            coded = code_block(values)
            self._margins = empty_margins(coded.levels)
            spare = np.empty((columns.count, padded(columns.n_rows)))
            describe_columns(coded.codes, coded.levels, weights, self._margins, 0, spare)

    def _complete(self, scores: np.ndarray, follows: np.ndarray, columns: ColumnSet) -> None:
        known, ridges = _screening(scores, follows, columns, self._runner)
        slopes = known.slopes(scores, ridges)
        chosen = modelled_among(columns.count, columns.n_rows)
        left = known.left_of(scores[chosen], slopes[chosen])
        # Nothing is left of a screening column but rounding.
        left[np.nanmax(np.abs(left), axis=1) < LEAST_FUNCTION_LENGTH] = 0
        factors = fit_factors(left, columns.weights, self._runner)

        def complete(span: Span) -> Completed:
            part = slice(*span)
            model = known.model_of(scores[part], slopes[part], factors)
            return known.completed(scores[part], model, factors.rows)

        self._rows = factors.rows
        self._columns = self._runner.map(complete, self._blocks, 2e-8 * scores.size)

    def tiles(self, count: int) -> Iterator[tuple[Span, Span, np.ndarray]]:
        """The pairs i < j whose i is among the first `count`. Other entries mean nothing."""
        for first, rows in enumerate(spans(count, TILE)):
            own = self._columns[first].part((0, rows[1] - rows[0]))
            fill = partial(self._tile, ExpectedProducts(own, self._rows, self._shares), rows)
            later = range(first, len(self._blocks))
            found = self._runner.map(fill, later, 1e-9 * own.filled.size * self._means.size)
            for block, values in zip(later, found, strict=True):
                yield rows, self._blocks[block], values

    def _tile(self, products: ExpectedProducts, rows: Span, block: int) -> np.ndarray:
        tile = rows, self._blocks[block]

        def outer(values: np.ndarray) -> np.ndarray:
            return np.outer(values[slice(*tile[0])], values[slice(*tile[1])])

        covariances = products.with_others(self._columns[block]).T - outer(self._means)
        if self._margins is None:
            return covariances / np.sqrt(outer(self._variances))
        # Between two columns that both follow, the part that their rows lack is linear already.
        lacking = np.minimum(np.sqrt(outer(self._widening)), np.abs(covariances) / outer(self._own))
        lacking *= np.sign(covariances)
        widths = np.where(outer(self._widening) > 0, np.sqrt(outer(1 + self._widening)), 1)
        rest = covariances - lacking * outer(self._own)
        values = pad(rest * widths / np.sqrt(outer(self._variances)))
        undo_ties(self._margins, self._rule, tile, values, np.zeros(rest.shape, np.uint8))
        return (values[:, : rest.shape[1]] + lacking) / widths
