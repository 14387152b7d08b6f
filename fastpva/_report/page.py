"""The parts that a page is made of. All text is escaped here, and nowhere else."""

import html
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.resources import files
from typing import NewType

from ..toolkit import View, printable

Html = NewType("Html", str)

# The browser then runs no script and fetches nothing, whatever the page holds.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def escaped(text: str) -> str:
    return html.escape(printable(" ".join(text.split())))


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escaped(text)}</{tag}>"


def joined(parts: Iterable[Html]) -> Html:
    return Html("\n".join(filter(None, parts)))


def paragraph(*sentences: str) -> Html:
    return Html(_element("p", " ".join(sentences)) if sentences else "")


def subheading(text: str) -> Html:
    return Html(_element("h3", text))


def bullets(lines: Sequence[str]) -> Html:
    return Html(f"<ul>{''.join(_element('li', line) for line in lines)}</ul>" if lines else "")


def quotation(sentences: Sequence[str]) -> Html:
    """Text to be copied, which one click selects."""
    return Html(f"<blockquote>{paragraph(*sentences)}</blockquote>")


def headlines(figures: Sequence[tuple[str, str]]) -> Html:
    """The few figures that a reader wants first, each with what it is."""
    pairs = (f"<div>{_element('dt', what)}{_element('dd', value)}</div>" for value, what in figures)
    return Html(f"<dl>{''.join(pairs)}</dl>")


def _body(cells: list[str], styles: list[str], heading: str, label: str) -> str:
    """One row. A heading and a label are long, so each has a line of its own."""
    across = f' colspan="{len(cells)}"'
    above = f"<tr>{_element('th', heading, across)}</tr>" if heading else ""
    below = f'<tr class="label">{_element("td", label, across)}</tr>' if label else ""
    row = "".join(map(partial(_element, "td"), cells, styles))
    return f"<tbody>{above}<tr>{row}</tr>{below}</tbody>"


def table(view: View, under: str | None = None) -> Html:
    """With the view's notes below it. The column `under` becomes headings for runs of rows."""
    header, rows, notes = view.cells()
    shown = [name for name in view.columns if name not in (under, "label")]
    styles = [(' class="number"' if name in view.formats else "") for name in shown]
    titles = dict(zip(view.columns, header, strict=True))
    bodies = []
    before = ""
    for row in rows:
        cells = dict(zip(view.columns, row, strict=True))
        heading = cells.get(under, "")
        label = cells.get("label", "")
        bodies.append(
            _body([cells[x] for x in shown], styles, heading * (heading != before), label)
        )
        before = heading
    head = "".join(_element("th", titles[x], style) for x, style in zip(shown, styles, strict=True))
    below = "".join(_element("p", note, ' class="note"') for note in notes)
    return Html(
        f'<div class="table" role="region" tabindex="0" aria-label="{escaped(view.title)}"><table>'
        f"<thead><tr>{head}</tr></thead>{joined(map(Html, bodies))}</table></div>{below}"
    )


def figure(drawing: Html, caption: str) -> Html:
    return Html(f"<figure>{drawing}{_element('figcaption', caption)}</figure>")


def folded(summary: str, content: Html) -> Html:
    """Hidden until its summary is clicked."""
    return Html(f"<details>{_element('summary', summary)}{content}</details>")


def section(heading: str, *parts: Html) -> Html:
    return Html(f"<section>{_element('h2', heading)}\n{joined(parts)}</section>")


def page(title: str, parts: Iterable[Html], footer: str) -> str:
    style = (files(__package__) / "style.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{_element("title", title)}
<style>
{style}</style>
</head>
<body>
<main>
{_element("h1", title)}
{joined(parts)}
</main>
{_element("footer", footer)}
</body>
</html>
"""
