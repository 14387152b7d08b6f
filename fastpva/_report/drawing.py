"""Plots as SVG inside the page, where names stay text that can be searched and copied."""

import io
import os
import threading
import warnings
from collections.abc import Callable
from typing import Any

from ..toolkit import require
from .page import Html, figure

# Inches. Narrow enough that the lettering can be read when the plot is shrunk to a phone.
_WIDTH = 5.4
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# Matplotlib's settings are the process's, so one drawing at a time borrows them. A fork waits for
# that drawing, or the child would keep its settings and its lock.
_SETTINGS_LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_SETTINGS_LOCK.acquire,
        after_in_parent=_SETTINGS_LOCK.release,
        after_in_child=_SETTINGS_LOCK.release,
    )


def plot(draw: Callable[[Any], object], caption: str, height: float = 4.2) -> Html:
    """`draw` is given a Matplotlib figure."""
    # A salt makes the drawing's ids the same in every run, and apart from other drawings'.
    settings = {"svg.fonttype": "none", "svg.hashsalt": caption}
    out = io.StringIO()
    # The user's own style could ask for LaTeX, or for white lettering.
    with _SETTINGS_LOCK, require("matplotlib.style", "plot").context(["default", settings]):
        canvas = require("matplotlib.figure", "plot").Figure((_WIDTH, height), layout="constrained")
        draw(canvas)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser has more fonts
            canvas.savefig(out, format="svg", metadata=_NO_METADATA)
    text = out.getvalue()
    return figure(Html(text[text.index("<svg") :]), caption)
