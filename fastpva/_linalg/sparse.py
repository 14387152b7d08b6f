"""Scores that are stored by sparse columns. Column j is the entries starts[j]:starts[j + 1]."""

from typing import Any

import numpy as np

from .._kernels import sparse as kernels
from .._kernels.lanes import WIDE, WIDTH, padded
from .._runtime.parallel import Runner, Span, spans
from .products import Panels, aligned
from .stored import TASK_VALUES, Stored

# A column with entries in this share of the rows is multiplied faster once it is written out.
_FULL_SHARE = 1 / 16
# Columns whose products with a panel are held at once, which keeps those in cache.
_COLUMNS_AT_ONCE = 2048
# A band of columns, by rows, is a copy of this share of the entries at most.
_BANDS = 8
# Roughly, for one product of two entries that are found by their row.
_SECONDS_PER_PAIR = 1e-9


class SparseColumns(Stored):
    def __init__(
        self, starts: np.ndarray, rows: np.ndarray, values: np.ndarray, depth: int
    ) -> None:
        self.starts = starts
        self.rows = rows
        self.values = values
        self.shape = starts.size - 1, depth
        self.size = values.size + starts.size

    def __getitem__(self, which: Any) -> np.ndarray:
        wanted = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        out = np.zeros((len(wanted), self.shape[1]))
        for target, j in zip(out, wanted, strict=True):
            entries = slice(self.starts[j], self.starts[j + 1])
            target[self.rows[entries]] = self.values[entries]
        return out

    def overwrite(self, j: int, values: np.ndarray) -> None:
        self.values[self.starts[j] : self.starts[j + 1]] = values

    def seconds(self, vectors: int) -> float:
        return 2 * super().seconds(vectors)

    def tasks(self, values: int = 4 * TASK_VALUES) -> list[Span]:
        """With about as many entries each, however uneven the columns are."""
        work = self.starts + np.arange(self.starts.size)
        cuts = np.unique([*np.searchsorted(work, np.arange(0, work[-1], values)), len(self)])
        return list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True))

    def _times(self, columns: np.ndarray, panels: Panels) -> np.ndarray:
        width = WIDE if panels.wide else WIDTH
        out = np.zeros((columns.size, width * -(-panels.columns // width)))
        entries = self.starts, self.rows, self.values
        kernels.add_products(*entries, columns, panels.values, panels.depth, panels.wide, out)
        return out

    def times(self, span: Span, panels: Panels) -> np.ndarray:
        return self._times(np.arange(*span), panels)[:, : panels.columns]

    def summed_squares(self, span: Span, row_weights: np.ndarray) -> np.ndarray:
        out = np.empty(span[1] - span[0])
        kernels.sum_squares(self.starts[span[0] :], self.rows, self.values, row_weights, out)
        return out

    def mixed(self, span: Span, amounts: np.ndarray, squared: bool) -> np.ndarray:
        by_column = np.zeros((amounts.shape[1], padded(len(amounts))))
        by_column[:, : len(amounts)] = amounts.T
        panels = np.zeros((by_column.shape[1] // WIDTH, self.shape[1], WIDTH))
        starts = self.starts[span[0] :]
        kernels.add_mixtures(starts, self.rows, self.values, squared, by_column, panels)
        return panels.transpose(0, 2, 1).reshape(-1, self.shape[1])[: len(amounts)]

    def norms(self, weights: np.ndarray, runner: Runner, rough: bool) -> np.ndarray:
        """Each pair is multiplied once, in the way that suits the fuller of its two columns.

        In real counts a few columns hold most of the entries, and so nearly all of the work.
        """
        sizes = np.diff(self.starts)
        is_full = sizes >= _FULL_SHARE * self.shape[1]
        full = np.flatnonzero(is_full)[np.argsort(-sizes[is_full], kind="stable")]
        thin = np.flatnonzero(~is_full & (sizes > 0))
        norms = np.zeros(len(self))
        self._add_norms_of_full(full, thin, weights, rough, norms, runner)
        self._add_norms_of_thin(thin, weights, norms, runner)
        return norms

    def _as_panel(self, columns: np.ndarray, dtype: type) -> tuple[Panels, np.ndarray]:
        """Up to WIDE columns, each divided by its scale so that float32 can hold it."""
        depth = self.shape[1]
        values = aligned(depth * WIDE, dtype)
        values[:] = 0
        scales = np.empty(columns.size)
        for lane, j in enumerate(columns):
            entries = slice(self.starts[j], self.starts[j + 1])
            scales[lane] = np.abs(self.values[entries]).max(initial=np.finfo(float).tiny)
            values[lane::WIDE][self.rows[entries]] = self.values[entries] / scales[lane]
        return Panels(values, depth, columns.size, WIDE), scales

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

        def work(span: Span) -> tuple[np.ndarray, np.ndarray]:
            own = full[slice(*span)]
            # In the order of storage, which is read much faster.
            columns = np.r_[own, np.sort(np.r_[full[span[1] :], thin])]
            panel, scales = self._as_panel(own, np.float32 if rough else float)
            found, of_own = np.empty(columns.size), np.zeros(own.size)
            for start, stop in spans(columns.size, _COLUMNS_AT_ONCE):
                products = self._times(columns[start:stop], panel)
                kernels.add_squares(
                    products,
                    weights[columns[start:stop]],
                    weights[own] * scales**2,
                    found[start:stop],
                    of_own,
                )
            found[: own.size] = of_own * scales**2
            return columns, found

        tasks = spans(full.size, WIDE)
        seconds = len(tasks) * self.seconds(WIDE) / 2
        for columns, found in runner.map(work, tasks, seconds, "first gains"):
            norms[columns] += found

    def _add_norms_of_thin(
        self, thin: np.ndarray, weights: np.ndarray, norms: np.ndarray, runner: Runner
    ) -> None:
        """Among themselves. One band of them at a time is held by rows."""
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32) if self.size < 2**31 else self.starts
        by_column = csr_array((self.values, self.rows, starts), shape=self.shape)
        # Dealt out in turn, so that the bands are equally full.
        entries = np.diff(self.starts)[thin].sum()
        count = min(_BANDS, entries // (4 * TASK_VALUES) + 1, thin.size)
        bands = [thin[k::count] for k in range(count)]
        for k, band in enumerate(bands):
            columns = np.r_[band, np.sort(np.concatenate([band[:0], *bands[k + 1 :]]))]
            norms[columns] += self._norms_with_band(
                columns, by_column[band].tocsc(), weights[columns], runner
            )

    def _norms_with_band(
        self, columns: np.ndarray, band: Any, weights: np.ndarray, runner: Runner
    ) -> np.ndarray:
        """`band` holds the first of these columns, by rows."""
        entries = self.starts, self.rows, self.values
        by_row = band.indptr.astype(np.int64), band.indices.astype(np.int32, copy=False), band.data
        norms = np.zeros(columns.size)

        def work(span: Span) -> np.ndarray:
            of_band = np.zeros(band.shape[0])
            kernels.add_band_norms(*entries, columns, weights, *by_row, span, norms, of_band)
            return of_band

        pairs = np.diff(self.starts)[columns].sum() * (1 + band.nnz / self.shape[1])
        seconds = _SECONDS_PER_PAIR * pairs
        tasks = spans(columns.size, -(-columns.size // int(np.clip(seconds / 0.005, 2, 1024))))
        of_band = sum(runner.map(work, tasks, seconds, "first gains"))
        norms[: band.shape[0]] += of_band
        return norms
