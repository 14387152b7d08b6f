"""The few operations that searches need, for a positive semidefinite matrix held whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.algebra import matrices
from .._kernels.algebra.products import ROWS
from .._kernels.compiling.jit import read_only
from .._kernels.search import schur
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .covariance import ByColumns, Covariance
from .products import ONE_THREAD, inner_products

# Entries of a matrix per task: some tenths of a millisecond's reading.
_TASK_ENTRIES = 2**19
# Rounding in a computed correlation, with a margin for the estimate of its growth.
PRECISION = {np.dtype(np.float64): 256 * 2.0**-52, np.dtype(np.float32): 8 * 2.0**-23}


def over_rows(
    array: Any,
    work: Callable[[slice], object],
    runner: Runner,
    passes: float = 1,
    stage: str | None = None,
) -> None:
    """Run `work` on slices that cover the rows of `array`."""

    def run(span: Span) -> None:
        work(slice(*span))

    rows, columns = array.shape
    step = ROWS * max(_TASK_ENTRIES // (ROWS * columns), 1)
    runner.map(run, spans(rows, step), 5e-10 * passes * rows * columns, stage)


def row_squares(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of squares of each row, on this thread."""
    out = np.empty(len(rows))
    schur.weighted_norms(read_only(rows), weights, out)
    return out


def read_block(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = np.empty((rows.size, columns.size))
    matrices.read_block(read_only(matrix), rows, columns, out)
    return out


@dataclass(frozen=True)
class Dense(ByColumns):
    """A matrix held whole, in float32 or float64. Reading it makes no copy."""

    matrix: np.ndarray
    precision: float
    # Whether `without` may write to the matrix.
    disposable: bool = False

    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal().astype(float)

    def rows(self, which: np.ndarray, runner: Runner) -> np.ndarray:
        return self.matrix[which].astype(float, copy=False)

    def block(self, rows: np.ndarray, columns: np.ndarray, runner: Runner) -> np.ndarray:
        return read_block(self.matrix, rows, columns)

    def norms(self, weights: np.ndarray, runner: Runner) -> np.ndarray:
        out = np.empty(len(self.matrix))

        def work(part: slice) -> None:
            out[part] = row_squares(self.matrix[part], weights)

        over_rows(self.matrix, work, runner)
        return out

    def blocks(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows(which, runner)
        return rows[:, which], inner_products(rows, rows, runner, weights)

    def rows_and_images(
        self, which: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows(which, runner)
        return rows, self.times(rows * weights, runner)

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        return inner_products(vectors, self.matrix, runner)

    def entries(self) -> np.ndarray:
        return self.matrix

    def kept(self) -> "Dense":
        return replace(self, disposable=False)

    def put_back(self, steps: np.ndarray, runner: Runner) -> None:
        self.downdate(steps, runner, -np.ones(len(steps)))

    def downdate(self, steps: np.ndarray, runner: Runner, signs: np.ndarray | None = None) -> None:
        """Subtract the outer product of each step, times its sign, in place."""
        matrix = self.matrix
        signed = steps if signs is None else steps * signs[:, None]

        def work(part: slice) -> None:
            schur.downdate_rows(signed, steps, part.start, matrix[part])

        over_rows(matrix, work, runner, len(steps))

    def without(
        self, steps: np.ndarray, picks: list[int], noises: list[float], runner: Runner
    ) -> "Dense":
        """The residual after the steps of these picks, in place if this matrix is disposable."""
        result = self if self.disposable else working_copy(self, runner)
        result.downdate(steps, runner)
        return result

    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        return leading_eigenvalues(self.matrix, count, np.sqrt(weights))


def working_copy(covariance: Covariance, runner: Runner = ONE_THREAD) -> Dense:
    size = covariance.diagonal().size
    require_memory(16 * size**2, f"a working copy of the matrix of {size:,} variables")
    entries = covariance.entries()
    copy = np.empty(entries.shape)
    over_rows(copy, lambda part: np.copyto(copy[part], entries[part]), runner)
    return Dense(copy, covariance.precision, disposable=True)


def leading_eigenvalues(matrix: np.ndarray, count: int, roots: Any = 1.0) -> np.ndarray:
    """Those of diag(roots) @ matrix @ diag(roots), largest first; at most `count` of them."""
    from .eigen import extremes  # SciPy's solvers are slow to import

    def whole() -> np.ndarray:
        return (matrix * roots).T * roots

    size = len(matrix)
    return extremes(
        lambda x: roots * (matrix @ (roots * x)), whole, size, min(count, size), "largest"
    )[0]
