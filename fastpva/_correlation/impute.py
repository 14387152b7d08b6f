"""Fills gaps once, by chained predictive mean matching on normal scores."""

from dataclasses import replace

import numpy as np

from .._data.columns import ColumnSet
from .._errors import counted
from .._kernels.compiling.jit import read_only
from .._kernels.scores.levels import average_ranks
from .._options import Estimating
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, spans
from .._runtime.progress import reporter
from .._scoring.coding import code_columns
from .._tolerances import DONOR_TIE

# Five sweeps and five donors are the defaults of R's mice.
_SWEEPS = _DONORS = 5
# Few predictors per observed row keep each regression sound however near p is to n.
_MOST_PREDICTORS = 25
_ROWS_PER_PREDICTOR = 10
# In rows' worth of variance. It makes duplicated predictors harmless.
_RIDGE = 1.0


def _choose_predictors(
    scores: np.ndarray, gaps: np.ndarray, targets: np.ndarray
) -> list[np.ndarray]:
    """The columns with the largest products: strongly related, and observed on many of its rows."""
    chosen = []
    for start, stop in spans(targets.size, 256):
        part = targets[start:stop]
        for j, strength in zip(part, np.abs(scores[part] @ scores.T), strict=True):
            strength[j] = -1
            count = max(int((~gaps[j]).sum()) // _ROWS_PER_PREDICTOR, 1)
            count = min(count, _MOST_PREDICTORS, len(scores) - 1)
            chosen.append(np.sort(np.argpartition(-strength, count)[:count]))
    return chosen


def _find_donors(
    target: np.ndarray,
    predictors: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each gap, an observed row whose fitted value is near a draw of the gap's own."""
    design = np.vstack([np.ones(target.size), predictors])
    observed = np.flatnonzero(~gaps)
    known = design[:, observed]
    y = target[observed]
    weight = weights[observed]
    cross = (known * weight) @ known.T + _RIDGE * np.eye(len(design))
    coefficients = np.linalg.solve(cross, known @ (weight * y))
    fitted = coefficients @ known
    variance = weight @ (y - fitted) ** 2 / rng.chisquare(max(observed.size - len(design), 1))
    error = np.linalg.solve(np.linalg.cholesky(cross).T, rng.standard_normal(len(design)))
    wanted = (coefficients + np.sqrt(variance) * error) @ design[:, gaps]
    order = np.argsort(fitted, kind="stable")
    fitted = fitted[order]
    window = np.searchsorted(fitted, wanted)[:, None] + np.arange(-_DONORS, _DONORS)
    inside = (window >= 0) & (window < fitted.size)
    distance = np.where(inside, np.abs(fitted.take(window, mode="clip") - wanted[:, None]), np.inf)
    nearest = np.take_along_axis(window, np.argsort(distance, axis=1, kind="stable"), axis=1)
    match = fitted[
        nearest[np.arange(wanted.size), rng.integers(min(_DONORS, y.size), size=wanted.size)]
    ]
    # Discrete predictors tie many rows, and each of those must be as likely a donor.
    tied = (
        np.searchsorted(fitted, match - DONOR_TIE),
        np.searchsorted(fitted, match + DONOR_TIE, "right"),
    )
    return observed[order[rng.integers(*tied)]]


def impute(columns: ColumnSet, seed: int, runner: Runner) -> ColumnSet:
    """Every gap takes an observed value of its column. Constant columns are left as they are."""
    varying = columns.varying()
    if varying.complete:
        return columns
    require_memory(29 * columns.source.size, "imputation")
    rng = np.random.default_rng(seed)
    coded = code_columns(varying, runner)
    weights = columns.weights.values
    scores = np.empty(coded.codes.shape)
    average_ranks(coded.codes, coded.levels, weights, True, scores)
    gaps = coded.codes == 0
    weights = weights / weights.mean()
    scores -= np.nanmean(scores, axis=1, keepdims=True)
    scores /= np.nanstd(scores, axis=1, keepdims=True)
    scores[gaps] = 0
    targets = np.flatnonzero(gaps.any(axis=1))
    predictors = _choose_predictors(scores * np.sqrt(weights), gaps, targets)
    for j in targets:
        scores[j, gaps[j]] = rng.choice(scores[j, ~gaps[j]], gaps[j].sum())
    filled = np.array(columns.source, dtype=float, order="F")
    with reporter(runner.progress, "imputation", _SWEEPS * targets.size) as report:
        for step in range(_SWEEPS * targets.size):
            j = targets[step % targets.size]
            chosen = predictors[step % targets.size]
            donors = _find_donors(scores[j], scores[chosen], gaps[j], weights, rng)
            for column in scores[j], filled[:, varying.positions[j]]:
                column[gaps[j]] = column[donors]
            report(step + 1)
    note = f"Imputed {counted(int(gaps.sum()), 'value')} in {counted(targets.size, 'column')}."
    return replace(
        columns,
        source=read_only(filled),
        has_gaps=columns.has_gaps & columns.is_constant,
        notes=(*columns.notes, note),
    )


def fill_gaps(columns: ColumnSet, options: Estimating, runner: Runner) -> ColumnSet:
    return (
        impute(columns.as_one_array(), options["seed"], runner)
        if options["missing"] == "impute"
        else columns
    )
