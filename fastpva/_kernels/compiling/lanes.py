"""Numba types for eight float64 values, or for 4, 16 or 32, that are worked on at once.

The automatic vectoriser gives up on loops that call `exp` or keep several running sums, which
describes every hot loop in this package. LLVM maps this type to whatever vectors the CPU has.
Lanes support `+ - * /` with each other and with scalars.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from .building import address_at, field
from .target import HAS_WIDE_REGISTERS

WIDTH = 8
WIDE = 4 * WIDTH
BYTES = 8 * WIDTH
# The registers that WIDTH values take.
PARTS = 1 if HAS_WIDE_REGISTERS else 2

Lanes = Any  # for annotations: the type exists only inside compiled code
intrinsic: Callable[..., Any] = _intrinsic

_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), BYTES)
_SINGLES = ir.VectorType(ir.FloatType(), 2 * WIDE)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_FUSE = ("contract",)  # allows fused multiply-add, and no reordering


class LanesType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Lanes{width}")
        self.vector = ir.VectorType(ir.DoubleType(), width)


_LANES = LanesType(WIDTH)
_PART = LanesType(WIDTH // PARTS)
_PAIR = LanesType(2 * WIDTH)
_WIDE = LanesType(WIDE)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _lanes_among(kinds: Any) -> LanesType:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), _LANES)


def repeated(builder: Any, scalar: Any, width: int = WIDTH) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(vector, scalar, _INDEX(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(_INDEX, width), None))


def _as_lanes(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    width = _lanes_among(signature.args).vector.count
    return [
        value
        if isinstance(kind, LanesType)
        else repeated(builder, context.cast(builder, value, kind, types.float64), width)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _elementwise(emit: Callable[..., Any], *kinds: Any, result: Any = None) -> Any:
    """Signature and code generator for `emit(builder, *lanes)`, with scalars broadcast."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_lanes(context, builder, signature, values))

    return (result or _lanes_among(kinds))(*kinds), generate


def _call(builder: Any, name: str, vector: Any) -> Any:
    suffix = f"v{vector.type.count}{'i64' if vector.type == _BITS else 'f64'}"
    function_type = ir.FunctionType(vector.type, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"{name}.{suffix}")
    return builder.call(function, [vector])


def _define_operator(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def infer(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            others = {kind for kind in (left, right) if not isinstance(kind, types.Number)}
            return others.pop() if others in ({_LANES}, {_PART}, {_WIDE}) else None

        return typer

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _as_lanes(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=_FUSE)

    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(operation, *kinds)(generate)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Pointer to the WIDTH elements of a C-ordered array that start at an index."""
    array_type, index_type = signature.args[:2]
    if hasattr(index_type, "types"):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type.types, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    if array_type.layout != "C" or len(index) != array_type.ndim:
        raise TypeError("lanes need a C-ordered array and one index per axis")
    if context.enable_boundscheck:
        shape = field(context, builder, array_type, values[0], "shape")
        lengths = cgutils.unpack_tuple(builder, shape)
        last = builder.add(index[-1], index[-1].type(WIDTH - 1))
        for place, length in zip([*index, last], [*lengths, lengths[-1]], strict=True):
            cgutils.do_boundscheck(context, builder, place, length)
    first = address_at(context, builder, array_type, values[0], index)
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The WIDTH elements along the last axis that start at `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_FLOATS)

    return (_LANES(array, index), generate) if array.dtype.bitwidth == 64 else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes along the last axis, starting at `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    allowed = array.dtype == types.float64 and value == _LANES
    return (types.none(array, index, value), generate) if allowed else None


def _flat_address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    """Pointer to one of the vectors that a C-ordered array's memory consists of.

    Lanes of a float32 array hold twice as many values, and are for `add_multiple` alone.
    """
    kind = signature.args[0]
    if kind.layout != "C" or kind.dtype not in (types.float64, types.float32):
        raise TypeError("lanes need a C-ordered array of floats")
    read = functools.partial(field, context, builder, kind, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    values_held = index.type(vector.count * 64 // kind.dtype.bitwidth)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.sdiv(read("nitems"), values_held))
    first = builder.gep(read("data"), [builder.mul(index, values_held)])
    return builder.bitcast(first, vector.as_pointer())


def _flat_access(kind: LanesType) -> tuple[Any, Any]:
    def read(typing: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _flat_address(context, builder, signature, values, kind.vector)
            return builder.load(address, align=8, typ=kind.vector)

        return kind(array, index), generate

    def write(typing: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _flat_address(context, builder, signature, values, kind.vector)
            builder.store(values[2], address, align=8)
            return context.get_dummy_value()

        return types.none(array, index, kind), generate

    return intrinsic(read), intrinsic(write)


# get(array, k) and put(array, k, lanes) reach the k-th WIDTH elements of an array's memory. Unlike
# a shape, that stride is known when compiling, so nearby values share one address register.
get, put = _flat_access(_LANES)
# The same by PARTS, for loops with too many values for AVX2's registers.
get_part, put_part = _flat_access(_PART)
# And four at a time, for processors with many registers.
get_wide, put_wide = _flat_access(_WIDE)
_, put_pair = _flat_access(_PAIR)


@intrinsic
def paired(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(
            *values, ir.VectorType(_INDEX, 2 * WIDTH)([*range(2 * WIDTH)])
        )

    return _PAIR(_LANES, _LANES), generate


def _splat_to(kind: LanesType) -> Any:
    def repeat(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return repeated(builder, values[0], kind.vector.count)

        return kind(types.float64), generate

    return intrinsic(repeat)


splat_part = _splat_to(_PART)
splat_pair = _splat_to(_PAIR)
splat_wide = _splat_to(_WIDE)


@intrinsic
def as_doubles(typing: Any, vector: Any, start: Any) -> Any:
    """WIDTH elements of a contiguous vector of either kind of float."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(vector.dtype), WIDTH)
        address = builder.bitcast(_address(context, builder, signature, values), kind.as_pointer())
        found = builder.load(address, align=1, typ=kind)
        return found if kind == _FLOATS else builder.fpext(found, _FLOATS)

    return _LANES(vector, start), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the index-th element of an array's memory. It may lie outside, as nothing is read."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = field(context, builder, signature.args[0], values[0], "data")
        offset = context.cast(builder, values[1], signature.args[1], types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read = _INDEX(0)
        second_level = _INDEX(2)
        as_data = _INDEX(1)
        builder.call(function, [address, to_read, second_level, as_data])
        return context.get_dummy_value()

    return types.none(array, index), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return _elementwise(lambda builder, x: x, value)


@intrinsic
def absolute(typing: Any, value: Any) -> Any:
    return _elementwise(lambda builder, x: _call(builder, "llvm.fabs", x), value)


@intrinsic
def root(typing: Any, value: Any) -> Any:
    return _elementwise(lambda builder, x: _call(builder, "llvm.sqrt", x), value)


@intrinsic
def clipped(typing: Any, value: Any, low: Any, high: Any) -> Any:
    """Per lane, the value held between two limits; NaN gives `high`."""

    def emit(builder: Any, x: Any, bottom: Any, top: Any) -> Any:
        x = builder.select(builder.fcmp_ordered("<", x, top), x, top)
        return builder.select(builder.fcmp_ordered("<", bottom, x), x, bottom)

    return _elementwise(emit, value, low, high)


@intrinsic
def nearest_integer(typing: Any, value: Any) -> Any:
    return _elementwise(lambda builder, x: _call(builder, "llvm.rint", x), value)


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Per lane, `then if left < right else otherwise`. A NaN is not less than anything."""

    def emit(builder: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), x, y)

    return _elementwise(emit, left, right, then, otherwise)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    parts = [builder.extract_element(vector, _INDEX(lane)) for lane in range(vector.type.count)]
    while len(parts) > 1:
        half = len(parts) // 2
        parts = [combine(a, b) for a, b in zip(parts[:half], parts[half:], strict=True)]
    return parts[0]


@intrinsic
def total(typing: Any, value: Any) -> Any:
    return _elementwise(
        lambda builder, x: _fold(builder, x, builder.fadd), value, result=types.float64
    )


@intrinsic
def largest(typing: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return _fold(builder, x, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

    return _elementwise(emit, value, result=types.float64)


@intrinsic
def any_positive(typing: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", x, x.type(0.0)), ir.IntType(x.type.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _elementwise(emit, value, result=types.boolean)


@intrinsic
def polynomial(typing: Any, value: Any, coefficients: Any) -> Any:
    """Evaluate a tuple of coefficients, lowest power first."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def horner(point: Any, terms: list[Any]) -> Any:
            result = terms[-1]
            for term in reversed(terms[:-1]):
                result = builder.fadd(builder.fmul(result, point, flags=_FUSE), term, flags=_FUSE)
            return result

        x = values[0]
        terms = [repeated(builder, term) for term in cgutils.unpack_tuple(builder, values[1])]
        # Even and odd powers run side by side, which halves the chain of dependent operations.
        square = builder.fmul(x, x)
        return horner(x, [horner(square, terms[0::2]), horner(square, terms[1::2])])

    return _LANES(value, coefficients), generate


@intrinsic
def power_of_two(typing: Any, exponent: Any) -> Any:
    """2 ** exponent, for whole numbers from -1022 to 1023."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 2**52 leaves the biased exponent in the low bits.
        shifted = builder.fadd(x, x.type(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
        words = ir.VectorType(ir.IntType(64), x.type.count)
        bits = builder.shl(builder.bitcast(shifted, words), words(_MANTISSA_BITS))
        return builder.bitcast(bits, x.type)

    return _elementwise(emit, exponent)


@intrinsic
def rough_log2(typing: Any, value: Any) -> Any:
    """log2 of a positive number, too low by at most 0.087: its bits read as an integer."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(x, _BITS), _FLOATS)
        scaled = builder.fmul(bits, _FLOATS([2.0**-_MANTISSA_BITS] * WIDTH))
        return builder.fsub(scaled, _FLOATS([float(_EXPONENT_BIAS)] * WIDTH))

    return _elementwise(emit, value)


@intrinsic
def add_common_bits(typing: Any, tally: Any, word: Any, words: Any) -> Any:
    """Add the number of bits that `word` shares with each lane to a tally held as integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = builder.and_(repeated(builder, values[1]), builder.bitcast(values[2], _BITS))
        counts = _call(builder, "llvm.ctpop", common)
        return builder.bitcast(builder.add(builder.bitcast(values[0], _BITS), counts), _FLOATS)

    return _LANES(tally, types.uint64, words), generate


@intrinsic
def tally_as_float(typing: Any, tally: Any) -> Any:
    """Turn the integers of `add_common_bits` into ordinary lanes."""

    def emit(builder: Any, x: Any) -> Any:
        offset = _FLOATS([2.0**_MANTISSA_BITS] * WIDTH)
        joined = builder.or_(builder.bitcast(x, _BITS), builder.bitcast(offset, _BITS))
        return builder.fsub(builder.bitcast(joined, _FLOATS), offset)

    return _elementwise(emit, tally)


@intrinsic
def add_codes_within(typing: Any, tally: Any, codes: Any, highest: Any) -> Any:
    """Read lanes as bytes, and add 1 to a tally of bytes where 1 <= code <= highest <= 128."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte = _BYTES.element
        # Wrapping moves code 1 to the bottom of the signed range, and code 0 to its top.
        shifted = builder.add(builder.bitcast(values[1], _BYTES), _BYTES([127] * BYTES))
        limit = builder.insert_element(
            _BYTES(ir.Undefined), builder.sub(builder.trunc(values[2], byte), byte(-128)), _INDEX(0)
        )
        limit = builder.shuffle_vector(limit, limit, ir.VectorType(_INDEX, BYTES)(None))
        within = builder.sext(builder.icmp_signed("<", shifted, limit), _BYTES)
        return builder.bitcast(builder.sub(builder.bitcast(values[0], _BYTES), within), _FLOATS)

    return _LANES(tally, codes, types.int64), generate


@intrinsic
def bytes_as_floats(typing: Any, word: Any) -> Any:
    """The WIDTH bytes of a word, in the order of memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = builder.bitcast(values[0], ir.VectorType(_BYTES.element, WIDTH))
        return builder.sitofp(builder.zext(parts, ir.VectorType(_INDEX, WIDTH)), _FLOATS)

    return (_LANES(word), generate) if word.bitwidth == 64 else None


@intrinsic
def add_multiple(typing: Any, sums: Any, factor: Any, terms: Any, kind: Any) -> Any:
    """sums + factor * terms. If the `kind` is float32, lanes are read as twice as many of those."""
    number = kind.dtype
    count = sums.vector.count * 64 // number.bitwidth

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = repeated(builder, context.cast(builder, values[1], factor, number), count)
        product = builder.fmul(factors, builder.bitcast(values[2], factors.type), flags=_FUSE)
        added = builder.fadd(builder.bitcast(values[0], factors.type), product, flags=_FUSE)
        return builder.bitcast(added, sums.vector)

    return sums(sums, factor, terms, kind), generate


@intrinsic
def widened(typing: Any, singles: Any) -> Any:
    """The two halves of the float32 sums of `add_multiple`, as ordinary wide lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = builder.bitcast(values[0], _SINGLES)
        halves = []
        for first in 0, WIDE:
            places = ir.Constant(ir.VectorType(_INDEX, WIDE), list(range(first, first + WIDE)))
            halves.append(builder.fpext(builder.shuffle_vector(both, both, places), _WIDE.vector))
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_WIDE, 2)(singles), generate


@intrinsic
def folded(typing: Any, wide: Any) -> Any:
    """The sum of the four quarters of wide lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = (
            ir.VectorType(_INDEX, WIDTH)([*range(k, k + WIDTH)]) for k in range(0, WIDE, WIDTH)
        )
        a, b, c, d = (builder.shuffle_vector(values[0], values[0], each) for each in places)
        return builder.fadd(builder.fadd(a, b), builder.fadd(c, d))

    return _LANES(_WIDE), generate


def padded(size: int) -> int:
    """The next multiple of WIDTH."""
    return -(-size // WIDTH) * WIDTH
