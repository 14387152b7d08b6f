"""`fastpva reproduce`: the paper's simulation studies, with this package's methods added."""

import argparse
from pathlib import Path
from typing import Any


def _run(arguments: argparse.Namespace) -> None:
    from ..simulation import reproduce

    reproduce(
        arguments.output, arguments.replicates, seed=arguments.seed, threads=arguments.threads
    )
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
