"""`save` and `load`."""

import copy
import dataclasses
import datetime
import decimal
import hashlib
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastpva

from ..helpers import DATA, SELECTION_METHODS, mixed_data, random_covariance
from ..saved_cases import KEY, awkward_table, questionnaire

# Each saved file is loaded and used on the pickled rows, which stand for next year's data.
ELSEWHERE = """
import pathlib, pickle, sys, warnings, fastpva
warnings.simplefilter("ignore", fastpva.FastPVAWarning)
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    result, rows = fastpva.load(path), pickle.loads(path.with_suffix(".rows").read_bytes())
    use = result.score if isinstance(result, fastpva.ShortForm) else result.predict
    path.with_suffix(".out").write_bytes(pickle.dumps(use(rows)))
"""


def reloaded(result, folder):
    result.save(folder / "result.json")
    return fastpva.load(folder / "result.json")


def public(value):
    """All that a result shows, in a form that can be compared."""
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if each.name[0] != "_"]
        # A file keeps no design, which only a report needs.
        return {name: public(getattr(value, name)) for name in names if name != "design"}
    return list(value) if type(value).__name__ == "FlaggedPairs" else value


def signed(content):
    """A file as docs/saving.md defines it."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    checksum = hashlib.sha256(text.encode()).hexdigest()
    return json.dumps({"format": "fastpva", "version": 2, "sha256": checksum, "content": content})


def content_of(result, folder):
    result.save(folder / "result.json")
    return json.loads((folder / "result.json").read_text(), parse_constant=pytest.fail)["content"]


def test_another_process_predicts_and_scores_the_same(tmp_path):
    expected = {}
    for method in SELECTION_METHODS:
        known, new = (awkward_table(seed, 400, nominal=method == "additive") for seed in (0, 1))
        # The incomes are millions, so they must agree in every digit.
        include = ["often", "a", *["site"] * (method == "additive")]
        selection = fastpva.select(known, 4, method=method, include=include)
        expected[method] = selection, new[selection.names], selection.predict(new)
    form, new = fastpva.short_form(questionnaire(0), KEY, 3), questionnaire(1)
    expected["form"] = form, new[form.columns], form.score(new)
    for name, (result, rows, _) in expected.items():
        result.save(tmp_path / f"{name}.json")
        (tmp_path / f"{name}.rows").write_bytes(pickle.dumps(rows))
    subprocess.run([sys.executable, "-c", ELSEWHERE, tmp_path], check=True)
    for name, (_, _, wanted) in expected.items():
        found = pickle.loads((tmp_path / f"{name}.out").read_bytes())
        pd.testing.assert_frame_equal(found, wanted, rtol=0, atol=1e-12, check_exact=False)


RESULTS = {
    **{
        method: lambda method=method: fastpva.select(awkward_table(2, 30), 3, method=method)
        for method in SELECTION_METHODS
    },
    "roles": lambda: fastpva.select(
        awkward_table(0, nominal=True), 3, outcomes="site", covariates=["a"]
    ),
    "flagged outcome": lambda: fastpva.select(
        flags := (mixed_data(0, 200, 6) > 1) * 1.0,
        2,
        method="latent",
        outcomes=flags[:, 2] * flags[:, 5],
    ),
    "wide": lambda: fastpva.select(mixed_data(0, 12, 60), 3, dtype="float32"),
    "matrix": lambda: fastpva.select_matrix(random_covariance(0, 6), 3, search="exact"),
    "indefinite": lambda: fastpva.select_matrix([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 1),
    "correlation": lambda: fastpva.select(fastpva.correlation(awkward_table(2, 30)), 2),
    "form": lambda: fastpva.short_form(questionnaire(0), KEY, 3, min_alpha=0.5),
    "miskeyed form": lambda: fastpva.short_form(
        questionnaire(0).assign(t1=1.0), {7: ["c1", "c2", "c3", "t1"]}, 1, answer_range=(1, 5)
    ),
}


@pytest.mark.parametrize("case", RESULTS)
def test_a_loaded_result_shows_the_same_and_saves_the_same(case, tmp_path):
    result = RESULTS[case]()
    loaded = reloaded(result, tmp_path)
    # A loaded result also says which columns were too rare to keep.
    assert loaded.notes[: len(result.notes)] == result.notes
    result = dataclasses.replace(result, notes=loaded.notes)
    np.testing.assert_equal(public(loaded), public(result))
    assert (str(loaded), loaded._repr_html_()) == (str(result), result._repr_html_())
    loaded.save(str(tmp_path / "again.json"))
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "result.json").read_bytes()
    json.loads((tmp_path / "again.json").read_text(), parse_constant=pytest.fail)


def test_an_array_still_goes_by_position(tmp_path):
    data = mixed_data(0, 2000, 6, gaps=0.1)
    selection = fastpva.select(data, 2, include=[2])
    loaded = reloaded(selection, tmp_path)
    for rows in data, data[:, selection.indices], pd.DataFrame(data, columns=[*"uvwxyz"]):
        np.testing.assert_array_equal(loaded.predict(rows), selection.predict(rows))


@pytest.mark.parametrize(
    "name",
    [
        None,
        True,
        np.int64(2**62),
        np.float32(0.1),
        float("inf"),
        ("a", (1, None)),
        b"\xff",
        "\udc80\n",
        decimal.Decimal("1.10"),
        datetime.date(2020, 2, 29),
        datetime.time(8, 30),
        pd.Timestamp("2020-01-01 08:00", tz="UTC"),
        pd.Timedelta(days=3),
        pd.Interval(0.0, np.inf),
    ],
    ids=ascii,
)
def test_a_name_comes_back_as_itself(name, tmp_path):
    data = {name: range(20), "other": range(0, 40, 2)}
    loaded = reloaded(fastpva.select(data, 1, method="pearson"), tmp_path)
    assert loaded.names == [name]
    assert loaded.predict({name: [4]})["other"] == pytest.approx(8)


@pytest.mark.parametrize("name", [frozenset("a"), pd.Timestamp(1), pd.NA])
def test_a_name_that_would_change_is_refused_and_the_old_file_stays(name, tmp_path):
    (path := tmp_path / "result.json").write_text("before")
    with pytest.raises(TypeError, match="cannot be saved; convert it to text"):
        fastpva.select({name: [1, 2, 3, 5]}, 1).save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("before", [path])


def test_the_file_does_not_depend_on_the_rows_order_or_grow_with_them(tmp_path):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(each) for key, each in value.items()}
        return [*map(shape, value)] if isinstance(value, list) else isinstance(value, str)

    rows = np.digitize(mixed_data(0, 200, 4), [0.5, 1.5])
    small, turned, large = (
        content_of(fastpva.select(x, 2, include=[0, 1], blocks=False), tmp_path)
        for x in (rows, rows[::-1], rows[::-1].repeat(9, 0))
    )
    assert shape(small) == shape(turned)
    # A link drops those of its 66 points that lie beyond the column's range.
    for content in small, large:
        links = content["model"]["regressions"][0]["to_values"]
        assert max(links["counts"]) <= 66
        del links["x"], links["y"]
    assert shape(small) == shape(large)


def test_questions_that_need_rows_are_refused(tmp_path):
    loaded = reloaded(RESULTS["predictive"](), tmp_path)
    for question in loaded.substitutes, loaded.coverage, loaded.coefficients, loaded.pca_bound:
        with pytest.raises(ValueError, match="loaded from a file, which holds no rows"):
            question()
    for result in loaded, reloaded(RESULTS["form"](), tmp_path):
        with pytest.raises(ValueError, match="loaded from a file, which holds no rows"):
            fastpva.report(result, tmp_path / "report.html")
    with pytest.raises(ValueError, match="made from a matrix"):
        reloaded(RESULTS["matrix"](), tmp_path).predict(np.zeros((1, 6)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged or cut off"),
        (lambda text: b"", "damaged or cut off"),
        (lambda text: pickle.dumps(text), "damaged or cut off"),
        (lambda text: b"[" * 10**5, "damaged or cut off"),
        (lambda text: b"[1, 2]", "not a result that fastpva saved"),
        (lambda text: text.replace(b'"version": 2', b'"version": 3'), "install a newer release"),
        (lambda text: text.replace(b'"version": 2', b'"version": "2"'), "version must be a whole"),
        (lambda text: text.replace(b"0.1", b"0.2", 1), "changed after saving"),
        (lambda text: text.replace(b"null", b"NaN", 1), "changed after saving"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(change, message, tmp_path):
    RESULTS["pearson"]().save(path := tmp_path / "result.json")
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=rf"result\.json .*{message}"):
        fastpva.load(path)


def test_indenting_a_file_does_no_harm(tmp_path):
    (selection := RESULTS["pearson"]()).save(path := tmp_path / "result.json")
    text = json.dumps(json.loads(path.read_text()), indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert str(fastpva.load(path)).startswith(str(selection))


@pytest.mark.parametrize("case", ["pearson", "form"])
def test_respelling_whole_numbers_does_no_harm(case, tmp_path):
    def respelled(source, **how):
        document = json.loads(source.read_text())
        document["content"] = json.loads(json.dumps(document["content"]), **how)
        (other := tmp_path / "other.json").write_text(json.dumps(document))
        return str(fastpva.load(other))

    RESULTS[case]().save(new := tmp_path / "result.json")
    as_float = {"parse_int": lambda x: float(x) if len(x) < 15 else int(x)}
    assert respelled(new, **as_float) == str(fastpva.load(new))
    old = DATA / "saved_v1" / f"{case}.json"
    as_whole = {"parse_float": lambda x: int(x[:-2]) if x.endswith(".0") else float(x)}
    assert respelled(old, **as_whole) == str(fastpva.load(old))


def places(value, place=()):
    """Every field, and the first and last entry of every list."""
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else {0, len(value) - 1} if value else ():
            yield from places(value[key], (*place, key))


@pytest.mark.kernels
@pytest.mark.parametrize("case", ["predictive", "additive", "form"])
def test_an_edit_with_a_right_checksum_is_refused_or_still_has_the_right_shapes(case, tmp_path):
    if case == "form":
        rows = questionnaire(0)
        result = fastpva.short_form(rows, KEY, 2, longest=2)
    else:
        rows = awkward_table(0, nominal=True)[["a", "smokes", *["site"] * (case == "additive")]]
        result = fastpva.select(rows, rows.shape[1], method=case)
    content, path, refused = content_of(result, tmp_path), tmp_path / "edited.json", 0
    for *parents, key in list(places(content))[1:]:
        for edit in "drop", "repeat", None, -1, 10**400:
            parent = edited = copy.copy(content)
            for step in parents:
                parent[step] = copy.copy(parent[step])
                parent = parent[step]
            if edit == "drop":
                del parent[key]
            else:
                parent[key] = [parent[key]] * 2 if edit == "repeat" else edit
            path.write_text(signed(edited))
            try:
                loaded = fastpva.load(path)
            except ValueError as error:
                assert "edited.json is damaged: content" in str(error)
                refused += 1
                continue
            is_optional = (key, edit) == ("stretches", "drop")
            is_shape = edit in ("drop", "repeat") and "model" in parents and not is_optional
            assert not is_shape, (parents, key, edit)
            assert str(loaded)
    assert refused > 300


def test_a_path_must_be_one():
    for call in fastpva.load, RESULTS["matrix"]().save:
        with pytest.raises(TypeError, match="path must be the name of a file"):
            call(3)
