"""Short LLVM code for what kernels are made of: elements, rows, sizes, arithmetic and loops.

Numba copies an array's whole description to the stack and back each time it is used. The optimiser
undoes that, but writing, parsing and undoing it is much of the time that compiling takes. The
meaning is Numba's, and anything else is left to it. Like `pipeline`, this rests on private names.
"""

import functools
import operator
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, ir_utils, lowering, types

# An override of a name that Numba has dropped would go unnoticed.
for _name in "lower_expr", "lower_getitem", "lower_setitem", "incref", "decref", "delvar":
    getattr(lowering.Lower, _name)
for _name in "lower_binop", "init", "post_block", "post_lower":
    getattr(lowering.Lower, _name)

_ARRAY_FIELDS = {"size": "nitems", "shape": "shape"}
_PAIR_FIELDS = {"pair_first": "first", "pair_second": "second"}


def are_scalars(kinds: Any) -> bool:
    return all(isinstance(kind, types.Integer | types.Float | types.Boolean) for kind in kinds)


class _Fields(lowering.Lower):
    """Reads and makes Numba's structures as values, without the stack."""

    def _field(self, kind: Any, value: Any, name: str, *places: int) -> Any:
        position = self.context.data_model_manager[kind].get_field_position(name)
        return self.builder.extract_value(value, [position, *places])

    def _field_of(self, variable: Any, name: str) -> Any:
        return self._field(self.typeof(variable.name), self.loadvar(variable.name), name)

    def _struct(self, kind: Any, **fields: Any) -> Any:
        model = self.context.data_model_manager[kind]
        value = model.get_value_type()(llvm.Undefined)
        for name, field in fields.items():
            value = self.builder.insert_value(value, field, model.get_field_position(name))
        return value

    def _as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)


class _Arrays(_Fields):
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
        offset = self._from_start(places[0], parts[0], self._field(kind, array, "shape", 0))
        for axis in range(1, kind.ndim):
            length = self._field(kind, array, "shape", axis)
            offset = self.builder.mul(offset, length)
            if axis < len(parts):
                place = self._from_start(places[axis], parts[axis], length)
                offset = self.builder.add(offset, place)
        return self.builder.gep(self._field(kind, array, "data"), [offset])

    def _row(self, kind: Any, array: Any, data: Any, row: Any) -> Any:
        axes = range(kind.ndim - row.ndim, kind.ndim)
        shape = [self._field(kind, array, "shape", axis) for axis in axes]
        strides = [self._field(kind, array, "strides", axis) for axis in axes]
        times = functools.partial(self.builder.mul, flags=["nsw"])
        shared = {x: self._field(kind, array, x) for x in ("meminfo", "parent", "itemsize")}
        view = self._struct(
            row,
            data=data,
            nitems=functools.reduce(times, shape),
            shape=cgutils.pack_array(self.builder, shape),
            strides=cgutils.pack_array(self.builder, strides),
            **shared,
        )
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


class _Arithmetic(_Fields):
    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba would type it twice more, in case a constant has a rule. Only a power has."""
        signature = self.fndesc.calltypes[expr]
        if expr.fn in (operator.pow, operator.ipow) or not are_scalars(signature.args):
            return super().lower_binop(resty, expr, op)
        operands = tuple(map(self._as, (expr.lhs, expr.rhs), signature.args))
        found = self.context.get_function(op, signature)(self.builder, operands)
        return self.context.cast(self.builder, found, signature.return_type, resty)


class _Loops(_Fields):
    def _is_range_by_ones(self, expr: Any) -> bool:
        """Whether it is a call of `range` that states no step."""
        if not isinstance(expr, ir.Expr) or expr.op != "call" or expr.vararg:
            return False
        is_range = getattr(self.typeof(expr.func.name), "typing_key", None) is range
        return is_range and len(expr.args) < 3

    def _range(self, kind: Any, call: Any) -> Any:
        *first, stop = (self._as(each, kind.dtype) for each in call.args)
        start = first[0] if first else stop.type(0)
        return self._struct(kind, start=start, stop=stop, step=stop.type(1))

    def _iterator(self, kind: Any, by_ones: Any) -> Any:
        start = self._field_of(by_ones, "start")
        stop = self._field_of(by_ones, "stop")
        place = cgutils.alloca_once_value(self.builder, start)
        count = cgutils.alloca_once_value(self.builder, self.builder.sub(stop, start))
        return self._struct(kind, iter=place, stop=stop, step=stop.type(1), count=count)

    def _next(self, pair: Any, iterator: Any) -> Any:
        builder = self.builder
        place = self._field_of(iterator, "iter")
        count = self._field_of(iterator, "count")
        value = builder.load(place)
        left = builder.load(count)
        is_valid = builder.icmp_signed(">", left, left.type(0))
        builder.store(builder.sub(left, left.type(1), flags=["nsw"]), count)
        builder.store(builder.add(value, self._field_of(iterator, "step")), place)
        return self._struct(pair, first=value, second=is_valid)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if self._is_range_by_ones(expr):
            return self._range(resty, expr)
        if expr.op == "getiter":
            source = ir_utils.guard(ir_utils.get_definition, self.func_ir, expr.value)
            if self._is_range_by_ones(source):
                return self._iterator(resty, expr.value)
        if expr.op == "iternext":
            if isinstance(self.typeof(expr.value.name), types.RangeIteratorType):
                return self._next(resty, expr.value)
        elif expr.op in _PAIR_FIELDS:
            found = self._field_of(expr.value, _PAIR_FIELDS[expr.op])
            self.incref(resty, found)
            return found
        return super().lower_expr(resty, expr)


class _Unrolling(lowering.Lower):
    def init(self) -> None:
        super().init()
        self._ends: dict[int, Any] = {}
        self._labels = {block: label for label, block in self.blocks.items()}

    def post_block(self, block: Any) -> None:
        self._ends[self._labels[block]] = self.builder.block.terminator
        super().post_block(block)

    def post_lower(self) -> None:
        """Loops of unknown length are vectorised, but not copied several times over as well."""
        graph = ir_utils.compute_cfg_from_blocks(self.blocks)
        rule = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for header, loop in graph.loops().items():
            # LLVM knows a loop's rules by their first entry, which refers to the rules themselves.
            rules = llvm.MDValue(self.module, [], name=str(len(self.module.metadata)))
            rules.operands = (rules, rule)
            for label in loop.body:
                if header in self.blocks[label].terminator.get_targets():
                    self._ends[label].set_metadata("llvm.loop", rules)
        super().post_lower()


class _References(_Fields):
    def _counted(self, kind: Any, value: Any) -> tuple[Any, Any]:
        """Numba writes a counting function for each type of array. One for their memory will do."""
        if isinstance(kind, types.Array) and self.context.enable_nrt:
            return types.MemInfoPointer(types.voidptr), self._field(kind, value, "meminfo")
        return kind, value

    def incref(self, typ: Any, val: Any) -> None:
        super().incref(*self._counted(typ, val))

    def decref(self, typ: Any, val: Any) -> None:
        super().decref(*self._counted(typ, val))

    def delvar(self, name: str) -> None:
        model = self.context.data_model_manager[self.typeof(name)]
        if self.context.enable_nrt and model.contains_nrt_meminfo():
            super().delvar(name)


class ShortLowering(_Arrays, _Arithmetic, _Loops, _Unrolling, _References):
    pass
