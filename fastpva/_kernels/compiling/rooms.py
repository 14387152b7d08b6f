"""Working arrays that start on a cache line, since lanes that straddle two take twice as long.

In kernels these also compile more quickly than NumPy's own functions do.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from .building import array_of
from .lanes import BYTES, intrinsic

Shape = int | tuple[int, ...]


def _aligned(make: Callable[..., np.ndarray], shape: Shape, dtype: Any) -> np.ndarray:
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    room = make(size + BYTES, dtype)
    start = -room.__array_interface__["data"][0] % BYTES // room.itemsize
    return room[start : start + size].reshape(shape)


def empty(shape: Shape, dtype: Any = float) -> np.ndarray:
    return _aligned(np.empty, shape, dtype)


def zeros(shape: Shape, dtype: Any = float) -> np.ndarray:
    return _aligned(np.zeros, shape, dtype)


def _define_for_kernels(function: Callable[..., np.ndarray]) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        def typer(shape: Any, dtype: Any = None) -> Any:
            number = types.float64 if dtype is None else dtype.dtype
            return types.Array(number, len(shape) if isinstance(shape, types.BaseTuple) else 1, "C")

        return typer

    @lower_builtin(function, types.VarArg(types.Any))
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = [values[0]]
        kinds = [signature.args[0]]
        if isinstance(kinds[0], types.BaseTuple):
            shape = cgutils.unpack_tuple(builder, values[0])
            kinds = list(signature.args[0])
        shape = [context.cast(builder, *x, types.intp) for x in zip(shape, kinds, strict=True)]
        item = context.get_data_type(signature.return_type.dtype)
        size = functools.reduce(builder.mul, shape, cgutils.intp_t(context.get_abi_sizeof(item)))
        owner = context.nrt.meminfo_alloc_aligned(builder, size, BYTES)
        data = context.nrt.meminfo_data(builder, owner)
        if function is zeros:
            cgutils.memset(builder, data, size, 0)
        data = builder.bitcast(data, item.as_pointer())
        return array_of(context, builder, signature.return_type, shape, data=data, meminfo=owner)


_define_for_kernels(empty)
_define_for_kernels(zeros)


def on_stack(size: int) -> Any:
    """For kernels: a function from an array to this many bytes of its type.

    They need no allocation and no counting of references, and last until the caller returns.
    """

    @intrinsic
    def room(typing: Any, like: Any) -> Any:
        kind = types.Array(like.dtype, 1, "C")

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            count = 8 * size // like.dtype.bitwidth
            data = cgutils.alloca_once(builder, context.get_data_type(like.dtype), count)
            data.align = BYTES
            return array_of(context, builder, kind, [cgutils.intp_t(count)], data=data)

        return kind(like), generate

    return room
