"""The plots of a short form."""

from typing import Any

import numpy as np

from .. import Lengths, ShortForm
from .._chart_style import BLUE, GREY, ORANGE, label_ticks

_PANELS = {"correlation": "correlation with the full scale", "alpha": "alpha"}


def _legend(canvas: Any, ax: Any) -> None:
    canvas.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )


def draw_scales(form: ShortForm, canvas: Any) -> None:
    """Each scale's held-out figures, beside those of the usual rule and of the full form."""
    places = np.arange(len(form.full.scales))
    axes = canvas.subplots(1, 2, sharey=True)
    for ax, (measure, name) in zip(axes, _PANELS.items(), strict=True):
        ax.plot(getattr(form.held_out, measure), places, "o", color=BLUE, label="short form")
        usual = getattr(form.item_total, measure)
        ax.plot(usual, places, "D", color=ORANGE, fillstyle="none", label="item-total rule")
        ax.set_xlabel(name.replace(" the ", "\nthe "))
        ax.locator_params("x", nbins=4)
        ax.grid(alpha=0.25)
    axes[1].plot(form.full.alpha, places, "s", color=GREY, label="full form", zorder=1.9)
    label_ticks(axes[0].yaxis, places, form.full.scales)
    axes[0].set_ylim(places.size - 0.5, -0.5)
    _legend(canvas, axes[1])


def shared_lengths(form: ShortForm) -> np.ndarray:
    """Those that every scale has figures for."""
    lengths, counts = np.unique(form.lengths.length, return_counts=True)
    return lengths[counts == len(form.full.scales)]


def draw_lengths(form: ShortForm, canvas: Any) -> None:
    sizes = shared_lengths(form)
    axes = canvas.subplots(1, 2)

    def means(lengths: Lengths, measure: str) -> list[float]:
        return [getattr(lengths, measure)[lengths.length == size].mean() for size in sizes]

    for ax, (measure, name) in zip(axes, _PANELS.items(), strict=True):
        ax.plot(sizes, means(form.lengths, measure), "o-", color=BLUE, ms=4, label="short form")
        usual = means(form.item_total_lengths, measure)
        ax.plot(sizes, usual, "D--", color=ORANGE, ms=4, fillstyle="none", label="item-total rule")
        ax.set(xlabel="items in a scale", ylabel=name)
        ax.locator_params("x", integer=True, nbins=6)
        ax.grid(alpha=0.25)
    _legend(canvas, axes[1])
