"""Holds a table of small whole numbers at one byte a value, column by column."""

import numpy as np

from .._kernels.compiling.jit import read_only
from .._kernels.scores import coded
from .._runtime.parallel import Runner, Span, spans

_TASK_VALUES = 2**19
# Of a task, along the way that memory runs.
_LONGEST_LINE = 2048


def as_bytes(values: np.ndarray, runner: Runner) -> tuple[np.ndarray, int | None] | None:
    """The copy and the value that marks its gaps, if any. None if some value does not fit a byte.

    A gap is marked by the value next above all the others.
    """
    by_rows = abs(values.strides[0]) > abs(values.strides[1])
    lines = values if by_rows else values.T
    is_plain = lines.dtype == float and lines.flags.c_contiguous and lines.flags.aligned
    out = np.empty(values.shape[::-1], np.int8)
    length = min(lines.shape[1], _LONGEST_LINE if by_rows else _TASK_VALUES)
    tasks = [
        (down, along)
        for down in spans(len(lines), _TASK_VALUES // length)
        for along in spans(lines.shape[1], length)
    ]

    def copy(task: tuple[Span, Span]) -> int:
        if is_plain:
            return coded.narrow(read_only(lines), *task, by_rows, out)
        down, along = (slice(*span) for span in task)
        block = read_only(np.array(lines[down, along], float, order="C"))
        own = np.empty(block.shape[::-1] if by_rows else block.shape, np.int8)
        found = coded.narrow(block, (0, len(block)), (0, block.shape[1]), by_rows, own)
        out[(along, down) if by_rows else (down, along)] = own
        return found

    # Most tables that do not fit show it at once.
    if (worst := copy(tasks[0])) != coded.MISFITS:
        worst = max([worst, *runner.map(copy, tasks[1:], 1e-9 * values.size)])
    if worst == coded.MISFITS:
        return None
    if worst == coded.COMPLETE:
        return out.T, None
    gap = int(out.max()) + 1
    flat = out.reshape(-1)
    for start, stop in spans(flat.size, _TASK_VALUES):
        block = flat[start:stop]
        block += (block == coded.GAP) * np.int8((gap - coded.GAP + 128) % 256 - 128)
    return out.T, gap
