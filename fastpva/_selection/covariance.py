"""The few operations that searches need from a positive semidefinite matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._kernels import schur
from .._kernels.jit import read_only
from .._kernels.lanes import WIDTH, padded
from .._kernels.products import ROWS, add_panel_products
from .._memory import require_memory
from .._parallel import Runner, Span, spans

# Entries of a matrix per task: about a millisecond's reading.
_TASK_ENTRIES = 2**20


def over_rows(
    array: np.ndarray, work: Callable[[slice], object], runner: Runner, passes: float = 1
) -> None:
    """Run `work` on slices that cover the rows of `array`."""

    def run(span: Span) -> None:
        work(slice(*span))

    step = ROWS * max(_TASK_ENTRIES // (ROWS * array.shape[1]), 1)
    runner.map(run, spans(len(array), step), 5e-10 * passes * array.size)


def times_vectors(array: np.ndarray, vectors: np.ndarray, runner: Runner) -> np.ndarray:
    """vectors @ array.T, in one pass over `array`."""
    count = len(vectors)
    stacked = np.zeros((padded(count), array.shape[1]))
    stacked[:count] = vectors
    panels = stacked.reshape(-1, WIDTH, array.shape[1]).transpose(0, 2, 1).copy()
    out, frozen = np.zeros((len(array), len(stacked))), read_only(array)
    over_rows(array, lambda r: add_panel_products(frozen[r], panels, out[r]), runner, len(panels))
    return out[:, :count].T


@dataclass(frozen=True)
class Dense:
    """A matrix held whole, in float32 or float64. Reading it makes no copy."""

    matrix: np.ndarray
    # Rounding in the entries, relative to the variances.
    precision: float
    disposable: bool = False

    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal().astype(float)

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        return self.matrix[which].astype(float, copy=False)

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        """The weighted sum of squares of each row."""
        out, frozen = np.empty(len(self.matrix)), read_only(self.matrix)
        over_rows(frozen, lambda r: schur.weighted_norms(frozen[r], weights, out[r]), runner)
        return out

    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows of S, and the same rows of S diag(weights) S."""
        rows = self.rows(which, runner)
        return rows, times_vectors(self.matrix, rows * weights, runner)

    def downdated(self, steps: np.ndarray, picks: list[int], runner: Runner) -> "Dense":
        """S - steps' steps, in place if this matrix is disposable."""
        matrix = self.matrix
        if not self.disposable:
            require_memory(
                2 * matrix.nbytes, f"a working copy of {len(matrix):,} variables' matrix"
            )
            matrix = np.array(matrix)
        over_rows(
            matrix,
            lambda r: schur.downdate_rows(steps, steps, r.start, matrix[r]),
            runner,
            len(steps),
        )
        return replace(self, matrix=matrix, disposable=True)


Covariance = Dense
