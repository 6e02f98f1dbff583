"""How plain Python loops become machine code.

`@kernel` marks a loop that Python calls, and `@subroutine` one that only kernels call. Kernels are
serial, release the GIL and check no bounds. Numba is imported, and a kernel compiled or loaded from
the cache, at its first call, so a run pays only for what it uses.
"""

import logging
import pickle
import threading
import zlib
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from oddrows.arrays import Floats

P = ParamSpec("P")
R = TypeVar("R")

# Lets sums vectorise and fuse without assuming, as blanket fastmath does, that all is finite.
REORDER = {"reassoc", "contract", "nsz", "arcp"}

_BROKEN_CACHE = (EOFError, pickle.UnpicklingError, OSError)
_starting = threading.Lock()


class Kernel(Generic[P, R]):
    """A function that is compiled on first use, and cached on disk where that is possible."""

    def __init__(self, function: Callable[P, R], **options: Any) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = {"nogil": True, "error_model": "numpy"} | options
        self._compiled: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._compiled is None:
            self._start()
        try:
            return self._compiled(*args, **kwargs)
        except _BROKEN_CACHE:
            self._discard_cache()
            return self._compiled(*args, **kwargs)

    def _start(self) -> None:
        with _starting:
            if self._compiled is not None:
                return
            _announce_compiling()
            # Numba names cache files by qualified name, and misses edits to other files.
            self._function.__qualname__ += _source_checksum()
            try:
                self._compiled = self._jit(cached=True)
            except RuntimeError:  # no folder is writable
                self._compiled = self._jit(cached=False)

    def _discard_cache(self) -> None:
        try:
            self._compiled.recompile()  # also empties the cache's index, so the next run is quick
        except _BROKEN_CACHE:
            self._compiled = self._jit(cached=False)

    def _jit(self, cached: bool) -> Any:
        import numba

        return numba.njit(self._function, cache=cached, **self._options)


@overload
def kernel(function: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def kernel(**options: Any) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Mark a loop that Python calls. `options` go to `numba.njit`."""
    return Kernel(function, **options) if function else partial(Kernel, **options)


@overload
def subroutine(function: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def subroutine(**options: Any) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def subroutine(function: Any = None, /, **options: Any) -> Any:
    """Mark a function that only kernels call. `options` go to `numba.njit`."""
    import numba

    jit = numba.njit(nogil=True, error_model="numpy", **options)
    return jit(function) if function else jit


@cache
def _source_checksum() -> str:
    """Of all kernels, since one may take in another file's subroutines, intrinsics or constants."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return f"_{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


@cache
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                logging.getLogger("oddrows").info("Compiling for this machine; this happens once.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())


def as_input(values: Any) -> Floats:
    """Float64, C-ordered and writable, since any other kind of array would compile again."""
    return np.require(values, np.float64, ["C", "W"])
