"""The tables that a `Selection` gives on request."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._errors import listed
from .._tabular import Tabular, View


@dataclass(frozen=True, eq=False, repr=False)
class Substitutes(Tabular):
    """One row per exchange, best first within each pick.

    Attributes
    ----------
    picks : list
        The pick that would go.
    names : list
        The variable that would take its place.
    indices : ndarray
        That variable's position.
    loss : ndarray
        The share that the exchange would cost. It is negative if the exchange gains.
    share_of : str
        What that is a share of.
    """

    picks: list[Hashable]
    names: list[Hashable]
    indices: np.ndarray
    loss: np.ndarray
    share_of: str
    _labels: Mapping[Hashable, str] = field(default_factory=dict)
    _has_floor: bool = False
    _irreplaceable: Sequence[Hashable] = ()

    def _view(self) -> View:
        columns = {"pick": self.picks, "substitute": self.names, "share_lost": self.loss}
        notes = [f"Shares are in sample, and of {self.share_of}."]
        if self._irreplaceable:
            notes.append(f"Nothing that is allowed can replace {listed(self._irreplaceable)}.")
        if self._has_floor:
            notes.append(
                "An exchange can take a column under its floor. To keep the floors, select again "
                "with the pick excluded and the others included."
            )
        view = View("The best substitutes for each pick", columns, {"share_lost": ".2%"}, notes)
        return view.with_labels("substitute", self._labels)


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Tabular):
    """One entry per dropped variable, in column order. It prints the worst explained first.

    Attributes
    ----------
    names : list
        The dropped variables.
    indices : ndarray
        Their positions.
    explained : ndarray
        The share of each that the picks explain.
    picks : list
        The names of the picks.
    contribution : ndarray
        [pick, dropped variable]: the share of it that only that pick explains.
    mainly_by : list
        For each, up to three picks with the largest contributions.
    share_of : str
        The scale of the shares.
    """

    names: list[Hashable]
    indices: np.ndarray
    explained: np.ndarray
    picks: list[Hashable]
    contribution: np.ndarray
    mainly_by: list[list[Hashable]]
    share_of: str
    _labels: Mapping[Hashable, str] = field(default_factory=dict)

    def _view(self) -> View:
        order = np.argsort(self.explained, kind="stable")
        columns = {
            "variable": [self.names[k] for k in order],
            "explained": self.explained[order],
            "mainly_by": [", ".join(map(str, self.mainly_by[k])) for k in order],
        }
        title = "How well each dropped variable is explained, in sample"
        notes = [f"Each is a share of its part in {self.share_of}."]
        view = View(title, columns, {"explained": ".1%"}, notes, 40)
        return view.with_labels("variable", self._labels)
