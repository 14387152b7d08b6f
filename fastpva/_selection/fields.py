"""What a selection holds, which is all that saving one needs to see."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from .._correlation.result import FlaggedPairs
from .._files.record import FileRecord
from .._linalg.repair import Repair
from .design import SelectionDesign
from .subset import Answered, Subset
from .training import FitWithoutRows, FitWithRows


@dataclass(frozen=True, eq=False, repr=False)
class SelectionFields:
    """`Selection` documents them, and adds what can be worked out from them."""

    indices: np.ndarray
    names: list[Hashable]
    explained: np.ndarray
    residual_variance: np.ndarray
    columns: list[Hashable]
    stopped: str
    route: str
    search: str
    criterion: str
    proved_optimal: bool
    left_out: list[Hashable]
    repair: Repair | None
    method: str | None
    n_rows: int | None
    kinds: list[str] | None
    flagged: FlaggedPairs | None
    notes: tuple[str, ...]
    gaps_as: str | None
    _kept: Subset | Answered | None = field(repr=False)
    _training: FitWithRows | None = field(default=None, repr=False)
    # A loaded selection has this in place of `_training`.
    _restored: FitWithoutRows | None = field(default=None, repr=False)
    design: SelectionDesign | None = field(default=None, repr=False)
    file: FileRecord | None = field(default=None, repr=False)
    outcomes: list[Hashable] = field(default_factory=list)
    covariates: list[Hashable] = field(default_factory=list)
    outcome_explained: np.ndarray | None = None
    dropped_explained: float | None = None
    bundles: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    cost: float | None = None
    expected: np.ndarray | None = None
    below_floor: list[Hashable] = field(default_factory=list)
