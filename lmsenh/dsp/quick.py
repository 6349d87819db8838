"""Faster versions of library functions, built on numpy's vectorised exp and sort."""

from collections.abc import Iterable, Sequence

import numpy as np


def expit(x: np.ndarray) -> np.ndarray:
    """The logistic function, as scipy.special.expit, but never below 4e-18."""
    return 1 / (1 + np.exp(-np.clip(x, -40, 40)))


def quantile(values: np.ndarray, shares: float | Sequence[float], axis: int = 0) -> np.ndarray:
    """As numpy.quantile, for finite values."""
    ordered, last = np.moveaxis(values, axis, -1).copy(), values.shape[axis] - 1
    ordered.sort()

    def at(share: float) -> np.ndarray:
        below, rest = divmod(float(share) * last, 1)
        low, high = ordered[..., int(below)], ordered[..., min(int(below) + 1, last)]
        return low + rest * (high - low)

    return np.array([at(share) for share in shares]) if isinstance(shares, Iterable) else at(shares)


def ramp(value: np.ndarray | float, start: float, width: float) -> np.ndarray:
    """0 up to `start`, and 1 from `start + width` on."""
    return np.clip((value - start) / width, 0, 1, dtype=np.float32)
