"""The sections that both kinds of report have."""

from collections.abc import Hashable, Mapping, Sequence

from .. import FileRecord
from .page import Html, bullets, paragraph, quotation, section, subheading

Labels = Mapping[Hashable, str]


def reading_section(file: FileRecord | None, used: str, notes: Sequence[str]) -> Html:
    account = file.account if file else ["The data were given in Python, and not as a file."]
    return section("How the data were read", bullets([*account, used, *notes]))


def methods_section(sentences: Sequence[str], references: Sequence[str]) -> Html:
    return section(
        "Methods",
        paragraph("This paragraph can be pasted into a paper. One click selects all of it."),
        quotation(sentences),
        subheading("References"),
        bullets(references),
    )
