"""Faster versions of library functions, built on numpy's vectorised exp and sort."""

from collections.abc import Sequence

import numpy as np


def expit(x: np.ndarray) -> np.ndarray:
    """The logistic function, as scipy.special.expit, but never below 4e-18."""
    return 1 / (1 + np.exp(-np.clip(x, -40, 40)))


def quantile(values: np.ndarray, shares: float | Sequence[float], axis: int = 0) -> np.ndarray:
    """As numpy.quantile, for finite values."""
    ordered = np.moveaxis(values, axis, -1).copy()
    ordered.sort()
    rest, below = np.modf(np.multiply(shares, values.shape[axis] - 1))
    low, high = (ordered.take(below.astype(int) + step, axis=-1, mode="clip") for step in (0, 1))
    found = low + rest.astype(values.dtype) * (high - low)
    return np.moveaxis(found, -1, 0) if np.ndim(shares) else found


def ramp(value: np.ndarray | float, start: float, width: float) -> np.ndarray:
    """0 up to `start`, and 1 from `start + width` on."""
    return np.clip((value - start) / width, 0, 1, dtype=np.float32)
