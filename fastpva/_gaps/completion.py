"""Columns as the model completes them, and their expected products.

The expected product of two cells is that of their expected values, unless both are gaps. Then
L[j] C L[k]' is added, and for a column with itself its unique variance too.
"""

from dataclasses import dataclass

import numpy as np

from .._kernels.compiling.lanes import WIDE
from .._kernels.gaps.products import add_shared_uncertainty
from .._linalg.products import ONE_THREAD, inner_products, product
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from . import packed
from .factors import Factors
from .packed import Observed
from .steps import Loadings, Posterior, Standardised, posterior, regressed

# Rows whose covariances are written out at a time.
_ROWS = 512


@dataclass(frozen=True)
class Completed:
    filled: np.ndarray  # [column, row], with each gap at its expected value
    is_gap: np.ndarray
    # On the columns' own scale.
    loadings: Loadings

    @classmethod
    def of(cls, scores: np.ndarray, loadings: Loadings, rows: Posterior) -> "Completed":
        is_gap = np.isnan(scores)
        filled = inner_products(loadings.values, rows.means)
        np.copyto(filled, scores, where=~is_gap)
        return cls(filled, is_gap, loadings)

    def part(self, span: Span) -> "Completed":
        columns = slice(*span)
        loadings = Loadings(self.loadings.values[columns], self.loadings.uniques[columns])
        return Completed(self.filled[columns], self.is_gap[columns], loadings)

    def unique_squares(self, shares: np.ndarray) -> np.ndarray:
        """What the unique variances add to each column's expected sum of squares."""
        return self.loadings.uniques * np.einsum("jr,r->j", self.is_gap, shares)


def loadings_of(scores: np.ndarray, factors: Factors, runner: Runner = ONE_THREAD) -> Loadings:
    """Of any columns in the model's rows, whether or not they had a part in its fit."""
    columns = Standardised.of(scores, factors.rows.weights, runner)
    found = Loadings(np.empty(0), np.full(len(scores), factors.prior.typical_unique))
    # The first round finds the unique variances, which the loadings' prior is measured in.
    for _ in range(2):
        found = regressed(columns, factors.rows, factors.prior, found.uniques)[0]
    return columns.on_own_scale(found)


def posterior_of(
    scores: np.ndarray, loadings: Loadings, weights: np.ndarray, runner: Runner
) -> Posterior:
    """Of other rows. A column with no unique variance was constant, and tells nothing."""
    is_gap = np.isnan(scores) | (loadings.uniques == 0)[:, None]
    centres = loadings.values[:, :1]
    deviations = np.sqrt(np.where(loadings.uniques > 0, loadings.uniques, np.inf))[:, None]
    standard = np.where(is_gap, 0, scores - centres) / deviations
    slopes = np.pad(loadings.values[:, 1:] / deviations, [(0, 0), (1, 0)])
    observed = Observed(is_gap.T, runner)
    return posterior(standard, observed, Loadings(slopes, np.ones(len(scores))), weights, runner)


class ExpectedProducts:
    """Of a few columns with any others, summed with these `shares` of the rows."""

    def __init__(self, own: Completed, rows: Posterior, shares: np.ndarray) -> None:
        self.own = own
        self.shares = shares
        lacking = own.is_gap & (shares > 0)
        self._starts = np.concatenate([[0], lacking.sum(axis=1).cumsum()])
        owners, self._rows = (x.copy() for x in np.nonzero(lacking))
        require_memory(8 * owners.size * (rows.size + 4), "the products of the gaps")
        # For each gap of column k in row r, share[r] * C[r] L[k]. The constant has no variance.
        self._spreads = np.empty((owners.size, rows.size - 1))
        by_row = np.argsort(self._rows, kind="stable")
        gappy, firsts = np.unique(self._rows[by_row], return_index=True)
        firsts = np.append(firsts, by_row.size)
        for start, stop in spans(gappy.size if rows.size > 1 else 0, _ROWS):
            part = gappy[start:stop]
            covariances = rows.covariances(part)[:, 1:] * shares[part, None, None]
            spreads = inner_products(covariances.reshape(-1, rows.size), own.loadings.values)
            entries = by_row[firsts[start] : firsts[stop]]
            places = np.searchsorted(part, self._rows[entries])
            spreads = spreads.reshape(part.size, rows.size - 1, -1)
            self._spreads[entries] = spreads[places, :, owners[entries]]

    def with_others(self, others: Completed) -> np.ndarray:
        """[other, own]. If one of the others is an own column, its unique part is lacking."""
        out = inner_products(others.filled, self.own.filled, weights=self.shares)
        gappy = np.flatnonzero(others.is_gap.any(axis=1))
        for start, stop in spans(gappy.size if self._spreads.size else 0, WIDE):
            # The last column fills the spare lanes.
            lanes = gappy[np.minimum(np.arange(start, start + WIDE), stop - 1)]
            loadings = others.loadings.values[lanes, 1:].T.copy()
            is_gap = others.is_gap[lanes].T.astype(float, order="C")
            found = np.zeros((out.shape[1], WIDE))
            add_shared_uncertainty(self._starts, self._rows, self._spreads, loadings, is_gap, found)
            out[gappy[start:stop]] += found.T[: stop - start]
        return out

    def among_own(self) -> np.ndarray:
        found = self.with_others(self.own)
        return (found + found.T) / 2 + np.diag(self.own.unique_squares(self.shares))


def expected_gram(columns: Completed, rows: Posterior, shares: np.ndarray) -> np.ndarray:
    """Of all the columns with each other."""
    parts = (columns.part(span) for span in spans(len(columns.filled), 2 * WIDE))
    found = np.hstack([ExpectedProducts(part, rows, shares).with_others(columns) for part in parts])
    return (found + found.T) / 2 + np.diag(columns.unique_squares(shares))


def uncertainty_of_sums(
    columns: Completed, rows: Posterior, amounts: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """What the gaps add to the expected products of some sums, `amounts` @ the columns."""
    out = inner_products(amounts, amounts, weights=columns.unique_squares(shares))
    gappy = np.flatnonzero(columns.is_gap.any(axis=0) & (shares > 0))
    members = [np.flatnonzero(each) for each in amounts]
    for start, stop in spans(gappy.size, _ROWS):
        part = gappy[start:stop]
        is_gap = columns.is_gap[:, part]
        # [row, sum, factor]: the loadings of the part of each sum that a row lacks.
        lacking = np.stack(
            [
                product(is_gap[own].T * each[own], columns.loadings.values[own])
                for each, own in zip(amounts, members, strict=True)
            ],
            axis=1,
        )
        spreads = lacking @ rows.covariances(part) * shares[part, None, None]
        out += np.einsum("rak,rbk->ab", spreads, lacking, optimize=True)
    return out


def expected_squares(columns: Completed, rows: Posterior) -> np.ndarray:
    """Each column's mean square, with the rows weighted as they are in `rows`."""
    shares = rows.weights / rows.weights.sum()
    out = np.einsum("jr,jr,r->j", columns.filled, columns.filled, shares)
    out += columns.unique_squares(shares)
    # In a gap, the square of L . f takes the place of the square of L . m.
    loadings = columns.loadings.values
    means = inner_products(loadings, rows.means)
    out -= np.einsum("jr,jr,r->j", means * columns.is_gap, means, shares)

    def add(part: slice, sums: np.ndarray) -> None:
        forms = packed.quadratic_forms(loadings[part])
        out[part] += np.einsum("ja,ja->j", forms, rows.whole - sums) / rows.weights.sum()

    Observed(columns.is_gap, ONE_THREAD).map_sums(rows.moments, rows.whole, add, ONE_THREAD)
    return out
