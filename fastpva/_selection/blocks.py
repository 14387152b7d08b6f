"""For additive selection: each column as a block of functions, and as a target to explain."""

from dataclasses import dataclass

import numpy as np

from .._correlation.coding import code_block
from .._correlation.ranked import normal_scores
from .._data.bases import Basis, indicator_basis, spline_basis
from .._data.columns import ColumnSet, nominal_columns
from .._errors import listed
from .._memory import require_memory
from .._parallel import Runner, Span, spans

# One interior knot per hundred observed rows, up to three: four to six functions per column.
_ROWS_PER_KNOT, _MOST_KNOTS = 100, 3
# Below this many rows, a quadratic is all that can be afforded.
_ROWS_FOR_CUBIC = 50
MOST_CATEGORIES = 64


@dataclass(frozen=True)
class Expansion:
    """The functions of one column. They are centred, orthonormal, and 0 in a gap."""

    values: np.ndarray  # distinct, in order
    scores: np.ndarray | None  # their normal scores; None for a nominal column
    basis: Basis
    mean: np.ndarray
    mixing: np.ndarray  # [basis function, function]; the first function is the normal score

    @property
    def size(self) -> int:
        return self.mixing.shape[1]

    @property
    def n_targets(self) -> int:
        """A nominal column has no normal score, so all its contrasts are explained."""
        return self.size if self.scores is None else 1

    def usable(self, column: np.ndarray) -> np.ndarray:
        """A category that was not seen in fitting counts as a gap."""
        return np.isin(column, self.values) if self.scores is None else ~np.isnan(column)

    def functions(self, column: np.ndarray) -> np.ndarray:
        """[function, row]"""
        out, usable = np.zeros((self.size, column.size)), self.usable(column)
        if usable.any():
            x = column[usable]
            x = x if self.scores is None else np.interp(x, self.values, self.scores)
            out[:, usable] = (self.basis.design(x) @ self.mixing - self.mean @ self.mixing).T
        return out


def _expand(column: np.ndarray, is_nominal: bool, weights: np.ndarray) -> Expansion:
    observed = ~np.isnan(column)
    x, mass = column[observed], weights[observed]
    values, first = np.unique(x, return_index=True)
    if is_nominal:
        basis: Basis = indicator_basis(x)
    else:
        ranked = np.empty((1, x.size))
        normal_scores(code_block(x[None]), mass, ranked)
        x, rows = ranked[0], mass.sum()
        knots = int(min(rows // _ROWS_PER_KNOT, _MOST_KNOTS))
        # Knots are spread over the distinct values, so that weights equal repeated rows.
        basis = spline_basis(x[first], knots, 3 if rows >= _ROWS_FOR_CUBIC else 2)
    design = basis.design(x).toarray()
    mean = mass @ design / mass.sum()
    centred = (design - mean) * np.sqrt(mass / weights.sum())[:, None]
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    kept = spreads > 1e-10 * spreads[-1]
    mixing = axes[:, kept] / np.sqrt(spreads[kept])
    if not is_nominal:
        score = mixing.T @ (centred.T @ (x * np.sqrt(mass)))
        mixing = mixing @ np.linalg.qr(score[:, None], "complete")[0]
    return Expansion(values, None if is_nominal else x[first], basis, mean, mixing)


@dataclass(frozen=True)
class Blocks:
    expansions: dict[int, Expansion]  # by column; a constant one has none
    functions: np.ndarray  # [function, row], times the roots of the row weights
    owner: np.ndarray  # [function]: its column, in order
    target_share: np.ndarray  # [function]: its part in its column's variance, or 0
    n_columns: int

    def diagonal(self) -> np.ndarray:
        return (np.bincount(self.owner, minlength=self.n_columns) > 0).astype(float)

    def of(self, j: int) -> np.ndarray:
        return self.functions[slice(*np.searchsorted(self.owner, [j, j + 1]))]


def check_categories(columns: ColumnSet) -> None:
    most = min(MOST_CATEGORIES, max(columns.n_rows // 2, 3))
    if too_fine := [j for j in nominal_columns(columns) if len(columns.categories[j]) > most]:
        raise ValueError(
            f"more than {most} unordered categories in "
            f"{listed([columns.names[j] for j in too_fine])}; merge some or leave the column out"
        )


def build_blocks(columns: ColumnSet, runner: Runner) -> Blocks:
    varying, nominal = columns.varying(), set(nominal_columns(columns))
    width = (_MOST_KNOTS + 3) * varying.count + sum(len(columns.categories[j]) for j in nominal)
    rows, weights = columns.n_rows, columns.weights.values
    require_memory(16 * width * (rows + min(rows, width)), "additive selection")
    roots = np.sqrt(weights / weights.sum())

    def expand(span: Span) -> list[tuple[Expansion, np.ndarray]]:
        found = []
        for j, column in zip(varying.positions[slice(*span)], varying.block(span), strict=True):
            expansion = _expand(column, j in nominal, weights)
            found.append((expansion, expansion.functions(column) * roots))
        return found

    tasks = spans(varying.count, max(min(10**5 // rows, 64), 1))
    # Mostly Python's own time, which more threads would not shorten.
    parts = Runner(1, runner.progress).map(expand, tasks, 5e-4 * varying.count, "splines")
    expansions, functions = zip(*(item for part in parts for item in part), strict=True)
    shares = [(np.arange(each.size) < each.n_targets) / each.n_targets for each in expansions]
    return Blocks(
        expansions=dict(zip(varying.positions.tolist(), expansions, strict=True)),
        functions=np.concatenate(functions),
        owner=np.repeat(varying.positions, [each.size for each in expansions]),
        target_share=np.concatenate(shares),
        n_columns=len(columns.names),
    )
