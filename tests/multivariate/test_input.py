"""Awkward input gets a right answer or a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given

import fastpva
from fastpva import FastPVAWarning, TooLargeError
from fastpva import multivariate as mv
from fastpva._runtime import memory as _memory

from ..helpers import assert_close, dataset, factor_data, random_covariance, seeds

X = pd.DataFrame(factor_data(np.random.default_rng(0), 60, 6), columns=list("abcdef"))
LEFT, RIGHT = list("abc"), list("def")
KINDS = pd.DataFrame({"u": list("pqr") * 20, "v": [1, 2, 2, 5] * 15})


@given(seeds)
def test_a_singular_reference(seed):
    rng = np.random.default_rng(seed)
    embed = rng.normal(size=(6, 4)) * 10.0 ** rng.uniform(-5, 5, (6, 1))
    a, b = (random_covariance(seed + k, 4) + 0.1 * np.eye(4) for k in (0, 1))
    result = mv.null_comparison(embed @ a @ embed.T, embed @ b @ embed.T)
    assert_close(result.eigenvalues, np.sort(np.linalg.eigvals(np.linalg.solve(b, a)))[::-1], 1e-6)
    assert "2 directions" in result.notes[0]
    with pytest.raises(ValueError, match="infinite"):
        mv.null_comparison(np.diag((embed**2).sum(axis=1)), embed @ b @ embed.T)


def test_gaps_constants_and_copies_make_one_warning():
    messy = X[LEFT].assign(same=0.1, empty=np.nan, copy=1e9 * (X["a"] - X["b"]))
    messy.loc[:4, "c"] = np.nan
    with pytest.warns(FastPVAWarning, match="5 rows.*1 redundant.*'same', 'empty'") as caught:
        result = mv.cca(messy, X[RIGHT], missing="complete")
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.n_rows, result.left_out) == (55, ["same", "empty"])
    assert_close(result.correlations, mv.cca(LEFT, RIGHT, data=X[5:]).correlations, 1e-10)
    scores, _ = result.transform(messy, X)
    assert np.isnan(scores[:5]).all()
    assert_close(scores[5:].std(axis=0, ddof=1), 1, 1e-9)


@pytest.mark.parametrize(
    "fit",
    [
        mv.pca,
        lambda x: mv.pca(x, scale=False),
        mv.exchangeable_pca,
        mv.additive_pca,
        lambda x: mv.mca(np.sign(x)),
        lambda x: mv.ace(x, X.index.to_numpy()),
        lambda x: mv.lda(x, KINDS["u"]),
        lambda x: mv.pca(fastpva.correlation(x)),
    ],
)
def test_a_constant_column_changes_nothing(fit):
    result = fit(X.assign(same=0.1)[["same", *X]])
    assert result.left_out == ["same"]
    assert "'same'" in str(result) and "<table>" in result._repr_html_()
    assert_close(result.to_frame()["eigenvalue"], fit(X).eigenvalues, 1e-10)
    assert result.coefficient_frame().index.tolist() == result.names


def test_blocks_wider_than_the_sample():
    x = np.random.default_rng(1).normal(size=(10, 33))
    for fit in mv.cca, lambda *blocks: mv.generalised_cca(blocks, 3):
        with pytest.warns(FastPVAWarning, match="automatic"):
            result = fit(x[:, :30], x[:, 30:])
        assert_close(result.eigenvalues, [2, 2, 2], 1e-9)
        assert result.null_band(19).p_value == 1
    assert mv.cca(x[:, :6], x[:, 30:]).notes == ()
    assert "automatic" in mv.cca(x[:, :7], x[:, 30:]).notes[0]
    assert np.isinf(mv.lda(x, np.arange(10) % 2).separations).all()
    assert "automatic" in mv.ace(X[LEFT], np.arange(60), nominal="y0").notes[0]


def test_exchangeable_pca_of_rows_with_a_constant_sum():
    result = mv.exchangeable_pca(X.sub(X.mean(axis=1), axis=0))
    assert result.eigenvalues.size == 5
    assert result.eigenvalues.sum() == pytest.approx(5)
    assert "sum of the columns" in result.notes[0]


def test_an_indefinite_correlation_is_repaired():
    x = np.random.default_rng(2).integers(3, size=(15, 14))
    estimate = fastpva.correlation(x, "polychoric")
    with pytest.warns(FastPVAWarning, match="indefinite"):
        result = mv.pca(estimate)
    assert_close(result.eigenvalues[::-1], np.linalg.eigvalsh(fastpva.repair(estimate)), 1e-9)


def test_labelled_matrices_are_aligned():
    shuffled = X[list("fbcade")].cov()
    assert_close(mv.null_comparison(X.cov(), shuffled).eigenvalues, 1, 1e-10)
    assert mv.model_diagnostics(X, shuffled).discrepancy == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_new_rows_are_matched_by_name_and_label(convert):
    table = KINDS.assign(a=X["a"], two=np.where(X["b"] > 0, "yes", "no"))
    rows = np.flatnonzero((table["u"] == "r") & (table["two"] == "yes"))
    new = convert(table.iloc[rows, ::-1].assign(extra=1).to_dict("list"))
    for result in mv.mca(table[["u", "v"]]), mv.additive_pca(table), mv.pca(table[["a", "two"]]):
        assert_close(result.transform(new), result.transform(table)[rows], 1e-12)
    whole = convert(table.to_dict("list"))
    assert_close(mv.ace(new, new["v"], df=1).eigenvalues, 0, 1e-9)
    assert_close(
        mv.lda(whole["a"], whole["u"]).eigenvalues, mv.lda("a", "u", data=table).eigenvalues, 0
    )


def test_arrays_are_matched_by_position():
    x = X.to_numpy()
    result = mv.cca([4, 0], [1, 2, 3], data=x)
    for scores in result.transform(x), result.transform(x[:, [4, 0]], x[:, 1:4]):
        assert_close(scores, mv.cca(["e", "a"], list("bcd"), data=X).transform(X), 1e-12)


def test_unused_categories_are_dropped_and_stay_unseen():
    table = KINDS.assign(u=pd.Categorical(KINDS["u"], list("zrqp"), ordered=True))
    result = mv.mca(table)
    assert result.names == [("u", "r"), ("u", "q"), ("u", "p"), ("v", 1), ("v", 2), ("v", 5)]
    with pytest.raises(ValueError, match=r"'u'.*not seen.*'z'"):
        result.transform({"u": ["z"], "v": [1]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mv.null_comparison(np.eye(2), [[1, 2], [2, 1]]), "reference is indefinite"),
        (lambda: mv.null_comparison(np.eye(2), np.diag([1, -1])), "reference is indefinite"),
        (lambda: mv.null_comparison(np.eye(2), np.diag([1, 0])), "infinite"),
        (lambda: mv.null_comparison(np.diag([1, -1]), np.ones((2, 2))), "infinite"),
        (lambda: mv.null_comparison([[1, 0], [1, 1]], np.eye(2)), "criterion is not symmetric"),
        (lambda: mv.null_comparison(np.eye(2), np.eye(3)), "2 by 2"),
        (lambda: mv.null_comparison(np.eye(2) * np.nan, np.eye(2)), "finite"),
        (lambda: mv.model_diagnostics(X, np.ones((6, 6))), "model is singular"),
        (lambda: mv.pca(X, 7), "only 6 components"),
        (lambda: mv.pca(X, 1.5), "whole number"),
        (lambda: mv.pca(X, scale="no"), "scale must be True or False"),
        (lambda: mv.exchangeable_pca(X, end="top"), "end must be one of"),
        (lambda: mv.additive_pca(X, knots=-1), "knots must be at least 0"),
        (lambda: mv.additive_pca(X, knot=3), "no option 'knot'"),
        (lambda: mv.additive_pca(X.cov()), "square and symmetric"),
        (lambda: mv.pca(X[:2]), "too few rows"),
        (lambda: mv.pca(X * 0), "constant"),
        (lambda: mv.pca(X * 1e200), "rescale"),
        (lambda: mv.pca(X.assign(c=np.inf)), "infinite values in 1 column: 'c'"),
        (lambda: mv.pca(KINDS), "unordered categories"),
        (lambda: mv.pca(X).transform(X[LEFT]), "lacks.*'d'"),
        (lambda: mv.pca(X).transform(np.ones((2, 3))), "3 columns"),
        (lambda: mv.pca(X).transform(X.assign(a="text")), "'a' holds text"),
        (lambda: mv.pca(X).null_band(level=95), "level"),
        (lambda: mv.pca(fastpva.correlation(X)).transform(X), "fitted to a matrix"),
        (lambda: mv.pca(fastpva.correlation(X)).null_band(), "needs the rows"),
        (lambda: mv.mca(fastpva.correlation(X)), "rows are needed"),
        (lambda: mv.mca(KINDS).transform({"u": ["s"], "v": [1]}), "'u'.*not seen.*'s'"),
        (lambda: mv.mca(KINDS).transform({"u": ["p"], "v": [3]}), "'v'.*not seen.*3"),
        (lambda: mv.cca(X[LEFT], X[RIGHT][1:]), "numbers of rows"),
        (lambda: mv.cca(LEFT, ["c", "d"], data=X), "share 'c'"),
        (lambda: mv.penalised_cca(X[LEFT], X[RIGHT], penalty=-1), "at least 0"),
        (lambda: mv.penalised_cca(X[LEFT], X[RIGHT], penalty=1 - np.eye(3)), "indefinite"),
        (lambda: mv.equal_covariance_cca(LEFT, ["d"], data=X), "paired"),
        (lambda: mv.lda(X, ["same"] * 60), "two levels"),
        (lambda: mv.ace(X[LEFT], X[RIGHT]), "one column"),
        (lambda: mv.ace(X[LEFT], X["d"], df=0.5), "at least 1"),
        (lambda: mv.ace(X[LEFT], X["d"], df={"z": 2}), "no column named 'z'"),
        (lambda: mv.functional_pca(X, form="silverman").null_band(), "not a null comparison"),
        (lambda: mv.functional_pca(X, noise_variance=100).null_band(), "no component"),
        (lambda: mv.functional_pca(X, form="rice-silverman", penalty=1e18), "swamp"),
        (lambda: mv.selection_diagnostics(fastpva.select(X, 6)), "explain every"),
        (
            lambda: mv.selection_diagnostics(fastpva.select(X, 2, method="latent")).null_band(),
            "latent variables",
        ),
    ],
)
def test_clear_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_job_too_large_for_memory_is_refused(monkeypatch):
    x = np.random.default_rng(3).normal(size=(8, 2100))
    selection = fastpva.select(x, 2, method="pearson")
    monkeypatch.setattr(_memory, "machine_bytes", lambda: 10**8)
    for call in (
        lambda: mv.exchangeable_pca(x),
        lambda: mv.functional_pca(x, penalty=1),
        lambda: mv.mca(x.reshape(-1, 2)),
        lambda: mv.selection_diagnostics(selection),
    ):
        with pytest.raises(TooLargeError):
            call()


def test_columns_that_are_really_named_x0_and_x1_are_matched_by_name():
    frame = X.set_axis([f"x{j}" for j in range(6)], axis=1)
    turned = frame.iloc[:, ::-1]
    for fitted, other in (frame, turned), (turned, frame):
        result = mv.pca(fitted)
        assert_close(result.transform(other), result.transform(fitted.to_numpy()), 1e-12)
    assert_close(mv.model_diagnostics(frame, turned.cov()).eigenvalues, np.ones(6), 1e-10)
    assert mv.cca(X[RIGHT], frame[["x0", "x1"]]).names == [*RIGHT, "x0", "x1"]


def test_new_rows_may_have_other_columns_of_any_type():
    result = mv.pca(X)
    assert_close(result.transform(X.assign(day=pd.Timestamp(0))), result.transform(X), 1e-12)


def test_blocks_are_paired_by_their_row_indexes():
    expected = mv.cca(X[LEFT], X[RIGHT]).eigenvalues
    assert_close(mv.cca(X[LEFT], X[RIGHT].sort_values("d")).eigenvalues, expected, 1e-12)
    with pytest.raises(ValueError, match="index of y does not match"):
        mv.cca(X[LEFT], X[RIGHT].set_axis(X.index + 1))


def test_too_few_complete_rows_names_the_columns_to_blame():
    gappy = X.assign(b=X.b.where(X.index < 40), e=X.e.where(X.index >= 40))
    with pytest.raises(ValueError, match="most gaps are in 'e', 'b'"):
        mv.pca(gappy, missing="complete")


def test_faint_directions_of_spectra_count():
    meats = dataset("modeldata", "meats")
    spectra, contents = meats.filter(like="x_"), meats[["water", "fat", "protein"]]
    for x, y in (spectra, contents), (spectra.iloc[:, :50], spectra.iloc[:, 50:]):
        left, right = (np.linalg.qr(block - block.mean())[0] for block in (x, y))
        expected = np.linalg.svd(left.T @ right, compute_uv=False)
        assert_close(mv.cca(x, y).correlations, expected, 1e-7)
        assert_close(mv.generalised_cca([x, y], 3).eigenvalues, 1 + expected[:3], 1e-7)


def test_huge_integers_are_kept_apart_as_in_select():
    small = np.random.default_rng(4).integers(9, size=(30, 3))
    for fit in mv.pca, mv.mca:
        result = fit(small + 2**60, 2)
        assert_close(result.eigenvalues, fit(small, 2).eigenvalues, 1e-10)
        assert_close(
            result.transform(small[5:9] + 2**60), fit(small, 2).transform(small[5:9]), 1e-9
        )


def test_an_undefined_correlation_counts_as_zero_as_in_select():
    apart = X[LEFT].assign(a=X.a.where(X.index < 30), b=X.b.where(X.index >= 30))
    estimate = fastpva.correlation(apart, "pearson")
    expected = np.linalg.eigvalsh(np.nan_to_num(estimate.matrix))[::-1]
    for result in mv.pca(estimate), mv.null_comparison(estimate, np.eye(3)):
        assert_close(result.eigenvalues, expected, 1e-12)
        assert "counted as 0 ('a' with 'b')" in result.notes[0]


def test_a_criterion_may_have_a_diagonal_that_is_only_rounding():
    difference = np.array([[1e-17, 0.3], [0.3 + 1e-16, -1e-17]])
    assert_close(mv.null_comparison(difference, np.eye(2)).eigenvalues, [0.3, -0.3], 1e-12)
