"""Fewer LLVM instructions for the same code.

Numba takes structures apart and puts them together at every use. LLVM would undo that, but only
after each instruction has been printed and parsed.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils

# Instructions that do nothing but give a value.
_WITHOUT_EFFECT = {
    *("extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector"),
    *("load", "getelementptr", "bitcast", "icmp", "select", "and", "or", "xor", "add", "mul"),
}


def field(context: Any, builder: Any, kind: Any, value: Any, name: str, *places: int) -> Any:
    """Part of an array's description, or of another of Numba's structures, without the stack."""
    position = context.data_model_manager[kind].get_field_position(name)
    return builder.extract_value(value, [position, *places])


def structure(context: Any, builder: Any, kind: Any, **fields: Any) -> Any:
    """One of Numba's structures, made without the stack. Fields that are not given hold zeros."""
    model = context.data_model_manager[kind]
    value = model.get_value_type()(None)
    for name, given in fields.items():
        value = builder.insert_value(value, given, model.get_field_position(name))
    return value


def address_at(context: Any, builder: Any, kind: Any, array: Any, places: list[Any]) -> Any:
    """Pointer into a C-ordered array, at these places along its first axes."""
    offset = places[0]
    for axis in range(1, kind.ndim):
        offset = builder.mul(offset, field(context, builder, kind, array, "shape", axis))
        if axis < len(places):
            offset = builder.add(offset, places[axis])
    return builder.gep(field(context, builder, kind, array, "data"), [offset])


def array_of(context: Any, builder: Any, kind: Any, shape: list[Any], **fields: Any) -> Any:
    """The description of a C-ordered array. `fields` give its `data`, and any owner."""
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    return structure(
        context,
        builder,
        kind,
        nitems=functools.reduce(functools.partial(builder.mul, flags=["nsw"]), shape),
        itemsize=strides[-1],
        shape=cgutils.pack_array(builder, shape),
        strides=cgutils.pack_array(builder, strides),
        **fields,
    )


class FoldingBuilder(ir.IRBuilder):
    """Hands back a field that was put into a structure, in place of reading it out again."""

    def extract_value(self, agg: Any, idx: Any, name: str = "") -> Any:
        places = list(idx) if isinstance(idx, tuple | list) else [idx]
        while places and isinstance(agg, ir.InsertValue) and len(agg.indices) == 1:
            if agg.indices[0] == places[0]:
                agg = agg.value
                places.pop(0)
            else:
                agg = agg.aggregate
        return super().extract_value(agg, places, name) if places else agg


def _operands(instruction: Any) -> Any:
    if isinstance(instruction, ir.PhiInstr):
        return [value for value, _ in instruction.incomings]
    return instruction.operands


def drop_unused(function: ir.Function) -> None:
    """Remove the instructions whose values nothing with an effect depends on."""
    instructions = [each for block in function.blocks for each in block.instructions]
    waiting = [each for each in instructions if each.opname not in _WITHOUT_EFFECT]
    needed = set(map(id, waiting))
    while waiting:
        for operand in _operands(waiting.pop()):
            if id(operand) not in needed and isinstance(operand, ir.Instruction):
                needed.add(id(operand))
                waiting.append(operand)
    for block in function.blocks:
        block.instructions[:] = [each for each in block.instructions if id(each) in needed]
