"""`fastpva reproduce`: the paper's simulation studies, with this package's methods added."""

import argparse
import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from .._declared import read_options
from .._errors import MOST_REPEATS, check_count
from .._optional import require
from .._options import Threads
from .._runtime.cores import processes_for
from .._runtime.files import replacing
from .._runtime.parallel import Runner


def _run(arguments: argparse.Namespace) -> None:
    from ..simulation import FAMILIES, Study, sample_size_study, subset_size_study
    from ..simulation.figures import paper_figures

    require("matplotlib", "plot")
    check_count("replicates", arguments.replicates, 2, MOST_REPEATS)
    workers = Runner.of(read_options("reproduce", Threads, {"threads": arguments.threads})).threads
    arguments.output.mkdir(parents=True, exist_ok=True)
    # Compiles the kernels once, so that the workers find them cached.
    sample_size_study(n=50, replicates=10, seed=arguments.seed, progress=False)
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
                replicates=arguments.replicates,
                seed=arguments.seed,
                executor=pool,
                progress=True,
            )
            for run in (sample_size_study, subset_size_study)
        ]
    both = Study(studies[0].outcomes + studies[1].outcomes)
    with replacing(arguments.output / "results.csv") as draft:
        draft.write_text(both.to_csv(), encoding="utf-8")
    for label, figure in paper_figures(both).items():
        with replacing(arguments.output / f"figure_{label}.png") as draft:
            figure.savefig(draft, dpi=110)
    print(f"Wrote results.csv and five figures to {arguments.output}")


def register(commands: Any) -> None:
    parser = commands.add_parser("reproduce", help="run the paper's simulation studies")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("reproduction"), metavar="FOLDER",
        help="where to write the table and the figures (default: reproduction)",
    )  # fmt: skip
    parser.add_argument("--replicates", type=int, default=1000, help="per setting (default 1000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, help="cores to use (default: all)")
    parser.set_defaults(run=_run)
