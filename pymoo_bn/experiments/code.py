"""Classes that a suite names by import path. Naming one runs its module."""

import functools
import hashlib
import importlib
import sys
import types
from pathlib import Path
from typing import Any, NamedTuple

from pymoo_bn.errors import SettingError
from pymoo_bn.support.files import read_bytes


class Code(NamedTuple):
    """A file beside the suite travels as its source, so that workers need no copy of it."""

    module: str
    attribute: str
    source: bytes | None = None

    @classmethod
    def find(cls, path: str, folder: Path) -> "Code":
        """From ``package.module:Name``, ``package.module.Name`` or ``file.py:Name``."""
        module, _, attribute = path.rpartition(":" if ":" in path else ".")
        file = folder / (module if module.endswith(".py") else f"{module}.py")
        return cls(module, attribute, read_bytes(file) if file.is_file() else None)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.source).hexdigest() if self.source else ""

    def load(self) -> Any:
        try:
            module = _executed(self) if self.source else importlib.import_module(self.module)
            return getattr(module, self.attribute)
        except Exception as error:  # the user's module can raise anything
            raise SettingError(
                f"{self.module}:{self.attribute} cannot be imported: {error!r}"
            ) from None


def is_import_path(name: str) -> bool:
    return ":" in name or "." in name


@functools.lru_cache(maxsize=64)
def _executed(code: Code) -> types.ModuleType:
    module = types.ModuleType(f"pymoo_bn_suite_{code.checksum[:16]}")
    sys.modules[module.__name__] = module  # copying and dataclasses look a class's module up
    exec(compile(code.source or b"", code.module, "exec"), vars(module))
    return module
