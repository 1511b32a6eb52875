"""Warnings that point at the user's own line."""

import inspect
import warnings

from pymoo_bn.errors import DataWarning


def warn(message: str) -> None:
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("pymoo_bn."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)
