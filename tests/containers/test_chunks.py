"""Rows that come in chunks give the results of the same rows in memory."""

import os
import pickle
import tracemalloc
from pathlib import Path

import anndata
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from scipy import sparse

import fastpva
from fastpva._data.chunks import arrow, base
from fastpva._data.streams import stream
from fastpva._runtime.parallel import Runner
from fastpva._runtime.passes import once
from fastpva._scoring import described

from ..command_line import as_json, printed, refusal, stop
from ..helpers import assert_close, factor_data

pytestmark = pytest.mark.kernels
N, P = 900, 12


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(base, "_CHUNK_VALUES", 250 * P)
    with dask.config.set(scheduler="synchronous"):
        yield


def answers(gaps=0.0, n=N):
    """With a rare event, a constant, and a level that only late rows have."""
    rng = np.random.default_rng(0)
    data = np.digitize(factor_data(rng, n, P, 3), [0, 0.5, 1, 1.5]).astype(float)
    data[:, 0], data[:, 1] = data[:, 0] == 4, 2
    data[-9:, 2] = 200
    data[rng.random(data.shape) < gaps] = np.nan
    return pd.DataFrame(data).add_prefix("x")


def as_folder(frame, folder):
    (folder / "rows").mkdir()
    for k, rows in enumerate(np.array_split(np.arange(len(frame)), 7)):
        frame.iloc[rows].to_parquet(folder / "rows" / f"part{k}.parquet", row_group_size=50)
    return folder / "rows"


def as_file(frame, folder):
    frame.to_parquet(folder / "rows.parquet")
    return str(folder / "rows.parquet")


def as_backed(frame, folder, kind=sparse.csr_matrix, obs=None):
    cells = anndata.AnnData(kind(frame.to_numpy()), obs=obs)
    cells.var_names = frame.columns
    cells.write_h5ad(folder / "cells.h5ad")
    return anndata.read_h5ad(folder / "cells.h5ad", backed="r")


SOURCES = {
    "file": as_file,
    "folder": as_folder,
    "dataset": lambda frame, _: ds.dataset(pa.Table.from_pandas(frame)),
    "backed": as_backed,
    "backed dense": lambda frame, folder: as_backed(frame, folder, np.asarray),
    "dask frame": lambda frame, _: dd.from_pandas(frame, npartitions=6),
    "dask array": lambda frame, _: da.from_array(frame.to_numpy(), chunks=(170, 5)),
    "dask sparse": lambda frame, _: da.from_array(frame.to_numpy(), chunks=(400, -1)).map_blocks(
        sparse.csr_matrix
    ),
}


def assert_same(found, expected, atol=1e-9):
    for name in "names", "left_out", "kinds", "n_rows", "notes", "design":
        assert getattr(found, name) == getattr(expected, name)
    assert_close(found.explained, expected.explained, atol)


def assert_same_check(found, expected, atol=1e-9):
    for name in "held_out", "in_sample", "dropped_held_out", "held_out_se", "fold_of_row":
        if getattr(expected, name) is not None:
            assert_close(getattr(found, name), getattr(expected, name), atol)
    for label, shares in expected.by_group.items():
        assert_close(found.by_group[label], shares, atol)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("source", SOURCES)
def test_every_source(tmp_path, source, gaps):
    frame = answers(gaps)
    rows = SOURCES[source](frame, tmp_path)
    found, expected = fastpva.select(rows, 5), fastpva.select(frame, 5)
    assert_same(found, expected)
    assert_same_check(fastpva.cross_validate(found), fastpva.cross_validate(frame, 5))
    assert_close(fastpva.correlation(rows).matrix, fastpva.correlation(frame).matrix, 1e-9)
    wanted = expected.predict(frame), expected.predict_interval(frame)[1]
    for lazy, values in zip(
        (found.predict(rows), found.predict_interval(rows)[1]), wanted, strict=True
    ):
        lazy = lazy.read_pandas() if isinstance(lazy, pa.RecordBatchReader) else lazy
        assert_close(np.asarray(dask.compute(lazy)[0]), values, 1e-6)


@pytest.mark.parametrize(
    "method", ["predictive", "covariance", "pearson", "spearman", "copula", "latent"]
)
def test_every_method_with_weights_counts_and_labels(tmp_path, method):
    frame, rng = answers(), np.random.default_rng(1)
    path = as_file(frame, tmp_path)
    options = {"method": method, "weights": rng.uniform(0, 2, N), "counts": rng.integers(0, 3, N)}
    options["importance"] = rng.random(P)
    assert_same(fastpva.select(path, 4, **options), fastpva.select(frame, 4, **options))
    options["by"] = rng.choice(["a", "b"], N)
    found = fastpva.cross_validate(path, 4, **options)
    assert_same_check(found, fastpva.cross_validate(frame, 4, **options))


def test_complete_rows_are_all_scored_and_others_by_a_sample_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "_SAMPLED_VALUES", 0)
    monkeypatch.setattr(stream, "_FEWEST_SAMPLED", 300)
    frame = answers(n=3300)
    found = fastpva.cross_validate(as_file(frame, tmp_path), 4)
    assert_same_check(found, fastpva.cross_validate(frame, 4))
    assert found.sampled_rows is None
    frame = answers(0.05, 3300)
    found = fastpva.cross_validate(as_file(frame, tmp_path), 4)
    assert_close(found.held_out, fastpva.cross_validate(frame, 4).held_out, 0.05)
    assert "300 evenly spaced rows" in repr(found)


@pytest.mark.parametrize("wanted", [N, N - 1, N // 2, N // 7])
def test_a_sample_has_the_rows_asked_for_and_both_of_two_kinds_that_take_turns(
    tmp_path, monkeypatch, wanted
):
    monkeypatch.setattr(stream, "_SAMPLED_VALUES", 0)
    monkeypatch.setattr(stream, "_FEWEST_SAMPLED", wanted)
    source = stream.Stream.of(fastpva.scan(as_folder(answers(), tmp_path)), Runner())
    rows = source.run(once(stream.sample_pass(N, P, lambda part: part.rows)), Runner())
    assert np.unique(rows).size == rows.size == wanted
    assert np.diff([-1, *rows, N]).max() <= 2 * np.ceil(N / wanted)
    assert abs(np.mean(rows % 2) - 0.5) < 0.1


@pytest.mark.parametrize("method", ["predictive", "covariance", "pearson", "spearman", "latent"])
def test_continuous_capped_and_sorted_columns_past_the_limit_of_knots(
    tmp_path, monkeypatch, method
):
    monkeypatch.setattr(described, "_MOST_KNOTS", 256)
    data = factor_data(np.random.default_rng(0), 6000, P, 3)
    data[:, :3], data[:, 3:6] = np.exp(data[:, :3]), np.maximum(data[:, 3:6], 0.3)
    data[:, 6] += 1e9
    frame = pd.DataFrame(data[data[:, 7].argsort()]).add_prefix("x")
    found = fastpva.select(as_file(frame, tmp_path), 5, method=method)
    assert_same(found, fastpva.select(frame, 5, method=method), 1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"outcomes": ["kind", "total"]},
        {"covariates": ["site", "x11"], "outcomes": "total"},
        {"missing": "complete", "search": "exact"},
        {"floor": 0.3, "bundles": {"pair": ["x3", "x4"]}},
        {"noise": 0.3, "criterion": "frobenius"},
    ],
)
@pytest.mark.parametrize("source", ["folder", "dask frame"])
def test_roles_categories_and_searches(tmp_path, source, options):
    frame = answers(0.03)
    frame["total"] = frame.iloc[:, 3:].sum(axis=1)
    frame["kind"] = np.array(["u", "v", "w"])[np.digitize(frame.total, [6, 12])]
    frame["site"] = np.array(["north", "south", "west"])[np.arange(N) // 300]
    frame["x3"] = pd.Categorical.from_codes(frame.x3.fillna(-1).astype(int), [*"edcba"], True)
    frame["x4"] = np.where(frame.x4 > 0, "yes", "no")
    with_roles = str(options.get("outcomes")) + str(options.get("covariates"))
    frame = frame.drop(columns=[x for x in ("total", "kind", "site") if x not in with_roles])
    rows = SOURCES[source](frame, tmp_path)
    found, expected = fastpva.select(rows, 3, **options), fastpva.select(frame, 3, **options)
    assert_same(found, expected)
    assert_same_check(fastpva.cross_validate(found), fastpva.cross_validate(expected))
    if found.outcomes:
        assert_close(found.outcome_explained, expected.outcome_explained, 0.02)
        assert_close(found.predict_outcomes(frame), expected.predict_outcomes(frame), 1e-6)


def test_annotations_name_the_roles_of_a_backed_file(tmp_path):
    frame, rng = answers(), np.random.default_rng(0)
    obs = pd.DataFrame({"depth": frame.sum(axis=1), "donor": rng.choice([*"abc"], N)})
    cells = as_backed(frame, tmp_path, obs=obs.set_axis(obs.index.astype(str)))
    options = {"covariates": "depth", "groups": "donor", "folds": 3}
    found = fastpva.cross_validate(fastpva.scan(tmp_path / "cells.h5ad", drop="x5"), 3, **options)
    kept = cells.to_memory()[:, cells.var_names != "x5"]
    assert_same_check(found, fastpva.cross_validate(kept, 3, **options))
    flags = ["--covariates", "depth", "--groups", "donor", "--folds", 3, "--drop", "x5", "-q", 3]
    printout = as_json("select", tmp_path / "cells.h5ad", "--stream", *flags)
    assert_close(printout["held_out"], found.held_out, 1e-9)


def test_neighbours_that_are_alike_are_held_out_together(tmp_path):
    frame = answers(n=150).loc[np.arange(150).repeat(6)].reset_index(drop=True)
    found = fastpva.cross_validate(as_file(frame, tmp_path), 4)
    assert found.block_rows == fastpva.cross_validate(frame, 4).block_rows is not None


def test_the_passes_are_those_in_the_manual(tmp_path):
    path = as_file(answers(), tmp_path)
    for call, passes in (fastpva.select, 2), (fastpva.cross_validate, 6):
        with pytest.MonkeyPatch.context() as patch:
            read = arrow.ArrowChunks._batches
            calls = []
            patch.setattr(
                arrow.ArrowChunks, "_batches", lambda *x, c=calls, r=read: c.append(1) or r(*x)
            )
            call(path, 3)
        assert len(calls) == passes


def test_memory_does_not_grow_with_the_rows(tmp_path):
    peaks = []
    for n in 2000, 2000, 40_000:
        path = as_file(answers(n=n), tmp_path)
        tracemalloc.start()
        fastpva.select(path, 3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 8 * 40_000 / 2


def test_a_long_row_group_is_not_held_whole(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(5, size=(200_000, 10))).add_prefix("x")
    frame.to_parquet(tmp_path / "rows.parquet", data_page_size=2**12)
    before = pa.total_allocated_bytes()
    tables = fastpva.scan(tmp_path / "rows.parquet").tables(1000)
    assert max(pa.total_allocated_bytes() for _ in tables) - before < frame.to_numpy().nbytes / 4


def test_a_pickle_and_a_saved_file_outlast_the_rows(tmp_path):
    frame = answers()
    path = as_file(frame, tmp_path)
    found = fastpva.select(path, 3)
    found.save(tmp_path / "saved.json", others=True)
    fastpva.report(found, tmp_path / "page.html")
    pickled = pickle.dumps(found)
    os.remove(path)
    expected = pickle.loads(pickle.dumps(fastpva.select(frame, 3))).predict(frame)
    for copy in pickle.loads(pickled), fastpva.load(tmp_path / "saved.json"):
        assert_close(copy.predict(frame), expected, 1e-6)


def unreadable():
    def fail(block):
        raise AssertionError("a row was read")

    return da.zeros((1000, 5), chunks=100).map_blocks(fail, meta=np.empty((0, 0)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: fastpva.select(x, 2, method="polychoric"),
        lambda x: fastpva.select(x, 2, method="additive"),
        lambda x: fastpva.select(x, 2, method="pearson", covariates=0),
        lambda x: fastpva.select(x, 2, wide=True),
        lambda x: fastpva.cross_validate(x, 2, missing="impute"),
        lambda x: fastpva.correlation(x, standard_errors=True),
        lambda x: fastpva.stability(x, 2),
        lambda x: fastpva.multivariate.pca(x),
    ],
)
def test_what_needs_all_the_rows_says_so_before_reading_any(call):
    with pytest.raises((ValueError, TypeError), match="needs all the rows at once"):
        call(unreadable())


def test_what_can_be_read_only_once_is_refused_unread():
    table = pa.Table.from_pandas(answers())
    for rows in iter([answers()]), table.to_reader(), ds.dataset(table).scanner():
        with pytest.raises(TypeError, match="only once"):
            fastpva.select(rows, 2)


def test_follow_up_questions_are_not_correlated_pair_by_pair_in_silence(tmp_path):
    frame = answers(n=3000)
    frame.loc[frame.x5 == 0, "x6"] = np.nan
    path = as_file(frame, tmp_path)
    with pytest.raises(ValueError, match="gaps of 'x6' follow"):
        fastpva.correlation(path)
    with pytest.raises(ValueError, match="ranks each pair"):
        fastpva.correlation(path, "spearman")
    found = fastpva.correlation(path, "pearson")
    assert_close(found.matrix, frame.corr(), 1e-9)


def test_bad_files_are_named(tmp_path):
    frame = answers()
    folder = as_folder(frame, tmp_path)
    faults = {
        "infinite values in 1 column: 'x3'": frame.assign(x3=np.inf),
        "different columns: only one has 'x3'": frame.drop(columns="x3"),
        "different types": frame.assign(x3="text"),
    }
    for message, part in faults.items():
        part.to_parquet(folder / "part9.parquet", index=False)
        with pytest.raises(ValueError, match=message):
            fastpva.select(folder, 2)
    (folder / "part9.parquet").write_bytes(b"cut off")
    with pytest.raises(ValueError, match=r"part9\.parquet cannot be read"):
        fastpva.select(folder, 2)


def test_the_commands_take_a_folder(tmp_path):
    frame = answers(0.05).drop(columns=["x1", "x2"])
    weights = np.random.default_rng(0).uniform(1, 2, N)
    folder = as_folder(frame.fillna(-9).assign(id=np.arange(N) + 5000, w=weights), tmp_path)
    flags = ["--missing-codes", "-9", "--weights", "w"]
    model = tmp_path / "model.json"
    found = as_json("select", folder, "-q", 3, "--save", model, *flags)
    expected = fastpva.select(frame, 3, weights=weights)
    assert (found["names"], found["rows"]) == (expected.names, N)
    assert_close(found["held_out"], fastpva.cross_validate(expected).held_out, 1e-9)
    matrix = as_json("correlate", folder, "--method", "pearson", *flags)["matrix"]
    assert_close(matrix, fastpva.correlation(frame, "pearson", weights=weights).matrix, 1e-9)
    printed("apply", model, folder, "-o", tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written.id.astype(int).tolist() == list(range(5000, 5000 + N))
    assert_close(written[frame.columns], fastpva.load(model).predict(frame), 1e-9)
    assert "would join the input" in refusal("apply", model, folder, "-o", folder / "part0.parquet")


@pytest.mark.parametrize("rows", [N, 16])
def test_codes_for_gaps_are_remembered_for_new_files(tmp_path, rows):
    frame = answers(0.05)[:rows]
    folder = as_folder(frame.fillna(-9), tmp_path)
    selection = fastpva.select(fastpva.scan(folder, missing_codes=-9), 3)
    selection.save(model := tmp_path / "model.json")
    for each in selection, fastpva.load(model):
        assert_close(each.predict(folder).read_pandas(), each.predict(frame), 1e-9)
    printed("apply", model, folder, "-o", tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert_close(written[frame.columns], fastpva.load(model).predict(frame), 1e-9)


def test_a_pick_that_is_constant_in_the_first_rows_is_saved_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("fastpva._cli.streamed._rows_for", lambda width: 100)
    frame = answers()
    frame.loc[:300, "x0"] = 0
    folder, model = as_folder(frame, tmp_path), tmp_path / "model.json"
    printed("select", folder, "-q", frame.shape[1], "--save", model)
    assert "x0" in fastpva.load(model).names


def test_a_doubt_names_the_folder_and_not_a_copy_of_its_rows(tmp_path):
    folder = as_folder(answers(0.05).round().clip(-2, 2).add(3).fillna(-99), tmp_path)
    assert f"{folder} was not read" in stop("select", folder, "-q", 3)[0]


def _block(k, client_pid, marker):
    """The first process to come to the middle of the second pass dies there."""
    assert os.getpid() != client_pid
    if k == 5:
        visits = Path(marker).read_text() + "x"
        Path(marker).write_text(visits)
        if len(visits) == 2:
            os._exit(1)
    return answers(n=1200).to_numpy()[100 * k : 100 * (k + 1)]


def test_a_cluster_that_loses_a_worker_gives_the_same_picks_and_sends_no_rows(tmp_path):
    from distributed import Client, LocalCluster

    (marker := tmp_path / "visits").write_text("")
    blocks = (dask.delayed(_block)(k, os.getpid(), str(marker)) for k in range(12))
    rows = da.concatenate([da.from_delayed(block, (100, P), float) for block in blocks])
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        received = []
        gather = client.gather
        client.gather = lambda *x, **named: received.append(gather(*x, **named)) or received[-1]
        found = fastpva.select(rows, 5, executor=client)
        assert len(marker.read_text()) >= 3
        assert 0 < len(pickle.dumps(received)) < rows.nbytes / 10
        expected = fastpva.select(answers(n=1200).to_numpy(), 5)
        assert_same(found, expected)
        new = answers().to_numpy()
        assert_close(found.predict(new), expected.predict(new), 1e-6)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["depth", "btch"], "no column named 'btch'; did you mean 'batch'"),
        (["depth", "x3"], r"both columns of obs and variables \('x3'\)"),
    ],
)
def test_the_name_that_is_not_in_obs_is_the_one_blamed(tmp_path, names, message):
    obs = pd.DataFrame({"depth": np.arange(N), "batch": 1}, index=np.arange(N).astype(str))
    cells = as_backed(answers(), tmp_path, obs=obs)
    for data in cells, fastpva.scan(cells), cells.to_memory():
        with pytest.raises(ValueError, match=message):
            fastpva.select(data, 3, covariates=names)


def test_a_matrix_by_columns_cannot_be_scanned_and_the_advice_works(tmp_path):
    cells = as_backed(answers(), tmp_path, sparse.csc_matrix)
    with pytest.raises(TypeError, match=r"source.to_memory\(\)\[:, columns\]"):
        fastpva.scan(cells, columns=[2, 3, 4, 5])
    found = fastpva.select(cells.to_memory()[:, [2, 3, 4, 5]], 2)
    assert found.names == fastpva.select(answers().iloc[:, 2:6], 2).names
