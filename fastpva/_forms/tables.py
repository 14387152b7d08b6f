"""The figures of a short form, as the tables that users see."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._errors import counted
from .._tabular import Tabular, View
from .figures import MEASURES

FORMATS = {"items": "d", **dict.fromkeys([*MEASURES, "between_error"], ".3f")}


@dataclass(frozen=True, eq=False, repr=False)
class Figures(Tabular):
    """How good one form is. An array has a value for each scale, which is NaN if it is undefined.

    Attributes
    ----------
    scales : list
        The names of the scales, in the key's order.
    length : ndarray
        The number of items.
    correlation : ndarray
        Of the form's score with the full scale's.
    corrected : ndarray
        The same without the error that the two share through their common items (Levy, 1967).
    with_dropped : ndarray
        The correlation of the form's score with that of the items which it drops.
    alpha : ndarray
        Cronbach's alpha, from pairwise covariances.
    omega : ndarray
        McDonald's omega total, from one factor of the pairwise correlations.
    between : ndarray
        [scale, scale]: the correlations between the form's scores.
    between_error : ndarray
        How far a scale's correlations with the others are from the full form's, on average.
    """

    scales: list[Hashable]
    length: np.ndarray
    correlation: np.ndarray
    corrected: np.ndarray
    with_dropped: np.ndarray
    alpha: np.ndarray
    omega: np.ndarray
    between: np.ndarray
    between_error: np.ndarray

    def _view(self) -> View:
        figures = {name: getattr(self, name) for name in (*MEASURES, "between_error")}
        columns = {"scale": self.scales, "items": self.length, **figures}
        return View(f"A form of {counted(len(self.scales), 'scale')}", columns, FORMATS)


@dataclass(frozen=True, eq=False, repr=False)
class Lengths(Tabular):
    """What each length would give, held out. Every field has an entry for each scale and length.

    Attributes
    ----------
    scale : list
        The name of the scale.
    length : ndarray
        The number of items.
    correlation, corrected, with_dropped, alpha, omega : ndarray
        As in `Figures`.
    """

    scale: list[Hashable]
    length: np.ndarray
    correlation: np.ndarray
    corrected: np.ndarray
    with_dropped: np.ndarray
    alpha: np.ndarray
    omega: np.ndarray

    def _view(self) -> View:
        figures = {name: getattr(self, name) for name in MEASURES}
        columns = {"scale": self.scale, "items": self.length, **figures}
        return View("What each length would give, on held-out rows", columns, FORMATS)
