"""Marks compiled functions that only use arrays which their caller keeps alive."""

from typing import Any

from .jit import IS_COMPILING


def borrowing(compiled: Any) -> Any:
    """Leave out reference counting, in a function that neither makes nor returns an array.

    Numba cannot always prune the atomic counts on a tuple of arrays, and for one pair of columns
    they cost more than the arithmetic.
    """
    if IS_COMPILING:
        compiled.targetoptions["_nrt"] = False
    return compiled
