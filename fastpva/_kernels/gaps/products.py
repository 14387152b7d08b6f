"""What the uncertainty of the factors adds to the product of two columns' gaps."""

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import get_wide, put_wide, splat_wide


@kernel
def add_shared_uncertainty(
    starts: np.ndarray, rows: np.ndarray, spreads: np.ndarray, loadings: np.ndarray,
    is_gap: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """out[k, j] += the sum, over the rows r that lack both k and j, of spread[r, k] . loadings[j].

    Column k's gaps are the entries starts[k]:starts[k + 1] of `rows` and `spreads`. The columns j
    come WIDE at a time: `loadings` is [factor, WIDE], `is_gap` [row, WIDE] and `out` [k, WIDE].
    """
    for k in range(len(out)):
        sums = get_wide(out, k)
        for entry in range(starts[k], starts[k + 1]):
            product = splat_wide(0.0)
            for factor in range(len(loadings)):
                product += spreads[entry, factor] * get_wide(loadings, factor)
            sums += product * get_wide(is_gap, rows[entry])
        put_wide(out, k, sums)
