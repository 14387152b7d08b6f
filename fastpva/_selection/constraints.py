"""Which subsets are allowed: forced and barred columns, limits per subscale, and a budget."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from .._errors import counted
from .._tolerances import BUDGET_ROUNDING

NO_LIMIT = np.iinfo(np.int32).max


class ConstraintError(ValueError):
    """No subset meets the constraints."""


@dataclass(frozen=True)
class Constraints:
    """Columns outside every subscale form one more, the last, which has no limits."""

    include: list[int]
    eligible: np.ndarray  # [column]
    subscale: np.ndarray  # [column]
    labels: list[Hashable]  # [named subscale]
    least: np.ndarray  # [subscale]
    most: np.ndarray  # [subscale]
    costs: np.ndarray  # [column]; zeros without a budget
    budget: float  # infinite without one

    @classmethod
    def none(cls, size: int) -> "Constraints":
        limits = np.zeros(1, int), np.full(1, NO_LIMIT)
        return cls(
            [], np.ones(size, bool), np.zeros(size, int), [], *limits, np.zeros(size), np.inf
        )

    @property
    def is_plain(self) -> bool:
        """Whether any eligible columns may be picked together."""
        return not self.labels and self.budget == np.inf

    @property
    def spendable(self) -> float:
        """The budget, with room for rounding in a sum such as 0.1 + 0.2."""
        return self.budget * (1 + BUDGET_ROUNDING)

    def counts(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.bincount(self.subscale[columns], minlength=self.least.size)

    def owed(self, picks: Sequence[int]) -> np.ndarray:
        """How many more picks each subscale needs."""
        return np.maximum(self.least - self.counts(picks), 0)

    def is_met(self, picks: Sequence[int]) -> bool:
        """Whether no more picks are needed."""
        return not (self.labels and self.owed(picks).any())

    def is_owed(self, picks: Sequence[int]) -> np.ndarray:
        """For each column, whether its subscale needs more picks."""
        if self.is_met(picks):
            return np.zeros(self.subscale.size, bool)
        return (self.owed(picks) > 0)[self.subscale]

    def _open(self, picks: Sequence[int]) -> np.ndarray:
        open_ = self.eligible.copy()
        open_[picks] = False
        return open_

    def _cheapest_completion(self, picks: Sequence[int], q: int | None) -> np.ndarray:
        """The cheapest of what each subscale is owed, then the cheapest that fit, up to q."""
        rest = np.flatnonzero(self._open(picks))
        rest = rest[np.lexsort((self.costs[rest], self.subscale[rest]))]
        groups = self.subscale[rest]
        # The number that its subscale would hold before it.
        held = np.arange(rest.size) - np.searchsorted(groups, groups) + self.counts(picks)[groups]
        needed = rest[held < self.least[groups]]
        spare = rest[(held >= self.least[groups]) & (held < self.most[groups])]
        slots = 0 if q is None else max(q - len(picks) - needed.size, 0)
        return np.concatenate([needed, spare[np.argsort(self.costs[spare], kind="stable")[:slots]]])

    def allowed(self, picks: Sequence[int], q: int | None) -> np.ndarray:
        """The columns that can join `picks` and still leave a way to meet everything.

        The allowed subsets of one size are the bases of a matroid, so the cheapest completion that
        holds a given column is the cheapest one of all with a single exchange.
        """
        if self.is_plain:
            return self._open(picks)
        completion = self._cheapest_completion(picks, q)
        counts = self.counts(picks) + self.counts(completion)
        # By subscale, the dearest column of the completion that a newcomer may replace.
        saving = np.full(self.least.size, -np.inf)
        np.maximum.at(saving, self.subscale[completion], self.costs[completion])
        elsewhere = 0.0 if q is None else saving[counts > self.least].max(initial=-np.inf)
        saving = np.where(counts < self.most, np.maximum(saving, elsewhere), saving)
        spent = self.costs[picks].sum() + self.costs[completion].sum()
        fits = spent + self.costs - saving[self.subscale] <= min(
            self.spendable, np.finfo(float).max
        )
        return self._open(picks) & fits

    def replacements(self, picks: Sequence[int], leaving: int | None) -> np.ndarray:
        """The columns that can take the place of `leaving`, or with None be added."""
        open_ = self._open(picks)
        if self.is_plain:
            return open_
        staying = [j for j in picks if j != leaving]
        owed = self.owed(staying)
        room = owed > 0 if owed.any() else self.counts(staying) < self.most
        return (
            open_ & room[self.subscale] & (self.costs <= self.spendable - self.costs[staying].sum())
        )

    def check(self, q: int | None) -> None:
        """Raise, naming the constraint, unless some subset of q (or any size) meets them all."""
        forced = self.counts(self.include)
        available = self.counts(np.flatnonzero(self.eligible))
        for k, label in enumerate(self.labels):
            least = self.least[k]
            most = self.most[k]
            if least > most:
                problem = f"min_per_subscale is {least}, above its max_per_subscale of {most}"
            elif least > available[k]:
                problem = f"min_per_subscale is {least}, but only {available[k]} can be picked"
            elif forced[k] > most:
                problem = f"include holds {forced[k]} of it, above its max_per_subscale of {most}"
            else:
                continue
            raise ConstraintError(f"subscale {label!r}: {problem}")
        if q is not None and q < (needed := int(np.maximum(self.least, forced).sum())):
            causes = ["include"] if self.include else []
            if self.least.any():
                causes.append("min_per_subscale")
            raise ConstraintError(
                f"q={q} is fewer than the {needed} picks required by {' and '.join(causes)}"
            )
        if q is not None and q > (room := int(np.minimum(self.most, available).sum())):
            raise ConstraintError(f"q={q} is more than the {room} that max_per_subscale allows")
        if self.budget < np.inf:
            cheapest = [*self.include, *self._cheapest_completion(self.include, q)]
            cheapest = cheapest or list(self._cheapest_completion([], 1))
            if (cost := self.costs[cheapest].sum()) > self.spendable:
                raise ConstraintError(
                    f"budget={self.budget:g} is too small: the cheapest allowed subset, of "
                    f"{counted(len(cheapest), 'pick')}, costs {cost:g}"
                )
