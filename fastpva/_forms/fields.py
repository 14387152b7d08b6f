"""What a short form holds, which is all that saving one needs to see."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .._files.record import FileRecord
from .design import FormDesign
from .scoring import Scoring
from .tables import Figures, Lengths


@dataclass(frozen=True, eq=False, repr=False)
class FormFields:
    """`ShortForm` documents them, and adds scoring and printing."""

    scoring: Scoring
    held_out: Figures
    in_sample: Figures
    full: Figures
    item_total: Figures
    item_total_items: dict[Hashable, list[Hashable]]
    lengths: Lengths
    item_total_lengths: Lengths
    against_key: dict[Hashable, list[Hashable]]
    left_out: list[Hashable]
    min_alpha: float | None
    n_rows: int
    folds: int
    notes: tuple[str, ...]
    # A loaded form has no design.
    design: FormDesign | None = field(default=None, repr=False)
    file: FileRecord | None = field(default=None, repr=False)
