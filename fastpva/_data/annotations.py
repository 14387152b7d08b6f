"""Lets an option name a column of an AnnData object's `obs` table."""

from collections.abc import Mapping
from typing import Any

from .._errors import OptionValueError, listed
from .names import find_columns
from .sparse import is_annotated

_ONE_COLUMN = ("weights", "counts", "groups", "by")
_SEVERAL = ("outcomes", "covariates")


def _refuse_beside_annotations(names: list[str], data: Any, option: str) -> None:
    """The other names are in `obs`, and would be blamed for being no variables."""
    find_columns(names, data.var_names.tolist(), option, data.obs.columns)
    raise OptionValueError(
        option, f"names both columns of obs and variables ({listed(names)}). Copy those into obs"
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
        others = [x for x in names if x not in data.obs or x in data.var_names]
        if names and not others:
            found[option] = data.obs[list(names) if option in _SEVERAL else given]
        elif len(others) < len(names) != data.n_obs:
            _refuse_beside_annotations(others, data, option)
    return found
