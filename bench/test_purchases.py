"""Bundles and floors."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import RidgeCV

import fastpva
from tests.helpers import dataset

from . import workloads
from .conftest import best_time, best_times, gram_time
from .tables import mice


@pytest.mark.parametrize("q", [10, 30])
def test_five_hundred_bundles(report, q):
    data, bundles = workloads.ordinal(1000, 5000), np.arange(5000) // 10
    by_name = {k: [f"x{j}" for j in range(10 * k, 10 * k + 10)] for k in range(500)}
    *singles, seconds, named = best_times(
        lambda: fastpva.select(data, 10 * q),
        lambda: fastpva.select(data, q),
        lambda: fastpva.select(data, q, bundles=bundles),
        lambda: fastpva.select(data, q, bundles=by_name),
    )
    label = f"select, {q} of 500 bundles of ten, n=1000"
    report(label, seconds / singles[0], f"x {10 * q} single picks", ("<=", 3))
    report(label, seconds / singles[1], f"x {q} single picks", ("<=", 3))
    report(f"{label}, from a dict of names", named / seconds, "x from labels", ("<=", 1.2))


TABLES = {
    "mice, first 1,500 markers": (lambda: mice()[:, :1500], 0.8),
    "cells": (lambda: dataset("modeldata", "cells").select_dtypes("number").to_numpy(), 0.8),
    "ad_data": (lambda: dataset("modeldata", "ad_data").select_dtypes("number").to_numpy(), 0.4),
}


def scored(known, new):
    """Expected normal scores, by a route of its own."""
    out = np.empty(known.shape), np.empty(new.shape)
    for j, column in enumerate(known.T):
        values, counts = np.unique(column, return_counts=True)
        ends = np.r_[0, counts.cumsum()] / counts.sum()
        scores = -np.diff(norm.pdf(norm.ppf(ends))) / np.diff(ends)
        out[0][:, j], out[1][:, j] = (np.interp(x[:, j], values, scores) for x in (known, new))
    return out


def held_out_shares(known, new, picks):
    known, new = scored(known, new)
    dropped = np.setdiff1d(np.arange(known.shape[1]), picks)
    ridge = RidgeCV([0.1, 1, 10, 30, 100]).fit(known[:, picks], known[:, dropped])
    errors = ((ridge.predict(new[:, picks]) - new[:, dropped]) ** 2).sum(axis=0)
    return np.append(1 - errors / (new[:, dropped] ** 2).sum(axis=0), np.ones(len(picks)))


@pytest.mark.parametrize("table", TABLES)
def test_a_floor_in_held_out_rows(report, table):
    load, floor = TABLES[table]
    data, found = load(), []
    for seed in range(5):
        known, new = np.split(np.random.default_rng(seed).permutation(data), [int(0.7 * len(data))])
        picks = fastpva.select(known, floor=floor).indices
        found.append((picks.size, np.mean(held_out_shares(known, new, picks) >= floor - 0.05)))
    sizes, near = np.transpose(found)
    label = f"floor={floor}, {table}, 70% of the rows"
    most = ("<=", 160) if "mice" in table else None
    report(label, sizes.mean(), "picks, mean of five splits", most)
    report(label, len(fastpva.select(data, floor=floor).names), "picks from all the rows", most)
    report(label, 100 * near.min(), "% within 0.05, worst split", (">=", 90))


def test_a_floor_for_every_marker(report):
    data, found = mice(), []
    fastpva.select(data[:, :5000], 2, floor=0.8)  # compiles
    product = gram_time(data.T)
    times = [best_time(lambda: found.append(fastpva.select(data, floor=0.8)), 1) for _ in "ab"]
    report("floor=0.8, all of mice", len(found[0].names), "picks")
    report("floor=0.8, all of mice", min(times), "s")
    for run, seconds in zip(("first", "second"), times, strict=True):
        report(f"floor=0.8, all of mice, {run} run", seconds / product, "x X @ X.T", ("<=", 60))
