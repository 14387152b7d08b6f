"""The shares of `shares.py` for rows with no gaps, from three passes that keep only sums.

The first gives the sums of products, the second the penalty that suits each size, and the third the
errors in the held-out rows. So the rows may come in parts, and sparse ones stay sparse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._data.parts import Part
from .._data.sparse import is_sparse
from .._kernels.prediction.sweeps import add_errors
from .._linalg.products import inner_products, product
from .._linalg.stored import TASK_VALUES
from .._linalg.whitening import pad, whitener_of
from .._runtime.parallel import Runner, Span, spans
from .._runtime.passes import Pass, Passes, once, seen_through, together
from .._scoring.score_maps import ScoreMaps
from .penalty import PENALTIES, sampled_importance
from .sums import Shares, nested_runs, summed
from .terms import is_picked

# From a part to some of its rows, or to None if it has none of them.
View = Callable[[Any], Part | None]
# Roughly, for one target and one term in one row.
_SECONDS_PER_STEP = 1e-10


def _scores_of(maps: ScoreMaps, columns: np.ndarray, part: Part) -> np.ndarray:
    """[column, padded row], for a few columns."""
    return maps.only(columns).written(part.only(columns))


def _functions(maps: ScoreMaps, picks: np.ndarray, part: Part) -> np.ndarray:
    """[term, padded row]: the constant, and then the picks' scores."""
    return np.vstack([pad(np.ones((1, part.weights.size))), _scores_of(maps, picks, part)])


def _column_sums(maps: ScoreMaps, functions: np.ndarray, part: Part, runner: Runner) -> np.ndarray:
    """[column, term and then itself]: weighted sums of products. The first term is the constant."""
    weights = pad(part.weights)
    stored, offsets = maps.stored(part, np.ones(part.weights.size), runner)
    weighted = functions * weights
    cross = stored.products(weighted, runner).T
    squares = stored.squares(weights, runner) + offsets * (
        2 * cross[:, 0] + offsets * weights.sum()
    )
    return np.column_stack([cross + np.outer(offsets, weighted.sum(axis=1)), squares])


def _training_sums(maps: ScoreMaps, picks: np.ndarray, part: Part, runner: Runner) -> np.ndarray:
    """`_column_sums`, below a row that starts with the rows' weight and their count."""
    sums = _column_sums(maps, _functions(maps, picks, part), part, runner)
    return np.vstack([np.pad([part.weights.sum(), part.counts.sum()], (0, picks.size)), sums])


@dataclass(frozen=True)
class _Regressions:
    """Of every column on the first picks, for each of `sizes`."""

    maps: ScoreMaps
    picks: np.ndarray
    sizes: np.ndarray
    # Of the training rows: their weight, and means of products.
    mass: float
    cross: np.ndarray  # [column, term]
    squares: np.ndarray  # [column]
    # [term]: the penalty that is worth one row.
    row_ridges: np.ndarray

    def whitener(self, penalty: float) -> np.ndarray:
        gram = np.vstack([np.append(1, self.cross[self.picks, 0]), self.cross[self.picks]])
        return np.ascontiguousarray(whitener_of(gram + np.diag(penalty * self.row_ridges)))

    def _ends(self, sizes: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(sizes.max() + 1), sizes)

    def left_out_errors(self, importance: np.ndarray, part: Part, runner: Runner) -> np.ndarray:
        """[penalty, size]: over the columns with `importance` that each size has not picked."""
        sampled = np.flatnonzero(importance)
        functions = _functions(self.maps, self.picks, part)
        targets = _scores_of(self.maps, sampled, part)
        shares = part.weights / self.mass
        rows = functions, pad(np.array([np.sqrt(shares), shares / part.counts]))
        known = targets, self.maps.bounds[sampled], self._ends(self.sizes)
        counted = importance[sampled, None] * ~is_picked(self.picks, sampled, self.sizes)

        def with_penalty(penalty: float) -> np.ndarray:
            whitener = self.whitener(penalty)
            errors = np.zeros((sampled.size, len(whitener)))
            amounts = inner_products(self.cross[sampled], whitener)
            add_errors(whitener, *rows, amounts, *known, errors)
            return np.einsum("js,js->s", errors[:, self.sizes], counted)

        seconds = _SECONDS_PER_STEP * PENALTIES.size * functions.size * sampled.size
        return np.array(runner.map(with_penalty, PENALTIES.tolist(), seconds))

    def _summed(self, span: Span, errors: np.ndarray, importance: np.ndarray) -> np.ndarray:
        """[kind of sum, size], from [column, size]."""
        picked = is_picked(self.picks, np.arange(*span), self.sizes)
        return summed(errors[:, :, None], picked, importance[slice(*span)], False)[:, :, 0]

    def in_sample(self, penalties: np.ndarray, importance: np.ndarray) -> np.ndarray:
        errors = np.empty((len(self.cross), self.sizes.size))
        for penalty in np.unique(penalties):
            whitener = self.whitener(penalty)
            amounts = inner_products(self.cross, whitener)
            # The amounts count the penalty as if it were an error.
            ridge = inner_products(whitener, whitener, weights=penalty * self.row_ridges)
            form = np.triu(ridge) + np.triu(ridge, 1) + np.eye(len(ridge))
            fitted = np.cumsum(amounts * product(amounts, form), axis=1)
            own = penalties == penalty
            errors[:, own] = self.squares[:, None] - fitted[:, self.sizes[own]]
        return self._summed((0, len(errors)), errors, importance)

    def held_out(
        self, penalties: np.ndarray, importance: np.ndarray, part: Part, runner: Runner
    ) -> np.ndarray:
        if not is_sparse(part.values):
            return self._row_by_row(penalties, importance, part, runner)
        # The rows that have none of the picks all get one prediction.
        has_some = np.zeros(part.weights.size, bool)
        has_some[part.values[:, self.picks].indices] = True
        ways = (self._row_by_row, has_some), (self._all_alike, ~has_some)
        found = (
            way(penalties, importance, part.with_rows(np.flatnonzero(rows)), runner)
            for way, rows in ways
            if rows.any()
        )
        return np.sum(list(found), axis=0)

    def _all_alike(
        self, penalties: np.ndarray, importance: np.ndarray, part: Part, runner: Runner
    ) -> np.ndarray:
        functions = _functions(self.maps, self.picks, part.with_rows(np.zeros(1, int)))[:, 0]
        sums = _column_sums(self.maps, pad(np.ones((1, part.weights.size))), part, runner)
        predicted = np.empty((len(sums), self.sizes.size))
        for penalty in np.unique(penalties):
            whitener = self.whitener(penalty)
            steps = inner_products(self.cross, whitener) * np.einsum("kc,c->k", whitener, functions)
            own = penalties == penalty
            predicted[:, own] = steps.cumsum(axis=1)[:, self.sizes[own]]
        predicted = np.clip(predicted, *np.hsplit(self.maps.bounds, 2))
        errors = sums[:, 1:] + predicted * (predicted * part.weights.sum() - 2 * sums[:, :1])
        return self._summed((0, len(errors)), errors, importance)

    def _row_by_row(
        self, penalties: np.ndarray, importance: np.ndarray, part: Part, runner: Runner
    ) -> np.ndarray:
        functions = _functions(self.maps, self.picks, part)
        weights = pad(part.weights)
        rows = functions, np.array([np.sqrt(weights), np.zeros(weights.size)])
        stored, offsets = self.maps.stored(part, np.ones(part.weights.size), runner)
        bounds = self.maps.bounds
        whiteners = {penalty: self.whitener(penalty) for penalty in np.unique(penalties)}

        def work(span: Span) -> np.ndarray:
            some = slice(*span)
            targets = stored[some] + offsets[some, None] if offsets.any() else stored[some]
            errors = np.empty((len(targets), self.sizes.size))
            for penalty, whitener in whiteners.items():
                own = penalties == penalty
                found = np.zeros((len(targets), len(whitener)))
                amounts = inner_products(self.cross[some], whitener)
                ends = self._ends(self.sizes[own])
                add_errors(whitener, *rows, amounts, targets, bounds[some], ends, found)
                errors[:, own] = found[:, self.sizes[own]]
            return self._summed(span, errors, importance)

        # A task whitens the terms again, which costs as much as a few targets for each term.
        step = max(TASK_VALUES // weights.size, min(2 * len(functions), part.width // 4))
        seconds = _SECONDS_PER_STEP * functions.size * part.width
        return np.sum(runner.map(work, spans(part.width, step), seconds), axis=0)


def _for_one_run(
    maps: ScoreMaps,
    run: list[Sequence[int]],
    scale: str,
    importance: np.ndarray,
    training: View,
    held_out: Sequence[View],
) -> Passes[np.ndarray]:
    """[kind of sum, size, rows], as `summed` gives them."""
    picks = np.array(run[-1], int)
    wanted = Pass("regressions", partial(_training_sums, maps, picks))
    sums = yield from seen_through(training, once(wanted))
    mass, rows = sums[0, :2]
    means = sums[1:] / mass
    units = means[picks, -1] if scale == "recorded" else np.ones(picks.size)
    sizes = np.array([0, *map(len, run)])
    ridges = np.append(0, units / rows)
    fits = _Regressions(maps, picks, sizes, mass, means[:, :-1], means[:, -1], ridges)

    sampled = sampled_importance(importance * (np.diff(maps.knots.starts) > 1), rows)
    wanted = Pass("penalties", partial(fits.left_out_errors, sampled))
    errors = yield from seen_through(training, once(wanted))
    penalties = PENALTIES[errors.argmin(axis=0)]
    # With no picks there is nothing to penalise, so that size goes with the next.
    penalties[0] = penalties[1]

    wanted = Pass("held-out rows", partial(fits.held_out, penalties, importance))
    found = yield from together([seen_through(view, once(wanted)) for view in held_out])
    own = fits.in_sample(penalties, importance)
    return np.dstack([own, *(0 * own if each is None else each for each in found)])


def shares_from_sums(
    maps: ScoreMaps,
    subsets: Sequence[Sequence[int]],
    scale: str,
    importance: np.ndarray,
    training: View,
    held_out: Sequence[View],
) -> Passes[Shares]:
    """`maps` are the training rows', and `held_out` has a view for each group of the others."""
    runs = nested_runs(subsets)
    jobs = [_for_one_run(maps, run, scale, importance, training, held_out) for run in runs]
    return Shares.of(np.concatenate((yield from together(jobs)), axis=1))
