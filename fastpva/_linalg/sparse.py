"""Scores of sparse columns, stored as `_kernels.algebra.sparse` describes."""

from typing import Any

import numpy as np

from .._kernels.algebra import sparse as kernels
from .._kernels.compiling import rooms
from .._kernels.compiling.lanes import WIDE, WIDTH, padded
from .._runtime.parallel import Runner, Span, spans
from .products import Panels
from .stored import TASK_VALUES, Stored

# Rows in a piece: few enough for the cache if the columns are full enough, and within 16 bits.
_FEWEST_ROWS = 2**12
_MOST_ROWS = 2**16
# A visit to a column in a piece should find about this many entries.
_ENTRIES_PER_VISIT = 32
# A column with entries in this share of the rows is multiplied faster once it is written out.
_FULL_SHARE = 1 / 20
# Columns whose products with a panel are held at once.
_COLUMNS_AT_ONCE = 4096
# A band of columns, by rows, is a copy of this share of the entries at most.
_BANDS = 8
# Roughly, for one product of two entries that are found by their row.
_SECONDS_PER_PAIR = 1e-9


class SparseColumns(Stored):
    def __init__(self, starts: np.ndarray, rows: np.ndarray, depth: int, outcomes: int) -> None:
        """Room for a matrix that is stored by whole columns, and for some full columns after it."""
        count = starts.size - 1
        wanted = _ENTRIES_PER_VISIT * count * depth // (rows.size + 1)
        piece_rows = int(np.clip(wanted, _FEWEST_ROWS, _MOST_ROWS))
        pieces = np.array(spans(depth, piece_rows))
        counts = np.empty((count + outcomes, len(pieces)), np.int64)
        kernels.count_by_piece(starts, rows, piece_rows, counts[:count])
        counts[count:] = pieces[:, 1] - pieces[:, 0]
        self.sizes = counts.sum(axis=1)
        total = int(self.sizes.sum())
        own_starts = np.pad(counts.T, [(0, 0), (1, 0)]).cumsum().reshape(len(pieces), -1)
        self.entries = kernels.Entries(
            own_starts, np.empty(total, np.uint16), np.empty(total), piece_rows
        )
        self.shape = len(counts), depth
        self.size = total + own_starts.size

    def fill(self, span: Span, rows: np.ndarray, values: np.ndarray) -> None:
        kernels.fill_columns(self.entries, span, rows, values)

    def overwrite(self, j: int, values: np.ndarray) -> None:
        self.fill((int(j), int(j) + 1), np.arange(values.size, dtype=np.int32), values)

    def __getitem__(self, which: Any) -> np.ndarray:
        wanted = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        out = np.zeros((len(wanted), self.shape[1]))
        columns = np.array(wanted, np.int64)
        steps = (self.shape[1], 1)
        kernels.write_out(self.entries, columns, np.ones(len(out)), steps, out.reshape(-1))
        return out

    def seconds(self, vectors: int) -> float:
        return 2 * super().seconds(vectors)

    def tasks(self, values: int = 4 * TASK_VALUES) -> list[Span]:
        """With about as many entries each, however uneven the columns are."""
        work = np.cumsum(self.sizes + 1)
        cuts = np.unique([*np.searchsorted(work, np.arange(0, work[-1], values)), len(self)])
        return list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True))

    def _times(self, columns: np.ndarray, panels: Panels) -> np.ndarray:
        """Padded to whole panels."""
        width = WIDE if panels.wide else WIDTH
        out = np.zeros((columns.size, width * -(-panels.columns // width)))
        kernels.add_products(self.entries, columns, panels.values, panels.depth, panels.wide, out)
        return out

    def times(self, span: Span, panels: Panels) -> np.ndarray:
        return self._times(np.arange(*span), panels)[:, : panels.columns]

    def summed_squares(self, span: Span, row_weights: np.ndarray) -> np.ndarray:
        out = np.zeros(span[1] - span[0])
        kernels.sum_squares(self.entries, span[0], row_weights, out)
        return out

    def mixed(self, span: Span, amounts: np.ndarray, squared: bool) -> np.ndarray:
        by_column = np.zeros((amounts.shape[1], padded(len(amounts))))
        by_column[:, : len(amounts)] = amounts.T
        panels = rooms.zeros((by_column.shape[1] // WIDTH, self.shape[1], WIDTH))
        kernels.add_mixtures(self.entries, span[0], squared, by_column, panels)
        return panels.transpose(0, 2, 1).reshape(-1, self.shape[1])[: len(amounts)]

    def norms(self, weights: np.ndarray, runner: Runner, rough: bool) -> np.ndarray:
        """Each pair is multiplied once, in the way that suits the fuller of its two columns.

        In real counts a few columns hold most of the entries, and so nearly all of the work.
        """
        is_full = self.sizes >= _FULL_SHARE * self.shape[1]
        full = np.flatnonzero(is_full)[np.argsort(-self.sizes[is_full], kind="stable")]
        thin = np.flatnonzero(~is_full & (self.sizes > 0))
        norms = np.zeros(len(self))
        self._add_norms_of_full(full, thin, weights, rough, norms, runner)
        # The thin ones are dealt out in turn, so that the bands are equally full.
        count = min(_BANDS, self.sizes[thin].sum() // (4 * TASK_VALUES) + 1, thin.size)
        turns = np.arange(thin.size) % max(count, 1)
        for turn in range(count):
            band = thin[turns == turn]
            columns = np.r_[band, thin[turns > turn]]
            norms[columns] += self._norms_with_band(columns, band, weights[columns], runner)
        return norms

    def _add_norms_of_full(
        self,
        full: np.ndarray,
        thin: np.ndarray,
        weights: np.ndarray,
        rough: bool,
        norms: np.ndarray,
        runner: Runner,
    ) -> None:
        """A few at a time are written out, and multiplied by themselves and all thinner columns."""
        depth = self.shape[1]
        width, dtype = (2 * WIDE, np.float32) if rough else (WIDE, np.float64)
        lengths = np.sqrt(np.maximum(self.squares(np.ones(depth), runner), np.finfo(float).tiny))

        def times(columns: np.ndarray, panel: np.ndarray) -> np.ndarray:
            if not rough:
                return self._times(columns, Panels(panel, depth, WIDE, WIDE))
            out = rooms.zeros((columns.size, width))
            kernels.add_rough_products(self.entries, columns, lengths, panel.view(float), out)
            return out

        def work(span: Span) -> tuple[np.ndarray, np.ndarray]:
            own = full[slice(*span)]
            panel = rooms.zeros(depth * width, dtype)
            kernels.write_out(self.entries, own, 1 / lengths[own], (1, width), panel)
            # In the order of storage, which is read much faster.
            columns = np.r_[own, np.sort(np.r_[full[span[1] :], thin])]
            found = np.empty(columns.size)
            of_own = np.zeros(own.size)
            for start, stop in spans(columns.size, _COLUMNS_AT_ONCE):
                some = columns[start:stop]
                both = weights[some], weights[own] * lengths[own] ** 2
                kernels.add_squares(times(some, panel), *both, found[start:stop], of_own)
            found[: own.size] = of_own * lengths[own] ** 2
            return columns, found

        tasks = spans(full.size, width)
        seconds = len(tasks) * self.seconds(WIDE) / 2
        for columns, found in runner.map(work, tasks, seconds, "first gains"):
            norms[columns] += found

    def _norms_with_band(
        self, columns: np.ndarray, first: np.ndarray, weights: np.ndarray, runner: Runner
    ) -> np.ndarray:
        """From the pairs in which one is among the `first` of these columns."""
        count = self.sizes[first].sum()
        band = kernels.Band(
            np.zeros(self.shape[1] + 2, np.int64), np.empty(count, np.uint32), np.empty(count)
        )
        kernels.fill_band(self.entries, first, band)
        norms = np.zeros(columns.size)

        def work(span: Span) -> np.ndarray:
            of_band = np.zeros(first.size)
            kernels.add_band_norms(self.entries, columns, weights, band, span, norms, of_band)
            return of_band

        seconds = _SECONDS_PER_PAIR * self.sizes[columns].sum() * (1 + count / self.shape[1])
        tasks = spans(columns.size, -(-columns.size // int(np.clip(seconds / 0.005, 2, 1024))))
        of_band = sum(runner.map(work, tasks, seconds, "first gains"))
        norms[: first.size] += of_band
        return norms
