"""A wide search's figures, which mix its own steps until the picks are close to dependent."""

import numpy as np
import pytest
from hypothesis import given, settings

import fastpva
from fastpva._selection.objectives.rounds.figures import OwnFigures

from ..helpers import assert_close, factor_data, seeds
from ..naive_prediction import noisy_greedy, scored

pytestmark = pytest.mark.kernels


@pytest.fixture
def replays(monkeypatch):
    """How many picks had been made, each time that the figures had to start again."""
    seen, replay = [], OwnFigures.replay
    monkeypatch.setattr(OwnFigures, "replay", lambda x, y: seen.append(len(y)) or replay(x, y))
    return seen


def left_by_least_squares(scores, picks):
    slopes = np.linalg.lstsq(scores[:, picks], scores, rcond=1e-12)[0]
    return ((scores - scores[:, picks] @ slopes) ** 2).sum(axis=0) / (scores**2).sum(axis=0)


@settings(max_examples=10)
@given(seeds)
def test_they_equal_the_definition(replays, seed):
    rng = np.random.default_rng(seed)
    data = np.exp(factor_data(rng, 90, 300, 3, noise=1.0))
    weights, importance = rng.lognormal(0, 0.5, 90), rng.uniform(0.2, 2, 300)
    picks, shares = noisy_greedy(scored(data, data, weights=weights), 40, weights, importance)
    found = fastpva.select(data, 40, weights=weights, importance=importance, wide=True)
    assert not replays
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-12)


@pytest.mark.parametrize("blur", [0, 1e-3, 0.03])
def test_a_near_copy_inside_a_bundle_loses_no_digits(replays, blur):
    rng = np.random.default_rng(0)
    data = factor_data(rng, 200, 400, 3, noise=1.0)
    data[:, 12] = data[:, 1] + blur * rng.normal(size=200)
    options = {"bundles": np.arange(400) // 5, "include": [0, 1, 2]}
    found = fastpva.select(data, 8, wide=True, **options)
    assert replays == [12]
    expected = fastpva.select(data, 8, wide=False, **options)
    assert found.names == expected.names
    left = left_by_least_squares(scored(data, data), found.indices)
    assert_close(found.explained[-1], 1 - left.mean(), 1e-12)
    assert_close(found.explained, expected.explained, 1e-10)


def test_the_search_ends_when_the_columns_are_used_up(replays):
    data = np.tile(np.random.default_rng(0).normal(size=(100, 12)), 20)
    found = fastpva.select(data, 30, wide=True)
    assert (len(found.names), found.stopped) == (12, "rank")
    assert len(replays) == 1
    assert_close(found.explained[-1], 1, 1e-12)
