"""Correlations when gaps follow the answers, and a short form's figures when gaps are heavy."""

import numpy as np
import pytest

import fastpva

from ..helpers import assert_close, dataset, factor_data
from ..naive_gaps import with_design

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")
LATENT = ["latent", "polychoric"]


def screened(n=5000):
    """Four-point items. Six are asked only if the first two add up to 5 or more."""
    rng = np.random.default_rng(0)
    latent = 0.87 * rng.normal(size=(n, 1)) + 0.493 * rng.normal(size=(n, 10))
    answers = 1.0 + np.digitize(latent, [0, 0.8, 1.5])
    asked = answers.copy()
    asked[answers[:, :2].sum(axis=1) < 5, 2:8] = np.nan
    return asked, answers


@pytest.mark.kernels
@pytest.mark.parametrize("method", LATENT)
@pytest.mark.parametrize("scattered", [0, 0.04])
def test_follow_up_items_get_their_correlations_back(method, scattered):
    asked, answers = screened()
    asked[np.random.default_rng(1).random(asked.shape) < scattered] = np.nan
    found, pairwise = (fastpva.correlation(asked, method, missing=x) for x in ("auto", "pairwise"))
    errors = found.matrix - fastpva.correlation(answers, method).matrix
    assert found.modelled == [f"x{j}" for j in range(2, 8)] and "'x2'" in found.summary()[0]
    assert np.abs(errors[:2, 2:8]).mean() < 0.04 and np.abs(errors).max() < 0.1
    assert pairwise.modelled == [] and pairwise.matrix[:2, 2:8].max() < 0.55
    others = np.ix_([0, 1, 8, 9], [0, 1, 8, 9])
    np.testing.assert_array_equal(found.matrix[others], pairwise.matrix[others])
    np.testing.assert_array_equal(found.matrix, found.matrix.T)


def test_a_block_counts_and_a_selection_get_the_same_estimates():
    asked = screened(1500)[0]
    whole = fastpva.correlation(asked)
    block = fastpva.correlation(asked[:, :4], other=asked[:, 4:])
    assert_close(block.matrix, whole.matrix[:4, 4:], 1e-9)
    counts = np.arange(1500) % 3 + 1
    counted = fastpva.correlation(asked, counts=counts).matrix
    assert_close(counted, fastpva.correlation(asked.repeat(counts, axis=0)).matrix, 1e-6)
    assert fastpva.select(asked, 2, method="latent").design.modelled == whole.modelled


@pytest.mark.parametrize("method", ["pearson", "spearman", "copula"])
def test_the_other_methods_stay_pairwise(method):
    asked = screened(1000)[0]
    found, pairwise = (fastpva.correlation(asked, method, missing=x) for x in ("auto", "pairwise"))
    np.testing.assert_array_equal(found.matrix, pairwise.matrix)


@pytest.mark.parametrize("method", LATENT)
def test_bfi_with_its_own_gaps_is_unchanged(method):
    bfi = dataset("psych", "bfi")
    found, pairwise = (fastpva.correlation(bfi, method, missing=x) for x in ("auto", "pairwise"))
    np.testing.assert_array_equal(found.matrix, pairwise.matrix)


@pytest.mark.parametrize("design", ["20% at random", "90% at random", "chained", "anchored"])
def test_gaps_that_ignore_the_answers_name_no_column(design):
    rng = np.random.default_rng(0)
    for n in 60, 500, 5000:
        skewed = np.exp(2 * factor_data(rng, n, 40))
        skewed[:, :10] = skewed[:, :10] > 30
        for weights in None, rng.lognormal(size=n):
            rows = with_design(skewed, design, rng)
            assert fastpva.correlation(rows, weights=weights).modelled == []


@pytest.mark.parametrize("method", LATENT)
def test_continuous_columns_agree_with_full_information_likelihood(method):
    rng = np.random.default_rng(5)
    loadings = np.array([[0.8, 0], [0.7, 0.3], [0.7, -0.3], [0.5, 0.6], [0.3, 0.7], [0.6, 0.1]])
    rows = rng.normal(size=(1500, 2)) @ loadings.T
    rows += rng.normal(size=(1500, 6)) * np.sqrt(1 - (loadings**2).sum(axis=1))
    rows[rows[:, 0] + rows[:, 1] < 0, 2:4] = np.nan
    # lavaan 0.7: lavCor(rows, missing = "fiml"), above the diagonal and row by row.
    expected = [0.5655, 0.5483, 0.4046, 0.2486, 0.4741, 0.3957, 0.4988, 0.4266]
    expected += [0.4646, 0.1363, -0.0253, 0.3684, 0.5092, 0.3368, 0.2629]
    assert_close(fastpva.correlation(rows, method).matrix[np.triu_indices(6, 1)], expected, 0.02)


@pytest.mark.parametrize("method", ["pearson", "polychoric"])
def test_a_plan_estimates_the_pairs_that_nobody_was_asked(method):
    rng = np.random.default_rng(0)
    complete = factor_data(rng, 4000, 30)
    rows = with_design(complete, "chained", rng)
    pairwise = fastpva.correlation(rows, method).matrix
    found = fastpva.correlation(rows, method, missing="planned")
    is_apart = np.isnan(pairwise)
    assert is_apart.any() and not found.flagged
    truth = np.corrcoef(complete.T)[is_apart]
    assert np.abs(found.matrix[is_apart] - truth).mean() < 0.25 * np.abs(truth).mean()
    np.testing.assert_array_equal(found.matrix[~is_apart], pairwise[~is_apart])


def battery(seed, n):
    """Two scales of twelve five-point items, whose traits correlate."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(n, 1)) + rng.normal(size=(n, 2))
    latent = traits.repeat(12, axis=1) * np.tile(np.linspace(0.3, 0.7, 12), 2)
    return 1.0 + np.digitize(latent + rng.normal(size=(n, 24)), [-1.5, -0.5, 0.5, 1.5])


KEY = {"a": range(12), "b": range(12, 24)}


def true_figures(form, people):
    kept = [[int(name[1:]) for name in form.items[scale]] for scale in KEY]
    sums = [people[:, own].sum(axis=1) for own in kept]
    totals = [people[:, own].sum(axis=1) for own in KEY.values()]
    return {
        "correlation": [np.corrcoef(*pair)[0, 1] for pair in zip(sums, totals, strict=True)],
        "alpha": [
            4 / 3 * (1 - people[:, own].var(axis=0).sum() / each.var())
            for own, each in zip(kept, sums, strict=True)
        ],
        "between": np.corrcoef(sums),
    }


def test_a_form_has_the_figures_of_people_who_answer_everything():
    rows = with_design(battery(0, 3000), "70% at random", np.random.default_rng(0))
    form = fastpva.short_form(rows, KEY, 4, answer_range=(1, 5))
    truth = true_figures(form, battery(1, 50_000))
    assert_close(form.held_out.correlation, truth["correlation"], 0.03)
    assert_close(form.held_out.alpha, truth["alpha"], 0.05)
    assert_close(form.held_out.between, truth["between"], 0.05)
    assert_close(form.held_out.rows, 3000 * 0.3**2, 20)


@pytest.mark.parametrize(("gaps", "most"), [(0, 0.99), (0.5, 1)])
def test_the_intervals_of_a_form_cover_the_truth(gaps, most):
    people = battery(0, 100_000)
    options = {"include": [0, 4, 8, 11, 12, 16, 20, 23], "answer_range": (1, 5), "longest": 4}
    covered = []
    for seed in range(1, 41):
        rows = battery(seed, 500)
        rows[np.random.default_rng(seed).random(rows.shape) < gaps] = np.nan
        form = fastpva.short_form(rows, KEY, 4, restarts=0, folds=2, **options)
        truth = true_figures(form, people)
        for name in "correlation", "alpha":
            lower, upper = form.held_out.interval(name)
            covered += [*((lower < truth[name]) & (truth[name] < upper))]
    assert 0.89 < np.mean(covered) <= most
