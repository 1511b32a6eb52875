"""Compilation with numba, and a cache of the machine code that is safe across upgrades."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload_method

Function = TypeVar("Function", bound=Callable[..., Any])
_NESTED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def jit(function: Function, **options: Any) -> Function:
    """Compile a function on its first call, and keep the machine code on disk if possible."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        compiled._cache = _PackageCache(function)
    return compiled


def inlined(function: Function) -> Function:
    """Compile a function into its callers, where a call would cost more than its work."""
    return jit(function, inline="always")


def nested(function: Function, **options: Any) -> Function:
    """Compile a function that only compiled code calls. It needs no wrapper and no cache."""
    return numba.njit(function, **_NESTED, **options)


def inner(function: Function) -> Function:
    """Compile a nested function that allocates no array, and so need count no references."""
    return nested(function, _nrt=False)


def uncounted(function: Function) -> Function:
    """Compile a function that allocates no array, without counting references to each slice."""
    return jit(function, _nrt=False)


def method_of(kind: type, allocates: bool = False) -> Callable[[Function], Function]:
    """Let compiled code call a function as a method of a named tuple.

    The caller then needs no import of it, and unlike a function as an argument, it can be cached.
    """

    def register(function: Any) -> Any:
        options = _NESTED | {"_nrt": allocates}

        @overload_method(numba.types.NamedTuple, function.__name__, jit_options=options)
        @functools.wraps(function)  # numba reads the arguments from this signature.
        def choose(owner: Any, *arguments: Any) -> Any:
            return function if owner.instance_class is kind else None

        return function

    return register


def vectorised(function: Function, **options: Any) -> Function:
    """Compile a function whose sums may be reordered. One machine always picks the same order."""
    return jit(function, fastmath=True, **options)


def vectorised_in_place(function: Function) -> Function:
    """Compile a vectorised function that allocates no array, and so need count no references."""
    return vectorised(function, _nrt=False)


@functools.cache
def _source_digest() -> str:
    """Return a short hash of all the package's Python files."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class _PackageCache(FunctionCache):
    """A cache that belongs to one version of the package's whole source.

    Compiled code holds constants and functions from other files, and numba's own cache notices an
    edit to the function's file alone. Stale code would crash the interpreter.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.{_source_digest()}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, _source_digest())

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # A damaged pickle can raise anything, and compiling again mends it.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk costs only the next call's time.
            for file in Path(self.cache_path).glob("*.nb[ic]"):
                if _source_digest() not in file.name:
                    file.unlink(missing_ok=True)
            super().save_overload(*arguments)
