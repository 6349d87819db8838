"""Vector operations for kernels: every public name of `intrinsics`, which is imported only to compile a kernel."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from lmsenh.dsp.kernels import Deferred


def _intrinsic(name: str) -> Any:
    return getattr(import_module("lmsenh.dsp.intrinsics"), name)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return Deferred(lambda: _intrinsic(name))


def vectors_of(lanes: int) -> tuple[Any, Any]:
    """`load(array, index)` and `fill(value)` for one length of vector."""
    return Deferred(lambda: _intrinsic("vectors_of")(lanes)[0]), Deferred(lambda: _intrinsic("vectors_of")(lanes)[1])


def series(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> list[float]:
    """The coefficients, from the constant up, of a polynomial that follows `function` from `low` to `high`."""
    fitted = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return fitted.convert(kind=np.polynomial.Polynomial).coef.astype(np.float32).tolist()
