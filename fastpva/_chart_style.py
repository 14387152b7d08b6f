"""The colours and the labels that the plots and the report's figures share."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .toolkit import printable

# Blue and orange stay apart under the common kinds of colour blindness.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#999999"
# What an axis of the default size has room for.
_LONGEST_LABEL = 24


def label_ticks(
    axis: Any, places: range | np.ndarray, names: Sequence[Hashable], **style: Any
) -> None:
    """Names as plain text. A long one loses its middle, as items often differ only at the end."""
    half = _LONGEST_LABEL // 2
    labels = [
        text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
        for text in map(printable, names)
    ]
    axis.set_ticks(places, labels, parse_math=False, usetex=False, fontsize="small", **style)


def legend_below(ax: Any, columns: int = 2) -> None:
    """Under the axis's label, where it can cover nothing that is drawn."""
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4}
    for text in ax.legend(frameon=False, ncols=columns, **place).get_texts():
        text.set_parse_math(False)
