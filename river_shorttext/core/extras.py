"""Importing optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module that comes with one of this package's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}, which comes with river_shorttext's `{extra}` "
            f'extra; in the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
