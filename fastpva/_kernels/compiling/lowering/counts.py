"""Counts of the references to arrays."""

from typing import Any

from numba.core import types

from .values import Values

_NUMBERS = types.Number | types.Boolean | types.NoneType


def _is_made_of(kind: Any, parts: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(_is_made_of(each, parts) for each in kind.types)  # type: ignore[attr-defined]
    return isinstance(kind, parts)


class Counts(Values):
    def _counted(self, kind: Any, value: Any) -> tuple[Any, Any]:
        """Numba writes a counting function for each type of array. One for their memory will do."""
        if isinstance(kind, types.Array) and self.context.enable_nrt:
            return types.MemInfoPointer(types.voidptr), self._field(kind, value, "meminfo")
        return kind, value

    def incref(self, typ: Any, val: Any) -> None:
        super().incref(*self._counted(typ, val))

    def decref(self, typ: Any, val: Any) -> None:
        super().decref(*self._counted(typ, val))

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        """Python holds its arrays during the call, so they need no count unless one is returned."""
        takes_arrays = all(_is_made_of(x, _NUMBERS | types.Array) for x in self.fndesc.argtypes)
        if takes_arrays and _is_made_of(self.fndesc.restype, _NUMBERS):
            self.context = self.context.subtarget(enable_nrt=False)
        super().create_cpython_wrapper(release_gil)
