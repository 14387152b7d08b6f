"""Each way of counting and solving, against references that take none of them."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import fastpva

from .. import naive
from ..helpers import assert_close, cut, rows_of

pytestmark = pytest.mark.kernels


def equally_correlated(rng, n, p, rho):
    rows = np.sqrt(rho) * rng.standard_normal((n, 1)) + np.sqrt(1 - rho) * rng.standard_normal(
        (n, p)
    )
    return rows * rng.choice([-1, 1], p)


@pytest.mark.parametrize("levels", [2, 5, 11, 40])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_polychoric_tables_of_many_columns(levels, gaps):
    rng = np.random.default_rng(levels)
    latent = equally_correlated(rng, 900, 75, 0.5)
    latent[:, ::4] += 3 * latent[:, :1]
    data = np.column_stack(
        [cut(rng, z, rng.integers(levels // 2 + 1, levels + 1)) for z in latent.T]
    )
    data[:, 1:][rng.random((900, 74)) < gaps] = np.nan
    whole = fastpva.correlation(data, "polychoric", ordinal=True)
    # Counts of 2 leave all but the boundary's estimates as they are, and are added up row by row.
    doubled = fastpva.correlation(data, "polychoric", ordinal=True, counts=np.full(900, 2))
    inside = np.ones((75, 75), bool)
    for i, j in (pair.positions for pair in whole.flagged):
        inside[i, j] = inside[j, i] = False
    assert inside.mean() > 0.9
    assert_close(whole.matrix[inside], doubled.matrix[inside], 1e-9)
    for i, j in np.argwhere(np.triu(inside, 1))[::700] if levels < 40 else ():
        assert_close(whole.matrix[i, j], naive.polychoric(data[:, i], data[:, j]), 1e-6)


@pytest.mark.parametrize("rho", [0.05, -0.4, 0.79, -0.81, 0.95, -0.995])
def test_polychoric_recovers_an_exact_table(rho):
    h, k = np.array([-9, -2.2, -0.7, -0.65, 0.4, 1.9, 9]), np.array([-9, -1.2, 0.0, 0.7, 2.4, 9])
    corners = np.array([[naive.bvn_cdf(a, b, rho) for b in k] for a in h])
    table = 1e6 * np.maximum(np.diff(np.diff(corners, axis=0), axis=1), 0)
    assert_close(fastpva.polychoric_from_table(table), rho, 1e-10)


@pytest.mark.parametrize("rho", [0.955, 0.98, 0.993])
def test_latent_batches_of_high_correlations(rho):
    rng = np.random.default_rng(0)
    data = np.column_stack(
        [cut(rng, z, 3 + j % 5) for j, z in enumerate(equally_correlated(rng, 3000, 13, rho).T)]
    )
    result = fastpva.correlation(data)
    flagged = {pair.positions for pair in result.flagged}
    pairs = [(i, j) for i in range(3) for j in range(10, 13) if (i, j) not in flagged]
    assert len(pairs) > 4
    for i, j in pairs:
        assert_close(result.matrix[i, j], naive.latent(data[:, i], data[:, j]), 1e-8)


@pytest.mark.parametrize("gaps", ["blank row", 0.05, 0.7])
@pytest.mark.parametrize("weighted", [False, True])
def test_rare_pairs_on_the_boundary_come_from_their_shared_rows(gaps, weighted):
    rng = np.random.default_rng(1)
    latent = equally_correlated(rng, 1200, 12, 0.3)
    data = np.where(latent > 2.2, np.ceil(2 * latent), 0)
    data[:, 1], data[:, 2], data[:, 3] = -data[:, 0], data[:, 2] > 0, latent[:, 3] > 0
    data[0 if gaps == "blank row" else rng.random(data.shape) < gaps] = np.nan
    counts = rng.integers(1, 4, 1200) if weighted else np.ones(1200)
    result = fastpva.correlation(data, counts=counts)
    flagged = {pair.positions: pair.reason for pair in result.flagged}
    checked = 0
    for i, j in zip(*np.triu_indices(12, 1), strict=True):
        shared = ~np.isnan(data[:, i] + data[:, j])
        alone = fastpva.correlation(data[shared][:, [i, j]], counts=counts[shared])
        if alone.constant:
            assert np.isnan(result.matrix[i, j])
        elif alone.flagged:
            assert flagged[i, j] == alone.flagged[0].reason
            assert_close(result.matrix[i, j], alone.matrix[0, 1], 1e-8)
            checked += 1
        else:
            assert (i, j) not in flagged
    assert checked >= 5


@pytest.mark.parametrize("flip", [1, -1])
def test_stray_counts_in_tiny_cells(flip):
    table = np.diag([4000, 9000, 9000, 4000]) + 300 * (np.eye(4, k=1) + np.eye(4, k=-1)).astype(int)
    table[0, 3] = table[3, 1] = 1
    table = table[::flip]
    h, k = (
        special.ndtri(np.r_[0, margin.cumsum()] / table.sum())
        for margin in (table.sum(axis=1), table.sum(axis=0))
    )

    def slope(rho):
        """Of the log likelihood, with each cell integrated directly."""
        spread, total = np.sqrt(1 - rho**2), 0
        for a, b in np.argwhere(table):

            def strip(x, b=b):
                ends = (k[b : b + 2] - rho * x) / spread
                return stats.norm.pdf(x) * abs(
                    np.diff(special.ndtr(ends * -np.sign(ends.sum())))[0]
                )

            sides = np.clip(h[a : a + 2], -9, 9)
            probability = integrate.quad(strip, *sides, epsabs=0, epsrel=1e-11)[0]
            x, y = sides[:, None], np.clip(k[b : b + 2], -40, 40)
            density = stats.norm.pdf(x) * stats.norm.pdf(y, rho * x, spread)
            total += table[a, b] * np.diff(np.diff(density, axis=0)).item() / probability
        return total

    estimate = fastpva.polychoric_from_table(table)
    assert abs(estimate) > 0.98
    assert slope(estimate - 1e-9) > 0 > slope(estimate + 1e-9)


@pytest.mark.parametrize("width", [8, 19, 40])
def test_weighted_tables_ignore_wider_columns_outside_the_tile(width):
    rng = np.random.default_rng(0)
    latent = equally_correlated(rng, 2000, 8 + width, 0.4)
    data = np.column_stack([cut(rng, z, 9 if j < 8 else 3) for j, z in enumerate(latent.T)])
    data, counts = np.tile(data, (1, 3)), rng.integers(1, 3, 2000)
    expected = fastpva.correlation(np.repeat(data, counts, axis=0), "polychoric").matrix
    assert_close(fastpva.correlation(data, "polychoric", counts=counts).matrix, expected, 1e-9)


def test_a_boundary_table_with_gaps_peaks_before_its_likelihood_levels_off():
    table, x_alone, y_alone = [[20, 0], [6, 4]], [100, 0], [0, 30]
    gap = np.full(1, np.nan)
    data = np.vstack([
        rows_of(table),
        np.repeat([[0, *gap], [1, *gap], [*gap, 0], [*gap, 1]], x_alone + y_alone, axis=0),
    ])  # fmt: skip
    estimate = fastpva.correlation(data, "polychoric", zero_cells="none").matrix[0, 1]
    assert_close(estimate, naive.polychoric(*data.T), 1e-6)
