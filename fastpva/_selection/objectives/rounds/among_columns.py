"""A remainder of a matrix or a factor. A vector has an entry for each column."""

import numpy as np

from ...._kernels.compiling.lanes import WIDE, WIDTH
from ...._kernels.search.rounds import LUCK, NORM, VARIANCE
from ...._linalg.covariance import ByColumns
from ...._linalg.products import add_product
from ...._linalg.residual import Residual, with_more_rows
from ...._runtime.parallel import Runner
from .luck import Luck
from .remainder import RENEWAL_SHARE, Pool, examined_blocks

# Each deferred step slows the later ones; beyond this many, applying them is cheaper.
_MOST_PENDING = 256
_SKETCHED = 8 * WIDE


class AmongColumns:
    """With the deferred steps C and changes V, R is S - C'C, and each other form Q + (C'V + V'C)/2.

    So a step writes nothing to the matrix.
    """

    pool_size = 2 * WIDE
    most_steps = most_vectors = WIDE
    rehearsal_size = kept_steps = 0
    slack: np.ndarray | None = None

    def __init__(
        self,
        covariance: ByColumns,
        runner: Runner,
        importance: np.ndarray | None = None,
        luck: Luck | None = None,
        strict: bool = False,
    ) -> None:
        """NORM needs the `importance`. The matrix of the `luck` may be written to."""
        self._start = covariance
        self._runner = runner
        self._importance = importance
        self._luck = luck
        self._residual = Residual(covariance, runner, strict)
        self.rounding = self._residual.rounding
        self.renewal_rows = RENEWAL_SHARE * self._residual.size
        others = sum(each is not None for each in (importance, luck))
        self._half_changes = [np.zeros((WIDTH, self._residual.size)) for _ in range(others)]

    @property
    def _base(self) -> ByColumns:
        return self._residual.covariance

    @property
    def sketch_size(self) -> int:
        return _SKETCHED if self._luck is not None and self._luck.is_dear else 0

    def moments(self, with_norms: bool = True) -> tuple[np.ndarray, np.ndarray]:
        out = np.zeros((3, self._residual.size))
        out[VARIANCE] = self._residual.initial
        if self._importance is not None and with_norms:
            out[NORM] = self._base.norms(self._importance, self._runner)
        if self._luck is not None:
            out[LUCK] = self._luck.diagonal()
        return out, np.zeros(self._residual.size)

    def variances_only(self) -> "AmongColumns":
        return AmongColumns(self._start, self._runner)

    def only(self, which: np.ndarray) -> "AmongColumns":
        raise NotImplementedError

    def _add_deferred(
        self, form: int, rows: np.ndarray, columns: np.ndarray | slice, out: np.ndarray
    ) -> None:
        steps = self._residual.steps
        if not len(steps):
            return
        if form == VARIANCE:
            add_product(-steps[:, rows].T, steps[:, columns], out, self._runner)
        else:
            halves = self._half_changes[form - NORM][: len(steps)]
            add_product(steps[:, rows].T, halves[:, columns], out, self._runner)
            add_product(halves[:, rows].T, steps[:, columns], out, self._runner)

    def _forms(
        self, parts: list[np.ndarray], rows: np.ndarray, columns: np.ndarray | slice
    ) -> np.ndarray:
        """[form, row, column], from the `parts` of S and of S W S, before the deferred steps."""
        if self._luck is not None:
            read = self._luck.rows if isinstance(columns, slice) else self._luck.among
            parts = [*parts, read(rows)]
        out = np.array(parts)
        for form, each in enumerate(out):
            self._add_deferred(form, rows, columns, each)
        return out

    def rows(self, which: np.ndarray) -> np.ndarray:
        return self._residual.rows(which)

    def examine(self, which: np.ndarray) -> Pool:
        base = self._base
        importance = self._importance
        runner = self._runner
        if importance is None:
            rows = self.rows(which)
            return Pool(which, rows[None, :, which].copy(), lambda places: rows[places, None])

        def vectors(places: np.ndarray) -> np.ndarray:
            parts = base.rows_and_images(which[places], importance, runner)
            return self._forms([*parts], which[places], slice(None)).transpose(1, 0, 2)

        return Pool(
            which, self._forms([*base.blocks(which, importance, runner)], which, which), vectors
        )

    def sketch(self, which: np.ndarray) -> np.ndarray:
        assert self._importance is not None
        forms = np.array(self._base.blocks(which, self._importance, self._runner))
        for form, each in enumerate(forms):
            self._add_deferred(form, which, which, each)
        return forms

    def variance(self, j: int) -> float:
        return float(self._residual.variances[j])

    def blocks(self, sets: np.ndarray) -> np.ndarray:
        return examined_blocks(self, sets)

    def read(self, vectors: np.ndarray, dtype: type = float) -> np.ndarray:
        return vectors

    def take(self, j: int, vectors: np.ndarray, noise: float) -> None:
        count = len(self._residual.pending)
        self._residual.take(j, vectors[VARIANCE], noise)
        for k, change in enumerate(vectors[NORM:]):
            if count == len(self._half_changes[k]):
                self._half_changes[k] = with_more_rows(self._half_changes[k])
            self._half_changes[k][count] = change / 2

    def is_stale(self) -> bool:
        return len(self._residual.pending) >= _MOST_PENDING

    def renewed_norms(self) -> np.ndarray:
        assert self._importance is not None
        if self._luck is not None:
            matrix = self._luck.matrix
            self._add_deferred(LUCK, np.arange(len(matrix)), slice(None), matrix)
        self._residual.apply_pending()
        return self._base.norms(self._importance, self._runner)

    def release(self) -> None:
        self._residual.restore()
