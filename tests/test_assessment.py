"""Cross-validation and the bootstrap."""

import numpy as np
import pandas as pd
import pytest

import fastpva

from . import naive
from .helpers import METHODS, assert_close, factor_data, mixed_data


def grouped_truth(groups=4, each=8, loading=0.85):
    return np.kron(np.eye(groups), np.full((each, each), loading**2)) + (1 - loading**2) * np.eye(
        groups * each
    )


@pytest.mark.parametrize("search", ["greedy", "exact"])
def test_each_fold_is_a_regression_scored_on_new_rows(search):
    data = factor_data(np.random.default_rng(0), 60, 9, 3)
    result = fastpva.cross_validate(data, 4, method="pearson", folds=3, search=search)
    in_sample = np.zeros((3, 4))
    for fold in range(3):
        training, testing = (data[(result.fold_of_row == fold) == side] for side in (False, True))
        training, testing = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (training, testing))
        for size in range(1, 5):
            picks = fastpva.select(training, size, method="pearson", search=search).indices
            errors = testing - testing[:, picks] @ np.linalg.lstsq(training[:, picks], training)[0]
            assert_close(result.by_fold[fold, size - 1], 1 - np.mean(errors**2), 1e-10)
            in_sample[fold, size - 1] = naive.share(np.corrcoef(training.T), picks)
    assert_close(result.in_sample, in_sample.mean(axis=0), 1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("levels", [None, 4])
def test_noise_explains_nothing_held_out(method, levels):
    rng = np.random.default_rng(0)
    data = rng.integers(levels, size=(80, 400)) if levels else rng.standard_normal((80, 400))
    result = fastpva.cross_validate(data, 20, method=method)
    assert result.in_sample[-1] > 0.3
    assert (result.held_out <= result.sizes / 400 + 0.01).all()
    assert result.suggested == 1


@pytest.mark.parametrize("method", ["latent", "polychoric"])
@pytest.mark.parametrize(("coarse", "gaps"), [(False, 0), (True, 0), (True, 0.15)])
def test_held_out_share_is_near_the_truth(method, coarse, gaps):
    truth, rng = grouped_truth(), np.random.default_rng(1)
    data = rng.multivariate_normal(np.zeros(32), truth, 2000)
    data = np.digitize(data, [0, 0.8, 1.4]).astype(float) if coarse else data
    data[rng.random(data.shape) < gaps] = np.nan
    picks = fastpva.select(data, 10, method=method).indices
    result = fastpva.cross_validate(data, 10, method=method)
    assert_close(result.held_out, [naive.share(truth, picks[:k]) for k in range(1, 11)], 0.03)


def test_the_suggested_size_is_the_number_of_factors():
    data = np.random.default_rng(0).multivariate_normal(
        np.zeros(20), grouped_truth(4, 5, 0.92), 600
    )
    result = fastpva.cross_validate(data, 10)
    assert result.suggested == 4
    assert "Suggested size: 4" in str(result)
    assert fastpva.cross_validate(data, 10, target=result.held_out[6] - 1e-9).suggested == 7


def test_repeated_visits_leak_unless_grouped():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(40), 5)
    data = rng.standard_normal((40, 100))[people] + 0.1 * rng.standard_normal((200, 100))
    assert fastpva.cross_validate(data, 10).held_out[-1] > 0.2
    grouped = fastpva.cross_validate(data, 10, groups=[f"p{k}" for k in people])
    assert grouped.held_out[-1] < 0.1
    assert (pd.Series(grouped.fold_of_row).groupby(people).nunique() == 1).all()
    by_row, by_person = (fastpva.stability(data, 5, samples=60, groups=g) for g in (None, people))
    assert (by_person.frequency**2).sum() < 0.7 * (by_row.frequency**2).sum()


def test_groups_follow_the_rows_that_are_kept():
    data, people = mixed_data(0, 200, gaps=0.05), np.arange(200) // 4
    result = fastpva.cross_validate(data, 2, groups=people, missing="complete")
    np.testing.assert_array_equal(result.fold_of_row < 0, np.isnan(data).any(axis=1))
    used = result.fold_of_row >= 0
    assert (pd.Series(result.fold_of_row[used]).groupby(people[used]).nunique() == 1).all()


def test_stability_finds_clear_leaders_and_splits_equals():
    rng = np.random.default_rng(0)
    hubs = rng.standard_normal((400, 2))
    data = np.column_stack(
        [hubs, np.repeat(hubs, 6, axis=1) + rng.standard_normal((400, 12)), np.ones(400)]
    )
    result = fastpva.stability(data, 3, samples=50)
    assert result.frequency[[0, 1, 14]].tolist() == [1, 1, 0]
    assert_close(result.frequency.sum(), 3, 1e-12)
    assert 0 < result.same_subset == result.frequency[result.selected[2]] < 1


def test_counts_are_resampled_as_the_rows_they_stand_for():
    data = mixed_data(0, 30, 8)
    light, heavy = (fastpva.stability(data, 3, samples=30, weights=[w] * 30) for w in (1, 10**6))
    assert light.same_subset < 0.7
    assert heavy.same_subset == 1


@pytest.mark.parametrize("assess", [fastpva.cross_validate, fastpva.stability])
@pytest.mark.parametrize("missing", ["pairwise", "impute"])
def test_seeded_and_safe_with_rare_columns_under_constraints(assess, missing):
    data = mixed_data(0, 50, 8, gaps=0.05)
    data[:, 0] = np.arange(50) == 7
    options = {
        "include": 0,
        "subscales": list("aabbbccc"),
        "min_per_subscale": 1,
        "missing": missing,
    }
    if assess is fastpva.stability:
        options["samples"] = 20

    def run(**more):
        return assess(data, 4, **options, **more).to_frame()

    assert run(threads=1).equals(run(threads=3))
    assert not run().equals(run(seed=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds must be at least 2"),
        ({"folds": 20}, "too few rows for folds=20"),
        ({"groups": [1, 2] * 30}, "more than the 2 groups"),
        ({"groups": [1, 2]}, "each of the 60 rows"),
        ({"groups": [np.nan, *range(59)]}, "missing labels"),
        ({"groups": pd.array([None, *range(59)])}, "missing labels"),
        ({"groups": "id"}, "not a name"),
        ({"serach": "swap"}, "no option 'serach'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastpva.cross_validate(mixed_data(0), 2, **options)


@pytest.mark.parametrize(("n", "rare", "gaps"), [(2000, 0.02, 0), (600, None, 0.7)])
def test_folds_with_few_events_or_shared_rows_are_scored_without_bias(n, rare, gaps):
    truth, errors = grouped_truth(4, 10, 0.7), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = rng.multivariate_normal(np.zeros(40), truth, n)
        data = (data > np.quantile(data, 1 - rare)).astype(float) if rare else data
        data[rng.random(data.shape) < gaps] = np.nan
        result = fastpva.cross_validate(data, 8)
        for fold, share in enumerate(result.by_fold[:, -1]):
            trained = fastpva.select(data[result.fold_of_row != fold], 8)
            left = np.eye(40)
            left[trained.indices] -= trained.coefficients()
            errors.append(share - (1 - np.trace(left.T @ truth @ left) / 40))
    assert abs(np.mean(errors)) < 0.03


@pytest.mark.parametrize("method", ["latent", "pearson"])
def test_counts_are_held_out_as_the_rows_they_stand_for(bfi, method):
    rows = bfi.iloc[:, :4].dropna() > 3
    patterns = rows.value_counts().reset_index()
    counts = patterns.pop("count")
    counted = fastpva.cross_validate(patterns, 3, weights=counts, method=method)
    assert_close(counted.held_out, fastpva.cross_validate(rows, 3, method=method).held_out, 0.02)


def test_groups_go_by_the_index_of_a_shuffled_frame():
    frame, people = pd.DataFrame(mixed_data(0, 80)).add_prefix("x"), pd.Series(np.arange(80) // 4)
    shuffled = frame.sample(frac=1, random_state=0)
    folds = pd.Series(
        fastpva.cross_validate(shuffled, 2, groups=people).fold_of_row, shuffled.index
    )
    assert (folds.groupby(people).nunique() == 1).all()
