"""The search in rounds gives the picks of the definition, on every kind of storage."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import fastpva
from fastpva._linalg import products
from fastpva._linalg.stored import Stored
from fastpva._runtime.parallel import Runner
from fastpva._scoring import compact
from fastpva._selection.objectives.rounds import among_rows
from fastpva._selection.searches import greedy

from .. import naive
from ..helpers import assert_close, factor_data, mixed_data, seeds
from ..naive_prediction import noisy_greedy, scored, trace_greedy

pytestmark = pytest.mark.kernels
STORAGE = {"written": np.asarray, "sparse": sparse.csc_array, "bytes": lambda x: x.astype(np.int8)}


@pytest.fixture(autouse=True)
def always_coded(monkeypatch):
    monkeypatch.setattr(compact, "FEWEST_CODED", 0)


def uneven_counts(rng, n, p):
    """Rows differ in depth and columns in rarity, so the discount matters."""
    rates = rng.lognormal(0, 0.6, (n, 1)) * rng.lognormal(-1.5, 1, p)
    return rng.poisson(np.minimum(rates * np.exp(0.4 * factor_data(rng, n, p, 3)), 50)) * 1.0


@pytest.mark.parametrize("storage", STORAGE)
@settings(max_examples=8)
@given(seeds, st.sampled_from([(90, 60), (45, 250)]), st.booleans())
def test_equals_the_definition(storage, seed, shape, wide):
    rng = np.random.default_rng(seed)
    data, counts = uneven_counts(rng, *shape), rng.integers(1, 4, shape[0])
    weights, importance = rng.lognormal(0, 0.5, shape[0]), rng.uniform(0.2, 2, shape[1])
    rows, row_weights = data.repeat(counts, axis=0), weights.repeat(counts)
    scores = scored(rows, rows, weights=row_weights)
    picks, shares = noisy_greedy(scores, 50, row_weights, importance)
    options = {"weights": weights, "counts": counts, "importance": importance, "wide": wide}
    found = fastpva.select(STORAGE[storage](data), 50, **options)
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)


@pytest.mark.parametrize("wide", [True, False])
def test_hundreds_of_picks(wide):
    data = factor_data(np.random.default_rng(0), 40, 300, 3)
    picks, shares = noisy_greedy(scored(data, data), 280)
    found = fastpva.select(data, 280, wide=wide)
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)


@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_rough_first_gains_of_sparse_columns_do_not_decide_a_pick(method):
    rng = np.random.default_rng(0)
    data = uneven_counts(rng, 600, 200) * (rng.random((600, 200)) < 0.6)
    # Copies that are better by less than float32 can tell.
    data = np.c_[data, data[:, :100] * (1 + 3e-8 * rng.random((600, 100)))]
    dense, compressed = (
        fastpva.select(form(data), 60, method=method) for form in (np.asarray, sparse.csr_array)
    )
    assert compressed.names == dense.names
    assert_close(compressed.explained, dense.explained, 1e-10)


@pytest.mark.parametrize("storage", ["written", "sparse"])
@pytest.mark.parametrize("wide", [True, False])
def test_exact_readings_run_to_the_rank_of_nearly_collinear_columns(storage, wide):
    data = factor_data(np.random.default_rng(0), 30, 80, 3, noise=0.002)
    data[:, 5], data[:, 6] = data[:, 4], -data[:, 4]
    found = fastpva.select(STORAGE[storage](data), 40, method="covariance", wide=wide)
    assert (found.stopped, len(found.names), found.explained[-1]) == ("rank", 29, 1)
    # The copies cannot be picked, but make their column count three times.
    distinct = np.delete(np.arange(80), [5, 6])
    tripled = (data * np.where(np.arange(80) == 4, np.sqrt(3), 1))[:, distinct]
    picks, _ = naive.greedy_by_downdating(np.cov(tripled.T, dtype=np.longdouble), 25)
    assert found.indices.tolist()[:25] == distinct[picks].tolist()


@pytest.mark.parametrize("storage", ["written", "sparse"])
@pytest.mark.parametrize(("n", "p"), [(4000, 40), (4000, 200), (400, 1000)])
def test_columns_that_differ_from_a_pick_in_a_few_neighbouring_ranks(storage, n, p):
    rng = np.random.default_rng(0)
    data = np.tile(np.arange(n, dtype=float)[:, None], p)
    for column in data.T[1:]:
        for row in 2 * rng.choice(n // 4 + np.arange(-10, 10), 4, replace=False):
            column[[row, row + 1]] = column[[row + 1, row]]
    scores = scored(data, data)
    left = scores - np.outer(scores[:, 0], scores[:, 0] @ scores) / (scores[:, 0] @ scores[:, 0])
    found = fastpva.select(STORAGE[storage](scores), 6, include=[0], method="covariance")
    assert found.indices.tolist()[1:] == [1 + j for j in naive.greedy(left.T[1:] @ left[:, 1:], 5)]


@pytest.mark.parametrize(
    "options",
    [
        {"include": [7, 3], "exclude": [1]},
        {"costs": np.arange(70) % 3 + 1, "budget": 12},
        {"subscales": np.arange(70) % 7, "max_per_subscale": 2, "min_per_subscale": 1},
        {"outcomes": np.sin(np.arange(50)), "covariates": list("ab") * 25},
        {"noise": 0.3},
    ],
)
def test_other_options_give_the_same_on_every_storage_and_route(options):
    data = uneven_counts(np.random.default_rng(0), 50, 70)
    expected = fastpva.select(data, 8, wide=False, **options)
    for store in STORAGE.values():
        for wide in True, False:
            found = fastpva.select(store(data), 8, wide=wide, **options)
            assert found.names == expected.names
            assert_close(found.explained, expected.explained, 1e-10)
            assert_close(found.residual_variance, expected.residual_variance, 1e-10)


def test_a_float32_matrix_does_not_change_the_picks():
    data = mixed_data(0, 50, 70, gaps=0.1)
    found, expected = (fastpva.select(data, 8, dtype=x) for x in (np.float32, np.float64))
    assert found.names == expected.names
    assert_close(found.explained, expected.explained, 1e-10)


@pytest.mark.parametrize("storage", STORAGE)
def test_threads_change_no_bit(storage):
    data = STORAGE[storage](uneven_counts(np.random.default_rng(0), 600, 2000))
    alone, shared = (fastpva.select(data, 20, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(shared.residual_variance, alone.residual_variance)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("slight", [0, 1e-12])
def test_picks_after_the_important_columns_take_few_passes(storage, slight, monkeypatch):
    data, importance = uneven_counts(np.random.default_rng(1), 60, 900), np.full(900, slight, float)
    data[0], importance[[5, 700]] = data[1] + 1, 1
    vectors, products = [], Stored.products
    monkeypatch.setattr(
        Stored, "products", lambda *x, **k: vectors.append(len(x[1])) or products(*x, **k)
    )
    found = fastpva.select(STORAGE[storage](data), 5, importance=importance, method="covariance")
    centred = data - data.mean(axis=0)
    left = centred - centred[:, [5, 700]] @ np.linalg.lstsq(centred[:, [5, 700]], centred)[0]
    others = np.setdiff1d(np.flatnonzero(data.any(axis=0)), [5, 700])
    picks, _ = trace_greedy(left.T[others] @ left[:, others], 3, 1e-12)
    later = others[picks].tolist() if slight else [0, 1, 2]
    assert (sorted(found.indices[:2]), found.indices[2:].tolist()) == ([5, 700], later)
    assert sum(vectors) < 300


@pytest.mark.parametrize("storage", ["written", "sparse"])
def test_a_free_column_does_not_widen_the_ties_among_the_others(storage, monkeypatch):
    # Only the walk by gain per cost is at issue, and the better of two walks would hide it.
    monkeypatch.setattr(greedy, "walk", lambda *x, walk=greedy.walk, **_: walk(*x, per_cost=True))
    rng = np.random.default_rng(0)
    data = rng.normal(size=(60, 1)) + rng.normal(size=(60, 400))
    # Near copies of a good column, which differ from it in one pair of neighbouring ranks.
    data[:, 1:40] = data[:, 1:].mean(axis=1, keepdims=True)
    for column, pair in zip(data.T[1:40], np.argsort(data[:, 1])[np.c_[10:49, 11:50]], strict=True):
        column[pair] = column[pair[::-1]]
    options = {"costs": np.r_[0, np.ones(399)], "budget": 3, "include": [0]}
    found = fastpva.select(STORAGE[storage](data), **options)
    assert found.indices.tolist() == noisy_greedy(scored(data, data), 4, include=[0])[0]


@pytest.mark.parametrize("storage", STORAGE)
def test_progress_is_reported_before_the_first_pick(storage):
    data, stages = uneven_counts(np.random.default_rng(0), 300, 700), []
    fastpva.select(STORAGE[storage](data), 3, progress=lambda stage, *_: stages.append(stage))
    order = list(dict.fromkeys(stages))
    assert order[:2] == ["reading", "scores"] and order[-2:] == ["first gains", "selection"]


@settings(max_examples=30)
@given(seeds, st.lists(st.sampled_from([1, 5, 17, 33, 200, 520]), min_size=3, max_size=3))
def test_products_are_the_same_for_either_panel_any_layout_and_any_threads(seed, shape):
    rng = np.random.default_rng(seed)
    left, right = rng.standard_normal(shape[:2]), rng.standard_normal(shape[1:])
    weights, found = rng.random(shape[1]), []
    for prefers_wide in False, True:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(products, "_PREFERS_WIDE", prefers_wide)
            found.append(products.product(left, right, Runner(), weights))
            turned = np.asfortranarray(left), right.repeat(2, axis=1)[:, ::2]
            found.append(products.product(*turned, Runner(3), weights))
    assert_close(found[0], left * weights @ right, 1e-11)
    assert all(np.array_equal(each, found[0]) for each in found)


def test_narrow_panels_give_the_same_sparse_picks(monkeypatch):
    data = sparse.csr_array(uneven_counts(np.random.default_rng(0), 400, 300))
    found = []
    for prefers_wide in False, True:
        monkeypatch.setattr(products, "_PREFERS_WIDE", prefers_wide)
        found.append(fastpva.select(data, 30).residual_variance)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("largest", [7, 40_000.5])
def test_sparse_rows_in_several_pieces(largest):
    data = uneven_counts(np.random.default_rng(0), 9000, 40)
    data[0, 0] = largest
    options = {"outcomes": data[:, :9].sum(axis=1), "covariates": np.arange(9000) % 3}
    for method in "predictive", "covariance":
        dense, compressed = (
            fastpva.select(form(data), 12, method=method, **options)
            for form in (np.asarray, sparse.csr_array)
        )
        assert compressed.names == dense.names
        assert_close(compressed.explained, dense.explained, 1e-10)
        assert_close(compressed.substitutes().loss, dense.substitutes().loss, 1e-10)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_rehearsed_rounds_equal_the_search_on_the_matrix(monkeypatch, storage, method):
    rng = np.random.default_rng(0)
    data = uneven_counts(rng, 24, 3600) + (rng.random((24, 3600)) < 0.9)
    data[:, 1::9] = data[:, ::9]
    importance = rng.uniform(0.2, 2, 3600)
    rehearsed, only = [], among_rows.AmongRows.only
    monkeypatch.setattr(among_rows, "_REHEARSED", 2)
    monkeypatch.setattr(
        among_rows.AmongRows, "only", lambda *x: rehearsed.append(x[1].size) or only(*x)
    )
    options = {"method": method, "importance": importance, "exclude": list(range(0, 3600, 7))}
    found = fastpva.select(STORAGE[storage](data), 40, **options)
    # With this method the rows run out, and the last pick is a tie among all the columns.
    count = 40 if method == "predictive" else 20
    expected = fastpva.select(data, count, wide=False, **options)
    assert max(rehearsed) > 1500
    assert len(found.names) == (40 if method == "predictive" else 23)
    assert found.names[:count] == expected.names
    assert_close(found.explained[:count], expected.explained, 1e-10)
