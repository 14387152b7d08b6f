"""Tables full of gaps: what new rows give, what is claimed for them, and the cost.

HEXACO names an .npz file whose `answers` are complete rows of the HEXACO-100, from the R package
latent. SPI and SAI name CSV files of those tables from the R package psychTools.
"""

import os

import numpy as np
import pandas as pd
import pytest

import fastpva
from tests.helpers import dataset
from tests.naive_gaps import DESIGNS, plain_predictions, share, split

from .conftest import best_time, gram_time

SPLITS = 5


def _file(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} names no file")


BATTERIES = {
    "hexaco": (lambda: np.load(_file("HEXACO"))["answers"], 20),
    "bfi": (lambda: dataset("psych", "bfi").iloc[:, :25].dropna(), 8),
    "spi": (lambda: pd.read_csv(_file("SPI")).filter(like="q_"), 20),
}


@pytest.mark.parametrize("name", BATTERIES)
def test_shares_in_complete_new_rows(name, show):
    load, q = BATTERIES[name]
    rows = np.asarray(load(), float)
    show(f"{name}, q={q}: default; plain factor model; planned; its held-out share; worst error")
    for design in DESIGNS:
        found = []
        for seed in range(SPLITS):
            training, new = split(rows, design, seed)
            default, planned = (fastpva.select(training, q, missing=x) for x in ("auto", "planned"))
            plain = plain_predictions(training, default.indices, new)
            truths = [default.predict(new), plain, planned.predict(new)]
            claimed = fastpva.cross_validate(planned).held_out[-1]
            found.append([*(share(new, each, training) for each in truths), claimed])
        found = 100 * np.array(found)
        worst = np.abs(found[:, 3] - found[:, 2]).max()
        show(f"  {design:<16}" + "".join(f"{x:7.1f}" for x in [*found.mean(axis=0), worst]))


@pytest.mark.parametrize("method", ["latent", "polychoric"])
def test_skip_logic(method, report):
    items = pd.read_csv(_file("SAI")).loc[:, "calm":].dropna()
    screening = ["tense", "anxious"]
    following = ["nervous", "jittery", "high.strung", "worried", "rattled", "upset"]
    asked = items.copy()
    asked.loc[items[screening].sum(axis=1) < 5, following] = np.nan
    truth = fastpva.correlation(items, method).to_frame().loc[screening, following]
    for missing, target in ("auto", ("<=", 0.05)), ("pairwise", None):
        found = fastpva.correlation(asked, method, missing=missing).to_frame()
        errors = (found.loc[screening, following] - truth).to_numpy()
        label = f"sai, {method}, {missing}"
        report(f"{label}: error of the mean correlation", abs(errors.mean()), "", target)
        report(f"{label}: mean size of an error", np.abs(errors).mean(), "")


def test_short_forms(report):
    file = np.load(_file("HEXACO"))
    rows = file["answers"].astype(float)
    key = {}
    for trait in "ho", "em", "ex", "ag", "co", "op":
        own = np.flatnonzero([name[3:5] == trait for name in file["names"]])
        component = np.linalg.eigh(np.corrcoef(rows[:, own].T))[1][:, -1]
        rows[:, own] = 3 + (rows[:, own] - 3) * np.sign(component)
        key[trait] = own.tolist()
    errors = []
    for seed in range(SPLITS):
        training, new = split(rows, "70% at random", seed)
        form = fastpva.short_form(training, key, 4, answer_range=(1, 5))
        scores = np.asarray(form.score(new)).T
        totals = [new[:, own].sum(axis=1) for own in key.values()]
        truth = [np.corrcoef(*pair)[0, 1] for pair in zip(scores, totals, strict=True)]
        errors += [*(form.held_out.correlation - truth)]
    label = "hexaco, 70% missing, 4 of 16 items: held-out correlation"
    report(f"{label}, mean error", np.abs(errors).mean(), "", ("<=", 0.03))
    report(f"{label}, worst", np.abs(errors).max(), "")


def _bank(n, p, gaps):
    """Five-point items on thirty factors of falling strength."""
    rng = np.random.default_rng(0)
    loadings = 0.4 * rng.normal(size=(30, p)) / np.arange(1, 31)[:, None] ** 0.6
    latent = rng.normal(size=(n, 30)) @ loadings + rng.normal(size=(n, p))
    answers = np.digitize(latent, [-1.3, -0.5, 0.5, 1.3]).astype(float)
    return np.where(rng.random((n, p)) < gaps, np.nan, answers)


@pytest.mark.parametrize("missing", ["auto", "planned"])
def test_cost_of_a_few_gaps(missing, timed, report):
    complete, gappy = (_bank(1000, 5000, gaps) for gaps in (0, 0.05))
    base = best_time(lambda: fastpva.select(complete, 100), 6)
    seconds = timed(lambda: fastpva.select(gappy, 100, missing=missing))
    label = f"select, {missing}, 1000 x 5000, q=100, 5% gaps"
    report(label, seconds / base, "x the complete table", ("<=", 2))


@pytest.mark.parametrize("job", ["auto", "planned", "predict", "cross_validate"])
def test_cost_of_an_item_bank(job, timed, report):
    rows = _bank(20_000, 700, 0.85)
    calls = {
        "predict": lambda: fastpva.select(rows, 20).predict(rows[:5]),
        "cross_validate": lambda: fastpva.cross_validate(rows, 20),
    }
    gram = gram_time(rows)
    seconds = timed(calls.get(job, lambda: fastpva.select(rows, 20, missing=job)), rounds=2)
    target = None if job in calls else ("<=", 30)
    report(f"20,000 x 700, 85% missing, q=20: {job}", seconds / gram, "Grams", target)


@pytest.mark.parametrize("method", ["latent", "polychoric"])
@pytest.mark.parametrize(
    ("n", "p", "gaps"), [(1000, 2000, 0.05), (1000, 2000, 0.3), (5000, 100, 0.2)]
)
def test_cost_of_looking_for_gaps_that_follow(method, n, p, gaps, timed, report):
    rows = _bank(n, p, gaps)
    base = best_time(lambda: fastpva.correlation(rows, method, missing="pairwise"), 10)
    seconds = timed(lambda: fastpva.correlation(rows, method), rounds=9)
    report(f"{method}, {n} x {p}, {gaps:.0%} gaps", seconds / base, "x pairwise", ("<=", 1.2))
