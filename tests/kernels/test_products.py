"""The kernels of linear algebra, at sizes that cross their blocks, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastpva._data.parts import Part
from fastpva._kernels.search.blocks import sum_blocks, trace_ratios
from fastpva._linalg import coded, products
from fastpva._linalg.coded import CodedColumns
from fastpva._linalg.factor import row_norms, weighted_gram
from fastpva._linalg.stored import WrittenColumns
from fastpva._linalg.whitening import whitener_of
from fastpva._runtime.parallel import Runner
from fastpva._selection.objectives.bundles.blocks import whiteners

from ..helpers import assert_close, seeds

pytestmark = pytest.mark.kernels


@settings(max_examples=25)
@given(
    seeds,
    st.sampled_from([8, 40, 200, 280]),
    st.sampled_from([2, 3, 5, 6, 8, 9, 17]),
    st.booleans(),
)
def test_each_pass_over_coded_columns(seed, rows, levels, prefers_wide):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 300)
    codes = rng.integers(levels, size=(count, rows), dtype=np.uint8)
    tables, roots = rng.normal(size=(count, levels)), rng.random(rows)
    scores = np.take_along_axis(tables, codes, axis=1) * roots
    weights, masses = rng.random(count), rng.random(rows)
    vectors = rng.normal(size=(rng.integers(1, 50), rows))
    gram = scores.T * weights @ scores
    norms = (scores @ gram * scores).sum(axis=1)
    runner = Runner(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "_PREFERS_WIDE", prefers_wide)
        for stored in CodedColumns(codes, tables, roots, scores[:0]), WrittenColumns(scores):
            assert_close(weighted_gram(stored, weights, runner), gram, 1e-11)
            assert_close(stored.products(vectors, runner), vectors @ scores.T, 1e-11)
            assert_close(stored.squares(masses, runner), scores**2 @ masses, 1e-11)
            assert_close(
                stored.mixtures(weights[None], runner, True)[0], weights @ scores**2, 1e-11
            )
            assert_close(stored.matrix(masses, float, runner), scores * masses @ scores.T, 1e-11)
            np.testing.assert_allclose(row_norms(stored, gram, runner), norms, 1e-11)
            sizes = (abs(scores) @ abs(gram) * abs(scores)).sum(axis=1)
            errors = row_norms(stored, gram, runner, rough=True) - norms
            assert (abs(errors) <= 260 * 2.0**-24 * sizes).all()
        # The last columns are written out, as outcomes are.
        mixed = CodedColumns(codes[:-1], tables[:-1], roots, scores[-1:])
        assert_close(weighted_gram(mixed, weights, runner), gram, 1e-11)
        for stored in CodedColumns(codes, tables, roots, scores[:0]), mixed:
            rough = stored.products(vectors, runner, np.empty((len(vectors), count), np.float32))
            bounds = products.rough_error(rows) * abs(vectors) @ abs(scores.T)
            assert (abs(rough - vectors @ scores.T) <= bounds).all()


def test_rough_products_beside_an_outcome_are_the_same_for_any_threads():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(6000, 296), dtype=np.uint8)
    parts = rng.normal(size=(6000, 5)), rng.random(296), rng.normal(size=(1, 296))
    stored, vectors = CodedColumns(codes, *parts), rng.normal(size=(9, 296))
    alone, shared = (
        stored.products(vectors, Runner(threads), np.empty((9, 6001), np.float32))
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("levels", [1, 2, 3, 4, 5, 6])
def test_the_rows_products_by_patterns_of_many_columns(levels):
    rng = np.random.default_rng(levels)
    codes = rng.integers(levels, size=(3001, 296), dtype=np.uint8)
    tables, roots, weights = rng.normal(size=(3001, levels)), rng.random(296), rng.random(3001)
    scores = np.take_along_axis(tables, codes, axis=1) * roots
    assert coded._columns_together(levels, 296) > 1 or levels == 1
    found = np.zeros((296, 296))
    CodedColumns(codes, tables, roots, scores[:0]).add_row_products((0, 3001), weights, found)
    assert_close(np.triu(found), np.triu(scores.T * weights @ scores), 1e-10)


@pytest.mark.parametrize("shape", [(1, 1100, 32), (7, 300, 191), (32, 600, 1000)])
def test_a_few_rows_give_the_same_sums_without_packing(shape, monkeypatch):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=(shape[1], shape[2] + 3))[:, 3:]
    monkeypatch.setattr(products, "_PREFERS_WIDE", True)
    found = products.product(left, right, Runner(2))
    np.testing.assert_array_equal(found, products.Panels.of(right).product(left))
    assert_close(found, left @ right, 1e-11)


@pytest.mark.parametrize("prefers_wide", [False, True])
@pytest.mark.parametrize("size", [8, 40, 48, 200, 296, 520])
def test_half_of_a_symmetric_matrix_gives_its_forms(size, prefers_wide, monkeypatch):
    monkeypatch.setattr(products, "_PREFERS_WIDE", prefers_wide)
    rng = np.random.default_rng(size)
    square, vectors = rng.normal(size=(size, size)), rng.normal(size=(13, size))
    forms = products.Panels.half_of(square + square.T).product(vectors) @ vectors.T
    assert_close((forms + forms.T) / 2, vectors @ (square + square.T) @ vectors.T, 1e-10)


@pytest.mark.parametrize("size", [1, 63, 193, 500])
def test_a_symmetric_sum_reads_only_the_upper_triangle(size):
    rng = np.random.default_rng(size)
    rows, steps = rng.normal(size=(3, size)), rng.normal(size=(7, size))
    found = np.where(np.tri(size, k=-1), np.nan, rows.T @ rows)
    products.add_symmetric(-steps, steps, found, Runner(2))
    assert_close(found, rows.T @ rows - steps.T @ steps, 1e-12)


@given(seeds, st.sampled_from("CF"))
def test_codes_hold_each_column_of_bytes(seed, order):
    rng = np.random.default_rng(seed)
    values = np.array(rng.integers(-9, 90, rng.integers(1, 150, 2)), np.int8, order=order)
    ones = np.ones(len(values))
    codes, grid = Part(values, None, ones, ones, np.arange(ones.size)).coded(Runner(2))
    np.testing.assert_array_equal(grid[codes[:, : ones.size]].T, values)
    assert not codes[:, ones.size :].any()


@pytest.mark.parametrize("size", [31, 32, 33, 100])
def test_a_whitener_skips_what_earlier_terms_determine(size):
    terms = np.random.default_rng(size).normal(size=(size, 200))
    terms[-2] = terms[0] - terms[3]
    kept = np.arange(size) != size - 2
    expected = np.zeros((size, size))
    expected[np.ix_(kept, kept)] = np.linalg.inv(np.linalg.cholesky(terms[kept] @ terms[kept].T))
    assert_close(whitener_of(terms @ terms.T), expected, 1e-12)


@given(seeds, st.integers(1, 9), st.integers(0, 9))
def test_the_whiteners_of_singular_blocks(seed, size, rank):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(5, size, rank)) * 10.0 ** rng.integers(-6, 7, (5, size, 1))
    blocks = columns @ columns.transpose(0, 2, 1)
    directions = whiteners(blocks, blocks.diagonal(axis1=1, axis2=2), 0) @ columns
    found = directions @ directions.transpose(0, 2, 1)
    assert_close(found, np.broadcast_to(np.diag(np.arange(size) < rank), found.shape), 1e-6)


@given(seeds, st.integers(1, 20), st.integers(1, 12))
def test_the_traces_of_many_blocks(seed, sets, size):
    roots = np.random.default_rng(seed).normal(size=(3, sets, size, 5))
    forms = roots @ roots.swapaxes(2, 3)
    found = np.empty((3, sets))
    trace_ratios(forms, 0.01, found)
    ratios = np.linalg.solve(forms[0] + 0.01 * np.eye(size), forms[1:])
    np.testing.assert_allclose(found[1:], np.trace(ratios, axis1=2, axis2=3), 1e-9)


def test_the_blocks_of_three_forms():
    rng = np.random.default_rng(0)
    residuals, halves = rng.normal(size=(2, 4, 7, 40))
    shares, found = rng.random(40), np.empty((3, 4, 7, 7))
    sum_blocks(residuals, 2 * residuals, halves, shares, found)
    forms = np.array([2 * residuals, halves, residuals * shares]) @ residuals.swapaxes(1, 2)
    assert_close(found, (forms + forms.swapaxes(2, 3)) / 2, 1e-13)
