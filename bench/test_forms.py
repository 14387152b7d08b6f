"""Short forms of a 240-item battery, scored on held-out rows by plain code."""

import time

import numpy as np
import pytest

import fastpva
from tests import naive_forms as naive

from .r_peers import run_r
from .workloads import THREADS

SPLITS, TRAINING, PER_SCALE, MIN_ALPHA, SCALES = 10, 350, 6, 0.7, "NEOAC"


@pytest.fixture(scope="module")
def neo(tmp_path_factory):
    """The NEO answers of the R package sirt, by scale. They are keyed already."""
    code = f"""data(data.big5.qgraph); d <- as.matrix(data.big5.qgraph)
        for (s in strsplit("{SCALES}", "")[[1]]) cat(d[, startsWith(colnames(d), s)], "")"""
    numbers = run_r("sirt", np.zeros((1, 1)), code, tmp_path_factory.mktemp("neo"))
    return numbers.reshape(len(SCALES), 48, 500).transpose(0, 2, 1)


def shortened(scales, **options):
    """The form of [scale, row, item], and each scale's picks."""
    width = scales.shape[2]
    key = {k: range(k * width, (k + 1) * width) for k in range(len(scales))}
    form = fastpva.short_form(np.hstack(scales), key, PER_SCALE, threads=THREADS, **options)
    return form, [[int(name[1:]) % width for name in items] for items in form.items.values()]


def scored(scales, picks):
    """Means over the scales: the correlation with the total, and alpha."""
    both = zip(scales, picks, strict=True)
    return np.mean([(naive.correlation_with_total(x, p), naive.alpha(x[:, p])) for x, p in both], 0)


def test_neo_battery(neo, report, show):
    rules = {
        "items most correlated with their total": lambda known: [
            naive.item_total_picks(x, PER_SCALE) for x in known
        ],
        "short_form": lambda known: shortened(known)[1],
    }
    floored, found, own = f"short_form, min_alpha={MIN_ALPHA}", {}, []

    def with_floor(known):
        form, picks = shortened(known, min_alpha=MIN_ALPHA)
        own.append([form.held_out.correlation.mean(), form.held_out.alpha.mean()])
        return picks

    for seed in range(SPLITS):
        known, new = np.split(np.random.default_rng(seed).permutation(neo, axis=1), [TRAINING], 1)
        for label, rule in (rules | {floored: with_floor}).items():
            start = time.perf_counter()
            picks = rule(known)
            seconds = time.perf_counter() - start
            found.setdefault(label, []).append([*scored(new, picks), seconds])
    show(f"{'NEO, six items a scale, held out':<44}{'correlation':>12}{'alpha':>8}{'seconds':>9}")
    for label, rows in found.items():
        correlation, alpha, seconds = np.mean(rows, axis=0)
        show(f"{label:<44}{correlation:12.3f}{alpha:8.3f}{seconds:9.3f}")
    show(f"{'its own held-out estimate':<44}{{:12.3f}}{{:8.3f}}".format(*np.mean(own, axis=0)))
    correlation, alpha, _ = np.mean(found[floored], axis=0)
    report(f"{floored}: correlation with the total", correlation, "held out", (">=", 0.845))
    report(f"{floored}: alpha", alpha, "held out", (">=", 0.68))


def more_scales(neo, rng):
    """Ten copies, each with the people in an order of its own."""
    return np.concatenate([rng.permutation(neo, axis=1) for _ in range(10)])


def longer_scales(neo, rng):
    """Each item gets nine variants, in which half of the answers come from other people."""
    mixed = (
        np.where(rng.random(neo.shape) < 0.5, neo, rng.permuted(neo, axis=1)) for _ in range(9)
    )
    return np.concatenate([neo, *mixed], axis=2)


@pytest.mark.parametrize("grown", [more_scales, longer_scales])
def test_ten_times_the_items(neo, grown, timed, report):
    known, new = np.split(grown(neo, np.random.default_rng(0)), [TRAINING], axis=1)
    label, found = f"{len(known)} scales of {known.shape[2]} items", {}

    def shorten():
        found[f"short_form, min_alpha={MIN_ALPHA}"] = shortened(known, min_alpha=MIN_ALPHA)[1]

    report(f"{label}: time", timed(shorten, rounds=1), "s")
    found["item-total rule"] = [naive.item_total_picks(x, PER_SCALE) for x in known]
    for rule, picks in found.items():
        correlation, alpha = scored(new, picks)
        report(f"{label}: {rule}", correlation, f"held out; alpha {alpha:.3f}")


def test_pure_noise(show):
    noise = np.random.default_rng(0).integers(1, 6, (20, TRAINING, 48))
    form, _ = shortened(noise)
    names = ["correlation", "corrected", "with_dropped", "alpha", "omega"]
    show(f"{'20 scales of 48 unrelated items':<44}" + "".join(f"{name:>14}" for name in names))
    for label, figures in {"in sample": form.in_sample, "held out": form.held_out}.items():
        show(f"{label:<44}" + "".join(f"{getattr(figures, name).mean():14.3f}" for name in names))
    show(f"{'any six, in theory':<44}{np.sqrt(PER_SCALE / 48):14.3f}" + f"{0:14.3f}" * 4)


def _populations(rng):
    """Five-level items with one factor, by the range of their loadings."""
    for items, low, high in (24, 0, 0), (24, 0.1, 0.5), (12, 0.3, 0.8), (48, 0.5, 0.6):
        loadings = rng.uniform(low, high, items)
        latent = rng.normal(size=(20_000, 1)) * loadings
        latent += np.sqrt(1 - loadings**2) * rng.normal(size=latent.shape)
        yield np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1.0


def _short(answers, length):
    key = {"s": range(answers.shape[1])}
    options = {"longest": length, "folds": 2, "restarts": 2, "answer_range": (1, 5)}
    return [int(name[1:]) for name in fastpva.short_form(answers, key, length, **options).columns]


def test_which_alpha_is_nearer(show):
    errors = {}
    for seed in range(40):
        for people in _populations(np.random.default_rng(seed)):
            for rows in 100, 350:
                known, new = people[:rows], people[rows:]
                fold = np.arange(rows) % 5
                for rule, pick in (
                    ("short_form", _short),
                    ("the usual rule", naive.item_total_picks),
                ):
                    picks = pick(known, 4)
                    by_fold = [pick(known[fold != k], 4) for k in range(5)]
                    centred = known - known.mean(axis=0)
                    pooled = np.array(
                        [row[by_fold[k]] for row, k in zip(centred, fold, strict=True)]
                    )
                    found = naive.alpha(known[:, picks]), naive.alpha(pooled)
                    errors.setdefault(rule, []).append(
                        np.subtract(found, naive.alpha(new[:, picks]))
                    )
    for rule, found in errors.items():
        own, pooled = np.sqrt(np.mean(np.square(found), axis=0))
        show(f"root mean square error of alpha, {rule}: own items {own:.3f}, pooled {pooled:.3f}")
