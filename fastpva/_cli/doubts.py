"""Lists a file's doubts, with the command that answers them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import DoubtError
from .quoting import pasteable


def _argument(value: object) -> str:
    """A space keeps text that starts with a minus from being taken for a flag."""
    text = str(value)
    return f" {text}" if text.startswith("-") and not re.fullmatch(r"-\d+(\.\d+)?", text) else text


def answer_flags(answers: Mapping[str, Any]) -> list[str]:
    arguments = []
    for option, value in answers.items():
        flag = f"--{option.replace('_', '-')}"
        if not isinstance(value, list):
            arguments += [flag] if value is True else [flag, _argument(value)]
            continue
        for values in value if option.startswith("levels") else [value]:
            arguments += [flag, *map(_argument, values)]
    return arguments


def as_flags(answers: Mapping[str, Any]) -> str:
    return pasteable(answer_flags(answers))


def answered_command(arguments: Sequence[str], answers: Mapping[str, Any]) -> str:
    flags = answer_flags(answers)
    own = list(arguments)
    end = own.index("--") if "--" in own else len(own)
    return pasteable(["fastpva", *own[:end], *flags, *own[end:]])


def doubts_message(error: DoubtError, arguments: Sequence[str]) -> str:
    command = answered_command(arguments, error.answers)
    return "\n".join([*error.listing(as_flags, "run"), command])
