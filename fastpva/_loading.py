"""`load`: a saved file as the result that wrote it."""

import os

from ._forms.result import ShortForm
from ._forms.saved import read_form
from ._runtime.files import as_path
from ._saved.document import read_document
from ._saved.fields import Field
from ._selection.result import Selection
from ._selection.saved import read_selection


def _read(field: Field) -> Selection | ShortForm:
    kind = field["kind"].choice(["selection", "short_form"])
    return read_selection(field, Selection) if kind == "selection" else read_form(field, ShortForm)


def load(path: str | os.PathLike[str]) -> Selection | ShortForm:
    """Read a result that `Selection.save` or `ShortForm.save` wrote, in this release or an earlier.

    The file holds only JSON values, so loading it runs no code.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Selection or ShortForm
        It prints, predicts or scores as the original did, but for columns that fewer than five
        people set apart. It has no rows of the data, so it cannot give
        substitutes, coverage or a report.

    Raises
    ------
    ValueError
        If the file is damaged, was changed after saving, or has a newer format.

    Examples
    --------
    >>> import fastpva, pathlib, tempfile
    >>> data = {"a": range(30), "b": range(0, 300, 10)}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "picks.json")
    ...     fastpva.select(data, 1, method="pearson").save(path)
    ...     selection = fastpva.load(path)
    >>> selection.predict({"a": [2.5]})["b"]
    array([25.])
    """
    return read_document(as_path(path), _read)
