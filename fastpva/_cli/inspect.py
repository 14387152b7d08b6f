"""`fastpva inspect`: how each column of a file would be read, and its codebook."""

import argparse
from typing import Any

from .._files.doubts import doubts_text, merged
from .._optional import require
from .._tabular import View
from .._text import printable
from .account import account_json
from .doubts import answer_flags, as_flags
from .file_flags import add_file_flags, add_group_flags, read_options
from .output import TABLES, check_destination, print_json, write_table
from .quoting import pasteable

_WIDEST_CELL = 50
_SHOWN = ("column", "role", "type", "values", "gaps", "label", "note")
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


def _clipped(value: object) -> object:
    is_long = isinstance(value, str) and len(value) > _WIDEST_CELL
    return f"{str(value)[: _WIDEST_CELL - 3]}..." if is_long else value


def _view(rows: list[dict[str, Any]]) -> View:
    shown = [row | {"note": "in doubt" if row["doubts"] else row["note"]} for row in rows]
    columns = {"column": [row["column"] for row in rows]}
    columns |= {name: [_clipped(row[name]) for row in shown] for name in _SHOWN[1:]}
    filled = {name: cells for name, cells in columns.items() if any(x != "" for x in cells)}
    return View("", filled, {"gaps": ",d"}, most_rows=len(rows))


def _run(arguments: argparse.Namespace) -> None:
    from .._files.reader import examine
    from .._files.uses.description import describe

    check_destination("-o", arguments.output, TABLES)
    found = examine(arguments.file, read_options(arguments))
    rows = describe(found)
    doubts = found.doubts
    if arguments.output:
        write_table(arguments.output, require("pandas", "cli").DataFrame(rows))
    if arguments.json:
        about = {"notes": found.data.notes, "codebook": rows, "doubts": list(map(vars, doubts))}
        print_json(account_json(found.data) | about)
        return
    print(*map(printable, found.data.account()[: 1 + len(found.data.notes)]), sep="\n")
    print(_view(rows).text())
    answers = merged(doubt.answer for doubt in doubts)
    if doubts:
        print("", *doubts_text(doubts, as_flags), sep="\n")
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
    add_group_flags(parser)
    parser.set_defaults(run=_run)
