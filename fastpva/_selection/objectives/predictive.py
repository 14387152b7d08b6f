"""The default objective: the trace of the scores' covariance, with gains discounted for chance.

Taking a gain's chance part off once leaves it about unbiased. Taking it off twice estimates the
gain on new rows, as in Takeuchi's criterion, and stops a column from winning through a few rows.
"""

from collections.abc import Callable

import numpy as np

from ..._kernels import discount as kernels
from ..._kernels import schur
from ..._kernels.lanes import WIDTH
from ..._linalg.covariance import Covariance
from ..._linalg.dense import PRECISION, Dense, over_rows
from ..._linalg.factor import Factor
from ..._linalg.stored import Stored, WrittenColumns
from ..._runtime.parallel import Runner, Span, spans
from ..._scoring.scores import Scores
from .base import Growth
from .covariance import first_of, share_explained
from .screened.growth import ScreenedGrowth
from .screened.lookahead import Lookahead
from .trace import Trace

# Partial sums over the columns are each as long as a column, so their number is limited.
_MOST_PARTIAL_SUMS = 64
# Screening writes out dozens of columns a step, and its bookkeeping has a fixed cost. Dense data
# with fewer columns or values than this are as quick without it.
_FEWEST_SCREENED_COLUMNS, _FEWEST_SCREENED_VALUES = 500, 2**21


def _matching_covariance(scores: Scores, values: np.ndarray, runner: Runner) -> Covariance:
    """A matrix that is rounded to float32 would not match the residuals."""
    is_exact = scores.wide or scores.dtype == float
    return scores.covariance(runner, values) if is_exact else scores.covariance_of(values, runner)


class _Growth:
    """The residual scores, and the sums that give each column's gain; see `_kernels.discount`."""

    def __init__(self, scores: Scores, importance: np.ndarray, runner: Runner) -> None:
        self.scores, self.importance, self.runner = scores, importance, runner
        self.residuals = scores.values(runner)
        self.size, depth = self.residuals.shape
        self._per_count = np.zeros(depth)
        self._per_count[: scores.columns.n_rows] = 1 / scores.columns.weights.counts
        self.variances, self._chance, self._gains = np.empty((3, self.size))
        self._start_afresh(_matching_covariance(scores, self.residuals, runner))
        self.initial = self.variances.copy()
        self._noise = PRECISION[self.residuals.dtype] * self.initial

    def _start_afresh(self, covariance: Covariance) -> None:
        self._fresh_norms = covariance.norms(self.importance, self.runner)
        self._norms, self._row_gram = self._fresh_norms.copy(), None
        self._directions: list[np.ndarray] = []
        if isinstance(covariance, Factor):
            self._row_gram = covariance.gram_for(self.importance, self.runner)
            self._row_loads = self._row_gram.diagonal().copy()
        else:
            self._row_loads = self._summed(kernels.add_row_squares)
        self._project_off(*np.zeros((2, self._per_count.size)))

    def _summed(self, kernel: Callable[..., None], *arguments: np.ndarray) -> np.ndarray:
        def partial(span: Span) -> np.ndarray:
            part, out = slice(*span), np.zeros(self._per_count.size)
            kernel(self.residuals[part], self.importance[part], *arguments, out)
            return out

        tasks = spans(
            self.size,
            max(WIDTH, -(-self.size // _MOST_PARTIAL_SUMS), 2**18 // self._per_count.size),
        )
        return sum(self.runner.map(partial, tasks, 5e-10 * self.residuals.size), np.zeros(1))

    def _image(self, direction: np.ndarray) -> np.ndarray:
        if self._row_gram is None:
            return self._summed(kernels.add_image, direction)
        image = np.einsum("ab,b->a", self._row_gram, direction)
        if self._directions:
            earlier = np.array(self._directions)
            image -= np.einsum("k,ka->a", np.einsum("ka,a->k", earlier, image), earlier)
        return image

    def _project_off(self, direction: np.ndarray, image: np.ndarray) -> None:
        curvature = float(np.einsum("a,a->", direction, image))
        self._row_loads += direction * (direction * curvature - 2 * image)
        shared = direction, image, curvature, self._row_loads * self._per_count, self._per_count

        def work(part: slice) -> None:
            sums = self._norms[part], self.variances[part], self._chance[part]
            kernels.project_off(self.residuals[part], self.importance[part], *shared, *sums)

        over_rows(self.residuals, work, self.runner, 2)

    def share(self) -> float:
        return share_explained(
            self.importance[: self.scores.columns.width], self.finish(), self.initial
        )

    def finish(self) -> np.ndarray:
        return np.where(self.variances > self._noise, self.variances, 0.0)

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        while True:
            usable = allowed & (self.variances > self._noise)
            if not usable.any() or not (self.importance * self.finish()).any():
                return first_of(usable)
            numerators = (self._norms - 2 * self._chance) * value
            top = np.flatnonzero(usable)[(numerators[usable] / self.variances[usable]).argmax()]
            # The leader's chance part is below this, so adding it makes that gain positive.
            lift = 2 * (self._row_loads * self._per_count).max() * value[top]
            j, doubtful = schur.leader(
                numerators + lift * self.variances,
                self._fresh_norms * value,
                self.variances,
                self._noise,
                allowed,
                self._gains,
            )
            if j < 0 or not doubtful or not self._directions:
                return int(j)
            # The updated norms cancel as the residual shrinks.
            self._start_afresh(self.scores.covariance_of(self.residuals, self.runner))

    def add(self, j: int, last: bool) -> None:
        if self.variances[j] <= self._noise[j]:
            return
        direction = self.residuals[j] / np.sqrt(self.variances[j])
        self._project_off(direction, np.zeros_like(direction) if last else self._image(direction))
        self._directions.append(direction)


class Predictive(Trace):
    """Only greedy steps can be discounted. Exchanges and bounds are those of the plain trace."""

    def growth(self, runner: Runner) -> Growth:
        scores = self.source.data
        assert isinstance(scores, Scores)
        columns, importance = scores.columns, self.importance
        stored: Stored
        if scores.compact:
            stored, directions = scores.compact.scores, scores.compact.directions
            covariance = scores.covariance(runner)
        elif columns.count >= max(
            _FEWEST_SCREENED_COLUMNS, _FEWEST_SCREENED_VALUES / columns.n_rows
        ):
            values = scores.values(runner)
            stored, directions = WrittenColumns(values), values[:0]
            covariance = _matching_covariance(scores, values, runner)
        else:
            return _Growth(scores, importance, runner)
        norms = covariance.norms(importance, runner)
        row_gram = None
        if not isinstance(covariance, Dense):
            row_gram = covariance.gram_for(importance, runner)
        ahead = Lookahead(stored, directions, row_gram, importance, runner)
        counts = columns.weights.counts
        return ScreenedGrowth(ahead, covariance.diagonal(), norms, counts, columns.width)
