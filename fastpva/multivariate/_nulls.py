"""Tables for which a null hypothesis holds, drawn from the user's own rows.

Whatever a null makes exchangeable is permuted. Groups of rows move whole, and weights stay where
they are. No draw assumes normal rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._gaps.draws import draw_gaps
from .._runtime.parallel import Runner
from .._selection.shuffling import rows_of_other_groups
from ._rows import Rows, Units
from ._solver import UpTo
from ._whitening import whiten

Draw = Callable[[Rows, np.random.Generator], Rows]
# In fewer, a group too often stays where it is.
_FEWEST_GROUPS = 8
NEEDS_ROWS = "a null band needs the rows: a matrix does not say how its estimates would vary"


def of_covariance(
    solve: Callable[[Any, int], tuple[np.ndarray, object]],
) -> Callable[[Rows, int], np.ndarray]:
    """The `fit` of a null, for a method that needs only the covariance."""
    return lambda rows, count: solve(rows.covariance, count)[0]


@dataclass(frozen=True)
class Null:
    kind: str
    units: Units
    draw: Draw
    # From drawn rows and a number of components, to their eigenvalues.
    fit: Callable[[Rows, int], np.ndarray]

    def eigenvalues(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Of one draw. If it has lost some directions, its last eigenvalue stands for them."""
        values = self.fit(self.draw(self.units.rows, rng), UpTo(count))
        if (share := self.units.drawn_share) < 1:
            # Chance spreads eigenvalues around 1 in proportion to 1 / sqrt(n).
            values = 1 + (values - 1) * np.sqrt(share)
        return np.pad(values, (0, count - values.size), "edge")


def _strata(sizes: np.ndarray) -> np.ndarray:
    """A number for each group. Groups change places only with others of about their size.

    Among groups of one size the permutation is exact. Rarer sizes are pooled with the next.
    """
    _, kinds, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    strata = np.empty(counts.size, int)
    stratum = filled = 0
    for kind, count in enumerate(counts):
        if filled >= _FEWEST_GROUPS and counts[kind:].sum() >= _FEWEST_GROUPS:
            stratum += 1
            filled = 0
        strata[kind] = stratum
        filled += count
    return strata[kinds]


def _orders(rows: Rows, count: int, rng: np.random.Generator) -> np.ndarray:
    """[row, order]"""
    if rows.groups is None:
        return rng.permuted(np.tile(np.arange(rows.count), (count, 1)), axis=1).T
    return rows_of_other_groups(rows.groups, count, rng, _strata(np.bincount(rows.groups)))


def _by_unit(rows: Rows, columns: int, rng: np.random.Generator) -> np.ndarray:
    """[row, column] of uniform numbers, which the rows of a group share."""
    if rows.groups is None:
        return rng.random((rows.count, columns))
    return rng.random((rows.groups.max() + 1, columns))[rows.groups]


def _signs(rows: Rows, columns: int, rng: np.random.Generator) -> np.ndarray:
    return np.where(_by_unit(rows, columns, rng) < 0.5, -1.0, 1.0)


def independent_blocks(rows: Rows, rng: np.random.Generator) -> Rows:
    first, *others = rows.parts
    orders = _orders(rows, len(others), rng).T
    return rows.with_parts([first, *(x[order] for x, order in zip(others, orders, strict=True))])


def independent_columns(rows: Rows, rng: np.random.Generator) -> Rows:
    [values] = rows.parts
    return rows.with_parts([np.take_along_axis(values, _orders(rows, values.shape[1], rng), 0)])


def exchangeable_columns(rows: Rows, rng: np.random.Generator) -> Rows:
    """Each row's values, less their columns' means, change places. Gaps stay."""
    [values] = rows.parts
    is_gap = np.isnan(values)
    sources = np.argsort(_by_unit(rows, values.shape[1], rng) + is_gap, axis=1)
    moved = np.take_along_axis(values - rows.centres[0].means, sources, axis=1)
    if is_gap.any():
        targets = np.argsort(is_gap, axis=1, kind="stable")
        np.put_along_axis(moved, targets, moved.copy(), axis=1)
    return rows.with_parts([moved])


def white_noise(rows: Rows, rng: np.random.Generator) -> Rows:
    return independent_columns(exchangeable_columns(rows, rng), rng)


def alike_and_independent_blocks(rows: Rows, rng: np.random.Generator) -> Rows:
    x, y = (part - centre.means for part, centre in zip(rows.parts, rows.centres, strict=True))
    is_swapped = _by_unit(rows, 1, rng) < 0.5
    swapped = [np.where(is_swapped, y, x), np.where(is_swapped, x, y)]
    return independent_blocks(rows.with_parts(swapped), rng)


def without_gaps(rows: Rows, rng: np.random.Generator) -> Rows:
    """With each gap drawn from the model."""
    if not rows.has_gaps:
        return rows
    values = rows.parts[0].T.copy()
    draw_gaps(values, rows.weights, int(rng.integers(2**32)), Runner.of({}))
    return rows.with_parts([values.T])


def _symmetric_root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


def _resampled_ratio(rows: Rows, values: np.ndarray, rng: np.random.Generator) -> float:
    """The mean of the values in units that are drawn with replacement, over their own mean."""
    units = np.arange(rows.count) if rows.groups is None else rows.groups
    count = units.max() + 1
    shares = rows.weights.shares
    drawn = shares * np.bincount(rng.integers(count, size=count), minlength=count)[units]
    return float(np.average(values, weights=drawn) / (shares @ values))


def with_covariance(wanted: np.ndarray, rows: Rows, rng: np.random.Generator) -> Rows:
    """Rows are whitened by that covariance, their values change signs and places, and it is undone.

    A row keeps its length, so the tails stay as heavy as they were. Whitening by the rows' own
    covariance would shorten them. The mean square varies as it does when the rows are resampled.
    """
    deviations = np.sqrt(np.where(wanted.diagonal() > 0, wanted.diagonal(), 1))
    correlations = wanted / np.outer(deviations, deviations)
    root = whiten(correlations)[0]
    white = (without_gaps(rows, rng).sample.joined / deviations) @ _symmetric_root(root @ root.T)
    squares = (white**2).mean(axis=1)
    white *= np.sqrt(_resampled_ratio(rows, squares, rng) / (rows.weights.shares @ squares))
    places = np.argsort(_by_unit(rows, white.shape[1], rng), axis=1)
    moved = np.take_along_axis(white, places, axis=1) * _signs(rows, white.shape[1], rng)
    drawn = moved @ _symmetric_root(correlations) * deviations
    return rows.with_parts([np.where(np.isnan(rows.parts[0]), np.nan, drawn)])


def independent_residuals(picks: np.ndarray, rows: Rows, rng: np.random.Generator) -> Rows:
    """What the picks leave of each column has its sign drawn afresh in each row.

    So a residual keeps its size, which may depend on the picks, as a count's does.
    """
    sample = without_gaps(rows, rng).sample
    weighted = sample.weighted(sample.joined)
    fitted = sample.joined[:, picks] @ np.linalg.lstsq(weighted[:, picks], weighted, rcond=None)[0]
    signs = _signs(rows, fitted.shape[1], rng)
    drawn = fitted + signs * (sample.joined - fitted)
    return rows.with_parts([np.where(np.isnan(rows.parts[0]), np.nan, drawn)])
