"""The form LUCK among the columns, before any step. A search reads only a few of its rows."""

from collections.abc import Callable

import numpy as np

from ...._kernels.compiling.lanes import WIDE, WIDTH
from ...._lazy import lazy
from ...._linalg.projected import Projected
from ...._runtime.parallel import Runner, spans

# Costs are counted in rows of the matrix. These are for a pass over the scores, whatever it finds,
# and for a pick, with its share of the passes and of the plans that fail.
_PASS = 2 * WIDTH
_PICK = 4
# Multiplications that take as long as Python needs to arrange a pass.
_ARRANGING = 10**7


class Luck:
    """From the whole matrix."""

    def __init__(self, whole: Callable[[], np.ndarray]) -> None:
        self._whole = whole

    @lazy
    def matrix(self) -> np.ndarray:
        return self._whole()

    @property
    def is_dear(self) -> bool:
        """Whether each request takes a pass over the scores."""
        return False

    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal()

    def among(self, which: np.ndarray) -> np.ndarray:
        return self.matrix[which][:, which]

    def rows(self, which: np.ndarray) -> np.ndarray:
        return self.matrix[which]


class LuckFromScores(Luck):
    """From the scores, until that has cost as much as the whole matrix does."""

    def __init__(
        self,
        whole: Callable[[], np.ndarray],
        scores: Projected,
        row_shares: np.ndarray,
        expected: int,
        runner: Runner,
    ) -> None:
        super().__init__(whole)
        self._scores = scores
        self._row_shares = row_shares
        self._runner = runner
        stored = scores.scores.size
        self._pass = _PASS + _ARRANGING / max(stored, 1)
        self._allowance = stored / scores.shape[1] / 2
        if _PICK * expected + 3 * self._pass > self._allowance:
            self._allowance = 0.0

    @property
    def is_dear(self) -> bool:
        return self._allowance > 0 and "matrix" not in vars(self)

    def _affords(self, cost: float) -> bool:
        self._allowance -= cost
        return self.is_dear

    def diagonal(self) -> np.ndarray:
        if not self._affords(self._pass):
            return super().diagonal()
        squares = self._scores.squares(self._row_shares, self._runner)
        return np.where(self._scores.variances > 0, squares, 0.0)

    def among(self, which: np.ndarray) -> np.ndarray:
        if not self._affords(which.size / len(self._scores) * (which.size + self._pass)):
            return super().among(which)
        return self._scores.only(which).matrix(self._row_shares, np.dtype(float), self._runner)

    def rows(self, which: np.ndarray) -> np.ndarray:
        if not self._affords(which.size + self._pass):
            return super().rows(which)
        scores = self._scores
        runner = self._runner
        parts = []
        for start, stop in spans(which.size, WIDE):
            weighted = scores.residuals(scores.scores[which[start:stop]], runner) * self._row_shares
            parts.append(scores.scores.products(scores.residuals(weighted, runner), runner))
        return np.where(scores.variances > 0, np.vstack(parts), 0.0)
