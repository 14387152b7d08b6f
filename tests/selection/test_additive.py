"""Selection by blocks of splines and indicators."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva._cli.main import main

from .. import naive
from ..helpers import assert_close, mixed_data

SHAPES = [np.square, np.abs, lambda z: np.cos(1.5 * z), lambda z: np.exp(-(z**2))]


def driven(seed, n=500):
    """Four drivers, each with four followers that are uncorrelated with it."""
    rng = np.random.default_rng(seed)
    drivers = rng.standard_normal((n, 4))
    followers = np.hstack([shape(drivers) for shape in SHAPES])
    followers = followers / followers.std(axis=0) + 0.6 * rng.standard_normal((n, 16))
    order = rng.permutation(20)
    return np.hstack([drivers, followers])[:, order], set(np.flatnonzero(order < 4))


def select(data, q, **options):
    return fastpva.select(data, q, method="additive", **options)


def test_finds_drivers_that_correlations_miss():
    found = {"additive": 0, "copula": 0}
    for seed in range(25):
        data, drivers = driven(seed)
        for method in found:
            found[method] += len(drivers & set(fastpva.select(data, 4, method=method).indices))
    assert found["additive"] >= 95
    assert found["copula"] <= 10


@pytest.mark.parametrize(("n", "p"), [(90, 8), (55, 70)])
def test_equals_cubic_regressions_on_normal_scores(n, p):
    data = np.random.default_rng(0).standard_normal((n, p)).cumsum(axis=1) ** 2
    importance = np.linspace(0.5, 2, p)
    scores = np.apply_along_axis(naive.normal_scores, 0, data)
    scores /= scores.std(axis=0)

    def left(subset):
        design = np.hstack([np.vander(scores[:, j], 4) for j in subset])
        return np.mean((scores - design @ np.linalg.lstsq(design, scores)[0]) ** 2, axis=0)

    selection = select(data, 4, importance=importance)
    picks = selection.indices.tolist()
    for k in range(4):
        rest = set(range(p)) - set(picks[:k])
        assert picks[k] == min(rest, key=lambda j: importance @ left([*picks[:k], j]))
    assert_close(selection.residual_variance, left(picks), 1e-10)
    assert_close(selection.explained[-1], 1 - importance @ left(picks) / importance.sum(), 1e-10)
    coverage = pickle.loads(pickle.dumps(selection)).coverage()
    assert_close(coverage.contribution.sum(axis=0), coverage.explained, 1e-10)
    assert (selection.pca_bound() > selection.explained).all()


def sites(n=300):
    rng = np.random.default_rng(0)
    site = rng.integers(4, size=n)
    frame = pd.DataFrame(rng.standard_normal((4, 6))[site] + 0.7 * rng.standard_normal((n, 6)))
    frame = frame.add_prefix("m").assign(site=np.array(["north", "east", "south", "west"])[site])
    return frame.assign(batch=[f"b{k}" for k in rng.integers(60, size=n)])


def test_a_nominal_column_is_picked_on_merit_and_not_for_its_levels():
    frame = sites().join(
        pd.DataFrame(np.random.default_rng(1).standard_normal((300, 40))).add_prefix("z")
    )
    selection = select(frame, 3)
    assert selection.names[0] == "site"
    assert "batch" not in selection.names
    assert (selection.kinds[6], selection.residual_variance[6]) == ("nominal", 0)
    renamed = select(frame.replace({"north": "z", "west": "a"}), 3)
    assert_close(renamed.explained, selection.explained, 1e-10)


def test_counts_recoding_gaps_and_constants():
    data = mixed_data(0, 150, 7, gaps=0.1)
    data[:, 1] = 3
    weights = np.random.default_rng(0).integers(0, 4, 150)
    weighted = select(data, 4, counts=weights)
    repeated = select(np.exp(np.repeat(data, weights, axis=0)), 4)
    assert (weighted.names, weighted.left_out) == (repeated.names, ["x1"])
    assert_close(weighted.explained, repeated.explained, 1e-9)
    assert not weighted.residual_variance[weighted.indices].any()


def test_stops_when_the_rows_are_used_up():
    selection = select(np.random.default_rng(0).standard_normal((12, 30)), 10)
    assert (len(selection.names), selection.stopped, selection.explained[-1]) == (6, "rank", 1)


def test_constraints_and_assessment():
    data, drivers = driven(0)
    first = min(drivers)
    assert first not in select(data, 4, exclude=first).indices
    assert len(select(data, None, costs=np.ones(20), budget=3).names) == 3
    result = fastpva.cross_validate(data, 4, method="additive")
    assert_close(result.in_sample[-1], select(data, 4).explained[-1], 0.02)
    assert 0 < result.in_sample[-1] - result.held_out[-1] < 0.06
    noise = np.random.default_rng(0).standard_normal((100, 50))
    assert fastpva.cross_validate(noise, 5, method="additive").held_out[-1] < 0.1
    assert_close(select(noise, 5).noise_share, select(noise, 5).explained[-1], 0.04)
    assert fastpva.stability(data, 4, method="additive", samples=10).frequency[first] == 1


def test_from_the_command_line(tmp_path, capsys):
    sites().to_csv(tmp_path / "sites.csv", index=False)
    assert main(["select", str(tmp_path / "sites.csv"), "-q", "1", "--method", "additive"]) == 0
    assert "   1  site" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: select(sites(), 2, search="swap"), "no other search"),
        (lambda: select(sites(), 2, missing="impute"), "needs ordered columns"),
        (lambda: select(sites().assign(id=[f"p{k}" for k in range(300)]), 2), "categories in 'id'"),
        (lambda: select(sites(), 2).substitutes(), "no substitutes"),
        (lambda: fastpva.multivariate.selection_diagnostics(select(sites(), 2)), "additive"),
        (lambda: fastpva.correlation(mixed_data(0), "additive"), "method must be one of"),
    ],
)
def test_what_it_refuses(call, message):
    with pytest.raises(ValueError, match=message):
        call()
