"""Gives any rows the scores that the columns' distributions have settled."""

from dataclasses import dataclass

import numpy as np

from .._data.parts import Part
from .._data.sparse import is_sparse
from .._kernels.compiling.lanes import padded
from .._kernels.scores import tallies
from .._linalg.coded import CodedColumns
from .._linalg.sparse import SparseColumns
from .._linalg.stored import TASK_VALUES, Stored, WrittenColumns
from .._runtime.parallel import Runner, Span, spans
from .coding import SECONDS_PER_VALUE
from .scales import Lines


@dataclass(frozen=True)
class ScoreMaps:
    knots: tallies.Knots
    scores: np.ndarray  # [knot]
    # On a linear scale, which goes on beyond the knots.
    lines: Lines | None

    @property
    def bounds(self) -> np.ndarray:
        """[column, 2]: the least and the greatest score."""
        starts = self.knots.starts
        ends = np.append(self.scores, 0)[np.column_stack([starts[:-1], starts[1:] - 1])]
        return ends * (np.diff(starts) > 0)[:, None]

    @property
    def sums_of_squares(self) -> np.ndarray:
        """Weighted, in the rows that settled the scores. It is rough for a thinned column."""
        sizes = np.diff(self.knots.starts)
        owners = np.arange(sizes.size).repeat(sizes)
        masses = self.knots.weights + self.knots.spread
        return np.bincount(owners, masses * self.scores**2, sizes.size)

    def only(self, columns: np.ndarray) -> "ScoreMaps":
        starts = self.knots.starts
        sizes = starts[columns + 1] - starts[columns]
        own_starts = np.append(0, sizes.cumsum())
        places = np.arange(own_starts[-1]) + (starts[columns] - own_starts[:-1]).repeat(sizes)
        knots = tallies.Knots(own_starts, *(each[places] for each in self.knots[1:]))
        lines = self.lines and Lines(*(each[columns] for each in vars(self.lines).values()))
        return ScoreMaps(knots, self.scores[places], lines)

    def of_entries(self, first: int, starts: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Column `first` + k has values[starts[k]:starts[k + 1]]. A gap gets 0."""
        if self.lines:
            owners = first + np.arange(starts.size - 1).repeat(np.diff(starts))
            return np.nan_to_num((values - self.lines.origins[owners]) * self.lines.slopes[owners])
        out = np.empty(values.size)
        knots = self.knots._replace(starts=self.knots.starts[first:])
        tallies.score_values(knots, self.scores, starts, values, out)
        return out

    def of_columns(self, values: np.ndarray, first: int = 0) -> np.ndarray:
        """[column, row], for the columns from `first` on."""
        starts = np.arange(len(values) + 1) * values.shape[1]
        return self.of_entries(first, starts, values.ravel()).reshape(values.shape)

    def tables(self, grid: np.ndarray) -> np.ndarray:
        """[column, place in the grid]"""
        return self.of_columns(np.tile(grid, (self.knots.starts.size - 1, 1)))

    def stored(self, part: Part, roots: np.ndarray, runner: Runner) -> tuple[Stored, np.ndarray]:
        """The part's scores less each column's *offset*, times the `roots`; and those offsets.

        Only sparse scores have any. Theirs is the score of 0.
        """
        roots = np.pad(roots, (0, padded(roots.size) - roots.size))
        if is_sparse(part.values):
            return self._sparse(part, roots)
        offsets = np.zeros(part.width)
        if part.is_bytes:
            codes, grid = part.coded(runner)
            return CodedColumns(codes, self.tables(grid), roots, np.empty((0, roots.size))), offsets
        rows = part.weights.size
        out = np.zeros((part.width, roots.size))

        def fill(span: Span) -> None:
            scores = self.of_columns(part.only(slice(*span)).written(), span[0])
            np.multiply(scores, roots[:rows], out=out[slice(*span), :rows])

        runner.map(fill, spans(part.width, TASK_VALUES // (4 * rows)), SECONDS_PER_VALUE * out.size)
        return WrittenColumns(out), offsets

    def written(self, part: Part) -> np.ndarray:
        """[column, padded row]"""
        stored, offsets = self.stored(part, np.ones(part.weights.size), Runner())
        scores = stored[0 : part.width]
        scores[:, : part.weights.size] += offsets[:, None]
        return scores

    def _sparse(self, part: Part, roots: np.ndarray) -> tuple[Stored, np.ndarray]:
        starts = part.values.indptr.astype(np.int64)
        rows = part.values.indices.astype(np.int32)
        offsets = self.tables(np.zeros(1))[:, 0]
        scores = self.of_entries(0, starts, part.values.data.astype(float))
        scores -= offsets.repeat(np.diff(starts))
        scores *= roots[rows]
        stored = SparseColumns(starts, rows, roots.size, 0)
        stored.fill((0, part.width), rows, scores)
        return stored, offsets
