"""Every public name is typed and documented, and its examples give what they say."""

import dataclasses
import doctest
import enum
import importlib
import inspect
import pkgutil
import re
import typing

import matplotlib
import pytest
from matplotlib import pyplot

import fastpva

SUBMODULES = [each.name for each in pkgutil.iter_modules(fastpva.__path__) if each.name[0] != "_"]
MODULES = [fastpva, *(importlib.import_module(f"fastpva.{name}") for name in SUBMODULES)]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}
FUNCTIONS = {name: item for name, item in PUBLIC.items() if inspect.isfunction(item)}
CLASSES = {name: item for name, item in PUBLIC.items() if inspect.isclass(item)}


def members_of(classes):
    """The package's own public methods and properties, each once however often it is inherited."""
    found = {}
    for owner in (base for each in classes for base in each.__mro__):
        for name, member in vars(owner).items():
            for wrapped in "fget", "func", "__func__":
                member = getattr(member, wrapped, member)
            is_ours = inspect.isfunction(member) and member.__module__.startswith("fastpva")
            if is_ours and not name.startswith("_"):
                found[f"{owner.__name__}.{name}"] = member
    return found


MEMBERS = members_of(CLASSES.values())
# Users call these classes themselves. The others are results, errors and types.
CONSTRUCTED = {
    name: each
    for name, each in CLASSES.items()
    if not dataclasses.is_dataclass(each) and not issubclass(each, Exception | enum.Enum | dict)
}
RESULTS = [name for name, each in CLASSES.items() if dataclasses.is_dataclass(each)]
DOCUMENTED = FUNCTIONS | CLASSES | MEMBERS
WITH_EXAMPLES = [name for name, item in DOCUMENTED.items() if ">>>" in str(item.__doc__)]


def section(item, title):
    """The text under a numpydoc heading."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(item) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "").strip()


def described(item, title):
    """The names in a section that have some text under them."""
    entries = re.findall(r"^([\w*, ]+?)(?: :.*)?\n +\S", section(item, title), flags=re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


def parameters(item):
    found = inspect.signature(item).parameters
    return {name: each for name, each in found.items() if name not in ("self", "cls")}


def is_untyped(annotation):
    """Whether it admits everything: Any, a union with Any, or no annotation at all."""
    if isinstance(annotation, str):
        return "Any" in annotation.split(" | ")
    is_union = isinstance(annotation, type(int | None) | type(typing.Literal[0] | None))
    choices = typing.get_args(annotation) if is_union else [annotation]
    return any(choice in (typing.Any, inspect.Parameter.empty) for choice in choices)


def test_the_walk_reaches_every_kind_of_name():
    expected = {"fastpva.select", "fastpva.multivariate.pca", "fastpva.sklearn.PVASelector"}
    assert expected | {"Selection.predict", "Selection.share_of"} <= DOCUMENTED.keys()


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_is_there_and_filled_in(name):
    text = DOCUMENTED[name].__doc__
    assert text and not text.startswith(DOCUMENTED[name].__name__ + "(")  # a dataclass's default
    prose = [line for line in text.splitlines() if not line.strip().startswith((">>>", "..."))]
    assert not re.findall(r"\{\w+\}", "\n".join(prose))


@pytest.mark.parametrize("name", FUNCTIONS | CONSTRUCTED)
def test_a_call_has_its_parameters_its_result_and_an_example(name):
    item = PUBLIC[name]
    assert sorted(described(item, "Parameters")) == sorted(parameters(item))
    assert section(item, "Returns" if name in FUNCTIONS else "Attributes")
    assert ">>>" in section(item, "Examples")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_describes_its_attributes(name):
    listed = {each for base in CLASSES[name].__mro__ for each in described(base, "Attributes")}
    fields = {each.name for each in dataclasses.fields(CLASSES[name]) if each.name[0] != "_"}
    assert fields <= listed


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # an example may write a file
    matplotlib.use("agg")
    examples = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {}, name, None, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    failed, tried = runner.run(examples, out=report.append)
    pyplot.close("all")
    assert tried and not failed, "".join(report)


def test_at_most_a_twentieth_of_the_parameters_are_untyped():
    assert all(map(is_untyped, [typing.Any, typing.Any | None, "Any | None"]))
    annotations = {
        f"{name}({argument})": each.annotation
        for name, item in (FUNCTIONS | CONSTRUCTED | MEMBERS).items()
        for argument, each in parameters(item).items()
    }
    untyped = [name for name, annotation in annotations.items() if is_untyped(annotation)]
    assert len(untyped) <= 0.05 * len(annotations), untyped
