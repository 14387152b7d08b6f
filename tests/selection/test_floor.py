"""Picks from which every column is predicted well enough."""

import numpy as np
import pytest
from hypothesis import given, settings

import fastpva
from fastpva._linalg.dense import Dense
from fastpva._runtime.parallel import Runner
from fastpva._selection.objectives.floor import dropping
from fastpva._selection.objectives.floor import fit as fitting

from .. import naive
from ..command_line import as_json, saved
from ..helpers import assert_close, dataset, factor_data, random_covariance, seeds


def shares(matrix, picks):
    own = matrix[picks]
    return (own * np.linalg.solve(own[:, picks], own)).sum(axis=0) / matrix.diagonal()


def clusters(sizes, rho=0.95):
    labels = np.arange(len(sizes)).repeat(sizes)
    return rho * np.equal.outer(labels, labels) + (1 - rho) * np.eye(labels.size)


def held_out_shares(selection, new):
    errors = np.nanmean((np.asarray(selection.predict(new)) - np.asarray(new)) ** 2, axis=0)
    return 1 - errors / np.nanvar(new, axis=0)


@settings(max_examples=30)
@given(seeds)
def test_every_column_of_a_matrix_reaches_its_own_floor(seed):
    rng = np.random.default_rng(seed)
    matrix, floors = random_covariance(seed, 25, 8) + 0.05 * np.eye(25), rng.uniform(0, 0.95, 25)
    found = fastpva.select_matrix(matrix, floor=floors)
    picks = found.indices.tolist()
    assert (found.stopped, found.below_floor) == ("floor", [])
    assert_close(found.expected, shares(matrix, picks), 1e-9)
    assert (found.expected > floors - 1e-9).all()
    assert_close(found.explained[-1], naive.share(matrix, picks), 1e-9)
    for pick in picks:
        assert (shares(matrix, [j for j in picks if j != pick]) < floors).any()


def test_costs_give_the_cheapest_and_a_limit_covers_the_most():
    matrix = clusters([5, 3, 2, 1])
    costs = np.arange(11, 0, -1)
    cheapest = fastpva.select_matrix(matrix, floor=0.8, costs=costs)
    assert (sorted(cheapest.indices), cheapest.cost) == ([4, 7, 9, 10], 14)
    with pytest.warns(fastpva.FastPVAWarning, match="3 columns .'x8', 'x9', 'x10'."):
        limited = fastpva.select_matrix(matrix, 2, floor=0.8)
    assert (limited.stopped, limited.below_floor) == ("q", ["x8", "x9", "x10"])
    assert len(fastpva.select_matrix(matrix, floor=0.8, costs=costs, budget=9).below_floor) == 4
    assert len(fastpva.select_matrix(matrix, 9, floor=0.8).names) == 4


def test_a_column_that_nothing_can_cover_is_named_and_not_chased():
    found = fastpva.select_matrix(clusters([3, 3, 1]) + 0.01, floor=0.8, exclude=6)
    assert (len(found.names), found.below_floor, found.stopped) == (2, ["x6"], "constraints")


def test_bundles_and_subscales_hold_under_a_floor():
    options = {"bundles": {"both": [0, 3]}, "subscales": {"last": [6, 7]}, "min_per_subscale": 2}
    found = fastpva.select_matrix(clusters([3, 3, 2]), floor=0.8, **options)
    assert sorted(found.purchases) == ["both", "x6", "x7"]


@pytest.mark.parametrize(("n", "p"), [(20, 60), (200, 30)])
def test_noise_is_covered_only_by_itself(n, p):
    found = fastpva.select(np.random.default_rng(0).normal(size=(n, p)), floor=0.5)
    assert len(found.names) >= 0.9 * p


@pytest.mark.parametrize(("table", "floor"), [("cells", 0.8), ("ad_data", 0.4)])
def test_the_floor_holds_in_new_rows_of_real_tables(table, floor):
    data = dataset("modeldata", table).select_dtypes("number")
    # On normal scores, recorded values are on the scale that the floor is for.
    data = np.column_stack([naive.normal_scores(data[name].to_numpy(float)) for name in data])
    known, new = np.split(np.random.default_rng(0).permutation(data), [int(0.7 * len(data))])
    found = fastpva.select(known, floor=floor)
    reached = held_out_shares(found, new)
    assert np.mean(reached > floor - 0.05) >= 0.9
    assert abs(np.mean(found.expected - reached)) < 0.03


@pytest.mark.parametrize("options", [{}, {"wide": True}, {"method": "covariance"}])
def test_expected_shares_hold_with_weights_and_gaps_in_what_is_predicted(options):
    rng = np.random.default_rng(0)
    data = factor_data(rng, 5600, 60, 5, 0.8)
    known, new = data[:600].copy(), data[600:]
    known[:, 30:][rng.random((600, 30)) < 0.3] = np.nan
    weights = rng.uniform(0.3, 2, 600)
    found = fastpva.select(known, floor=0.5, exclude=range(30, 60), weights=weights, **options)
    assert len(found.names) < 20
    assert abs(np.mean((found.expected - held_out_shares(found, new))[30:])) < 0.03


@pytest.mark.parametrize("is_grouped", [True, False])
def test_expected_shares_hold_for_new_people_when_each_has_many_visits(is_grouped):
    rng = np.random.default_rng(0)
    people = factor_data(rng, 3080, 60, 8)
    data = people.repeat([10] * 80 + [1] * 3000, axis=0)
    known, new = np.split(data + 0.3 * rng.normal(size=data.shape), [800])
    groups = np.arange(800) // 10 if is_grouped else None
    found = fastpva.select(known, floor=0.5, groups=groups)
    dropped = np.setdiff1d(np.arange(60), found.indices)
    assert abs(np.mean((found.expected - held_out_shares(found, new))[dropped])) < 0.04


@pytest.mark.parametrize(("noise", "ridge"), [(0, 0), (0, 0.2), (0.1, 0.2)])
def test_a_ridge_fit_follows_its_picks(monkeypatch, noise, ridge):
    monkeypatch.setattr(fitting, "_MOST_PENDING", 4)
    monkeypatch.setattr(fitting, "_MOST_LAG", 0.3)
    matrix = random_covariance(0, 20)

    def check(fit, picks):
        penalties = ridge * np.diag(matrix.diagonal()[picks])
        gram = matrix[np.ix_(picks, picks)] + noise * np.eye(len(picks))
        slopes = np.linalg.solve(gram + penalties, matrix[picks])
        errors = matrix.diagonal() + ((gram @ slopes - 2 * matrix[picks]) * slopes).sum(axis=0)
        errors[[] if noise else picks] = 0
        assert_close(fit.in_sample().errors, errors, 1e-9)
        assert_close(fit.freedom, np.trace(np.linalg.solve(gram + penalties, gram)), 1e-9)

    fit = fitting.RidgeFit(Dense(matrix, 1e-14), [0, 1], noise, ridge, Runner())
    for j in range(2, 13):
        fit.add(j)
    fit.catch_up()
    check(fit, list(range(13)))
    ridges = np.array([ridge])
    (same,) = fitting.at_each_ridge(
        Dense(matrix, 1e-14), fit.picks, np.arange(len(matrix)), noise, ridges, Runner()
    )
    assert_close([*same.errors, same.freedom], [*fit.in_sample().errors, fit.freedom], 1e-9)
    fit = fitting.RidgeFit(Dense(matrix, 1e-14), list(range(13)), noise, ridge, Runner())
    # The last of them is tried after a pass over the slopes.
    monkeypatch.setattr(dropping, "_TOGETHER", 3)
    state = dropping.Dropping(fit, [3, 0, 12, 5])
    assert all(state.drop_if(x, lambda _: True) for x in ([3], [0, 12], [5]))
    check(fit, [1, 2, 4, 6, 7, 8, 9, 10, 11])


def test_a_floor_reaches_the_command_the_report_and_a_saved_file(tmp_path):
    data = dataset("psych", "bfi").loc[:, "A1":"O5"]
    kept = ["--save", tmp_path / "s.json", "--report", tmp_path / "r.html"]
    found = as_json("select", saved(tmp_path, data), "--floor", "0.2", "N*=0.5", "-q", 6, *kept)
    floors = {name: 0.5 if "N" in name else 0.2 for name in data}
    expected = fastpva.select(data, 6, floor=floors)
    assert (found["names"], found["below_floor"]) == (expected.names, expected.below_floor)
    loaded = fastpva.load(tmp_path / "s.json")
    assert loaded.below_floor == expected.below_floor != []
    assert_close(loaded.expected, expected.expected, 1e-6)
    assert "from 20% to 50%" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"floor": 80}, "share above 0 and at most 1"),
        ({"floor": {"x0": 2}}, "above 1 for 'x0'"),
        ({"floor": {"x0": 0}}, "zero for every column"),
        ({"target": 0.5}, "cannot be used with a target"),
        ({"search": "swap"}, "must be 'greedy' with a floor"),
        ({"method": "latent"}, "recorded answers cannot reach"),
        ({"outcomes": 0}, "cannot be used with outcomes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fastpva.select(factor_data(np.random.default_rng(0), 30, 4), **{"floor": 0.5} | options)


def test_with_no_floor_in_reach_the_nearest_picks_are_kept():
    matrix = clusters([4, 2], 0.5)
    found = fastpva.select_matrix(matrix, floor={"x0": 0.9}, exclude=0)
    assert (sorted(found.indices), found.below_floor) == ([1, 2, 3], ["x0"])
    assert_close(found.expected[0], 0.375, 1e-9)


def test_what_is_printed_keeps_to_the_floors():
    data = factor_data(np.random.default_rng(0), 400, 12, 3)
    assert "least share" not in repr(fastpva.select(data, floor={"x0": 0.3}))
    found = fastpva.select(data, floor=0.5)
    assert "under its floor" in repr(found.substitutes())
    assert abs(fastpva.cross_validate(data, 12, floor=0.5).suggested - len(found.names)) <= 1


def test_weak_columns_do_not_use_up_the_rows():
    """Under a light ridge each pick lowered the other shares, until nearly all were picked."""
    known, new = np.split(factor_data(np.random.default_rng(0), 3300, 250, 6, noise=2.5), [300])
    found = fastpva.select(known, floor=0.2)
    dropped = np.setdiff1d(np.arange(250), found.indices)
    shares = held_out_shares(found, new)[dropped]
    assert len(found.names) < 110
    assert abs(np.mean(found.expected[dropped] - shares)) < 0.04
    assert np.mean(shares < 0.15) < 0.1


@pytest.mark.parametrize("noise", [0, 0.1])
def test_deferring_work_changes_no_pick(monkeypatch, noise):
    data = factor_data(np.random.default_rng(0), 200, 240, 30)
    expected = fastpva.select(data, floor=0.35, noise=noise)
    for module, name in (fitting, "_MOST_PENDING"), (fitting, "_BAND"), (dropping, "_TOGETHER"):
        monkeypatch.setattr(module, name, 3)
    found = fastpva.select(data, floor=0.35, noise=noise)
    assert found.names == expected.names
    assert_close(found.expected, expected.expected, 1e-10)
