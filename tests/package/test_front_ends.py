"""What the command line and the report do can be done from Python, by public names."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva import toolkit

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")


def answers(rows=120):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 6))
    return pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]) + 1, columns=list("abcdef"))


def test_a_selection_stands_for_its_call_in_cross_validate():
    options = {"method": "spearman", "exclude": "a", "seed": 3, "weights": np.arange(1, 121)}
    selection = fastpva.select(answers(), 3, **options)
    found = fastpva.cross_validate(selection, folds=4)
    expected = fastpva.cross_validate(answers(), 3, folds=4, **options)
    np.testing.assert_array_equal(found.held_out, expected.held_out)
    assert found.fingerprint == selection.fingerprint
    with pytest.raises(ValueError, match="method cannot be changed"):
        fastpva.cross_validate(selection, method="pearson")
    with pytest.raises(ValueError, match="no rows to hold out"):
        fastpva.cross_validate(pickle.loads(pickle.dumps(selection)))


def test_the_design_says_what_was_asked():
    data = answers().assign(flat=1.0)
    data.loc[0, "flat"] = np.nan
    data.loc[1, "b"] = np.nan
    limits = {"subscales": {"first": ["a", "b"]}, "max_per_subscale": 1}
    design = fastpva.select(data, 3, include="c", exclude="d", counts=[2] * 120, **limits).design
    assert (design.n_variables, design.included, design.excluded) == (6, ["c"], ["d"])
    assert (design.limits, design.observations, design.gaps) == ({"first": (0, 1)}, 240, "mean")


def test_inspect_gives_the_doubts_that_stop_read(tmp_path):
    data = answers()
    data.loc[:5, "a"] = -99
    data.to_csv(path := tmp_path / "survey.csv", index=False)
    with pytest.raises(fastpva.DoubtError) as stop:
        fastpva.read(path)
    found = fastpva.inspect(path)
    assert tuple(found.doubts) == stop.value.doubts
    assert fastpva.read(path, **found.answers).to_frame().a.isna().sum() == 6
    assert found.to_frame().set_index("column").gaps.to_dict()["a"] == 6


def test_a_key_chooses_the_columns_and_states_their_ranges(tmp_path):
    answers().to_csv(path := tmp_path / "survey.csv", index=False)
    key = tmp_path / "key.csv"
    key.write_text("item,scale,reversed,lowest,highest\na,S,no,0,6\nc,S,yes,,\n")
    data = fastpva.read(path, key=key)
    assert (data.names, data.left_out["b"]) == (["a", "c"], "not in the key")
    assert data.stated_ranges == {"a": (0, 6)}


def test_new_rows_predict_as_the_frame_does(tmp_path):
    selection = fastpva.select(answers(), 2)
    later = answers(9).assign(note="text", person=list("ABCDEFGHI"))
    later.to_csv(tmp_path / "later.csv", index=False)
    rows = fastpva.read_new(selection, tmp_path / "later.csv", id="person")
    assert rows.ids["person"].tolist() == list("ABCDEFGHI")
    np.testing.assert_array_equal(selection.predict(rows.table), selection.predict(later))


def test_an_option_of_read_is_checked_and_named():
    with pytest.raises(toolkit.OptionError) as error:
        fastpva.read("any.csv", min_observed=2)
    assert error.value.option == "min_observed"
    with pytest.raises(TypeError, match="read has no option 'colums'"):
        fastpva.read("any.csv", colums="a")
