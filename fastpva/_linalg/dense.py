"""The few operations that searches need, for a positive semidefinite matrix held whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels import schur
from .._kernels.jit import read_only
from .._kernels.lanes import WIDTH, padded
from .._kernels.products import ROWS, add_panel_products
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans

# Entries of a matrix per task: some tenths of a millisecond's reading.
_TASK_ENTRIES = 2**19
# Rounding in a computed correlation, with a margin for the estimate of its growth.
PRECISION = {np.dtype(np.float64): 256 * 2.0**-52, np.dtype(np.float32): 8 * 2.0**-23}


def over_rows(
    array: np.ndarray, work: Callable[[slice], object], runner: Runner, passes: float = 1
) -> None:
    """Run `work` on slices that cover the rows of `array`."""

    def run(span: Span) -> None:
        work(slice(*span))

    step = ROWS * max(_TASK_ENTRIES // (ROWS * array.shape[1]), 1)
    runner.map(run, spans(len(array), step), 5e-10 * passes * array.size)


def as_panels(vectors: np.ndarray) -> np.ndarray:
    """[group, entry, lane]: the vectors, WIDTH to a group, as the product kernels read them."""
    stacked = np.zeros((padded(len(vectors)), vectors.shape[1]))
    stacked[: len(vectors)] = vectors
    return stacked.reshape(-1, WIDTH, vectors.shape[1]).transpose(0, 2, 1).copy()


def times_vectors(array: np.ndarray, vectors: np.ndarray, runner: Runner) -> np.ndarray:
    """vectors @ array.T, in one pass over `array`."""
    panels, frozen = as_panels(vectors), read_only(array)
    out = np.empty((len(vectors), len(array)))

    def work(part: slice) -> None:
        products = np.zeros((len(frozen[part]), WIDTH * len(panels)))
        add_panel_products(frozen[part], panels, products)
        out[:, part] = products[:, : len(vectors)].T

    over_rows(array, work, runner, len(panels))
    return out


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
        return rows, self.times(rows * weights, runner)

    def times(self, vectors: np.ndarray, runner: Runner) -> np.ndarray:
        """vectors @ S."""
        return times_vectors(self.matrix, vectors, runner)

    def working_copy(self) -> "Dense":
        size = len(self.matrix)
        require_memory(16 * size**2, f"a working copy of the matrix of {size:,} variables")
        return Dense(np.array(self.matrix, dtype=float), self.precision, disposable=True)

    def downdate(self, steps: np.ndarray, runner: Runner, signs: np.ndarray | None = None) -> None:
        """Subtract the outer product of each step, times its sign, in place."""
        matrix, signed = self.matrix, steps if signs is None else steps * signs[:, None]

        def work(part: slice) -> None:
            schur.downdate_rows(signed, steps, part.start, matrix[part])

        over_rows(matrix, work, runner, len(steps))

    def without(self, steps: np.ndarray, picks: list[int], runner: Runner) -> "Dense":
        """The residual after these steps, in place if this matrix is disposable."""
        result = self if self.disposable else self.working_copy()
        result.downdate(steps, runner)
        return result

    def largest_eigenvalues(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Those of W^1/2 S W^1/2, largest first."""
        return leading_eigenvalues(self.matrix, count, np.sqrt(weights))


def leading_eigenvalues(matrix: np.ndarray, count: int, roots: Any = 1.0) -> np.ndarray:
    """Those of diag(roots) @ matrix @ diag(roots), largest first; at most `count` of them."""
    from .eigen import extremes  # SciPy's solvers are slow to import

    def whole() -> np.ndarray:
        return (matrix * roots).T * roots

    size = len(matrix)
    return extremes(
        lambda x: roots * (matrix @ (roots * x)), whole, size, min(count, size), "largest"
    )[0]
