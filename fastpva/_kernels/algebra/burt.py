"""The Burt table, which counts the rows that have each pair of levels, from one bit per row."""

import numpy as np

from ..compiling.jit import inlined, kernel


@inlined
def _count_bits(word: np.uint64) -> np.uint64:
    # The compiler turns these shifts and masks into one instruction.
    pairs = np.uint64(0x3333333333333333)
    nibbles = np.uint64(0x0F0F0F0F0F0F0F0F)
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & nibbles
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def count_common(planes: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] = the number of rows whose bit is set in both planes i and j."""
    for i in range(planes.shape[0]):
        first = planes[i]
        for j in range(i + 1):
            second = planes[j]
            total = np.uint64(0)
            for word in range(first.size):
                total += _count_bits(first[word] & second[word])
            out[i, j] = out[j, i] = total
