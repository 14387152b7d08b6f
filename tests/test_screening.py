"""Screened steps, on every kind of storage, give the picks of the definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import fastpva
from fastpva._linalg.stored import Stored
from fastpva._scoring import compact
from fastpva._selection.objectives import predictive
from fastpva._selection.searches import greedy

from .helpers import assert_close, factor_data, mixed_data, seeds
from .naive_prediction import discounted_greedy, scored

pytestmark = pytest.mark.kernels
STORAGE = {"written": np.asarray, "sparse": sparse.csc_array, "bytes": lambda x: x.astype(np.int8)}


@pytest.fixture(autouse=True)
def always_screened(monkeypatch):
    monkeypatch.setattr(compact, "_FEWEST_CODED", 0)
    monkeypatch.setattr(predictive, "_FEWEST_SCREENED_COLUMNS", 0)
    monkeypatch.setattr(predictive, "_FEWEST_SCREENED_VALUES", 0)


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
    picks, shares = discounted_greedy(scores, 25, row_weights, importance)
    options = {"weights": weights, "counts": counts, "importance": importance, "wide": wide}
    found = fastpva.select(STORAGE[storage](data), 25, **options)
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)


@pytest.mark.parametrize("storage", ["written", "sparse"])
@pytest.mark.parametrize("wide", [True, False])
def test_runs_to_the_rank_of_nearly_collinear_columns(storage, wide):
    data = factor_data(np.random.default_rng(0), 30, 80, 3, noise=0.02)
    data[:, 5], data[:, 6] = data[:, 4], -data[:, 4]
    found = fastpva.select(STORAGE[storage](data), 40, wide=wide)
    assert (found.stopped, len(found.names), found.explained[-1]) == ("rank", 29, 1)
    assert found.indices.tolist()[:25] == discounted_greedy(scored(data, data), 25)[0]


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
    found = fastpva.select(STORAGE[storage](data), 6, include=[0])
    assert found.indices.tolist()[1:] == discounted_greedy(left, 5, exclude=[0])[0]


@pytest.mark.parametrize(
    "options",
    [
        {"include": [7, 3], "exclude": [1]},
        {"costs": np.arange(70) % 3 + 1, "budget": 12},
        {"outcomes": np.sin(np.arange(50)), "covariates": list("ab") * 25},
        {"dtype": np.float32, "wide": False},
        {"search": "swap"},
    ],
)
def test_other_options_give_what_they_do_unscreened(options, monkeypatch):
    data = mixed_data(0, 50, 70, gaps=0.1)
    found = fastpva.select(data, 8, **options)
    monkeypatch.undo()
    expected = fastpva.select(data, 8, **options)
    assert found.names == expected.names
    assert_close(found.explained, expected.explained, 1e-10)
    assert_close(found.residual_variance, expected.residual_variance, 1e-10)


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
    found = fastpva.select(STORAGE[storage](data), 5, importance=importance)
    scores = scored(data, data)
    left = scores - scores[:, [5, 700]] @ np.linalg.lstsq(scores[:, [5, 700]], scores)[0]
    left[:, [5, 700]] = 0
    later = discounted_greedy(left, 3)[0] if slight else [0, 1, 2]
    assert (sorted(found.indices[:2]), found.indices[2:].tolist()) == ([5, 700], later)
    assert sum(vectors) < 300


@pytest.mark.parametrize("storage", ["written", "sparse", "unscreened"])
def test_a_free_column_does_not_widen_the_ties_among_the_others(storage, monkeypatch):
    if storage == "unscreened":
        monkeypatch.undo()
    # Only the walk by gain per cost is at issue, and the better of two walks would hide it.
    monkeypatch.setattr(greedy, "walk", lambda *x, walk=greedy.walk, **_: walk(*x, per_cost=True))
    rng = np.random.default_rng(0)
    data = rng.normal(size=(60, 1)) + rng.normal(size=(60, 400))
    # Near copies of a good column, which differ from it in one pair of neighbouring ranks.
    data[:, 1:40] = data[:, 1:].mean(axis=1, keepdims=True)
    for column, pair in zip(data.T[1:40], np.argsort(data[:, 1])[np.c_[10:49, 11:50]], strict=True):
        column[pair] = column[pair[::-1]]
    scores = scored(data, data)
    left = scores - np.outer(scores[:, 0], scores[:, 0] @ scores) / (scores[:, 0] @ scores[:, 0])
    options = {"costs": np.r_[0, np.ones(399)], "budget": 3, "include": [0]}
    found = fastpva.select(STORAGE.get(storage, np.asarray)(data), **options)
    assert found.indices.tolist()[1:] == discounted_greedy(left, 3, exclude=[0])[0]
