"""Files of format version 1, which every release must read. Never write them again."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import fastpva

from .command_line import printed
from .helpers import DATA, reference

FOLDER, EXPECTED = DATA / "saved_v1", reference("saved_v1/expected")


def assert_as_expected(found, name):
    expected = pd.DataFrame(EXPECTED[name]["output"])
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=1e-12, check_dtype=False)


@pytest.mark.parametrize("name", EXPECTED)
def test_it_loads_and_gives_what_it_gave(name, tmp_path):
    result, out = fastpva.load(FOLDER / f"{name}.json"), tmp_path / "out.parquet"
    chosen, figures = (
        (result.columns, result.held_out.alpha)
        if name == "form"
        else (result.names, result.explained)
    )
    assert (chosen, figures.tolist()) == (EXPECTED[name]["chosen"], EXPECTED[name]["figures"])
    assert all(column in str(result) for column in chosen)
    printed("apply", FOLDER / f"{name}.json", FOLDER / "new_rows.csv", "-o", out)
    found = pd.read_parquet(out)
    assert found.pop("id").tolist()[:2] == ["0001", "0008"]
    assert_as_expected(found, name)


def test_a_file_without_intervals_says_so():
    with pytest.raises(ValueError, match="saved by an earlier release, without what intervals"):
        selection = fastpva.load(FOLDER / "pearson.json")
        selection.predict_interval({name: [np.nan] for name in selection.names})


def spline_terms(pick, value):
    if np.isnan(value):
        return np.full(len(pick["mixing"][0]), np.nan)
    basis = np.equal(pick["values"], value)
    if spline := pick["spline"]:
        knots = np.pad(spline["breaks"], spline["degree"], mode="edge")
        score = np.interp(value, pick["values"], spline["scores"])
        basis = BSpline(knots, np.eye(len(pick["mean"])), spline["degree"])(score)
    return (basis - np.array(pick["mean"])) @ pick["mixing"]


def mapped(mapping, values):
    if (kind := mapping.get("type", "lines")) == "lines":
        return (np.array(values) - mapping["origins"]) * mapping["slopes"] + mapping["intercepts"]
    if kind == "polylines":
        return [
            np.interp(v, p["x"], p["y"]) for v, p in zip(values, mapping["points"], strict=True)
        ]
    if kind == "likeliest":
        return [mapping["levels"][np.argmax(mapped(mapping["chances"], values))]]
    return np.concatenate([*map(spline_terms, mapping["picks"], values)])


def predicted_by_the_manual(content, row):
    """The five steps of docs/saving.md, with no code of the package."""
    model, names, picks = content["model"], content["columns"]["names"], content["picks"]
    labels = {each["column"]: each["labels"] for each in content["columns"]["categories"]}
    cells = {j: row[names[j]] for j in picks if not pd.isna(row[names[j]])}
    known = {j: labels[j].index(x) if j in labels else x for j, x in cells.items()}
    terms = np.append(1, mapped(model["to_terms"], [known.get(j, np.nan) for j in picks]))
    precision, gaps = np.array(model["precision"]), np.isnan(terms)
    pull = precision[gaps][:, ~gaps] @ terms[~gaps]
    terms[gaps] = -np.linalg.solve(precision[gaps][:, gaps], pull)
    values = {}
    for block in model["regressions"]:
        scores = np.clip(block["coefficients"] @ terms, *np.transpose(block["bounds"]))
        values |= zip(block["columns"], mapped(block["to_values"], scores), strict=True)
    return {
        names[j]: labels[j][round(x)] if j in labels else x
        for j, x in sorted((values | known).items())
    }


@pytest.mark.parametrize("name", ["predictive", "pearson", "additive"])
def test_another_program_can_predict_from_the_manual(name):
    content = json.loads((FOLDER / f"{name}.json").read_text())["content"]
    rows = pd.read_csv(FOLDER / "new_rows.csv", na_values=99).to_dict("records")
    assert_as_expected(pd.DataFrame([predicted_by_the_manual(content, row) for row in rows]), name)
