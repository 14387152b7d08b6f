"""Matrix products that obey `threads=`, and whose every bit is the same for any thread count."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._kernels.algebra import products as kernels
from .._kernels.algebra.look_up import Coded
from .._kernels.algebra.transposing import mirror_band
from .._kernels.compiling import rooms
from .._kernels.compiling.lanes import WIDE, WIDTH, padded
from .._kernels.compiling.target import HAS_WIDE_REGISTERS
from .._runtime.parallel import Runner, Span, spans, upper_tiles

# Wide panels give the same sums on any processor, but are quicker only with AVX-512's registers.
_PREFERS_WIDE = HAS_WIDE_REGISTERS
# Roughly, for one multiplication and addition.
SECONDS_PER_TERM = 3e-11
# Multiplications in a task: some tenths of a millisecond's work.
_TASK_TERMS = 2**23
# A long sum with few entries is cut into at most this many parts, for threads to share.
_MOST_PARTS = 16
# Terms of a tile that are packed at a time, which bounds the room that their panels take.
_PACKED_TERMS = 4096
# Columns of the right-hand matrix that one task packs.
_TASK_COLUMNS = 6 * WIDE
# Scores that are written out at a time: many rows of a few columns, to keep Python's share small.
_WRITTEN_VALUES = 2**17
# A smaller matrix is packed in no time, and a first call has one kernel less to compile.
_WORTH_UNPACKED = 2**15

# The side of a tile: a multiple of the kernel's blocks, whose rows fit the second-level cache.
TILE = 192
# Up to this many columns, partial sums of all their products are small enough to hold several.
_ONE_BAND = 3 * TILE
ONE_THREAD = Runner()


def rough_error(depth: int) -> float:
    """The most that a rough sum of so many terms is out, relative to the sum of their sizes."""
    # Up to six roundings come before the sums: of a table, a factor, a vector and their products.
    return (6 + kernels.TERMS + depth // kernels.TERMS) * float(np.finfo(np.float32).eps) / 2


def _strided(matrix: np.ndarray, writeable: bool = False) -> kernels.Strided:
    """All layouts look alike in this form, so the kernels are compiled once."""
    flags = matrix.flags
    if flags.c_contiguous:
        memory = matrix.reshape(-1)
        steps = (matrix.shape[1], 1)
    elif flags.f_contiguous:
        memory = matrix.T.reshape(-1)
        steps = (1, matrix.shape[0])
    elif min(matrix.strides) < 0:
        assert not writeable
        return _strided(matrix.copy())  # a step backward would leave the memory that is given
    else:
        steps = (matrix.strides[0] // matrix.itemsize, matrix.strides[1] // matrix.itemsize)
        extent = (matrix.shape[0] - 1) * steps[0] + (matrix.shape[1] - 1) * steps[1] + 1
        memory = as_strided(matrix, (extent,), (matrix.itemsize,))
    memory = memory.view(np.ndarray)
    memory.flags.writeable = writeable
    return memory, *steps


@dataclass(frozen=True)
class Panels:
    """The right-hand matrix of some products, laid out as `_kernels.algebra.products` reads it."""

    values: np.ndarray
    depth: int
    columns: int
    # How many of the columns are in wide panels.
    wide: int
    # Whether what each panel holds below its square on the diagonal counts as zeros.
    is_upper: bool = False

    @classmethod
    def of(
        cls, right: np.ndarray, weights: np.ndarray | None = None, dtype: type = float
    ) -> "Panels":
        """For diag(weights) @ right. With float32 they are rough, and take only such matrices."""
        depth, columns = right.shape
        scale = 8 // np.dtype(dtype).itemsize
        width = scale * WIDE
        # A wide panel costs as much as two or three narrow ones.
        wide = width * ((columns + width // 2 - 1) // width) if _PREFERS_WIDE else 0
        values = rooms.empty(depth * max(wide, scale * padded(-(-columns // scale))), dtype)
        if right.size:
            factors = np.ones(depth) if weights is None else np.array(weights, float)
            kernels.pack(_strided(right), factors, columns, wide, values)
        return cls(values, depth, columns, wide)

    @classmethod
    def half_of(cls, symmetric: np.ndarray, dtype: type = float) -> "Panels":
        """An H that takes half the time to multiply by, and whose symmetric part is this matrix."""
        size = len(symmetric)
        doubled = cls.of(symmetric, np.full(size, 2.0), dtype)
        scale = 8 // doubled.values.itemsize
        start = 0
        while start < size:
            width = scale * (WIDE if start < doubled.wide else WIDTH)
            panel = doubled.values[start * size :][: width * size]
            panel[start * width : (start + width) * width] /= 2
            # Only what the next panel reads beside it must be cleared.
            panel[(start + width) * width : (start + 2 * width) * width] = 0
            start += width
        return replace(doubled, is_upper=True)

    def add_product(self, left: np.ndarray, out: np.ndarray, upper_only: bool = False) -> None:
        """out += left @ right, on this thread. `upper_only` may skip what is below the diagonal."""
        if left.size and self.columns:
            shape = len(left), self.depth, self.columns
            uppers = self.is_upper, upper_only
            kernels.add_product(
                _strided(left), self.values, self.wide, shape, uppers, _strided(out, True)
            )

    def coded_product(self, left: Coded) -> np.ndarray:
        assert not self.is_upper
        out = rooms.zeros((len(left[0]), self.columns), self.values.dtype)
        shape = len(out), self.depth, self.columns
        kernels.add_coded_product(left, self.values, self.wide, shape, _strided(out, True))
        return out

    def product(self, left: np.ndarray) -> np.ndarray:
        out = np.zeros((len(left), self.columns))
        self.add_product(left, out)
        return out


def empty_panels(depth: int, columns: int) -> np.ndarray:
    """[panel, term, column of the panel], for `add_own_products`."""
    width = WIDE if _PREFERS_WIDE else WIDTH
    count = -(-columns // width)
    panels = rooms.empty((count, depth, width))
    panels[-1] = 0
    return panels


def packed(right: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """diag(factors) @ right, in `empty_panels`."""
    panels = empty_panels(*right.shape)
    columns = right.shape[1]
    kernels.pack(_strided(right), factors, columns, columns * _PREFERS_WIDE, panels.reshape(-1))
    return panels


def add_packed_products(
    pack: Callable[[slice, np.ndarray], np.ndarray],
    span: Span,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """The upper triangle of out += B' diag(weights) B, over some terms. `pack` gives `packed`."""
    for start, stop in spans(span[1], kernels.TERMS, span[0]):
        part = slice(start, stop)
        kernels.add_own_products(pack(part, np.sqrt(weights[part])), out)


def mirror(matrix: np.ndarray, runner: Runner = ONE_THREAD) -> None:
    """Copy the upper triangle to the lower."""
    bands = spans(len(matrix), TILE)[::-1]
    runner.map(lambda band: mirror_band(matrix, band), bands, 5e-10 * matrix.size)


def add_symmetric(left: np.ndarray, right: np.ndarray, out: np.ndarray, runner: Runner) -> None:
    """out += left.T @ right, where that is symmetric. Only the upper triangle of `out` is read."""
    by_rows = np.ascontiguousarray(left.T)

    def work(band: Span) -> None:
        part = slice(*band)
        Panels.of(right[:, part]).add_product(by_rows[: band[1]], out[: band[1], part])
        mirror_band(out, band)

    seconds = SECONDS_PER_TERM * out.size * (len(left) + WIDE) / 2
    runner.map(work, spans(len(out), TILE)[::-1], seconds)


def add_tile(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray, upper_only: bool, out: np.ndarray
) -> None:
    """out += left @ diag(weights) @ right.T, on this thread, however long the vectors are."""
    for start, stop in spans(weights.size, _PACKED_TERMS):
        panels = Panels.of(right[:, start:stop].T, weights[start:stop])
        panels.add_product(left[:, start:stop], out, upper_only)


def _tile_of_products(shared: tuple[np.ndarray, np.ndarray], tile: tuple[Span, Span]) -> np.ndarray:
    scores, row_weights = shared
    left, right = (scores[start:stop] for start, stop in tile)
    out = np.zeros((len(left), len(right)))
    add_tile(left, right, row_weights, tile[0] == tile[1], out)
    # By NumPy, so that a first call has one kernel less to compile.
    return np.where(np.tri(len(out), dtype=bool), out.T, out) if tile[0] == tile[1] else out


def symmetric_product(
    scores: np.ndarray, row_weights: np.ndarray, dtype: np.dtype, runner: Runner
) -> np.ndarray:
    """scores @ diag(row_weights) @ scores.T, in tiles that an executor can share."""
    size = len(scores)
    out = np.empty((size, size), dtype)

    def receive(tile: tuple[Span, Span], values: np.ndarray) -> None:
        rows, columns = (slice(*span) for span in tile)
        out[rows, columns] = values
        out[columns, rows] = values.T

    seconds = SECONDS_PER_TERM * size * scores.size
    pieces = spans(size, min(TILE, max(padded(size // 2 + 8), WIDE)))
    tiles = upper_tiles(pieces)
    shared = scores, row_weights
    runner.distribute(_tile_of_products, shared, tiles, seconds, "covariances", receive)
    return out


def add_gram(
    block_of: Callable[[Span, Span], np.ndarray],
    row_weights: np.ndarray,
    out: np.ndarray,
    runner: Runner,
) -> None:
    """`symmetric_product` into zeros, for scores that `block_of` writes by columns and rows."""
    pieces = spans(len(out), TILE if len(out) > _ONE_BAND else _ONE_BAND)
    terms = kernels.TERMS * max(_WRITTEN_VALUES // (kernels.TERMS * len(out)), 1)

    def work(task: tuple[Span, Span]) -> np.ndarray:
        """A band of columns is packed once, for all the columns up to its end."""
        band, rows = task
        own = rooms.zeros((band[1], band[1] - band[0]))
        for span in spans(rows[1], terms, rows[0]):
            block = block_of(band, span)
            if len(pieces) == 1:
                kernels.add_own_products(packed(block.T, np.sqrt(row_weights[slice(*span)])), own)
                continue
            panels = Panels.of(block.T, row_weights[slice(*span)])
            panels.add_product(block, own[band[0] :], upper_only=True)
            for start, stop in spans(band[0], 4 * TILE):
                panels.add_product(block_of((start, stop), span), own[start:stop])
        return own

    # With few bands the rows are cut too, so that there are tasks for many threads.
    parts = min(max(_MOST_PARTS // len(pieces), 1), -(-row_weights.size // _PACKED_TERMS))
    stretches = spans(row_weights.size, padded(-(-row_weights.size // parts)))
    tasks = [(band, rows) for band in pieces[::-1] for rows in stretches]
    seconds = SECONDS_PER_TERM * out.size * row_weights.size
    for (band, _), own in zip(tasks, runner.map(work, tasks, seconds, "covariances"), strict=True):
        out[: band[1], slice(*band)] += own
    mirror(out, runner)


def row_tasks(rows: int, terms_per_row: int) -> list[Span]:
    return spans(rows, kernels.ROWS * max(_TASK_TERMS // (kernels.ROWS * terms_per_row + 1), 8))


def _needs_packing(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray | None, out: np.ndarray
) -> bool:
    """Packing costs about as much as WIDE more rows would."""
    is_plain = weights is None and right.dtype == out.dtype == float and right.strides[1] == 8
    is_large = right.shape[1] >= WIDE and right.size >= _WORTH_UNPACKED
    return not (_PREFERS_WIDE and is_plain and is_large and len(left) <= WIDE)


def add_unpacked(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out += left @ right, for a `right` that needs no packing."""
    own = np.array(left, float, order="C")
    kernels.add_unpacked_product(own, _strided(right), right.shape[1], _strided(out, True))


def _add_here(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray | None, out: np.ndarray
) -> None:
    """`add_product` on this thread."""
    if _needs_packing(left, right, weights, out):
        Panels.of(right, weights, out.dtype.type).add_product(left, out)
    else:
        add_unpacked(left, right, out)


def add_product(
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    runner: Runner = ONE_THREAD,
    weights: np.ndarray | None = None,
) -> None:
    """out += left @ diag(weights) @ right. The work is cut along its longest side.

    It is a rough product if `out` is float32, as `left` must then be.
    """
    rows, depth = left.shape
    dtype = out.dtype.type
    columns = right.shape[1]
    column_terms = (rows + WIDE * _needs_packing(left, right, weights, out)) * depth
    terms = column_terms * padded(columns)
    seconds = SECONDS_PER_TERM * terms

    if terms <= _TASK_TERMS:
        _add_here(left, right, weights, out)
    elif depth > _MOST_PARTS * max(rows, columns):

        def partial_sum(span: Span) -> np.ndarray:
            part = slice(*span)
            own = None if weights is None else weights[part]
            sums = np.zeros(out.shape, dtype)
            Panels.of(right[part], own, dtype).add_product(left[:, part], sums)
            return sums

        parts = min(terms // _TASK_TERMS + 1, _MOST_PARTS)
        for each in runner.map(partial_sum, spans(depth, -(-depth // parts)), seconds):
            out += each
    elif columns > max(rows, _TASK_COLUMNS):

        def fill_columns(span: Span) -> None:
            part = slice(*span)
            _add_here(left, right[:, part], weights, out[:, part])

        step = _TASK_COLUMNS * max(_TASK_TERMS // (_TASK_COLUMNS * column_terms), 1)
        runner.map(fill_columns, spans(columns, step), seconds)
    else:
        panels = Panels.of(right, weights, dtype)

        def fill_rows(span: Span) -> None:
            panels.add_product(left[slice(*span)], out[slice(*span)])

        runner.map(fill_rows, row_tasks(rows, right.size), seconds)


def product(
    left: np.ndarray,
    right: np.ndarray,
    runner: Runner = ONE_THREAD,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """left @ diag(weights) @ right"""
    out = np.zeros((len(left), right.shape[1]))
    add_product(left, right, out, runner, weights)
    return out


def rough_product(left: np.ndarray, right: np.ndarray, runner: Runner) -> np.ndarray:
    """left @ right, all in float32."""
    out = np.zeros((len(left), right.shape[1]), np.float32)
    add_product(left, right, out, runner)
    return out


def inner_products(
    left: np.ndarray,
    right: np.ndarray,
    runner: Runner = ONE_THREAD,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """left @ diag(weights) @ right.T. The side with fewer vectors is the one that is packed."""
    out = np.zeros((len(left), len(right)))
    if len(right) <= len(left):
        add_product(left, right.T, out, runner, weights)
    else:
        add_product(right, left.T, out.T, runner, weights)
    return out
