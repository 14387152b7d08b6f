"""Many picks from few rows, and whether predictions in recorded units hold, by plain references.

Set MODEL_ANSWERS to an .npz file of tables of models by questions to score them too. Without it,
simulated tables of the same kind stand in.
"""

import os

import numpy as np
from scipy import special

import fastpva
from tests.helpers import dataset
from tests.naive_prediction import pooled_share, ridge_predictions, scored, share_predicted

from . import workloads
from .peers import PENALTIES
from .tables import table

SPLITS, HELD_OUT = 20, 0.3


def answer_tables():
    if path := os.environ.get("MODEL_ANSWERS"):
        return {name: values.astype(float) for name, values in np.load(path).items()}
    shapes = (218, 1172), (83, 1000), (83, 567), (448, 541)
    return {f"simulated {n} x {p}": workloads.model_answers(n, p) for n, p in shapes}


def splits(data, rows=None):
    """Training and held-out rows, of the columns that vary in training, and a generator."""
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        testing, training = np.split(rng.permutation(data), [round(HELD_OUT * len(data))])
        training = training[:rows]
        varies = np.nanmin(training, axis=0) < np.nanmax(training, axis=0)
        yield training[:, varies], testing[:, varies], rng


def cases():
    """Each table's name and values, the most training rows, and q."""
    sizes = zip(answer_tables().items(), (None, None, None, 40), (100, 50, 30, 50), strict=False)
    found = [(name, data, rows, q) for (name, data), rows, q in sizes]
    for name, rows, q in [
        ("permeability_qsar", None, 40),
        ("hepatic_injury_qsar", None, 40),
        ("pd_speech", None, 60),
        ("ad_data", None, 30),
        ("HELPfull", 105, 25),
        ("HELPfull", 105, 10),
        ("HELPfull", None, 10),
        ("bfi", None, 8),
    ]:
        found.append((name, table(name)[0], rows, q))
    return found


def test_many_picks_from_few_rows(report, show):
    found, disagreements = [], []
    show(f"{'Per cent of the expected normal scores predicted':<52}{'default':>9}{'random':>9}")
    for name, data, rows, q in cases():
        shares = []
        for training, testing, rng in splits(data, rows):
            scores = [scored(training, x) for x in (training, testing)]
            subsets = fastpva.select(training, q).indices, rng.choice(training.shape[1], q, False)
            shares.append([share_predicted(*scores, x, penalties=PENALTIES) for x in subsets])
        found.append(100 * np.mean(shares, axis=0))
        label = f"{name}, {len(training)} rows, q={q}"
        show(f"{label:<52}{found[-1][0]:9.1f}{found[-1][1]:9.1f}")
        result = fastpva.cross_validate(training, q)
        folds = [[training[(result.fold_of_row == k) == x] for x in (0, 1)] for k in range(5)]
        picks = [fastpva.select(known, q).indices for known, _ in folds]
        disagreements.append(result.held_out[-1] - pooled_share(folds, picks, penalties=PENALTIES))
    default, random = np.transpose(found)
    report("twelve cases, the default's mean", default.mean(), "%", (">=", 45.2))
    report("twelve cases, random picks' mean", random.mean(), "%")
    report("default less random, worst case", (default - random).min(), "points", (">=", -0.5))
    report("cross_validate against the reference", np.abs(disagreements).max(), "", ("<=", 0.01))


def errors_of_a_mean_score(training, testing, rng):
    """In points: of 50 picks, of 50 random questions with a ridge, and of their plain mean."""
    known, new = training.mean(axis=1), testing.mean(axis=1)
    picked = fastpva.select(training, 50, outcomes=known).predict_outcomes(testing)[:, 0]
    sample = rng.choice(training.shape[1], 50, replace=False)
    tables = np.c_[training[:, sample], known], np.c_[testing[:, sample], new]
    means = tables[0].mean(axis=0)
    ridge = ridge_predictions(*(x - means for x in tables), range(50), penalties=PENALTIES)
    estimates = picked, means[-1] + ridge[:, -1], testing[:, sample].mean(axis=1)
    return [100 * np.abs(each - new).mean() for each in estimates]


def test_a_mean_score(report, show):
    alike, better = [], []
    show(f"{'Mean absolute error of the mean score':<44}{'picks':>8}{'ridge':>8}{'plain':>8}")
    for name, data in answer_tables().items():
        alike.append(np.mean([errors_of_a_mean_score(*x) for x in splits(data)], axis=0))
        ranked = np.split(data[np.argsort(data.mean(axis=1))], [round(0.7 * len(data))])
        generators = map(np.random.default_rng, range(SPLITS))
        better.append(np.mean([errors_of_a_mean_score(*ranked, x) for x in generators], axis=0))
        show(f"{name:<44}" + "".join(f"{error:8.2f}" for error in alike[-1]))
    for label, errors in ("mean", alike), ("mean, for models better than all before", better):
        show(f"{label:<44}" + "".join(f"{error:8.2f}" for error in np.mean(errors, axis=0)))
    picked, ridge, _ = np.mean(alike, axis=0)
    report("error of 50 picks below a random ridge's", 100 * (1 - picked / ridge), "%", (">=", 10))


def test_a_rare_event(report):
    z, error = np.random.default_rng(0).standard_normal((2, 1_100_000))
    event = 0.9 * z + np.sqrt(0.19) * error > special.ndtri(0.98)
    known, new = np.split(np.c_[z, event], [100_000])
    predicted = fastpva.select(known, 1, include=0).predict(new)[:, 1]
    top = np.argsort(predicted)[-len(new) // 100 :]
    error = 100 * abs(predicted.mean() / new[:, 1].mean() - 1)
    report("2% event: the mean prediction is out by", error, "% of the rate", ("<=", 5))
    error = abs(predicted[top].mean() - new[top, 1].mean())
    report(f"2% event: the top 1%, at {new[top, 1].mean():.2f}, by", error, "", ("<=", 0.1))


def test_the_link_beside_a_clipped_line(report):
    tables = {name: (data, 50) for name, data in answer_tables().items()}
    for name in "permeability_qsar", "HELPfull", "Caravan", "grants_other":
        data, q = table(name)
        levels = np.array([np.unique(x[x == x]).size for x in data.T])
        tables[name] = data[:, levels == 2], min(q, (levels == 2).sum() // 2)
    for name, (data, q) in tables.items():
        leads = []
        for training, testing, _ in splits(data):
            selection = fastpva.select(training, q)
            scores = [scored(training, x) for x in (training, testing)]
            low, high = np.nanmin(scores[0], axis=0), np.nanmax(scores[0], axis=0)
            share = (ridge_predictions(*scores, selection.indices) - low) / (high - low)
            line = (1 - share) * np.nanmin(training, axis=0) + share * np.nanmax(training, axis=0)
            errors = [np.nansum((testing - x) ** 2) for x in (line, selection.predict(testing))]
            spread = np.nansum((testing - np.nanmean(training, axis=0)) ** 2)
            leads.append(100 * (errors[0] - errors[1]) / spread)
        report(f"the link less a clipped line, {name}", np.mean(leads), "points", (">=", -0.5))


def test_intervals(report):
    for name in "ad_data", "pd_speech", "cells", "tissue_gene_expression", "bfi", "HELPfull":
        (data, q), shares = table(name), []
        is_ordinal = name in ("bfi", "HELPfull")
        for training, testing, _ in splits(data):
            selection = fastpva.select(training, q)
            lower, upper = selection.predict_interval(testing)
            within = np.where(np.isnan(testing), np.nan, (lower <= testing) & (testing <= upper))
            counted = np.array(
                [(np.unique(x[x == x]).size <= 12) == is_ordinal for x in training.T]
            )
            counted[selection.indices] = False
            shares.append(100 * np.nanmean(within[:, counted]))
        label = f"90% intervals, {'ordinal' if is_ordinal else 'continuous'} columns of {name}"
        report(label, np.mean(shares), "% covered", (">=", 87))
        if not is_ordinal:
            report(label, np.mean(shares), "% covered", ("<=", 94))


def test_noisy_readings_of_spectra(report):
    spectra = dataset("modeldata", "meats").filter(like="x_").to_numpy()
    for method in "predictive", "covariance":
        for q, target in (5, 0.11), (10, 0.075):
            errors = []
            for training, testing, rng in splits(spectra):
                deviation = np.sqrt(training.var(axis=0).mean())
                read = testing + 0.1 * deviation * rng.standard_normal(testing.shape)
                spread = np.linalg.norm(testing - training.mean(axis=0))
                selections = (fastpva.select(training, q, method=method, noise=x) for x in (0.1, 0))
                errors.append(
                    [np.linalg.norm(x.predict(read) - testing) / spread for x in selections]
                )
            stated, unstated = np.mean(errors, axis=0)
            label = f"meats, {method}, q={q}"
            report(f"{label}, noise=0.1", stated, "relative error", ("<=", target))
            report(f"{label}, noise not stated", unstated, "relative error")
