"""The error with which a method takes its picks to be read."""

from .._linalg.readings import EXACT, Readings
from .._runtime.parallel import Runner
from .._scoring.scores import Scores
from .methods import SELECTION_METHODS
from .request import Request
from .source import Source

# As a penalty on the slopes, the default's noise is worth this many rows of a typical column. It
# fades as the rows grow, and does not depend on q, so the picks stay nested.
_ROWS_OF_NOISE = 30


def _spare_rows(scores: Scores, varying: int, runner: Runner) -> int:
    """Beyond half the free rows, an exact fit owes more to the rows than to the picks."""
    rows = round(scores.columns.weights.effective_rows)
    # Copies of a row add no room. But a few columns simply have few patterns to show.
    if varying > 2 * (distinct := scores.distinct_rows(runner)):
        rows = min(rows, distinct)
    return max((rows - scores.fitted_terms) // 2, 1)


def _typical_variance(source: Source) -> tuple[float, int]:
    """The mean over the columns that vary, and their number."""
    variances = source.variances[: source.width]
    varying = int((variances > 0).sum())
    return float(variances.sum() / max(varying, 1)), varying


def stated_noise(source: Source, request: Request) -> float:
    """The variance, on the source's scale, of the error that future readings will have."""
    return (request.options["noise"] or 0) ** 2 * _typical_variance(source)[0]


def readings_for(source: Source, request: Request, runner: Runner) -> Readings:
    if not isinstance(source.data, Scores) or source.method is None:
        return EXACT
    stated = stated_noise(source, request)
    if not SELECTION_METHODS[source.method].allows_for_chance:
        return Readings(stated)
    typical, varying = _typical_variance(source)
    chance = _ROWS_OF_NOISE * typical / source.data.columns.weights.effective_rows
    return Readings(stated, chance, _spare_rows(source.data, varying, runner))
