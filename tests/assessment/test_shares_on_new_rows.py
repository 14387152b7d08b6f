"""Inputs on which a reported share could not hold on new rows."""

import numpy as np
import pytest
from scipy import linalg, optimize

import fastpva
from fastpva._selection import picks

from ..helpers import (
    METHODS,
    SCALES,
    SELECTION_METHODS,
    assert_close,
    dataset,
    factor_data,
    help_items,
)
from ..naive_prediction import held_out_share, pooled_share, scored

every_method = pytest.mark.parametrize("method", SELECTION_METHODS)


def by_reference(data, result, q, **options):
    splits = [[data[(result.fold_of_row == k) == side] for side in (False, True)] for k in range(5)]
    return pooled_share(splits, [fastpva.select(rows, q, **options).indices for rows, _ in splits])


@pytest.mark.parametrize("method", ["predictive", "latent"])
def test_permeability_is_predicted_in_part(method):
    prints = dataset("modeldata", "permeability_qsar").drop(columns="permeability").to_numpy(float)
    result = fastpva.cross_validate(prints, 15, method=method)
    assert 0.5 < result.held_out[-1] < 0.7 and result.held_out_se[-1] > 0.005
    assert_close(result.held_out[-1], by_reference(prints, result, 15, method=method), 0.003)


def test_the_default_beats_random_picks_of_the_help_items():
    items, rng = help_items().to_numpy(float), np.random.default_rng(0)
    result = fastpva.cross_validate(items, 10)
    splits = [(items[result.fold_of_row != k], items[result.fold_of_row == k]) for k in range(5)]
    random = np.mean([held_out_share(*rows, rng.choice(106, 10, replace=False)) for rows in splits])
    assert result.held_out[-1] > random + 0.03
    assert_close(result.held_out[-1], by_reference(items, result, 10), 0.002)


NOISE = {
    "continuous": lambda rng: (rng.standard_normal((200, 100)), None),
    "five levels": lambda rng: (rng.integers(5, size=(200, 100)), None),
    "1% events": lambda rng: (rng.random((500, 300)) < 0.01, None),
    "10% events": lambda rng: (rng.random((200, 60)) < 0.1, None),
    "gaps": lambda rng: (
        np.where(rng.random((200, 100)) < 0.2, np.nan, rng.random((200, 100))),
        None,
    ),
    "weights": lambda rng: (rng.standard_normal((200, 100)), rng.lognormal(0, 1, 200)),
}


def own_share(data, weights, result, method):
    """Of the held-out variance, that of ten picks themselves."""
    weights = np.ones(len(data)) if weights is None else weights
    scale, own, whole = SCALES.get(method, "normal ranks"), 0, 0
    for new in result.fold_of_row == np.arange(5)[:, None]:
        known, masses = data[~new] * 1.0, weights[~new] / weights[~new].mean()
        picks = fastpva.select(known, 10, method=method, weights=masses).indices
        squares = np.nan_to_num(scored(known, data[new] * 1.0, scale, masses)) ** 2
        squares = weights[new] @ squares / weights[new].mean()
        own, whole = own + squares[picks].sum(), whole + squares.sum()
    return own / whole


@every_method
@pytest.mark.parametrize("kind", NOISE)
def test_pure_noise(kind, method):
    data, weights = NOISE[kind](np.random.default_rng(0))
    result = fastpva.cross_validate(data, 10, method=method, weights=weights)
    # Shrunk slopes lose next to nothing, and gain nothing, beyond the picks' own variance.
    assert -0.02 < result.held_out[-1] - own_share(data, weights, result, method) < 0.001
    assert (result.held_out <= result.sizes / data.shape[1] + 0.015).all()
    assert result.suggested == 1
    selection = fastpva.select(data, 10, method=method, weights=weights)
    assert_close(selection.noise_share, selection.explained[-1], 0.025)


@every_method
@pytest.mark.parametrize("seed", range(3))
def test_a_few_related_yes_no_items_hold_out_near_their_in_sample_share(method, seed):
    data = factor_data(np.random.default_rng(seed), 100, 7, 1, 0.5) > [
        0.3,
        1.1,
        1.5,
        0.5,
        0.8,
        0.5,
        0,
    ]
    result = fastpva.cross_validate(data, 5, method=method)
    assert_close(result.held_out[-1], result.in_sample[-1], 0.12)


def test_noise_cannot_explain_a_column_that_cannot_be_picked():
    data, rng = factor_data(np.random.default_rng(0), 200, 20), np.random.default_rng(1)
    options = {"importance": np.eye(20)[0], "exclude": 0}
    shuffled = [
        fastpva.select(rng.permuted(data, axis=0), 3, **options).explained[-1] for _ in range(30)
    ]
    assert_close(fastpva.select(data, 3, **options).noise_share, np.mean(shuffled), 0.02)


def test_the_noise_share_keeps_the_size_and_spells_out_counts():
    data = factor_data(np.random.default_rng(0), 30, 20)
    by_target = fastpva.select(data, target=0.5)
    assert by_target.noise_share == fastpva.select(data, len(by_target.names)).noise_share
    assert by_target.noise_share != fastpva.select(data, target=0.5, seed=1).noise_share
    assert_close(fastpva.select(data, 4, counts=[10**7] * 30).noise_share, 4 / 20, 0.001)


def test_printing_and_saving_run_no_search(monkeypatch, tmp_path):
    selection = fastpva.select(factor_data(np.random.default_rng(0), 50, 12), 5)
    with monkeypatch.context() as patch:
        patch.delattr(picks, "search")
        selection.save(tmp_path / "picks.json")
        assert "shuffled" not in str(selection)
    share = selection.noise_share
    assert f"shuffled, as many picks explain {share:.1%}" in str(selection)


@every_method
def test_rounding_survey_weights_changes_nothing(method):
    rng = np.random.default_rng(0)
    data = np.c_[factor_data(rng, 120, 20) > 0, rng.random((120, 20)) < 0.03]
    weights = rng.uniform(500, 1500, 120)
    exact, rounded = (
        (
            fastpva.select(data, 3, method=method, weights=w),
            fastpva.cross_validate(data, 3, method=method, weights=w),
        )
        for w in (weights, weights.round())
    )
    assert exact[0].names == rounded[0].names
    assert_close(exact[1].held_out, rounded[1].held_out, 1e-3)


@every_method
@pytest.mark.parametrize("count", [39, 41, 200])
def test_two_event_flags_are_not_picked_however_many_there_are(method, count):
    rng = np.random.default_rng(0)
    items = np.digitize(factor_data(rng, 500, 40, 4), [-1, -0.3, 0.3, 1])
    flags = np.array([rng.permutation(500) < 2 for _ in range(count)]).T
    assert fastpva.select(np.c_[items, flags], 3, method=method).indices.max() < 40


@pytest.mark.parametrize("method", METHODS)
def test_a_thin_pair_is_shrunk_alike_whatever_else_is_thin(method):
    data = np.full((500, 12), np.nan)
    data[:, :2] = factor_data(np.random.default_rng(0), 500, 2, 1, 0.3)
    data[20:, 1] = np.nan
    # Ten more columns of three values, which share no row with the second or with each other.
    for j in range(2, 12):
        data[20 + 3 * j : 23 + 3 * j, j] = [0, 1, 0]
    shrunk = fastpva.correlation(data[:, :2], method).matrix[0, 1] * 20 / 50
    for columns in data[:, :2], data:
        found = fastpva.select(columns, 1, method=method, include=0).coefficients()[0, 1]
        assert_close(found, shrunk, 0.02)


def test_a_follow_up_is_credited_only_for_the_rows_that_have_it():
    rng = np.random.default_rng(0)
    trait = rng.standard_normal(2000)
    items = trait[:, None] + rng.standard_normal((2000, 10))
    data = np.c_[np.where(rng.random(2000) < 0.13, trait, np.nan), items]
    assert 0 not in fastpva.select(data, 3).indices
    with pytest.warns(fastpva.FastPVAWarning, match="Most rows lack 'x0'"):
        fastpva.select(data, 3, method="spearman")
    assert fastpva.select(data, 1, include=0).explained[0] < 0.13
    assert fastpva.cross_validate(data, 1, include=0).held_out[0] < 0.13


@pytest.mark.kernels
@pytest.mark.parametrize("rho", [-0.97, 0.02, 0.6])
def test_two_continuous_columns_keep_their_own_margins_under_polychoric(rho):
    rng = np.random.default_rng(0)
    data = rng.multivariate_normal([3, -1], [[4, 2 * rho], [2 * rho, 1]], 120)
    data[:30, 0] = data[100:, 1] = np.nan
    x, y = ((data - np.nanmean(data, axis=0)) / np.nanstd(data, axis=0))[30:100].T

    def deviance(r):
        return np.log(1 - r**2) + np.mean(x**2 - 2 * r * x * y + y**2) / (1 - r**2)

    expected = optimize.minimize_scalar(deviance, bounds=(-1, 1), options={"xatol": 1e-10}).x
    assert abs(expected - np.corrcoef(x, y)[0, 1]) > 1e-4
    assert_close(fastpva.correlation(data, "polychoric").matrix[0, 1], expected, 1e-7)


def test_the_bound_counts_every_copy_of_a_tied_eigenvalue():
    blocks = [linalg.toeplitz(0.5 ** np.arange(1500)), *[0.25 + 0.75 * np.eye(10)] * 60]
    selection = fastpva.select_matrix(linalg.block_diag(*blocks), 30, assume_psd=True)
    assert_close(selection.pca_bound()[-1], 30 * 3.25 / 2100, 1e-10)


@every_method
def test_a_printed_share_says_what_it_is_a_share_of(method):
    data = factor_data(np.random.default_rng(0), 50, 5)
    selection, result = (
        run(data, 2, method=method) for run in (fastpva.select, fastpva.cross_validate)
    )
    is_latent = method in ("latent", "polychoric")
    assert f"{selection.explained[-1]:.1%} of {selection.share_of}" in str(selection)
    assert result.share_of in str(result) and "latent" not in str(result)
    assert ("cannot predict a latent share" in str(selection)) == is_latent
    assert (result.share_of != selection.share_of) == is_latent
