"""Labels that put rows into groups."""

from typing import Any

import numpy as np

from .labels import in_row_order, is_gap

# Fewer groups than this are more likely sites or arms than people.
FEWEST_PEOPLE_IN_GROUPS = 10


def numbered_groups(
    given: Any, row_labels: Any, kept_rows: np.ndarray, argument: str
) -> tuple[list[Any], np.ndarray]:
    """The distinct labels of the rows in use, and the place of each row's among them."""
    if isinstance(given, str):
        raise TypeError(
            f"{argument} must be one label per row, not a name; pass data[{given!r}], and leave "
            "that column out of data"
        )
    labels = np.asarray(in_row_order(given, row_labels, argument), dtype=object)
    if labels.shape != kept_rows.shape:
        raise ValueError(
            f"{argument} must have one label for each of the {kept_rows.size} rows, not "
            f"shape {labels.shape}. For groups of columns, use subscales"
        )
    numbers: dict[Any, int] = {}
    found = [numbers.setdefault(label, len(numbers)) for label in labels[kept_rows]]
    if any(map(is_gap, numbers)):
        raise ValueError(f"{argument} has missing labels; give such rows a label of their own")
    return list(numbers), np.array(found)
