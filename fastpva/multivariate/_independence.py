"""Comparisons with the null that blocks are independent, where B is bd(S) plus any penalty."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from scipy import sparse

from .._errors import counted, listed
from .._tolerances import DEVIATION_ROUNDING, ROW_TOLERANCE
from ._bands import Null
from ._covariance import BlockCovariance, Sample, slices
from ._solver import End, canonical_pairs, eigenpairs
from ._whitening import Penalty, whiten_block, whiten_rows


@dataclass(frozen=True)
class Independence:
    """Blocks with their whiteners, which shuffling rows does not change."""

    covariance: BlockCovariance
    roots: list[np.ndarray]
    # Each block's number of unpenalised directions.
    free: list[int]
    is_penalised: bool
    notes: list[str]
    # Whether a whitener resolves more than the covariance matrix holds.
    by_rows: bool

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
            for j, part in enumerate(covariance.parts):
                lost = blocks[j].redundant and blocks[j].free < covariance.n_rows - 1
                if lost and not isinstance(penalties[j], Penalty):
                    finer = whiten_rows(part, 0.0, ROW_TOLERANCE)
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
        return cls(covariance, [block.root for block in blocks], free, is_penalised, notes, by_rows)

    def spectrum(self, n_components: int | None, end: End) -> tuple[np.ndarray, np.ndarray, Null]:
        """The eigenvalues and vectors for A = S + penalty, and their null."""
        added = None
        if self.is_penalised:
            # The whitened penalty is what the whitened covariance lacks of the identity.
            rest = [
                np.eye(root.shape[1]) - root.T @ self.covariance.between(j, j) @ root
                for j, root in enumerate(self.roots)
            ]
            added = sparse.csr_array(sparse.block_diag(rest))
        fit = partial(eigenpairs, roots=self.roots, end=end, added=added, by_rows=self.by_rows)
        return *fit(self.covariance, n_components), self._null(fit)

    def _pairs(self, slope: float, sample: Sample, count: int) -> tuple[np.ndarray, object]:
        singular, parts = canonical_pairs(sample, count, self.roots, self.by_rows)
        return 1 + slope * singular, parts

    def pairs(self, count: int | None, slope: float) -> tuple[np.ndarray, list[np.ndarray], Null]:
        """`canonical_pairs`, and the null of the eigenvalues 1 + slope * singular value."""
        found = canonical_pairs(self.covariance, count, self.roots, self.by_rows)
        return *found, self._null(partial(self._pairs, slope))

    def _null(self, fit: Any) -> Null:
        return Null("permutation", partial(Sample.shuffled, cast(Sample, self.covariance)), fit)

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
                spread = self.covariance.scores(j, part).std(axis=0, ddof=1)
            else:
                spread = np.sqrt(np.abs((part * (self.covariance.between(j, j) @ part)).sum(0)))
            # A penalty keeps combinations that do not vary. Their scores are rounding alone.
            varies = spread > DEVIATION_ROUNDING * (deviations[cuts[j]] @ np.abs(part))
            spread = np.where(varies, spread, 1.0)
            correlations = correlations * varies / spread
            scaled.append(part / spread)
        return np.minimum(correlations, 1.0), scaled
