"""Thresholds, standard errors, intervals and the joint covariance of the estimates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastpva
from fastpva._runtime import memory

from ..command_line import printed
from ..helpers import METHODS, assert_close, dataset, mixed_data, reference

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")
LAVAAN = reference("bfi_covariance")


@pytest.mark.parametrize("case", ["complete", "gaps"])
def test_bfi_agrees_with_lavaan(case):
    items = dataset("psych", "bfi").loc[:, "A1":"O5"]
    found = fastpva.correlation(items.dropna() if case == "complete" else items, "polychoric")
    expected = LAVAAN[case]
    assert_close(np.concatenate([*found.thresholds.values()]), expected["thresholds"], 1e-6)
    covariance = found.covariance(thresholds=True)
    np.testing.assert_allclose(covariance.diagonal(), expected["variances"], rtol=1e-4)
    probes = np.cos(np.outer(np.arange(1, 426) ** 2, [1, 2]))
    assert_close((covariance @ probes).ravel(), expected["products"], 1e-7)
    assert_close(found.covariance_times(probes, thresholds=True), covariance @ probes, 1e-15)


def test_mixed_columns_agree_with_lavaan():
    bfi = dataset("psych", "bfi")
    table = bfi[["A2", "A3", "gender", "age"]].assign(total=bfi.E3 + bfi.E4 + bfi.E5).dropna()
    found = fastpva.correlation(table, "polychoric")
    expected = np.reshape(LAVAAN["mixed"]["covariance"], (21, 21))
    units = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert found.covariance_labels(thresholds=True) == LAVAAN["mixed"]["labels"]
    assert_close(np.concatenate([*found.thresholds.values()]), LAVAAN["mixed"]["thresholds"], 1e-6)
    assert_close(found.covariance(thresholds=True) / units, expected / units, 1e-4)


def latent_table(rng, n):
    x = 0.7 * rng.normal(size=(n, 1)) + 0.7 * rng.normal(size=(n, 4))
    x[:, 1] = np.digitize(x[:, 1], [-0.5, 0.3, 1])
    x[:, 3] = x[:, 3] > 0.4
    return np.where(rng.random(x.shape) < 0.15, np.nan, x)


@pytest.mark.parametrize("method", METHODS)
def test_the_covariance_is_the_jackknifes_with_gaps_and_weights(method):
    rng = np.random.default_rng(0)
    x = latent_table(rng, 700)
    weights = rng.uniform(0.5, 2, 700)
    pairs = np.triu_indices(4, 1)
    without = [
        fastpva.correlation(x, method, weights=weights * is_kept, missing="pairwise").matrix[pairs]
        for is_kept in 1 - np.eye(700)
    ]
    expected = 699 * np.cov(np.transpose(without), bias=True)
    units = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    found = fastpva.correlation(x, method, weights=weights, standard_errors=True)
    # The latent methods take their derivatives from the model, and not from the rows.
    tolerance = 0.25 if method in ("latent", "polychoric") else 0.06
    assert_close(found.covariance() / units, expected / units, tolerance)
    assert_close(found.standard_errors[pairs] ** 2, found.covariance().diagonal(), 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_p_values_are_even_in_noise_and_agree_with_the_intervals(method):
    rng = np.random.default_rng(1)
    x = np.hstack([latent_table(rng, 400)[:, [k % 4]] for k in range(48)])
    found = fastpva.correlation(x, method)
    pairs = np.triu_indices(48, 1)
    lower, upper = (end[pairs] for end in found.interval(0.9))
    assert np.mean(found.p_values[pairs] < 0.1) == pytest.approx(0.1, abs=0.028)
    assert ((found.p_values[pairs] < 0.1) == ((lower > 0) | (upper < 0))).all()


@pytest.mark.parametrize("method", METHODS)
def test_counts_and_blocks_give_what_copies_and_one_table_do(method):
    x = mixed_data(2, 80, 5, gaps=0.1)
    counts = np.arange(80) % 3 + 1
    counted = fastpva.correlation(x, method, counts=counts)
    copied = fastpva.correlation(x.repeat(counts, axis=0), method)
    assert_close(counted.covariance(True), copied.covariance(True), 1e-8)
    assert_close(counted.interval(), copied.interval(), 1e-6)
    assert (counted.pair_rows == pd.DataFrame(x).notna().T * counts @ ~np.isnan(x)).all(axis=None)
    block = fastpva.correlation(x[:, :2], method, other=x[:, 2:], counts=counts)
    assert_close(block.p_values, counted.p_values[:2, 2:], 1e-6)
    assert_close(
        block.covariance(), counted.covariance(rows=range(1, 7), columns=slice(1, 7)), 1e-8
    )


def test_pairs_on_the_boundary_and_constant_columns_have_nothing():
    x = mixed_data(3, 100, 3)
    x = np.c_[x, x[:, 0] > np.median(x[:, 0]), np.ones(100)]
    found = fastpva.correlation(x, "polychoric")
    lacking = [name in ("x0~~x3",) or "x4" in name for name in found.covariance_labels()]
    assert np.isnan(found.covariance().diagonal()).tolist() == lacking
    assert np.isnan(found.interval()[0][np.triu_indices(5, 1)]).tolist() == lacking
    assert np.isnan(found.covariance_times(~np.array(lacking))).tolist() == lacking
    assert np.isnan(found.covariance_times(np.ones(10))).all()


def test_sparse_rows_and_later_changes_to_the_data_make_no_difference():
    x = np.random.default_rng(4).poisson(0.7, (200, 4)).astype(float)
    expected = fastpva.correlation(sparse.csr_array(x), "spearman").p_values
    found = fastpva.correlation(x, "spearman")
    x[:] = 0
    assert_close(found.p_values, expected, 1e-12)


def test_a_covariance_that_cannot_fit_names_the_ways_out(monkeypatch):
    found = fastpva.correlation(np.random.default_rng(5).normal(size=(30, 150)), "pearson")
    monkeypatch.setattr(memory, "machine_bytes", lambda: 2 * 10**8)
    with pytest.raises(fastpva.TooLargeError, match=r"rows= and columns=.*covariance_times"):
        found.covariance()
    first = np.arange(11_175) == 0
    assert_close(found.covariance_times(first), found.covariance(columns=[0])[:, 0], 1e-15)


def test_a_pickle_has_what_was_read_and_no_rows():
    found = fastpva.correlation(np.random.default_rng(6).normal(size=(5000, 3)))
    lower, _ = found.interval()
    stored = pickle.dumps(found)
    assert found._rows.columns.source[0].tobytes()[:8] not in stored
    assert_close(pickle.loads(stored).interval()[0], lower, 0)
    with pytest.raises(ValueError, match="needs the rows"):
        pickle.loads(stored).covariance()


def test_the_command_writes_them_all(tmp_path):
    items = dataset("psych", "bfi").loc[:, "A1":"A3"]
    items.to_csv(tmp_path / "in.csv", index=False)
    paths = {name: tmp_path / f"{name}.csv" for name in ("thresholds", "pairs", "covariance")}
    flags = [part for name, path in paths.items() for part in (f"--{name}", path)]
    printed("correlate", tmp_path / "in.csv", "--method", "polychoric", "--level", "0.8", *flags)
    found = fastpva.correlation(items, "polychoric")
    thresholds, pairs, covariance = map(pd.read_csv, paths.values())
    assert_close(thresholds.query("column == 'A2'").threshold, found.thresholds["A2"], 1e-9)
    assert pairs.iloc[2, :3].tolist() == ["A2", "A3", len(items[["A2", "A3"]].dropna())]
    assert_close(pairs.upper[2], found.interval(0.8)[1][1, 2], 1e-9)
    assert_close(covariance.iloc[:, 1:], found.covariance(thresholds=True), 1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["rare", "lognormal", "mostly zero"])
def test_p_values_hold_for_unrelated_columns_of_awkward_shapes(method, kind):
    rng = np.random.default_rng(7)
    shape = 500, 40
    x = {
        "rare": rng.random(shape) < 0.02,
        "lognormal": rng.lognormal(size=shape),
        "mostly zero": rng.exponential(size=shape) * (rng.random(shape) < 0.1),
    }[kind]
    found = fastpva.correlation(x, method).p_values[np.triu_indices(40, 1)]
    assert np.mean(found < 0.05) < 0.07
    assert np.mean(found < 0.001) < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_copies_of_a_column_have_no_standard_error(method):
    x = np.random.default_rng(8).normal(size=(50, 12))
    found = fastpva.correlation(x, method, other=x, standard_errors=True)
    assert np.isnan(found.standard_errors.diagonal()).all()


def test_thresholds_refuse_a_name_that_both_tables_have():
    table = pd.DataFrame({"a": [0, 1, 2] * 9})
    with pytest.raises(ValueError, match="rename it"):
        _ = fastpva.correlation(table, other=table).thresholds
