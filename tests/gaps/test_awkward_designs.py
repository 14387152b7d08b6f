"""Gates, booklets that never meet, copies of columns, and picks that nothing else predicts."""

import numpy as np
import pandas as pd
import pytest

import fastpva

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")


def items(n, p, factors):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(n, factors))[:, np.arange(p) % factors]
    return 0.75 * shared + 0.66 * rng.normal(size=(n, p))


def coverage(ends, truth, column):
    lower, upper = (each[:, column] for each in ends)
    return np.mean((lower <= truth[:, column]) & (truth[:, column] <= upper))


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_of_a_lacking_pick_covers_it_in_noise(seed):
    rows = np.random.default_rng(seed).normal(size=(2000, 6))
    selection = fastpva.select(rows, 3)
    new = rows[:, selection.indices]
    new[:, 0] = np.nan
    covered = coverage(selection.predict_interval(new), rows, selection.indices[0])
    assert covered == pytest.approx(0.9, abs=0.04)


def test_an_interval_does_not_collapse_beside_a_copy():
    rows = np.tile(items(3000, 6, 3), 2)
    new = rows.copy()
    new[:, 0] = np.nan
    assert coverage(fastpva.select(rows, 3).predict_interval(new, others=True), rows, 0) > 0.85


def test_a_given_value_of_a_column_that_was_constant_comes_back():
    rows = items(300, 6, 2)
    rows[:, 5] = 3
    new = items(4, 6, 2)
    assert (fastpva.select(rows, 2).predict(new, others=True) == new).all()


def test_a_planned_outcome_share_agrees_with_the_held_out_one():
    rows = items(2000, 12, 3)
    outcome = rows[:, 0] + rows[:, 1] + 0.9 * np.random.default_rng(1).normal(size=2000)
    outcome[600:] = np.nan
    selection = fastpva.select(rows, 2, outcomes=outcome, include=[0, 1], missing="planned")
    assert selection.outcome_explained[-1] == pytest.approx(2 / 2.81, abs=0.05)


def test_a_gate_has_no_correlation_with_its_follow_ups():
    rows = (items(3000, 8, 1) > 0).astype(float)
    rows[rows[:, 0] == 0, 4:] = np.nan
    found = fastpva.correlation(rows)
    assert np.isnan(found.matrix[0, 4:]).all()
    assert np.isnan(found.matrix[4:, 0]).all()
    assert {pair.positions for pair in found.flagged} == {(0, j) for j in range(4, 8)}
    assert np.isnan(fastpva.correlation(rows[:, 4:], other=rows[:, :4]).matrix[:, 0]).all()


def test_a_figure_that_rests_on_pairs_nobody_was_asked_has_no_interval():
    rows = pd.DataFrame(items(600, 6, 1), columns=list("abcdef"))
    rows.iloc[::2, :3] = rows.iloc[1::2, 3:] = np.nan
    form = fastpva.short_form(rows, {"s": list(rows)}, 2, missing="planned")
    full = form.to_frame().iloc[0]
    assert full["rows"] == 120
    assert np.isnan(full["alpha_margin"])
