"""Imports an optional dependency, or says how to install it."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or raise an `ImportError` that says how to install it.

    Parameters
    ----------
    module : str
        Its name.
    extra : str
        The extra of fastpva that installs it.

    Returns
    -------
    module
        The module.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.require("pandas", "cli").__name__
    'pandas'
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}, which is not installed. "
            f'From your copy of fastpva, run: pip install ".[{extra}]"'
        ) from error
