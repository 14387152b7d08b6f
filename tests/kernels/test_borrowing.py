"""Which compiled functions count references to arrays."""

import importlib
import inspect
import pkgutil

import pytest
from numba.extending import is_jitted

from fastpva import _kernels


def callees(compiled):
    found = inspect.getclosurevars(compiled.py_func)
    named = [*found.globals.values(), *found.nonlocals.values()]
    modules = [each for each in named if inspect.ismodule(each)]
    named += [vars(module).get(name) for module in modules for name in found.unbound]
    return filter(is_jitted, named)


def counts_references(compiled):
    return compiled.targetoptions.get("_nrt")


@pytest.fixture(scope="module")
def every_function():
    modules = pkgutil.walk_packages(_kernels.__path__, f"{_kernels.__name__}.")
    defined = (vars(importlib.import_module(module.name)).values() for module in modules)
    return {each for values in defined for each in values if is_jitted(each)}


def test_no_helper_takes_its_setting_from_its_first_caller(every_function):
    """Polychoric matrices would be half as fast, if a single table had been fitted first."""
    helpers = [each for each in every_function if each.targetoptions.get("no_cpython_wrapper")]
    assert {*map(counts_references, helpers)} == {False, True}


def test_what_counts_no_references_is_given_no_array_to_leak(every_function):
    borrowing = [each for each in every_function if counts_references(each) is False]
    called = {callee for each in borrowing for callee in callees(each)}
    assert len(called) > 50
    assert [each.py_func for each in called if counts_references(each) is not False] == []
