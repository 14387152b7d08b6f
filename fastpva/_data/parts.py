"""Some of a table's rows, as the jobs that work from summaries see them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.algebra.transposing import turn_bytes
from .._kernels.compiling.jit import read_only
from .._kernels.compiling.lanes import BYTES, padded
from .._lazy import lazy
from .._runtime.parallel import spans
from .sparse import is_sparse
from .table import with_nan

# Those that are coded at a time stay in the second-level cache.
_CODED_BYTES = 2**19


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

    @lazy
    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """Of bytes: [column, padded row] of codes, and what each stands for, with NaN for a gap."""
        values = self.values.view(np.uint8) if self.values.dtype == bool else self.values
        least = int(values.min())
        grid = np.arange(least, int(values.max()) + 1)
        codes = np.zeros((self.width, padded(len(values))), np.uint8)
        raw = values.view(np.uint8)
        for span in spans(self.width, max(_CODED_BYTES // len(raw), BYTES)):
            own = codes[slice(*span), : len(raw)]
            if raw.flags.c_contiguous:
                turn_bytes(read_only(raw), span, codes)
            source = own if raw.flags.c_contiguous else raw.T[slice(*span)]
            np.subtract(source, np.uint8(least % 256), out=own)
        return codes, with_nan(grid, self.gap).astype(float)


def stacked(parts: list[Part]) -> Part:
    """One below the other. Each may mark its gaps in its own way, so those become NaN."""
    if is_sparse(parts[0].values):
        from scipy.sparse import vstack

        values = vstack([part.values for part in parts], format="csc")
    else:
        values = np.vstack([with_nan(part.values, part.gap) for part in parts])
    by_row = zip(*((part.weights, part.counts, part.rows) for part in parts), strict=True)
    return Part(values, None, *map(np.concatenate, by_row))
