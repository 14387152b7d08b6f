"""Public data sets, each hard in its own way."""

import numpy as np
import pytest

import fastpva

from .. import naive
from ..helpers import METHODS, assert_close, dataset


def test_meats_spectra_with_condition_number_6e12():
    spectra = dataset("modeldata", "meats").filter(like="x_")
    selection = fastpva.select(spectra, 100, method="pearson")
    matrix = np.corrcoef(spectra.to_numpy(np.longdouble).T, dtype=np.longdouble)
    picks, _ = naive.greedy_by_downdating(matrix, 100)
    assert selection.indices[:40].tolist() == picks[:40]
    assert len(selection.indices) == 100
    left = naive.greedy_by_downdating(matrix, 30)[1].sum()
    np.testing.assert_allclose(100 * (1 - selection.explained[29]), float(left), rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_meats_needs_few_channels(method):
    selection = fastpva.select(dataset("modeldata", "meats").filter(like="x_"), 4, method=method)
    assert selection.explained[-1] > 0.99
    assert np.diff(np.sort(selection.indices)).min() > 3


def test_nci60_has_rank_63():
    genes = dataset("ISLR", "NCI60").drop(columns="labs")
    selection = fastpva.select(genes, 70, method="pearson")
    assert (len(selection.names), selection.stopped) == (63, "rank")
    scores = ((genes - genes.mean()) / genes.std(ddof=0)).to_numpy()
    for size in 1, 10, 62:
        chosen = scores[:, selection.indices[:size]]
        left = scores - chosen @ np.linalg.lstsq(chosen, scores)[0]
        assert_close(selection.explained[size - 1], 1 - np.mean(left**2), 1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_permeability_duplicates_are_never_picked_twice(method):
    prints = dataset("modeldata", "permeability_qsar").drop(columns="permeability")
    selection = fastpva.select(prints, 20, method=method)
    assert not prints[selection.names].T.duplicated().any()
    assert selection.left_out == prints.columns[prints.nunique() == 1].tolist()
    # Most latent pairs of these rare motifs are thin, and so are shrunk.
    assert (0.55 if method in ("latent", "polychoric") else 0.6) < selection.explained[-1] < 1


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        (method, size)
        for method in ("latent", "pearson", "spearman", "polychoric")
        for size in (3, 10, 20)
    ]
    + [("latent", "one event"), ("polychoric", "one event")],
)
def test_a_nearly_empty_column_of_noise_is_not_picked(bfi, method, kind):
    items, rng = bfi.iloc[:, :25], np.random.default_rng(0)
    for _ in range(8):
        order = rng.permutation(len(items))
        junk = order == 0 if kind == "one event" else np.where(order < kind, order, np.nan)
        with pytest.warns(fastpva.FastPVAWarning, match="shrunk toward 0 .most often with 'junk'"):
            assert "junk" not in fastpva.select(items.assign(junk=junk), 5, method=method).names


def test_two_forms_that_few_people_share_are_not_credited_with_each_other(bfi):
    first, second = bfi.iloc[:1403, :25], bfi.iloc[1397:, :25].sample(frac=1, random_state=0)
    forms = first.join(second.set_axis(range(1397, 2800)).add_suffix("'"), how="outer")
    result = fastpva.correlation(forms)
    before = result.matrix.copy()
    selection = fastpva.select(result, 3, exclude=range(25, 50))
    assert selection.residual_variance[25:].mean() > 0.98
    np.testing.assert_array_equal(result.matrix, before)
    assert_close(
        fastpva.select(forms, 3, method="latent", exclude=range(25, 50)).explained,
        selection.explained,
        0,
    )
