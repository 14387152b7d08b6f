"""Both of the paper's studies, written to a folder as a table and figures."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

from .._declared import read_options
from .._errors import MOST_REPEATS, check_count
from .._optional import require
from .._options import Threads
from .._runtime.cores import processes_for
from .._runtime.files import as_path, replacing
from .._runtime.parallel import Runner
from .figures import paper_figures
from .generators import FAMILIES
from .outcomes import Study
from .studies import sample_size_study, subset_size_study


def reproduce(
    folder: str | os.PathLike[str],
    replicates: int = 1000,
    *,
    seed: int = 0,
    threads: int | None = None,
) -> Study:
    """Run both studies for every family, and write results.csv and five figures.

    This needs the ``plot`` extra. It starts processes, so a script must call it under
    ``if __name__ == "__main__":``.

    Parameters
    ----------
    folder : str or path
        Where to write. It is made if need be.
    replicates : int, default 1000
        How many tables to simulate in each setting.
    seed : int, default 0
        The seed of those tables.
    threads : int, optional
        How many cores to use. The default is all.

    Returns
    -------
    Study
        The outcomes of both studies.

    Examples
    --------
    >>> from fastpva import simulation
    >>> simulation.reproduce("reproduction", replicates=1)
    Traceback (most recent call last):
    fastpva._errors.OptionValueError: replicates must be at least 2, not 1
    """
    require("matplotlib", "plot")
    check_count("replicates", replicates, 2, MOST_REPEATS)
    workers = Runner.of(read_options("reproduce", Threads, {"threads": threads})).threads
    folder = as_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Compiles the kernels once, so that the workers find them cached.
    sample_size_study(n=50, replicates=10, seed=seed, progress=False)
    # These calls are so small that most of their time is Python's, which threads cannot share.
    with ProcessPoolExecutor(
        processes_for(workers),
        multiprocessing.get_context("spawn"),
        signal.signal,
        (signal.SIGINT, signal.SIG_IGN),
    ) as pool:
        studies = [
            run(
                families=FAMILIES,
                replicates=replicates,
                seed=seed,
                executor=pool,
                progress=True,
            )
            for run in (sample_size_study, subset_size_study)
        ]
    both = Study(studies[0].outcomes + studies[1].outcomes)
    with replacing(folder / "results.csv") as draft:
        draft.write_text(both.to_csv(), encoding="utf-8")
    for label, figure in paper_figures(both).items():
        with replacing(folder / f"figure_{label}.png") as draft:
            figure.savefig(draft, dpi=110)
    return both
