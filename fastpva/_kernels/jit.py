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
    from .cache import KernelCache
except (ImportError, AttributeError):  # it builds on private classes, which Numba may rename
    KernelCache = None  # type: ignore[assignment, misc]

IS_COMPILING = not getattr(numba.config, "DISABLE_JIT", False)


def _refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def refuse(*arguments: Any, **named: Any) -> None:
        raise RuntimeError(
            "fastpva cannot run with NUMBA_DISABLE_JIT set, because its kernels use vector types "
            "that exist only in compiled code. Unset that variable"
        )

    return refuse


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    if not IS_COMPILING:
        return _refusing(function)
    house: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    house.update(options)
    return numba.njit(function, **house)


def _source_digest() -> str:
    digest = hashlib.sha256(repr(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


_DIGEST = _source_digest()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache it on disk where that is possible."""
    # Numba names cache files after the function and watches only the function's own file. The
    # digest retires them when a callee elsewhere, or the bounds checking setting, changes.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = _compile(function)
    if KernelCache is not None:
        compiled._cache = KernelCache(function)  # where cache=True would put Numba's own
    elif IS_COMPILING:
        with contextlib.suppress(RuntimeError):  # no folder can be written
            compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper whose values must stay in its caller's registers."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that the caller's arrays and ours share one compiled signature."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
