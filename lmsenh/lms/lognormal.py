"""The log-normal approximation (eq. 11 to 16): powers add, and the logarithm of their sum is taken as Gaussian."""

from typing import Any

import numpy as np

from lmsenh.dsp.simd import inline, log

_HALF = np.float32(0.5)
_ONE = np.float32(1)
_LOG_2PI = np.float32(np.log(2 * np.pi))


def to_linear(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Eq. 15 and 16: the mean and variance of a power, stacked on a new first axis, from those of its logarithm."""
    power = np.exp(mean + variance / 2)
    return np.stack([power, power**2 * np.expm1(variance)]).astype(np.float32)


def to_log(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 11 and 12: the inverse of `to_linear`."""
    variance = np.log1p(moments[1] / moments[0] ** 2)
    return np.log(moments[0]) - variance / 2, variance


def amplified(moments: np.ndarray, gain: np.ndarray | float) -> np.ndarray:
    """The first terms of eq. 13 and 14: linear moments after the power is multiplied by `gain`."""
    return np.stack([moments[0] * gain, moments[1] * gain**2]).astype(np.float32)


@inline
def gaussian(y: Any, power: Any, variance: Any) -> Any:
    """Eq. 11 and 12 inside a kernel: the log-variance of y, and half its squared distance from the mean."""
    spread = log(variance / (power * power) + _ONE)
    distance = y - log(power) + spread * _HALF
    return spread, distance * distance * _HALF / spread


@inline
def log_likelihood(y: Any, power: Any, variance: Any) -> Any:
    """ln p(y) in one band and frame, where the linear power has the given mean and variance."""
    spread, distance = gaussian(y, power, variance)
    return (log(spread) + _LOG_2PI) * -_HALF - distance
