"""Parses the command line and runs one command."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .. import FastPVAWarning, __version__
from .._text import printable
from . import correlate, demo, reproduce, select

_INTERRUPTED, _PIPE_CLOSED = 130, 141
# Where a function's message names its Python remedy, the flag that does the same.
_REMEDIES = {
    "use select_matrix for that": "use select --matrix for that",
    "For rows of observations, use select": "For rows of observations, leave out --matrix",
    "If it comes from correlation(), pass that whole result to select": "Select from the data",
    "missing must be one of": "codes go in --missing-codes; --missing must be one of",
    "; use NaN for a missing value": "; leave those cells empty, or use --drop",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastpva", description="Pick the few variables that best stand for all of them."
    )
    parser.add_argument("--version", action="version", version=f"fastpva {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in select, correlate, demo, reproduce:
        command.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the console lacks
    try:
        with warnings.catch_warnings():
            # Printed results carry the same notes.
            warnings.simplefilter("ignore", FastPVAWarning)
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, TypeError, MemoryError, OSError, ImportError) as error:
        message = str(error) or "out of memory"
        for in_python, here in _REMEDIES.items():
            message = message.replace(in_python, here)
        print(f"fastpva: {printable(message)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
