"""Lets BLAS's own threads sleep through short steps.

Once woken they wait busily for a tenth of a second, during which ours run at about half speed.
"""

import contextlib
import functools
import threading
from typing import Any

# Work that takes this long on one thread gains more from the others than their waiting costs.
_WORTH_WAKING = 0.2


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (only those that are loaded can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """The limit is the whole process's, so the first to come sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_ONE_THREAD = _SharedLimit()


def blas_for(seconds: float = 0.0) -> contextlib.AbstractContextManager[None]:
    """For a block of linear algebra that would take about so long on one thread."""
    return _ONE_THREAD if seconds < _WORTH_WAKING else contextlib.nullcontext()
