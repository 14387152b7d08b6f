"""Swap and exact search, the three criteria, and constraints."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastpva

from .. import naive
from ..helpers import assert_close, dataset, factor_data, random_covariance, seeds

pytestmark = pytest.mark.kernels

CRITERIA = ["trace", "determinant", "frobenius"]
SEARCHES = ["greedy", "swap", "exact"]
every_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@pytest.mark.parametrize(
    ("q", "exclude", "published"),
    [
        (1, [], 0.6729689),
        (2, [], 0.8016409),
        (3, [], 0.9043760),
        (4, [], 0.9510757),
        (5, [], 0.9804629),
        (2, [5], 0.7982296),
        (3, [5], 0.8791856),
    ],
)
def test_swiss_matches_subselect(q, exclude, published):
    swiss = dataset("datasets", "swiss")
    for selection in (
        fastpva.select_matrix(swiss.corr(), q, search="exact", exclude=exclude),
        fastpva.select(swiss, q, method="pearson", search="exact", exclude=exclude),
    ):
        assert selection.proved_optimal
        assert_close(np.sqrt(selection.explained[-1]), published, 5e-8)


def random_constraints(rng, p, kinds):
    order, options = rng.permutation(p).tolist(), {}
    if "include" in kinds:
        options["include"] = order[: rng.integers(1, 3)]
    if "exclude" in kinds:
        options["exclude"] = order[2:4]
    if "subscales" in kinds:
        options["subscales"] = [["a", "b", "c", None][j % 4] for j in rng.permutation(p)]
        options["min_per_subscale"] = {label: int(rng.integers(0, 2)) for label in "abc"}
        options["max_per_subscale"] = {label: int(rng.integers(1, 3)) for label in "abc"}
    if "budget" in kinds:
        options["costs"], options["budget"] = rng.integers(0, 9, p), int(rng.integers(4, 18))
    return options


@every_criterion
@settings(max_examples=120)
@given(
    seeds,
    st.sets(st.sampled_from(["include", "exclude", "subscales", "budget", "importance"])),
    st.sampled_from([1, 3, 4, 5, 6, None]),
    st.sampled_from([None, None, 4]),
)
def test_every_search_against_brute_force(criterion, seed, kinds, q, rank):
    if q is None and ("budget" not in kinds or criterion == "determinant"):
        q = 2
    p, rng = 10, np.random.default_rng(seed)
    matrix = random_covariance(seed, p, None if criterion == "determinant" else rank)
    options = random_constraints(rng, p, kinds)
    importance = rng.uniform(0.1, 3, p) if "importance" in kinds else np.ones(p)
    if "importance" in kinds and criterion != "determinant":
        importance[0] = 0
    subsets = [
        s for k in ([q] if q else range(1, p + 1)) for s in itertools.combinations(range(p), k)
    ]
    losses = [
        naive.loss(matrix, s, criterion, importance)
        for s in subsets
        if naive.is_allowed(s, **options)
    ]

    def run(search):
        return fastpva.select_matrix(
            matrix,
            q,
            search=search,
            criterion=criterion,
            importance=importance,
            restarts=0,
            **options,
        )

    if not losses:
        with pytest.raises(ValueError, match=r"include|per_subscale|budget"):
            run("greedy")
        return
    results = [run(search) for search in SEARCHES]
    for result in results:
        assert naive.is_allowed(result.indices, **options)
        assert len(result.indices) == q or q is None or result.stopped == "rank"
        share = 1 - naive.loss(matrix, result.indices, "trace", importance) / (
            importance @ matrix.diagonal()
        )
        assert_close(result.explained[-1], share, 1e-8)
    by_greedy, by_swap, by_exact = (
        naive.loss(matrix, r.indices, criterion, importance) for r in results
    )
    assert by_swap <= by_greedy + 1e-9
    assert_close(by_exact, min(losses), 1e-7)
    assert [result.proved_optimal for result in results] == [False, False, True]


@every_criterion
@pytest.mark.parametrize("seed", range(4))
def test_bounds_cut_no_optimum_in_deeper_trees(criterion, seed):
    matrix = np.corrcoef(factor_data(np.random.default_rng(seed), 30, 15, 4).T)
    losses = {
        s: naive.loss(matrix, s, criterion, np.ones(15))
        for s in itertools.combinations(range(15), 6)
    }
    found = fastpva.select_matrix(matrix, 6, search="exact", criterion=criterion, restarts=0)
    assert tuple(sorted(found.indices)) == min(losses, key=losses.get)


@every_criterion
@given(seeds)
def test_greedy_and_swap_take_the_best_single_step(criterion, seed):
    p, matrix = 18, random_covariance(seed, 18)
    importance = np.random.default_rng(seed).uniform(0.2, 2, p)
    options = {"criterion": criterion, "importance": importance}

    def loss(subset):
        return naive.loss(matrix, subset, criterion, importance)

    picks = fastpva.select_matrix(matrix, 10, **options).indices.tolist()
    for k in range(10):
        assert picks[k] == min(set(range(p)) - set(picks[:k]), key=lambda j: loss([*picks[:k], j]))
    found = set(fastpva.select_matrix(matrix, 10, search="swap", restarts=0, **options).indices)
    neighbours = [found - {old} | {new} for old in found for new in set(range(p)) - found]
    assert loss(found) <= min(map(loss, neighbours)) + 1e-9


@every_criterion
def test_swap_nearly_always_finds_the_optimum(criterion):
    hits = 0
    for seed in range(40):
        matrix, q = random_covariance(seed, 20, scaled=False), 3 + seed % 8
        options = {"criterion": criterion, "seed": seed}
        best = fastpva.select_matrix(matrix, q, search="exact", restarts=0, **options)
        assert best.proved_optimal
        hits += set(fastpva.select_matrix(matrix, q, search="swap", **options).names) == set(
            best.names
        )
    assert hits >= 38


@pytest.mark.parametrize("criterion", ["trace", "frobenius"])
def test_swap_improves_on_nearly_collinear_spectra(criterion):
    matrix = dataset("modeldata", "meats").filter(like="x_").corr().to_numpy()
    greedy, swapped = (
        naive.conditional_covariance(
            matrix,
            fastpva.select_matrix(matrix, 9, search=s, criterion=criterion, restarts=0).indices,
        )
        for s in ("greedy", "swap")
    )
    measure = np.trace if criterion == "trace" else np.linalg.norm
    assert measure(swapped) < 0.9 * measure(greedy)


def test_a_search_that_runs_out_of_time_says_so():
    matrix = random_covariance(0, 80)
    with pytest.warns(fastpva.FastPVAWarning, match="Not proved optimal"):
        result = fastpva.select_matrix(matrix, 20, search="exact", time_limit=0, restarts=1)
    assert not result.proved_optimal
    assert result.explained[-1] >= fastpva.select_matrix(matrix, 20).explained[-1]


def test_a_better_search_reaches_a_target_with_fewer():
    matrix = dataset("datasets", "swiss").corr()
    assert len(fastpva.select_matrix(matrix, target=0.81).names) == 4
    result = fastpva.select_matrix(matrix, target=0.81, search="exact")
    assert (len(result.names), result.stopped, result.proved_optimal) == (3, "target", True)


def test_a_target_does_not_stop_before_the_minima_are_met():
    result = fastpva.select_matrix(
        random_covariance(0, 9), target=0.01, subscales=list("aaabbbccc"), min_per_subscale=1
    )
    assert sorted(result.indices // 3) == [0, 1, 2]


def test_greedy_does_not_spend_the_budget_on_one_dear_pick():
    matrix = np.diag([1.2, 1, 1, 1])
    result = fastpva.select_matrix(matrix, costs={"x0": 0.3, "x1": 0.1, 2: 0.1, 3: 0.1}, budget=0.3)
    assert (result.names, result.stopped) == (["x1", "x2", "x3"], "constraints")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_per_subscale": 2}, "q=3 is fewer than the 4 picks required by min_per_subscale"),
        ({"max_per_subscale": 1}, "q=3 is more than the 2 that max_per_subscale allows"),
        ({"min_per_subscale": {"a": 3}, "exclude": 0}, "subscale 'a'.* only 2 can be picked"),
        ({"min_per_subscale": 2, "max_per_subscale": 1}, "above its max_per_subscale"),
        ({"max_per_subscale": {"b": 1}, "include": [3, 4]}, "subscale 'b': include holds 2"),
        ({"min_per_subscale": {"c": 1}}, "no subscale 'c'"),
        ({"subscales": {"a": [0, 1], "b": [1]}, "min_per_subscale": 1}, "overlap.*'x1'"),
        ({"subscales": None, "min_per_subscale": 1}, "needs subscales"),
        ({"min_per_subscale": {"b": 2}, "costs": range(6), "budget": 6}, "budget=6.*costs 7"),
        ({"subscales": None, "costs": {"x0": 1}, "budget": 6}, "costs needs.*'x1'"),
        ({"subscales": None, "budget": 6}, "costs and budget go together"),
        ({"subscales": None, "importance": [1, -1, 1, 1, 1, 1]}, "importance needs.*'x1'"),
        ({"subscales": None, "search": "anneal"}, "search must be one of"),
        ({"subscales": None, "search": "swap", "q": None}, "needs q"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(ValueError, match=message):
        fastpva.select_matrix(np.eye(6), **{"q": 3, "subscales": list("aaabbb")} | options)
