"""Held-out figures where weights, neighbours, batches or copies of an outcome could fool them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import fastpva
from fastpva.sklearn import PVASelector

from ..command_line import as_json, assert_second_try, printed, saved
from ..files.test_doubts import CLEAN
from ..helpers import assert_close, dataset, factor_data
from ..naive_prediction import ridge_predictions, scored


def drifting(rows, columns, seed=0):
    values = np.random.default_rng(seed).standard_normal((rows, columns))
    for k in range(1, rows):
        values[k] = 0.98 * values[k - 1] + np.sqrt(1 - 0.98**2) * values[k]
    return values


PATIENT = np.arange(25).repeat(6)


def visits(seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((25, 60))[PATIENT] + 0.6 * rng.standard_normal((150, 60))


def errors_and_squares(data, result, q, weights):
    """[2, row, column] by a plain reference, and which cells were picked."""
    found, is_picked = np.empty((2, *data.shape)), np.zeros(data.shape, bool)
    for fold in range(5):
        held = result.fold_of_row == fold
        known, own = data[~held], weights[~held]
        picks = fastpva.select(known, q, weights=own).indices
        old, new = (scored(known, x, weights=own) for x in (known, data[held]))
        slopes = np.linalg.lstsq(old[:, picks] * own[:, None] ** 0.5, old * own[:, None] ** 0.5)[0]
        found[:, held] = (new - new[:, picks] @ slopes) ** 2, new**2
        is_picked[np.ix_(held, picks)] = True
    return found * weights[:, None], is_picked


def test_a_site_with_little_weight_counts_for_little():
    rng, site = np.random.default_rng(0), np.arange(5).repeat(200)
    data = factor_data(rng, 1000, 20, 2, noise=0.3)
    data[site == 0] = rng.standard_normal((200, 20))
    weights = np.where(site == 0, 0.05, 1)
    result = fastpva.cross_validate(data, 3, groups=site, weights=weights)
    (errors, squares), _ = errors_and_squares(data, result, 3, weights)
    assert_close(result.held_out[-1], 1 - errors.sum() / squares.sum(), 0.003)


def test_the_dropped_columns_have_a_share_of_their_own(tmp_path):
    data = factor_data(np.random.default_rng(0), 600, 12, 3, noise=2)
    result, selection = fastpva.cross_validate(data, 5), fastpva.select(data, 5)
    (errors, squares), is_picked = errors_and_squares(data, result, 5, np.ones(600))
    share = result.dropped_held_out[-1]
    assert_close(share, 1 - errors[~is_picked].sum() / squares[~is_picked].sum(), 0.003)
    scores = scored(data, data)
    left = scores - ridge_predictions(scores, scores, selection.indices, penalties=[0])
    dropped = np.delete(scores, selection.indices, axis=1)
    assert_close(selection.dropped_explained, 1 - (left**2).sum() / (dropped**2).sum(), 1e-3)
    assert f"{selection.dropped_explained:.1%}" in str(selection)
    fastpva.report(selection, page := tmp_path / "page.html", held_out=result)
    path = saved(tmp_path, pd.DataFrame(data).add_prefix("v"))
    compared = fastpva.compare_methods(data, 5, methods=["predictive"])
    for text in result, compared, page.read_text("utf-8"), printed("select", path, "-q", 5):
        assert f"{share:.1%}" in str(text) and f"{result.held_out[-1]:.1%}" in str(text)
    assert np.isnan(fastpva.cross_validate(data, 12).dropped_held_out[-1])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_unrelated_series_that_drift_predict_only_themselves(container):
    data = container(drifting(1000, 300))
    result = fastpva.cross_validate(data, 10)
    assert result.held_out[-1] <= 10 / 300 and "blocks of about 200 rows" in str(result)
    assert (np.diff(result.fold_of_row) != 0).sum() == 4
    by_row = fastpva.cross_validate(data, 10, blocks=False)
    assert by_row.held_out[-1] > 0.3 and by_row.block_rows is None


def test_visits_without_an_id_are_kept_together():
    result = fastpva.cross_validate(visits(), 5)
    assert result.held_out[-1] <= 5 / 60
    assert (pd.Series(result.fold_of_row).groupby(PATIENT).nunique() == 1).all()
    assert fastpva.stability(visits(), 3, samples=5).block_rows == 30
    compared = fastpva.compare_methods(visits(), 5, methods=["pearson"])
    assert compared.held_out["pearson"] <= 5 / 60 and compared.block_rows == 30
    form = fastpva.short_form(visits(), {"s": [f"x{j}" for j in range(30)]}, 3, restarts=0)
    assert "blocks of about 30 rows" in str(form)


@pytest.mark.parametrize("name", ["USUBJID", "RID", "enrolment"])
def test_an_id_in_sorted_runs_groups_the_rows(tmp_path, name):
    frame = pd.DataFrame(visits()).add_prefix("v")
    path = saved(tmp_path, frame.assign(**{name: 1000 + 7 * PATIENT}))
    flags = [] if name == "USUBJID" else ["--groups", name]
    if flags:
        assert "rises in runs" in assert_second_try(path, frame)
    found = as_json("select", path, "-q", 5, *flags)
    assert found["grouped_by"] == name and found["held_out"][-1] <= 5 / 60


@pytest.mark.parametrize("columns", [3, 25])
def test_sorting_an_ordinary_table_changes_nothing(bfi, columns):
    items = bfi.iloc[:1000, :columns]
    for order in items.sum(axis=1).argsort(), items.A2.fillna(0).argsort():
        assert fastpva.cross_validate(items.iloc[order], 2).block_rows is None
    tissues = dataset("dslabs", "tissue_gene_expression").drop(columns="y")
    assert fastpva.cross_validate(tissues, 2).block_rows is None
    assert fastpva.cross_validate(items, 2, blocks=True).block_rows > 1
    with pytest.raises(ValueError, match="blocks cannot be used with groups"):
        fastpva.cross_validate(items, 2, blocks=True, groups=np.arange(1000) // 2)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_whole_groups_are_shuffled(container):
    rows = np.random.default_rng(1).permutation(150)[:140]
    data, groups = container(visits()[rows]), PATIENT[rows]
    selection = fastpva.select(data, 5, groups=groups)
    assert_close(selection.noise_share, selection.explained[-1], 0.02)
    assert "by whole groups" in str(selection)
    assert fastpva.select(data, 5).noise_share < selection.explained[-1] - 0.06


@pytest.mark.parametrize("method", ["predictive", "pearson", "additive"])
def test_the_effect_of_an_unseen_batch_is_not_credited_to_the_picks(method):
    rng, donor = np.random.default_rng(0), np.arange(10).repeat(40)
    data = 3 * rng.standard_normal((10, 1))[donor] + rng.standard_normal((400, 30))
    options = {"groups": donor, "covariates": donor.astype(str), "method": method}
    result = fastpva.cross_validate(data, 3, **options)
    assert result.dropped_held_out[-1] < 0.01 and result.held_out[-1] < 3 / 30 + 0.02


def with_outcome():
    frame = pd.DataFrame(factor_data(np.random.default_rng(0), 200, 8, 1, 0.3)).add_prefix("v")
    return frame.drop(columns="v0"), frame.v0


@pytest.mark.parametrize("role", ["outcomes", "covariates"])
def test_a_mapping_of_series_goes_by_index(role):
    frame, y = with_outcome()
    as_given, turned = (fastpva.select(frame, 2, **{role: {"y": x}}) for x in (y, y[::-1]))
    assert_close(turned.explained, as_given.explained, 1e-12)
    block = fastpva.correlation(frame, other={"y": y[::-1]})
    assert_close(block.matrix, fastpva.correlation(frame, other=y).matrix, 1e-12)


@pytest.mark.parametrize(
    "change",
    [
        lambda y: y.astype("float32"),
        lambda y: y.mask(y == y.max()),
        lambda y: y.round(2),
        lambda y: y.astype("float16"),
    ],
)
def test_a_near_copy_of_the_outcome_is_set_aside(change):
    frame, y = with_outcome()
    selection = fastpva.select(frame.assign(copy=change(y)), 7, outcomes=y.to_numpy())
    assert "copy" not in selection.names


def test_whole_numbers_in_y_are_classes_unless_said_otherwise():
    X, y = load_digits(return_X_y=True)
    picks = {
        kind: PVASelector(6, use_y=True, y_type=kind).fit(X, y).selection_.names
        for kind in ("auto", "classes", "numbers")
    }
    assert picks["auto"] == picks["classes"] == fastpva.select(X, 6, outcomes=y.astype(str)).names
    assert picks["auto"] != picks["numbers"] == fastpva.select(X, 6, outcomes=y).names
    with pytest.raises(ValueError, match="y_type='numbers'"):
        PVASelector(6, use_y=True).fit(X, np.arange(len(X)))


def test_ordered_categories_keep_their_declared_order():
    labels = [30, 10, 50, 20, 40]
    frame = CLEAN.assign(q1=pd.Categorical.from_codes(CLEAN.q1 - 1, labels, ordered=True))
    expected = fastpva.select(CLEAN, 2, include="q1")
    selector = PVASelector(2, include="q1").fit(frame)
    assert_close(selector.selection_.explained, expected.explained, 1e-12)
    dropped = expected.predict(CLEAN).drop(columns=expected.names)
    assert_close(selector.predict_dropped(frame), dropped, 1e-9)


def test_arrow_chunks_with_different_categories_share_one_order():
    def column(*chunks):
        ordered = (pa.DictionaryArray.from_arrays([0, 1], each, ordered=True) for each in chunks)
        return pa.table({"a": pa.chunked_array(ordered)})

    ranks = fastpva.rank(column(["mid", "high"], ["low", "mid"]))
    assert np.ravel(ranks).tolist() == [2.5, 4, 1, 2.5]
    for chunks in [["low", "high"], ["low", "mid"]], [["low", "mid"], ["mid", "low"]]:
        with pytest.raises(ValueError, match="do not settle one order"):
            fastpva.rank(column(*chunks))


@pytest.mark.parametrize("flags", [[], ["--groups", "id"]])
def test_an_id_as_a_covariate_gives_each_its_own_mean(tmp_path, flags):
    frame = pd.DataFrame(visits()[:, :8]).add_prefix("v")
    path = saved(tmp_path, frame.assign(id=PATIENT + 100))
    found = as_json("select", path, "-q", 2, "--covariates", "id", "--method", "pearson", *flags)
    expected = fastpva.select(frame, 2, covariates=PATIENT.astype(str), method="pearson")
    assert_close(found["explained"], expected.explained, 1e-9)
    assert found["grouped_by"] == "id"


@pytest.mark.parametrize(
    ("kind", "code"), [("int8", -127), ("uint8", 255), ("int64", -9), ("int8", -1)]
)
def test_a_code_for_a_gap_in_integers_stops(kind, code):
    genotypes = np.random.default_rng(0).integers(0, 3, (200, 50)).astype(kind)
    genotypes[7, 11] = code
    for call in fastpva.correlation, lambda data: fastpva.select(data, 2):
        with pytest.raises(ValueError, match=f"{code} lies apart from .* 0 to 2, in 'x11'"):
            call(genotypes)
        call(np.ma.masked_equal(genotypes, code))
        call(genotypes.astype(float))
    assert fastpva.select(np.where(genotypes == 2, 255, 0).astype("uint8"), 2).names


@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "int64"])
def test_masked_gaps_do_not_hide_a_code_that_is_not_masked(kind):
    genotypes = np.random.default_rng(0).integers(0, 4, (200, 50)).astype(kind)
    genotypes[7, 11] = 99
    with pytest.raises(ValueError, match=r"99 lies apart from .* 0 to 2, in 'x11'"):
        fastpva.select(np.ma.masked_equal(genotypes, 3), 2)


def test_the_largest_size_is_no_suggestion():
    data = factor_data(np.random.default_rng(0), 400, 30, 6, 0.3)
    assert "The best size may be larger than 3" in str(fastpva.cross_validate(data, 3))
    assert "Suggested size: " in str(fastpva.cross_validate(data, 28))


def test_a_forms_alpha_is_that_of_its_own_items_unless_they_were_picked_for_it(bfi):
    items = bfi.loc[:300, "N1":"N5"].dropna()
    form = fastpva.short_form(items, {"N": list(items)}, 3)
    kept = items[form.columns]
    assert_close(form.held_out.alpha, 1.5 * (1 - kept.var().sum() / kept.sum(axis=1).var()), 1e-9)
    noise = np.random.default_rng(0).integers(1, 6, (100, 40))
    form = fastpva.short_form(noise, {"s": [f"x{j}" for j in range(40)]}, 4, min_alpha=0.4)
    assert max(form.held_out.alpha[0], form.item_total.alpha[0]) < 0.3


def test_a_report_refuses_figures_of_other_data(tmp_path):
    ours, other = (factor_data(np.random.default_rng(seed), 100, 6) for seed in (0, 1))
    selection = fastpva.select(ours, 2, include=[0, 1])
    results = {"held_out": fastpva.cross_validate, "stability": fastpva.stability}
    for option, call in results.items():
        with pytest.raises(ValueError, match=f"{option} must come from the selection's own data"):
            fastpva.report(
                selection, tmp_path / "a.html", **{option: call(other, 2, include=[0, 1])}
            )


@pytest.mark.parametrize("change", ["timestamp", "centred"])
def test_a_clock_or_a_constant_total_does_not_hide_the_drift(change):
    data = drifting(500, 60)
    if change == "timestamp":
        data = np.column_stack([data, 1.7e9 + 3600 * np.arange(500)])
    else:
        data -= data.mean(axis=1, keepdims=True)
    assert fastpva.cross_validate(data, 5).held_out[-1] <= 5 / 60
