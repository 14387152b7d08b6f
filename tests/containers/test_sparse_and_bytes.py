"""Sparse, annotated and one-byte data give the results of the same data written out."""

import gzip
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

import fastpva
from fastpva._scoring import compact
from fastpva.sklearn import PVASelector

from ..command_line import as_json, printed, refusal, saved
from ..helpers import assert_close, factor_data, seeds

pytestmark = pytest.mark.kernels
SPARSE_METHODS = ["predictive", "covariance", "pearson", "spearman"]


def counts(seed, n=90, p=30, gaps=0.0):
    """Mostly zeros, with a negative, a full, a constant, an empty and a duplicated column."""
    rng = np.random.default_rng(seed)
    data = rng.poisson(np.exp(factor_data(rng, n, p, 3, 0.5) - rng.uniform(0.5, 3, p))).astype(
        float
    )
    data[:, 1] -= data[:, 2]
    data[:, 3] += 5
    data[:, 4], data[:, 5], data[:, 6] = 2, 0, data[:, 7]
    data[rng.random(data.shape) < gaps] = np.nan
    return data


def assert_same(found, expected):
    assert (found.names, found.left_out, found.kinds) == (
        expected.names,
        expected.left_out,
        expected.kinds,
    )
    assert_close(found.explained, expected.explained, 1e-9)


@pytest.fixture
def always_coded(monkeypatch):
    monkeypatch.setattr(compact, "FEWEST_CODED", 0)


@pytest.mark.parametrize("method", SPARSE_METHODS)
@settings(max_examples=12)
@given(seeds, st.sampled_from([(90, 30), (30, 90)]), st.sampled_from([0, 0.05]))
def test_the_dense_picks(method, seed, shape, gaps):
    data, rng = counts(seed, *shape, gaps), np.random.default_rng(seed)
    options = {
        "method": method,
        "weights": rng.uniform(0.5, 2, shape[0]),
        "counts": rng.integers(0, 4, shape[0]),
        "importance": rng.uniform(0.5, 2, shape[1]),
    }
    assert_same(
        fastpva.select(sparse.csr_array(data), 8, **options), fastpva.select(data, 8, **options)
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_format(kind, form):
    data = counts(0).astype(np.int32)
    assert_same(fastpva.select(kind(data).asformat(form), 4), fastpva.select(data, 4))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_unsorted_duplicated_and_zero_entries_with_wide_indices_are_left_as_they_are(kind):
    data = counts(0)
    tidy = kind(data)
    parts = [slice(*span) for span in zip(tidy.indptr[:-1], tidy.indptr[1:], strict=True)]
    values = np.concatenate([np.r_[0, tidy.data[s][::-1] - 1, tidy.data[s] * 0 + 1] for s in parts])
    indices = np.concatenate([np.r_[5, tidy.indices[s][::-1], tidy.indices[s]] for s in parts])
    messy = kind((values, indices, 2 * tidy.indptr + np.arange(tidy.indptr.size)), data.shape)
    messy.indices, messy.indptr = messy.indices.astype(np.int64), messy.indptr.astype(np.int64)
    before = messy.data.copy(), messy.indices.copy()
    assert_same(fastpva.select(messy, 5), fastpva.select(data, 5))
    assert_close([messy.data, messy.indices], before, 0)


def stored(form, data):
    return sparse.csc_array(data) if form == "sparse" else data.astype(np.int8)


@pytest.mark.parametrize("method", SPARSE_METHODS)
@pytest.mark.parametrize(
    ("form", "shape"), [("sparse", (90, 30)), ("bytes", (90, 30)), ("bytes", (40, 1010))]
)
def test_everything_that_is_built_on_select(method, form, shape, always_coded):
    data = counts(1, *shape)
    given = stored(form, data)
    found, expected = (fastpva.select(x, 5, method=method) for x in (given, data))
    assert_same(found, expected)
    assert_close(found.predict(given), expected.predict(data), 1e-9)
    assert_close(found.predict(given[:, found.indices]), expected.predict(data), 1e-9)
    assert_close(found.pca_bound(), expected.pca_bound(), 1e-9)
    assert_close(found.coefficients(), expected.coefficients(), 1e-9)
    assert_close(found.substitutes().loss, expected.substitutes().loss, 1e-9)
    folds = [fastpva.cross_validate(x, 3, method=method, folds=2).by_fold for x in (given, data)]
    assert_close(*folds, 1e-9)
    samples = [fastpva.stability(x, 2, method=method, samples=2).subsets for x in (given, data)]
    assert samples[0] == samples[1]
    selector = PVASelector(5, method=method).fit(given)
    assert_same(selector.selection_, expected)
    assert_close(
        selector.inverse_transform(selector.transform(given)), expected.predict(data), 1e-9
    )


@pytest.mark.parametrize("form", ["sparse", "bytes"])
@pytest.mark.parametrize(
    "options",
    [
        {"search": "swap", "restarts": 1},
        {"criterion": "determinant"},
        {"wide": False},
        {"wide": True},
        {"costs": np.arange(30) % 3 + 1, "budget": 9},
        {"outcomes": np.sin(np.arange(90)), "covariates": list("abc") * 30},
        {"outcomes": "x9", "covariates": ["x8"], "method": "spearman"},
        {"method": "latent"},
        {"method": "latent", "wide": True},
        {"method": "additive"},
    ],
)
def test_other_options(form, options, always_coded):
    data = counts(2)
    assert_same(
        fastpva.select(stored(form, data), 5, **options), fastpva.select(data, 5, **options)
    )


@pytest.mark.parametrize("missing", ["complete", "impute"])
def test_other_rules_for_gaps(missing):
    data = counts(0, gaps=0.01)
    assert_same(*(fastpva.select(x, 4, missing=missing) for x in (sparse.csr_array(data), data)))


@pytest.mark.parametrize("form", ["sparse", "bytes"])
def test_it_stops_at_the_rank_and_shuffles_like_dense_data(form, always_coded):
    data = counts(0, 20, 60)
    found = fastpva.select(stored(form, data), 30, method="covariance")
    assert "used up the 20 rows" in str(found)
    assert (found.stopped, len(found.names)) == ("rank", 19)
    assert_close(found.explained[-1], 1, 1e-9)
    assert_close(*(fastpva.select(x, 3).noise_share for x in (stored(form, data), data)), 0.02)


def peak_of(function):
    function()  # compiles
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("method", SPARSE_METHODS)
def test_sparse_data_are_never_made_dense(method):
    data = sparse.random_array((4000, 3000), density=0.003, random_state=0, format="csr")
    assert peak_of(lambda: fastpva.select(data, 5, method=method, threads=2)) < 4000 * 3000


def test_a_memory_map_of_bytes_is_never_written_out(tmp_path):
    np.save(
        tmp_path / "genotypes.npy",
        np.random.default_rng(0).integers(3, size=(400, 30_000), dtype=np.int8),
    )
    data = np.load(tmp_path / "genotypes.npy", mmap_mode="r")
    assert peak_of(lambda: fastpva.select(data, 2, threads=2)) < 4 * data.size


def test_a_method_that_needs_dense_data_says_so_if_they_cannot_fit():
    data = sparse.random_array((10**7, 2000), density=1e-6, random_state=np.random.default_rng(0))
    with pytest.raises(fastpva.TooLargeError, match=r"making the sparse data dense.*predictive"):
        fastpva.select(data, 2, method="latent")


def test_annotated_data_with_a_layer():
    raw, other = counts(0), counts(1)
    genes = pd.DataFrame(index=[f"gene{k}" for k in range(30)])
    cells = anndata.AnnData(sparse.csr_matrix(other), var=genes, layers={"raw": raw})
    cells.obs["batch"] = list("abc") * 30
    assert fastpva.select(cells, 3).indices.tolist() == fastpva.select(other, 3).indices.tolist()
    found = fastpva.select(cells, 3, layer="raw", covariates=cells.obs["batch"][::-1])
    expected = fastpva.select(raw, 3, covariates=list("abc") * 30)
    assert found.names == [f"gene{k}" for k in expected.indices]
    assert_close(found.predict(cells[:, found.names[::-1]]), expected.predict(raw), 1e-9)
    assert fastpva.correlation(cells, "pearson").names == genes.index.tolist()
    with pytest.raises(ValueError, match=r"layer must be one of the data's layers \('raw'\)"):
        fastpva.select(cells, 3, layer="logs")
    with pytest.raises(ValueError, match="layer needs an AnnData"):
        fastpva.select(raw, 3, layer="raw")


def test_the_command_line_reads_anndata_with_its_annotations(tmp_path):
    raw, rng = counts(0), np.random.default_rng(0)
    cells = anndata.AnnData(sparse.csr_matrix(counts(1)), layers={"raw": sparse.csr_matrix(raw)})
    cells.var_names = [f"gene{k}" for k in range(30)]
    for name in "kind", "batch", "sex":
        cells.obs[name] = rng.choice(list("abc"), 90)
    cells.obs["donor"] = np.arange(90) // 6
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    flags = (
        "--layer raw -q 3 --outcomes kind --covariates batch --by sex --groups donor --drop gene29"
    )
    found = as_json("select", path, *flags.split())
    roles = {"outcomes": cells.obs.kind, "covariates": cells.obs.batch}
    expected = fastpva.cross_validate(
        raw[:, :29], 3, by=cells.obs.sex, groups=cells.obs.donor, **roles
    )
    assert found["indices"] == fastpva.select(raw[:, :29], 3, **roles).indices.tolist()
    assert_close(found["outcome_held_out"], expected.outcome_held_out, 1e-9)
    assert_close(found["by_group"]["b"], expected.by_group["b"], 1e-9)
    assert "--layer must be one of" in refusal("select", path, "--layer", "logs")
    assert "--decimal does not apply" in refusal("select", path, "--decimal", ",")
    path.write_bytes(path.read_bytes()[:999])
    assert "cannot be read as an AnnData file" in refusal("select", path)


def test_the_command_line_reads_matrix_market(tmp_path):
    data, names = (
        counts(0),
        saved(tmp_path, "".join(f"G{k}\tsymbol\n" for k in range(30)), "features.tsv"),
    )
    with gzip.open(path := tmp_path / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(data.T))
    found = as_json("select", path, "-q", 3, "--transpose", "--names", names)
    assert found["names"] == [f"G{j}" for j in fastpva.select(data, 3).indices]
    assert "try --transpose" in refusal("select", path, "--names", names)
    header = "%%MatrixMarket matrix coordinate real general\n"
    assert "GB of memory" in refusal(
        "select", saved(tmp_path, f"{header}{10**12} 9 1\n1 1 1\n", "a.mtx")
    )
    assert "cannot be read" in refusal(
        "select", saved(tmp_path, f"{header}9 9 2\n1 1 1\n", "a.mtx")
    )


def test_a_saved_selection_is_applied_to_matrix_market(tmp_path):
    data, new, kept = counts(0), counts(1, 20), tmp_path / "panel.json"
    io.mmwrite(first := tmp_path / "first.mtx", sparse.coo_array(data))
    io.mmwrite(later := tmp_path / "later.mtx", sparse.coo_array(new.T))
    as_json("select", first, "-q", 3, "--save", kept)
    printed("apply", kept, later, "--transpose", "-o", out := tmp_path / "predicted.csv")
    assert_close(pd.read_csv(out), fastpva.select(data, 3).predict(new), 1e-9)
    assert "later.mtx" in refusal("apply", kept, later, "-o", out)


def masked(data, kind=np.int8):
    return np.ma.masked_array(np.nan_to_num(data, nan=1).astype(kind), np.isnan(data))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "covariance", "wide": True},
        {"method": "spearman"},
        {"method": "additive"},
        {"missing": "complete"},
        {"missing": "impute"},
        {"outcomes": "x9", "covariates": ["x8"]},
    ],
)
def test_masked_bytes_are_gaps(options, always_coded):
    data = counts(3, gaps=0.02)
    data[:, 10] = np.nan if "missing" not in options else 0
    found, expected = (fastpva.select(x, 5, **options) for x in (masked(data), data))
    assert_same(found, expected)
    assert_close(found.predict(masked(data)), expected.predict(data), 1e-9)
    assert_close(found.noise_share, expected.noise_share, 1e-9)
    folds = [fastpva.cross_validate(x, 3, folds=2, **options).by_fold for x in (masked(data), data)]
    assert_close(*folds, 1e-9)


@pytest.mark.parametrize(
    ("kind", "values"),
    [(bool, [0, 1]), (np.uint8, [1, 255]), (np.int8, [-128, 0]), (np.int8, [-128, 0, 127])],
)
def test_a_gap_is_never_taken_for_a_value(kind, values, always_coded):
    data = np.random.default_rng(0).choice([*values, np.nan], (60, 8))
    assert_same(fastpva.select(masked(data, kind), 4), fastpva.select(data, 4))
    assert_close(*(fastpva.correlation(x).matrix for x in (masked(data, kind), data)), 0)


def test_masked_bytes_are_never_written_out():
    data = np.random.default_rng(0).integers(-1, 3, size=(400, 30_000), dtype=np.int8)
    data = np.ma.masked_equal(data, -1)
    assert peak_of(lambda: fastpva.select(data, 2, threads=2)) < 4 * data.size


@pytest.mark.parametrize("method", SPARSE_METHODS)
def test_covariates_with_gaps_in_sparse_data(method):
    data, rng = counts(4, gaps=0.1), np.random.default_rng(0)
    sites = np.arange(90) % 3
    data[sites == 0, 11], data[:, 12] = np.nan, np.where(np.isnan(data[:, 12]), np.nan, sites == 1)
    options = {
        "covariates": {"site": np.array(list("abc"))[sites], "age": rng.normal(size=90)},
        "outcomes": np.where(rng.random(90) < 0.2, np.nan, rng.normal(size=90) + sites),
        "weights": rng.uniform(0.5, 2, 90),
    }
    found, expected = (
        fastpva.select(x, 6, method=method, **options) for x in (sparse.csr_array(data), data)
    )
    assert_same(found, expected)
    assert "x12" in found.left_out


@pytest.mark.parametrize("method", ["predictive", "pearson"])
def test_covariates_and_gaps_do_not_make_sparse_data_dense(method):
    data = sparse.random_array((6000, 200), density=0.01, random_state=0, format="csr")
    data.data[::20] = np.nan
    options = {"method": method, "covariates": np.arange(6000.0) % 7, "threads": 1}
    assert peak_of(lambda: fastpva.select(data, 2, **options)) < 8 * 6000 * 200


def test_a_masked_diagonal_is_no_sign_of_a_matrix():
    data = np.random.default_rng(0).integers(0, 3, (12, 12)).astype(float)
    data = np.where(np.eye(12), np.nan, np.triu(data) + np.triu(data, 1).T)
    assert_same(fastpva.select(masked(data), 3), fastpva.select(data, 3))
