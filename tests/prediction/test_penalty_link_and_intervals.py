"""Shrunk slopes, the link, intervals, outcomes and stated noise, on rows that the fit never saw."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special

import fastpva
from fastpva.sklearn import PVASelector

from ..helpers import SELECTION_METHODS, assert_close, dataset, factor_data, mixed_data
from ..naive_prediction import held_out_share, pooled_share, ridge_predictions, trace_greedy

pytestmark = pytest.mark.kernels


def share_of_values(predicted, new, known):
    return 1 - np.nansum((new - predicted) ** 2) / np.nansum((new - np.nanmean(known, axis=0)) ** 2)


def covered(selection, new, level=0.9):
    """The share of the dropped columns' values that lie within their intervals."""
    lower, upper = selection.predict_interval(new, level)
    within = np.where(np.isnan(new), np.nan, (lower <= new) & (new <= upper))
    return np.nanmean(np.delete(within, selection.indices, axis=1))


@pytest.mark.parametrize("method", ["predictive", "covariance", "spearman", "latent", "additive"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_many_picks_from_few_rows_beat_the_means(method, gaps):
    rng = np.random.default_rng(0)
    data = (factor_data(rng, 540, 200, 2) > 0) * 1.0
    data[rng.random(data.shape) < gaps] = np.nan
    known, new = data[:40], data[40:]
    selection = fastpva.select(known, 38, method=method)
    by_reference = held_out_share(known, new, selection.indices, "recorded")
    assert share_of_values(selection.predict(new), new, known) > by_reference - 0.02 > 0.3


def test_cross_validation_agrees_with_a_finer_ridge_beyond_the_rows():
    data = factor_data(np.random.default_rng(0), 50, 400, 3)
    result = fastpva.cross_validate(data, 60)
    splits = [(data[result.fold_of_row != k], data[result.fold_of_row == k]) for k in range(5)]
    picks = [fastpva.select(known, 60).indices for known, _ in splits]
    for size in 10, 39, 60:
        subsets = [each[:size] for each in picks]
        expected = pooled_share(splits, subsets, penalties=np.geomspace(0.01, 1e4, 25))
        assert_close(result.held_out[size - 1], expected, 0.005)


def test_counts_predict_as_repeated_rows_and_weights_have_no_scale():
    data, rng = mixed_data(0, 60, 12, gaps=0.1), np.random.default_rng(0)
    counts, weights = rng.integers(1, 4, 60), rng.uniform(0.5, 2, 60)
    counted = fastpva.select(data, 5, counts=counts, weights=weights * 1e100)
    repeated = fastpva.select(
        data.repeat(counts, axis=0), 5, weights=weights.repeat(counts), blocks=False
    )
    assert_close(counted.predict(data), repeated.predict(data), 1e-8)
    assert_close(counted.predict_interval(data), repeated.predict_interval(data), 1e-8)


def test_groups_are_left_out_whole_when_the_penalty_and_intervals_are_chosen():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    known = rng.standard_normal((30, 80))[people] + 0.1 * rng.standard_normal((150, 80))
    new = rng.standard_normal((500, 80))
    by_row, by_person = (fastpva.select(known, 20, groups=x, blocks=False) for x in (None, people))
    shares = [share_of_values(x.predict(new), new, known) for x in (by_row, by_person)]
    assert shares[0] < 0 and shares[1] > 0.2
    assert covered(by_row, new) < 0.6 and covered(by_person, new) > 0.85


@pytest.mark.parametrize("method", ["predictive", "pearson"])
@pytest.mark.parametrize(
    "margin", [lambda z: z > special.ndtri(0.98), lambda z: np.maximum(z - 1.3, 0), np.exp]
)
def test_rare_and_skewed_columns_are_right_on_the_mean_and_in_the_tail(margin, method):
    z, error = np.random.default_rng(0).standard_normal((2, 200_000))
    known, new = np.split(np.c_[z, margin(0.9 * z + np.sqrt(0.19) * error)], 2)
    predicted = fastpva.select(known, 1, include=0, method=method).predict(new)[:, 1]
    np.testing.assert_allclose(predicted.mean(), new[:, 1].mean(), rtol=0.05)
    top = np.argsort(predicted)[-1000:]
    np.testing.assert_allclose(predicted[top].mean(), new[top, 1].mean(), rtol=0.07)


@pytest.mark.parametrize("rate", [0.03, 0.5])
def test_the_link_does_no_harm_to_a_clipped_line_on_few_rows_of_noise(rate):
    data = (np.random.default_rng(0).random((1060, 150)) < rate) * 1.0
    known, new = data[:60], data[60:]
    selection, means = fastpva.select(known, 20), known.mean(axis=0)
    line = means + ridge_predictions(known - means, new - means, selection.indices)
    found = share_of_values(selection.predict(new), new, known)
    assert found > share_of_values(line, new, known) - 0.005


@pytest.mark.parametrize("method", SELECTION_METHODS)
def test_intervals_cover_new_values(method):
    data = np.exp(0.5 * factor_data(np.random.default_rng(0), 2400, 12))
    selection = fastpva.select(data[:400], 4, method=method)
    for level in 0.5, 0.9, 0.97:
        assert_close(covered(selection, data[400:], level), level, 0.03)


def test_intervals_follow_weights_and_widen_for_gaps():
    rng = np.random.default_rng(0)
    z = rng.standard_normal(3000)
    is_heavy = np.arange(3000) % 2 == 0
    data = np.c_[z, z + np.where(is_heavy, 0.2, 1) * rng.standard_normal(3000)]
    selection = fastpva.select(data, 1, include=0, weights=np.where(is_heavy, 1000, 1))
    assert_close(covered(selection, data[is_heavy]), 0.9, 0.02)
    lower, upper = selection.predict_interval([[0.5], [np.nan]])
    assert (lower[0, 0], upper[0, 0]) == (0.5, 0.5)
    assert_close([lower[1], upper[1]], [[-1.65, -1.68], [1.65, 1.68]], 0.25)


def test_ordinal_intervals_end_at_answers_and_keep_the_table(bfi):
    items = bfi.iloc[:, :25].assign(sex=bfi.gender.map({1: "m", 2: "f"}))
    selection, new = fastpva.select(items[:2000], 6), items[2000:]
    lower, upper = selection.predict_interval(new)
    assert lower.index.equals(new.index) and upper.columns.equals(new.columns)
    assert lower.iloc[:, :25].isin(range(1, 7)).all().all() and set(upper.sex) <= {"f", "m"}
    dropped = new.columns[:25].difference(selection.names)
    within = ((lower[dropped] <= new[dropped]) & (new[dropped] <= upper[dropped])).where(
        new.notna()
    )
    assert (
        np.nanmean(within.to_numpy(float)) > 0.87
        and (upper[dropped] - lower[dropped]).mean().mean() < 4.2
    )


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", np.nan])
def test_a_bad_level(level):
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        fastpva.select(mixed_data(0), 2).predict_interval(mixed_data(0), level)


def table_with_outcomes(n):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(factor_data(rng, n, 12, noise=0.5)).add_prefix("x")
    z = frame.x0 + 0.7 * rng.standard_normal(n)
    return frame.assign(
        total=frame.sum(axis=1),
        ill=np.where(z > 1, "yes", "no"),
        kind=np.array(["a", "b", "c"])[np.digitize(z, [-1, 0.5])],
        grade=pd.Categorical.from_codes(np.digitize(z, [0, 1]), ["lo", "mid", "hi"], ordered=True),
    )


OUTCOMES = ["total", "ill", "kind", "grade"]


@pytest.mark.parametrize("method", ["predictive", "pearson", "additive"])
def test_outcomes_come_back_as_values_and_calibrated_chances(method, tmp_path):
    known, new = (x := table_with_outcomes(6000))[:2000], x[2000:]
    selection = fastpva.select(known, 5, outcomes=OUTCOMES, method=method)
    found = selection.predict_outcomes(new[selection.names])
    names = ["total", "ill=no", "ill=yes", "kind=a", "kind=b", "kind=c", "grade"]
    assert list(found) == selection.outcome_columns == names and found.index.equals(new.index)
    assert_close([found.iloc[:, 1:3].sum(axis=1), found.iloc[:, 3:6].sum(axis=1)], 1, 1e-12)
    for name, label in ("ill", "yes"), ("kind", "a"), ("kind", "c"):
        chances = found[f"{name}={label}"]
        fifths = np.array_split(np.argsort(chances.to_numpy()), 5)
        for rows in fifths:
            assert_close(chances.iloc[rows].mean(), (new[name].iloc[rows] == label).mean(), 0.08)
    assert found.total.corr(new.total) > 0.8 and (found.grade == new.grade).mean() > 0.55
    whole = selection.predict(new)
    assert whole.total.equals(found.total)
    assert (whole.kind == found.iloc[:, 3:6].idxmax(axis=1).str[-1]).all()
    lower, upper = selection.predict_interval(new, outcomes=True)
    assert_close(new.total.between(lower.total, upper.total).mean(), 0.9, 0.03)
    assert lower["kind=a"].isna().all()
    assert selection.predict_interval(new)[0].total.equals(lower.total)
    selection.save(tmp_path / "saved.json")
    for copy in fastpva.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(selection)):
        assert copy.predict_outcomes(new).equals(found)
        assert copy.predict_interval(new, outcomes=True)[1].equals(upper)
        assert copy.predict_interval(new)[1].equals(selection.predict_interval(new)[1])


def test_outcomes_given_as_values_and_other_containers():
    frame = table_with_outcomes(300)
    data = frame.iloc[:, :12]
    selection = fastpva.select(data.to_numpy(), 3, outcomes=frame.kind.to_numpy())
    assert selection.outcome_columns == ["outcome=a", "outcome=b", "outcome=c"]
    chances = selection.predict_outcomes(data.to_numpy())
    by_selector = PVASelector(3, use_y=True).fit(data, frame.kind).selection_
    assert_close(by_selector.predict_outcomes(pl.from_pandas(data)).to_numpy(), chances, 1e-12)
    with pytest.raises(ValueError, match="has no outcomes"):
        fastpva.select(data, 2).predict_outcomes(data)


def test_an_outcome_that_the_picks_fit_by_chance_gets_honest_predictions():
    data = np.random.default_rng(0).standard_normal((2100, 500))
    known, new = data[:100], data[100:]
    selection = fastpva.select(known, 20, outcomes=[0])
    assert selection.outcome_explained[-1] > 0.7
    assert share_of_values(selection.predict_outcomes(new), new[:, :1], known[:, :1]) > -0.15
    lower, upper = selection.predict_interval(new, outcomes=True)
    assert ((lower <= new[:, :1]) & (new[:, :1] <= upper)).mean() > 0.82


def test_an_outcome_keeps_the_scale_on_which_it_is_straight():
    rng = np.random.default_rng(0)
    ability = np.r_[rng.normal(-1.5, 0.3, 150), rng.normal(1.5, 0.3, 50)]
    answers = (ability[:, None] + rng.standard_normal((200, 12)) > 0) * 1.0
    total = fastpva.select(answers, 12, outcomes=answers.mean(axis=1))
    assert_close(total.outcome_explained[-1], 1, 1e-10)
    data = factor_data(rng, 200, 12)
    skewed = fastpva.select(data, 1, outcomes=np.exp(3 * data[:, 0]), include=0)
    assert_close(skewed.outcome_explained[-1], 1, 1e-10)


@pytest.mark.parametrize("wide", [True, False])
def test_stated_noise_is_added_to_each_pivot(wide):
    data = factor_data(np.random.default_rng(0), 20, 50, 3, 0.1) * np.linspace(1, 3, 50)
    matrix = np.cov(data.T, ddof=0)
    noise = 0.2**2 * matrix.diagonal().mean()
    picks, shares = trace_greedy(matrix, 30, noise)
    found = fastpva.select(data, 30, method="covariance", noise=0.2, wide=wide)
    assert found.indices.tolist() == picks
    assert_close(found.explained, shares, 1e-10)
    slopes = np.linalg.solve(matrix[np.ix_(picks, picks)] + noise * np.eye(30), matrix[picks])
    assert_close(found.coefficients(), slopes, 1e-8)


@pytest.mark.parametrize("search", ["swap", "exact"])
def test_other_searches_take_stated_noise(search):
    data = factor_data(np.random.default_rng(1), 80, 9, 2, 0.1) * np.linspace(1, 3, 9)
    matrix = np.cov(data.T, ddof=0)

    def share(picks):
        rows = matrix[list(picks)]
        pivots = rows[:, list(picks)] + 0.25 * matrix.diagonal().mean() * np.eye(3)
        return (rows * np.linalg.solve(pivots, rows)).sum() / matrix.trace()

    found = fastpva.select(data, 3, method="covariance", noise=0.5, search=search)
    assert_close(found.explained[-1], max(map(share, itertools.combinations(range(9), 3))), 1e-10)


@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_spectra_are_rebuilt_from_noisy_readings(method, tmp_path):
    spectra, rng = (
        dataset("modeldata", "meats").filter(like="x_").to_numpy(),
        np.random.default_rng(0),
    )
    known, new = np.split(rng.permutation(spectra), [150])
    read = new + 0.1 * np.sqrt(known.var(axis=0).mean()) * rng.standard_normal(new.shape)
    noisy, exact = (fastpva.select(known, 10, method=method, noise=x) for x in (0.1, None))
    shares = [share_of_values(each.predict(read), new, known) for each in (noisy, exact)]
    assert shares[0] > 0.985 and shares[0] > shares[1]
    lower, upper = noisy.predict_interval(read)
    within = (lower <= new) & (new <= upper)
    assert min(within.mean(), within[:, noisy.indices].mean()) > 0.82
    noisy.save(tmp_path / "saved.json")
    assert_close(fastpva.load(tmp_path / "saved.json").predict(read), noisy.predict(read), 1e-12)
    held_out = fastpva.cross_validate(spectra, 10, method=method, noise=0.1).held_out[-1]
    assert_close(held_out, shares[0], 0.01)


def test_noise_needs_a_method_that_takes_it():
    with pytest.raises(ValueError, match="noise needs the predictive or the covariance method"):
        fastpva.select(mixed_data(0), 2, method="latent", noise=0.1)
    with pytest.raises(ValueError, match="noise must be from 0 to 1,000"):
        fastpva.select(mixed_data(0), 2, noise=-1)
