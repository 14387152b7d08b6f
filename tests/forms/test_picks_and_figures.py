"""Short forms: the picks and their figures."""

import itertools

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva._assessment.folds import make_folds
from fastpva._data.columns import read_columns

from .. import naive_forms as naive
from ..helpers import assert_close

BFI_KEY = {
    "Agreeable": ["-A1", "A2", "A3", "A4", "A5"],
    "Conscientious": ["C1", "C2", "C3", "-C4", "-C5"],
    "Extraverted": ["-E1", "-E2", "E3", "E4", "E5"],
    "Neurotic": ["N1", "N2", "N3", "N4", "N5"],
    "Open": ["O1", "-O2", "O3", "O4", "-O5"],
}
FIGURES = ["correlation", "corrected", "with_dropped", "alpha", "omega", "between"]
# Few restarts, folds and lengths, where a test is not about them.
QUICK = {"restarts": 2, "folds": 2, "longest": 1, "threads": 1}


def likert(seed, n=200, p=10):
    """Answers from 1 to 5 on one trait with three facets, so that alpha and tracking pull apart."""
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=(n, 1)) * rng.uniform(0.3, 1, p)
    facets = rng.normal(size=(n, 3))[:, rng.integers(0, 3, p)] * rng.uniform(0.2, 1, p)
    return np.clip(np.rint(3 + trait + facets + 0.7 * rng.normal(size=(n, p))), 1, 5)


def one_scale(answers, length, **options):
    return fastpva.short_form(answers, {"s": range(answers.shape[1])}, length, **QUICK | options)


def places(form, scale="s"):
    return [int(name[1:]) for name in form.items[scale]]


def test_alpha_and_omega_are_those_of_psych(bfi):
    # From psych 2.6.1, on the 2,436 complete rows with 7 - x for a reversed item:
    # alpha(x)$total$raw_alpha and omega(x, nfactors = 1, flip = FALSE)$omega.tot.
    complete = bfi.dropna(subset=bfi.columns[:25])
    form = fastpva.short_form(complete, BFI_KEY, 3, **QUICK)
    assert_close(
        form.full.alpha, [0.71584855, 0.73729481, 0.76512244, 0.81694688, 0.60780182], 1e-7
    )
    assert_close(form.full.omega, [0.734892, 0.742049, 0.767699, 0.822244, 0.622382], 2e-6)
    lengths, kept = dict.fromkeys(BFI_KEY, 4) | {"Agreeable": 3}, ["A1", "A3", "A4"]
    form = fastpva.short_form(complete, BFI_KEY, lengths, include=kept, exclude="C1", **QUICK)
    for figures in form.in_sample, form.held_out:
        assert_close(figures.alpha[:2], [0.52333348, 0.70449132], 1e-7)
        assert_close(figures.omega[:2], [0.568927, 0.709786], 2e-6)


def test_a_few_gaps_leave_alpha_and_omega_near_the_pairwise_ones_of_psych(bfi):
    form = fastpva.short_form(bfi, BFI_KEY, 3, **QUICK)
    assert_close(form.full.alpha, [0.703018, 0.726735, 0.761733, 0.813963, 0.600173], 0.002)
    assert_close(form.full.omega, [0.722943, 0.731190, 0.764050, 0.818966, 0.616784], 0.002)


@pytest.mark.parametrize("floor", [False, True])
def test_exchanges_reach_the_optimum(floor):
    hits = 0
    for seed in range(20):
        x = likert(seed, p=11)
        alphas = {s: naive.alpha(x[:, s]) for s in itertools.combinations(range(11), 4)}
        least = np.quantile(list(alphas.values()), 0.9) if floor else None
        best = naive.best_subset(x, 4, lambda s, a=alphas, b=least: a[tuple(s)] >= (b or -9))
        hits += places(one_scale(x, 4, min_alpha=least, restarts=None)) == best
    assert hits >= 18


def test_in_sample_figures_are_those_of_the_scores():
    x = np.hstack([likert(0), likert(0)[:, :6] + likert(1, p=6)])
    form = fastpva.short_form(x, {"s": range(10), "t": range(10, 16)}, 3, **QUICK)
    picks = places(form)
    short, full = x[:, picks].sum(axis=1), x[:, :10].sum(axis=1)
    reliability, found = naive.alpha(x[:, picks]), form.in_sample
    assert found.alpha[0] == pytest.approx(reliability)
    assert found.correlation[0] == pytest.approx(np.corrcoef(short, full)[0, 1])
    assert found.with_dropped[0] == pytest.approx(np.corrcoef(short, full - short)[0, 1])
    true_part = np.cov(short, full - short, ddof=0)[0, 1] + reliability * short.var()
    assert found.corrected[0] == pytest.approx(true_part / short.std() / full.std())
    between, whole = np.corrcoef(form.score(x).T), np.corrcoef(full, x[:, 10:].sum(axis=1))
    assert_close(found.between, between, 1e-12)
    assert_close(form.full.between, whole, 1e-12)
    assert_close(found.between_error, [abs(between - whole)[0, 1]] * 2, 1e-12)
    assert form.item_total_items["s"] == [f"x{j}" for j in naive.item_total_picks(x[:, :10], 3)]


def test_held_out_rows_are_scored_with_items_picked_without_them():
    x, options = likert(3, n=60, p=8), {"groups": np.arange(60) // 3, "folds": 4, "seed": 1}
    form = one_scale(x, 3, restarts=20, **options)
    fold = make_folds(read_columns(x, options), options).of_row
    for figures, rule in (
        (form.held_out, naive.best_subset),
        (form.item_total, naive.item_total_picks),
    ):
        picks = [rule(x[fold != k], 3) for k in range(4)]
        assert len(set(map(tuple, picks))) > 1
        answers = np.array([row[picks[k]] for row, k in zip(x - x.mean(axis=0), fold, strict=True)])
        tracking = np.corrcoef(answers.sum(axis=1), x.sum(axis=1))[0, 1]
        assert figures.correlation[0] == pytest.approx(tracking)
    # Which items share a column here moves the columns' means, and so alpha, a little.
    assert form.item_total.alpha[0] == pytest.approx(naive.alpha(answers), abs=0.005)
    assert form.held_out.alpha[0] == pytest.approx(naive.alpha(x[:, naive.best_subset(x, 3)]))


def test_noise_gets_no_credit_held_out():
    x = np.random.default_rng(0).integers(1, 6, (150, 480))
    key = {k: range(40 * k, 40 * k + 40) for k in range(12)}
    form = fastpva.short_form(x, key, 6, min_alpha=0.25, **QUICK | {"folds": 5})
    assert form.in_sample.alpha.min() >= 0.25
    assert form.in_sample.correlation.mean() > 0.55
    for figures in form.held_out, form.item_total:
        # Six of 40 unrelated items correlate with the total only by being part of it.
        assert figures.correlation.mean() == pytest.approx(np.sqrt(6 / 40), abs=0.06)
        for name in "corrected", "with_dropped", "alpha":
            assert abs(getattr(figures, name).mean()) < 0.08, name


def test_each_length():
    x = likert(4, n=400, p=8)
    form = one_scale(x, 4, longest=None)
    for lengths, figures in (
        (form.lengths, form.held_out),
        (form.item_total_lengths, form.item_total),
    ):
        assert lengths.length.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
        assert (lengths.correlation[3], lengths.alpha[3]) == (figures.correlation, figures.alpha)
        assert lengths.correlation[-1] == pytest.approx(1)
        assert lengths.omega[-1] == pytest.approx(form.full.omega[0])
        assert np.isnan(lengths.alpha[0])
    alone = [one_scale(x, length).held_out.correlation[0] for length in range(1, 9)]
    assert_close(form.lengths.correlation, alone, 0.01)
    assert one_scale(x, 4, longest=6, include=[0, 1]).lengths.length.tolist() == [2, 3, 4, 5, 6]


def test_an_unreachable_alpha_names_the_scale_and_the_best_found():
    x = likert(5)
    best = max(naive.alpha(x[:, s]) for s in itertools.combinations(range(10), 3))
    with pytest.raises(ValueError, match=rf"min_alpha of 0.95 .* 's' .* {int(best * 1000) / 1000}"):
        one_scale(x, 3, min_alpha=0.95, restarts=None)
    assert one_scale(x, 3, min_alpha=best, restarts=None).in_sample.alpha[0] == pytest.approx(best)


def test_include_exclude_and_reversed_items():
    x = likert(6)
    free = naive.best_subset(x, 4)
    forced, *turned = sorted(set(range(10)) - set(free))[:4]
    recorded = np.where(np.isin(range(10), turned), 6 - x, x)
    key = {"s": [f"{'-' * (j in turned)}x{j}" for j in range(10)]}
    assert places(fastpva.short_form(recorded, key, 4, **QUICK | {"restarts": 9})) == free
    rules = {"include": f"x{forced}", "exclude": [free[0]], "min_reversed": 2, "folds": 2}
    form = fastpva.short_form(recorded, key, 4, **rules)

    def allowed(picks):
        return forced in picks and free[0] not in picks and len(set(picks) & set(turned)) >= 2

    assert places(form) == naive.best_subset(x, 4, allowed)
    assert allowed([int(name[1:]) for name in form.item_total_items["s"]])
    assert form.lengths.length[0] == 3
    assert form.in_sample.correlation[0] == pytest.approx(
        naive.correlation_with_total(x, places(form))
    )


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_counts_are_repeated_rows_and_only_the_ratios_of_weights_matter(gaps):
    rng, x = np.random.default_rng(7), likert(7, n=80)
    x[rng.random(x.shape) < gaps] = np.nan
    counts = rng.integers(0, 4, 80)
    counted, repeated = one_scale(x, 3, counts=counts), one_scale(x.repeat(counts, axis=0), 3)
    small, large = (one_scale(x, 3, weights=counts * unit) for unit in (1e-3, 1e3))
    assert counted.items == repeated.items == small.items
    assert abs(counted.full.alpha - one_scale(x, 3).full.alpha) > 0.005
    for name in FIGURES:
        assert_close(getattr(counted.in_sample, name), getattr(repeated.in_sample, name), 1e-6)
        assert_close(getattr(small.held_out, name), getattr(large.held_out, name), 1e-6)
    # Weights stand for fewer observations than counts, so the model for gaps trusts them less.
    assert_close(small.in_sample.correlation, repeated.in_sample.correlation, 1e-9 + gaps / 20)
    # With nothing to choose, the pooled folds are the whole sample, with its weights.
    for options in {"counts": counts}, {"weights": counts, "groups": np.arange(80) // 7}:
        whole = one_scale(x, 10, **options)
        assert whole.held_out.alpha == pytest.approx(whole.full.alpha)


def test_a_question_that_few_answered_is_not_credited_for_the_rest():
    x = likert(8, n=600)
    follow_up = np.clip(np.rint(3 + 2 * (x.mean(axis=1) - 3)), 1, 5)
    assert 10 in places(one_scale(np.column_stack([x, follow_up]), 3))
    follow_up[80:] = np.nan
    assert 10 not in places(one_scale(np.column_stack([x, follow_up]), 3))
    with pytest.warns(fastpva.FastPVAWarning, match="most rows lack it.*'x10'"):
        one_scale(np.column_stack([x, follow_up]), 3, include=10)


@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_the_unit_does_not_matter(unit):
    x = likert(11)
    pd.testing.assert_frame_equal(one_scale(x * unit, 3).to_frame(), one_scale(x, 3).to_frame())


@pytest.mark.parametrize("seed", range(12))
def test_no_figure_is_impossible(seed):
    rng, x = np.random.default_rng(seed), likert(seed, n=14, p=8)
    x[:, 1], x[:, 2], x[:, 3] = x[:, 0], np.arange(14) == seed, 6 - x[:, 0]
    x[rng.random(x.shape) < 0.04 * seed] = np.nan
    form = fastpva.short_form(x, {"s": range(5), "t": range(3, 8)}, 2, **QUICK | {"longest": 5})
    for figures in form.held_out, form.in_sample, form.full, form.item_total, form.lengths:
        assert not (np.abs([figures.correlation, figures.with_dropped]) > 1 + 1e-9).any()
        assert not (np.array([figures.alpha, figures.omega, figures.corrected]) > 1 + 1e-6).any()


def test_items_that_run_against_their_scale_are_named(bfi):
    assert fastpva.short_form(bfi, BFI_KEY, 2, **QUICK).against_key == {}
    # E4 also correlates negatively with this total, but it is E1 and E2 that are keyed wrongly.
    key = {"E": ["E1", "E2", "E3", "E4", "E5"], "A": ["-A1", "A2", "A3", "-A4", "A5"]}
    with pytest.warns(fastpva.FastPVAWarning, match="scale 'E' as keyed: 'E1', 'E2'") as caught:
        form = fastpva.short_form(bfi, key, 2, **QUICK)
    assert (len(caught), form.against_key) == (1, {"E": ["E1", "E2"], "A": ["A4"]})
    with pytest.raises(ValueError, match=r"out of reach for 'E'.*as keyed: 'E1', 'E2'"):
        fastpva.short_form(bfi, key, 4, min_alpha=0.7, **QUICK)


def test_constant_items_and_pairs_never_seen_together():
    x = likert(9, p=6)
    x[:, 0], x[:100, 1], x[100:, 2] = 0.1, np.nan, np.nan
    form = one_scale(x, 5)
    assert (form.left_out, places(form)) == (["x0"], [1, 2, 3, 4, 5])
    assert form.full.alpha == pytest.approx(form.in_sample.alpha)
    assert "nobody answered both items of 1 pair" in " ".join(form.notes)


def test_threads_change_nothing_and_the_result_prints(bfi):
    one, two = (fastpva.short_form(bfi, BFI_KEY, 2, **QUICK | {"threads": k}) for k in (1, 2))
    pd.testing.assert_frame_equal(one.to_frame(), two.to_frame())
    assert one.to_frame().form.tolist() == ["full", "short", "item-total"] * 5
    assert f"Open: {', '.join(one.key['Open'])} (answers 1 to 6)" in str(one)
    assert "nan" not in str(one)
    assert len(one.lengths.to_frame()) == 10
    assert "Agreeable" in str(one.held_out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key": {"A": ["A1", "-A22"]}}, "scale 'A': there is no column named 'A22'; did you mean"),
        ({"key": {"A": ["A1", "B7", "-B8"]}}, "scale 'A': there are no columns named 'B7', 'B8'"),
        ({"key": {"A": ["A1", "A2", "-A1"]}}, "lists 'A1' more than once"),
        ({"key": {"A": [0, -1]}}, "-1 could be a position or a reversed item"),
        ({"key": {"A": "A1"}}, "give a list of items"),
        ({"key": {"A": []}}, "has no items"),
        ({"key": {}}, "no scales"),
        ({"key": ["A1", "A2"]}, "key must be a dict"),
        ({"per_scale": 6}, "per_scale is 6 for the scale 'Agreeable', which has only 5"),
        ({"per_scale": 0}, "per_scale must be at least 1"),
        ({"per_scale": 2.5}, "per_scale must be a whole number"),
        ({"per_scale": [2, 2]}, "per_scale must be a whole number or a dict"),
        ({"per_scale": {"Open": 2}}, "per_scale gives no number for 'Agreeable'"),
        ({"per_scale": {"Shy": 2}}, "per_scale names 'Shy'"),
        ({"per_scale": 1, "min_alpha": 0.5}, "one item has no alpha"),
        ({"min_alpha": 70}, "min_alpha must be a share"),
        ({"include": ["-A1", "A2", "A3"]}, "'Agreeable', fewer than the 3"),
        ({"include": ["A2", "A3"], "min_reversed": 1}, "'Agreeable', fewer than the 3"),
        ({"include": "A2", "exclude": "A2"}, "include names 'A2', which is excluded"),
        ({"include": "age"}, "include names 'age', which the key does not"),
        ({"min_reversed": {"Neurotic": 1}}, "'Neurotic', which has 0 reversed items"),
        ({"answer_range": (1, 5)}, "outside the stated range in 'A1'"),
        ({"answer_range": (6, 1)}, "answer_range must be the lowest answer and then"),
        ({"answer_range": 6}, "answer_range must be the lowest answer and then"),
        ({"answer_range": {"Shy": (1, 6)}}, "answer_range names 'Shy'"),
        ({"folds": 1000}, "too few rows for folds"),
        ({"method": "latent"}, "short_form has no option 'method'"),
    ],
)
def test_bad_requests_are_named(bfi, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastpva.short_form(bfi, **{"key": BFI_KEY, "per_scale": 2} | change)


def test_a_scale_without_a_total_is_refused():
    x = likert(10, p=1)
    with pytest.raises(ValueError, match="'s' has no total to track: it is the same in all 200"):
        one_scale(np.hstack([x, 6 - x]), 1)
