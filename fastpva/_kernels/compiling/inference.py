"""Quicker ways to the types of calls. Like `pipeline`, which imports it, it needs private names."""

from typing import Any

from numba.core import types

from .lowering.arithmetic import extreme_comparison, is_truncation

_found: dict[tuple, tuple[Any, Any]] = {}


def _noted_code(function: Any, signature: Any) -> Any:
    """What a call would be lowered to. Callers with other options put their own in its place."""
    is_noted = isinstance(function, types.Function) and signature is not None
    return function.get_impl_key(signature) if is_noted else None


def _resolve_once(typing: Any, function: Any, kinds: Any, counts_references: bool) -> Any:
    """For each `+` between two numbers, Numba would try all of NumPy's rules again."""
    # A constant index comes as itself, and a slice has no hash.
    hashable = (kind if isinstance(kind, types.Type) else repr(kind) for kind in kinds)
    key = function, counts_references, *hashable
    signature, code = _found.get(key, (None, None))
    if signature is None or code != _noted_code(function, signature):
        signature = type(typing).resolve_function_type(typing, function, kinds, {})
        _found[key] = signature, _noted_code(function, signature)
    return signature


def call_resolver(state: Any) -> Any:
    """What stands in for `resolve_function_type` while this function is compiled."""
    typing = state.typingctx

    def resolve(function: Any, kinds: Any, named: Any) -> Any:
        is_own_call = len(typing.callstack) and typing.callstack[0].func_id is state.func_ir.func_id
        if named or not is_own_call:
            return type(typing).resolve_function_type(typing, function, kinds, named)
        if is_truncation(function, kinds):
            return types.intp(*kinds)
        if extreme_comparison(function, kinds):
            kind = typing.unify_types(*map(types.unliteral, kinds))
            return kind(*[kind] * len(kinds))
        return _resolve_once(typing, function, kinds, state.flags.nrt)

    return resolve
