"""The paper's five figures, drawn from the outcomes of its studies."""

from collections.abc import Sequence
from typing import Any

from .._optional import require
from .outcomes import Study

_FAMILY_TITLES = {"gaussian": "Gaussian", "t": "t", "laplace": "Generalised Laplace"}
_KIND_TITLES = {"none": "untransformed", "continuous": "continuous", "ordinal": "ordinal"}
_MEASURES = {
    "proportion": "Ideal variables found",
    "ree": "Relative efficiency",
    "predicted": "Share predicted in new rows",
}
_THIN: dict[str, Any] = {"markersize": 3.5, "linewidth": 1.2, "elinewidth": 1.2}
# Okabe and Ito's colours, which colour-blind readers can tell apart. Polychoric is drawn thick
# because latent often covers it.
_STYLES: dict[str, dict[str, Any]] = {
    "predictive": {"color": "#E69F00", "marker": "P", "zorder": 4},
    "latent": {"color": "#000000", "marker": "o", "zorder": 3},
    "pearson": {"color": "#D55E00", "marker": "s"},
    "spearman": {"color": "#009E73", "marker": "^"},
    "copula": {"color": "#56B4E9", "marker": "v"},
    "polychoric": {"color": "#CC79A7", "marker": "D", "markersize": 6, "linewidth": 3},
}


def draw(study: Study, kind_of_study: str, rows: Sequence[tuple[str, str]]) -> Any:
    """A matplotlib figure with a column per transformation and a row per (family, measure)."""
    part = Study(outcomes := tuple(study.where(study=kind_of_study)))
    kinds = list(dict.fromkeys(outcome.transformation for outcome in outcomes))
    methods = list(dict.fromkeys(outcome.method for outcome in outcomes))
    across = "n" if kind_of_study == "sample_size" else "q"
    figure = require("matplotlib.figure", "plot").Figure(
        figsize=(3.3 * len(kinds), 2.6 * len(rows) + 0.7), layout="constrained"
    )
    grid = figure.subplots(len(rows), len(kinds), sharex=True, sharey="row", squeeze=False)
    legend = {}
    for axes_row, (family, measure) in zip(grid, rows, strict=True):
        axes_row[0].set_ylabel(_MEASURES[measure])
        for axes, kind in zip(axes_row, kinds, strict=True):
            for number, method in enumerate(methods):
                if line := part.where(family=family, transformation=kind, method=method):
                    legend[method] = axes.errorbar(
                        [getattr(outcome, across) for outcome in line],
                        [getattr(outcome, measure) for outcome in line],
                        [2 * getattr(outcome, f"{measure}_se") for outcome in line],
                        **_THIN | _STYLES.get(method, {"color": f"C{number}", "marker": "x"}),
                    )
            axes.set_title(f"{_FAMILY_TITLES[family]}, {_KIND_TITLES[kind]}", fontsize=10)
            axes.grid(alpha=0.25)
    ticks = sorted({getattr(outcome, across) for outcome in outcomes})
    for axes in grid[-1]:
        axes.set_xscale("log" if across == "n" else "linear")
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.set_xlabel("Rows, n" if across == "n" else "Variables picked, q")
    figure.legend(
        legend.values(), legend, loc="outside upper center", ncols=len(legend), frameon=False,
        title="Means with two standard errors",
    )  # fmt: skip
    return figure


def paper_figures(study: Study) -> dict[str, Any]:
    """Figures 1, 2, 3, A1 and A2, from both studies run on all three families."""
    return {
        "1": draw(study, "sample_size", [("gaussian", "proportion"), ("gaussian", "predicted")]),
        "2": draw(study, "sample_size", [("gaussian", "ree")]),
        "3": draw(study, "subset_size", [(f, m) for m in _MEASURES for f in _FAMILY_TITLES]),
        "A1": draw(study, "sample_size", [("t", measure) for measure in _MEASURES]),
        "A2": draw(study, "sample_size", [("laplace", measure) for measure in _MEASURES]),
    }
