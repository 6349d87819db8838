"""The log-normal approximation (eq. 11 to 16): powers add, and the logarithm of their sum is taken as Gaussian."""

from typing import Any

import numpy as np

from lmsenh.dsp.kernels import inline, kernel
from lmsenh.dsp.simd import log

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
def log_moments(power: Any, variance: Any) -> Any:
    """`to_log` for one value or one vector, inside a kernel."""
    spread = log(variance / (power * power) + _ONE)
    return log(power) - spread * _HALF, spread


@inline
def log_density(y: Any, mean: Any, variance: Any) -> Any:
    return (log(variance) + _LOG_2PI + (y - mean) * (y - mean) / variance) * -_HALF


def density_weights(speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Eq. 11 to 14 for a whole GMM, `speech` (2, bands, Gaussians), in one noise (2, bands).

    The result is (1 + 2 bands, Gaussians): its product with `gmm.powers(y)` is every Gaussian's log-likelihood.
    """
    out = np.empty((1 + 2 * speech.shape[1], speech.shape[2]), np.float32)
    _density_weights(speech, noise, out)
    return out


@kernel
def _density_weights(speech: np.ndarray, noise: np.ndarray, out: np.ndarray) -> None:
    _, bands, count = speech.shape
    constant = np.zeros(count, np.float32)
    for k in range(bands):
        power, variance, linear, square = noise[0, k], noise[1, k], out[1 + k], out[1 + bands + k]
        for m in range(count):
            mean, spread = log_moments(speech[0, k, m] + power, speech[1, k, m] + variance)
            constant[m] += log_density(np.float32(0), mean, spread)
            linear[m], square[m] = mean / spread, -_HALF / spread
    out[0] = constant
