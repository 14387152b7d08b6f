"""Predictions and held-out shares from training rows that are full of gaps."""

import pickle
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva._options import Method
from fastpva._prediction import gaps

from ..helpers import assert_close, dataset, factor_data, mixed_data
from ..naive_gaps import DESIGNS, plain_predictions, share, split, with_design

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")


@pytest.fixture(scope="module")
def items():
    return dataset("psych", "bfi").iloc[:, :25].dropna().to_numpy(float)


@pytest.mark.parametrize("design", DESIGNS)
def test_complete_new_rows_are_predicted_as_well_as_by_a_plain_factor_model(items, design):
    training, new = split(items, design, 0)
    selection = fastpva.select(training, 8)
    expected = share(new, plain_predictions(training, selection.indices, new), training)
    # With 17 rows to a pair, a fixed size does better than one that the rows must support.
    allowed = 0.02 if design == "90% at random" else 0.01
    assert share(new, selection.predict(new), training) > expected - allowed


@pytest.mark.parametrize("design", DESIGNS[:5])
def test_a_planned_share_is_what_complete_new_rows_give(items, design):
    errors = []
    for seed in range(3):
        training, new = split(items, design, seed)
        selection = fastpva.select(training, 8, missing="planned")
        truth = share(new, selection.predict(new), training)
        errors.append(fastpva.cross_validate(selection).held_out[-1] - truth)
    assert abs(np.mean(errors)) < 0.04 and np.abs(errors).max() < 0.08


@pytest.mark.parametrize("design", DESIGNS)
def test_noise_predicts_only_the_picks(design):
    rng = np.random.default_rng(0)
    noise = with_design(rng.integers(1, 6, (1500, 60)).astype(float), design, rng)
    assert fastpva.cross_validate(noise, 10, missing="planned").held_out[-1] < 10 / 60 + 0.02


def test_the_default_answers_both_questions_and_says_which_is_which(items):
    training, new = split(items, "anchored", 0)
    selection = fastpva.select(training, 5)
    found = fastpva.cross_validate(selection)
    predicted = selection.predict(new)
    alike = with_design(new, "anchored", np.random.default_rng(1))
    spread = np.nansum((alike - np.nanmean(training, axis=0)) ** 2)
    assert_close(found.held_out[-1], 1 - np.nansum((alike - predicted) ** 2) / spread, 0.03)
    assert_close(found.planned_held_out[-1], share(new, predicted, training), 0.03)
    assert (
        "with the same gaps" in str(found) and f"{found.planned_held_out[-1]:.1%}" in found.notes[0]
    )
    assert "that answer every pick" in str(fastpva.cross_validate(training, 2, missing="planned"))
    assert "answer every pick" not in str(fastpva.cross_validate(mixed_data(0, 400, 9, 0.005), 2))


def test_only_a_plan_picks_an_item_that_few_were_asked():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(3000, 1))
    rows = trait + rng.normal(size=(3000, 8)) * ([0.1] + [1] * 7)
    rows[300:, 0] = np.nan
    assert fastpva.select(rows, 1).indices[0] != 0
    assert fastpva.select(rows, 1, missing="planned").indices[0] == 0


def test_near_copies_that_the_factors_miss_are_still_predicted():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 80)).repeat(2, axis=1) + 0.1 * rng.normal(size=(3000, 160))
    training, new = split(rows, "20% at random", 0)
    options = {"include": range(0, 160, 2), "missing": "planned"}
    selection = fastpva.select(training, 80, **options)
    assert share(new, selection.predict(new), training) > 0.97
    assert fastpva.cross_validate(selection).held_out[-1] > 0.9


@pytest.mark.parametrize("design", ["20% at random", "70% at random", "following"])
def test_intervals_are_those_of_complete_rows(design):
    training, new = split(factor_data(np.random.default_rng(0), 4000, 30, 3, 0.5), design, 0)
    selection = fastpva.select(training, 5, method="pearson")
    lower, upper = selection.predict_interval(new)
    is_covered = np.delete((lower <= new) & (new <= upper), selection.indices, axis=1)
    assert_close(is_covered.mean(), 0.9, 0.035)


def test_a_site_effect_earns_the_picks_nothing_under_either_question():
    rng = np.random.default_rng(0)
    site = rng.integers(30, size=1500)
    rows = 3 * rng.normal(size=(30, 40))[site] + rng.normal(size=(1500, 40))
    rows = with_design(rows, "20% at random", rng)
    found = fastpva.cross_validate(rows, 4, method="covariance", covariates=site.astype(str))
    assert max(found.held_out[-1], found.planned_held_out[-1]) < 4 / 40 + 0.02


def test_complete_rows_fit_no_model(items, monkeypatch, tmp_path):
    monkeypatch.delattr(gaps, "fit_factors")
    planned, plain = (fastpva.select(items, 3, missing=each) for each in ("planned", "auto"))
    np.testing.assert_array_equal(planned.predict(items), plain.predict(items))
    planned.save(tmp_path / "picks.json")
    assert fastpva.cross_validate(planned).new_rows is None


@pytest.mark.parametrize("method", get_args(Method))
def test_a_plan_works_with_every_method_and_role(method, tmp_path):
    rng = np.random.default_rng(0)
    rows = with_design(mixed_data(0, 400, 15), "chained", rng)
    roles = {"outcomes": {"y": rng.normal(size=400)}, "covariates": {"age": rng.normal(size=400)}}
    weights = {"weights": rng.uniform(1, 3, 400), "counts": rng.integers(1, 3, 400)}
    selection = fastpva.select(rows, 3, method=method, missing="planned", **roles, **weights)
    found = fastpva.cross_validate(selection, by=np.arange(400) % 3)
    assert 0.1 < found.held_out[-1] < 0.8 and found.outcome_held_out[-1] < 0.05
    assert all(0.1 < shares[-1] < 0.8 for shares in found.by_group.values())
    selection.save(tmp_path / "picks.json")
    assert fastpva.load(tmp_path / "picks.json").share_of == selection.share_of


@pytest.mark.parametrize("design", [None, "70% at random"])
def test_other_answers_improve_predictions_and_narrow_intervals(design):
    rows = factor_data(np.random.default_rng(0), 3000, 40, 6)
    training = split(rows[:2000], design, 0)[0] if design else rows[:2000]
    selection = fastpva.select(training, 3, method="pearson")
    hidden = np.setdiff1d(np.arange(0, 40, 2), selection.indices)
    given = rows[2000:].copy()
    given[:, hidden] = np.nan
    truth = rows[2000:, hidden]
    errors, widths = [], []
    for others in False, True:
        errors.append(np.mean((selection.predict(given, others=others)[:, hidden] - truth) ** 2))
        lower, upper = (x[:, hidden] for x in selection.predict_interval(given, others=others))
        widths.append((upper - lower).mean())
        assert_close(((lower <= truth) & (truth <= upper)).mean(), 0.9, 0.035)
    is_known = ~np.isnan(given[0])
    slopes = np.linalg.lstsq(rows[:2000, is_known], rows[:2000, hidden])[0]
    best = np.mean((given[:, is_known] @ slopes - truth) ** 2)
    assert errors[1] < 1.15 * best < 0.6 * errors[0] and widths[1] < 0.8 * widths[0]
    np.testing.assert_array_equal(
        selection.predict(given, others=True)[:, is_known], given[:, is_known]
    )


def test_other_answers_go_by_name_reach_outcomes_and_can_be_saved(items, tmp_path):
    frame = pd.DataFrame(items).add_prefix("q").assign(total=items[:, 15:20].sum(axis=1))
    selection = fastpva.select(frame[:2000], 2, outcomes="total", outcome_weight=0)
    new = frame[2000:]
    picks_alone = new[selection.names]
    assert_close(selection.predict(picks_alone, others=True), selection.predict(picks_alone), 1e-9)
    some = new[["q19", "q18", "q17", "q16", "q15"]].assign(note="text", total=0)
    found = selection.predict_outcomes(some, others=True).total
    assert np.corrcoef(found, new.total)[0, 1] > 0.95
    selection.save(tmp_path / "picks.json", others=True)
    assert_close(
        fastpva.load(tmp_path / "picks.json").predict_outcomes(some, others=True).total, found, 1e-9
    )
    with pytest.raises(ValueError, match="save the original with others=True"):
        pickle.loads(pickle.dumps(selection)).predict(new, others=True)
    with pytest.raises(ValueError, match="so it needs all 26"):
        selection.predict(np.ones((1, 2)), others=True)


def test_saved_loadings_hold_nothing_of_a_column_that_one_person_has(items, tmp_path):
    rare = np.zeros((len(items), 6))
    rare[7] = 123.0
    fastpva.select(np.c_[items, rare], 3).save(tmp_path / "picks.json", others=True)
    loadings = fastpva.load(tmp_path / "picks.json")._restored.others.loadings
    assert loadings.values[:25].any() and not loadings.values[25:].any()
