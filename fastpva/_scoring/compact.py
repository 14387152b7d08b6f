"""Scores for sparse data and for one-byte data, in about the room that the data take."""

import numpy as np

from .._data.columns import FEWEST_CODED, ColumnSet
from .._kernels.compiling.lanes import padded
from .._kernels.scores.sparse_scoring import score_sparse
from .._linalg.coded import CodedColumns
from .._linalg.sparse import SparseColumns
from .._linalg.stored import Stored
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .covariates import Adjustment
from .distributions import Distributions
from .outcomes import outcome_scores
from .scales import KINDS

_ENTRIES_PER_TASK = 2**18
_CODES_PER_TASK = 2**21


def stays_compact(columns: ColumnSet) -> bool:
    """Whether they can. Covariates give each gap a score of its own, which a code cannot hold."""
    if columns.is_sparse:
        return True
    if columns.roles.covariates.size and columns.has_gaps[: columns.source.shape[1]].any():
        return False
    return columns.source.itemsize == 1 and columns.source.size >= FEWEST_CODED


def _sparse(
    columns: ColumnSet,
    scale: str,
    adjustment: Adjustment | None,
    levels: np.ndarray,
    runner: Runner,
) -> SparseColumns:
    source = columns.source
    outcomes = outcome_scores(columns, scale, adjustment)
    count = source.shape[1]
    rows = np.require(source.indices, np.int32, ["C", "W"])
    starts = source.indptr.astype(np.int64)
    depth = outcomes.shape[1]
    require_memory(
        34 * (source.nnz + outcomes.size), f"selecting from {source.nnz:,} stored values"
    )
    stored = SparseColumns(starts, rows, depth, len(outcomes))

    def fill(span: Span) -> None:
        first, stop = span
        entries = slice(starts[first], starts[stop])
        own_starts = starts[first : stop + 1] - starts[first]
        own_rows = rows[entries]
        values = source.data[entries].astype(float)
        scores = np.empty(values.size)
        weights = columns.weights.values
        score_sparse(
            own_starts, own_rows, values, weights, KINDS[scale], levels[first:stop], scores
        )
        if adjustment:
            for k in np.flatnonzero(columns.has_gaps[first:stop]):
                own = slice(own_starts[k], own_starts[k + 1])
                adjustment.fill_gaps(own_rows[own], scores[own], np.isnan(values[own]))
        for k in np.flatnonzero(columns.roles.set_aside[first:stop]):
            scores[own_starts[k] : own_starts[k + 1]] = 0
        stored.fill(span, own_rows, scores)

    tasks = spans(count, _ENTRIES_PER_TASK * count // (source.nnz + count))
    runner.map(fill, tasks, 2e-8 * source.nnz, "scores")
    for k, values in enumerate(outcomes):
        stored.overwrite(count + k, values)
    return stored


def _coded(
    columns: ColumnSet,
    scale: str,
    adjustment: Adjustment | None,
    levels: np.ndarray,
    runner: Runner,
) -> CodedColumns:
    count = columns.source.shape[1]
    depth = padded(columns.n_rows)
    require_memory(count * (2 * depth + 400), f"selecting from {count:,} variables")
    part = columns.as_part()
    codes, grid = part.coded(runner)
    require_memory(codes.nbytes + 8 * count * grid.size, f"selecting from {count:,} variables")
    tables = np.empty((count, grid.size))
    squares = np.empty(count)
    mass = part.weights.sum()

    def fill(span: Span) -> None:
        own = Distributions.of_codes(codes[slice(*span)], grid, part.weights)
        maps = own.maps(scale)
        tables[slice(*span)] = maps.tables(grid)
        squares[slice(*span)] = maps.sums_of_squares / mass
        levels[slice(*span)] = own.levels

    tasks = spans(count, min(_CODES_PER_TASK // depth, _ENTRIES_PER_TASK // (4 * grid.size)))
    runner.map(fill, tasks, 5e-10 * codes.size, "scores")
    tables[columns.is_constant[:count]] = squares[columns.is_constant[:count]] = 0
    roots = np.pad(np.sqrt(columns.weights.shares), (0, depth - columns.n_rows))
    return CodedColumns(codes, tables, roots, outcome_scores(columns, scale, adjustment), squares)


def compact_scores(
    columns: ColumnSet,
    scale: str,
    adjustment: Adjustment | None,
    levels: np.ndarray,
    runner: Runner,
) -> Stored:
    """The covariates are still to be projected off, and for sparse scores the constant too.

    `levels` gets each column's number of distinct values.
    """
    return (_sparse if columns.is_sparse else _coded)(columns, scale, adjustment, levels, runner)
