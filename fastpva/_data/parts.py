"""Some of a table's rows, as the jobs that work from summaries see them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._kernels.algebra.transposing import turn_bytes
from .._kernels.compiling.jit import read_only
from .._kernels.compiling.lanes import BYTES, padded
from .._runtime.parallel import Runner, Span, spans
from .sparse import is_sparse
from .table import with_nan

# Threads that share a huge page wait for each other to first touch it.
_CODED_BYTES = 2**22
_SECONDS_PER_BYTE = 5e-11


@dataclass(frozen=True)
class Part:
    # Rows by variables: sparse by columns, or dense, with NaN or else `gap` for a gap.
    values: Any
    gap: int | None
    # Each row's mass, on a scale that all the parts share, and the observations that it stands for.
    weights: np.ndarray
    counts: np.ndarray
    # Each row's place in the whole table.
    rows: np.ndarray
    _coded: list[np.ndarray] = field(default_factory=list, init=False, compare=False)

    @property
    def is_bytes(self) -> bool:
        return not is_sparse(self.values) and self.values.itemsize == 1

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def with_rows(self, which: np.ndarray) -> "Part":
        values = self.values
        is_by_column = not is_sparse(values) and values.flags.f_contiguous
        values = values.T.take(which, axis=1).T if is_by_column else values[which]
        return Part(values, self.gap, self.weights[which], self.counts[which], self.rows[which])

    def only(self, columns: np.ndarray | slice) -> "Part":
        return replace(self, values=self.values[:, columns])

    def written(self) -> np.ndarray:
        """[column, row] in float64, with NaN in a gap."""
        values = self.values.T
        values = values.toarray() if is_sparse(values) else with_nan(values, self.gap)
        return np.array(values, float, order="C")

    def coded(self, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
        """Of bytes: [column, padded row] of codes, and what each stands for, with NaN for a gap."""
        if not self._coded:
            self._coded[:] = self._in_codes(runner)
        return self._coded[0], self._coded[1]

    def _in_codes(self, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
        values = self.values.view(np.uint8) if self.values.dtype == bool else self.values
        seconds = _SECONDS_PER_BYTE * values.size
        least, most = map(int, runner.map(lambda end: end(values), [np.min, np.max], seconds))
        codes = np.zeros((self.width, padded(len(values))), np.uint8)
        raw = values.view(np.uint8)

        def fill(span: Span) -> None:
            own = codes[slice(*span), : len(raw)]
            if raw.flags.c_contiguous:
                turn_bytes(read_only(raw), span, codes)
            source = own if raw.flags.c_contiguous else raw.T[slice(*span)]
            np.subtract(source, np.uint8(least % 256), out=own)

        runner.map(fill, spans(self.width, max(_CODED_BYTES // len(raw), BYTES)), 4 * seconds)
        return codes, with_nan(np.arange(least, most + 1), self.gap).astype(float)


def stacked(parts: list[Part]) -> Part:
    """One below the other. Each may mark its gaps in its own way, so those become NaN."""
    if is_sparse(parts[0].values):
        from scipy.sparse import vstack

        values = vstack([part.values for part in parts], format="csc")
    else:
        values = np.vstack([with_nan(part.values, part.gap) for part in parts])
    by_row = zip(*((part.weights, part.counts, part.rows) for part in parts), strict=True)
    return Part(values, None, *map(np.concatenate, by_row))
