"""Getting every column back from the picks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastpva
from fastpva.sklearn import PVASelector

from ..helpers import SELECTION_METHODS, assert_close, factor_data, mixed_data

pytestmark = pytest.mark.kernels
FRAME = pd.DataFrame(mixed_data(0, 300, 7, gaps=0.05, noise=0.4), columns=list("abcdefg"))
LEVELS = ["low", "medium", "high"]


@pytest.mark.parametrize("method", SELECTION_METHODS)
def test_needs_only_the_picks_by_name_and_beats_the_mean(method):
    training, new = FRAME[:200], FRAME[200:]
    selection = fastpva.select(training, 3, method=method)
    found = selection.predict(new[selection.names[::-1]].assign(when=pd.Timestamp(0)))
    assert found.index.equals(new.index) and found.columns.equals(new.columns)
    assert found.notna().all().all()
    assert_close(found[selection.names].where(new.notna()), new[selection.names], 0)
    dropped = new.columns.difference(selection.names)
    assert ((found - new) ** 2).mean()[dropped].div(new.var()).mean() < 0.8
    assert_close(selection.predict(new.to_numpy()), found, 0)
    # A spline could single out the few people who have one pick's rarest answer.
    unpickled = pickle.loads(pickle.dumps(selection))
    assert (unpickled.notes != selection.notes) == (method == "additive")
    if method != "additive":
        assert_close(unpickled.predict(new[selection.names].values), found, 0)
    kept = PVASelector(3, method=method).fit(training)
    assert_close(kept.predict_dropped(pa.table(new)), found[dropped], 1e-12)
    with pytest.raises(ValueError, match=f"lacks the fitted columns '{selection.names[1]}'"):
        selection.predict(new.drop(columns=selection.names[1]))


@pytest.mark.parametrize("make", [pl.from_pandas, pa.table, lambda x: x.to_dict("list")])
def test_a_table_comes_back_as_its_own_kind(make):
    selection, new = fastpva.select(FRAME, 2), make(FRAME)
    found = selection.predict(new)
    assert type(found) is type(new)
    assert_close(np.asarray(found["g"]), selection.predict(FRAME)["g"], 0)


def test_values_that_training_never_saw():
    selection = fastpva.select(FRAME, 2, include=["a", "c"])
    top, below = FRAME.a.max(), FRAME.a.max() - 1
    found = selection.predict(
        {"a": [below, top - 0.5, top, 1e300, np.nan], "c": [1] * 4 + [np.nan]}
    )
    assert (np.diff(found["b"][:3]) != 0).all() and found["b"][2] == found["b"][3]
    assert min(found["b"][[0, 2]]) < found["b"][1] < max(found["b"][[0, 2]])
    assert_close(([found[name][4] for name in FRAME] - FRAME.mean()) / FRAME.std(), 0, 0.3)
    assert selection.predict(FRAME[:0]).shape == (0, 7)


@pytest.mark.parametrize(
    "margin",
    [
        np.exp,
        lambda z: z > 2,
        lambda z: np.maximum(z - 1.3, 0),
        lambda z: np.digitize(z, [0, 1, 2]) ** 3,
    ],
)
def test_predictions_keep_the_mean_of_a_skewed_column(margin):
    z, error = np.random.default_rng(0).standard_normal((2, 20_000))
    data = np.c_[z, margin(0.3 * z + 0.95 * error)]
    predicted = fastpva.select(data, 1, include=0).predict(data)[:, 1]
    np.testing.assert_allclose(predicted.mean(), data[:, 1].mean(), rtol=0.1)


def test_a_gap_in_a_pick_is_filled_from_the_other_picks():
    data = factor_data(np.random.default_rng(0), 400, 8, 1, noise=0.01)
    selection, new = fastpva.select(data, 4, method="covariance"), data[:50].copy()
    new[:, selection.indices[0]] = np.nan
    expected = np.c_[np.ones(400), data[:, selection.indices[1:]]]
    expected = (expected @ np.linalg.lstsq(expected, data)[0]).clip(data.min(0), data.max(0))
    assert_close(selection.predict(new), expected[:50], 1e-3)


def test_a_follow_up_is_fitted_on_the_rows_that_have_it():
    x = np.random.default_rng(0).standard_normal(2000)
    data = np.c_[x, np.where(x > 1, 3 * x, np.nan)]
    found = fastpva.select(data, 1, method="pearson", include=0).predict([[1.5], [2.5]])
    assert_close(found[:, 1], [4.5, 7.5], 0.1)


def test_labels_come_back_as_labels():
    z = np.random.default_rng(0).standard_normal(300)
    codes = np.digitize(z, [-0.5, 0.5])
    frame = pd.DataFrame(
        {
            "level": pd.Categorical.from_codes(codes, LEVELS, ordered=True),
            "dose": pd.Categorical.from_codes(codes, [10, 20, 50], ordered=True),
            "sign": np.where(codes == 2, "yes", "no"),
            "z": z,
        }
    )
    found = fastpva.select(frame, 1, include="z").predict({"z": [-2, 0, 2]})
    assert found["level"].tolist() == LEVELS and found["sign"][[0, 2]].tolist() == ["no", "yes"]
    assert_close(found["dose"], [10, 20, 50], 5)
    by_level = fastpva.select(frame, 1, include="level")
    with pytest.warns(fastpva.FastPVAWarning, match="Not seen in 'level'.*'huge'"):
        found = by_level.predict(pd.DataFrame({"level": ["high", "huge", "low"]}))
    assert_close(found["z"], [z[codes == 2].mean(), z.mean(), z[codes == 0].mean()], 0.2)
    nominal = frame.assign(level=frame.level.astype(str))
    found = fastpva.select(nominal, 1, method="additive", include="z").predict({"z": [-2, 0, 2]})
    assert found["level"].tolist() == LEVELS


def test_huge_integers_keep_their_origin():
    steps = np.arange(100)
    selection = fastpva.select({"t": steps + 2**62, "y": steps * 1.0}, 1, method="pearson")
    found = selection.predict({"t": np.array([70, 80]) + 2**62})
    assert_close(found["y"], [70, 80], 1e-9)
    np.testing.assert_allclose(found["t"], 2.0**62, rtol=1e-15)


def test_changing_the_data_afterwards_changes_nothing():
    data = mixed_data(0, 20, 90)
    copy, selection = data.copy(), fastpva.select(data, 3)
    data[:] = 0
    expected = fastpva.select(copy, 3)
    assert_close(selection.predict(copy), expected.predict(copy), 0)
    assert_close(selection.pca_bound(), expected.pca_bound(), 0)
    assert selection.noise_share == expected.noise_share


def test_a_selection_from_a_matrix_has_no_rows():
    selection = fastpva.select(fastpva.correlation(FRAME), 2)
    assert selection.noise_share is None
    with pytest.raises(ValueError, match="made from a matrix"):
        selection.predict(FRAME)
