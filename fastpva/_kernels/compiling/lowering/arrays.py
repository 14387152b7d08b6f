"""Elements, rows and sizes of arrays."""

from typing import Any

from numba.core import cgutils, types

from ..building import address_at, array_of
from .values import Values

_ARRAY_FIELDS = {"size": "nitems", "shape": "shape"}


class Arrays(Values):
    def _index_kinds(self, array: Any, index: Any) -> list[Any]:
        """The types of an index's parts, if it picks an element or a row of a C-ordered array."""
        is_plain = isinstance(array, types.Array) and array.layout == "C" and array.aligned
        if not is_plain or self.context.enable_boundscheck:
            return []
        kind = self.typeof(index.name)
        parts: Any = kind if isinstance(kind, types.BaseTuple) else [kind]
        return list(parts) if all(isinstance(part, types.Integer) for part in parts) else []

    def _from_start(self, place: Any, kind: Any, length: Any) -> Any:
        place = self.context.cast(self.builder, place, kind, types.intp)
        if not kind.signed or getattr(kind, "literal_value", -1) >= 0:
            return place
        is_from_end = self.builder.icmp_signed("<", place, place.type(0))
        return self.builder.select(is_from_end, self.builder.add(place, length), place)

    def _address(self, kind: Any, array: Any, index: Any, parts: list[Any]) -> Any:
        places = [self.loadvar(index.name)]
        if isinstance(self.typeof(index.name), types.BaseTuple):
            places = cgutils.unpack_tuple(self.builder, places[0], len(parts))
        for axis, part in enumerate(parts):
            length = self._field(kind, array, "shape", axis)
            places[axis] = self._from_start(places[axis], part, length)
        return address_at(self.context, self.builder, kind, array, places)

    def _row(self, kind: Any, array: Any, data: Any, row: Any) -> Any:
        axes = range(kind.ndim - row.ndim, kind.ndim)
        shape = [self._field(kind, array, "shape", axis) for axis in axes]
        owners = {name: self._field(kind, array, name) for name in ("meminfo", "parent")}
        view = array_of(self.context, self.builder, row, shape, data=data, **owners)
        self.incref(row, view)
        return view

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        kind = self.typeof(value.name)
        parts = self._index_kinds(kind, index)
        if not parts:
            return super().lower_getitem(resty, expr, value, index, signature)
        array = self.loadvar(value.name)
        address = self._address(kind, array, index, parts)
        if len(parts) < kind.ndim:
            found = self._row(kind, array, address, signature.return_type)
        else:
            found = self.context.unpack_value(self.builder, kind.dtype, address)
        return self.context.cast(self.builder, found, signature.return_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(target.name)
        parts = self._index_kinds(kind, index)
        if not parts or len(parts) < kind.ndim:
            return super().lower_setitem(target, index, value, signature)
        address = self._address(kind, self.loadvar(target.name), index, parts)
        given = self._as(value, signature.args[2])
        stored = self.context.cast(self.builder, given, signature.args[2], kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, stored, address)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        is_field = expr.op == "getattr" and expr.attr in _ARRAY_FIELDS
        if is_field and isinstance(self.typeof(expr.value.name), types.Array):
            return self._field_of(expr.value, _ARRAY_FIELDS[expr.attr])
        return super().lower_expr(resty, expr)
