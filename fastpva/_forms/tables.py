"""The figures of a short form, as the tables that users see."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from .._errors import check_choice, check_number, counted
from .._tabular import Tabular, View
from .figures import MEASURES

_MARGINS = [f"{name}_margin" for name in MEASURES]
FORMATS = {
    "items": "d",
    "rows": ",.0f",
    **dict.fromkeys([*MEASURES, *_MARGINS, "between_error"], ".3f"),
}
# The standard errors on either side of a figure that make its 95% interval.
_NORMAL_95 = NormalDist().inv_cdf(0.975)


def figures_view(title: str, columns: dict[str, Any], notes: Sequence[str] = ()) -> View:
    header = ["+/-" if name in _MARGINS else name.replace("_", " ") for name in columns]
    return View(title, columns, FORMATS, notes, header=header)


class _WithErrors(Tabular):
    rows: np.ndarray
    standard_errors: dict[str, np.ndarray]

    def interval(self, figure: str, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper ends for one of the figures, such as "alpha".

        It is symmetric in log(1 - figure) for alpha and omega, and in Fisher's z for the others.
        """
        check_choice("figure", figure, MEASURES)
        if not 0 < check_number("level", level) < 1:
            raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
        values = getattr(self, figure)
        margins = NormalDist().inv_cdf((1 + level) / 2) * self.standard_errors[figure]
        sides = np.array([[-1], [1]])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if figure in ("alpha", "omega"):
                ends = 1 - (1 - values) * np.exp(-sides * margins / (1 - values))
            else:
                ends = np.tanh(np.arctanh(values) + sides * margins / (1 - values**2))
        lower, upper = np.where(margins == 0, values, ends)
        return lower, upper

    def _measures(self) -> dict[str, np.ndarray]:
        """Each is followed by its margin. A form that an earlier release saved has none."""
        if np.isnan(self.rows).all():
            return {name: getattr(self, name) for name in MEASURES}
        columns = {"rows": self.rows}
        for name, margin in zip(MEASURES, _MARGINS, strict=True):
            columns[name] = getattr(self, name)
            columns[margin] = _NORMAL_95 * self.standard_errors[name]
        return columns


@dataclass(frozen=True, eq=False, repr=False)
class Figures(_WithErrors):
    """How good one form is. An array has a value for each scale, which is NaN if it is undefined.

    Attributes
    ----------
    scales : list
        The names of the scales, in the key's order.
    length : ndarray
        The number of items.
    rows : ndarray
        How many rows answered both a kept item and another of its scale, as a mean over such pairs.
    standard_errors : dict
        Those of each of the next five figures, by its name.
    correlation : ndarray
        Of the form's score with the full scale's.
    corrected : ndarray
        The same without the error that the two share through their common items (Levy, 1967).
    with_dropped : ndarray
        The correlation of the form's score with that of the items which it drops.
    alpha : ndarray
        Cronbach's alpha.
    omega : ndarray
        McDonald's omega total, from one factor of the correlations.
    between : ndarray
        [scale, scale]: the correlations between the form's scores.
    between_error : ndarray
        How far a scale's correlations with the others are from the full form's, on average.
    """

    scales: list[Hashable]
    length: np.ndarray
    rows: np.ndarray
    standard_errors: dict[str, np.ndarray]
    correlation: np.ndarray
    corrected: np.ndarray
    with_dropped: np.ndarray
    alpha: np.ndarray
    omega: np.ndarray
    between: np.ndarray
    between_error: np.ndarray

    def _view(self) -> View:
        figures = {**self._measures(), "between_error": self.between_error}
        columns = {"scale": self.scales, "items": self.length, **figures}
        return figures_view(f"A form of {counted(len(self.scales), 'scale')}", columns)


@dataclass(frozen=True, eq=False, repr=False)
class Lengths(_WithErrors):
    """What each length would give, held out. Every field has an entry for each scale and length.

    Attributes
    ----------
    scale : list
        The name of the scale.
    length : ndarray
        The number of items.
    rows, standard_errors, correlation, corrected, with_dropped, alpha, omega : ndarray
        As in `Figures`.
    """

    scale: list[Hashable]
    length: np.ndarray
    rows: np.ndarray
    standard_errors: dict[str, np.ndarray]
    correlation: np.ndarray
    corrected: np.ndarray
    with_dropped: np.ndarray
    alpha: np.ndarray
    omega: np.ndarray

    def _view(self) -> View:
        columns = {"scale": self.scale, "items": self.length, **self._measures()}
        return figures_view("What each length would give, on held-out rows", columns)
