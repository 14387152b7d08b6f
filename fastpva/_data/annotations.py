"""Lets an option name a column of an AnnData object's `obs` table."""

from collections.abc import Mapping
from typing import Any

from .sparse import is_annotated

_ONE_COLUMN = ("weights", "counts", "groups", "by")
_SEVERAL = ("outcomes", "covariates")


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
        if names and all(x in data.obs and x not in data.var_names for x in names):
            found[option] = data.obs[list(names) if option in _SEVERAL else given]
    return found
