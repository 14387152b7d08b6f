"""Public data sets, each hard in its own way."""

import numpy as np
import pytest

import fastpva

from . import naive
from .helpers import METHODS, assert_close, dataset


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
    assert 0.6 < selection.explained[-1] < 1
