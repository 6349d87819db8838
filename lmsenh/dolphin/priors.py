"""The priors on a source's MFCCs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.gmm import density_weights, normalise_log, powers


@dataclass(frozen=True)
class Quadratic:
    """Equation 11's second term, -c'Pc / 2 + c'h up to a constant, for each frame. P is V diag(p) V'."""

    axes: np.ndarray  # (cepstra, cepstra): V
    precisions: np.ndarray  # (frames or 1, cepstra): p
    linear_term: np.ndarray  # (frames or 1, cepstra): h

    def gradient(self, cepstra: np.ndarray) -> np.ndarray:
        return self.linear_term - (cepstra @ self.axes * self.precisions) @ self.axes.T

    def change(self, cepstra: np.ndarray, step: np.ndarray) -> np.ndarray:
        """(frames,): by how much a step from `cepstra` raises it."""
        return np.vecdot(step, self.gradient(cepstra + step / 2))


@dataclass(frozen=True)
class MfccGmm:
    """Equation 4."""

    log_weights: np.ndarray  # (Gaussians,), or (frames, Gaussians) where each frame has weights of its own
    means: np.ndarray  # (Gaussians, cepstra)
    variances: np.ndarray  # (Gaussians, cepstra)

    @cached_property
    def _density_weights(self) -> np.ndarray:
        return density_weights(self.means, self.variances, self.means.dtype.type)

    def posteriors(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equation 13's Z (frames, Gaussians), and log p(c) (frames,)."""
        scores = powers(cepstra, cepstra.dtype.type) @ self._density_weights.T
        scores += self.log_weights
        return scores, normalise_log(scores)

    def log_density(self, cepstra: np.ndarray) -> np.ndarray:
        return self.posteriors(cepstra)[1]

    def expectation(self, cepstra: np.ndarray) -> Quadratic:
        count = cepstra.shape[1]
        mean_terms = self.posteriors(cepstra)[0] @ self._density_weights  # of 1, c and c²
        return Quadratic(np.eye(count, dtype=cepstra.dtype), -2 * mean_terms[:, -count:], mean_terms[:, 1:-count])


@dataclass(frozen=True)
class MfccGm:
    """Section 2.1.2: one Gaussian with no prior training, fitted to the current estimates of all frames."""

    floor: float  # on the covariance's eigenvalues: point estimates vary less than the noise, and would collapse

    def _fit(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, and the covariance's eigenvectors and eigenvalues."""
        mean = cepstra.mean(axis=0)
        centred = cepstra - mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(cepstra))
        return mean, axes, np.maximum(variances, self.floor)

    def log_density(self, cepstra: np.ndarray) -> np.ndarray:
        mean, axes, variances = self._fit(cepstra)
        return -0.5 * (((cepstra - mean) @ axes) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)

    def expectation(self, cepstra: np.ndarray) -> Quadratic:
        mean, axes, variances = self._fit(cepstra)
        return Quadratic(axes, 1 / variances[None], (mean @ axes / variances @ axes.T)[None])
