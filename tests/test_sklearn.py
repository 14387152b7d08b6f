"""The scikit-learn selector."""

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import graphical_lasso
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastpva
from fastpva.sklearn import LatentCovariance, PVASelector

from .helpers import assert_close, factor_data, mixed_data
from .naive_prediction import ridge_predictions, scored

FRAME = pd.DataFrame(mixed_data(0, 90, 6, gaps=0.05, noise=0.5), columns=list("abcdef"))


@parametrize_with_checks([PVASelector(), LatentCovariance()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_keeps_what_select_picks_with_names_and_gaps():
    selector = PVASelector(3, include=["f"]).set_output(transform="pandas")
    picks = sorted(fastpva.select(FRAME, 3, include=["f"]).names)
    pd.testing.assert_frame_equal(selector.fit_transform(FRAME), FRAME[picks])
    assert selector.selection_.names[0] == "f"
    assert PVASelector().fit(FRAME).support_.sum() == 3


def test_grid_search_in_two_processes():
    pipeline = make_pipeline(PVASelector(method="pearson"), SimpleImputer(), LinearRegression())
    y, grid = FRAME.sum(axis=1), {"pvaselector__q": [1, 6]}
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(FRAME, y) for n in (1, 2))
    assert two.best_params_ == {"pvaselector__q": 6}
    assert_close(two.cv_results_["mean_test_score"], one.cv_results_["mean_test_score"], 1e-12)


def test_pearson_predicts_by_a_tuned_ridge():
    x = factor_data(np.random.default_rng(0), 80, 6) * np.arange(1, 7) + 100
    selector = PVASelector(2, method="pearson").fit(x[:60])
    kept, picks = x[:, selector.support_], selector.selection_.indices
    expected = fastpva.select(x[:60], 2, method="pearson").predict(x[60:])[:, ~selector.support_]
    known, new = (scored(x[:60], rows, "standard") for rows in (x[:60], x[60:]))
    line = x[:60].mean(axis=0) + x[:60].std(axis=0) * ridge_predictions(known, new, picks)
    # The link may bend the line a little.
    misses = (expected - line[:, ~selector.support_]) / x.std(axis=0)[~selector.support_]
    assert np.abs(misses).mean() < 0.02
    assert_close(selector.predict_dropped(kept[60:]), expected, 1e-9)
    assert_close(selector.predict_dropped(x[60:]), expected, 1e-9)
    whole = selector.inverse_transform(kept[60:])
    assert_close(whole[:, selector.support_], kept[60:], 0)
    assert_close(whole[:, ~selector.support_], expected, 1e-9)


def test_predicts_the_mean_of_a_skewed_column():
    z, error = np.random.default_rng(0).standard_normal((2, 20_000))
    selector = PVASelector(1, include=[0]).fit(np.c_[z**3, np.exp(0.8 * z + 0.6 * error)])
    at = np.array([-1.0, 0.0, 1.5])
    expected = np.exp(0.8 * at + 0.6**2 / 2)
    np.testing.assert_allclose(selector.predict_dropped(at[:, None] ** 3)[:, 0], expected, 0.04)


def test_predicts_by_name_through_gaps_and_within_range():
    frame = FRAME.assign(flat=2.0, empty=np.nan)
    selector = PVASelector(2).fit(frame)
    kept = list(selector.get_feature_names_out())
    found = selector.predict_dropped(frame[kept[::-1]])
    assert_close(found, selector.predict_dropped(frame.to_numpy()), 0)
    assert_close(found[:, -2:], [[2, np.nan]] * 90, 1e-12)
    truth = FRAME.drop(columns=kept)
    assert ((found[:, :4] >= truth.min().values) & (found[:, :4] <= truth.max().values)).all()
    assert (((truth - found[:, :4]) ** 2).mean() / truth.var()).mean() < 0.7
    with pytest.raises(ValueError, match=f"lacks the kept features '{kept[0]}'"):
        selector.predict_dropped(truth)


def test_additive_picks_predict_what_is_not_monotone():
    rng = np.random.default_rng(0)
    u, flag = rng.standard_normal(800), rng.integers(0, 2, 800)
    x = np.c_[u, flag, u**2, np.cos(2 * u) + flag] + [0, 0, 0.1, 0.1] * rng.normal(size=(800, 4))
    x[::50, 0] = x[::70, 3] = np.nan
    selector = PVASelector(2, method="additive", include=[0, 1]).fit(x[:400])
    errors = np.nanmean((selector.predict_dropped(x[400:]) - x[400:, 2:]) ** 2, axis=0)
    assert (errors < 0.2 * np.nanvar(x[:, 2:], axis=0)).all()


def test_masked_values_are_gaps():
    data = mixed_data(0, 80, 9, gaps=0.2)
    masked = np.ma.masked_equal(np.nan_to_num(data, nan=-99), -99)
    found, expected = PVASelector(3).fit(masked), PVASelector(3).fit(data)
    np.testing.assert_array_equal(found.selection_.explained, expected.selection_.explained)
    np.testing.assert_array_equal(found.transform(masked), expected.transform(data))
    np.testing.assert_array_equal(found.predict_dropped(masked), expected.predict_dropped(data))


def test_the_latent_covariance_recovers_a_network_better_than_pearsons():
    rng = np.random.default_rng(0)
    precision = np.eye(15) - 0.48 * (np.eye(15, k=1) + np.eye(15, k=-1))
    truth = np.linalg.inv(precision)
    rows = rng.multivariate_normal(np.zeros(15), truth, 3000) / np.sqrt(truth.diagonal())
    shifts = np.resize([1.6, 1.6, -1.6], 15)
    answers = np.digitize(rows + shifts, [-0.6, -0.2, 0.2, 0.6])
    pairs = np.triu_indices(15, 1)
    found = []
    for matrix in LatentCovariance().fit(answers).covariance_, np.corrcoef(answers.T):
        edges = np.abs(graphical_lasso(matrix, 0.03, max_iter=500, enet_tol=1e-8)[1][pairs])
        found.append(average_precision_score(precision[pairs] != 0, edges))
    assert found[0] > 0.99 > found[1]


@pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")
def test_the_latent_covariance_is_positive_definite_on_wide_rows_with_gaps():
    fitted = LatentCovariance().fit(np.c_[mixed_data(1, 20, 40, gaps=0.2), np.ones(20)])
    assert np.linalg.eigvalsh(fitted.covariance_)[0] == pytest.approx(0.001)
    assert_close(fitted.covariance_ @ fitted.precision_, np.eye(41), 1e-9)


def test_the_latent_covariance_follows_the_order_of_categories():
    codes = mixed_data(2, 200, 2).clip(max=2).astype(int)
    words = pd.DataFrame(
        {
            k: pd.Categorical.from_codes(codes[:, j], ["low", "mid", "high"], True)
            for j, k in enumerate("ab")
        }
    )
    fitted, plain = (LatentCovariance().fit(x) for x in (words, codes))
    assert_close(fitted.covariance_, plain.covariance_, 1e-12)
    assert_close(fitted.mahalanobis(words), plain.mahalanobis(codes), 1e-12)
