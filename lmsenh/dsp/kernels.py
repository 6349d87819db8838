"""Compiled loops, and the arrays that they work on.

A kernel that takes its output and its scratch space as arguments compiles several times faster than one that allocates.
"""

import inspect
import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from lmsenh.compile_cache import cache_folder

_CACHE_LINE = 64  # bytes
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}

inline = njit(inline="always", **_OPTIONS)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """As numba's, which first imports and registers all that it can compile, and so slows every start."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop, and keep it for as long as neither its module nor any that this imports is edited."""
    usual, config.CACHE_DIR = config.CACHE_DIR, cache_folder(inspect.getfile(function))  # type: ignore[attr-defined]
    try:
        compiled = njit(**_OPTIONS)(function)
        compiled._cache = _Cache(function)
        return compiled
    finally:
        config.CACHE_DIR = usual  # type: ignore[attr-defined]


class _FirstCompilation(event.Listener):
    is_announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.is_announced and compilation.data["dispatcher"].py_func.__module__.startswith("lmsenh."):
            self.is_announced = True
            logging.getLogger("lmsenh").warning("Compiling the inner loops for this processor. This happens once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE)


def in_lanes(values: np.ndarray, lanes: int, padding: float = 0) -> np.ndarray:
    """An aligned float32 copy, with the last axis padded to whole vectors."""
    count = values.shape[-1]
    copy = aligned((*values.shape[:-1], count + -count % lanes))
    copy[..., :count], copy[..., count:] = values, padding
    return copy
