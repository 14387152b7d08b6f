"""Cross-validation and the bootstrap."""

import json

import numpy as np
import pandas as pd
import pytest

import fastpva

from ..helpers import METHODS, SCALES, assert_close, mixed_data
from ..naive_prediction import held_out_share, pooled_share


def grouped_truth(groups=4, each=8, loading=0.85):
    return np.kron(np.eye(groups), np.full((each, each), loading**2)) + (1 - loading**2) * np.eye(
        groups * each
    )


@pytest.mark.kernels
@pytest.mark.parametrize("search", ["greedy", "exact"])
@pytest.mark.parametrize("method", SCALES)
def test_each_fold_is_a_regression_scored_on_new_rows(method, search):
    data, weights = mixed_data(0, 60, 9), np.random.default_rng(0).uniform(0.5, 2, 60)
    options = {"method": method, "search": search}
    result = fastpva.cross_validate(data, 4, folds=3, weights=weights, **options)
    in_sample = np.zeros((3, 4))
    for fold in range(3):
        training, testing = ((result.fold_of_row == fold) == side for side in (False, True))
        masses = weights[training] / weights[training].mean(), weights[testing]
        for size in range(1, 5):
            picks = fastpva.select(data[training], size, weights=masses[0], **options).indices
            share = held_out_share(data[training], data[testing], picks, SCALES[method], masses)
            assert_close(result.by_fold[fold, size - 1], share, 1e-10)
            rows = data[training], data[training]
            in_sample[fold, size - 1] = held_out_share(
                *rows, picks, SCALES[method], masses[:1] * 2, is_bounded=False
            )
    assert_close(result.in_sample, in_sample.mean(axis=0), 1e-10)


def without_link(selection, training, new, folder):
    """A covariance selection's predictions by steps 1 to 3, from the numbers in its file."""
    selection.save(folder / "saved.json")
    model = json.loads((folder / "saved.json").read_text())["content"]["model"]
    means, picks, precision = (
        np.nanmean(training, 0),
        selection.indices,
        np.array(model["precision"]),
    )
    terms = np.c_[np.ones(len(new)), (new - means)[:, picks]]
    for row in terms:
        gaps = np.isnan(row)
        row[gaps] = -np.linalg.solve(
            precision[gaps][:, gaps], precision[gaps][:, ~gaps] @ row[~gaps]
        )
    (block,) = model["regressions"]
    predicted = means + terms @ np.transpose(block["coefficients"])
    # The file's bounds are those of a coarse grid, and the folds' are the extremes themselves.
    predicted = predicted.clip(np.nanmin(training, 0), np.nanmax(training, 0))
    predicted[:, picks] = new[:, picks]
    return predicted


@pytest.mark.kernels
@pytest.mark.parametrize("gaps", [0, 0.2, 0.6])
def test_the_model_that_is_scored_is_the_one_that_predicts(gaps, tmp_path):
    data = mixed_data(0, 150, 12, gaps) * np.arange(1, 13)
    result = fastpva.cross_validate(data, 5, method="covariance", folds=3)
    for fold, share in enumerate(result.by_fold[:, -1]):
        training, testing = (data[(result.fold_of_row == fold) == side] for side in (False, True))
        selection = fastpva.select(training, 5, method="covariance")
        errors = testing - without_link(selection, training, testing, tmp_path)
        spread = testing - np.nanmean(training, axis=0)
        assert_close(share, 1 - np.nansum(errors**2) / np.nansum(spread**2), 1e-10)


def test_smaller_sizes_fill_gaps_from_their_own_picks():
    data = mixed_data(0, 600, 12, gaps=0.3, noise=0.3)
    alone = [fastpva.cross_validate(data, size).held_out[-1] for size in range(1, 7)]
    assert_close(fastpva.cross_validate(data, 6).held_out, alone, 0.02)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("levels", [None, 4])
def test_noise_explains_nothing_held_out(method, levels):
    rng = np.random.default_rng(0)
    data = rng.integers(levels, size=(80, 400)) if levels else rng.standard_normal((80, 400))
    result = fastpva.cross_validate(data, 20, method=method)
    assert fastpva.select(data, 20, method=method).explained[-1] > 0.2 > result.in_sample[-1]
    assert result.held_out[-1] > 0.03
    assert (result.held_out <= result.sizes / 400 + 0.01).all()
    assert result.suggested == 1


@pytest.mark.parametrize("method", ["predictive", "latent", "polychoric"])
@pytest.mark.parametrize(
    ("cuts", "gaps"), [([], 0), ([0, 0.8, 1.4], 0), ([0, 0.8, 1.4], 0.15), ([2.05], 0), ([], 0.7)]
)
def test_the_held_out_share_is_what_fresh_rows_give(method, cuts, gaps):
    rng = np.random.default_rng(1)
    data = rng.multivariate_normal(np.zeros(32), grouped_truth(), 24_000)
    data = np.digitize(data, cuts).astype(float) if cuts else data
    data[rng.random(data.shape) < gaps] = np.nan
    known, fresh = data[:4000], data[4000:]
    expected = held_out_share(known, fresh, fastpva.select(known, 6, method=method).indices)
    assert_close(fastpva.cross_validate(known, 6, method=method).held_out[-1], expected, 0.03)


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
    assert fastpva.cross_validate(data, 10, blocks=False).held_out[-1] > 0.2
    grouped = fastpva.cross_validate(data, 10, groups=[f"p{k}" for k in people])
    assert grouped.held_out[-1] < 0.1
    assert (pd.Series(grouped.fold_of_row).groupby(people).nunique() == 1).all()
    by_row, by_person = (
        fastpva.stability(data, 5, samples=60, groups=g, blocks=False) for g in (None, people)
    )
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
    light, heavy = (fastpva.stability(data, 3, samples=200, counts=[w] * 30) for w in (1, 10**6))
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


@pytest.mark.parametrize("method", ["latent", "pearson"])
def test_counts_are_held_out_as_the_rows_they_stand_for(bfi, method):
    rows = bfi.iloc[:, :4].dropna() > 3
    patterns = rows.value_counts().reset_index()
    counts = patterns.pop("count")
    counted = fastpva.cross_validate(patterns, 3, counts=counts, method=method)
    assert_close(counted.held_out, fastpva.cross_validate(rows, 3, method=method).held_out, 0.02)


def test_groups_go_by_the_index_of_a_shuffled_frame():
    frame, people = pd.DataFrame(mixed_data(0, 80)).add_prefix("x"), pd.Series(np.arange(80) // 4)
    shuffled = frame.sample(frac=1, random_state=0)
    folds = pd.Series(
        fastpva.cross_validate(shuffled, 2, groups=people).fold_of_row, shuffled.index
    )
    assert (folds.groupby(people).nunique() == 1).all()


def test_methods_are_compared_on_one_scale_and_the_same_folds():
    data = mixed_data(0, 100, 10)
    comparison, folds = (
        fastpva.compare_methods(data, 3),
        fastpva.cross_validate(data, 3).fold_of_row,
    )
    for method, share in comparison.held_out.items():
        splits = [(data[folds != k], data[folds == k]) for k in range(5)]
        subsets = [fastpva.select(rows, 3, method=method).indices for rows, _ in splits]
        assert_close(share, pooled_share(splits, subsets), 1e-10)
        assert f"{method}: {share:.1%}" in str(comparison)
    assert len(comparison.held_out) == 6
    with pytest.warns(fastpva.FastPVAWarning, match="No held-out shares: too few rows"):
        assert fastpva.compare_methods(data[:12], 2).held_out == {}
