"""Shuffles each column on its own, which leaves only what chance explains."""

from dataclasses import replace

import numpy as np

from .._data.columns import ColumnSet
from .._data.sparse import shuffled_columns
from .._data.weights import Weights
from .._runtime.memory import require_memory
from .._runtime.parallel import spans

# Counts are spelled out up to this many rows. Beyond it, chance adds under 0.0001 per pick.
_MOST_SPELLED_OUT = 100_000
_BLOCK_VALUES = 2**20


def rows_when_spelled_out(columns: ColumnSet) -> float:
    return min(columns.weights.counts.sum(), _MOST_SPELLED_OUT)


def spelled_rows(weights: Weights) -> tuple[np.ndarray, Weights]:
    """Each row as often as it is counted, and the weights of those copies."""
    copies = np.ceil(weights.counts * min(_MOST_SPELLED_OUT / weights.counts.sum(), 1))
    rows = np.repeat(np.arange(copies.size), copies.astype(int))
    return rows, Weights.of((weights.values / copies)[rows], np.ones(rows.size))


def spelled_out(columns: ColumnSet) -> ColumnSet:
    """With a row for each copy, because the copies are shuffled apart."""
    if not columns.weights.has_counts:
        return columns
    rows, weights = spelled_rows(columns.weights)
    require_memory(3 * rows.size * columns.nbytes / columns.n_rows, "shuffling the counted rows")
    return replace(columns.with_rows(rows), weights=weights)


def rows_of_other_groups(
    groups: np.ndarray, count: int, rng: np.random.Generator, strata: np.ndarray | None = None
) -> np.ndarray:
    """[row, shuffle]. A group takes another's rows in their order, from anywhere and going round.

    Going round lets groups of different sizes change places. With `strata`, a number for each
    group, they do so only within those.
    """
    sizes = np.bincount(groups)
    by_group = np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    place = np.argsort(by_group) - starts[groups]
    others = rng.permuted(np.tile(np.arange(sizes.size)[:, None], count), axis=0)
    if strata is not None:
        in_strata = np.take_along_axis(others, np.argsort(strata[others], axis=0, kind="stable"), 0)
        others[np.argsort(strata, kind="stable")] = in_strata
    offsets = rng.integers(sizes[others])
    within = (place[:, None] + offsets[groups]) % sizes[others][groups]
    return by_group[starts[others][groups] + within]


def shuffled(columns: ColumnSet, rng: np.random.Generator) -> ColumnSet:
    """Row by row, or else by whole groups."""
    source = columns.source
    if columns.groups is None or not np.ptp(columns.groups):
        return columns.with_values(shuffled_columns(source, rng))
    groups = np.unique(columns.groups, return_inverse=True)[1]
    parts = []
    for start, stop in spans(source.shape[1], _BLOCK_VALUES // columns.n_rows):
        block = source[:, start:stop].toarray() if columns.is_sparse else source[:, start:stop]
        block = np.take_along_axis(block, rows_of_other_groups(groups, stop - start, rng), axis=0)
        parts.append(type(source)(block) if columns.is_sparse else block)
    if not columns.is_sparse:
        return columns.with_values(np.hstack(parts))
    from scipy.sparse import hstack

    return columns.with_values(hstack(parts, format="csc"))
