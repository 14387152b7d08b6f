"""Files of each format version, which every release must read. Never write them again."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import fastpva

from ..command_line import printed
from ..helpers import DATA, reference
from ..saved_cases import ANSWERS
from .test_privacy import array_of

NAMES = ["form", "predictive", "pearson", "additive"]
FOLDERS = ["saved_v1", "saved_v2"]


def assert_as_expected(found, folder, name):
    expected = pd.DataFrame(reference(f"{folder}/expected")[name]["output"])[found.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=1e-12, check_dtype=False)


@pytest.mark.parametrize("folder", FOLDERS)
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_it_loads_and_gives_what_it_gave(folder, name, is_saved_again, tmp_path):
    path, expected = DATA / folder / f"{name}.json", reference(f"{folder}/expected")[name]
    if is_saved_again:
        fastpva.load(path).save(path := tmp_path / "again.json")
    result, out = fastpva.load(path), tmp_path / "out.parquet"
    chosen, figures = (
        (result.columns, result.held_out.alpha)
        if name == "form"
        else (result.names, result.explained)
    )
    assert (chosen, figures.tolist()) == (expected["chosen"], expected["figures"])
    assert all(column in str(result) for column in chosen)
    flags = ["--interval"] if "c1_lower" in expected["output"] else []
    printed("apply", path, DATA / folder / "new_rows.csv", "-o", out, *flags)
    found = pd.read_parquet(out)
    assert found.pop("id").tolist()[:2] == ["0001", "0008"]
    assert list(found) == list(expected["output"])
    assert_as_expected(found, folder, name)


def test_a_file_without_intervals_says_so():
    with pytest.raises(ValueError, match="saved by an earlier release, without what intervals"):
        selection = fastpva.load(DATA / "saved_v1" / "pearson.json")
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
        cuts = array_of(mapping["counts"]).astype(int).cumsum()[:-1]
        lines = zip(*(np.split(array_of(mapping[key]), cuts) for key in "xy"), strict=True)
        return [np.interp(v, *line) for v, line in zip(values, lines, strict=True)]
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
    precision, gaps = array_of(model["precision"]), np.isnan(terms)
    pull = precision[gaps][:, ~gaps] @ terms[~gaps]
    terms[gaps] = -np.linalg.solve(precision[gaps][:, gaps], pull)
    values = {}
    for block in model["regressions"]:
        scores = np.clip(array_of(block["coefficients"]) @ terms, *np.transpose(block["bounds"]))
        values |= zip(block["columns"], mapped(block["to_values"], scores), strict=True)
    return {
        names[j]: labels[j][round(x)] if j in labels else x
        for j, x in sorted((values | known).items())
    }


@pytest.mark.parametrize("name", NAMES[1:])
def test_another_program_can_predict_from_the_manual(name):
    content = json.loads((DATA / "saved_v2" / f"{name}.json").read_text())["content"]
    rows = pd.read_csv(DATA / "saved_v2" / "new_rows.csv", na_values=98)
    rows["c2"] = rows.c2.map({word: code for code, word in enumerate(ANSWERS, 1)})
    found = pd.DataFrame([predicted_by_the_manual(content, x) for x in rows.to_dict("records")])
    # An outcome has a model of its own.
    found = found.drop(columns=content["outcomes"])
    assert_as_expected(found, "saved_v2", name)
