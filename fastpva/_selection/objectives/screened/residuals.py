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
        # The directions before this one are no longer in the stored scores.
        self._applied = 0
        # [direction, column]: the parts of the first pending directions in each column. They halve
        # the work of writing a residual out, and are kept while they are smaller than the scores.
        self.amounts = self.scores.products(self.pending, self.runner)
        self._known = len(self.amounts)
        self._most_known = self.scores.size * self.scores.value_bytes // (8 * variances.size)
        # What `all_squares` costs, in scattered columns that are written out.
        self.whole_cost = self.scores.pass_cost * self.scores.size / self.scores.shape[1] / 3

    def length(self, direction: np.ndarray) -> float:
        squares = direction * direction
        return np.einsum("a,a,a->", squares, squares, self.per_count) ** 0.25

    def add(self, step: Step) -> None:
        along = step.products[0]
        self.variances -= along * along
        # By the triangle inequality, so the lengths stay upper bounds.
        self.lengths += np.abs(along) * self.length(step.vectors[0])
        if self._known < self._most_known:
            if self._known == len(self.amounts):
                self.amounts = with_more_rows(self.amounts)
            self.amounts[self._known] = along
            self._known += 1

    @property
    def pending(self) -> np.ndarray:
        return self.ahead.directions[self._applied :]

    def _written_out(self, which: np.ndarray | slice) -> np.ndarray:
        columns, pending, known = self.scores[which], self.pending, self._known
        subtract_mixtures(self.amounts[:known, which].T.copy(), pending[:known], columns)
        return project_off(columns, pending[known:])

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
    """Sums all the columns from inner products, as writing them out would cost as much as dense."""

    def __init__(self, ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> None:
        super().__init__(ahead, variances, per_count)
        self.whole_cost *= 3  # it takes two vectors for each direction, where others take one
        self.lengths = self.scores.products(per_count[None], self.runner, power=4)[0] ** 0.25
        for direction, along in zip(self.pending, self.amounts, strict=True):
            self.lengths += np.abs(along) * self.length(direction)

    def all_squares(self, row_weights: np.ndarray) -> np.ndarray:
        current = Projected(self.scores, self.pending, self.runner.threads)
        return current.squares(row_weights, self.runner)


class _Written(Residuals):
    """The scores are overwritten now and then, so that few directions are ever pending."""

    def all_squares(self, row_weights: np.ndarray) -> np.ndarray:
        sums = self.squares(None, row_weights)
        self._applied, self._known = len(self.ahead.directions), 0
        return sums


def residuals_for(ahead: Lookahead, variances: np.ndarray, per_count: np.ndarray) -> Residuals:
    kinds = {SparseColumns: _Sparse, WrittenColumns: _Written}
    return kinds.get(type(ahead.scores), Residuals)(ahead, variances, per_count)
