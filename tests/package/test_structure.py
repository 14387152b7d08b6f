"""Rules about where things may stand, which the import contracts cannot express."""

import ast
from pathlib import Path

import fastpva
from fastpva._selection.methods import SELECTION_METHODS

PACKAGE = Path(fastpva.__file__).parent


def compares_a_method_name(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            constants = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            if constants & SELECTION_METHODS.keys():
                return True
    return False


def test_no_code_compares_the_name_of_a_method():
    assert compares_a_method_name("if job.method in ('copula', 'other'): pass")
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    assert [path.name for path, text in sources.items() if compares_a_method_name(text)] == []


def private_attributes(source):
    """Those of anything but `self`."""
    return [
        node.attr
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_"
        if not (isinstance(node.value, ast.Name) and node.value.id == "self")
    ]


def test_the_edges_use_no_private_attribute_of_a_result():
    assert private_attributes("self._own(selection._training)") == ["_training"]
    edges = [*PACKAGE.glob("_cli/*.py"), *PACKAGE.glob("_report/*.py")]
    for path in *edges, PACKAGE / "plots.py", PACKAGE / "sklearn.py":
        assert private_attributes(path.read_text(encoding="utf-8")) == [], path.name
