"""Ridge regressions of many targets on one design, and on each leading part of it.

With M G M' = I for lower triangular M and the design's penalised Gram matrix G, the fit on k + 1
functions is the fit on k plus (M[k] . cross) times the function M[k] . x. So one sweep serves all
the sizes that have the same penalty. Arrays are padded to WIDTH.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiling.jit import allocating, helper, inlined, kernel
from ..compiling.lanes import WIDTH, if_less, load, splat, store, total
from ..compiling.rooms import empty

# Rounding in a Gram matrix, relative to its diagonal.
_PRECISION = 256 * 2.0**-52
_PIVOTS = 32
# Rows gathered at a time, so that they stay in cache.
_GATHERED = 128


class DesignMatrix(NamedTuple):
    """The functions of the picks in the training rows. The first is the constant."""

    rows: np.ndarray  # [row, function]
    weights: np.ndarray  # [row], adding up to 1 less the trust in the model for gaps
    gram: np.ndarray  # without a penalty
    trusted: np.ndarray  # the part of it that comes from that model, and not from `rows`
    ridges: np.ndarray  # [penalty, function]: what is added to its diagonal
    whiteners: np.ndarray  # M, for each penalty
    # Added to the Gram matrix of a target with gaps, in proportion to the weight that it lacks.
    priors: np.ndarray
    ends: np.ndarray  # [size]: how many functions it uses
    # The sizes that have penalty k are by_penalty[firsts[k]:firsts[k + 1]], in rising order.
    by_penalty: np.ndarray
    firsts: np.ndarray


class HeldOutRows(NamedTuple):
    """The same functions in rows that are to be predicted, with 0 in a gap."""

    functions: np.ndarray  # [function, row]
    whitened: np.ndarray  # M @ functions, for each penalty
    weights: np.ndarray  # [row]
    starts: np.ndarray  # [group + 1]: the rows of a group are together, from a multiple of WIDTH
    gap_rows: np.ndarray  # [gap], in the order of their functions
    gap_functions: np.ndarray  # [gap]
    fills: np.ndarray  # [size, gap]: its expected value, given the functions of that size


class ExpectedRows(NamedTuple):
    """Sets of rows that are known only by their expected sums of products."""

    grams: np.ndarray  # G: [set, function, function]
    crosses: np.ndarray  # c: [set, target, function]


@helper
def _whiten(gram: np.ndarray, count: int, work: np.ndarray, out: np.ndarray) -> None:
    """out = M, by elimination. A function that the earlier ones determine gets a row of zeros."""
    width = -(-count // WIDTH) * WIDTH
    for k in range(count):
        for c in range(width):
            work[k, c], out[k, c] = gram[k, c], c == k
    # Each row is brought past several pivots while it is in cache.
    for first in range(0, count, _PIVOTS):
        stop = min(first + _PIVOTS, count)
        for i in range(first, count):
            for k in range(first, min(i, stop)):
                scale = out[k, k]
                factor = work[k, i] * scale
                for c in range(0, k + 1, WIDTH):
                    store(out, (i, c), load(out, (i, c)) - factor * load(out, (k, c)))
                for c in range(i - i % WIDTH, width, WIDTH):
                    store(work, (i, c), load(work, (i, c)) - factor * scale * load(work, (k, c)))
            if i < stop:
                noise = 0.0
                for c in range(i + 1):
                    noise += _PRECISION * out[i, c] * out[i, c] * gram[c, c]
                scale = 1 / math.sqrt(work[i, i]) if work[i, i] > noise else 0.0
                for c in range(i + 1):
                    out[i, c] *= scale


@kernel
def whiten(gram: np.ndarray, out: np.ndarray) -> None:
    _whiten(gram, len(gram), np.empty_like(out), out)


@inlined
def _add_mixture(
    amounts: np.ndarray, terms: tuple[int, int], vectors: np.ndarray, places: tuple[int, int],
    out: np.ndarray,
) -> None:  # fmt: skip
    """out[places] += amounts[terms] @ vectors[terms, places], in whole panels. Both are spans."""
    start, stop = terms
    for a in range(places[0] - places[0] % WIDTH, places[1], WIDTH):
        s0 = load(out, a)
        s1 = splat(0.0)
        s2 = splat(0.0)
        s3 = splat(0.0)
        for group in range((stop - start) // 4):
            c = np.uint64(start + 4 * group)
            s0 += amounts[c] * load(vectors, (c, a))
            s1 += amounts[c + np.uint64(1)] * load(vectors, (c + np.uint64(1), a))
            s2 += amounts[c + np.uint64(2)] * load(vectors, (c + np.uint64(2), a))
            s3 += amounts[c + np.uint64(3)] * load(vectors, (c + np.uint64(3), a))
        for rest in range(stop - (stop - start) % 4, stop):
            s0 += amounts[rest] * load(vectors, (rest, a))
        store(out, a, (s0 + s1) + (s2 + s3))


@allocating
def _gram_where_observed(design: DesignMatrix, target: np.ndarray, out: np.ndarray) -> float:
    """The upper triangle, from the gaps or from the other rows, whichever weigh less.

    Returns the weight of the gaps.
    """
    rows = design.rows
    weights = design.weights
    count = out.shape[0]
    lacking = 0.0
    for a in range(weights.size):
        lacking += weights[a] if np.isnan(target[a]) else 0.0
    from_gaps = lacking < 0.5 * weights.sum()
    for k in range(count):
        for c in range(out.shape[1]):
            out[k, c] = design.gram[k, c] if from_gaps else design.trusted[k, c]
    chosen = empty((_GATHERED, out.shape[1]))
    amounts = empty((count, _GATHERED))
    held = 0
    for a in range(weights.size):
        if np.isnan(target[a]) == from_gaps:
            for c in range(out.shape[1]):
                chosen[held, c] = rows[a, c]
            for k in range(count):
                amounts[k, held] = (-weights[a] if from_gaps else weights[a]) * rows[a, k]
            held += 1
        if held == _GATHERED or a == weights.size - 1:
            for k in range(count):
                _add_mixture(amounts[k], (0, held), chosen, (k, out.shape[1]), out[k])
            held = 0
    return lacking


@inlined
def _squared_error(
    predicted: np.ndarray, target: np.ndarray, weights: np.ndarray, start: int, stop: int,
    low: float, high: float,
) -> float:  # fmt: skip
    sums = splat(0.0)
    for a in range(start, stop, WIDTH):
        x = load(predicted, a)
        error = if_less(x, low, low, if_less(high, x, high, x)) - load(target, a)
        sums += if_less(load(target, a), np.inf, load(weights, a) * error * error, 0.0)
    return total(sums)


@helper
def _expected_change(
    slopes: np.ndarray, end: int, gram: np.ndarray, cross: np.ndarray, work: np.ndarray
) -> float:  # fmt: skip
    """b'G b - 2 b'c, for the slopes b, which are 0 from `end` on."""
    for c in range(0, end, WIDTH):
        store(work, c, -2.0 * load(cross, c))
    _add_mixture(slopes, (0, end), gram, (0, end), work)
    change = splat(0.0)
    for c in range(0, end, WIDTH):
        change += load(slopes, c) * load(work, c)
    return total(change)


@helper
def _sweep(
    whitener: np.ndarray, cross: np.ndarray, ends: np.ndarray, sizes: np.ndarray,
    ridges: np.ndarray, is_shared: bool, whitened: np.ndarray, new: HeldOutRows, target: np.ndarray,
    bounds: np.ndarray, work: np.ndarray, slopes: np.ndarray, fitted: np.ndarray,
    errors: np.ndarray, grams: np.ndarray, crosses: np.ndarray, j: int, changes: np.ndarray,
) -> None:  # fmt: skip
    """One target, for the `sizes` that have one penalty. `whitened` holds only if `is_shared`."""
    functions, _, weights, starts, gap_rows, gap_functions, fills = new
    amounts = work[0]
    running = work[1]
    predicted = work[2]
    every_row = (0, weights.size)
    running[:] = 0.0
    slopes[:] = 0.0
    explained = 0.0
    done = 0
    for size in sizes:
        end = ends[size]
        for k in range(done, end):
            overlap = splat(0.0)
            for c in range(0, k + 1, WIDTH):
                overlap += load(whitener, (k, c)) * load(cross, c)
            amounts[k] = total(overlap)
            explained += amounts[k] ** 2
        _add_mixture(amounts, (done, end), whitener, (0, end), slopes)
        # The amounts count the penalty as if it were an error.
        penalty = splat(0.0)
        for c in range(0, end, WIDTH):
            penalty += load(ridges, c) * load(slopes, c) * load(slopes, c)
        fitted[size] = explained + total(penalty)
        if is_shared:
            _add_mixture(amounts, (done, end), whitened, every_row, running)
        else:
            running[:] = 0.0
            _add_mixture(slopes, (0, end), functions, every_row, running)
        done = end
        # So far, a gap in a new row has counted as 0.
        for a in range(0, weights.size, WIDTH):
            store(predicted, a, load(running, a))
        for gap in range(gap_rows.size):
            if gap_functions[gap] >= end:
                break
            predicted[gap_rows[gap]] += slopes[gap_functions[gap]] * fills[size, gap]
        for group in range(starts.size - 1):
            errors[size, group] = _squared_error(
                predicted, target, weights, starts[group], starts[group + 1], bounds[0], bounds[1]
            )
        for k in range(len(grams)):
            changes[size, k] = _expected_change(slopes, end, grams[k], crosses[k, j], predicted)


@kernel
def regress(
    design: DesignMatrix, targets: np.ndarray, has_gaps: np.ndarray, cross: np.ndarray,
    bounds: np.ndarray, new: HeldOutRows, new_targets: np.ndarray, expected: ExpectedRows,
    coefficients: np.ndarray, fitted: np.ndarray, errors: np.ndarray, changes: np.ndarray,
) -> None:  # fmt: skip
    """Fit each target on the rows that have it, and score its bounded predictions of new rows.

    `cross` is [target, function], and `coefficients` gets those of the largest size. `fitted` is
    [target, size] and `errors` [target, size, group]: sums of squares. `changes` is [target, size,
    set]: what the slopes add to the target's own squares in the `expected` rows, to give its error.
    """
    gram = np.zeros_like(design.gram)
    penalised = np.zeros_like(design.gram)
    scratch = np.empty_like(design.gram)
    own_whitener = np.empty_like(design.gram)
    work = empty((3, max(new.weights.size, cross.shape[1])))
    spare_slopes = empty(cross.shape[1])
    for j in range(targets.shape[0]):
        lacking = _gram_where_observed(design, targets[j], gram) if has_gaps[j] else 0.0
        for choice in range(len(design.ridges)):
            sizes = design.by_penalty[design.firsts[choice] : design.firsts[choice + 1]]
            whitener = design.whiteners[choice]
            count = design.ends[sizes[-1]]
            if has_gaps[j]:
                for k in range(count):
                    for c in range(count):
                        penalised[k, c] = gram[k, c] + lacking * design.priors[choice, k, c]
                    penalised[k, k] += design.ridges[choice, k]
                _whiten(penalised, count, scratch, own_whitener)
                whitener = own_whitener
            is_last = sizes[-1] == design.ends.size - 1
            _sweep(
                whitener, cross[j], design.ends, sizes, design.ridges[choice], not has_gaps[j],
                new.whitened[choice], new, new_targets[j], bounds[j], work,
                coefficients[j] if is_last else spare_slopes, fitted[j], errors[j],
                expected.grams, expected.crosses, j, changes[j],
            )  # fmt: skip


@kernel
def fill_gaps(precision: np.ndarray, count: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` each gap's regression on the rest of its row's first `count` functions."""
    places = empty(count, np.int64)
    system = empty((count, count + 1))
    for a in range(rows.shape[0]):
        gaps = 0
        for c in range(count):
            places[gaps] = c
            gaps += np.isnan(rows[a, c])
        for g in range(gaps):
            pull = 0.0
            for c in range(count):
                pull -= 0.0 if np.isnan(rows[a, c]) else precision[places[g], c] * rows[a, c]
            system[g, gaps] = pull
            for h in range(g, gaps):
                system[g, h] = precision[places[g], places[h]]
        for g in range(gaps):
            for h in range(g + 1, gaps):
                factor = system[g, h] / system[g, g]
                for c in range(h, gaps + 1):
                    system[h, c] -= factor * system[g, c]
        for g in range(gaps - 1, -1, -1):
            rest = system[g, gaps]
            for h in range(g + 1, gaps):
                rest -= system[g, h] * out[a, places[h]]
            out[a, places[g]] = rest / system[g, g]
