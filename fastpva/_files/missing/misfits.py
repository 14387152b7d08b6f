"""Asks the data whether the end level of a rating scale is really its end.

A column is predicted from its five most related others, without the rows at the end level. If
those rows are then predicted to lie on the wrong side of the next level's, the level is not the
most of what the column measures. It is likely to stand for "Not sure", in whatever words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._runtime.parallel import evenly
from ..._tolerances import NO_SPREAD

BOTTOM, TOP, TOP_TWO = range(3)
# In standard errors. Below this, a level is clearly the end of its scale.
FITS = -2.0
_PREDICTORS = 5
# Related items stand near one another, so a wide file is taken in blocks at a cost linear in p.
_BLOCK = 128
# Beyond this many rows, the oddities of real answers are significant too.
_MOST_ROWS = 10_000
# The rows at the end, and those that they are compared with.
_FEWEST_AT_END = 3
_FEWEST_BESIDE = 10
# A bound on how often chance alone passes a test anywhere in a file.
_CHANCE = 0.1
# A rarer level can be absent from the related items by chance.
_LEAST_EXTRA_SHARE = 0.02


@dataclass(frozen=True)
class Misfits:
    """Each array is [BOTTOM, TOP or TOP_TWO, column]."""

    # In standard errors: negative for a true end, and 0 where the data cannot tell.
    wrong_by: np.ndarray
    # Whether the rows at the level look more like the average row than like their neighbours.
    is_average: np.ndarray
    # Whether most of the related columns have the same scale without this level.
    is_extra: np.ndarray
    # Whether most of them have the very same scale.
    is_alike: np.ndarray


def beyond_chance(tests: int) -> float:
    """The number of standard errors that so many tests seldom reach by chance."""
    return float(np.sqrt(2 * np.log(max(tests, 1) / _CHANCE)))


def _sums(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, y)


def _standardised(x: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Each row with a mean of 0 and a length of 1 where `used` is 1, and 0 elsewhere."""
    centred = (x - (_sums(x, used) / np.maximum(used.sum(axis=1), 1))[:, None]) * used
    return centred / np.sqrt(_sums(centred, centred) + NO_SPREAD)[:, None]


def _predictions(
    x: np.ndarray, used: np.ndarray, scores: np.ndarray, least: float
) -> tuple[np.ndarray, ...]:
    """Of each row of `x` from the rows of `scores`, fitted where `used` is 1; and its slopes."""
    count = min(_PREDICTORS, len(x) - 1)
    own = np.arange(len(x))[:, None]
    products = _standardised(x, used) @ scores.T
    strength = np.abs(products) * np.sqrt(used.sum(axis=1)[:, None] / (used @ (scores**2).T + 1e-6))
    np.fill_diagonal(strength, 0)
    best = np.argpartition(-strength, count - 1, axis=1)[:, :count]
    # A predictor that fits by chance would set the other rows apart from those left out.
    is_related = strength[own, best] > least
    among = (scores @ scores.T)[best[:, :, None], best[:, None, :]]
    among = among * is_related[:, :, None] * is_related[:, None, :] + 1e-3 * np.eye(count)
    slopes = np.zeros_like(products)
    slopes[own, best] = np.linalg.solve(among, (products[own, best] * is_related)[..., None])[
        ..., 0
    ]
    return slopes @ scores, slopes


def _beside(x: np.ndarray, top: np.ndarray, used: np.ndarray) -> np.ndarray:
    """1 at the highest levels below the top, taking as many levels as give enough rows."""
    cut = top - 1
    wanted = np.minimum(used.sum(axis=1), _FEWEST_BESIDE)
    while (is_thin := (beside := (x >= cut[:, None]) * used).sum(axis=1) < wanted).any():
        cut = cut - is_thin
    return beside


def _test_the_top(
    x: np.ndarray,
    ends: np.ndarray,
    levels: int,
    observed: np.ndarray,
    scores: np.ndarray,
    least: float,
) -> tuple[np.ndarray, ...]:
    """The fields of `Misfits`, for so many of the highest levels taken together."""
    low, top = ends
    at_end = (x > top[:, None] - levels) * observed
    used = observed - at_end
    predicted, slopes = _predictions(x, used, scores, least)
    groups = _beside(x, top - levels + 1, used), at_end
    sizes = np.array([group.sum(axis=1) for group in groups]).clip(1)
    means = np.array([_sums(predicted, group) for group in groups]) / sizes
    squares = _sums(predicted**2, groups[0] + groups[1]) - (sizes * means**2).sum(axis=0)
    error = np.sqrt(squares.clip(0) / (sizes.sum(axis=0) - 2).clip(1) * (1 / sizes).sum(axis=0))
    # Where other columns fix the level exactly, it was computed from them and is no answer.
    is_defined = (sizes.min(axis=0) >= _FEWEST_AT_END) & (error > 1e-3 * np.abs(means).max(axis=0))
    wrong_by = np.divide(means[0] - means[1], error, out=np.zeros(len(x)), where=is_defined)
    average = _sums(predicted, used) / used.sum(axis=1).clip(1)
    is_average = np.abs(means[1] - average) < np.abs(means[1] - means[0])
    is_used = (slopes != 0) & (low == low[:, None])
    is_extra, is_alike = (
        2 * (is_used & (top == top[:, None] - fewer)).sum(axis=1) > np.count_nonzero(slopes, axis=1)
        for fewer in (levels, 0)
    )
    is_extra &= sizes[1] > _LEAST_EXTRA_SHARE * observed.sum(axis=1)
    return wrong_by, is_average, is_extra, is_alike


def misfits(values: np.ndarray, ends: np.ndarray, scales: Sequence[int]) -> Misfits:
    """Only the columns among `scales` are looked at. `ends` holds their lowest and highest."""
    found = np.zeros((4, 3, ends.shape[1]))
    sampled = evenly(len(values), _MOST_ROWS)
    least = beyond_chance(len(scales) * min(len(scales), _BLOCK) // 2)
    for block in np.array_split(scales, -(-len(scales) // _BLOCK)) if len(scales) > 1 else ():
        x = values[sampled].T[block].astype(np.float32)
        own = ends[:, block].astype(np.float32)
        gaps = np.isnan(x)
        x[gaps], observed = 0, (~gaps).astype(np.float32)
        test = partial(
            _test_the_top, observed=observed, scores=_standardised(x, observed), least=least
        )
        found[:, TOP, block] = top = test(x, own, 1)
        if (is_low := own[0] < 1).any():  # 1 is where scales start, and nobody's code
            found[:, BOTTOM, block] = np.array(test(-x, -own[::-1], 1)) * is_low
        # Two codes in a row hide each other: the last looks no different from the one before.
        if (is_level := (top[0] != 0) & (top[0] > FITS) & (own[1] - own[0] > 3)).any():
            found[:, TOP_TWO, block] = np.array(test(x, own, 2)) * is_level
    return Misfits(found[0], *found[1:] > 0)
