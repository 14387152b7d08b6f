"""For additive selection: each column as a block of functions, and as a target to explain."""

from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet, nominal_columns
from .._errors import listed
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .._tolerances import LEAST_FUNCTION_LENGTH
from .covariates import Adjustment
from .splines import MOST_KNOTS, fit_functions

MOST_CATEGORIES = 64


@dataclass(frozen=True)
class Blocks:
    functions: np.ndarray  # [function, row], times the roots of the row weights
    owner: np.ndarray  # [function]: its column, in order
    target_share: np.ndarray  # [function]: its part in its column's variance, or 0
    n_columns: int

    def diagonal(self) -> np.ndarray:
        return np.bincount(self.owner, self.target_share, self.n_columns)

    def of(self, j: int) -> np.ndarray:
        return self.functions[slice(*np.searchsorted(self.owner, [j, j + 1]))]


def check_categories(columns: ColumnSet) -> None:
    most = min(MOST_CATEGORIES, max(columns.n_rows // 2, 3))
    if too_fine := [j for j in nominal_columns(columns) if len(columns.categories[j]) > most]:
        raise ValueError(
            f"more than {most} unordered categories in "
            f"{listed([columns.names[j] for j in too_fine])}; merge some or leave the column out"
        )


def _orthonormal_again(functions: np.ndarray, n_targets: int) -> tuple[np.ndarray, np.ndarray]:
    """Once covariates are out: the targets' own directions first, with what variance they have."""
    _, lengths, targets = np.linalg.svd(functions[:n_targets], full_matrices=False)
    targets = targets[lengths > LEAST_FUNCTION_LENGTH]
    shares = lengths[lengths > LEAST_FUNCTION_LENGTH] ** 2 / n_targets
    rest = functions[n_targets:] - functions[n_targets:] @ targets.T @ targets
    _, lengths, rest = np.linalg.svd(rest, full_matrices=False)
    rest = rest[lengths > LEAST_FUNCTION_LENGTH]
    return np.vstack([targets, rest]), np.append(shares, np.zeros(len(rest)))


def build_blocks(columns: ColumnSet, runner: Runner) -> Blocks:
    varying = columns.varying()
    nominal = set(nominal_columns(columns))
    width = (MOST_KNOTS + 3) * varying.count + sum(len(columns.categories[j]) for j in nominal)
    rows = columns.n_rows
    weights = columns.weights.values
    require_memory(16 * width * (rows + min(rows, width)), "additive selection")
    roots = np.sqrt(weights / weights.sum())

    adjustment = Adjustment.of(columns, "normal ranks") if columns.roles.covariates.size else None

    def expand(span: Span) -> list[tuple[np.ndarray, np.ndarray]]:
        found = []
        for j, column in zip(varying.positions[slice(*span)], varying.block(span), strict=True):
            fitted = fit_functions(column, j in nominal, weights)
            functions = fitted.functions(column) * roots
            count = fitted.n_targets
            shares = (np.arange(fitted.size) < count) / count
            if adjustment:
                adjustment.take_out(functions, np.broadcast_to(np.isnan(column), functions.shape))
                functions, shares = _orthonormal_again(functions, count)
            found.append((functions, shares))
        return found

    tasks = spans(varying.count, max(min(10**5 // rows, 64), 1))
    # Mostly Python's own time, which more threads would not shorten.
    parts = Runner(1, runner.progress).map(expand, tasks, 5e-4 * varying.count, "splines")
    functions, shares = zip(*(item for part in parts for item in part), strict=True)
    return Blocks(
        functions=np.concatenate(functions),
        owner=np.repeat(varying.positions, [*map(len, shares)]),
        target_share=np.concatenate(shares),
        n_columns=len(columns.names),
    )
