"""What is known of a source before the observation: priors on its MFCCs, and the regressions to its spectrum."""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dsp.gmm import normalise_log


@dataclass(frozen=True)
class Regression:
    """Equations 5 and 15: a log-spectrum is Gaussian about g(c) = Ac + b, independently at each frequency."""

    matrix: np.ndarray  # (frequencies, cepstra): A
    offset: np.ndarray  # (frequencies,): b
    variance: np.ndarray  # (frequencies,): xi

    @staticmethod
    def statistics(cepstra: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        """Sums over frames that `from_statistics` needs; they add up over recordings."""
        inputs = np.column_stack([cepstra, np.ones(len(cepstra))])
        both = np.hstack([inputs, spectra])
        return np.vstack([inputs.T @ both, (both**2).sum(axis=0)])

    @classmethod
    def from_statistics(cls, statistics: np.ndarray) -> "Regression":
        """Footnotes 1 and 2: least squares, and the mean squared error at each frequency."""
        inputs = len(statistics) - 1
        gram, cross, squares = statistics[:-1, :inputs], statistics[:-1, inputs:], statistics[-1, inputs:]
        solution = np.linalg.lstsq(gram, cross, rcond=1e-10)[0]
        variance = np.maximum((squares - (solution * cross).sum(axis=0)) / gram[-1, -1], 0.01)
        return cls(*(part.astype(np.float32) for part in (solution[:-1].T, solution[-1], variance)))

    def __call__(self, cepstra: np.ndarray) -> np.ndarray:
        return cepstra @ self.matrix.T + self.offset

    def shifted(self, shift: np.ndarray) -> "Regression":
        return replace(self, offset=self.offset + shift)


@dataclass(frozen=True)
class Quadratic:
    """Equation 11's second term, -c'Pc / 2 + c'h up to a constant, for each frame."""

    precision: np.ndarray  # (frames or 1, cepstra, cepstra): P
    pull: np.ndarray  # (frames or 1, cepstra): h

    def gradient(self, cepstra: np.ndarray) -> np.ndarray:
        return self.pull - (self.precision @ cepstra[..., None])[..., 0]

    def value(self, cepstra: np.ndarray) -> np.ndarray:
        return 0.5 * (cepstra * (self.gradient(cepstra) + self.pull)).sum(axis=1)


@dataclass(frozen=True)
class MfccGmm:
    """Equation 4."""

    log_weights: np.ndarray  # (Gaussians,), or (frames, Gaussians) where each frame has weights of its own
    means: np.ndarray  # (Gaussians, cepstra)
    variances: np.ndarray  # (Gaussians, cepstra)

    def posteriors(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equation 13's Z (frames, Gaussians), and log p(c) (frames,)."""
        precisions = 1 / self.variances
        constant = (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=1)
        scores = cepstra @ (self.means * precisions).T - 0.5 * (cepstra**2 @ precisions.T + constant)
        scores += self.log_weights
        return scores, normalise_log(scores)

    def log_density(self, cepstra: np.ndarray) -> np.ndarray:
        return self.posteriors(cepstra)[1]

    def expectation(self, cepstra: np.ndarray) -> Quadratic:
        weights = self.posteriors(cepstra)[0]
        precisions = weights @ (1 / self.variances)
        return Quadratic(precisions[..., None] * np.eye(cepstra.shape[1]), weights @ (self.means / self.variances))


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
