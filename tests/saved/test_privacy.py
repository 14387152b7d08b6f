"""What leaves the process holds no person: a pickle, a saved file or a report."""

import base64
import copy
import json
import pickle
import pickletools
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastpva
from fastpva.sklearn import PVASelector

from ..command_line import printed, saved
from ..helpers import SELECTION_METHODS, assert_close, factor_data

ROWS = 180
PATIENTS = np.array([f"Pt{k:03}-zq" for k in range(30)]).repeat(6)


def people(seed=0):
    """Every measurement is someone's own. One income stands far out, and most costs are 0."""
    values = factor_data(np.random.default_rng(seed), ROWS, 6)
    frame = pd.DataFrame(1000 * np.exp(values / 2), columns=["a", "b", "c", "d", "income", "cost"])
    frame.loc[3, "income"] = 25_432.1987
    return frame.assign(cost=frame.cost.where(frame.cost > frame.cost.quantile(0.95), 0))


def array_of(value):
    """As docs/saving.md defines it."""
    if not isinstance(value, dict):
        return np.array(value, float)
    planes = np.frombuffer(zlib.decompress(base64.b64decode(value["packed"])), np.uint8)
    return planes.reshape(8, -1).T.copy().view("<f8").reshape(value["shape"])


def numbers_in_json(value):
    if isinstance(value, dict) and "packed" in value:
        return array_of(value).ravel().tolist()
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in_json(part)]
    return [value] if isinstance(value, int | float) else []


def numbers_in_pickle(content):
    found = []
    for operation, argument, _ in pickletools.genops(content):
        if isinstance(argument, bytes | bytearray) and len(argument) % 8 == 0:
            found += np.frombuffer(argument, "<f8").tolist()
        elif isinstance(argument, int | float) and operation.name != "FRAME":
            found.append(argument)
    return found


def values_found(numbers, frame):
    """Those of the people's values that are among the numbers, to seven digits."""
    numbers, values = np.sort(np.nan_to_num(numbers)), np.ravel(frame.select_dtypes("number"))
    values = values[np.abs(values) > 12]
    below, above = (np.searchsorted(numbers, values * side) for side in (1 - 1e-8, 1 + 1e-8))
    return values[below < above].tolist()


def saved_content(result, folder):
    result.save(folder / "result.json")
    return json.loads((folder / "result.json").read_text())["content"]


def test_the_search_for_values_finds_them():
    frame = people()
    assert len(values_found(numbers_in_pickle(pickle.dumps(frame)), frame)) > 5 * ROWS


@pytest.mark.parametrize("method", SELECTION_METHODS)
def test_nobodys_value_or_id_leaves_the_process(method, tmp_path):
    frame = people().assign(patient=PATIENTS).set_index(PATIENTS)
    roles = {"covariates": "patient", "outcomes": "d", "groups": PATIENTS}
    selection = fastpva.select(frame, 3, method=method, include=["income", "cost"], **roles)
    content, pickled = saved_content(selection, tmp_path), pickle.dumps(selection)
    for numbers in numbers_in_json(content), numbers_in_pickle(pickled):
        assert values_found(numbers, frame) == []
        assert not any(
            20_000 < abs(number) < 30_000 for number in numbers if method != "covariance"
        )
    assert "-zq" not in json.dumps(content) and b"-zq" not in pickled


def test_a_commands_files_hold_nobody(tmp_path):
    frame = people().round(4).assign(id=PATIENTS)
    kept, page = tmp_path / "picks.json", tmp_path / "page.html"
    flags = ["--include", "income", "--covariates", "id", "--save", kept, "--report", page]
    assert "may name people: 'id'" in printed("select", saved(tmp_path, frame), "-q", 2, *flags)
    assert values_found(numbers_in_json(json.loads(kept.read_text())), frame) == []
    words = re.sub(r"<svg.*?</svg>", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert values_found([*map(float, re.findall(r"\d+\.\d+", words))], frame) == []
    assert "-zq" not in kept.read_text() + page.read_text("utf-8")


def test_other_results_hold_nobody(tmp_path):
    frame = people().set_index(PATIENTS)
    data = fastpva.read(saved(tmp_path, frame.assign(id=PATIENTS)))
    results = [
        PVASelector(2, use_y=True).fit(frame.drop(columns="a"), frame.a),
        fastpva.compare_methods(data, 2, methods=["predictive", "latent"]),
        fastpva.cross_validate(data, 2),
        fastpva.stability(data, 2, samples=3),
        fastpva.short_form(data, {"s": ["a", "b", "income"]}, 3),
        fastpva.select(np.tile(frame, 80), 2),
    ]
    for result in results:
        pickled = pickle.dumps(result)
        assert values_found(numbers_in_pickle(pickled), frame) == [] and b"-zq" not in pickled


@pytest.mark.parametrize("wide", [False, True])
def test_an_unpickled_selection_answers_as_the_original(wide, tmp_path):
    frame = people()
    selection = fastpva.select(frame, 3, wide=wide)
    other = pickle.loads(pickle.dumps(selection))
    assert str(other) == str(selection)
    assert_close(other.predict(frame), selection.predict(frame), 0)
    assert_close(other.coefficients(), selection.coefficients(), 0)
    assert_close(other.coverage().contribution, selection.coverage().contribution, 0)
    assert_close(other.pca_bound(), selection.pca_bound(), 1e-12)
    assert other.substitutes().names == selection.substitutes().names
    fastpva.report(other, tmp_path / "page.html", held_out=fastpva.cross_validate(frame, 3))
    for own in copy.copy(selection), copy.deepcopy(selection):
        fastpva.report(own, tmp_path / "page.html")
        assert "predicted in held-out rows" in (tmp_path / "page.html").read_text("utf-8")


def answers_with_a_flag(holders, size=1.0):
    answers = np.digitize(factor_data(np.random.default_rng(0), 300, 14), [-1, -0.3, 0.3, 1]) + 1.0
    return np.column_stack([answers, size * np.isin(np.arange(300), holders)])


def recovered(content, column):
    """The slopes of a column times the picks' covariance, which is its holders' mean answers."""
    model = content["model"]
    block = model["regressions"][0]
    slopes = array_of(block["coefficients"])[array_of(block["columns"]).tolist().index(column)]
    return np.linalg.solve(array_of(model["precision"]), slopes)[1:]


@pytest.mark.parametrize("method", ["predictive", "pearson"])
def test_the_answers_of_a_few_cannot_be_recovered(method, tmp_path):
    options = {"include": range(10), "method": method}
    for holders in [7], [7, 8, 9, 10], [7, 8, 9, 10, 11]:
        data = answers_with_a_flag(holders)
        selection = fastpva.select(data, 10, **options)
        found = recovered(saved_content(selection, tmp_path), 14)
        unpickled = pickle.loads(pickle.dumps(selection))
        if len(holders) == 5:  # the recovery works, and gives only what five people share
            centred = data[holders, :10].mean(axis=0) - data[:, :10].mean(axis=0)
            assert np.corrcoef(found, centred)[0, 1] > 0.9
            continue
        assert not found.any() and not unpickled.coefficients()[:, 14].any()
        for shared in unpickled, fastpva.load(tmp_path / "result.json"):
            assert_close(shared.predict(data)[:, 14], len(holders) / 300, 1e-12)
            assert_close(shared.predict(data)[:, :14], selection.predict(data)[:, :14], 0)
            assert "Kept as their means" in str(shared)


def test_one_persons_visits_or_one_huge_value_are_too_few(tmp_path):
    data, options = answers_with_a_flag(range(6)), {"include": range(10), "method": "pearson"}
    selection = fastpva.select(data, 10, groups=np.arange(300) // 6, **options)
    with pytest.warns(fastpva.FastPVAWarning, match="fewer than five people set them apart: 'x14'"):
        assert not recovered(saved_content(selection, tmp_path), 14).any()
    data = answers_with_a_flag([7], 1e6)
    data[:, 14] += np.random.default_rng(0).random(300)
    assert not recovered(saved_content(fastpva.select(data, 10, **options), tmp_path), 14).any()


@pytest.mark.parametrize("method", ["predictive", "pearson", "additive"])
def test_a_pick_that_one_person_has_gives_nothing_away(method, tmp_path):
    data = answers_with_a_flag([7])
    selection = fastpva.select(data, 2, include=[14, 0], method=method)
    selection.save(tmp_path / "result.json")
    for shared in pickle.loads(pickle.dumps(selection)), fastpva.load(tmp_path / "result.json"):
        with_flag, without = shared.predict([[1, 3], [0, 3]])
        assert_close(with_flag[:14], without[:14], 0)


def test_a_lone_answer_is_not_saved_even_as_a_mean(tmp_path):
    frame = people().assign(lone=[4321.987, *[np.nan] * (ROWS - 1)])
    content = saved_content(fastpva.select(frame, 2), tmp_path)
    assert values_found(numbers_in_json(content), frame) == []


def test_thousands_of_columns_take_few_bytes_each(tmp_path):
    rng = np.random.default_rng(0)
    counts = sparse.csr_array(rng.poisson(np.exp(factor_data(rng, 150, 3000, 5))))
    selection = fastpva.select(counts, 50)
    selection.save(path := tmp_path / "genes.json")
    assert path.stat().st_size / 3000 < 15e6 / 33_694
    assert_close(fastpva.load(path).predict(counts[:20]), selection.predict(counts[:20]), 0)


@pytest.mark.parametrize(
    "ids",
    [
        pd.Categorical(PATIENTS, ordered=True),
        np.arange(70_001, 70_031).repeat(6),
        123456789012345678 + 3 * np.arange(ROWS),
    ],
)
def test_ids_of_any_type_stay_out(ids, tmp_path):
    selection = fastpva.select(people().assign(id=ids), 2, covariates="id")
    content = saved_content(selection, tmp_path)
    assert "-zq" not in json.dumps(content) and b"-zq" not in pickle.dumps(selection)
    assert not any(70_000 < abs(x) < 70_100 or abs(x) > 1e15 for x in numbers_in_json(content))


def test_the_label_of_a_rare_class_stays_out(tmp_path):
    frame = people()
    doctor = np.where(frame.a > 1000, "Team A", "Team B")
    doctor[:4] = [f"Dr{k}-zq" for k in range(4)]
    selection = fastpva.select(
        frame.assign(doctor=doctor), 2, method="additive", include="doctor", outcomes=doctor[::-1]
    )
    content = json.dumps(saved_content(selection, tmp_path))
    assert "Team A" in content and "-zq" not in content and b"-zq" not in pickle.dumps(selection)
    assert "set them apart: 'doctor', 'outcome'" in content


def test_values_by_row_leave_with_no_selector():
    frame = people()
    selector = PVASelector(2, outcomes=frame.a.to_numpy()).fit(frame.drop(columns="a"))
    assert values_found(numbers_in_pickle(pickle.dumps(selector)), frame) == []


def test_an_extreme_cannot_be_solved_for(tmp_path):
    frame = people().iloc[:, :4].assign(lone=[4321.987, *[0] * (ROWS - 1)])
    block = saved_content(fastpva.select(frame, 2), tmp_path)["model"]["regressions"][0]
    grid = block["intervals"]["to_scores"]
    _, end, first_bin = array_of(grid["x"])[:3]
    lowest = np.sort(frame.a)[:5]
    assert_close(first_bin, lowest.mean(), 1e-9)
    assert lowest[0] < end < first_bin and end * 64 % 1 == 0
    assert fastpva.load(tmp_path / "result.json").predict(frame[:1]).lone[0] == 20
