"""Phrases that both kinds of report use."""

from collections.abc import Sequence
from typing import Any

from .. import FormDesign, SelectionDesign, __version__

SOFTWARE = f"fastpva {__version__}"
# More names than this would swamp a paragraph. The tables have them all.
_MOST_NAMES = 30


def in_words(names: Sequence[Any]) -> str:
    """Such as "a, b and c"."""
    words = [str(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        words.append(f"{len(names) - _MOST_NAMES:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def weighting(design: SelectionDesign | FormDesign) -> list[str]:
    sentences = []
    if design.observations:
        sentences.append(f"The rows stood for {design.observations:,.0f} observations.")
    if design.is_weighted:
        sentences.append("Sampling weights were applied.")
    return sentences


def kept_together(is_grouped: bool, block_rows: int | None) -> str:
    if block_rows is not None:
        return f", with blocks of about {block_rows:,} neighbouring rows kept together"
    return ", with each group of rows kept together" if is_grouped else ""
