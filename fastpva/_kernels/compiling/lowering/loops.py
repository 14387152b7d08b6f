"""Loops over a range, in the form that LLVM would bring them to."""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, ir_utils, lowering, types

from .values import Values

_PAIR_FIELDS = {"pair_first": "first", "pair_second": "second"}


class Loops(Values):
    def _step(self, expr: Any) -> int:
        """The step in a call of `range`, if it is a positive constant, and otherwise 0."""
        if not isinstance(expr, ir.Expr) or expr.op != "call" or expr.vararg:
            return 0
        if getattr(self.typeof(expr.func.name), "typing_key", None) is not range:
            return 0
        if len(expr.args) < 3:
            return 1
        return max(getattr(self.typeof(expr.args[2].name), "literal_value", 0), 0)

    def _range(self, kind: Any, call: Any) -> Any:
        *first, stop = (self._as(each, kind.dtype) for each in call.args[:2])
        start = first[0] if first else stop.type(0)
        return self._struct(kind, start=start, stop=stop, step=stop.type(self._step(call)))

    def _iterator(self, kind: Any, span: Any, step: int) -> Any:
        builder = self.builder
        start = self._field_of(span, "start")
        stop = self._field_of(span, "stop")
        turns = builder.sub(stop, start)
        if step > 1:
            turns = builder.sdiv(builder.add(turns, stop.type(step - 1)), stop.type(step))
        place = cgutils.alloca_once_value(builder, start)
        count = cgutils.alloca_once_value(builder, turns)
        return self._struct(kind, iter=place, stop=stop, step=stop.type(step), count=count)

    def _next(self, pair: Any, iterator: Any) -> Any:
        builder = self.builder
        place = self._field_of(iterator, "iter")
        step = self._field_of(iterator, "step")
        value = builder.load(place)
        # Only `_iterator` gives a constant. A narrow integer could overflow on its last step.
        if isinstance(step, llvm.Constant) and value.type.width == 64:
            is_valid = builder.icmp_signed("<", value, self._field_of(iterator, "stop"))
            builder.store(builder.add(value, step, flags=["nsw"]), place)
        else:
            count = self._field_of(iterator, "count")
            left = builder.load(count)
            is_valid = builder.icmp_signed(">", left, left.type(0))
            builder.store(builder.sub(left, left.type(1), flags=["nsw"]), count)
            builder.store(builder.add(value, step), place)
        return self._struct(pair, first=value, second=is_valid)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if self._step(expr):
            return self._range(resty, expr)
        if expr.op == "getiter":
            source = ir_utils.guard(ir_utils.get_definition, self.func_ir, expr.value)
            if step := self._step(source):
                return self._iterator(resty, expr.value, step)
        if expr.op == "iternext":
            if isinstance(self.typeof(expr.value.name), types.RangeIteratorType):
                return self._next(resty, expr.value)
        elif expr.op in _PAIR_FIELDS:
            found = self._field_of(expr.value, _PAIR_FIELDS[expr.op])
            self.incref(resty, found)
            return found
        return super().lower_expr(resty, expr)


class Unrolling(lowering.Lower):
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
