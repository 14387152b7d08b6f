"""What a search may ask of an objective."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from .._runtime.parallel import Runner
from .request import Request


class Growth(Protocol):
    """The state of a greedy search."""

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        """The allowed column with the largest gain times value, or -1 if none has any."""

    def add(self, j: int, last: bool) -> None:
        """Pick j, which may add nothing. After the `last` pick, no more gains are asked for."""

    def shares(self) -> list[float]:
        """What was reached with each pick so far, from 0 to 1. Asking may take a pass."""

    def finish(self) -> np.ndarray:
        """Give back any borrowed working space, and return what is left of each column."""


class Exchanges(Protocol):
    """The state of a search that also drops picks."""

    picks: list[int]

    def scale(self) -> float:
        """The size of the loss, against which a change is large or mere rounding."""

    def gains(self) -> np.ndarray:
        """For each column, the fall in the loss from adding it."""

    def gains_without(self, places: list[int]) -> list[np.ndarray]:
        """The same, as it would be with the pick at each of these places dropped."""

    def add(self, j: int, place: int | None = None) -> None:
        """Pick j, in the stead of the pick at `place` if that is given."""


class Branches(Protocol):
    """A branch and bound that is ready to run."""

    # As in `Exchanges`.
    scale: float

    def begin(self, fall: float, tolerance: float) -> None:
        """To be of use, a subset must lower the included picks' loss by more than both together."""

    def explore(self) -> bool:
        """Search on for some tens of milliseconds. True once every subset has been seen."""

    def best(self) -> list[int]:
        """The picks to add to the included ones. It is empty if none were of use."""


@dataclass(frozen=True)
class PickSequence:
    """Picks in order, the share explained after each, and why there are no more."""

    picks: list[int]
    explained: list[float]
    residual_variance: np.ndarray
    stopped: str
    proved_optimal: bool = False
    # With bundles, `picks` are the columns of these purchases.
    bought: list[int] | None = None
    # Until then, `explained` goes by purchases, and a search may note it for each column here.
    by_column: list[float] = field(default_factory=list)
    # With a floor, the share of each column that is expected in new rows.
    expected: np.ndarray | None = None
    below_floor: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def chosen(self) -> list[int]:
        """What counts toward q."""
        return self.picks if self.bought is None else self.bought


class Objective(ABC):
    """Something to minimise over subsets of columns."""

    # The searches that it can serve: "swap" needs `exchanges`, and "exact" also `branches`.
    searches: ClassVar[tuple[str, ...]] = ("greedy",)

    @abstractmethod
    def growth(self, request: Request, runner: Runner) -> Growth:
        """The request tells which picks are certain, and how many there will be at most."""

    @abstractmethod
    def loss(self, picks: list[int], runner: Runner) -> float:
        """Computed afresh. Lower is better."""

    def exchanges(self, picks: list[int], runner: Runner) -> Exchanges:
        raise NotImplementedError

    def branches(self, start: list[int], request: Request, runner: Runner) -> Branches | None:
        """None if nothing is left to choose."""
        raise NotImplementedError

    def variants(self, request: Request) -> list["Objective"]:
        """Greedy search tries each of these, and keeps what is best by this one's loss."""
        return [self]

    def trimmed(
        self, path: PickSequence, state: Growth, request: Request, runner: Runner
    ) -> PickSequence:
        """The path that `state` has finished, without picks that later ones have made needless."""
        return path

    def finished(self, path: PickSequence, runner: Runner) -> PickSequence:
        """As the caller sees it, with an entry for each column."""
        return path

    def for_listing(self) -> "Objective":
        """The objective whose greedy order a finished subset is listed in."""
        return self
