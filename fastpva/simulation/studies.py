"""How often each method finds the true matrix's picks, and how well its own predict new rows."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from .._correlation.methods import ESTIMATORS
from .._correlation.repaired import matrix_values
from .._correlation.result import Correlation
from .._data.columns import read_columns
from .._declared import documented, read_options
from .._errors import MOST_REPEATS, check_choice, check_count
from .._linalg.repair import is_semidefinite
from .._options import Method, Options, StudyOptions
from .._prediction.shares import predicted_shares
from .._runtime.parallel import Runner, Span, spans
from .._selection.job import Job
from .._selection.methods import SELECTION_METHODS
from .._selection.methods.base import DEFAULT_MODEL
from .._selection.picks import find_picks
from .._selection.read_request import read_request
from .._selection.sources.matrix import read_source
from .._tolerances import UNIT_DIAGONAL_TOLERANCE
from .._types import TableLike
from . import generators
from .generators import FAMILIES, TRANSFORMATIONS, Family, Transformation
from .outcomes import MEASURES, Study, outcome_of

# A method's name, or a function from rows by variables to a correlation matrix.
Estimator = Method | Callable[[np.ndarray], TableLike | Correlation]
Estimators = Method | Sequence[Method] | Mapping[str, Estimator]

SAMPLE_SIZES = (50, 150, 400, 1200, 3500, 10000)
SUBSET_SIZES = (2, 3, 4, 5, 6)
_VARIABLES = 10
_FEWEST_ROWS = 10
_TRANSFORMATIONS_PER_KIND = 5
_REPLICATES_PER_TASK = 10
_NEW_ROWS = 1000
# The studies compare picks alone, so every method has the same plain regression.
_LEAST_SQUARES = replace(DEFAULT_MODEL, shrinks=False)
STUDY_METHODS: tuple[Any, ...] = ("predictive", *ESTIMATORS)


@dataclass(frozen=True)
class _Design:
    study: str
    estimators: dict[str, Estimator]
    # Each transformation with each estimator's label.
    cells: list[tuple[str, str]]
    sizes: tuple[int, ...]
    seed: int
    p: int
    # None to draw one for each replicate.
    truth: np.ndarray | None


def _correlation_matrix(matrix: Any, label: str, p: int | None) -> np.ndarray:
    values = matrix_values(matrix)[0]
    if p and len(values) != p:
        raise ValueError(f"{label} must be a {p} by {p} matrix")
    is_correlation = np.abs(values.diagonal() - 1).max() <= UNIT_DIAGONAL_TOLERANCE
    if not (is_correlation and np.abs(values).max() <= 1 + UNIT_DIAGONAL_TOLERANCE):
        raise ValueError(
            f"{label} must be a correlation matrix, with ones on its diagonal and nothing beyond 1"
        )
    return values


def _picks_from_matrix(matrix: Any, q: int) -> list[int]:
    source = read_source(matrix, Runner())
    options = read_options("select", Options, {})
    return find_picks(source, read_request(source.names, q, options), Runner()).path.picks


def _picks(estimator: Estimator, data: np.ndarray, q: int) -> list[int]:
    if callable(estimator):
        matrix = estimator(data.copy())
        _correlation_matrix(matrix, "what an estimator returns", data.shape[1])
        return _picks_from_matrix(matrix, q)
    job = Job.of(data, q, read_options("select", Options, {"method": estimator}))
    return job.picks_on(job.columns, Runner()).picks


def _replicate(design: _Design, family: Family, n: int, number: int) -> np.ndarray:
    """[cell, size]: the proportion found, the efficiency, and the share predicted."""
    rng = np.random.default_rng([design.seed, FAMILIES.index(family), n, number])
    p = design.p
    truth = generators.wishart_correlation(p, seed=rng) if design.truth is None else design.truth
    q = max(design.sizes)
    ideal = _picks_from_matrix(truth, q)
    latent = generators.latent_rows(truth, n, family, seed=rng)
    new_latent = generators.latent_rows(truth, _NEW_ROWS, family, seed=rng)

    def observed(kind: Any) -> tuple[np.ndarray, np.ndarray]:
        data = latent.copy(order="F")
        new = new_latent.copy(order="F")
        if kind != "none":
            for k, j in enumerate(ideal if design.study == "sample_size" else range(p)):
                how = kind, k % _TRANSFORMATIONS_PER_KIND + 1
                data[:, j] = generators.transform(latent[:, j], *how)
                new[:, j] = generators.transform_new(new_latent[:, j], latent[:, j], *how)
        return data, new

    @functools.cache
    def unexplained(subset: frozenset[int]) -> float:
        rows = truth[sorted(subset)]
        return p - float((rows * np.linalg.solve(rows[:, sorted(subset)], rows)).sum())

    def path(label: str, kind: str, data: np.ndarray) -> tuple[int, ...]:
        try:
            return tuple(_picks(design.estimators[label], data, q))
        except Exception as error:
            setting = f"family {family!r}, transformation {kind!r}, n={n}, seed {design.seed}"
            error.add_note(f"Method {label!r} failed in replicate {number} ({setting}).")
            raise

    scores = []
    for kind, cells in itertools.groupby(design.cells, key=lambda cell: cell[0]):
        data, new = observed(kind)
        # Greedy subsets are nested, so one run serves every size.
        paths = [path(label, kind, data) for _, label in cells]
        subsets = sorted({picks[:size] for picks in paths for size in design.sizes})
        tables = read_columns(data), read_columns(new)
        (shares,) = predicted_shares(*tables, subsets, _LEAST_SQUARES, [np.ones(p)], Runner())
        for picks, size in itertools.product(paths, design.sizes):
            found = frozenset(picks[:size])
            wanted = frozenset(ideal[:size])
            efficiency = unexplained(wanted) / unexplained(found)
            predicted = shares.held_out[subsets.index(picks[:size])]
            scores.append((len(found & wanted) / size, efficiency, predicted))
    return np.reshape(scores, (len(design.cells), len(design.sizes), len(MEASURES)))


def _replicates(design: _Design, task: tuple[Family, int, Span]) -> np.ndarray:
    family, n, span = task
    return np.array([_replicate(design, family, n, number) for number in range(*span)])


def _read_truth(p: int | None, matrix: Any) -> tuple[int, np.ndarray | None]:
    p = p if p is None else check_count("p", p, 2)
    if matrix is None:
        return p or _VARIABLES, None
    truth = _correlation_matrix(matrix, "matrix", p).astype(float)
    if not is_semidefinite(truth):
        raise ValueError("matrix is not positive semidefinite; see fastpva.repair")
    return len(truth), truth


def _read_design(
    study: str, methods: Estimators, kinds: Any, sizes: Any, seed: int, p: int | None, matrix: Any
) -> _Design:
    p, truth = _read_truth(p, matrix)
    named = dict(methods) if isinstance(methods, Mapping) else {m: m for m in _several(methods)}
    for label, estimator in named.items():
        if not isinstance(label, str):
            raise TypeError("give an estimator of your own a name: methods={'mine': function}")
        if not callable(estimator):
            check_choice("methods", estimator, SELECTION_METHODS)
    # The paper runs a method that tells ordinal columns apart on ordinal data alone.
    ordinal_only = [name for name, method in SELECTION_METHODS.items() if method.needs_kinds]
    pairs = itertools.product(_chosen("transformations", kinds, TRANSFORMATIONS), named)
    cells = [(k, label) for k, label in pairs if named[label] not in ordinal_only or k == "ordinal"]
    subset_sizes = tuple(check_count("q", size) for size in _several(sizes))
    # Efficiency is a ratio of what is left, so the picks must leave something.
    rank = p if truth is None else int(np.linalg.matrix_rank(truth, hermitian=True))
    if not 0 < max(subset_sizes, default=0) < rank:
        raise ValueError(f"q must be from 1 to {rank - 1}")
    return _Design(study, named, cells, subset_sizes, seed, p, truth)


def _several(values: Any) -> tuple[Any, ...]:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return (values,) if is_one else tuple(values)


def _chosen(argument: str, given: Any, choices: Sequence[str]) -> tuple[Any, ...]:
    for value in (values := _several(given)):
        check_choice(argument, value, choices)
    return values


def _run(design: _Design, families: Any, rows: Any, replicates: int, runner: Runner) -> Study:
    least = max(_FEWEST_ROWS, max(design.sizes) + 1)
    sizes = [check_count("n", n, least) for n in _several(rows)]
    settings = list(itertools.product(_chosen("families", families, FAMILIES), sizes))
    parts = spans(check_count("replicates", replicates, 2, MOST_REPEATS), _REPLICATES_PER_TASK)
    tasks = [(family, n, part) for part in parts for family, n in settings]
    stage = design.study.replace("_", "-") + " study"
    results = runner.distribute(_replicates, design, tasks, 0.1 * len(tasks), stage)
    outcomes = []
    for s, (family, n) in enumerate(settings):
        scores = np.concatenate(results[s :: len(settings)])
        for c, (kind, label) in enumerate(design.cells):
            for k, q in enumerate(design.sizes):
                setting = design.study, family, kind, n, q
                outcomes.append(outcome_of(setting, label, scores[:, c, k]))
    return Study(tuple(outcomes))


@documented
def sample_size_study(
    methods: Estimators = STUDY_METHODS,
    *,
    n: int | Sequence[int] = SAMPLE_SIZES,
    q: int = 5,
    families: Family | Sequence[Family] = "gaussian",
    transformations: Transformation | Sequence[Transformation] = TRANSFORMATIONS,
    replicates: int = 1000,
    p: int | None = None,
    matrix: TableLike | Correlation | None = None,
    **options: Unpack[StudyOptions],
) -> Study:
    """Compare methods as the number of rows grows.

    Each replicate draws a correlation matrix of `p` variables, finds its `q` ideal picks, and
    draws rows in which only those are transformed. Every method sees the same rows, which depend
    only on the seed, the family, `n` and the replicate.

    Parameters
    ----------
    {methods}
    n : int or sequence of int, default (50, 150, 400, 1200, 3500, 10000)
        The numbers of rows.
    q : int, default 5
        The number of picks, below `p`.
    families : {'gaussian', 't', 'laplace'} or a sequence of them, default 'gaussian'
        The distributions of the rows; see `latent_rows`.
    {settings}
    {options}

    Returns
    -------
    Study
        How many of the ideal variables each method finds, and how well its picks predict.

    References
    ----------
    {paper}

    Examples
    --------
    >>> from fastpva import simulation
    >>> study = simulation.sample_size_study("pearson", n=50, transformations="none", replicates=2)
    >>> [(outcome.method, outcome.n, outcome.q) for outcome in study.outcomes]
    [('pearson', 50, 5)]
    """
    checked = read_options("sample_size_study", StudyOptions, options)
    design = _read_design("sample_size", methods, transformations, [q], checked["seed"], p, matrix)
    return _run(design, families, n, replicates, Runner.of(checked))


@documented
def subset_size_study(
    methods: Estimators = STUDY_METHODS,
    *,
    n: int = 500,
    q: int | Sequence[int] = SUBSET_SIZES,
    families: Family | Sequence[Family] = FAMILIES,
    transformations: Transformation | Sequence[Transformation] = TRANSFORMATIONS,
    replicates: int = 1000,
    p: int | None = None,
    matrix: TableLike | Correlation | None = None,
    **options: Unpack[StudyOptions],
) -> Study:
    """Compare methods as the number of picks grows.

    It is like `sample_size_study`, except that all the variables are transformed.

    Parameters
    ----------
    {methods}
    n : int, default 500
        The number of rows.
    q : int or sequence of int, default (2, 3, 4, 5, 6)
        The numbers of picks, each below `p`.
    families : {'gaussian', 't', 'laplace'} or a sequence of them, default all
        The distributions of the rows; see `latent_rows`.
    {settings}
    {options}

    Returns
    -------
    Study
        How many of the ideal variables each method finds, and how well its picks predict.

    References
    ----------
    {paper}

    Examples
    --------
    >>> from fastpva import simulation
    >>> study = simulation.subset_size_study("pearson", q=[2, 3], families="t", replicates=2)
    >>> [outcome.q for outcome in study.where(transformation="ordinal")]
    [2, 3]
    """
    checked = read_options("subset_size_study", StudyOptions, options)
    design = _read_design("subset_size", methods, transformations, q, checked["seed"], p, matrix)
    return _run(design, families, n, replicates, Runner.of(checked))
