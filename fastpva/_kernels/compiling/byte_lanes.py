"""Lanes that are read as 32-bit sums of the products of bytes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .lanes import intrinsic, repeated
from .target import HAS_BYTE_PAIRS, HAS_BYTE_PRODUCTS

_WORD = ir.IntType(32)
_HALF = ir.IntType(16)


def _lanes_from(builder: Any, first: Any, second: Any, places: range) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(places))(list(places)))


def by_registers(builder: Any, emit: Any, lanes: int, *vectors: Any) -> Any:
    """Apply an instruction to each register of so many lanes, and join the results."""
    parts = []
    for first in range(0, vectors[0].type.count, lanes):
        places = range(first, first + lanes)
        parts.append(emit(*(_lanes_from(builder, x, x, places) for x in vectors)))
    while len(parts) > 1:
        places = range(2 * parts[0].type.count)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_lanes_from(builder, first, second, places) for first, second in pairs]
    return parts[0]


def instruction(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    return builder.call(function, operands)


def _by_fours(builder: Any, *vectors: Any) -> Any:
    """Newer LLVM declares the operands as bytes, and converts this older form by itself."""

    def emit(sums: Any, left: Any, right: Any) -> Any:
        return instruction(builder, "avx512.vpdpbusd.512", sums.type, sums, left, right)

    return by_registers(builder, emit, 16, *vectors)


def _pairs_by_instruction(builder: Any, left: Any, right: Any) -> Any:
    """Two products of numbers below 128 fit in 15 bits, so the instruction cuts none off."""

    def emit(*factors: Any) -> Any:
        as_bytes = (builder.bitcast(x, ir.VectorType(ir.IntType(8), 32)) for x in factors)
        return instruction(builder, "avx2.pmadd.ub.sw", ir.VectorType(_HALF, 16), *as_bytes)

    return by_registers(builder, emit, 8, left, right)


def _pairs_portably(builder: Any, left: Any, right: Any) -> Any:
    halves = ir.VectorType(_HALF, 2 * left.type.count)
    left, right = (builder.bitcast(x, halves) for x in (left, right))
    low = builder.mul(*(builder.and_(x, halves(0xFF)) for x in (left, right)))
    high = builder.mul(*(builder.lshr(x, halves(8)) for x in (left, right)))
    return builder.add(low, high)


def _by_pairs(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    def emit(pairs: Any) -> Any:
        return instruction(builder, "avx2.pmadd.wd", ir.VectorType(_WORD, 8), pairs, pairs.type(1))

    pairs = _pairs_by_instruction(builder, left, right)
    return builder.add(sums, by_registers(builder, emit, 16, pairs))


def _portably(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    words = sums.type
    pairs = builder.bitcast(_pairs_portably(builder, left, right), words)
    both = builder.add(builder.and_(pairs, words(0xFFFF)), builder.lshr(pairs, words(16)))
    return builder.add(sums, both)


def _in_halves(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    pairs = (_pairs_by_instruction if HAS_BYTE_PAIRS else _pairs_portably)(builder, left, right)
    return builder.add(builder.bitcast(sums, pairs.type), pairs)


def _adding(emit: Any) -> Any:
    def add(typing: Any, sums: Any, word: Any, terms: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = ir.VectorType(_WORD, 2 * values[0].type.count)
            own, right = (builder.bitcast(x, words) for x in (values[0], values[2]))
            left = repeated(builder, values[1], words.count)
            return builder.bitcast(emit(builder, own, left, right), values[0].type)

        return sums(sums, types.int32, terms), generate

    return intrinsic(add)


# add_bytes(sums, word, terms): to each 32-bit sum, add the products of the word's four bytes with
# the four bytes of the terms in that place. All bytes are below 128.
add_bytes_portably = _adding(_portably)
add_bytes = _adding(_by_fours if HAS_BYTE_PRODUCTS else _by_pairs if HAS_BYTE_PAIRS else _portably)
# The same, with each sum left in two halves of 16 bits. That is quicker, unless HAS_BYTE_PRODUCTS.
add_bytes_in_halves = _adding(_in_halves)
