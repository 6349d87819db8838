"""The linear regressions from MFCCs to a log-spectrum."""

from dataclasses import dataclass, replace

import numpy as np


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
        return replace(self, offset=self.offset + shift.astype(self.offset.dtype))
