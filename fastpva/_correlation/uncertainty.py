"""What the rows behind a correlation matrix say of its thresholds, errors and their covariance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.columns import ColumnSet
from .._lazy import lazy
from .._linalg.dense import PRECISION
from .._linalg.products import inner_products, mirror, product, symmetric_product
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .._scoring.coding import code_block
from .estimators import Estimator, Settings
from .influence.base import SECONDS_PER_VALUE, Influences
from .influence.normal import density, quantile

# Influences that are held at once for a product with vectors.
_HELD_VALUES = 2**22
_TOO_LARGE = "Ask for a block with rows= and columns=, or use covariance_times."


@dataclass(frozen=True)
class Cuts:
    """The thresholds of the ordinal columns, one after the other."""

    columns: np.ndarray
    # The highest value below each, and the share of the observed weight up to it.
    values: np.ndarray
    shares: np.ndarray

    @lazy
    def quantiles(self) -> np.ndarray:
        return quantile(self.shares)


@dataclass(frozen=True)
class Uncertainty:
    """An estimate is numbered as a threshold is in `cuts`, or after those as a pair is in order."""

    columns: ColumnSet
    method: Estimator
    settings: Settings
    threads: int
    is_ordinal: np.ndarray
    matrix: np.ndarray
    # The places in the matrix of the flagged pairs, and a mask of any that are from the model.
    flagged: np.ndarray
    modelled: np.ndarray | None

    @property
    def _runner(self) -> Runner:
        return Runner(self.threads)

    def _prepared(self, runner: Runner) -> Influences:
        if self.method.influences is None:
            raise ValueError(f"the {self.method.name} method has no standard errors")
        require_memory(60 * self.columns.n_rows * self.columns.count, "finding standard errors")
        return self.method.influences(self.settings, self.columns.varying(), runner)

    @lazy
    def _influences(self) -> Influences:
        return self._prepared(self._runner)

    @lazy
    def cuts(self) -> Cuts:
        weights = self.columns.weights.values
        parts = [(np.empty(0, int), np.empty(0), np.empty(0))]
        for j in np.flatnonzero(self.is_ordinal):
            values = self.columns.values_of(np.array([j]))
            [codes] = code_block(values).codes
            cumulative = np.bincount(codes, weights)[1:].cumsum()
            levels = np.unique(values[0, codes > 0])[:-1]
            parts.append((np.full(levels.size, j), levels, cumulative[:-1] / cumulative[-1]))
        return Cuts(*map(np.concatenate, zip(*parts, strict=True)))

    def shared(self, weights: np.ndarray) -> np.ndarray:
        """The sum of these over the rows that each pair shares, shaped like the matrix."""
        columns = self.columns
        require_memory(16 * self.matrix.size + 9 * columns.n_rows * columns.count, "counting rows")
        if columns.complete:
            return np.full(self.matrix.shape, weights.sum())
        seen = np.vstack([~np.isnan(columns.block(span)) for span in columns.blocks()]) * 1.0
        split = self.settings.split
        return inner_products(seen[: split or None], seen[split:], self._runner, weights)

    def _usable(self) -> np.ndarray:
        """The matrix, with NaN where a pair has no influences."""
        require_memory(8 * self.matrix.size + self.matrix.nbytes, "the standard errors")
        values = np.array(self.matrix, float, order="C")
        values[np.abs(values) > 1 - PRECISION[self.matrix.dtype]] = np.nan
        values[self.flagged[:, 0], self.flagged[:, 1]] = np.nan
        if self.modelled is not None:
            values[self.modelled] = np.nan
        return values

    def standard_errors(self, runner: Runner | None = None) -> np.ndarray:
        errors = self._usable()
        split = self.settings.split
        if self.columns.varying().count:
            self._prepared(runner or self._runner).fill_errors(errors, self.settings.layout)
        if not split:
            mirror(errors)
            np.fill_diagonal(errors, np.nan)
        return errors

    @lazy
    def pairs(self) -> tuple[np.ndarray, ...]:
        """Their rows and columns in the matrix."""
        require_memory(24 * self.matrix.size, "listing the pairs")
        if self.settings.split:
            return np.divmod(np.arange(self.matrix.size), self.matrix.shape[1])
        return np.triu_indices(len(self.matrix), 1)

    @lazy
    def _estimates(self) -> np.ndarray:
        return self._usable()[self.pairs]

    def numbers(self, thresholds: bool) -> np.ndarray:
        count = self.cuts.columns.size
        return np.arange(0 if thresholds else count, count + self.pairs[0].size)

    def _is_known(self, numbers: np.ndarray) -> np.ndarray:
        return np.r_[np.ones(self.cuts.columns.size, bool), np.abs(self._estimates) < 1][numbers]

    def _of_thresholds(self, which: np.ndarray) -> np.ndarray:
        """(1[x <= t] - F) / (the observed weight * the normal density at the threshold)"""
        cuts = self.cuts
        values = self.columns.values_of(cuts.columns[which])
        is_seen = ~np.isnan(values)
        masses = np.einsum("kr,r->k", is_seen, self.columns.weights.values)
        heights = density(cuts.quantiles[which])
        scales = np.sqrt(masses / (masses - 1)) / (masses * heights)
        is_below = values <= cuts.values[which, None]
        return (is_below - cuts.shares[which, None]) * is_seen * scales[:, None]

    def _of_pairs(self, which: np.ndarray, places: np.ndarray) -> np.ndarray:
        rows, columns = (each[which] for each in self.pairs)
        first, second = places[rows], places[columns + self.settings.split]
        return self._influences.of_pairs(first, second, self._estimates[which])

    def _of_rows(self, numbers: np.ndarray) -> np.ndarray:
        """[estimate, row] of influences times the roots of what their squares count for."""
        count = self.cuts.columns.size
        out = np.zeros((numbers.size, self.columns.n_rows))
        known = np.flatnonzero(self._is_known(numbers))
        if not known.size:
            return out
        influences = self._influences
        roots = np.sqrt(influences.squares)
        places = np.zeros(self.columns.count, int)
        places[influences.positions] = np.arange(influences.positions.size)

        def fill(span: Span) -> None:
            own = known[slice(*span)]
            if (cuts := own[numbers[own] < count]).size:
                out[cuts] = self._of_thresholds(numbers[cuts]) * roots
            if (pairs := own[numbers[own] >= count]).size:
                out[pairs] = self._of_pairs(numbers[pairs] - count, places) * roots

        self._runner.map(fill, influences.tasks(known.size), SECONDS_PER_VALUE * out.size)
        return out

    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        needed = 8 * (rows.size * columns.size + (rows.size + columns.size) * self.columns.n_rows)
        require_memory(needed, f"a covariance of {rows.size:,} by {columns.size:,}", _TOO_LARGE)
        left = self._of_rows(rows)
        if np.array_equal(rows, columns):
            out = symmetric_product(left, np.ones(left.shape[1]), np.dtype(float), self._runner)
        else:
            out = inner_products(left, self._of_rows(columns), self._runner)
        out[~self._is_known(rows)] = out[:, ~self._is_known(columns)] = np.nan
        return out

    def times(self, numbers: np.ndarray, vectors: Any) -> np.ndarray:
        """The covariance times [estimate, vector], by two passes over the influences."""
        parts = [slice(*x) for x in spans(numbers.size, _HELD_VALUES // self.columns.n_rows)]
        of_rows = sum(product(self._of_rows(numbers[x]).T, vectors[x]) for x in parts)
        out = np.vstack([product(self._of_rows(numbers[x]), np.asarray(of_rows)) for x in parts])
        is_unknown = ~self._is_known(numbers)
        out[is_unknown] = out[:, vectors[is_unknown].any(axis=0)] = np.nan
        return out
