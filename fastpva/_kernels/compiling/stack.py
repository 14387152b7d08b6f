"""Small working arrays that cost no allocation and no counting of references."""

from typing import Any

from numba import types
from numba.core import cgutils

from .lanes import BYTES, intrinsic


def on_stack(size: int) -> Any:
    """For kernels: a function from an array to this many bytes of its type, aligned as lanes are.

    They last until the function that calls it returns.
    """

    @intrinsic
    def room(typing: Any, like: Any) -> Any:
        kind = types.Array(like.dtype, 1, "C")

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            item = like.dtype.bitwidth // 8
            data = cgutils.alloca_once(builder, context.get_data_type(like.dtype), size // item)
            data.align = BYTES
            array = context.make_array(kind)(context, builder)
            shape, strides = ([cgutils.intp_t(x)] for x in (size // item, item))
            context.populate_array(
                array, data=data, shape=shape, strides=strides, itemsize=item, meminfo=None
            )
            return array._getvalue()

        return kind(like), generate

    return room
