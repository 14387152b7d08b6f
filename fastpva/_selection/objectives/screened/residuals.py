"""Each column's variance and length, and its residual on request, for each kind of storage."""

import numpy as np

from ...._kernels.lanes import WIDTH
from ...._kernels.projection import subtract_mixtures
from ...._kernels.screening import square_sums
from ...._linalg.projected import Projected, project_off
from ...._linalg.residual import with_more_rows
from ...._linalg.stored import SparseColumns, WrittenColumns
from ...._runtime.parallel import Span, spans
from .lookahead import Lookahead, Step

# Values that one task writes out.
_TASK_VALUES = 2**16


class Residuals:
    """Writing a column out makes its variance and length exact. In between, steps update them."""

    def __init__(self, ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> None:
        self.ahead, self.scores, self.runner = ahead, ahead.scores, ahead.runner
        self.variances, self.lengths = variances.copy(), np.zeros(variances.size)
        self.per_count = per_count
        # What `all_squares` costs, in columns that are written out.
        self.whole_cost = self.scores.pass_cost * self.scores.size / self.scores.shape[1]

    def length(self, direction: np.ndarray) -> float:
        squares = direction * direction
        return np.einsum("a,a,a->", squares, squares, self.per_count) ** 0.25

    def add(self, step: Step) -> None:
        along = step.products[0]
        self.variances -= along * along
        # By the triangle inequality, so the lengths stay upper bounds.
        self.lengths += np.abs(along) * self.length(step.vectors[0])

    @property
    def pending(self) -> np.ndarray:
        """The directions that are still in the stored scores."""
        return self.ahead.directions

    def _written_out(self, which: np.ndarray | slice) -> np.ndarray:
        return project_off(self.scores[which], self.pending)

    def squares(self, which: np.ndarray | None, row_weights: np.ndarray) -> np.ndarray:
        """The weighted sums of squares of some residuals, or of all."""
        size, depth = len(self.scores if which is None else which), row_weights.size
        sums = np.empty((size, 3))

        def work(span: Span) -> None:
            part = slice(*span)
            columns = self._written_out(part if which is None else which[part])
            square_sums(columns, row_weights, self.per_count, sums[part])

        tasks = spans(size, WIDTH * max(_TASK_VALUES // (WIDTH * depth), 1))
        self.runner.map(work, tasks, 1e-10 * size * depth * (len(self.pending) + 10))
        place = slice(None) if which is None else which
        self.variances[place], self.lengths[place] = sums[:, 0], np.sqrt(np.sqrt(sums[:, 2]))
        return sums[:, 1]

    def all_squares(self, row_weights: np.ndarray) -> np.ndarray:
        return self.squares(None, row_weights)


class _Sparse(Residuals):
    """Writing out every column would cost as much as dense data do."""

    def __init__(self, ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> None:
        super().__init__(ahead, variances, per_count)
        self.lengths = self.scores.products(per_count[None], self.runner, power=4)[0] ** 0.25
        overlaps = self.scores.products(self.pending, self.runner)
        for direction, along in zip(self.pending, overlaps, strict=True):
            self.lengths += np.abs(along) * self.length(direction)

    def all_squares(self, row_weights: np.ndarray) -> np.ndarray:
        current = Projected(self.scores, self.pending, self.runner.threads)
        return current.squares(row_weights, self.runner)


class _Written(Residuals):
    """The scores are overwritten now and then, so that few directions are ever pending."""

    def __init__(self, ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> None:
        super().__init__(ahead, variances, per_count)
        # [direction, column]: each pending direction's part in each column.
        self._amounts, self._applied = np.empty((0, variances.size)), 0
        # Most of that work would have to be done later anyway.
        self.whole_cost /= 4

    @property
    def pending(self) -> np.ndarray:
        return self.ahead.directions[self._applied :]

    def add(self, step: Step) -> None:
        super().add(step)
        if len(self.pending) > len(self._amounts):
            self._amounts = with_more_rows(self._amounts)
        self._amounts[len(self.pending) - 1] = step.products[0]

    def _written_out(self, which: np.ndarray | slice) -> np.ndarray:
        columns, pending = self.scores[which], self.pending
        subtract_mixtures(self._amounts[: len(pending), which].T.copy(), pending, columns)
        return columns

    def all_squares(self, row_weights: np.ndarray) -> np.ndarray:
        sums = self.squares(None, row_weights)
        self._applied = len(self.ahead.directions)
        return sums


def residuals_for(ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> Residuals:
    kinds = {SparseColumns: _Sparse, WrittenColumns: _Written}
    return kinds.get(type(ahead.scores), Residuals)(ahead, variances, per_count)
