"""The forms that are written for particular processors give what NumPy gives, on any of them."""

import numba
import numpy as np
import pytest
from llvmlite import ir

from fastpva._kernels.algebra import look_up
from fastpva._kernels.compiling import byte_lanes
from fastpva._kernels.compiling.lanes import get, intrinsic, put

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("add", [byte_lanes.add_bytes, byte_lanes.add_bytes_portably])
def test_products_of_bytes(add):
    @numba.njit
    def add_each(sums, words, terms):
        for k in range(words.size):
            put(sums, 0, add(get(sums, 0), words[k], get(terms, k)))

    rng = np.random.default_rng(0)
    left = rng.integers(128, size=(50, 4), dtype=np.uint8)
    right = rng.integers(128, size=(50, 16, 4), dtype=np.uint8)
    left[0] = right[0] = 127
    sums = np.zeros(16, np.int32)
    add_each(sums.view(float), left.ravel().view(np.int32), right.ravel().view(float))
    np.testing.assert_array_equal(sums, np.einsum("kb,klb->l", left, right, dtype=int))


@pytest.mark.parametrize("emit", [look_up._doubles_at_once, look_up._doubles_by_halves])
def test_looking_up_doubles(emit):
    @intrinsic
    def found(typing, table, word):
        def generate(context, builder, signature, values):
            words = builder.bitcast(values[0], ir.VectorType(ir.IntType(32), 16))
            codes = builder.bitcast(values[1], ir.VectorType(ir.IntType(8), 8))
            return builder.bitcast(emit(builder, words, codes), values[0].type)

        return table(table, word), generate

    @numba.njit
    def write(table, words, out):
        for k in range(words.size):
            put(out, k, found(get(table, 0), words[k]))

    rng = np.random.default_rng(0)
    table, codes = rng.normal(size=8), rng.integers(8, size=400, dtype=np.uint8)
    out = np.empty(400)
    write(table, codes.view(np.int64), out)
    np.testing.assert_array_equal(out, table[codes])
