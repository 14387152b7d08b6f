"""What the search in rounds reads: the forms of `_kernels.search.rounds`, after the picks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...._runtime.parallel import spans

# Columns that are examined together for the sake of the blocks on the diagonal.
BLOCK_COLUMNS = 96
# Summing all the norms afresh costs about as much as doing so for this share of them, one by one.
RENEWAL_SHARE = 1 / 16


def _only_a_sketch(places: np.ndarray) -> np.ndarray:
    raise NotImplementedError


@dataclass(frozen=True)
class Pool:
    """Some columns, as they stand at the start of a round."""

    columns: np.ndarray
    forms: np.ndarray  # [form, column, column]
    # From places in the pool to [column, form, ...]: their rows of the forms, as vectors.
    vectors: Callable[[np.ndarray], np.ndarray] = _only_a_sketch


class Remainder(Protocol):
    """A row of a form is held as a *vector*, from which `read` gives an entry for each column."""

    # For each column, the variance that cannot be told from 0.
    rounding: np.ndarray
    # For each column, how far a float32 `read` of a unit vector may be out. None unless such reads
    # are quicker, which `moments` finds.
    slack: np.ndarray | None
    # How many columns can be examined for the cost of a few steps.
    pool_size: int
    # How many steps can be planned at once, and vectors read, for the memory that they take.
    most_steps: int
    most_vectors: int
    # For how many steps it costs less to keep and mix their effects than to read others.
    kept_steps: int
    # On how many columns it pays to rehearse a round. It is 0 where that cannot be done.
    rehearsal_size: int
    # How many `rows` cost as much as `renewed_norms`.
    renewal_rows: float

    @property
    def sketch_size(self) -> int:
        """Among how many columns it pays to plan by a `sketch`. It is 0 unless LUCK is dear."""

    def moments(self, with_norms: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """[3, column] before any step, and how far narrow arithmetic may have moved each norm."""

    def variances_only(self) -> "Remainder":
        """Another, before any step, that has the first form alone."""

    def only(self, which: np.ndarray) -> "Remainder":
        """Another, for a rehearsal: the forms as they now stand, among these columns."""

    def examine(self, which: np.ndarray) -> Pool: ...

    def sketch(self, which: np.ndarray) -> np.ndarray:
        """A pool's forms without LUCK."""

    def variance(self, j: int) -> float:
        """That of one column as it now stands, to about its `rounding`."""

    def blocks(self, sets: np.ndarray) -> np.ndarray:
        """[form, set, place, place], from [set, place] of some columns."""

    def read(self, vectors: np.ndarray, dtype: type = float) -> np.ndarray:
        """[vector, column], until the next call. All remainders of one covariance give the same."""

    def take(self, j: int, vectors: np.ndarray, noise: float) -> None:
        """Pick j. The vectors are the step's c, and its changes of the other forms."""

    def rows(self, which: np.ndarray) -> np.ndarray:
        """Those of R as it now stands, with an entry for each column."""

    def is_stale(self) -> bool:
        """Whether `renewed_norms` would make later steps cheaper."""

    def renewed_norms(self) -> np.ndarray:
        """Summed afresh from what is left."""

    def release(self) -> None:
        """Give back any borrowed working space."""


def examined_blocks(remainder: Remainder, sets: np.ndarray) -> np.ndarray:
    """`Remainder.blocks`, by way of pools."""
    parts = []
    for span in spans(len(sets), BLOCK_COLUMNS // sets.shape[1]):
        some = sets[slice(*span)]
        forms = remainder.examine(some.ravel()).forms
        parts.append(np.einsum("fbibj->fbij", forms.reshape(-1, *some.shape, *some.shape)).copy())
    return np.concatenate(parts, axis=1)
