"""Parses the command line and runs one command."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from .. import DoubtError, FastPVAWarning, __version__
from ..toolkit import InputError, OptionError, Remedy, printable
from . import apply, correlate, demo, inspect, precompile, reproduce, select, shorten
from .doubts import doubts_message
from .option_flags import flag_of
from .output import refuse_overwriting
from .quoting import unescaped

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_REMEDIES = {
    Remedy.AS_MATRIX: "To pick from a matrix, use select --matrix",
    Remedy.AS_ROWS: "For rows of observations, leave out --matrix",
    Remedy.AS_CORRELATION: "Select from the data",
    Remedy.AS_ORDERED: "Give them to --levels, from the lowest",
    Remedy.AS_OWN_LEVELS: "Give each set of offered answers to a --levels of its own, lowest first",
    Remedy.AS_STATED_RANGE: "State the lowest and the highest answer with --answer-range",
    Remedy.AS_CODE_OR_RANGE: (
        "Give a code for a missing answer to --missing-codes. If it is an answer, make the form "
        "with an --answer-range that holds it"
    ),
    Remedy.AS_RECODED: "Give the answers to --levels from the lowest, or state --answer-range",
    Remedy.AS_GAPS: "Leave those cells empty, or use --drop",
    Remedy.AS_MASKED: "In the file, store gaps as NaN and real values as floats",
}


def _message(error: Exception) -> str:
    if isinstance(error, InputError):
        return f"{error.problem}. {_REMEDIES[error.remedy]}"
    if isinstance(error, OptionError):
        hint = "; codes go in --missing-codes" if error.option == "missing" else ""
        return f"{flag_of(error.option)} {error.problem}{hint}"
    return str(error) or "out of memory"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastpva", description="Pick the few variables that best stand for all of them."
    )
    parser.add_argument("--version", action="version", version=f"fastpva {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in select, shorten, apply, inspect, correlate, demo, precompile, reproduce:
        command.register(commands)
    return parser


def _prepare_streams() -> None:
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # whoever started us closed it, and wants none of it
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the console lacks


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "standard output") from None


def _run(argv: Sequence[str]) -> None:
    try:
        arguments = build_parser().parse_args(unescaped(argv))
        refuse_overwriting(arguments)
        with warnings.catch_warnings():
            # Printed results carry the same notes.
            warnings.simplefilter("ignore", FastPVAWarning)
            arguments.run(arguments)
    finally:
        _flush_output()


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_streams()
    argv = sys.argv[1:] if argv is None else argv
    try:
        _run(argv)
    except BrokenPipeError:
        return _PIPE_CLOSED
    except DoubtError as error:
        message = doubts_message(error, unescaped(argv))
        print(f"fastpva: {message}", file=sys.stderr)
        return 1
    except (ValueError, TypeError, MemoryError, OSError, ImportError, BrokenExecutor) as error:
        print(f"fastpva: {printable(_message(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
