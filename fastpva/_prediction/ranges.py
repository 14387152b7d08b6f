"""Notices new rows whose picks are not recorded as the training rows' were."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._data.gap_codes import GAP_CODES
from .._errors import listed

# How often rows like the training rows may raise the alarm.
_FALSE_ALARMS = 1e-4


@dataclass(frozen=True)
class Ranges:
    """Where the picks' values lay. A pick with NaN is not checked."""

    ends: np.ndarray  # [pick, 2]
    # [pick]: how many of the training rows were beyond them.
    beyond: np.ndarray
    rows: float
    # How many rows come together, as one person's do.
    together: float = 1.0

    def _chances(self, outside: np.ndarray, seen: np.ndarray, beyond: np.ndarray) -> np.ndarray:
        """Of so many outside or more. The rate is itself known only from the training rows."""
        from scipy.stats import betabinom  # slow to import

        count = outside // self.together
        trials = np.ceil(seen / self.together)
        earlier = beyond / self.together
        others = np.maximum((self.rows - beyond) / self.together, 1)
        return betabinom.sf(count - 1, trials, earlier + 1, others)

    def _strange(self, picked: np.ndarray) -> np.ndarray:
        """[row, pick]: the values outside that chance does not explain."""
        low, high = self.ends.T
        is_outside = (picked < low) | (picked > high)
        if not is_outside.any():
            return is_outside
        is_seen = ~np.isnan(picked)
        beyond = np.maximum(low / 2 - picked / 2, picked / 2 - high / 2)
        is_far = beyond > high - low
        is_negative = (picked < 0) & ((low == 0) | (low > 0) & (2 * beyond > high - low))
        is_code = np.isin(picked, GAP_CODES) & (is_far | is_negative)
        # Such a number is an ordinary one in a tail that other values reach into too.
        tail = np.where(is_outside & ~is_code, beyond, 0).max(axis=0)
        is_code &= beyond > 3 * tail
        # Even a long tail seldom takes most picks that far at once.
        is_moved = 2 * is_far.sum() > max(is_seen.sum(), 2)
        each = self._chances(is_outside.sum(axis=0), is_seen.sum(axis=0), self.beyond)
        is_shifted = (each < _FALSE_ALARMS / each.size) | is_moved
        # Picks that share their answers are recoded together, so the others' evidence is pooled.
        rest = ~is_shifted
        counts = is_outside[:, rest].any(axis=1).sum(), is_seen[:, rest].any(axis=1).sum()
        pooled = self._chances(*map(np.asarray, (*counts, (self.beyond[rest] + 1).sum())))
        return is_outside & (is_code | is_shifted | (pooled < _FALSE_ALARMS))

    def problem(self, picked: np.ndarray, names: list[Hashable]) -> str | None:
        """In words, if there is one. `picked` is [row, pick]."""
        strange = self._strange(picked)
        if not (found := np.flatnonzero(strange.any(axis=0))).size:
            return None
        found = found[np.argsort(-strange[:, found].sum(axis=0), kind="stable")]
        j = found[0]
        return (
            f"More lies outside the range of the original rows than chance explains, in "
            f"{listed([names[k] for k in found])} ({names[j]!r} has "
            f"{picked[strange[:, j], j][0]:g}, and ran from {self.ends[j, 0]:g} to "
            f"{self.ends[j, 1]:g})"
        )
