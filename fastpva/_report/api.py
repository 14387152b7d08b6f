"""`report`."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .. import CrossValidation, Selection, SelectionDesign, ShortForm, Stability, cross_validate
from ..toolkit import (
    OptionTypeError,
    OptionValueError,
    TooLittleDataError,
    check_writable,
    counted,
    replacing,
    require,
)
from .page import Html, page
from .wording import SOFTWARE

_LOADED = (
    "this result was loaded from a file, which holds no rows, and a report needs them: write it "
    "from the original result"
)


def _held_out(selection: Selection, design: SelectionDesign, given: Any) -> CrossValidation | str:
    """The shares, or the reason that there are none."""
    size = len(selection.purchases)
    if isinstance(given, CrossValidation):
        if given.sizes.size < size:
            found = f"goes up to {counted(given.sizes.size, 'pick')}"
            raise OptionValueError("held_out", f"{found}, but the selection has {size}")
        if design.predicted_share_of not in (None, given.share_of):
            raise OptionValueError("held_out", "must have the selection's method and covariates")
        return given
    if not isinstance(given, bool):
        kind = type(given).__name__
        raise OptionTypeError("held_out", f"must be a CrossValidation, True or False, not {kind}")
    if design.predicted_share_of is None:
        return "a matrix has no rows to hold out"
    if not selection.has_rows:
        return "this copy of the selection has no rows to hold out"
    try:
        return cross_validate(selection) if given else "it was not computed"
    except TooLittleDataError as error:
        return str(error)


def _selection_parts(
    selection: Selection,
    labels: dict[Hashable, str],
    notes: list[str],
    held_out: Any,
    stability: Any,
) -> list[Html]:
    from .selection_page import SelectionPage

    if (design := selection.design) is None:
        raise ValueError(_LOADED)
    if not isinstance(stability, Stability | None):
        raise OptionTypeError("stability", f"must be a Stability, not {type(stability).__name__}")
    if stability is not None and set(stability.selected) != set(selection.indices):
        raise OptionValueError("stability", "must have the selection's data and options")
    found = _held_out(selection, design, held_out)
    own = selection.fingerprint
    for option, other in ("held_out", found), ("stability", stability):
        if isinstance(other, CrossValidation | Stability) and own not in (None, other.fingerprint):
            raise OptionValueError(option, "must come from the selection's own data and options")
    if not isinstance(found, str):
        selection.noise_share  # noqa: B018 - once it is known, it is among the notes
    shares, why_not = (None, found) if isinstance(found, str) else (found, "")
    return SelectionPage(selection, design, labels, notes, shares, why_not, stability).parts()


def _form_parts(
    form: ShortForm, labels: dict[Hashable, str], notes: list[str], held_out: Any, stability: Any
) -> list[Html]:
    from .form_page import FormPage

    if form.design is None:
        raise ValueError(_LOADED)
    if held_out is not True or stability is not None:
        option = "held_out" if stability is None else "stability"
        raise OptionValueError(option, "is for a Selection; a ShortForm has its own figures")
    return FormPage(form, form.design, labels, notes).parts()


def report(
    result: Selection | ShortForm,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    labels: Mapping[Any, str] | None = None,
    notes: str | Sequence[str] = (),
    held_out: CrossValidation | bool = True,
    stability: Stability | None = None,
) -> None:
    """Write one HTML page about a result. This needs the ``plot`` extra.

    The page says how the data were read, and has the picks, their figures and plots, their
    substitutes, and a methods paragraph for a paper. It has no scripts and needs no network.

    Parameters
    ----------
    result : Selection or ShortForm
        From `select`, `select_matrix` or `short_form`. One from `load` has no rows to report on.
    path : str or path
        The file, which is written whole or not at all.
    title : str, optional
        The page's heading.
    labels : dict, optional
        By column name, its wording or description. They are added to those of the data's file.
    notes : str or list of str
        Your own sentences on how the data were prepared.
    held_out : CrossValidation or bool, default True
        For a selection. True cross-validates it in five folds, and False leaves that out. For
        other folds, or to keep groups of rows together, give the result of `cross_validate`.
    stability : Stability, optional
        For a selection, the result of `stability`, which adds a section.

    Returns
    -------
    None

    Examples
    --------
    >>> import fastpva, numpy as np, pathlib, tempfile
    >>> rng = np.random.default_rng(0)
    >>> items = rng.normal(size=(200, 2)).repeat(4, axis=1) + rng.normal(size=(200, 8))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     fastpva.report(fastpva.select(items, 2), path)
    ...     print("We selected 2 of 8 variables" in path.read_text(encoding="utf-8"))
    True
    """
    if not isinstance(result, Selection | ShortForm):
        raise TypeError(f"result must be a Selection or a ShortForm, not {type(result).__name__}")
    if not (labels is None or hasattr(labels, "items")):
        raise OptionTypeError("labels", "must be a dict from column names to their labels")
    destination = check_writable(path)
    require("matplotlib", "plot")
    known: dict[Any, str] = {**result.file.labels} if result.file else {}
    every_label = known | {k: str(x) for k, x in dict({} if labels is None else labels).items()}
    sentences = [notes] if isinstance(notes, str) else list(map(str, notes))
    if isinstance(result, Selection):
        kind = "Principal variables"
        parts = _selection_parts(result, every_label, sentences, held_out, stability)
    else:
        kind = "Short form"
        parts = _form_parts(result, every_label, sentences, held_out, stability)
    source = f" of {result.file.name}" if result.file else ""
    text = page(kind + source if title is None else str(title), parts, f"Made with {SOFTWARE}.")
    with replacing(destination) as draft:
        draft.write_text(text, encoding="utf-8")
