"""Fills the compile cache, by running small jobs that between them need every kernel."""

import itertools
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from . import kernels, multivariate
from ._assessment.held_out import cross_validate
from ._correlation.estimate import correlation
from ._correlation.primitives import bvn_cdf, polychoric_from_table, rank
from ._data.parts import Part
from ._declared import check_option
from ._forms.api import short_form
from ._kernels.compiling.lanes import WIDE
from ._linalg.counted import COUNTERS, products_of_excesses
from ._linalg.products import add_unpacked
from ._runtime.cores import default_threads
from ._runtime.parallel import Runner
from ._scoring.distributions import Distributions
from ._selection.api import select, select_matrix

_IN_A_WORKER = "import sys, fastpva._precompile as p; p.run(*map(int, sys.argv[1:]))"


def _answers(rows: int = 120, columns: int = 12) -> np.ndarray:
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns))
    return np.digitize(latent, [-1, 0, 1, 2]).astype(float)


def _awkward() -> np.ndarray:
    """With continuous columns, near copies, rare events, and gaps of which some follow answers."""
    rng = np.random.default_rng(1)
    data = _answers(400)
    data[:, :3] += rng.normal(size=(400, 3))
    data[:, 3] = data[:, 0] + 0.01 * rng.normal(size=400)
    data[:, 4:6] = np.eye(400, 2).repeat(3, axis=0)[:400]
    data[data[:, 6] < 2, 7] = np.nan
    return np.where(rng.random(data.shape) < 0.05, np.nan, data)


def _polychoric() -> None:
    correlation(_awkward(), "polychoric", missing="pairwise", standard_errors=True).covariance()


def _latent() -> None:
    for data in _awkward(), np.nan_to_num(_awkward()):
        select(data, 3, method="latent")
    select(_answers(40, 100), 3, method="latent", wide=True)
    select(_answers(40, 600), 3, method="latent", repair="fast")


def _tables() -> None:
    counts = np.array([[9, 2], [3, 8]])
    polychoric_from_table(counts)
    for table in counts, counts.T, counts.astype(float):
        kernels.polychoric_from_table(table)
        kernels.polychoric_from_table(table, kernels.SHRINK)
    for h, k in itertools.product((0, 0.1), repeat=2):
        kernels.bvn_cdf(h, k, 0.3)
    kernels.average_ranks(np.arange(3.0))
    for dtype in np.float64, np.float32:
        kernels.schur_downdate(np.eye(2, dtype=dtype), 0)


def _prediction() -> None:
    for data in _answers(), _awkward():
        for method in "predictive", "additive":
            selection = select(data, 3, method=method)
            selection.predict_interval(data)
            cross_validate(selection)
    select(_awkward(), 3, missing="planned").predict(_awkward(), others=True)
    short_form(_answers(), {"scale": list(range(12))}, 3)


def _other_correlations() -> None:
    methods: list[Any] = ["pearson", "spearman", "copula"]
    for method in methods:
        for dtype in np.float64, np.float32:
            for data in _answers(20, 300), _answers(20, 300) // 2, _awkward():
                correlation(data, method, dtype=dtype)
    rank(_awkward())
    bvn_cdf(0.1, 0.2, 0.3)


def _searches() -> None:
    searches: list[Any] = ["greedy", "swap", "exact"]
    criteria: list[Any] = ["trace", "determinant"]
    for dtype in np.float64, np.float32:
        matrix = np.corrcoef(_answers().T).astype(dtype)
        for criterion in criteria:
            for search in searches:
                select_matrix(matrix, 3, search=search, criterion=criterion)
        select(_answers(400, 280), 270, dtype=dtype)


def _other_storage() -> None:
    counts = sparse.csr_array(np.maximum(_answers(300, 200) - 3, 0))
    for data in counts, counts[:10], _answers(2**8, 2**14).astype(np.int8):
        select(data, 3)
    select(counts, 3, wide=False)
    # Large enough for bytes, bits, sums and rough products.
    for data in _answers(2**13, 2**7), _answers(2**8, 2**12), counts, counts.toarray() + 0.5:
        cross_validate(data, 3, blocks=False)
    select(_answers(2**13, 2**7), 3)
    # These two depend on the processor's registers, and not on the input.
    add_unpacked(np.eye(1), np.eye(1, WIDE), np.eye(1, WIDE))
    for counter in COUNTERS:
        products_of_excesses(counter, np.zeros((1, 1), np.uint8), np.eye(1, 2), 1, Runner())
    multivariate.mca(_answers(), 2)


def _floors_and_chunks() -> None:
    data = _awkward()
    for dtype in np.float64, np.float32:
        select(data, floor=0.2, dtype=dtype)
    select(data, 3, bundles=np.arange(12) // 2)
    select(_answers(60, 400), 3, bundles=np.arange(400) // 4, wide=True)
    ones = np.ones(len(data))
    part = Part(data, None, ones, ones, np.arange(len(data)))
    summary = Distributions.of(part, Runner(), most=16)
    (summary + summary).maps("expected normal")


# From the slowest to compile, so that the workers finish together.
_JOBS = (
    _polychoric,
    _latent,
    _tables,
    _prediction,
    _other_storage,
    _searches,
    _other_correlations,
    _floors_and_chunks,
)


def run(*jobs: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        for job in jobs:
            _JOBS[job]()


def _run_apart(job: int) -> None:
    """Numba compiles one function at a time in a process. A failure shows when the job is rerun."""
    command = [sys.executable, "-c", _IN_A_WORKER, str(job)]
    subprocess.run(command, capture_output=True, check=False)


def precompile(processes: int | None = None) -> None:
    """Compile every kernel now, so that no later call waits for the compiler.

    The kernels go to the cache on disk, where other processes find them.

    Parameters
    ----------
    processes : int, optional
        How many to compile in at once. The default is one for each core.

    Returns
    -------
    None

    Examples
    --------
    >>> import fastpva
    >>> fastpva.precompile()  # doctest: +SKIP
    """
    count = default_threads() if processes is None else check_option("processes", processes, int, 1)
    jobs = range(len(_JOBS))
    if count > 1:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(_run_apart, jobs))
    # Two workers that wrote at once may have lost an entry, which this puts back.
    run(*jobs)
