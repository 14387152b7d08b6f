"""Two blocks whose scores should agree: what they do in held-out rows, and which penalty suits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._data.dealing import deal
from .._errors import TooLittleDataError
from .._lazy import lazy
from .._tolerances import RANK_TOLERANCE, TINY
from ._covariance import BlockCovariance, CovarianceMatrix, slices
from ._independence import Independence
from ._results import Components
from ._rows import FOLDS, Rows, Units
from ._solver import UpTo
from ._whitening import Penalty

Penalties = Sequence[Penalty | float]
_FEWEST_ROWS = 2 * FOLDS


@dataclass(frozen=True)
class ClassRule:
    """Each class's scores are taken as normal, with one covariance for all the classes."""

    means: np.ndarray  # [class, component]
    shares: np.ndarray
    # [component]: the variance within classes, with any penalty added.
    variances: np.ndarray

    @classmethod
    def of(
        cls, rows: Rows, coefficients: np.ndarray, singular: np.ndarray, correlations: np.ndarray
    ) -> "ClassRule":
        """The second block has the classes' indicators, and the scores have a variance of 1."""
        indicators = rows.parts[1]
        weights = rows.weights
        scores = rows.sample.parts[0] @ coefficients
        shares = indicators.T @ weights.shares
        means = (
            indicators.T @ (scores * weights.shares[:, None]) / np.maximum(shares, TINY)[:, None]
        )
        penalised = (
            np.divide(correlations, singular, np.ones(singular.size), where=singular > 0) ** 2
        )
        observations = weights.counts.sum()
        within = np.maximum(penalised - correlations**2, RANK_TOLERANCE)
        return cls(means, shares, within * (observations - 1) / max(observations - shares.size, 1))

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        """[row, class], up to a constant in each row."""
        slopes = self.means / self.variances
        return (
            scores @ slopes.T - (slopes * self.means).sum(axis=1) / 2 + np.log(self.shares + TINY)
        )


@dataclass(frozen=True)
class HeldOut:
    """Sums over the held-out rows, with a value for each component."""

    # Of the two scores, and of each with itself.
    products: np.ndarray
    squares: np.ndarray  # [block, component]
    # Of the second score less its prediction from the first.
    errors: np.ndarray
    # The shares of all the rows whose class was predicted, and that the commonest class has.
    right: float
    commonest: float

    @property
    def correlations(self) -> np.ndarray:
        """NaN for a component that no fold has."""
        spreads = np.sqrt(self.squares.prod(axis=0))
        return self.products / np.where(spreads > 0, spreads, np.nan)

    @property
    def r_squared(self) -> np.ndarray:
        return 1 - self.errors / np.where(self.squares[1] > 0, self.squares[1], np.nan)


def _splits(rows: Rows) -> Iterator[tuple[Rows, Rows, np.ndarray]]:
    """The training rows, the held-out ones, and their shares of all the weight."""
    units = np.arange(rows.count) if rows.groups is None else rows.groups
    units = np.unique(units, return_inverse=True)[1]
    if rows.count < _FEWEST_ROWS or units.max() < 1:
        raise TooLittleDataError(
            f"choosing by held-out rows needs {_FEWEST_ROWS} rows, in at least two groups; "
            "give penalty or df as a number"
        )
    of_row = deal(units, FOLDS, np.random.default_rng(0).permutation(units.max() + 1))
    for fold in range(of_row.max() + 1):
        training, held = (np.flatnonzero((of_row == fold) == side) for side in (False, True))
        yield rows.take(training), rows.take(held), rows.weights.shares[held]


def _fold_sums(
    training: Rows,
    held: Rows,
    shares: np.ndarray,
    blocks: Independence,
    count: int,
    has_classes: bool,
) -> np.ndarray:
    """[(products, squares, squares, errors, right), component]"""
    singular, parts = blocks.pairs(UpTo(count))
    correlations, parts = blocks.unit_variates(singular, parts)
    x, y = (
        np.nan_to_num(centre.times(values, part))
        for centre, values, part in zip(training.centres, held.parts, parts, strict=True)
    )
    sums = np.zeros((5, count))
    sums[:4, : singular.size] = shares @ np.array([x * y, x**2, y**2, (y - correlations * x) ** 2])
    if has_classes:
        predicted = (
            ClassRule.of(training, parts[0], singular, correlations).log_odds(x).argmax(axis=1)
        )
        sums[4] = shares @ (predicted == held.parts[1].indices)
    return sums


def _as_matrix(covariance: BlockCovariance, rows: int) -> BlockCovariance:
    """Formed once, for several penalties, unless it is wide."""
    is_wide = max(covariance.sizes) > rows
    return covariance if is_wide else CovarianceMatrix(covariance.matrix, covariance.sizes)


@dataclass(frozen=True)
class Pairing:
    units: Units
    # The penalties of the two blocks, for each choice, from the heaviest.
    choices: Sequence[Penalties]
    has_classes: bool = False

    def _held_out(
        self, rows: Rows, count: int, choices: Sequence[Penalties] | None
    ) -> list[HeldOut]:
        """For each of the `choices`, or else for the one that each fold makes for itself."""
        sums = np.zeros((len(choices or [0]), 5, count))
        for training, held, shares in _splits(rows):
            own = choices or [self.choices[self.best(training)]]
            covariance = training.covariance
            covariance = _as_matrix(covariance, training.count) if len(own) > 1 else covariance
            if not all(covariance.diagonal()[cut].any() for cut in slices(covariance.sizes)):
                raise TooLittleDataError("a block does not vary once some rows are held out")
            for k, penalties in enumerate(own):
                blocks = Independence.of(covariance, range(2), None, penalties)
                sums[k] += _fold_sums(training, held, shares, blocks, count, self.has_classes)
        commonest = (rows.parts[1].T @ rows.weights.shares).max() if self.has_classes else 0
        return [HeldOut(x[0], x[1:3], x[3], float(x[4, 0]), float(commonest)) for x in sums]

    def best(self, rows: Rows | None = None) -> int:
        """The choice with the highest held-out correlation. Classes count every component's."""
        if len(self.choices) == 1:
            return 0
        rows = rows or self.units.rows
        found = self._held_out(rows, rows.sizes[1] - 1 if self.has_classes else 1, self.choices)
        return int(np.argmax([np.nansum(each.correlations) for each in found]))

    def held_out(self, count: int) -> HeldOut | None:
        """Each fold chooses its own penalty. None if the rows are too few."""
        try:
            return self._held_out(self.units.rows, count, None)[0]
        except TooLittleDataError:
            return None


@dataclass(frozen=True, eq=False, repr=False)
class Paired(Components):
    """What the results of CCA, LDA and ACE share."""

    _pairing: Pairing | None = field(kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_pairing": None}

    @lazy
    def _held_out(self) -> HeldOut | None:
        return self._pairing.held_out(self.eigenvalues.size) if self._pairing else None

    @property
    def held_out_correlations(self) -> np.ndarray | None:
        """The correlation of each pair of scores in held-out rows, by five folds.

        It is worked out when it is first read or the result is printed. It is None without rows,
        or with too few.
        """
        return self._held_out.correlations if self._held_out else None

    def _leading(self, eigenvalues: np.ndarray) -> tuple[str, np.ndarray]:
        name = "correlation" if self.end == "largest" else "penalised correlation"
        return name, np.abs(eigenvalues - 1)

    def _in_new_rows(self) -> list[str]:
        if not (found := self._held_out):
            return []
        return [f"In held-out rows, the leading scores correlate {found.correlations[0]:.4f}."]
