"""`fastpva inspect`: how each column of a file would be read, and its codebook."""

import argparse
from typing import Any

from .. import inspect
from ..toolkit import printable
from .account import account_json
from .doubts import answer_flags, as_flags
from .file_flags import add_file_flags, read_arguments
from .output import TABLES, check_destination, print_json, write_table
from .quoting import pasteable

# A codebook holds the answers about columns. Those about the layout stay flags.
_IN_CODEBOOK = {
    "missing_codes",
    "valid_codes",
    "levels",
    "levels_either_way",
    "keep",
    "drop",
    "groups",
}


def _run(arguments: argparse.Namespace) -> None:
    check_destination("-o", arguments.output, TABLES)
    found = inspect(arguments.file, **read_arguments(arguments))
    doubts = found.doubts
    if arguments.output:
        write_table(arguments.output, found.to_frame())
    if arguments.json:
        about = {
            "notes": found.data.notes,
            "codebook": found.rows,
            "doubts": list(map(vars, doubts)),
        }
        print_json(account_json(found.data) | about)
        return
    print(*map(printable, found.data.account()[: 1 + len(found.data.notes)]), sep="\n")
    print(found)
    answers = found.answers
    if doubts:
        print("", *found.listing(as_flags), sep="\n")
    if answers:
        print("The table shows the likeliest answers, which are these flags:")
        print(as_flags(answers))
    if arguments.output:
        layout = {
            name: value
            for name, value in answers.items()
            if name not in _IN_CODEBOOK or (arguments.transpose and name == "drop")
        }
        flags = pasteable(["--codebook", str(arguments.output), *answer_flags(layout)])
        print(f"\nWrote the codebook. Check it, and pass it back with {flags}")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "inspect", help="show how each column of a file is read, and write its codebook with -o"
    )
    add_file_flags(parser)
    parser.set_defaults(run=_run)
