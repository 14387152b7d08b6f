import numpy as np
import pytest

import fastpva
from fastpva._correlation.impute import impute
from fastpva._data.columns import read_columns
from fastpva._runtime.parallel import Runner

from ..helpers import assert_close, factor_data, mixed_data


def filled(data, seed=0):
    return impute(read_columns(data), seed, Runner()).source


def test_gaps_take_observed_values_and_nothing_else_changes():
    data = mixed_data(0, 80, 9, gaps=0.3)
    data[1:, 0] = np.nan  # a constant column
    data[2:, 2] = np.nan
    data[:2, 2] = 1, 2
    result, observed = filled(data), ~np.isnan(data)
    np.testing.assert_array_equal(result[observed], data[observed])
    assert all(set(result[:, j]) == set(data[observed[:, j], j]) for j in range(1, 9))
    np.testing.assert_array_equal(filled(data), result)
    assert not np.array_equal(filled(data, 1), result, equal_nan=True)


def test_recovers_a_correlation_that_selective_gaps_weaken():
    rng = np.random.default_rng(0)
    samples = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (20, 5000))
    samples[(np.abs(samples[..., 0]) > 0.7) & (rng.random((20, 5000)) < 0.85), 1] = np.nan
    assert fastpva.correlation(samples[0]).matrix[0, 1] < 0.5
    with pytest.warns(fastpva.FastPVAWarning, match="Imputed 2,.* values in 1 column"):
        found = [fastpva.correlation(data, missing="impute").matrix[0, 1] for data in samples]
    assert_close(np.mean(found), 0.6, 0.02)


def test_tied_donors_are_equally_likely():
    rng = np.random.default_rng(0)
    data = np.column_stack([rng.integers(2, size=4000), np.sort(rng.standard_normal(4000))])
    data[::2, 1] = np.nan
    imputed = filled(data)[::2, 1]
    assert len(set(imputed)) > 1000
    assert_close([imputed.mean(), imputed.std()], [0, 1], 0.08)


@pytest.mark.parametrize("p", [102, 300])
def test_keeps_the_size_of_correlations_when_p_nears_n(p):
    rng = np.random.default_rng(1)
    whole = np.digitize(factor_data(rng, 105, p, 4, noise=1.5), [-0.8, 0, 0.8]).astype(float)
    data = np.where(rng.random(whole.shape) < 0.15, np.nan, whole)
    upper = np.triu_indices(p, 1)
    before, after = np.corrcoef(whole.T)[upper], np.corrcoef(filled(data).T)[upper]
    assert 0.9 < after @ before / (before @ before) < 1.05


def test_compare_methods():
    data = mixed_data(0, 100, 20, gaps=0.1)
    with pytest.warns(fastpva.FastPVAWarning) as caught:
        comparison = fastpva.compare_methods(data, 5, missing="impute", seed=3, include=[7])
    assert len(caught) == 1
    assert str(caught[0].message).count("Imputed") == 1
    picks = [
        fastpva.select(data, 5, method=method, missing="impute", seed=3, include=[7]).names
        for method in comparison.methods
    ]
    assert [selection.names for selection in comparison.selections.values()] == picks
    assert comparison.overlap.tolist() == [[len({*a} & {*b}) for a in picks] for b in picks]
    assert set(comparison.common) == set.intersection(*map(set, picks))
    assert str(comparison).splitlines()[2].split() == ["1", *["x7"] * 6]
