"""Everything about an ordinal column that its pairs share, computed once."""

import numpy as np

from ..._data.weights import Weights
from ..._kernels.compiling.lanes import BYTES, WIDTH, padded
from ..._kernels.compiling.rooms import zeros
from ..._kernels.correlation.polychoric import Ordinals
from ..._kernels.correlation.tables import WORD_BITS, pack_groups, pack_planes
from ..._kernels.correlation.thresholds import describe_panels, empty_thresholds
from ..._kernels.scores.levels import cumulative_weights
from ..._runtime.parallel import Runner, Span, spans
from ..._scoring.coding import Coded


def prepare_ordinals(coded: Coded, weights: Weights, runner: Runner) -> Ordinals:
    count, n_rows = coded.codes.shape
    # The last column fills the spare lanes.
    source = np.minimum(np.arange(padded(count)), count - 1).reshape(-1, WIDTH)
    slots = coded.levels[source].max(axis=1) + 1
    first_slots = np.concatenate([[0], np.cumsum(slots)])
    cumulative = np.empty((count, slots.max()))
    cumulative_weights(coded.codes, coded.levels, weights.values, cumulative)
    panel = np.repeat(np.arange(slots.size), slots)
    threshold = np.arange(panel.size) - first_slots[panel]
    words = -(-n_rows // WORD_BITS) if weights.are_ones else 0
    data = Ordinals(
        codes=coded.codes,
        weights=weights.values,
        levels=coded.levels,
        thresholds=empty_thresholds(first_slots, cumulative[source[panel], threshold[:, None]]),
        planes=zeros((panel.size, words, WIDTH), np.uint64),
        groups=zeros((-(-count // BYTES), n_rows, BYTES), np.uint8),
        order=np.empty((count, n_rows), np.uint32),
        ends=np.zeros((count, slots.max() + 1), np.uint32),
    )

    def fill(columns: Span) -> None:
        panels = columns[0] // WIDTH, padded(columns[1]) // WIDTH
        describe_panels(data.thresholds, panels)
        pack_planes(coded.codes, first_slots, panels, data.planes)
        pack_groups(coded.codes, coded.levels, columns, data.groups, data.order, data.ends)

    runner.map(fill, spans(count, BYTES), 5e-9 * (coded.codes.size + data.thresholds.terms.size))
    return data
