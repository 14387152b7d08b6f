"""Chance levels on awkward rows, and what the paired methods do in held-out rows."""

import pickle

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fastpva
from fastpva import multivariate as mv

from ..helpers import assert_close, dataset

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")

SAMPLES = 150
PEOPLE = np.arange(100) // 5


def normal(rng):
    return rng.normal(size=(100, 6))


def lognormal(rng):
    return np.exp(normal(rng))


def clustered(rng):
    return normal(rng) + 2 * normal(rng)[PEOPLE]


def with_gaps(rng):
    return np.where(rng.random((100, 6)) < 0.3, np.nan, normal(rng) + normal(rng)[:, :1])


def around_a_pick(x, **options):
    return mv.selection_diagnostics(fastpva.select(x, 1, include=[0], method="pearson", **options))


def gappy_residuals(rng):
    x = normal(rng)
    x[:, 1:] += x[:, :1]
    return around_a_pick(np.where(rng.random(x.shape) < 0.3, np.nan, x))


TRUE_NULLS = {
    "lognormal covariance": lambda rng: mv.pca(lognormal(rng), 1, scale=False),
    "lognormal exchangeable": lambda rng: mv.exchangeable_pca(lognormal(rng), 1, end="largest"),
    "lognormal equal blocks": lambda rng: mv.equal_covariance_cca(
        *np.hsplit(lognormal(rng), 2), 1, end="largest"
    ),
    "lognormal curves": lambda rng: mv.functional_pca(lognormal(rng), 1),
    "t rows": lambda rng: mv.model_diagnostics(
        normal(rng) / np.sqrt(rng.chisquare(6, (100, 1)) / 4), np.eye(6), 1, end="largest"
    ),
    "residuals with gaps": gappy_residuals,
    "residuals with weights": lambda rng: around_a_pick(normal(rng), weights=lognormal(rng)[:, 0]),
    "groups": lambda rng: mv.cca(*np.hsplit(clustered(rng), 2), 1, groups=PEOPLE),
}


def rejections(fit):
    rng = np.random.default_rng(0)
    results = (fit(rng) for _ in range(SAMPLES))
    return sum(
        bool(result.eigenvalues.size) and result.null_band(9, seed=k).p_value <= 0.1
        for k, result in enumerate(results)
    )


@pytest.mark.parametrize("name", TRUE_NULLS)
def test_a_true_null_is_rejected_as_often_as_the_level_says(name):
    low, high = binom.interval(0.998, SAMPLES, 0.1)
    assert low <= rejections(TRUE_NULLS[name]) <= high


def test_clustered_rows_that_are_taken_as_independent_reject_too_often():
    assert rejections(lambda rng: mv.cca(*np.hsplit(clustered(rng), 2), 1, blocks=False)) > 75


def test_neighbours_that_are_alike_are_drawn_in_blocks():
    walks = np.random.default_rng(0).normal(size=(600, 6)).cumsum(axis=0)
    assert mv.cca(*np.hsplit(walks, 2)).null_band(3).block_rows > 1
    assert mv.generalised_cca(np.hsplit(walks, 3), row_blocks=False).null_band(3).block_rows is None


@pytest.mark.parametrize(
    ("fit", "rows", "widths"),
    [(mv.cca, 50, (24, 24)), (lambda x, y: mv.penalised_cca(x, y, penalty=1), 40, (200, 150))],
)
def test_noise_stands_beside_chance_and_held_out_rows(fit, rows, widths):
    rng = np.random.default_rng(0)
    result = fit(*(rng.normal(size=(rows, width)) for width in widths))
    assert result.correlations[0] > 0.99
    assert result.chance.min() < result.eigenvalues[0] < result.chance.max()
    assert abs(result.held_out_correlations[0]) < 3 / np.sqrt(rows)
    assert "Chance alone gives" in str(result)
    assert f"correlate {result.held_out_correlations[0]:.4f}" in str(result)


def test_ace_of_few_rows_shows_how_much_is_chance():
    cars = dataset("datasets", "mtcars")
    result = mv.ace(cars.drop(columns="mpg"), cars.mpg)
    assert result.r_squared[0] > 0.95
    assert result.held_out_r_squared[0] < 0.85
    assert "Chance alone gives" in str(result)
    assert f"{result.held_out_r_squared[0]:.4f}" in str(result)


def test_the_held_out_correlation_is_what_new_rows_give():
    rng = np.random.default_rng(1)
    figures = []
    for _ in range(12):
        rows = rng.normal(size=(5400, 40)) + 0.3 * rng.normal(size=(5400, 1))
        result = mv.cca(*np.hsplit(rows[:400], 2), 1)
        u, v = result.transform(*np.hsplit(rows[400:], 2))
        truth = np.corrcoef(u.T, v.T)[0, 1]
        figures.append([truth, result.correlations[0], result.held_out_correlations[0]])
    truth, in_sample, held_out = np.mean(figures, axis=0)
    assert in_sample > truth + 0.08
    assert held_out == pytest.approx(truth, abs=0.035)


def test_a_chosen_penalty_does_better_in_new_rows_than_none():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(5100, 80)) + 0.4 * rng.normal(size=(5100, 1))
    found = []
    for fit in mv.penalised_cca, mv.cca:
        u, v = fit(*np.hsplit(rows[:100], 2), 1).transform(*np.hsplit(rows[100:], 2))
        found.append(np.corrcoef(u.T, v.T)[0, 1])
    assert found[0] > max(0.75, found[1] + 0.2)


def test_lda_predicts_as_scikit_learn_does():
    iris = dataset("datasets", "iris")[20:]
    x = iris.drop(columns="Species")
    result = mv.lda(x, iris.Species)
    peer = LinearDiscriminantAnalysis().fit(x, iris.Species)
    assert list(result.predict(x)) == list(peer.predict(x))
    assert_close(result.predict_chances(x), peer.predict_proba(x), 0.01)
    assert 0.94 < result.held_out_accuracy < 1


def test_gaps_are_kept_and_still_give_scores_and_a_band():
    x = with_gaps(np.random.default_rng(3))
    result = mv.pca(x, 1)
    assert result.n_rows == (~np.isnan(x)).any(axis=1).sum()
    assert result.explained[0] == pytest.approx(3.5 / 6, abs=0.08)
    assert np.isfinite(result.transform(x)).all()
    assert result.null_band(19).p_value == 0.05


def test_a_pickle_keeps_the_figures_and_no_rows():
    x = np.random.default_rng(4).normal(size=(5000, 4))
    result = mv.cca(*np.hsplit(x, 2))
    text = str(result)
    stored = pickle.dumps(result)
    assert len(stored) < 8 * len(x)
    assert str(pickle.loads(stored)) == text
    with pytest.raises(ValueError, match="pickle does not hold"):
        pickle.loads(stored).null_band()


def test_groups_of_unequal_sizes_keep_the_level():
    def fit(rng):
        groups = np.arange(40).repeat(rng.integers(1, 10, 40))
        rows = rng.normal(size=(groups.size, 4)) + rng.normal(size=(40, 4))[groups]
        return mv.pca(rows, 1, groups=groups)

    low, high = binom.interval(0.998, SAMPLES, 0.1)
    assert low <= rejections(fit) <= high


def test_the_band_narrows_with_counts_that_are_too_large_to_spell_out():
    counts = np.array([1005, 995, 995, 1005]) * 10**4
    band = mv.cca([0, 0, 1, 1], [0, 1, 0, 1], counts=counts).null_band(39)
    assert band.p_value == 1 / 40
    assert (band.median[0] - 1) * np.sqrt(counts.sum()) == pytest.approx(0.674, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"df": "auto"}, {"weights": np.arange(150) % 3 + 1.5}])
def test_penalised_lda_chooses_for_a_tall_table(options):
    iris = dataset("datasets", "iris")
    result = mv.penalised_lda(iris.drop(columns="Species"), iris.Species, blocks=False, **options)
    assert result.chosen
    assert result.held_out_accuracy > 0.94
