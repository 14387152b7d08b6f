"""The site: the README, every page in this folder, and a reference made from the docstrings.

Build it with `sphinx-build -W docs build/site`.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import fastpva

DOCS = Path(__file__).parent
MODULES = ["fastpva"] + [
    f"fastpva.{each.name}" for each in pkgutil.iter_modules(fastpva.__path__) if each.name[0] != "_"
]

project = "fastpva"
release = fastpva.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"fastpva {release}"
html_show_copyright = html_copy_source = False
myst_heading_anchors = 4
smartquotes_action = "D"  # dashes only: "latent" in a docstring is a value to type

default_role = "py:obj"
add_module_names = False
toc_object_entries_show_parents = "hide"
autosummary_generate = False
# The docstrings give the types in words. Written out, the aliases would fill the signatures.
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": True, "member-order": "bysource"}
napoleon_google_docstring = False
# Types are in words, such as "table or columns", which must not become links to attributes.
napoleon_use_param = napoleon_use_rtype = False


def write_reference(app):
    """A page for each public module, with the names in its `__all__`."""
    folder = DOCS / "api"
    folder.mkdir(exist_ok=True)
    for name in MODULES:
        module = importlib.import_module(name)
        functions = [each for each in module.__all__ if inspect.isfunction(getattr(module, each))]
        classes = [each for each in module.__all__ if inspect.isclass(getattr(module, each))]
        lines = [name, "=" * len(name), "", f".. automodule:: {name}", "   :no-members:"]
        lines += ["   :no-inherited-members:", "", ".. autosummary::", "   :nosignatures:", ""]
        lines += [f"   {each}" for each in functions + classes]
        lines += [f"\n.. autofunction:: {each}" for each in functions]
        lines += [f"\n.. autoclass:: {each}" for each in classes]
        (folder / f"{name}.rst").write_text("\n".join(lines) + "\n", encoding="utf-8")


def add_contents(app, page, source):
    """Pages come in the order of the README's table, and then any that it does not list."""
    if page == "index":
        manual = (DOCS.parent / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
        pages = [*dict.fromkeys(re.findall(r"\(docs/([\w/-]+)\.md", manual))]
        pages += sorted({each.stem for each in DOCS.glob("*.md")} - {*pages, "index"})
        for caption, entries in ("Manual", pages), ("Reference", [f"api/{m}" for m in MODULES]):
            head = ["", "```{toctree}", ":hidden:", f":caption: {caption}"]
            source[0] += "\n".join([*head, *entries, "```", ""])


def skip_borrowed_members(app, what, name, member, skip, options):
    """Those of scikit-learn and of Python's exceptions are documented by their own projects."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return skip or not str(getattr(function, "__module__", "")).startswith("fastpva")


def hide_constructors(app, what, name, item, options, signature, returned):
    """Results are returned, and never made by hand."""
    return ("", None) if dataclasses.is_dataclass(item) else None


def setup(app):
    app.connect("builder-inited", write_reference)
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", skip_borrowed_members)
    app.connect("autodoc-process-signature", hide_constructors)
