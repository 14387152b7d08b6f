"""Every call that takes rows, from each kind of table, and every command that reads a file."""

import contextlib
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fastpva
from fastpva import multivariate
from fastpva._cli.main import main

from . import workloads
from .conftest import best_time

SHAPES = [(200, 20), (700, 600), (30_000, 40)]


def named(array):
    return pd.DataFrame(array).add_prefix("x")


KINDS = {
    "NumPy": np.asarray,
    "pandas": named,
    "Polars": lambda array: pl.from_pandas(named(array)),
    "sparse": sparse.csr_array,
}


def key_of(array):
    """Scales of ten items."""
    starts = range(0, array.shape[1], 10)
    return {f"scale{start}": [f"x{j}" for j in range(start, start + 10)] for start in starts}


def on_table(call, *arguments, **options):
    def prepare(array, kind):
        table = kind(array)
        return lambda: call(table, *arguments, **options)

    return prepare


def on_blocks(call, count=2, **options):
    def prepare(array, kind):
        blocks = [kind(block) for block in np.array_split(array[:, :300], count, axis=1)]
        return lambda: call(*blocks, **options)

    return prepare


def on_classes(call, **options):
    def prepare(array, kind):
        table = kind(array[:, 1:])
        return lambda: call(table, array[:, 0].astype(int), **options)

    return prepare


def on_selection(use):
    def prepare(array, kind):
        table = kind(array)
        return lambda: use(fastpva.select(table, 10), table)

    return prepare


def on_key(use):
    def prepare(array, kind):
        table = kind(array)
        return lambda: use(fastpva.short_form(table, key_of(array), 4), table)

    return prepare


CALLS = {
    "select": on_table(fastpva.select, 10),
    "select, a floor": on_table(fastpva.select, floor=0.2),
    "cross_validate": on_table(fastpva.cross_validate, 10),
    "stability": on_table(fastpva.stability, 10),
    "compare_methods": on_table(fastpva.compare_methods, 10),
    "correlation": on_table(fastpva.correlation),
    "correlation, Spearman": on_table(fastpva.correlation, "spearman"),
    "correlation, polychoric": on_table(fastpva.correlation, "polychoric"),
    "rank": on_table(fastpva.rank),
    "predict": on_selection(lambda found, table: found.predict(table)),
    "predict_interval": on_selection(lambda found, table: found.predict_interval(table)),
    "substitutes": on_selection(lambda found, _: found.substitutes()),
    "coverage": on_selection(lambda found, _: found.coverage()),
    "pca_bound": on_selection(lambda found, _: found.pca_bound()),
    "save": on_selection(lambda found, _: found.save("picks.json")),
    "report": on_selection(lambda found, _: fastpva.report(found, "report.html")),
    "short_form": on_key(lambda form, _: form),
    "score": on_key(lambda form, table: form.score(table)),
    "pca": on_table(multivariate.pca, 2),
    "mca": on_table(multivariate.mca, 2),
    "additive_pca": on_table(multivariate.additive_pca, 2),
    "transformational_pca": on_table(multivariate.transformational_pca, 2),
    "exchangeable_pca": on_table(multivariate.exchangeable_pca, 2),
    "functional_pca": on_table(multivariate.functional_pca, 2),
    "cca": on_blocks(multivariate.cca),
    "penalised_cca": on_blocks(multivariate.penalised_cca),
    "equal_covariance_cca": on_blocks(multivariate.equal_covariance_cca),
    "chain_cca": on_blocks(multivariate.chain_cca, 3),
    "generalised_cca": on_blocks(lambda *blocks: multivariate.generalised_cca(blocks), 3),
    "ace": on_classes(multivariate.ace),
    "lda": on_classes(multivariate.lda),
    "penalised_lda": on_classes(multivariate.penalised_lda),
}


def in_turns(runs):
    """The best time of each. They take turns, since the machine's speed drifts."""
    first = [best_time(run, 1) for run in runs]
    rounds = int(np.clip(1 / min(first), 1, 9))
    return np.min([first, *([best_time(run, 1) for run in runs] for _ in range(rounds))], axis=0)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("call", CALLS)
def test_kinds_of_table(report, monkeypatch, tmp_path, call, shape):
    monkeypatch.chdir(tmp_path)
    array = workloads.ordinal(*shape)
    seconds = in_turns([CALLS[call](array, kind) for kind in KINDS.values()])
    label = ", ".join(f"{1000 * each:.4g}" for each in seconds)
    label = f"{call}, {shape[0]:,} x {shape[1]:,}: {label} ms"
    report(label, seconds[2] / seconds[1], "x pandas, from Polars", ("<=", 1.2))


COMMANDS = [
    "inspect answers.csv",
    "select answers.csv -q 10 --save picks.json",
    "apply picks.json answers.csv -o predicted.csv",
    "correlate answers.csv -o matrix.csv",
    "shorten answers.csv --key key.csv --per-scale 4",
]


def command(line):
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(line.split()) == 0


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_commands(report, monkeypatch, tmp_path, shape):
    """Each runs in this process, so a new process's start comes on top."""
    monkeypatch.chdir(tmp_path)
    array = workloads.ordinal(*shape)
    named(array.astype(int)).to_csv("answers.csv", index=False)
    key = pd.Series(key_of(array), name="item").explode()
    key.rename_axis("scale").to_csv("key.csv")
    for line in COMMANDS:
        seconds = best_time(lambda line=line: command(line))
        report(f"fastpva {line.split()[0]}, {shape[0]:,} x {shape[1]:,}", seconds, "s")
