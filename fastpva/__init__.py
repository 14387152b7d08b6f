"""Principal variables analysis: pick the few variables that best stand for all of them."""

from ._correlation.estimate import correlation
from ._correlation.primitives import bvn_cdf, polychoric_from_table, rank
from ._correlation.repair import Repair, repair
from ._correlation.result import Correlation, FlaggedPair
from ._errors import FastPVAWarning, TooLargeError
from ._selection.api import select, select_matrix
from ._selection.result import Selection
from ._selection.scoring import explained, relative_efficiency

__version__ = "0.1.0"

__all__ = [
    "Correlation",
    "FastPVAWarning",
    "FlaggedPair",
    "Repair",
    "Selection",
    "TooLargeError",
    "bvn_cdf",
    "correlation",
    "explained",
    "polychoric_from_table",
    "rank",
    "relative_efficiency",
    "repair",
    "select",
    "select_matrix",
]
