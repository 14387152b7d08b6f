"""`fastpva precompile`: fills the compile cache."""

import argparse
from typing import Any


def _run(arguments: argparse.Namespace) -> None:
    from .. import precompile

    precompile(arguments.processes)
    print("Every kernel is compiled.")


def register(commands: Any) -> None:
    parser = commands.add_parser("precompile", help="compile every kernel ahead of its first use")
    parser.add_argument("--processes", type=int, help="how many to use (default: one a core)")
    parser.set_defaults(run=_run)
