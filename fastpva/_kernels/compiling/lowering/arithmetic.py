"""Operators, `int`, `min` and `max`, on numbers and lanes."""

import operator
from typing import Any

from numba.core import types

from ..lanes import LanesType
from .values import Values

_SCALARS = types.Integer | types.Float | types.Boolean
_COMPARISONS: dict[Any, Any] = {min: operator.lt, max: operator.gt}


def extreme_comparison(function: Any, kinds: Any) -> Any:
    """What `min` or `max` of some numbers compares by, and None for any other call."""
    if len(kinds) < 2 or not all(isinstance(kind, _SCALARS) for kind in kinds):
        return None
    return _COMPARISONS.get(getattr(function, "typing_key", None))


def is_truncation(function: Any, kinds: Any) -> bool:
    """Whether a call is `int` of a float."""
    is_of_float = len(kinds) == 1 and isinstance(kinds[0], types.Float)
    return is_of_float and getattr(function, "typing_key", None) is int


class Arithmetic(Values):
    def _power_of_two(self, variable: Any) -> int:
        """The variable's value, if that is a constant power of two, and otherwise 0."""
        value = getattr(self.typeof(variable.name), "literal_value", 0)
        return value if value > 0 and value.bit_count() == 1 else 0

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba would type it twice more, in case a constant has a rule. Only a power has."""
        signature = self.fndesc.calltypes[expr]
        is_plain = all(isinstance(kind, _SCALARS | LanesType) for kind in signature.args)
        if expr.fn in (operator.pow, operator.ipow) or not is_plain:
            return super().lower_binop(resty, expr, op)
        left, right = map(self._as, (expr.lhs, expr.rhs), signature.args)
        divisor = self._power_of_two(expr.rhs) if signature.args[0] == types.int64 else 0
        if divisor and expr.fn in (operator.floordiv, operator.ifloordiv):
            found = self.builder.ashr(left, left.type(divisor.bit_length() - 1))
        elif divisor and expr.fn in (operator.mod, operator.imod):
            found = self.builder.and_(left, left.type(divisor - 1))
        else:
            found = self.context.get_function(op, signature)(self.builder, (left, right))
        return self.context.cast(self.builder, found, signature.return_type, resty)

    def _arguments(self, signature: Any, call: Any) -> Any:
        return self.fold_call_args(None, signature, call.args, call.vararg, call.kws)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        """Numba would compile a function for each `int`, `min` and `max`."""
        signature = self.fndesc.calltypes[expr]
        function = self.typeof(expr.func.name)
        if is_truncation(function, signature.args):
            (value,) = self._arguments(signature, expr)
            whole = self.builder.fptosi(value, self.context.get_value_type(types.intp))
            return self.context.cast(self.builder, whole, types.intp, resty)
        comparison = extreme_comparison(function, signature.args)
        if comparison is None:
            return super().lower_call(resty, expr)
        kind = signature.return_type
        beats = self.context.get_function(comparison, types.boolean(kind, kind))
        best, *others = self._arguments(signature, expr)
        for value in others:
            best = self.builder.select(beats(self.builder, (value, best)), value, best)
        return self.context.cast(self.builder, best, kind, resty)
