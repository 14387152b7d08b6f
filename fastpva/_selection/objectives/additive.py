"""Additive selection: a pick explains the others through any smooth function of itself."""

import numpy as np

from ..._linalg.readings import EXACT
from ..._runtime.parallel import Runner
from ..._scoring.blocks import Blocks
from ..._tolerances import ADDITIVE_TIE, EXHAUSTED_COLUMN, EXHAUSTED_FUNCTION
from ..objective import Objective
from ..request import Request
from .tally import Tally


class AdditiveGrowth:
    """What the picked blocks leave.

    For each block B this keeps B P B' and B P Y', where P projects off the picks and Y holds the
    targets. A pick downdates both by its whole block.
    """

    def __init__(self, blocks: Blocks, importance: np.ndarray, width: int) -> None:
        self.blocks = blocks
        self.importance = importance
        self.initial = blocks.diagonal()
        self.size = blocks.n_columns
        self._remaining = self.initial.copy()
        self._tally = Tally(self.initial, importance, width, EXACT)
        self._shares: list[float] = []
        weights = importance[blocks.owner] * blocks.target_share
        targets = blocks.functions[weights > 0] * np.sqrt(weights[weights > 0])[:, None]
        # Only Y'Y matters, so more targets than rows can be replaced by fewer.
        if len(targets) > targets.shape[1]:
            targets = np.asarray(np.linalg.qr(targets, "r"))
        self.targets: np.ndarray = targets
        self._cross = blocks.functions @ self.targets.T
        self.directions = np.empty((0, targets.shape[1]))
        sizes = np.bincount(blocks.owner, minlength=self.size)
        starts = np.cumsum(sizes) - sizes
        # Blocks of one size are worked on together: their columns, their functions, and B P B'.
        self._batches = []
        for size in np.unique(sizes[sizes > 0]):
            columns = np.flatnonzero(sizes == size)
            grams = np.tile(np.eye(size), (columns.size, 1, 1))
            self._batches.append((columns, starts[columns, None] + np.arange(size), grams))

    @property
    def constants(self) -> tuple[object, ...]:
        """What a copy can share."""
        return self.blocks, self.targets, self._tally

    def shares(self) -> list[float]:
        return self._shares

    def finish(self) -> np.ndarray:
        return np.where(self._remaining > EXHAUSTED_COLUMN, self._remaining, 0.0)

    def new_directions(self, j: int) -> np.ndarray:
        block = self.blocks.of(j)
        for _ in range(2):
            block = block - (block @ self.directions.T) @ self.directions
        _, lengths, directions = np.linalg.svd(block, full_matrices=False)
        return directions[lengths**2 > EXHAUSTED_FUNCTION]

    def best(self, allowed: np.ndarray, value: np.ndarray) -> int:
        """The largest gain beyond chance, so that a block does not win by its size alone."""
        room = max(self.directions.shape[1] - 1 - len(self.directions), 1)
        chance = (self.importance * self.finish()).sum() / room
        scores = np.full(self.size, -np.inf)
        for columns, members, grams in self._batches:
            spreads, axes = np.linalg.eigh(grams)
            alive = spreads > 10 * EXHAUSTED_FUNCTION
            cross = self._cross[members]
            along = (axes * (cross @ cross.transpose(0, 2, 1) @ axes)).sum(axis=1)
            gains = (alive * along / np.maximum(spreads, EXHAUSTED_FUNCTION)).sum(axis=1)
            excess = gains - chance * alive.sum(axis=1)
            scores[columns] = np.where(alive.any(axis=1), excess * value[columns], -np.inf)
        scores[~allowed] = -np.inf
        if not chance or scores.max() == -np.inf:
            return -1
        return int(np.argmax(scores >= scores.max() - ADDITIVE_TIE * chance * room))

    def add(self, j: int, last: bool = False) -> None:
        blocks = self.blocks
        directions = self.new_directions(j)
        overlaps = blocks.functions @ directions.T
        explained = blocks.target_share * (overlaps**2).sum(axis=1)
        self._remaining -= np.bincount(blocks.owner, explained, self.size)
        self.directions = np.vstack([self.directions, directions])
        self._cross -= overlaps @ (directions @ self.targets.T)
        for _, members, grams in self._batches:
            grams -= overlaps[members] @ overlaps[members].transpose(0, 2, 1)
        self._shares.append(self._tally.share(self.finish()))


class Additive(Objective):
    def __init__(self, blocks: Blocks, importance: np.ndarray, width: int) -> None:
        self.blocks = blocks
        self.importance = importance
        self.width = width

    def growth(self, request: Request, runner: Runner) -> AdditiveGrowth:
        return AdditiveGrowth(self.blocks, self.importance, self.width)

    def loss(self, picks: list[int], runner: Runner) -> float:
        state = AdditiveGrowth(self.blocks, self.importance, self.width)
        for j in picks:
            state.add(j)
        return float(self.importance @ state.finish())
