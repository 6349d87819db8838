"""Compiled loops, and the arrays that they work on.

A kernel that takes its output and its scratch space as arguments compiles several times faster than one that allocates.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from lmsenh.errors import warn_once
from lmsenh.runtime.compile_cache import cache_folder, cache_root

_CACHE_LINE = 64  # bytes
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_NOT_KEPT = "{}: cannot be written, so every run compiles anew. Free some space there, or set NUMBA_CACHE_DIR."

inline = njit(inline="always", **_OPTIONS)


class _Cache(FunctionCache):
    """The one use of numba's private cache. pyproject.toml admits only the releases of numba that it fits."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all that it can compile: `enhance lms` on 4 s then takes 1.06 CPU s, not 0.93."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            warn_once(_NOT_KEPT.format(cache_root()))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop, and keep it for as long as neither its module nor any that this imports is edited."""
    compiled, folder = njit(**_OPTIONS)(function), cache_folder(inspect.getfile(function))
    usual, config.CACHE_DIR = config.CACHE_DIR, folder  # type: ignore[attr-defined]
    try:
        kept = _Cache(function)
    except RuntimeError:  # numba could make no directory
        kept = None
    finally:
        config.CACHE_DIR = usual  # type: ignore[attr-defined]
    if kept and kept.cache_path.startswith(folder):  # numba's second choice would not notice the edits of other files
        compiled._cache = kept
    else:
        warn_once(_NOT_KEPT.format(cache_root()))
    return compiled


class _Compilations(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("lmsenh."):
            warn_once("Compiling the inner loops for this processor. This happens once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Compilations())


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
