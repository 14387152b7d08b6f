"""Cuts the pairs of columns into tiles, and gathers the tiles into a matrix."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._kernels.algebra.matrices import write_tile
from .._kernels.compiling.lanes import BYTES, WIDTH, padded
from .._linalg.products import TILE
from .._runtime.parallel import Runner, Span, spans, upper_tiles

Tile = tuple[Span, Span]
Filled = tuple[np.ndarray, np.ndarray]

# Long enough to hide Python's overhead, short enough to balance threads and to interrupt.
_TILE_SECONDS = 0.02
# Below this, reading a tile's columns costs more than its pairs, however many rows there are.
_SHORTEST_SIDE = 24


class PairEstimator(ABC):
    """Prepared columns, ready to give the correlations of any tile of pairs."""

    # The caller's position of each column, in the order used here.
    positions: np.ndarray
    # The number of distinct values in each, where the method looks at that.
    levels: np.ndarray | None = None
    # Rough cost on one core, for sizing tiles.
    seconds_per_pair: float
    # How many of the leading columns it treats as ordinal, if it tells kinds apart.
    n_ordinal: int = 0

    @abstractmethod
    def fill(self, tile: Tile, values: np.ndarray, flags: np.ndarray) -> None:
        """Write the pairs i < j of a tile into arrays of zeros."""

    def efficiency(self) -> np.ndarray:
        """For each column, the share of its latent variance that an estimate can draw on."""
        return np.ones(self.positions.size)

    def segments(self) -> list[Span]:
        """Runs of columns that no tile may straddle."""
        return [(0, self.positions.size)]

    def compute(self, tile: Tile) -> Filled:
        (top, bottom), (left, right) = tile
        values = np.zeros((bottom - top, padded(right - left)))
        flags = np.zeros((bottom - top, right - left), np.uint8)
        self.fill(tile, values, flags)
        return values, flags

    def side(self) -> int:
        """The most columns along an edge of a tile."""
        side = math.sqrt(_TILE_SECONDS / self.seconds_per_pair)
        side = int(max(min(side, TILE, self.positions.size / 2 + 32), _SHORTEST_SIDE))
        return side - side % (BYTES if side > BYTES else WIDTH)

    def tiles(self) -> list[Tile]:
        pieces = [
            piece for start, stop in self.segments() for piece in spans(stop, self.side(), start)
        ]
        return upper_tiles(pieces)

    def tiles_across(self, split: int) -> list[Tile]:
        """Those that pair the positions before `split`, which lead each segment, with the rest.

        A tile's columns start a panel, so the first few may be from the wrong side.
        """
        pieces: list[tuple[bool, Span, Span]] = []
        for start, stop in self.segments():
            middle = start + int((self.positions[start:stop] < split).sum())
            pieces += [(False, piece, piece) for piece in spans(middle, self.side(), start)]
            aligned = middle - (middle - start) % WIDTH if middle < stop else stop
            for piece in spans(stop, self.side(), aligned):
                pieces.append((True, (max(piece[0], middle), piece[1]), piece))
        sides = [[piece for piece in pieces if piece[0] == is_other] for is_other in (False, True)]
        return [
            (first[1], second[2]) if first[1] < second[1] else (second[1], first[2])
            for first, second in itertools.product(*sides)
        ]

    def seconds(self, tiles: list[Tile]) -> float:
        pairs = sum((bottom - top) * (right - left) for (top, bottom), (left, right) in tiles)
        return self.seconds_per_pair * pairs


class MatrixLayout(ABC):
    """Which pairs are wanted, and where in a matrix they go."""

    @abstractmethod
    def tiles(self, estimator: PairEstimator) -> list[Tile]: ...

    @abstractmethod
    def places(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix's row and column for pairs of positions. Unwanted ones get a negative one."""

    @abstractmethod
    def write(
        self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
    ) -> None:
        """Write the correlations of a tile with these positions."""


class Square(MatrixLayout):
    def tiles(self, estimator: PairEstimator) -> list[Tile]:
        return estimator.tiles()

    def places(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.minimum(rows, columns), np.maximum(rows, columns)

    def write(
        self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
    ) -> None:
        write_tile(values, rows, columns, out if out.flags.c_contiguous else out.T)


@dataclass(frozen=True)
class Rectangle(MatrixLayout):
    """The columns before `split` by the rest."""

    split: int

    def tiles(self, estimator: PairEstimator) -> list[Tile]:
        return estimator.tiles_across(self.split)

    def places(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = np.minimum(rows, columns)
        return np.where(own < self.split, own, -1), np.maximum(rows, columns) - self.split

    def write(
        self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
    ) -> None:
        is_own = rows[0] < self.split
        skipped = int(((columns < self.split) == is_own).sum())
        block = np.clip(values[:, skipped : columns.size], -1, 1)
        if is_own:
            out[np.ix_(rows, columns[skipped:] - self.split)] = block
        else:
            out[np.ix_(columns[skipped:], rows - self.split)] = block.T


def fill_matrix(
    estimator: PairEstimator, runner: Runner, out: np.ndarray, layout: MatrixLayout | None = None
) -> np.ndarray:
    """Write every pair into `out`, and return the flagged ones as rows of (row, column, flag)."""
    layout = layout or Square()

    def receive(tile: Tile, filled: Filled) -> np.ndarray:
        values, flags = filled
        rows, columns = (estimator.positions[start:stop] for start, stop in tile)
        layout.write(values, rows, columns, out)
        if not flags.any():
            return np.empty((0, 3), np.int32)
        i, j = np.nonzero(flags)
        found = np.stack([*layout.places(rows[i], columns[j]), flags[i, j]], axis=1, dtype=np.int32)
        return found[(found[:, 0] >= 0) & (found[:, 1] >= 0)]

    tiles = layout.tiles(estimator)
    found = runner.distribute(
        PairEstimator.compute, estimator, tiles, estimator.seconds(tiles), "correlations", receive
    )
    return np.concatenate([np.empty((0, 3), np.int32), *found])
