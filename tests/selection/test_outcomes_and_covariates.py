"""Outcomes, covariates, and held-out shares within groups."""

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva.sklearn import PVASelector

from .. import naive
from ..command_line import as_json, printed, saved
from ..helpers import SELECTION_METHODS, assert_close, dataset, factor_data, mixed_data
from ..naive_prediction import held_out_share, noisy_greedy, ridge_predictions, scored

every_method = pytest.mark.parametrize("method", SELECTION_METHODS)
DATA = mixed_data(0, 120, 10, gaps=0.05)
CLASSES = np.array(["a", "b", "c"])[np.digitize(np.nan_to_num(DATA[:, 8]), [0.6, 1.5])]


@pytest.mark.parametrize("weight", [0.3, 1, 5])
@pytest.mark.parametrize("wide", [False, True])
def test_a_nominal_outcome_enters_as_its_unstandardised_indicators(weight, wide):
    indicators = CLASSES[:, None] == np.unique(CLASSES)
    scores, centred = np.nan_to_num(scored(DATA, DATA)), indicators - indicators.mean(axis=0)
    importance = np.r_[np.ones(10), [weight * (scores**2).sum() / (centred**2).sum()] * 3]
    picks, _ = noisy_greedy(np.c_[scores, centred], 4, None, importance, [10, 11, 12], width=10)
    found = fastpva.select(DATA, 4, outcomes=CLASSES, outcome_weight=weight, wide=wide)
    assert (found.indices.tolist(), len(found.columns), found.outcomes) == (picks, 10, ["outcome"])
    assert_close(found.explained[-1], naive.share(scores.T @ scores, picks), 1e-10)
    assert found.coefficients().shape == (4, 10) and found.predict(DATA).shape == DATA.shape
    assert found.coverage().indices.max() < 10 and found.substitutes().indices.max() < 10
    assert (found.pca_bound() >= found.explained).all()


def test_the_outcomes_share_is_a_regression_in_sample_and_held_out():
    data = mixed_data(0, 120, 10)
    y = data[:, 2] + np.random.default_rng(0).standard_normal(120)
    options = {"outcomes": y, "method": "covariance"}
    found, result = fastpva.select(data, 2, **options), fastpva.cross_validate(data, 2, **options)
    design = np.c_[np.ones(120), data]

    def errors(picks, known, new):
        x = design[:, np.r_[0, picks + 1]]
        predicted = x[new] @ np.linalg.lstsq(x[known], y[known])[0]
        return np.mean((y[new] - predicted) ** 2) / np.mean((y[new] - y[known].mean()) ** 2)

    assert_close(found.outcome_explained[-1], 1 - errors(found.indices, y == y, y == y), 1e-10)
    shares, totals = [], []
    for new in result.fold_of_row == np.arange(5)[:, None]:
        picks = fastpva.select(data[~new], 2, outcomes=y[~new], method="covariance").indices
        table = np.c_[data[:, picks], y]
        known, rows = (x - table[~new].mean(axis=0) for x in (table[~new], table[new]))
        predicted = ridge_predictions(known, rows, [0, 1], own_units=True)
        shares.append(1 - ((rows - predicted) ** 2).sum() / (rows[:, 2] ** 2).sum())
        totals.append(np.sum((y[new] - y[~new].mean()) ** 2))
    assert_close(result.outcome_held_out[-1], np.average(shares, weights=totals), 1e-10)
    assert f"{result.outcome_held_out[-1]:.1%}" in str(result)
    assert f"{found.outcome_explained[-1]:.1%} in sample" in str(found)


@every_method
def test_a_named_outcome_is_never_picked_and_is_predicted(method):
    frame = pd.DataFrame(DATA).add_prefix("x")
    frame.insert(3, "class", CLASSES)
    named = fastpva.select(frame, 3, outcomes="class", method=method)
    apart = fastpva.select(frame.drop(columns="class"), 3, outcomes=frame["class"], method=method)
    assert (
        named.names
        == apart.names
        == fastpva.select(frame, 3, outcomes=frame["class"], method=method).names
    )
    assert (
        "x8" in named.names
        and named.left_out == []
        and frame.columns[named.indices].tolist() == named.names
    )
    assert_close(named.explained, apart.explained, 1e-10)
    assert (named.predict(frame[named.names])["class"] == CLASSES).mean() > 0.7
    assert (
        fastpva.stability(frame, 3, outcomes="class", method=method, samples=2).frequency.size == 11
    )


def test_a_diagnosis_is_kept_but_shuffled_labels_are_not():
    table = dataset("modeldata", "ad_data")
    numbers, labels = table.select_dtypes("number"), table["Class"]

    def share(outcomes, **options):
        return fastpva.cross_validate(numbers, 8, outcomes=outcomes, **options).outcome_held_out[-1]

    assert share(labels, outcome_weight=0) < 0.2 < 0.35 <= share(labels)
    assert share(np.random.default_rng(0).permutation(labels)) <= 0.02


def sites(gaps=0.0):
    """Twelve columns that share only their site's effect, and eight that share a trait."""
    rng = np.random.default_rng(0)
    site = rng.integers(4, size=400)
    shifted = np.array([-2, 0, 1, 3])[site, None] + rng.standard_normal((400, 12))
    data = np.c_[shifted, rng.standard_normal((400, 1)) + 0.7 * rng.standard_normal((400, 8))]
    data[:, 1::2] = data[:, 1::2].round()
    data[rng.random(data.shape) < gaps] = np.nan
    return data, np.array(list("nesw"))[site]


@every_method
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_site_effect_decides_the_picks_only_without_covariates(method, gaps):
    data, site = sites(gaps)
    assert fastpva.select(data, 1, method=method).indices[0] < 12
    adjusted = fastpva.select(data, 1, method=method, covariates=site)
    assert adjusted.indices[0] >= 12 and "once 'covariate' is taken out" in str(adjusted)
    noise = fastpva.cross_validate(data[:, :12], 2, method=method, covariates=site)
    assert noise.held_out[-1] < 2 / 12 + 0.03


@pytest.mark.parametrize("method", ["covariance", "pearson"])
@pytest.mark.parametrize("wide", [False, True])
def test_covariates_give_the_partial_covariance(method, wide):
    data = factor_data(np.random.default_rng(0), 50, 9)
    data[:, 2] = data[:, 0] - data[:, 1]
    matrix = naive.conditional_covariance(
        (np.cov if method == "covariance" else np.corrcoef)(data.T), [0, 1]
    )[3:, 3:]
    found = fastpva.select(data, 3, method=method, covariates=[0, 1], wide=wide)
    assert ((found.indices - 3).tolist(), found.left_out) == (naive.greedy(matrix, 3), ["x2"])
    assert_close(found.explained[-1], naive.share(matrix, found.indices - 3), 1e-10)


def test_the_held_out_share_within_each_group():
    data, rng = factor_data(np.random.default_rng(0), 300, 8, 1, 0.4), np.random.default_rng(1)
    sex = np.where(np.arange(300) % 3, "f", "m")
    data[sex == "m"] = rng.permuted(data[sex == "m"], axis=0)
    frame = pd.DataFrame(data).add_prefix("x").assign(sex=sex)
    result = fastpva.cross_validate(frame, 2, by="sex")
    assert list(result.by_group) == ["f", "m"] and "held out: m" in str(result)
    assert result.by_group["f"][-1] > 0.5 > 0.2 > result.by_group["m"][-1]
    assert_close(result.held_out, fastpva.cross_validate(data, 2).held_out, 1e-12)
    errors = totals = 0
    for new in result.fold_of_row == np.arange(5)[:, None]:
        known, rows = data[~new], data[new & (sex == "m")]
        total = (scored(known, rows) ** 2).sum()
        errors += total * (1 - held_out_share(known, rows, fastpva.select(known, 2).indices))
        totals += total
    assert_close(
        fastpva.cross_validate(data, 2, by=sex).by_group["m"][-1], 1 - errors / totals, 1e-10
    )


def test_the_selector_uses_y_only_when_asked():
    plain, guided = (
        PVASelector(2, use_y=asked, outcome_weight=9).fit(DATA, CLASSES) for asked in (False, True)
    )
    assert plain.selection_.names == fastpva.select(DATA, 2).names != guided.selection_.names
    assert (
        guided.selection_.names == fastpva.select(DATA, 2, outcomes=CLASSES, outcome_weight=9).names
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcomes": [0, 1] * 59}, "values for the 120 rows, not 118"),
        ({"outcomes": "x1", "covariates": ["x1"]}, "both in outcomes and in covariates: 'x1'"),
        ({"outcomes": "x1", "include": "x1"}, "'x1' cannot be picked"),
        ({"outcomes": CLASSES == "a", "covariates": CLASSES}, "leave nothing of the outcomes"),
        ({"outcomes": CLASSES, "criterion": "determinant"}, "cannot be 'determinant'"),
        ({"outcomes": np.ones(120)}, "outcomes must vary"),
        ({"covariates": [f"id{k}" for k in range(120)]}, "120 categories"),
        ({"covariates": np.r_[np.inf, np.ones(119)]}, "infinite"),
        ({"outcomes": "x1", "outcome_weight": np.inf}, "outcome_weight must be finite"),
        ({"covariates": "x1", "method": "latent", "wide": True}, "cannot be used with covariates"),
    ],
)
def test_bad_roles(options, message):
    with pytest.raises(ValueError, match=message):
        fastpva.select(DATA, 2, **options)


def test_the_command_line_takes_roles_from_text_columns(tmp_path):
    data, site = sites()
    frame = (
        pd.DataFrame(data[:, ::2])
        .add_prefix("m")
        .assign(site=site, ill=np.where(data[:, 13] > 0, "yes", "no"))
    )
    flags = ["-q", 2, "--outcomes", "ill", "--covariates", "site", "--by", "site"]
    expected = fastpva.cross_validate(frame, 2, outcomes="ill", covariates="site", by="site")
    found = as_json("select", saved(tmp_path, frame), *flags)
    assert_close(found["outcome_held_out"], expected.outcome_held_out, 1e-9)
    assert_close(found["by_group"]["n"], expected.by_group["n"], 1e-9)
    assert "outcomes held out  held out: e" in printed("select", saved(tmp_path, frame), *flags)


@pytest.mark.parametrize(
    "form", [lambda y: y.astype("category"), lambda y: y.astype(str), np.array, pd.Categorical]
)
def test_an_outcome_that_is_also_a_column_does_not_predict_itself(form):
    frame = (
        pd.DataFrame(DATA).add_prefix("x").assign(y=np.random.default_rng(0).integers(1, 4, 120))
    )
    assert "y" not in fastpva.select(frame, 3, outcomes=form(frame.y)).names
    assert fastpva.cross_validate(frame, 3, outcomes=form(frame.y)).outcome_held_out[-1] < 0.05


def test_a_rare_outcome_is_not_ruled_by_a_fold_with_no_cases():
    data = factor_data(np.random.default_rng(0), 600, 5, 1)
    folds = fastpva.cross_validate(data, 2).fold_of_row
    cases = (data[:, 0] > 2) & (folds > 0)
    result = fastpva.cross_validate(data, 2, outcomes=cases, by=np.zeros(600))
    assert_close(result.outcome_held_out, result.outcome_by_group[0], 1e-12)
    assert -0.05 < result.outcome_held_out[-1] < result.outcome_in_sample[-1]


@every_method
def test_gaps_that_depend_on_a_covariate(method):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 600)
    data = rng.standard_normal((600, 4)) + age[:, None] / 5
    data[age > 35, 0] = np.nan
    found = fastpva.select(data, 1, method=method, covariates=age, include=1)
    assert found.left_out == [] and found.coverage().explained.max() < 0.1


def test_the_selector_lines_up_outcomes_by_their_index():
    frame = pd.DataFrame(mixed_data(0, 80)).add_prefix("x")
    selector = PVASelector(1, outcomes=np.exp(frame.x2).rename("y")).fit(
        frame.sample(frac=1, random_state=0)
    )
    assert selector.selection_.outcome_explained[0] > 0.99


def test_classes_that_lie_apart_are_scored_alike_in_sample_and_held_out():
    rng = np.random.default_rng(0)
    classes = rng.integers(5, size=6000)
    data = 3 * rng.normal(size=(5, 12))[classes] + rng.normal(size=(6000, 12))
    options = {"outcomes": np.array([*"abcde"])[classes], "method": "covariance"}
    result = fastpva.cross_validate(data, 3, folds=3, **options)
    shares = []
    for known in result.fold_of_row != np.arange(3)[:, None]:
        own = options | {"outcomes": options["outcomes"][known]}
        picks = fastpva.select(data[known], 3, **own).indices
        terms, indicators = np.c_[np.ones(4000), data[known][:, picks]], np.eye(5)[classes[known]]
        predicted = np.clip(terms @ np.linalg.lstsq(terms, indicators)[0], 0, 1)
        shares.append(1 - ((indicators - predicted) ** 2).mean(0).sum() / indicators.var(0).sum())
    assert_close(result.outcome_in_sample[-1], np.mean(shares), 2e-3)
    assert_close(result.outcome_in_sample[-1], result.outcome_held_out[-1], 0.01)
