"""The answer ranges that a file's value labels declare."""

import numpy as np

from .._errors import InputError, Remedy, listed
from .._files.codebook import Entry
from .._files.customary import labelled_range
from .._files.wording import AGREEMENT, label_key, usual_order
from .key import Key


def _refuse_other_codes(entries: list[Entry], key: Key, is_stated: np.ndarray) -> None:
    """Such an item may have been reversed already, and only the user knows what the key means."""
    for members in key.members:
        first: dict[frozenset[str], tuple[str, dict[str, float]]] = {}
        for entry in (entries[j] for j in members if entries[j].value_labels and not is_stated[j]):
            codes = {label_key(label): code for code, label in entry.label_of_code.items()}
            other, theirs = first.setdefault(frozenset(codes), (entry.column, codes))
            if codes != theirs:
                problem = f"{entry.column!r} has the labels of {other!r} under other codes"
                raise InputError(problem, Remedy.AS_RECODED)


def _is_one_scale(labels: list[str]) -> bool:
    """By their wording, or by having a middle. "Don't know" in any language makes one more."""
    is_agreement = {*map(label_key, labels)} <= {*AGREEMENT}
    return is_agreement or usual_order(labels) is not None or len(labels) % 2 == 1


def _ends(entry: Entry, answers: np.ndarray, turned: list[str]) -> tuple[float, float] | None:
    """`answers` are those of all the items that have these labels."""
    if not (ends := labelled_range(entry)) or not answers.size:
        return ends
    labels = entry.label_of_code
    low = answers.min()
    high = answers.max()
    if low < ends[0] or high > ends[1]:  # labels for some of the answers declare no range
        return None
    # An unused label that stands apart from a labelled end is a code.
    first = low if low in labels and low - 1 not in labels else ends[0]
    last = high if high in labels and high + 1 not in labels else ends[1]
    inside = [labels[code] for code in sorted(labels) if first <= code <= last]
    unused = [labels[end] for end in (first, last) if not low <= end <= high and end != 1]
    if turned and unused and len(inside) > 2 and not _is_one_scale(inside):
        problem = (
            f"nobody chose {listed(unused)}, so it is not known whether that ends the scale on "
            f"which {listed(turned)} must be reflected"
        )
        raise InputError(problem, Remedy.AS_STATED_RANGE)
    return (first, last) if first < last else ends


def labelled_ranges(
    entries: list[Entry], values: np.ndarray, is_stated: np.ndarray, key: Key
) -> np.ndarray:
    """[item, 2], with NaN for an item whose labels declare none, or whose range is stated."""
    _refuse_other_codes(entries, key, is_stated)
    is_turned = np.zeros(len(entries), bool)
    for items, signs in zip(key.members, key.reversed, strict=True):
        is_turned[items[signs]] = True
    batteries: dict[tuple[tuple[str, ...], ...], list[int]] = {}
    for j, entry in enumerate(entries):
        if entry.value_labels and not is_stated[j]:
            batteries.setdefault((entry.value_labels, entry.missing), []).append(j)
    ranges = np.full((len(entries), 2), np.nan)
    for members in batteries.values():
        answers = values[:, members][~np.isnan(values[:, members])]
        turned = [entries[j].column for j in members if is_turned[j]]
        ranges[members] = _ends(entries[members[0]], answers, turned) or np.nan
    return ranges
