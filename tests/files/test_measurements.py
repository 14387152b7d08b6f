"""No guess, and no command that answers a doubt, loses or changes a measurement unseen."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva import multivariate

from ..command_line import assert_reads_as, assert_second_try, saved, stop
from .test_doubts import CLEAN, ROWS, SOME

AMOUNTS = np.random.default_rng(1).integers(100, 900, ROWS)


def written(*forms):
    return CLEAN.assign(m=[forms[k % len(forms)].format(x) for k, x in enumerate(AMOUNTS)])


@pytest.mark.parametrize("name", ["patient", "id_score", "Sample"])
def test_a_score_named_like_an_id_is_kept(tmp_path, name):
    frame = CLEAN.assign(**{name: AMOUNTS // 20})
    assert "named as an id" in assert_second_try(saved(tmp_path, frame), frame)


@pytest.mark.parametrize("name", ["party_id", "PartyID", "tasks_complete"])
def test_a_rating_named_like_bookkeeping_is_a_doubt(tmp_path, name):
    frame = CLEAN.assign(**{name: AMOUNTS % 3})
    path = saved(tmp_path, frame)
    assert name in stop("correlate", path)[0]
    assert_reads_as(path, frame, "--keep", name)


@pytest.mark.parametrize("ids", [np.arange(ROWS) // 7, np.arange(ROWS) * 7 % 60])
def test_an_id_that_repeats_is_no_doubt(tmp_path, ids):
    assert fastpva.read(saved(tmp_path, CLEAN.assign(subject=ids))).grouped_by == "subject"


@pytest.mark.parametrize("form", ["₹{}", "{} ₽", "CHF {}", "R$ {}", "US${}"])
def test_any_one_currency_is_read(tmp_path, form):
    assert_reads_as(saved(tmp_path, written(form)), CLEAN.assign(m=AMOUNTS))


@pytest.mark.parametrize("forms", [("{} kg", "{}lb"), ("{} zł", "{} Kč"), ("EUR {}", "USD {}")])
def test_two_units_are_a_doubt(tmp_path, forms):
    assert "different units" in assert_second_try(saved(tmp_path, written(*forms)), CLEAN)


def test_a_unit_that_only_some_cells_have(tmp_path):
    assert_second_try(saved(tmp_path, written("{} cm", "{}")), CLEAN.assign(m=AMOUNTS))


@pytest.mark.parametrize("levels", [["nikdy", "zřídka", "občas", "často", "vždy"], [*range(8, 13)]])
def test_a_lost_parquet_order_is_proposed(tmp_path, levels):
    frame = CLEAN.assign(q1=pd.Categorical.from_codes(CLEAN.q1 - 1, levels, ordered=True))
    frame.to_parquet(path := tmp_path / "a.parquet", use_dictionary=False)
    flag, *order = stop("correlate", path)[1]
    assert flag == "--levels-either-way"
    assert list(map(str, levels)) in (order, order[::-1])


def test_an_answer_that_most_items_lack_is_left_to_the_user(tmp_path):
    frame = CLEAN.map(dict(enumerate(["soha", "ritkán", "néha", "gyakran", "mindig"], 1)).get)
    path = saved(tmp_path, frame.assign(q2=frame.q2.mask(SOME, "nem tudom")))
    with pytest.raises(fastpva.DoubtError) as caught:
        fastpva.read(path)
    ranked, as_gaps = caught.value.doubts[0].choices
    assert caught.value.options == {} and not np.isnan(fastpva.read(path, **ranked)).any()
    found = np.array(fastpva.read(path, **as_gaps))
    assert np.array_equal(np.isnan(found[:, 1]), SOME)
    assert abs(np.corrcoef(found[:, 0], CLEAN.q1)[0, 1]) == pytest.approx(1)


def test_annotation_is_found_under_any_name_and_only_genes_get_the_hint(tmp_path):
    rng, names = np.random.default_rng(2), [f"g{k}" for k in range(ROWS)]
    counts = pd.DataFrame(
        rng.poisson(rng.lognormal(4, 1, (ROWS, 1)), (ROWS, 6)), names, [*"abcdef"]
    )
    about = {"Länge": AMOUNTS, "Ort": rng.choice(["1", "2", "X"], ROWS), "baseMean": counts.a / 2}
    path = saved(tmp_path, counts.assign(**about).to_csv(index_label="gene"))
    assert stop("correlate", path, "--transpose")[1] == ["--drop", *about]
    for table, is_hinted in (counts, True), (CLEAN.set_axis(names), False):
        data = fastpva.read(saved(tmp_path, table.to_csv(index_label="code")), valid_codes="all")
        assert ("transpose" in repr(data)) == is_hinted


@pytest.mark.parametrize(("rows", "columns"), [(2**20, 1), (1, 2**14)])
def test_an_open_document_cell_past_the_limits_is_refused(tmp_path, rows, columns):
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            f'<table:table><table:table-row table:number-rows-repeated="{rows}"/><table:table-row>'
            f'<table:table-cell table:number-columns-repeated="{columns}"/>'
            '<table:table-cell office:value-type="float" office:value="1"/>'
            "</table:table-row></table:table>",
        )
    with pytest.raises(ValueError, match="has a cell past"):
        fastpva.read(path)


@pytest.mark.parametrize("role", ["weights", "counts"])
def test_a_files_weights_are_used(tmp_path, role):
    data = fastpva.read(saved(tmp_path, CLEAN.assign(w=AMOUNTS % 4)), **{role: "w"})
    spread = np.cov(CLEAN.T, aweights=AMOUNTS % 4)
    shares = np.linalg.eigvalsh(spread)[::-1] / spread.trace()
    assert multivariate.pca(data, scale=False).explained == pytest.approx(shares)
    found = fastpva.correlation(data, "pearson", other=pd.DataFrame({"m": AMOUNTS})).matrix
    expected = np.cov(CLEAN.q1, AMOUNTS, aweights=AMOUNTS % 4)
    assert found[0, 0] == pytest.approx(expected[0, 1] / np.sqrt(expected.diagonal().prod()))
