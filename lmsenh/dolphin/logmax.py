"""The LogMax model, x = max(speech, noise) (equation 1), one frequency at a time and at either resolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx, expit, log_ndtr

_FAR = 12  # deviations above the mean: further out the hazard is all but 0, and erfcx overflows float32


@dataclass(frozen=True)
class Source:
    """A source's Gaussian log-spectrum (equation 5 or 15), seen from the observation. The arrays broadcast."""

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
        return log_ndtr(self._z)

    @cached_property
    def hazard(self) -> np.ndarray:
        """p(s = x) / p(s < x), which is also minus the derivative of `log_below` by the mean."""
        return np.sqrt(2 / np.pi / self.variance) / erfcx(np.maximum(-self._z, -_FAR) * 0.5**0.5)

    @property
    def log_hazard(self) -> np.ndarray:
        return np.log(self.hazard) - 0.5 * (np.maximum(self._z, _FAR) ** 2 - _FAR**2)

    @property
    def mean_below(self) -> np.ndarray:
        """The mean of s, given that s < x."""
        return self.mean - self.variance * self.hazard

    def match(self, dominance: np.ndarray) -> np.ndarray:
        """Equation 12: the source equals the observation where it dominates, and lies below it elsewhere."""
        return dominance * self.log_density + (1 - dominance) * self.log_below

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
