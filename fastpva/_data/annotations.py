"""Lets an option name a column of an AnnData object's `obs` table."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import OptionValueError, listed
from .names import find_columns
from .sparse import is_annotated

_ONE_COLUMN = ("weights", "counts", "groups", "by")
_SEVERAL = ("outcomes", "covariates")


def _is_annotation(name: str, data: Any) -> bool:
    return name in data.obs and name not in data.var_names


def _refuse_beside_annotations(names: Sequence[str], data: Any, option: str) -> None:
    """Those that are in `obs` would be blamed for being no variables."""
    others = [x for x in names if not _is_annotation(x, data)]
    find_columns(others, data.var_names.tolist(), option, data.obs.columns)
    raise OptionValueError(
        option, f"names both columns of obs and variables ({listed(others)}). Copy those into obs"
    )


def with_annotations(options: Mapping[str, Any], data: Any) -> dict[str, Any]:
    """With the values in place of such names. A variable of the same name comes first."""
    found = dict(options)
    if not (is_annotated(data) and hasattr(data, "obs")):
        return found
    for option in (*_ONE_COLUMN, *_SEVERAL):
        given = options.get(option)
        names = [given] if isinstance(given, str) else given
        if not (isinstance(names, list | tuple) and all(isinstance(x, str) for x in names)):
            continue
        is_by_row = len(names) == data.n_obs
        if names and all(_is_annotation(x, data) for x in names):
            found[option] = data.obs[list(names) if option in _SEVERAL else given]
        elif not is_by_row and any(_is_annotation(x, data) for x in names):
            _refuse_beside_annotations(names, data, option)
    return found
