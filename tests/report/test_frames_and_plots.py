"""Results as data frames, pickles, notebook tables and plots."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastpva
from fastpva import plots

from ..helpers import assert_close, factor_data

# Markup for a page, and mathematics that matplotlib cannot parse.
NAMES = [f"<b>$^${k}" for k in range(6)]
DATA = pd.DataFrame(factor_data(np.random.default_rng(0), 50, 6), columns=NAMES)
RESULTS = {
    "selection": lambda: fastpva.select(DATA, 2),
    "correlation": lambda: fastpva.correlation(DATA),
    "coverage": lambda: fastpva.select(DATA, 2).coverage(),
    "substitutes": lambda: fastpva.select(DATA, 2).substitutes(),
    "stability": lambda: fastpva.stability(DATA, 2, samples=5),
    "comparison": lambda: fastpva.compare_methods(DATA, 2),
    "held out": lambda: fastpva.cross_validate(DATA, 2),
}


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(axis):
    axis.figure.savefig(io.BytesIO(), format="png")
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize("kind", RESULTS)
def test_results_pickle_convert_and_display(kind):
    result = RESULTS[kind]()
    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
    page = copy._repr_html_()
    assert page.count("<tr>") == len(result.to_frame()) + 1
    assert "<b>" not in page and "$^$" not in page
    assert ("&lt;b&gt;" in page) == (kind != "held out")


def test_a_pickled_selection_still_answers_questions():
    selection = RESULTS["selection"]()
    assert_close(pickle.loads(pickle.dumps(selection)).pca_bound(), selection.pca_bound(), 1e-12)


def test_explained_draws_the_four_shares(ax):
    selection, held_out = RESULTS["selection"](), RESULTS["held out"]()
    assert plots.explained(selection, held_out, ax=ax) is ax
    expected = [selection.pca_bound(), selection.explained, held_out.held_out]
    expected.append(held_out.dropped_held_out)
    assert_close([line.get_ydata() for line in ax.lines], expected, 1e-12)
    assert labels(ax.child_axes[0].xaxis) == selection.names


def test_coverage_labels_each_cell_rightly(ax):
    selection = RESULTS["selection"]()
    found = selection.coverage()
    assert plots.coverage(selection, ax=ax) is ax
    order = [found.names.index(name) for name in labels(ax.xaxis)]
    assert_close(ax.images[0].get_array(), found.contribution[:, order], 0)
    assert labels(ax.yaxis) == selection.names


def test_stability_labels_each_bar_rightly(ax):
    result = RESULTS["stability"]()
    assert plots.stability(result, ax=ax) is ax
    names = labels(ax.yaxis)
    drawn = {names[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}
    assert drawn == {n: f for n, f in zip(NAMES, result.frequency, strict=True) if f}


def test_thousands_of_variables_get_few_labels():
    data = factor_data(np.random.default_rng(0), 60, 2000)
    selection = fastpva.select(data, 40, method="pearson")
    for draw, result in (
        (plots.explained, selection),
        (plots.coverage, selection),
        (plots.stability, fastpva.stability(data, 20, samples=4, method="pearson")),
    ):
        ax = draw(result, ax=Figure().subplots())
        assert len(labels(ax.xaxis)) <= 30 and 1 < len(labels(ax.yaxis)) <= 30


def test_plots_name_the_result_they_need():
    with pytest.raises(TypeError, match="must be a Stability, not Selection"):
        plots.stability(RESULTS["selection"]())
