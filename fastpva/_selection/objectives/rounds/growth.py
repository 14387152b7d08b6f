"""Keeps every column's gain exactly, and fetches the effects of several likely picks at once.

A round starts when the best column is not the next one in the plan. The columns with the best gains
form a pool, greedy steps within the pool give a new plan, and one pass over the data gives the
effect of each planned step on all the columns. Every pick is still the best of all the columns, so
a wrong plan costs only time. `_kernels.search.rounds` has the formulas.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...._kernels.compiling.lanes import WIDE
from ...._kernels.search import rounds as kernels
from ...._kernels.search.rounds import NORM, STEPS_TOGETHER, VARIANCE
from ...._linalg.dense import row_squares
from ...._linalg.products import product
from ...._linalg.readings import Readings
from ...._runtime.parallel import Runner, spans
from ...._tolerances import MOST_NORM_DRIFT, NORM_DRIFT, WIDEST_GAIN_TIE
from ...request import Request
from ..tally import Tally, first_of
from .remainder import Pool, Remainder


@dataclass(frozen=True)
class _Step:
    """What picking one column does. Both arrays have a row for each form."""

    pick: int
    vectors: np.ndarray
    effects: np.ndarray


class _Track:
    """A remainder with its moments, and the steps that are planned for it."""

    def __init__(self, remainder: Remainder, moments: np.ndarray | None = None) -> None:
        self.remainder = remainder
        self.moments, errors = remainder.moments() if moments is None else (moments, 0.0)
        # A norm is updated by subtraction, NORM[j] -= ..., so it keeps the rounding of its first
        # value. Its *drift* bounds that error: the least is NORM_DRIFT * NORM[j] at the last fresh
        # sum, and narrow arithmetic in the first pass adds `errors`.
        self.least_drifts = NORM_DRIFT * np.abs(self.moments[NORM])
        self.drifts = errors + self.least_drifts
        self.plan: deque[_Step] = deque()

    def set_norms(self, which: np.ndarray, norms: np.ndarray) -> None:
        self.moments[NORM, which] = norms
        self.drifts[which] = self.least_drifts[which]

    def renew_norms(self) -> None:
        self.moments[NORM] = self.remainder.renewed_norms()
        self.least_drifts = NORM_DRIFT * self.moments[NORM]
        self.drifts = self.least_drifts.copy()
        self.plan.clear()

    def take_next(self, noise: float) -> None:
        step = self.plan.popleft()
        kernels.follow(step.effects, self.moments)
        self.remainder.take(step.pick, step.vectors, noise)


class GrowthInRounds:
    def __init__(
        self,
        remainder: Remainder,
        readings: Readings,
        importance: np.ndarray,
        width: int,
        request: Request,
        runner: Runner,
    ) -> None:
        self._readings = readings
        self._importance = importance
        self._counts = importance > 0
        self._runner = runner
        self._include = request.constraints.include
        self._limit = request.most_picks
        self._searched = _Track(remainder)
        # Figures take the first picks as exact, so they may need a remainder of their own.
        self._reported = _Track(remainder.variances_only()) if readings.chance else self._searched
        self._remaining = self._reported.moments[VARIANCE].copy()
        self._tally = Tally(self._remaining, importance, width, readings)
        self._gains = np.zeros(importance.size)
        self._value = np.ones(importance.size)
        self._steps = 0

    def _left(self) -> float:
        """The variance that counts and is left. Only the chance discount needs it."""
        if not self._readings.chance:
            return 0.0
        return float(np.einsum("j,j->", self._importance, self._searched.moments[VARIANCE]))

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        searched = self._searched
        has_some = self._remaining > 0
        usable = allowed & has_some
        self._value = value
        if not (has_some & self._counts).any():
            self._gains = np.where(usable, -np.arange(usable.size), -np.inf)
            return first_of(usable)
        j, doubtful = self._leader(usable)
        if j >= 0 and self._needs_new_norms(j):
            searched.renew_norms()
            j, doubtful = self._leader(usable)
        if doubtful and self._refine(self._rivals(j, usable)):
            j, doubtful = self._leader(usable)
        if doubtful:
            self._settle(self._rivals(j, usable))
            j, _ = self._leader(usable)
        return j

    def _needs_new_norms(self, j: int) -> bool:
        """Updated norms cancel as the residuals shrink."""
        searched = self._searched
        has_cancelled = searched.least_drifts[j] > MOST_NORM_DRIFT * searched.moments[NORM, j]
        return bool(has_cancelled) or searched.remainder.is_stale()

    def _leader(self, usable: np.ndarray) -> tuple[int, bool]:
        searched = self._searched
        return kernels.leader(
            searched.moments,
            self._importance,
            self._left(),
            self._readings.in_search,
            self._value,
            searched.drifts,
            searched.remainder.rounding,
            usable,
            self._gains,
        )

    def _rivals(self, j: int, usable: np.ndarray) -> np.ndarray:
        """The columns that could be the best."""
        searched = self._searched
        pivots = np.where(usable, searched.moments[VARIANCE] + self._readings.in_search, np.inf)
        doubts = searched.drifts * self._value / pivots
        least = self._gains[j] - doubts[j]
        return np.flatnonzero(self._gains + doubts >= least - WIDEST_GAIN_TIE * abs(least))

    def _refine(self, rivals: np.ndarray) -> bool:
        """Examine any whose norms are still rough, which may need no pass. False for none."""
        searched = self._searched
        rough = rivals[searched.drifts[rivals] > searched.least_drifts[rivals]]
        if not 0 < rough.size <= searched.remainder.pool_size:
            return False
        searched.set_norms(rough, searched.remainder.examine(rough).forms[NORM].diagonal())
        return True

    def _settle(self, rivals: np.ndarray) -> None:
        """Sum their norms afresh."""
        searched = self._searched
        if rivals.size > max(searched.remainder.renewal_rows, WIDE):
            return searched.renew_norms()
        for start, stop in spans(rivals.size, searched.remainder.most_steps):
            rows = searched.remainder.rows(rivals[start:stop])
            searched.set_norms(rivals[start:stop], row_squares(rows, self._importance))

    def add(self, j: int, last: bool) -> None:
        self._take(j)

    def add_together(self, columns: list[int], shares: list[float]) -> list[np.ndarray]:
        """Pick them all, and append the share after each.

        Gives the effects, [form, column], of those that add anything.
        """
        if len(columns) > 1:
            self._include = [-1] * self._tally.picks + columns
        effects = []
        for j in columns:
            if (own := self._take(j)) is not None:
                effects.append(own.copy())
            shares.append(self.share())
        return effects

    def blocks(self, sets: np.ndarray) -> np.ndarray:
        """As in `Remainder`, and as the search has them now."""
        forms = self._searched.remainder.blocks(sets)
        self._searched.set_norms(sets, forms[NORM].diagonal(axis1=1, axis2=2))
        return forms

    @property
    def norms(self) -> np.ndarray:
        """Those of columns that have not been examined may be rough."""
        return self._searched.moments[NORM]

    @property
    def variances(self) -> np.ndarray:
        """What is left of each column, as the search has it."""
        return self._searched.moments[VARIANCE]

    @property
    def remaining(self) -> np.ndarray:
        """The same as it is reported."""
        return self._remaining

    def _take(self, j: int) -> np.ndarray | None:
        searched = self._searched
        reported = self._reported
        effects = None
        if self._remaining[j]:
            if not searched.plan or searched.plan[0].pick != j:
                self._start_round(j)
            effects = searched.plan[0].effects
            searched.take_next(self._readings.in_search)
            if reported is not searched:
                reported.take_next(self._readings.noise_at(self._steps))
            self._steps += 1
        self._tally.add(j)
        variances = reported.moments[VARIANCE]
        self._remaining = self._tally.remaining(variances, reported.remainder.rounding)
        return effects

    def _candidates(self, j: int) -> tuple[np.ndarray, int, float]:
        """The pool, how many of its first columns are certain picks, and the best gain outside."""
        if forced := self._include[self._tally.picks :][: self._searched.remainder.most_steps]:
            return np.array(forced), len(forced), np.inf
        remainder = self._searched.remainder
        if remainder.rehearsal_size:
            which, outside = self._leaders(j, remainder.rehearsal_size)
            foreseen = which[_Rehearsal(self, which).picks(outside)]
            return foreseen, foreseen.size, np.inf
        which, outside = self._leaders(j, remainder.pool_size)
        return which, 1, outside

    def _leaders(self, j: int, size: int) -> tuple[np.ndarray, float]:
        """j and the columns with the next best gains, and the best gain outside them."""
        others = self._gains.copy()
        others[j] = -np.inf
        count = min(size - 1, others.size - 1)
        order = np.argpartition(-others, count)
        leaders = np.sort(order[:count])
        return np.r_[j, leaders[others[leaders] > -np.inf]], float(others[order[count]])

    def _planned(
        self, pool: Pool, which: np.ndarray, given: int, noises: np.ndarray, outside: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The places of the planned picks, and the mixing that gives their steps."""
        places = np.empty(noises.size, np.int64)
        mixing = np.zeros((len(pool.forms) * noises.size,) * 2)
        count = kernels.plan_steps(
            pool.forms,
            given,
            noises,
            self._importance[which],
            self._left(),
            self._value[which],
            self._searched.remainder.rounding[which],
            outside,
            places,
            mixing,
        )
        return places[:count], mixing

    def _vectors(self, pool: Pool, places: np.ndarray, mixing: np.ndarray) -> np.ndarray:
        """[step and form, ...]"""
        rows = pool.vectors(places)
        count = len(pool.forms) * places.size
        return product(mixing[:count, :count], rows.reshape(count, -1), self._runner)

    def _new_plan(self, j: int) -> tuple[np.ndarray, dict[_Track, np.ndarray]]:
        """The likely picks from j on, and the vectors of their steps for each track."""
        searched = self._searched
        reported = self._reported
        which, given, outside = self._candidates(j)
        length = min(searched.remainder.most_steps, self._limit - self._tally.picks)
        pool = searched.remainder.examine(which)
        searched.set_norms(which, pool.forms[NORM].diagonal())
        noises = np.full(length, self._readings.in_search)
        places, mixing = self._planned(pool, which, given, noises, outside)
        picks = which[places]
        vectors = {}
        if reported is not searched:
            # The plan ends early if exact readings show that a pick adds next to nothing.
            exact = reported.remainder.examine(picks)
            noises = np.array([self._readings.noise_at(self._steps + k) for k in range(picks.size)])
            kept, exact_mixing = self._planned(exact, picks, picks.size, noises, np.inf)
            places = places[kept]
            picks = picks[kept]
            vectors[reported] = self._vectors(exact, kept, exact_mixing)
        vectors[searched] = self._vectors(pool, places, mixing)
        return picks, vectors

    def _start_round(self, j: int) -> None:
        self._searched.plan.clear()
        self._reported.plan.clear()
        picks, vectors = self._new_plan(j)
        effects = self._searched.remainder.read(np.vstack([*vectors.values()]))
        for track, own in vectors.items():
            own_effects = effects[: len(own)]
            effects = effects[len(own) :]
            by_step = (x.reshape(picks.size, -1, x.shape[1]) for x in (own, own_effects))
            track.plan.extend(map(_Step, picks.tolist(), *by_step))

    def share(self) -> float:
        return self._tally.share(self._remaining)

    def finish(self) -> np.ndarray:
        self._searched.remainder.release()
        return self._remaining


class _Rehearsal(GrowthInRounds):
    """The same search from here on, among a few of the columns, where a wrong plan costs little."""

    def __init__(self, whole: GrowthInRounds, which: np.ndarray) -> None:
        """The first of `which` is the next pick."""
        searched = whole._searched
        moments = searched.moments.take(which, axis=1)
        self._searched = self._reported = _Track(searched.remainder.only(which), moments)
        self._readings = whole._readings
        self._runner = whole._runner
        self._importance = whole._importance[which]
        self._value = whole._value[which]
        self._gains = whole._gains[which]
        self._remaining = whole._remaining[which]
        self._tally = Tally(self._remaining, self._importance, which.size, self._readings)
        self._include = []
        self._limit = min(searched.remainder.most_steps, whole._limit - whole._tally.picks)
        self._steps = 0
        self._whole_left = whole._left()

    def _left(self) -> float:
        return self._whole_left

    def picks(self, outside: float) -> list[int]:
        """They go on while their gains beat `outside`, and then while more cost nothing."""
        moments = self._searched.moments
        usable = np.ones(self._gains.size, bool)
        picks = [0]
        while len(picks) < self._limit:
            j = picks[-1]
            fall = moments[NORM, j] / (moments[VARIANCE, j] + self._readings.in_search)
            self._take(j)
            self._whole_left -= fall
            usable[j] = False
            j, _ = self._leader(usable & (self._remaining > 0))
            if j < 0 or (self._gains[j] < outside and len(picks) % STEPS_TOGETHER == 0):
                break
            picks.append(j)
        return picks
