"""What the eigenvalues would be if the null hypothesis held."""

from dataclasses import dataclass

import numpy as np

from .._scoring.neighbours import blocks_note
from .._tabular import Tabular, View


@dataclass(frozen=True, eq=False, repr=False)
class NullBand(Tabular):
    """The range of each ordered eigenvalue under the null, from `Components.null_band`.

    Attributes
    ----------
    eigenvalues : ndarray
        The observed eigenvalues.
    lower : ndarray
        The lower edge of the band, for each eigenvalue on its own.
    median : ndarray
        The median of the draws.
    upper : ndarray
        The upper edge of the band.
    level : float
        The share of the draws that lie between the edges.
    p_value : float
        The test of the extreme eigenvalue. With both ends, it is twice the smaller of the two.
    kind : str
        How the draws came from the rows: by "permutation" or by "sign changes".
    draws : ndarray, draws by components
        The eigenvalues of each sample under the null.
    block_rows : int or None
        If blocks of neighbouring rows were kept together, about how many rows each has.
    """

    eigenvalues: np.ndarray
    lower: np.ndarray
    median: np.ndarray
    upper: np.ndarray
    level: float
    p_value: float
    kind: str
    draws: np.ndarray
    block_rows: int | None

    def _view(self) -> View:
        numbers = {"eigenvalue": self.eigenvalues, "lower": self.lower, "upper": self.upper}
        return View(
            f"Pointwise {100 * self.level:g}% null band by {self.kind}, {len(self.draws):,} draws",
            {"component": range(len(self.eigenvalues)), **numbers},
            {"component": "d", **dict.fromkeys(numbers, ".4f")},
            [
                f"p = {self.p_value:.3g} for the extreme eigenvalue; the others are descriptive.",
                *blocks_note(self.block_rows, "drawn"),
            ],
            most_rows=20,
        )
