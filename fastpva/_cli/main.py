"""Parses the command line and runs one command."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from .. import FastPVAWarning, __version__
from . import demo, reproduce

_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastpva", description="Pick the few variables that best stand for all of them."
    )
    parser.add_argument("--version", action="version", version=f"fastpva {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in demo, reproduce:
        command.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            # Printed results carry the same notes.
            warnings.simplefilter("ignore", FastPVAWarning)
            arguments.run(arguments)
    except (ValueError, TypeError, MemoryError, OSError, ImportError) as error:
        print(f"fastpva: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
