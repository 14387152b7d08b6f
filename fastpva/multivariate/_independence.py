"""Comparisons with the null that blocks are independent, where B is bd(S) plus any penalty."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._errors import counted, listed
from .._lazy import lazy
from .._linalg.eigen import Eigenpairs
from .._tolerances import DEVIATION_ROUNDING, ROW_TOLERANCE
from ._covariance import BlockCovariance, Sample, slices
from ._nulls import NEEDS_ROWS, Null, independent_blocks
from ._rows import Rows, Units
from ._solver import End, canonical_pairs, eigenpairs
from ._whitening import Penalty, whiten_block, whiten_rows


@dataclass(frozen=True)
class Independence:
    """Blocks with their whiteners."""

    covariance: BlockCovariance
    roots: list[np.ndarray]
    # Each block's number of unpenalised directions.
    free: list[int]
    is_penalised: bool
    notes: list[str]
    # Whether a whitener resolves more than the covariance matrix holds.
    by_rows: bool
    penalties: Sequence[Penalty | float]

    @classmethod
    def of(
        cls,
        covariance: BlockCovariance,
        labels: Sequence[Hashable],
        n_rows: int | None,
        penalties: Sequence[Penalty | float] | None = None,
    ) -> "Independence":
        penalties = penalties or [0.0] * len(labels)
        blocks = [whiten_block(covariance, j, penalty) for j, penalty in enumerate(penalties)]
        is_penalised = any(p.weights.any() if isinstance(p, Penalty) else p for p in penalties)
        by_rows = False
        if isinstance(covariance, Sample) and not is_penalised:
            # Squaring hides the faint directions of spectra, which can carry much correlation.
            for j in range(len(blocks)):
                lost = blocks[j].redundant and blocks[j].free < covariance.n_rows - 1
                if lost and not isinstance(penalties[j], Penalty):
                    finer = whiten_rows(covariance, j, 0.0, ROW_TOLERANCE)
                    if finer.free > blocks[j].free:
                        blocks[j] = finer
                        by_rows = True
        free = [block.free for block in blocks]
        notes = []
        if where := [labels[j] for j, block in enumerate(blocks) if block.redundant]:
            directions = counted(sum(block.redundant for block in blocks), "redundant direction")
            notes.append(f"Left out {directions} in {listed(where)}.")
        i, j = sorted(np.argsort(free)[-2:])
        if n_rows and free[i] + free[j] >= n_rows:
            notes.append(
                f"{labels[i]!r} and {labels[j]!r} have {free[i]} and {free[j]} unpenalised "
                f"dimensions in {n_rows} rows, so a correlation of 1 between them is automatic; "
                "use fewer columns or levels, or a penalised method."
            )
        roots = [block.root for block in blocks]
        return cls(covariance, roots, free, is_penalised, notes, by_rows, penalties)

    @lazy
    def _whitened_penalty(self) -> Any:
        """It is what the whitened covariance lacks of the identity."""
        if not self.is_penalised:
            return None
        rest = [
            np.eye(root.shape[1]) - root.T @ self.covariance.between(j, j) @ root
            for j, root in enumerate(self.roots)
        ]
        return sparse.csr_array(sparse.block_diag(rest))

    def spectrum(
        self, count: int | None, end: End, drawn: BlockCovariance | None = None
    ) -> Eigenpairs:
        """For A = S + penalty. A `drawn` covariance with the same blocks can stand for S."""
        added = self._whitened_penalty
        covariance = drawn or self.covariance
        return eigenpairs(covariance, count, self.roots, end, added, by_rows=self.by_rows)

    def pairs(
        self, count: int | None, drawn: BlockCovariance | None = None
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        return canonical_pairs(drawn or self.covariance, count, self.roots, self.by_rows)

    def _of_draw(self, rows: Rows) -> "Independence":
        """Shuffling leaves each block's own covariance as it was, unless rows count unequally."""
        if rows.weights.are_ones and rows.groups is None and not rows.has_gaps:
            return self
        return Independence.of(rows.covariance, range(len(self.roots)), None, self.penalties)

    def null_of_spectrum(self, units: Units | None, end: End) -> Null | str:
        def fit(rows: Rows, count: int) -> np.ndarray:
            return self._of_draw(rows).spectrum(count, end, rows.covariance)[0]

        return Null("permutation", units, independent_blocks, fit) if units else NEEDS_ROWS

    def null_of_pairs(self, units: Units | None, slope: float) -> Null | str:
        """Of the eigenvalues 1 + slope * singular value."""

        def fit(rows: Rows, count: int) -> np.ndarray:
            return 1 + slope * self._of_draw(rows).pairs(count, rows.covariance)[0]

        return Null("permutation", units, independent_blocks, fit) if units else NEEDS_ROWS

    def unit_variates(
        self, singular: np.ndarray, parts: list[np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The correlations of two blocks' scores, and coefficients that give them variance 1."""
        if not self.is_penalised:
            return singular, parts
        deviations = np.sqrt(self.covariance.diagonal())
        cuts = slices(self.covariance.sizes)
        correlations = singular
        scaled = []
        for j, part in enumerate(parts):
            if isinstance(self.covariance, Sample):
                scores = self.covariance.scores(j, part)
                spread = np.linalg.norm(scores, axis=0) / np.sqrt(len(scores) - 1)
            else:
                spread = np.sqrt(np.abs((part * (self.covariance.between(j, j) @ part)).sum(0)))
            # A penalty keeps combinations that do not vary. Their scores are rounding alone.
            varies = spread > DEVIATION_ROUNDING * (deviations[cuts[j]] @ np.abs(part))
            spread = np.where(varies, spread, 1.0)
            correlations = correlations * varies / spread
            scaled.append(part / spread)
        return np.minimum(correlations, 1.0), scaled
