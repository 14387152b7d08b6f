"""The rows that a method was given, with their weights and gaps, and their covariance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._data.columns import read_columns
from .._data.table import Table, default_names
from .._data.weights import Weights
from .._gaps.completion import Completed, expected_gram, posterior_of
from .._gaps.factors import Factors, fit_factors
from .._gaps.steps import Loadings
from .._lazy import lazy
from .._linalg.gram import require_square
from .._runtime.parallel import Runner
from .._scoring.neighbours import in_blocks
from .._selection.shuffling import spelled_rows
from ._covariance import BlockCovariance, CovarianceMatrix, Sample, as_dense, slices

FOLDS = 5


@dataclass(frozen=True)
class Centre:
    """What turns new values of one block into centred ones."""

    means: np.ndarray
    # If the fit had gaps: the block's part of the model for them.
    model: Loadings | None = None

    def times(self, values: Any, coefficients: np.ndarray) -> np.ndarray:
        """[row, component]. A gap is predicted from the rest of its row, if there is a model."""
        if sparse.issparse(values):
            return values @ coefficients - self.means @ coefficients
        if self.model and np.isnan(values).any():
            rows = posterior_of(values.T, self.model, np.ones(len(values)), Runner())
            values = Completed.of(values.T, self.model, rows).filled.T
        return (values - self.means) @ coefficients


@dataclass(frozen=True)
class Rows:
    # For each block, [row, column]: numbers with NaN in a gap, or the sparse values of a basis.
    parts: list[Any]
    weights: Weights
    # A number for each row, if rows belong together.
    groups: np.ndarray | None = None
    # Whether the dense parts are known to have no gaps, and means of 0.
    is_centred: bool = False

    @property
    def count(self) -> int:
        return self.weights.values.size

    @property
    def sizes(self) -> list[int]:
        return [part.shape[1] for part in self.parts]

    def with_parts(self, parts: list[Any]) -> "Rows":
        return replace(self, parts=parts, is_centred=False)

    def take(self, rows: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[rows]
        return Rows([part[rows] for part in self.parts], self.weights.take(rows), groups)

    @lazy
    def has_gaps(self) -> bool:
        dense = (part for part in self.parts if not (self.is_centred or sparse.issparse(part)))
        return any(np.isnan(part).any() for part in dense)

    @lazy
    def _model(self) -> tuple[Factors, Completed]:
        values = np.hstack([*map(as_dense, self.parts)]).T.copy()
        factors = fit_factors(values, self.weights, Runner.of({}))
        return factors, Completed.of(values, factors.loadings, factors.rows)

    @lazy
    def filled(self) -> list[Any]:
        """The parts, with each gap at what the model expects."""
        if not self.has_gaps:
            return self.parts
        return [self._model[1].filled[cut].T for cut in slices(self.sizes)]

    @lazy
    def centres(self) -> list[Centre]:
        shares = self.weights.shares
        found = []
        for part, cut in zip(self.filled, slices(self.sizes), strict=True):
            is_known = self.is_centred and not sparse.issparse(part)
            means = np.zeros(part.shape[1]) if is_known else part.T @ shares
            if not (is_known or sparse.issparse(part)):
                means = np.where(np.ptp(part, axis=0) == 0, part[0], means)  # exact, for a constant
            model = self._model[1].part((cut.start, cut.stop)).loadings if self.has_gaps else None
            found.append(Centre(means, model))
        return found

    @property
    def _correction(self) -> float:
        """n / (n - 1), for the number of observations."""
        observations = self.weights.counts.sum()
        return observations / (observations - 1)

    @lazy
    def sample(self) -> Sample:
        """Of the `filled` parts."""
        parts = [
            part if self.is_centred or sparse.issparse(part) else part - centre.means
            for part, centre in zip(self.filled, self.centres, strict=True)
        ]
        if self.weights.are_ones:
            return Sample(parts)
        return Sample(parts, np.sqrt(self.weights.shares * self._correction * (self.count - 1)))

    @lazy
    def covariance(self) -> BlockCovariance:
        """With gaps it is the expected one. A wide table goes without what their variance adds."""
        if not self.has_gaps or sum(self.sizes) > self.count:
            return self.sample
        require_square(sum(self.sizes), 4)
        factors, completed = self._model
        means = np.concatenate([centre.means for centre in self.centres])
        centred = replace(completed, filled=completed.filled - means[:, None])
        matrix = expected_gram(centred, factors.rows, self.weights.shares) * self._correction
        return CovarianceMatrix(matrix, self.sizes)


@dataclass(frozen=True)
class Units:
    """The rows as they are shuffled and held out: each copy apart, and alike rows together."""

    given: Rows
    # The recorded values of each block, in which neighbours may be found alike.
    recorded: list[np.ndarray]
    blocks: bool | None

    @lazy
    def _grouping(self) -> tuple[np.ndarray | None, int | None]:
        if self.given.groups is not None or self.blocks is False:
            return self.given.groups, None
        values = np.hstack(self.recorded, dtype=float)
        # A last column of zeros keeps a symmetric table from being taken for a matrix.
        values = np.pad(values, [(0, 0), (0, 1)])
        columns = read_columns(Table(values, default_names(values.shape[1])))
        columns = in_blocks(columns, self.blocks, FOLDS)
        return columns.groups, columns.block_rows

    @property
    def block_rows(self) -> int | None:
        return self._grouping[1]

    @lazy
    def rows(self) -> Rows:
        groups = self._grouping[0]
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1] if np.ptp(groups) else None
        rows = replace(self.given, groups=groups)
        if not rows.weights.has_counts:
            return rows
        copies, weights = spelled_rows(rows.weights)
        return replace(rows.take(copies), weights=weights)

    @lazy
    def drawn_share(self) -> float:
        """Of the independent observations. Huge counts are spelled out only in part."""
        if self.rows.groups is not None:
            return 1.0
        return float(self.rows.count / self.given.weights.counts.sum())
