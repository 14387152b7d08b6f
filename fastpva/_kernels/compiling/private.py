"""Every use of Numba's private names. If they change, importing this fails, and `jit` does without.

Most of it is a compile cache that only ever saves time. Numba's own raises on a damaged file or a
full disk, and passes over a folder that it cannot write to.
"""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from typing import Any

from numba.core import caching, cpu, serialize, sigutils
from numba.core.runtime import rtsys

from ..._lazy import lazy
from .pipeline import QuickCompiler, loading_whole
from .pipeline import ignore_literals as ignore_literals

# Wrappers that nothing calls cost time to compile.
KERNEL_OPTIONS = {"no_cfunc_wrapper": True, "pipeline_class": QuickCompiler}
HELPER_OPTIONS = {**KERNEL_OPTIONS, "no_cpython_wrapper": True}
# Numba would refuse an option that it has dropped only when a kernel is first called.
for _option in "no_cfunc_wrapper", "no_cpython_wrapper", "_nrt":
    getattr(cpu.CPUTargetOptions, _option)
# And a cache that raises is passed over in silence.
_ = caching.Cache._load_overload, rtsys.initialize


def count_references(compiled: Any, counts: bool) -> None:
    compiled.targetoptions["_nrt"] = counts


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    compiled._cache = KernelCache(function)  # where cache=True would put Numba's own


def _checksum(pickled: bytes, codegen: Any) -> bytes:
    return hashlib.sha256(repr(codegen.magic_tuple()).encode() + pickled).digest()


class _Checksummed(caching.CompileResultCacheImpl):
    """Code that is damaged, or is another processor's, would load well and crash when it is run.

    Numba's index cannot be trusted for that: two processes that write at once can swap entries.
    """

    def reduce(self, cres: Any) -> tuple[bytes, bytes]:
        pickled = serialize.dumps(super().reduce(cres))
        return pickled, _checksum(pickled, cres.library.codegen)

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        pickled, checksum = payload
        if _checksum(pickled, target_context.codegen()) != checksum:
            return None
        with loading_whole(target_context.codegen()):
            return super().rebuild(target_context, pickle.loads(pickled))


def _cache_type(locator: Any) -> Any:
    """Numba's cache in the folder of one of its locators, whether or not that can be written."""

    class Locator(locator):
        def ensure_cache_path(self) -> None:
            pass

        def prepare_to_write(self) -> None:
            super().ensure_cache_path()

        def get_source_stamp(self) -> int:
            # File names hold a digest of the source. Its time stamp may not survive in an image.
            return 0

    class Storage(_Checksummed):
        _locator_classes = (Locator,)  # type: ignore[assignment]

    class Cache(caching.FunctionCache):
        _impl_class = Storage

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            """Numba's own would first import all that compiling needs, which is slow."""
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)

    return Cache


# NUMBA_CACHE_DIR, beside the package, and the user's cache folder: Numba's order.
_CACHE_TYPES = [_cache_type(each) for each in caching.CacheImpl._locator_classes]


class KernelCache(caching.NullCache):
    """It writes to the first folder that allows it, and also reads those that come before."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @lazy
    def _caches(self) -> list[Any]:
        caches = []
        for cache_type in _CACHE_TYPES:
            # Numba raises RuntimeError for a locator that does not apply.
            with contextlib.suppress(RuntimeError, OSError, AttributeError):
                caches.append(cache := cache_type(self._function))
                locator = cache._impl.locator
                # NUMBA_CACHE_LOCATOR_CLASSES puts the user's own in place of ours.
                getattr(locator, "prepare_to_write", locator.ensure_cache_path)()
                break
        return caches

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        arguments = tuple(sigutils.normalize_signature(sig)[0])
        for cache in self._caches:
            with contextlib.suppress(Exception):  # unpickling damaged bytes can raise anything
                found = cache.load_overload(sig, target_context)
                # After a write that failed halfway, the index can point to another's code.
                if found is not None and found.signature.args == arguments:
                    return found
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for cache in self._caches[-1:]:
            with contextlib.suppress(OSError):
                try:
                    cache.save_overload(sig, cres)
                except Exception:  # saving reads the index, so a damaged one has to go first
                    cache.flush()
                    cache.save_overload(sig, cres)
