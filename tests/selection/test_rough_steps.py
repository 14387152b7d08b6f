"""Steps that are followed in float32, and figures that wait, change no result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastpva
from fastpva._linalg import projected
from fastpva._scoring import compact
from fastpva._selection.objectives.rounds import among_rows, growth, rough
from fastpva._selection.objectives.rounds.gains import Gains

from ..helpers import assert_close, factor_data, seeds
from ..naive_prediction import noisy_greedy, scored

pytestmark = pytest.mark.kernels


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """Small tables go the way of large ones."""
    monkeypatch.setattr(compact, "FEWEST_CODED", 0)
    monkeypatch.setattr(projected, "_WORTH_ROUGH", 0)
    monkeypatch.setattr(growth, "_COLUMNS_PER_ROUGH_PICK", 1)
    seen = []
    for name in "follow", "redo_exactly":
        own = getattr(rough.RoughSteps, name)
        noting = lambda *x, own=own, name=name: seen.append(name) or own(*x)  # noqa: E731
        monkeypatch.setattr(rough.RoughSteps, name, noting)
    return seen


def answers(rng, n, p, levels=4, noise=1.0):
    cuts = np.sort(rng.normal(size=(levels - 1, 1, p)), axis=0)
    data = (factor_data(rng, n, p, 3, noise=noise) > cuts).sum(axis=0)
    data[:2] = [[0], [1]]
    return data.astype(np.int8)


def assert_as_on_the_matrix(data, q, **options):
    found, expected = (fastpva.select(data, q, wide=x, **options) for x in (True, False))
    assert (found.names, found.stopped) == (expected.names, expected.stopped)
    assert_close(found.explained, expected.explained, 1e-10)
    assert_close(found.residual_variance, expected.residual_variance, 1e-10)


@settings(max_examples=10)
@given(seeds, st.sampled_from([(90, 400), (70, 250)]), st.sampled_from([2, 5, 12]))
def test_equals_the_definition(calls, seed, shape, levels):
    rng = np.random.default_rng(seed)
    data = answers(rng, *shape, levels)
    weights, importance = rng.lognormal(0, 0.5, shape[0]), rng.uniform(0.2, 2, shape[1])
    picks, shares = noisy_greedy(scored(data, data, weights=weights), 45, weights, importance)
    calls.clear()
    found = fastpva.select(data, 45, weights=weights, importance=importance, wide=True)
    assert "follow" in calls
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)


def test_every_gain_lies_within_its_doubt(monkeypatch):
    data = answers(np.random.default_rng(0), 300, 700)
    log, leader = [], Gains._leader

    def noting(self, usable):
        found = leader(self, usable)
        log[-1].setdefault(len(self.remainder._left.directions), self._gains_and_doubts[:, usable])
        return found

    monkeypatch.setattr(Gains, "_leader", noting)
    for least in 0, np.inf:
        monkeypatch.setattr(projected, "_WORTH_ROUGH", least)
        log.append({})
        fastpva.select(data, 40, wide=True)
    roughly, exactly = log
    assert len(roughly) == len(exactly) == 40
    for step, (gains, doubts) in roughly.items():
        errors = abs(gains - exactly[step][0])
        assert errors.max() > 1e-8
        assert (errors <= doubts + 1e-11).all()


@pytest.mark.parametrize("rehearsed", [2, 48])
def test_copies_and_combinations_of_picks_are_passed_over(monkeypatch, calls, rehearsed):
    monkeypatch.setattr(among_rows, "_REHEARSED", rehearsed)
    rng = np.random.default_rng(0)
    distinct = answers(rng, 40, 1700, 2, 0.3)
    choices = rng.integers(3, size=40)[:, None] == np.arange(3)
    data = np.c_[distinct, 1 - distinct, np.tile(choices, 25)].astype(np.int8)
    assert_as_on_the_matrix(data, 30)
    assert "follow" in calls


def test_more_picks_than_rows_are_followed_exactly(calls):
    assert_as_on_the_matrix(answers(np.random.default_rng(0), 30, 250), 45)
    assert not calls


def test_the_search_stops_at_the_rank(calls):
    data = np.tile(answers(np.random.default_rng(0), 200, 9), 30)
    assert_as_on_the_matrix(data, 20)
    assert calls.count("follow") == 9


def test_more_ties_than_a_pool_holds_are_settled_exactly(calls):
    rng = np.random.default_rng(0)
    copies = np.tile(rng.integers(3, size=(100, 1), dtype=np.int8), 600)
    assert_as_on_the_matrix(np.c_[answers(rng, 100, 2000, noise=0.3), copies], 12, include=[0, 1])
    assert calls[:2] == ["follow", "follow"] and "redo_exactly" in calls


@pytest.mark.parametrize(
    "options",
    [
        {"include": [7, 3, 307], "exclude": [1]},
        {"costs": np.arange(400) % 3 + 1, "budget": 25},
        {"subscales": np.arange(400) % 7, "max_per_subscale": 3, "min_per_subscale": 2},
        {"covariates": list("ab") * 30},
        {"outcomes": np.sin(np.arange(60))},
        {"importance": 1e-9 * (1 + np.arange(400))},
        {"importance": np.arange(400) < 3},
        {"noise": 0.3},
        {"target": 0.4},
        {"bundles": np.arange(400) // 3},
        {"bundles": np.arange(400) % 300},
    ],
)
def test_other_options(options):
    data = answers(np.random.default_rng(0), 60, 400)
    data[:, 300:] = data[:, :100]
    assert_as_on_the_matrix(data, 15, **options)
