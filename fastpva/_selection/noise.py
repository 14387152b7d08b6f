"""The error with which a method takes its picks to be read."""

from .._linalg.readings import EXACT, Readings
from .._scoring.scores import Scores
from .methods import SELECTION_METHODS
from .request import Request
from .source import Source

# As a penalty on the slopes, the default's noise is worth this many rows of a typical column. It
# fades as the rows grow, and does not depend on q, so the picks stay nested.
_ROWS_OF_NOISE = 30


def readings_for(source: Source, request: Request) -> Readings:
    if not isinstance(source.data, Scores) or source.method is None:
        return EXACT
    variances = source.variances[: source.width]
    typical = float(variances.sum() / max((variances > 0).sum(), 1))
    stated = (request.options["noise"] or 0) ** 2 * typical
    if not SELECTION_METHODS[source.method].allows_for_chance:
        return Readings(stated)
    rows = source.data.columns.weights.effective_rows
    # Beyond half the free rows, an exact fit owes more to the rows than to the picks.
    spare = (round(rows) - source.data.fitted_terms) // 2
    return Readings(stated, _ROWS_OF_NOISE * typical / rows, max(spare, 1))
