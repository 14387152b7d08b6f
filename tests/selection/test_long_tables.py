"""On a long table, the chance part of a gain comes from the scores until its matrix is cheaper."""

import numpy as np
import pytest

import fastpva
from fastpva._scoring import compact
from fastpva._selection.objectives.rounds import luck

from ..helpers import assert_close, factor_data
from ..naive_prediction import noisy_greedy, scored

pytestmark = pytest.mark.kernels


@pytest.fixture
def answers(monkeypatch):
    """Small tables go the way of large ones. It lists whether each request came from the scores."""
    monkeypatch.setattr(compact, "FEWEST_CODED", 0)
    for name in "_ARRANGING", "_PICK", "_PASS":
        monkeypatch.setattr(luck, name, 0)
    seen, affords = [], luck.LuckFromScores._affords

    def noting(self, cost):
        seen.append(affords(self, cost))
        return seen[-1]

    monkeypatch.setattr(luck.LuckFromScores, "_affords", noting)
    return seen


@pytest.mark.parametrize("is_ordinal", [False, True])
@pytest.mark.parametrize(("q", "sources"), [(6, {True}), (70, {True, False})])
def test_equals_the_definition(answers, is_ordinal, q, sources):
    rng = np.random.default_rng(q)
    data = factor_data(rng, 250, 200, 3, noise=1.0)
    data = np.digitize(data, [-1, 0, 2]).astype(np.int8) if is_ordinal else data
    weights, importance = rng.lognormal(0, 1, 250), rng.uniform(0.2, 2, 200)
    picks, shares = noisy_greedy(scored(data, data, weights=weights), q, weights, importance)
    found = fastpva.select(data, q, weights=weights, importance=importance, wide=False)
    assert set(answers) == sources
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)


def test_covariates_and_a_constant_column(answers):
    rng = np.random.default_rng(0)
    data = factor_data(rng, 250, 200, 3, noise=1.0)
    data[:, 5] = 1
    options = {"covariates": data[:, :2] + rng.normal(size=(250, 2))}
    found, expected = (fastpva.select(data, 6, wide=x, **options) for x in (False, True))
    assert all(answers)
    assert found.names == expected.names
    assert_close(found.explained, expected.explained, 1e-10)


def test_a_forced_pick_is_planned_beside_a_constant_column(answers):
    """No gain is known before it, so the columns that are sketched can include any."""
    data = factor_data(np.random.default_rng(0), 250, 200, 3, noise=1.0)
    data[:, 1::2] = 1
    options = {"bundles": {"pair": [196, 198]}, "include": [0]}
    found, expected = (fastpva.select(data, 3, wide=x, **options) for x in (False, True))
    assert answers
    assert found.names == expected.names
