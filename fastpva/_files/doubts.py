"""What the reader is not sure of, with the likeliest answer to each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._errors import counted, listed
from .._text import printable

Answer = str | int | bool | list[str] | list[int] | list[list[str]]
Spell = Callable[[Mapping[str, Any]], str]
_MOST_OF_A_KIND = 40


@dataclass(frozen=True)
class Doubt:
    """Something in a file that can be read in more than one way.

    Attributes
    ----------
    kind : str
        The heading that it is listed under, such as "Missing codes".
    problem : str
        What was found, and where.
    answer : dict
        The arguments of `read` that settle it in the likeliest way. It is empty if only you can
        know, since any answer might erase an answer or turn a scale round.
    otherwise : str
        What to give instead if that answer is wrong.
    columns : tuple of str
        The columns that it concerns. It is empty for a doubt about the whole file.
    choices : tuple of dict
        If there is no `answer`, arguments that would settle it.
    """

    kind: str
    problem: str
    answer: Mapping[str, Answer] = field(hash=False)
    otherwise: str
    columns: tuple[str, ...] = ()
    choices: tuple[Mapping[str, Answer], ...] = field(default=(), hash=False)


def which(columns: Sequence[str]) -> str:
    return f"{counted(len(columns), 'column')} ({listed(columns)})"


def merged(answers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Lists are joined, and any other value replaces the one before it."""
    options: dict[str, Any] = {}
    for answer in answers:
        for name, value in answer.items():
            if isinstance(value, list):
                own = options.setdefault(name, [])
                own += [item for item in value if item not in own]
            else:
                options[name] = value
    return options


def as_arguments(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def doubts_text(doubts: Sequence[Doubt], spell: Spell = as_arguments) -> list[str]:
    """The lines that list them by kind."""
    lines = []
    for kind in dict.fromkeys(doubt.kind for doubt in doubts):
        own = [doubt for doubt in doubts if doubt.kind == kind]
        lines.append(f"{kind}:")
        for doubt in own[:_MOST_OF_A_KIND]:
            lines.append(f"  - {doubt.problem}")
            lines += [f"      You may choose: {spell(choice)}" for choice in doubt.choices]
        if len(own) > _MOST_OF_A_KIND:
            lines.append(f"  - and {len(own) - _MOST_OF_A_KIND:,} more")
        advice = list(dict.fromkeys(doubt.otherwise for doubt in own))
        lines += [f"  {sentence}." for sentence in advice[:_MOST_OF_A_KIND]]
    return [printable(line) for line in lines]


class DoubtError(ValueError):
    """A file can be read in more than one way.

    Attributes
    ----------
    doubts : tuple of Doubt
        Every doubt in the file.
    options : dict
        The arguments of the call, with the likeliest answer to each doubt added, so that
        ``read(path, **error.options)`` succeeds unless a doubt has only `choices`.
    path : str
        The file.
    """

    def __init__(
        self, doubts: Sequence[Doubt], path: str = "", options: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(doubts, path, options)
        self.doubts = tuple(doubts)
        self.path = path
        self.options = dict(options or {})

    @property
    def answers(self) -> dict[str, Any]:
        """The likeliest answers alone, as arguments of `read`."""
        return merged(doubt.answer for doubt in self.doubts)

    def listing(self, spell: Spell = as_arguments, verb: str = "call") -> list[str]:
        """The lines that list the doubts by kind, and then lead up to the call that answers them.

        `spell` writes a choice's arguments as text.
        """
        count = counted(len(self.doubts), "doubt")
        first = f"{printable(self.path)} was not read, because of {count}."
        last = f"If the likeliest answers are right, {verb}:"
        if not all(doubt.answer for doubt in self.doubts):
            last = "Only you can settle some of that. Add what you choose to this:"
        return [first, *doubts_text(self.doubts, spell), last]

    def __str__(self) -> str:
        given = ", ".join(filter(None, [repr(self.path), as_arguments(self.options)]))
        return "\n".join([*self.listing(), f"fastpva.read({given})"])
