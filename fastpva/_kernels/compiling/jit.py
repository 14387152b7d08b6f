"""The house decorators: every compiled function gets its options here."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

try:
    from . import private
except (ImportError, AttributeError):
    private = None  # type: ignore[assignment]

_KERNEL_OPTIONS = private.KERNEL_OPTIONS if private else {}
_HELPER_OPTIONS = private.HELPER_OPTIONS if private else {}
IS_COMPILING = not getattr(numba.config, "DISABLE_JIT", False)


def _refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def refuse(*arguments: Any, **named: Any) -> None:
        raise RuntimeError(
            "fastpva cannot run with NUMBA_DISABLE_JIT set, because its kernels use vector types "
            "that exist only in compiled code. Unset that variable"
        )

    return refuse


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    if not IS_COMPILING:
        return _refusing(function)
    house: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    house.update(options)
    compiled = numba.njit(function, **house)
    if private:
        private.ignore_literals(compiled)
    return compiled


def _source_digest() -> str:
    digest = hashlib.sha256(repr(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    kernels = Path(__file__).parents[1]
    for path in [*sorted(kernels.rglob("*.py")), kernels.parent / "_tolerances.py"]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


_DIGEST = _source_digest()


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that Python calls, and cache it on disk where that is possible."""
    # Numba names cache files after the function and watches only the function's own file. The
    # digest retires them when a callee elsewhere, or the bounds checking setting, changes.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = _compile(function, **_KERNEL_OPTIONS, **options)
    if private:
        private.attach_cache(compiled, function)
    elif IS_COMPILING:
        with contextlib.suppress(RuntimeError):  # no folder can be written
            compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, and that is `borrowing`."""
    return borrowing(_compile(function, **_HELPER_OPTIONS))


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small `helper` whose values must stay in its caller's registers."""
    return borrowing(_compile(function, forceinline=True, **_HELPER_OPTIONS))


def allocating(function: Callable[..., Any]) -> Any:
    """Compile a helper that makes arrays. What calls it may not be `borrowing`."""
    return _counting_references(_compile(function, **_HELPER_OPTIONS), True)


def borrowing(compiled: Any) -> Any:
    """Leave out reference counting, in a function that neither makes nor returns an array.

    Numba cannot always prune the atomic counts on a tuple of arrays, and for one pair of columns
    they cost more than the arithmetic.
    """
    return _counting_references(compiled, False)


def _counting_references(compiled: Any, counts: bool) -> Any:
    """Left unset, it is taken from the first caller, so speed would depend on the order of use."""
    if private and IS_COMPILING:
        private.count_references(compiled, counts)
    return compiled


def read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that the caller's arrays and ours share one compiled signature."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
