"""The priors on a source's MFCCs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.gmm import density_weights, normalise_log, powers


@dataclass(frozen=True)
class Quadratic:
    """Equation 11's second term, -c'Pc / 2 + c'h up to a constant, for each frame."""

    precision: np.ndarray  # (frames or 1, cepstra, cepstra): P
    linear_term: np.ndarray  # (frames or 1, cepstra): h

    def gradient(self, cepstra: np.ndarray) -> np.ndarray:
        return self.linear_term - (self.precision @ cepstra[..., None])[..., 0]

    def value(self, cepstra: np.ndarray) -> np.ndarray:
        return 0.5 * (cepstra * (self.gradient(cepstra) + self.linear_term)).sum(axis=1)


@dataclass(frozen=True)
class MfccGmm:
    """Equation 4."""

    log_weights: np.ndarray  # (Gaussians,), or (frames, Gaussians) where each frame has weights of its own
    means: np.ndarray  # (Gaussians, cepstra)
    variances: np.ndarray  # (Gaussians, cepstra)

    @cached_property
    def _density_weights(self) -> np.ndarray:
        return density_weights(self.means, self.variances, np.float64)

    def posteriors(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equation 13's Z (frames, Gaussians), and log p(c) (frames,)."""
        scores = powers(cepstra, np.float64) @ self._density_weights.T
        scores += self.log_weights
        return scores, normalise_log(scores)

    def log_density(self, cepstra: np.ndarray) -> np.ndarray:
        return self.posteriors(cepstra)[1]

    def expectation(self, cepstra: np.ndarray) -> Quadratic:
        frames, count = cepstra.shape
        mean_terms = self.posteriors(cepstra)[0] @ self._density_weights  # of 1, c and c²
        precision = np.zeros((frames, count, count))
        precision.reshape(frames, -1)[:, :: count + 1] = -2 * mean_terms[:, -count:]
        return Quadratic(precision, mean_terms[:, 1:-count])


@dataclass(frozen=True)
class MfccGm:
    """Section 2.1.2: one Gaussian with no prior training, fitted to the current estimates of all frames."""

    floor: float  # on the covariance's eigenvalues: point estimates vary less than the noise, and would collapse

    def _fit(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = cepstra.mean(axis=0)
        values, vectors = np.linalg.eigh((cepstra - mean).T @ (cepstra - mean) / len(cepstra))
        return mean, vectors / np.maximum(values, self.floor) @ vectors.T

    def log_density(self, cepstra: np.ndarray) -> np.ndarray:
        mean, precision = self._fit(cepstra)
        distances = ((cepstra - mean) @ precision * (cepstra - mean)).sum(axis=1)
        return 0.5 * (np.linalg.slogdet(precision / (2 * np.pi))[1] - distances)

    def expectation(self, cepstra: np.ndarray) -> Quadratic:
        mean, precision = self._fit(cepstra)
        return Quadratic(precision[None], (precision @ mean)[None])
