"""Imports an optional dependency, or says how to install it."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}, which is not installed. "
            f'From your copy of fastpva, run: pip install ".[{extra}]"'
        ) from error
