"""What every source of chunks can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, Self

from ..._errors import counted
from ..._runtime.parallel import Runner
from ..._runtime.passes import Pass
from ..._runtime.progress import reporter
from ..._runtime.stopping import checkpoint
from ..names import find_columns

_CHUNK_VALUES = 2**23
# A chunk's products are added to a p by p matrix, which pays only for about as many rows.
_MOST_FOR_WIDTH = 2**13


def rows_in_a_chunk(width: int) -> int:
    return max(_CHUNK_VALUES // max(width, 1), min(width, _MOST_FOR_WIDTH))


class Chunks(ABC):
    """Rows that are read a chunk at a time, and never held together. `scan` makes one.

    Attributes
    ----------
    names : list
        The names of the columns.

    Examples
    --------
    >>> import fastpva, pyarrow, pyarrow.dataset
    >>> table = pyarrow.table({"a": [1, 2, 4], "b": [2, 5, 6]})
    >>> fastpva.scan(pyarrow.dataset.dataset(table))
    <Chunks of 2 columns>
    """

    names: list[Hashable]
    # An AnnData object, whose `obs` has more about each row.
    _annotated: Any = None

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows."""

    @abstractmethod
    def tables(self, rows: int) -> Iterator[Any]:
        """The rows in order, as tables of about this many each. Dask data keep their own chunks."""

    @abstractmethod
    def _only(self, positions: list[int]) -> Self: ...

    @property
    def _missing_codes(self) -> Mapping[Any, list[float]]:
        """By column, the numbers that stand for a gap."""
        return {}

    def _with_codes(self, codes: Mapping[Any, list[float]]) -> Self | None:
        """With these too. None if the source is no file, and so has its gaps as NaN already."""
        return None

    def _with_labels(self) -> list[int]:
        """The columns that hold anything but numbers."""
        return []

    @abstractmethod
    def _column(self, j: int) -> Any:
        """All its rows."""

    def column(self, name: Hashable) -> Any:
        """All the rows of one column, or of one in an AnnData object's ``obs``."""
        if name not in self.names and name in getattr(self._annotated, "obs", ()):
            return self._annotated.obs[name].array
        return self._column(find_columns(name, self.names, "name")[0])

    def _bytes_if_held(self) -> float:
        return 8 * self.n_rows * len(self.names)

    @abstractmethod
    def _run(self, wanted: Pass, runner: Runner) -> Any:
        """Its parts are pairs of a chunk, as any table, and the place of its first row."""

    @abstractmethod
    def _mapped(self, function: Callable[[Any], Any], width: int) -> Any:
        """What becomes of each chunk, which is a table of this `width`. It is lazy."""

    def __repr__(self) -> str:
        return f"<Chunks of {counted(len(self.names), 'column')}>"


class LocalChunks(Chunks):
    """This process reads them, in order."""

    def _run(self, wanted: Pass, runner: Runner) -> Any:
        summary = None
        first = 0
        within = Runner(runner.threads)
        with reporter(runner.progress, wanted.stage, self.n_rows) as report:
            for table in self.tables(rows_in_a_chunk(len(self.names))):
                checkpoint()
                summary = wanted.merged(summary, wanted.summarise((table, first), within))
                first += getattr(table, "values", table).shape[0]
                report(min(first, self.n_rows))
        if first != self.n_rows:
            raise ValueError(
                f"the data have changed: they had {self.n_rows:,} rows, and now have {first:,}"
            )
        return wanted.finished(summary)
