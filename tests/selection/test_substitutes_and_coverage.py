"""What a Selection can say about itself."""

import numpy as np
import pytest
from hypothesis import given

import fastpva

from .. import naive
from ..helpers import assert_close, factor_data, mixed_data, random_covariance, seeds


@given(seeds)
def test_bound_coefficients_coverage_and_substitutes(seed):
    matrix = random_covariance(seed, 12)
    selection = fastpva.select_matrix(matrix, 4, exclude=[0])
    picks = selection.indices.tolist()
    spectrum = np.linalg.eigvalsh(matrix)[::-1]
    assert_close(selection.pca_bound(), np.cumsum(spectrum)[:4] / spectrum.sum(), 1e-12)
    expected = np.linalg.solve(matrix[np.ix_(picks, picks)], matrix[picks])
    assert_close(selection.coefficients(), expected, 1e-10)

    def left(subset):
        return naive.conditional_covariance(matrix, subset).diagonal() / matrix.diagonal()

    coverage, dropped = selection.coverage(), sorted(set(range(12)) - set(picks))
    alone = np.array([left(set(picks) - {j}) - left(picks) for j in picks])[:, dropped]
    assert coverage.indices.tolist() == dropped
    assert_close(coverage.explained, 1 - left(picks)[dropped], 1e-10)
    assert_close(coverage.contribution, alone, 1e-9)
    assert [by[0] for by in coverage.mainly_by] == [
        selection.names[k] for k in alone.argmax(axis=0)
    ]

    substitutes = selection.substitutes(2)
    for k, pick in enumerate(picks):
        shares = {j: naive.share(matrix, set(picks) - {pick} | {j}) for j in dropped[1:]}
        best = sorted(shares, key=shares.get, reverse=True)[:2]
        assert substitutes.indices[2 * k : 2 * k + 2].tolist() == best
        losses = [selection.explained[-1] - shares[j] for j in best]
        assert_close(substitutes.loss[2 * k : 2 * k + 2], losses, 1e-9)


def test_the_bound_for_a_large_weighted_problem():
    rng = np.random.default_rng(0)
    data, importance = factor_data(rng, 60, 2100, 5), rng.uniform(0, 2, 2100)
    selection = fastpva.select_matrix(
        np.corrcoef(data.T), 8, importance=importance, assume_psd=True
    )
    singular = np.linalg.svd((data - data.mean(axis=0)) * np.sqrt(importance), compute_uv=False)
    assert_close(selection.pca_bound(), np.cumsum(singular**2)[:8] / (singular**2).sum(), 1e-8)


def test_details_survive_working_in_place():
    matrix = random_covariance(0, 280)
    expected = fastpva.select_matrix(matrix, 270).pca_bound()
    assert_close(fastpva.select_matrix(matrix, 270, overwrite=True).pca_bound(), expected, 1e-12)


def test_a_duplicate_is_a_free_substitute_within_its_subscale():
    data = mixed_data(0, 100, 6)[:, [0, 1, 2, 0, 3, 4, 5]]
    limits = {"subscales": list("aaaabbb"), "min_per_subscale": 1}
    substitutes = fastpva.select(data, 2, method="pearson", include=0, **limits).substitutes(9)
    assert (substitutes.picks[0], substitutes.names[0]) == ("x0", "x3")
    assert_close(substitutes.loss[0], 0, 1e-9)
    assert [j < 4 for j in substitutes.indices] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("n", "p", "q"),
    [(80, 400, 20), (64, 3000, 20), (105, 102, 10), (2000, 25, 10), (20, 30, 8), (300, 900, 100)],
)
def test_the_noise_share_is_what_noise_scores(n, p, q):
    rng = np.random.default_rng(0)
    samples = rng.standard_normal((3 + 30_000 // (n * p), n, p))
    results = [fastpva.select(data, q, method="pearson") for data in samples]
    assert_close(results[0].noise_share, np.mean([r.explained[-1] for r in results]), 0.012)
    assert f"shuffled, as many picks explain {results[0].noise_share:.1%}" in str(results[0])


@pytest.mark.parametrize(
    "options",
    [{"importance": {"x3": 20}}, {"weights": np.random.default_rng(1).lognormal(0, 1.5, 1000)}],
)
def test_the_noise_share_allows_for_importance_and_weights(options):
    samples = np.random.default_rng(0).standard_normal((10, 1000, 20))
    results = [fastpva.select(data, 2, **options) for data in samples]
    assert_close(results[0].noise_share, np.mean([r.explained[-1] for r in results]), 0.012)
