"""Weights and counts, the grids of curves, labels on results, and the maps."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastpva
from fastpva import multivariate as mv

from ..helpers import assert_close, dataset, factor_data

pytestmark = pytest.mark.filterwarnings("ignore::fastpva.FastPVAWarning")


def test_weighted_pca_agrees_with_ade4():
    """The values are those of dudi.pca in ade4 1.7.24."""
    result = mv.pca(dataset("datasets", "USArrests"), 3, weights=1 + np.arange(1, 51) % 7)
    assert_close(result.eigenvalues, [2.533426687104, 0.976645515627, 0.327936341598], 1e-10)
    assert_close(abs(result.loadings[0]), [0.816715992840, 0.490854279279, 0.158168817969], 1e-10)


def test_weighted_mca_agrees_with_ade4():
    """The values are those of dudi.acm in ade4 1.7.24."""
    farms = dataset("MASS", "farms")
    result = mv.mca(farms, 3, weights=1 + np.arange(1, 21) % 3 / 2)
    assert_close(result.inertias, [0.662031784951, 0.554748278924, 0.521762719517], 1e-10)
    level = result.level_frame().loc["Mois", "M2"]
    assert_close(abs(level), [0.123622435956, 0.956114420592, 0.941009310888], 1e-10)
    row = result.transform(farms)[0]
    assert_close(abs(row), [1.094217319490, 1.044705843215, 0.0655857869533], 1e-10)


@pytest.mark.parametrize(
    "fit",
    [
        mv.pca,
        mv.exchangeable_pca,
        mv.functional_pca,
        lambda x, **rows: mv.cca(*np.hsplit(x, 2), **rows),
        lambda x, **rows: mv.penalised_cca(*np.hsplit(x, 2), penalty=1, **rows),
        lambda x, **rows: mv.generalised_cca(np.hsplit(x, 3), **rows),
        lambda x, **rows: mv.chain_cca(*np.hsplit(x, 3), **rows),
        lambda x, **rows: mv.equal_covariance_cca(*np.hsplit(x, 2), **rows),
        lambda x, **rows: mv.lda(x[:, 1:], x[:, 0] > 0, **rows),
        lambda x, **rows: mv.mca(x > 0, **rows),
        lambda x, **rows: mv.ace(x[:, 1:], x[:, 0], knots=0, **rows),
        lambda x, **rows: mv.additive_pca(x, knots=0, **rows),
        lambda x, **rows: mv.model_diagnostics(x, np.eye(6), **rows),
    ],
)
def test_counts_are_copies_of_rows(fit):
    rng = np.random.default_rng(0)
    x = factor_data(rng, 60, 6)
    counts = rng.integers(1, 4, 60)
    assert_close(fit(x, counts=counts).eigenvalues, fit(x.repeat(counts, 0)).eigenvalues, 1e-8)


def test_the_chicks_have_more_than_one_component():
    chicks = dataset("datasets", "ChickWeight").pivot(index="Chick", columns="Time")["weight"]
    result = mv.functional_pca(chicks.dropna())
    assert result.eigenvalues.size >= 3
    assert list(result.grid[-2:]) == [20, 21]


def test_a_weak_second_component_is_kept_beside_a_strong_first():
    rng = np.random.default_rng(1)
    shapes = np.sin(np.pi * np.outer([1, 2], np.linspace(0, 1, 50)))
    curves = rng.normal(size=(2000, 2)) * [10, 1] @ shapes + 0.3 * rng.normal(size=(2000, 50))
    assert abs(np.corrcoef(mv.functional_pca(curves).curves[:, 1], shapes[1])[0, 1]) > 0.99


def test_an_uneven_grid_is_used():
    rng = np.random.default_rng(2)
    grid = np.r_[np.linspace(0, 0.1, 40, endpoint=False), np.linspace(0.1, 1, 10)]
    wide, narrow = rng.normal(size=(2, 300, 1))
    curves = wide * grid + narrow * np.exp(-15 * grid) + 0.05 * rng.normal(size=(300, 50))
    scores = mv.functional_pca(curves, 1, grid=grid).transform(curves)
    assert abs(np.corrcoef(scores.T, wide.T)[0, 1]) > 0.98
    labelled = pd.DataFrame(curves, columns=grid)
    assert_close(mv.functional_pca(labelled, 1).transform(labelled), scores, 1e-10)


def test_degrees_of_freedom_smooth_the_coefficients_of_cca_and_lda():
    rng = np.random.default_rng(3)
    shape = np.sin(np.linspace(0, np.pi, 60))
    score = rng.normal(size=80)
    curves = np.outer(score, shape) + 2 * rng.normal(size=(80, 60))
    paired = mv.penalised_cca(curves, score, df=(4, None), penalty=(None, 0)).x_coefficients
    classes = mv.penalised_lda(curves, score > 0, df=4).coefficients
    found = np.hstack([paired, classes, mv.cca(curves, score).x_coefficients])
    cosines = abs(shape @ found) / np.linalg.norm(shape) / np.linalg.norm(found, axis=0)
    assert cosines[:2].min() > 0.9 > 0.7 > cosines[2]


def test_new_blocks_are_paired_by_index():
    savings = dataset("datasets", "LifeCycleSavings")
    x, y = (
        savings[["pop15", "pop75"]],
        savings[["sr", "dpi", "ddpi"]].sample(frac=1, random_state=0),
    )
    u, v = mv.cca(x, y).score_frames(x, y)
    assert np.corrcoef(u[0], v[0])[0, 1] == pytest.approx(0.8248, abs=1e-4)
    assert v.index.equals(x.index)


def test_a_correlation_has_no_variances_and_is_named():
    matrix = fastpva.correlation(dataset("datasets", "LifeCycleSavings"))
    with pytest.raises(ValueError, match="has no variances"):
        mv.pca(matrix, scale=False)
    assert str(mv.cca(["sr"], ["dpi"], data=matrix)).startswith("CCA of latent correlations")


def test_a_category_that_is_only_in_a_row_with_a_gap_is_scored():
    table = pd.DataFrame({"a": [*"xyxyxyxyz"], "b": [*"ppqqppqp", None], "c": [*"uuvvuvuvu"]})
    result = mv.mca(table, 2)
    assert ("a", "z") in result.names
    assert np.isfinite(result.transform(table)).all()
    assert np.isnan(mv.mca(table, 2, missing="complete").transform(table)[-1]).all()


def test_ace_names_predictors_that_nearly_cancel():
    wages = dataset("AER", "CPS1985")
    [note] = mv.ace(["education", "experience", "age"], "wage", data=wages).notes
    assert "'age'" in note
    assert "nearly dependent" in note
    assert not mv.ace(["education", "age"], "wage", data=wages).notes


def test_a_biplot_shows_standard_scores_and_labelled_loadings():
    arrests = dataset("datasets", "USArrests").rename(columns={"Rape": r"$\bad$"})
    result = mv.pca(arrests)
    ax = mv.plot_biplot(result, arrests, (0, 2), ax=Figure().subplots())
    points = ax.collections[0].get_offsets().data
    assert_close(np.cov(points.T), np.eye(2), 1e-10)
    tips = {text.get_text(): text.xy for text in ax.texts if text.get_text()}
    ratios = [tips[name] / np.corrcoef(arrests[name], points.T)[0, 1:] for name in arrests]
    assert_close(ratios, ratios[0][0], 1e-8)
    expected = np.corrcoef(arrests.Murder, points.T)[0, 1:]
    assert_close(result.loading_frame().loc["Murder", [0, 2]], expected, 1e-10)
    ax.figure.draw_without_rendering()


def test_the_map_of_categories_has_every_level_and_a_legend_beside_it():
    result = mv.mca(dataset("MASS", "farms").rename(columns={"Use": r"$\bad$"}))
    ax = mv.plot_categories(result, ax=Figure(layout="constrained").subplots())
    drawn = np.vstack([each.get_offsets().data for each in ax.collections])
    assert_close(drawn, result.level_coordinates[:, :2], 0)
    assert {text.get_text() for text in ax.texts} == {level for _, level in result.names}
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
