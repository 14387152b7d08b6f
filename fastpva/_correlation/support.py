"""How much data stands behind each correlation.

A squared correlation from m rows averages 1 / m by chance, and selection counts that as variance
explained. Left alone, a column with ten values, or with one event, would beat every real one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._data.weights import Weights
from .._kernels.compiling.lanes import WIDTH, padded
from .._kernels.correlation.tables import count_common_bits
from .._lazy import lazy
from .._runtime.parallel import Span, spans
from .._tolerances import SAME_EFFICIENCY

# A pair is thin with fewer effective rows than this, and than this share of all the rows. The share
# leaves alone two complete yes/no columns with 10% of events, which keep 0.12 of their rows.
_ENOUGH_ROWS = 100
_SHARE_OF_ROWS = 0.1
_BLOCK = 512
# Values in a block of rows.
_UNPACKED = 2**21
# Values that stay in the second-level cache while their rows are turned into columns.
_CACHED = 2**16


def _blocks(columns: ColumnSet) -> Iterator[tuple[slice, Span, np.ndarray]]:
    """Some columns, some rows and their values by column, in the order that memory has them."""
    source = columns.source
    if columns.is_sparse or source.shape[1] != columns.count or source.flags.f_contiguous:
        for span in columns.blocks():
            yield slice(*span), (0, columns.n_rows), columns.block(span)
    else:
        for rows in spans(columns.n_rows, 8 * max(_CACHED // (8 * columns.count), 8)):
            yield slice(None), rows, source[slice(*rows)].T


@dataclass(frozen=True)
class PairEvidence:
    """A pair's effective rows are the rows it shares, times the efficiency of both columns."""

    weights: np.ndarray
    counts: np.ndarray
    # [column]: the share of the latent variance that its levels keep; 1 where ties are not undone.
    efficiency: np.ndarray
    # [column, row / 8]: a bit for each value that is present; None without gaps.
    present: np.ndarray | None
    observed: np.ndarray  # [column]: its weight; 0 for a constant column
    # Whether the model for gaps has made up for the rows that pairs lack.
    is_planned: bool = False

    @classmethod
    def of(cls, columns: ColumnSet, efficiency: np.ndarray) -> "PairEvidence":
        weights = columns.weights.values
        present = None
        observed = np.full(columns.count, weights.sum())
        if not columns.complete:
            present = np.empty((columns.count, -(-columns.n_rows // 8)), np.uint8)
            observed[:] = 0
            for part, (top, bottom), values in _blocks(columns):
                mask = np.ascontiguousarray(values == values)
                present[part, top // 8 : -(-bottom // 8)] = np.packbits(mask, axis=1)
                observed[part] += np.einsum("jr,r->j", mask, weights[top:bottom])
        return cls(
            weights, columns.weights.counts, efficiency, present, observed * ~columns.is_constant
        )

    @property
    def effective_rows(self) -> float:
        return Weights(self.weights, self.counts).effective_rows

    def threshold(self) -> float:
        return min(_ENOUGH_ROWS, _SHARE_OF_ROWS * float(self.weights.sum()))

    @lazy
    def _words(self) -> np.ndarray:
        """`present` as [panel, word, lane]."""
        assert self.present is not None
        spare = [(0, padded(size) - size) for size in self.present.shape]
        words = np.pad(self.present, spare).view(np.uint64)
        return words.reshape(-1, WIDTH, words.shape[1]).transpose(0, 2, 1).copy()

    def _shared(self, which: np.ndarray) -> np.ndarray:
        if self.present is None or self.is_planned:
            return np.full((which.size, self.observed.size), self.weights.sum())
        if (self.weights == self.weights[0]).all():
            counts = np.empty((which.size, padded(len(self.present))))
            count_common_bits(self._words, which, counts)
            return self.weights[0] * counts[:, : len(self.present)]
        # Every block of rows serves all the columns, so that each is unpacked once.
        shared = np.zeros((which.size, len(self.present)))
        for start, stop in spans(self.present.shape[1], _UNPACKED // (8 * len(self.present))):
            weights = self.weights[8 * start : 8 * stop]
            mask = np.unpackbits(self.present[:, start:stop], axis=1, count=weights.size).astype(
                float
            )
            shared += (mask[which] * weights) @ mask.T
        return shared

    def discounts(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Columns that may have thin pairs, and each pair's effective rows over the threshold."""
        threshold = self.threshold()
        varies = self.observed > 0
        if not varies.any():
            return
        fewest = self.observed + self.observed[varies].min() - self.weights.sum()
        at_risk = np.flatnonzero(
            varies & (fewest * self.efficiency * self.efficiency[varies].min() < threshold)
        )
        for start, stop in spans(at_risk.size, _BLOCK):
            which = at_risk[start:stop]
            yield which, self.discounts_of(which)

    def discounts_of(self, which: np.ndarray) -> np.ndarray:
        effective = self._shared(which) * np.outer(self.efficiency[which], self.efficiency)
        return np.minimum(effective / self.threshold(), 1.0)


def shrink_thin_pairs(
    matrix: np.ndarray, support: PairEvidence, in_place: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Scale each thin pair by its discount. Returns the matrix, and each column's thin pairs."""
    counts = np.zeros(len(matrix), int)
    for which, discounts in support.discounts():
        rows = matrix[which]
        # The diagonal stays, and so do duplicates, lest both of them be picked.
        alike = np.isclose(
            support.efficiency[which, None], support.efficiency, rtol=SAME_EFFICIENCY, atol=0
        )
        alike &= support.observed[which, None] == support.observed
        thin = (discounts < 1) & (rows != 0) & ~(alike & (np.abs(rows) == 1))
        if thin.any():
            if not in_place:
                matrix = np.array(matrix)
                in_place = True
            # Both columns of a thin pair are at risk, so its mirror image has a turn too.
            matrix[which] = np.where(thin, rows * discounts, rows)
            counts[which] = thin.sum(axis=1)
    return matrix, counts
