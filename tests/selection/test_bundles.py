"""Columns that are picked together."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matplotlib.figure import Figure
from scipy import sparse

import fastpva
from fastpva import plots

from .. import naive
from ..command_line import as_json, printed, refusal, saved
from ..helpers import assert_close, dataset, factor_data, random_covariance, seeds

TESTS = {
    "exam": ["ascites", "hepato", "spiders", "edema"],
    "liver panel": ["bili", "albumin", "alk.phos", "ast"],
}
COSTS = {"exam": 10, "liver panel": 15, "chol": 10, "platelet": 8, "protime": 8, "stage": 60}


@pytest.fixture(scope="module")
def visits():
    columns = [name for label in COSTS for name in TESTS.get(label, [label])]
    return dataset("survival", "pbcseq")[columns]


def random_bundles(rng, p):
    labels = rng.integers(p // 2, size=p)
    return {f"b{k}": np.flatnonzero(labels == k).tolist() for k in np.unique(labels)}


def best_by_enumeration(matrix, members, is_allowed):
    every = (itertools.combinations(members, k) for k in range(1, len(members) + 1))
    subsets = filter(is_allowed, itertools.chain(*every))
    return max(naive.share(matrix, [j for x in each for j in members[x]]) for each in subsets)


def covariance_of_scores(table):
    """Expected normal scores from their definition, with a gap as the mean."""
    from scipy.stats import norm

    scores = np.zeros(table.shape)
    for j, column in enumerate(table.to_numpy(float).T):
        seen = ~np.isnan(column)
        _, codes, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
        ends = np.r_[0, counts.cumsum()] / counts.sum()
        scores[seen, j] = (-np.diff(norm.pdf(norm.ppf(ends))) / np.diff(ends))[codes]
    return scores.T @ scores


def best_battery(visits, costs, budget):
    members = {x: visits.columns.get_indexer(TESTS.get(x, [x])).tolist() for x in costs}
    matrix = covariance_of_scores(visits)
    return best_by_enumeration(matrix, members, lambda x: sum(map(costs.get, x)) <= budget)


@pytest.mark.parametrize("budget", [15, 25, 35])
def test_exact_search_on_a_real_battery_equals_enumeration(visits, budget):
    found = fastpva.select(visits, bundles=TESTS, costs=COSTS, budget=budget, search="exact")
    assert found.proved_optimal
    assert found.cost == sum(map(COSTS.get, found.purchases)) <= budget
    assert_close(found.explained[-1], best_battery(visits, COSTS, budget), 1e-9)


def test_swaps_on_a_real_battery_equal_enumeration(visits):
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(20):
        costs = {label: int(rng.integers(5, 40)) for label in COSTS}
        budget = int(rng.integers(min(costs.values()), sum(costs.values())))
        found = fastpva.select(visits, bundles=TESTS, costs=costs, budget=budget, search="swap")
        hits += abs(found.explained[-1] - best_battery(visits, costs, budget)) < 1e-9
    assert hits >= 18


@settings(max_examples=25)
@given(seeds)
def test_exact_search_meets_every_constraint(seed):
    rng = np.random.default_rng(seed)
    matrix, members = random_covariance(seed, 16), random_bundles(rng, 16)
    labels = list(members)
    costs = dict(zip(labels, rng.integers(1, 4, len(labels)).tolist(), strict=True))
    q = [None, 3][seed % 2]

    def is_allowed(subset):
        fits = sum(map(costs.get, subset)) <= 9 and len(subset) == (q or len(subset))
        return fits and labels[0] in subset and len({*subset} & {*labels[1:3]}) == 1

    limits = {"subscales": {"a": labels[1:3]}, "min_per_subscale": 1, "max_per_subscale": 1}
    options = {"bundles": members, "costs": costs, "budget": 9, "include": labels[0], **limits}
    found = fastpva.select_matrix(matrix, q, search="exact", **options)
    assert is_allowed(found.purchases)
    assert_close(found.explained[-1], best_by_enumeration(matrix, members, is_allowed), 1e-9)


@settings(max_examples=25)
@given(seeds)
def test_greedy_search_takes_the_best_purchase_each_time(seed):
    matrix = random_covariance(seed, 20)
    members = random_bundles(np.random.default_rng(seed), 14) | {
        f"x{j}": [j] for j in range(14, 20)
    }
    found = fastpva.select_matrix(matrix, 5, bundles={k: x for k, x in members.items() if "b" in k})
    columns = []
    for label in found.purchases:
        left = (x for x in members if members[x][0] not in columns)
        assert label == max(left, key=lambda x: naive.share(matrix, columns + members[x]))
        columns += members[label]
    assert found.indices.tolist() == columns
    shares = [naive.share(matrix, columns[: k + 1]) for k in range(len(columns))]
    assert_close(found.explained, shares, 1e-9)


@pytest.mark.parametrize("method", ["predictive", "covariance", "spearman"])
def test_the_storage_changes_no_pick(method):
    rng = np.random.default_rng(0)
    data = np.maximum(factor_data(rng, 40, 150, 6), 0.5) - 0.5
    data[:, 1], data[:, 2] = data[:, 0], 0
    options = {"bundles": np.r_[np.arange(120) // 4, [None] * 30], "method": method}
    expected = fastpva.select(data, 6, wide=False, **options)
    for table in data, sparse.csr_array(data):
        found = fastpva.select(table, 6, wide=True, **options)
        assert found.names == expected.names
        assert_close(found.explained, expected.explained, 1e-9)


def test_bundles_of_one_column_change_nothing():
    data = factor_data(np.random.default_rng(0), 50, 30, 4)
    found = fastpva.select(data, 8, bundles={"a": 3, "b": 7})
    assert found.names == fastpva.select(data, 8).names


@pytest.mark.parametrize("search", ["greedy", "swap", "exact"])
@pytest.mark.parametrize("method", ["predictive", "pearson"])
@pytest.mark.parametrize(("n", "p"), [(30, 60), (60, 200), (300, 5), (2000, 3)])
def test_twenty_noise_columns_never_beat_a_real_one(search, method, n, p):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        real = rng.normal(size=(n, 1)) + rng.normal(size=(n, p))
        data = np.hstack([rng.lognormal(size=(n, 20)), real])
        options = {"search": search, "method": method, "restarts": 0}
        found = fastpva.select(data, 1, bundles={"noise": range(20)}, **options)
        assert found.purchases != ["noise"]


def test_a_bundle_that_is_related_only_within_itself_keeps_its_worth():
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(500, 1)) + 2 * rng.normal(size=(500, p)) for p in (10, 5)]
    found = fastpva.select(np.hstack(blocks), 1, bundles={"own": range(10)})
    assert (found.purchases, found.notes) == (["own"], ())


def test_additive_selection_buys_the_pair_that_explains_the_curves():
    rng = np.random.default_rng(0)
    a, b, *noise = rng.normal(size=(8, 400))
    data = np.column_stack([a, b, a**2, b**2, np.abs(a), np.cos(b), *noise])
    bundles = {"pair": [0, 1], "noise": [6, 7]}
    for search in "greedy", "exact":
        found = fastpva.select(data, 1, method="additive", bundles=bundles, search=search)
        assert found.purchases == ["pair"]


def test_every_figure_counts_purchases(visits, tmp_path):
    found = fastpva.select(visits, 3, bundles=TESTS)
    assert found.purchases[:2] in (["exam", "liver panel"], ["liver panel", "exam"])
    assert found.purchase_ends.tolist() == [3, 7, 8]
    assert found.to_frame().variable.tolist() == found.purchases
    check = fastpva.cross_validate(found)
    assert_close(check.held_out, found.explained[found.purchase_ends], 0.04)
    assert found.noise_share < found.explained[-1]
    assert all(
        {0, 1, 2, 3} <= {*x} for x in fastpva.stability(visits, 2, bundles=TESTS, samples=5).subsets
    )

    matrix = covariance_of_scores(visits)
    others = found.substitutes(1)
    assert others.picks == found.purchases
    for pick, other, loss in zip(others.picks, others.names, others.loss, strict=True):
        names = [x for x in found.names if x not in TESTS.get(pick, [pick])] + [other]
        share = naive.share(matrix, visits.columns.get_indexer(names).tolist())
        assert_close(loss, found.explained[-1] - share, 1e-9)

    found.save(tmp_path / "saved.json")
    for copy in fastpva.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(found)):
        assert (copy.purchases, copy.bundles) == (found.purchases, TESTS)
    fastpva.report(found, tmp_path / "page.html", held_out=check)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"3 picks predicted {check.held_out[-1]:.1%}" in page
    assert "could only be selected whole" in page


def test_a_codebook_and_flags_declare_bundles_and_costs(visits, tmp_path):
    expected = fastpva.select(visits, bundles=TESTS, costs=COSTS, budget=35)
    rows = [(x, label, cost) for label, cost in COSTS.items() for x in TESTS.get(label, [label])]
    book = pd.DataFrame(rows, columns=["column", "bundle", "cost"])
    book.loc[book.bundle.duplicated(), "cost"] = None
    path, book = saved(tmp_path, visits), saved(tmp_path, book, "book.csv")
    assert fastpva.select(fastpva.read(path, book), budget=35).names == expected.names
    again = tmp_path / "again.csv"
    printed("inspect", path, "--codebook", book, "-o", again)
    bundles = [f"{label}={','.join(names)}" for label, names in TESTS.items()]
    flags = ["--bundles", *bundles, "--costs", *(f"{k}={x}" for k, x in COSTS.items())]
    for declared in flags, ["--codebook", again]:
        found = as_json("select", path, "--budget", 35, *declared)
        assert (found["purchases"], found["cost"]) == (expected.purchases, expected.cost)
        assert len(found["held_out"]) == len(expected.purchases)
    assert "differ" in refusal(
        "select", path, "--budget", 35, *flags[:3], "--costs", "*=1", "ast=2"
    )


def test_a_codebook_in_other_words_and_with_a_price_changed(visits, tmp_path):
    costs = COSTS | {"liver panel": 30}
    expected = fastpva.select(visits, bundles=TESTS, costs=costs, budget=35).purchases
    rows = [(x, label, cost) for label, cost in COSTS.items() for x in TESTS.get(label, [label])]
    table = pd.DataFrame(rows, columns=["Variable", "Bundles", "Price"])
    path, book = saved(tmp_path, visits), saved(tmp_path, table, "book.csv")
    dearer = fastpva.select(fastpva.read(path, book), costs={"liver panel": 30}, budget=35)
    assert dearer.purchases == expected
    flags = "--codebook", book, "--budget", 35
    assert as_json("select", path, *flags, "--costs", "liver panel=30")["purchases"] == expected
    assert "did you mean 'exam'" in refusal("select", path, *flags, "--include", "Exam")
    assert "nan" not in printed("select", path, "--codebook", book)
    table.loc[1, "Price"] = 11
    with pytest.raises(ValueError, match=r"row 3 .* another cost in book.csv, row 2"):
        fastpva.read(path, saved(tmp_path, table, "book.csv"))


def test_bundles_in_the_forms_that_people_have_them(visits):
    by_column = {name: label for label, names in TESTS.items() for name in names}
    expected = fastpva.select(visits, 2, bundles=TESTS)
    for form in by_column, pd.Series(by_column), pd.Series(TESTS):
        found = fastpva.select(visits, 2, bundles=form)
        assert (found.purchases, found.bundles) == (expected.purchases, expected.bundles)
    with pytest.raises(ValueError, match="must be a dict from each label"):
        fastpva.select(visits, 2, bundles=[["bili", "ast"], ["edema"]])
    with pytest.raises(ValueError, match="did you mean 'liver panel'"):
        fastpva.select(visits, floor={"liver pannel": 0.5}, bundles=TESTS)
    with pytest.raises(ValueError, match="twice: 'bili'"):
        fastpva.select(visits, bundles=TESTS, costs=COSTS | {"bili": 3}, budget=35)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bundles": {"a": [0, 1], "b": [1, 2]}}, "must not overlap"),
        ({"bundles": {"x3": [0, 1]}}, "as another column has"),
        ({"bundles": {"a": []}}, "no columns"),
        ({"costs": {"x2": 1, "x3": 1}, "budget": 5}, "value for 'a'"),
        ({"include": 0, "exclude": 1}, "both in include and in exclude: 'a'"),
        ({"subscales": ["u", "v", "u", "u"], "max_per_subscale": 1}, "differ among"),
        ({"criterion": "determinant"}, "must be 'trace' with bundles"),
        ({"q": 4}, "more than the 3 bundles and other columns"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fastpva.select_matrix(np.eye(4), **{"q": 1, "bundles": {"a": [0, 1]}} | options)


@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_many_bundles_on_few_rows_equal_the_search_on_the_matrix(method):
    rng = np.random.default_rng(0)
    data = factor_data(rng, 150, 900, 4)
    options = {"bundles": np.arange(900) // 5, "covariates": rng.normal(size=150), "method": method}
    wide, by_matrix = (fastpva.select(data, 8, wide=each, **options) for each in (True, False))
    assert wide.names == by_matrix.names
    assert_close(wide.explained, by_matrix.explained, 1e-10)


def test_the_names_are_indexed_once_for_all_the_bundles():
    spelled = []

    class Name(str):
        def __str__(self):
            spelled.append(self)
            return super().__str__()

    names = [Name(f"v{j}") for j in range(400)]
    bundles = {f"b{k}": names[2 * k : 2 * k + 2] for k in range(200)}
    data = dict(zip(names, factor_data(np.random.default_rng(0), 50, 400, 3, 1).T, strict=True))
    assert len(fastpva.select(data, 2, bundles=bundles).names) == 4
    assert 0 < len(spelled) < 10 * len(names)


def test_stability_lists_purchases(visits):
    found = fastpva.stability(visits, 3, bundles=TESTS, samples=20)
    table = found.to_frame().set_index("variable")
    assert {*table.index} == {*COSTS}
    assert table.selected.sum() == 3
    for label, frequency in table.frequency.items():
        j = visits.columns.get_loc(TESTS.get(label, [label])[-1])
        assert frequency == np.mean([j in subset for subset in found.subsets])
    ticks = plots.stability(found, ax=Figure().subplots()).get_yticklabels()
    assert [tick.get_text() for tick in ticks] == list(table.index[table.frequency > 0])


def test_a_budget_that_decides_the_size(visits):
    options = {"bundles": TESTS, "costs": COSTS, "budget": 35}
    found = fastpva.select(visits, **options)
    again, direct = (
        fastpva.stability(found, samples=5),
        fastpva.stability(visits, samples=5, **options),
    )
    assert again.subsets == direct.subsets
    with pytest.raises(ValueError, match="q cannot be changed"):
        fastpva.stability(found, 2)
    with pytest.raises(TypeError, match="pass the Selection"):
        fastpva.cross_validate(visits, **options)
    # The four cheapest tests cost 36.
    assert "may be larger" not in str(fastpva.cross_validate(found))
    tight = fastpva.select(visits, bundles=TESTS, costs=COSTS, budget=8)
    assert "Nothing that is allowed" not in str(tight.substitutes())
    only = fastpva.select(visits, bundles=TESTS, costs=COSTS | {"protime": 7}, budget=7)
    assert "Nothing that is allowed can replace 'protime'" in str(only.substitutes())


@pytest.mark.parametrize("search", ["greedy", "exact"])
def test_the_chance_level_keeps_the_bundles(visits, search):
    complete = visits.dropna().apply(lambda x: x.rank(method="first"))
    found = fastpva.select(complete, bundles=TESTS, costs=COSTS, budget=35, search=search)
    assert 0 < found.noise_share - len(found.names) / 12 < 0.02
