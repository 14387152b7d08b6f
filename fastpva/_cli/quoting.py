"""Writes arguments so that a shell passes them on as they are."""

import os
import re
import shlex
from collections.abc import Sequence

# No quoting keeps these as text in both of Windows' shells. They are spelled out in its place, in
# an argument that starts with the mark.
_ACTIVE_IN_QUOTES = re.compile('[%!$`"\u201c-\u201e]|\\\\$')
_SPELLED_OUT = "hex:"
_PLAIN_ON_WINDOWS = re.compile(r"--?[a-z][-a-z]*|-?[\w.:/\\][-\w.:/\\]*", re.ASCII)


def _for_windows(argument: str) -> str:
    if _ACTIVE_IN_QUOTES.search(argument) or not argument.isprintable():
        return _SPELLED_OUT + argument.encode(errors="surrogatepass").hex()
    return argument if _PLAIN_ON_WINDOWS.fullmatch(argument) else f'"{argument}"'


def _for_posix(argument: str) -> str:
    if not argument.isprintable():  # spelled out, so that a terminal does not obey it
        return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(argument)) + "'"
    quoted = shlex.quote(argument)
    return f"'{quoted}'" if quoted.startswith("=") else quoted  # which zsh would expand


def pasteable(arguments: Sequence[str]) -> str:
    return " ".join(map(_for_windows if os.name == "nt" else _for_posix, arguments))


def unescaped(arguments: Sequence[str]) -> list[str]:
    """With those that were spelled out as text again."""
    return [
        bytes.fromhex(found[1]).decode(errors="surrogatepass")
        if (found := re.fullmatch(f"{_SPELLED_OUT}((?:[0-9a-f]{{2}})+)", argument))
        else argument
        for argument in arguments
    ]
