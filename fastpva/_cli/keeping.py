"""`--save` and `--report`, for the commands that make a result."""

import argparse
from pathlib import Path

from ..toolkit import require
from .output import check_destination


def add_keeping_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("keeping and sharing").add_argument
    add("--save", type=Path, metavar="FILE", help="a .json of the result, for fastpva apply")
    add("--report", type=Path, metavar="FILE", help="an .html page with figures and methods")


def check_keeping_flags(arguments: argparse.Namespace) -> None:
    check_destination("--save", arguments.save, [".json"])
    check_destination("--report", arguments.report, [".html", ".htm"])
    if arguments.report:
        require("matplotlib", "cli")
