"""What the caller asked of a search."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._options import Options
from .constraints import Constraints
from .purchases import Purchases


@dataclass(frozen=True)
class Request:
    """With `purchases`, q counts those, and so does every array of the constraints."""

    q: int | None
    target: float | None
    constraints: Constraints
    importance: np.ndarray
    # Those that are a number, a choice or a truth value. The rest have been read already.
    options: Options
    purchases: Purchases | None = None
    # [column]: the share of it that must be predicted in new rows.
    floors: np.ndarray | None = None

    @property
    def most_picks(self) -> int:
        return self.q or int(self.constraints.eligible.sum())

    @property
    def size(self) -> int | None:
        """The number of picks that the constraints must leave room for. A floor may need fewer."""
        return self.q if self.floors is None or self.constraints.least.any() else None

    @property
    def has_end(self) -> bool:
        """Whether anything stops the search before every column is picked."""
        has_aim = bool(self.q or self.target) or self.floors is not None
        return has_aim or self.constraints.budget < np.inf

    @property
    def counts_freedom(self) -> bool:
        """Whether the search must know how many rows each column that is picked uses up."""
        return self.floors is not None or self.purchases is not None

    def columns_of(self, picks: Iterable[int]) -> list[int]:
        return self.purchases.columns(picks) if self.purchases else list(picks)

    def candidates(self, varies: np.ndarray) -> np.ndarray:
        """A mask of what can be picked, if just these columns vary."""
        has_some = self.purchases.among(varies).sizes > 0 if self.purchases else varies
        return self.constraints.eligible & has_some

    def by_columns(self) -> "Request":
        """For an objective to which the columns of purchases are handed. q is the most of them."""
        most = self.q
        if self.q and self.purchases:
            most = int(np.sort(self.purchases.sizes)[-self.q :].sum())
        free = Constraints.none(self.importance.size)
        return Request(most, self.target, free, self.importance, self.options)

    def for_shuffled_columns(self, chosen: list[int]) -> "Request":
        """As many picks, whatever the aim. A target would only take more to reach.

        The same bundles are kept: shuffled, each counts as one column, and any size would do.
        """
        constraints = self.constraints
        if self.purchases:
            is_bundle = self.purchases.sizes > 1
            kept = [k for k in chosen if is_bundle[k] or k in constraints.include]
            eligible = constraints.eligible & ~is_bundle
            eligible[kept] = True
            constraints = replace(constraints, include=kept, eligible=eligible)
        return replace(self, q=len(chosen), target=None, floors=None, constraints=constraints)
