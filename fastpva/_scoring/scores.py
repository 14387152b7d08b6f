"""The covariance of the columns' scores, with a gap as the mean. It never needs repair."""

import numpy as np

from .._data.columns import ColumnSet
from .._errors import listed
from .._kernels.jit import read_only
from .._kernels.lanes import padded
from .._kernels.products import add_products
from .._linalg.covariance import Covariance
from .._linalg.dense import PRECISION, Dense
from .._linalg.factor import Factor
from .._linalg.projected import Projected
from .._linalg.stored import CodedColumns
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .coding import SECONDS_PER_VALUE
from .compact import compact_scores, stays_compact
from .covariates import Adjustment
from .scales import LINEAR_SCALES, LevelScale, fit_scale

# A multiple of the product kernel's 6 x 8 block, whose rows fit the second-level cache.
_TILE = 192
# A gain sums fourth powers, which must stay within float64.
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-140, 1e140


def wide_is_cheaper(columns: ColumnSet) -> bool:
    """The p by p matrix takes n p^2 / 2 products, and working through the rows' takes n^2 p.

    Sparse columns need neither.
    """
    return columns.count > 2 * columns.n_rows or (columns.is_sparse and stays_compact(columns))


def _tile_of_products(scores: np.ndarray, tile: tuple[Span, Span]) -> np.ndarray:
    left, right = (read_only(scores[start:stop]) for start, stop in tile)
    out = np.zeros((len(left), padded(len(right))))
    add_products(left, right, np.ones(scores.shape[1]), tile[0] == tile[1], out)
    return out[:, : len(right)]


def _require_matrix(size: int, dtype: np.dtype, beside: float) -> None:
    advice = "Greedy search on the trace needs no matrix unless wide=False."
    require_memory(dtype.itemsize * size**2 + beside, f"a matrix of {size:,} variables", advice)


def _products(scores: np.ndarray, dtype: np.dtype, runner: Runner) -> np.ndarray:
    size = len(scores)
    _require_matrix(size, dtype, 2 * scores.nbytes)
    out = np.empty((size, size), dtype)

    def receive(tile: tuple[Span, Span], values: np.ndarray) -> None:
        if tile[0] == tile[1]:
            values = np.triu(values) + np.triu(values, 1).T
        rows, columns = (slice(*span) for span in tile)
        out[rows, columns], out[columns, rows] = values, values.T

    pieces = spans(size, min(_TILE, padded(size // 2 + 8)))
    tiles = [(rows, columns) for k, rows in enumerate(pieces) for columns in pieces[k:]]
    seconds = 3e-11 * size * scores.size
    runner.distribute(_tile_of_products, scores, tiles, seconds, "covariances", receive)
    return out


class Scores:
    """A search uses dense scores up as working space, so they are made again if need be."""

    def __init__(
        self,
        columns: ColumnSet,
        scale: str,
        wide: bool,
        dtype: np.dtype,
        runner: Runner,
        may_stay_compact: bool,
    ) -> None:
        self.columns, self.scale, self.wide, self.dtype = columns, scale, wide, dtype
        self._matrix: Dense | None = None
        # The number of distinct values in each column, where the scale looks at that.
        self._levels = np.zeros(columns.count, int)
        self.levels = None if scale in LINEAR_SCALES else self._levels
        self._adjustment = Adjustment.of(columns, scale) if columns.roles.covariates.size else None
        self._variances, self._unused = np.empty(columns.count), []
        self.compact = (
            self._make_compact(runner) if may_stay_compact and stays_compact(columns) else None
        )
        if not self.compact:
            self._unused.append(self._make(runner))
        if scale == "recorded":
            self._check_range()

    def _make_compact(self, runner: Runner) -> Projected:
        scores = compact_scores(self.columns, self.scale, self._adjustment, self._levels, runner)
        basis = (
            self._adjustment.basis
            if self._adjustment
            else np.sqrt(self.columns.weights.shares)[None]
        )
        basis = basis if self.columns.is_sparse else basis[1:]  # coded scores are centred already
        directions = np.pad(basis, ((0, 0), (0, scores.shape[1] - basis.shape[1])))
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = Projected(scores, directions, runner.threads)
            self._variances = covariance.diagonal()
        return covariance

    def _compact_matrix(self, compact: Projected, runner: Runner) -> np.ndarray:
        scores, size = compact.scores, len(compact.scores)
        _require_matrix(size, np.dtype(float), 8 * size**2)
        if not isinstance(scores, CodedColumns):
            out = np.vstack([compact.rows(np.arange(*span), runner) for span in spans(size, 32)])
            return (out + out.T) / 2
        along = scores.products(compact.directions, runner)
        out = -along.T @ along
        for span in spans(scores.shape[1], padded(max(2**22 // size, 512))):
            out += _products(scores.by_rows(slice(*span)), out.dtype, runner)
        return out

    def diagonal(self) -> np.ndarray:
        return self._variances

    def values(self, runner: Runner) -> np.ndarray:
        """[column, row], padded, and times the roots of the rows' shares of the weight."""
        return self._unused.pop() if self._unused else self._make(runner)

    def _make(self, runner: Runner) -> np.ndarray:
        columns, roots = self.columns, np.sqrt(self.columns.weights.shares)
        shape = columns.count, padded(columns.n_rows)
        require_memory(
            columns.nbytes + 8.5 * shape[0] * shape[1],
            f"selecting from {columns.count:,} variables",
        )
        out = np.empty(shape)

        def fill(span: Span) -> None:
            part, values = slice(*span), columns.block(span)
            block, scale = out[part], fit_scale(self.scale, values, columns.weights.values)
            scale.write(0.0, roots, block)
            if isinstance(scale, LevelScale):
                self._levels[part] = scale.coded.levels
            block[:, columns.n_rows :] = block[columns.is_constant[part]] = 0
            if self._adjustment:
                self._adjustment.take_out(block[:, : columns.n_rows], np.isnan(values))
            with np.errstate(over="ignore"):
                self._variances[part] = np.einsum("jr,jr->j", block, block)

        runner.map(fill, columns.blocks(), SECONDS_PER_VALUE * out.size)
        return out

    def covariance_of(self, values: np.ndarray, runner: Runner, dtype: type = float) -> Covariance:
        if not self.wide:
            return Dense(_products(values, np.dtype(dtype), runner), PRECISION[np.dtype(dtype)])
        variances = np.einsum("ij,ij->i", values, values)
        return Factor(values, np.zeros(len(values)), variances, PRECISION[values.dtype])

    def covariance(self, runner: Runner, values: np.ndarray | None = None) -> Covariance:
        """The matrix is kept. A factor is as large as the data, and quick to make again."""
        if self._matrix is not None:
            return self._matrix
        found: Covariance
        if self.compact is None:
            found = self.covariance_of(
                self.values(runner) if values is None else values, runner, self.dtype.type
            )
        elif self.wide:
            found = self.compact
        else:
            matrix = self._compact_matrix(self.compact, runner)
            matrix[self._variances == 0] = matrix[:, self._variances == 0] = 0
            found = Dense(matrix, self.compact.precision)
        self._matrix = found if isinstance(found, Dense) else None
        return found

    def _check_range(self) -> None:
        variances = self._variances
        limits = np.finfo(self.dtype)
        least, most = max(_LEAST_VARIANCE, limits.tiny), min(_MOST_VARIANCE, float(limits.max))
        extreme = ~self.columns.is_constant & ~((least < variances) & (variances < most))
        if (extreme := extreme & ((variances != 0) | (not self._adjustment))).any():
            names = listed([self.columns.names[j] for j in np.flatnonzero(extreme)])
            raise ValueError(f"too large or too small for a covariance: {names}; rescale them")
