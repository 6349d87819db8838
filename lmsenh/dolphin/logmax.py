"""The LogMax model, x = max(speech, noise) (equation 1), one frequency at a time and at either resolution."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.quick import expit
from lmsenh.dsp.simd import item

_FAR = 12  # deviations from the mean: above, the hazard is all but 0; below, it has a short series
_STEPS = 128  # of the table, in a deviation
_LOG_ROOT = 0.5 * np.log(2 * np.pi)


def standard_log_below(z: np.ndarray) -> np.ndarray:
    """log p(s < z) for a standard normal s, from z = -37 up. It is exact and slow, and serves to make tables."""
    return np.log([math.erfc(each) / 2 for each in -z / np.sqrt(2)])


def standard_log_hazard(z: np.ndarray) -> np.ndarray:
    return -0.5 * z**2 - _LOG_ROOT - standard_log_below(z)


def _taylor_table() -> np.ndarray:
    """The standard log hazard, its slope, and half its curvature."""
    z = np.arange(-_FAR * _STEPS, _FAR * _STEPS + 1) / _STEPS
    values = standard_log_hazard(z)
    hazards = np.exp(values)
    return np.column_stack([values, -z - hazards, (hazards * (z + hazards) - 1) / 2])


_TABLE = _taylor_table()


@kernel
def _log_hazards(z: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """The log hazards, accurate to 1e-7, and faster than scipy's error functions."""
    for i in range(len(z)):
        x = np.float64(z[i])
        if abs(x) < _FAR:
            node = int((x + _FAR) * _STEPS + 0.5)
            rest = x + _FAR - node / _STEPS
            out[i] = item(table, 3 * node) + rest * (item(table, 3 * node + 1) + rest * item(table, 3 * node + 2))
        elif x > 0:
            out[i] = -0.5 * x * x - _LOG_ROOT
        else:
            u = 1 / (x * x)
            out[i] = np.log(-x / (1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))))


@dataclass(frozen=True)
class Source:
    """A source's Gaussian log-spectrum (equation 5 or 15), evaluated at the observation. The arrays broadcast."""

    observed: np.ndarray
    mean: np.ndarray
    variance: np.ndarray | np.floating

    @cached_property
    def _z(self) -> np.ndarray:
        return (self.observed - self.mean) / np.sqrt(self.variance)

    @cached_property
    def log_density(self) -> np.ndarray:
        """log p(s = x)."""
        return -0.5 * (self._z**2 + np.log(2 * np.pi * self.variance))

    @cached_property
    def log_below(self) -> np.ndarray:
        """log p(s < x)."""
        return self.log_density - self.log_hazard

    @cached_property
    def log_hazard(self) -> np.ndarray:
        z = np.ravel(self._z)
        standard = np.empty_like(z)
        _log_hazards(z, _TABLE, standard)
        return standard.reshape(np.shape(self._z)) - 0.5 * np.log(self.variance)

    @cached_property
    def hazard(self) -> np.ndarray:
        """p(s = x) / p(s < x), which is also minus the derivative of `log_below` by the mean."""
        return np.exp(self.log_hazard.clip(-0.5 * _FAR**2, np.inf))

    @property
    def mean_below(self) -> np.ndarray:
        """The mean of s, given that s < x."""
        return self.mean - self.variance * self.hazard

    def match(self, dominance: np.ndarray) -> np.ndarray:
        """Equation 12: the source equals the observation where it dominates, and lies below it elsewhere."""
        return self.log_density - (1 - dominance) * self.log_hazard

    def match_derivatives(self, dominance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivatives of `match` by the mean."""
        pull = (self.observed - self.mean) / self.variance
        first = dominance * pull - (1 - dominance) * self.hazard
        second = -dominance / self.variance - (1 - dominance) * self.hazard * (pull + self.hazard)
        return first, second

    def expected(self, dominance: np.ndarray) -> np.ndarray:
        """Equations 14 and 16: the MMSE estimate of the source's log-spectrum."""
        return dominance * self.observed + (1 - dominance) * self.mean_below


def log_joint(dominant: Source, other: Source) -> np.ndarray:
    """Equation 8, which follows from 5 to 7: log p(x, d), where d names `dominant`."""
    return dominant.log_density + other.log_below


def speech_dominance(speech: Source, noise: Source, location: np.ndarray | float = 0.0) -> np.ndarray:
    """Equation 13's D for the speech, or equation 17's given `location`, the log of L(speech) / L(noise).

    This is the ratio of equation 8 for both sources, after dividing each by p(speech < x) p(noise < x).
    """
    return expit(speech.log_hazard - noise.log_hazard + location)
