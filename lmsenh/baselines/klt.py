"""The generalised subspace (KLT) estimator for coloured noise (Hu and Loizou, 2003)."""

import numpy as np
from scipy import fft

from lmsenh.baselines.spectral import STFT, SpectralMethod

ORDER = 32  # samples in a signal vector
_HALF = ORDER // 2
_LOADING = 1e-9  # of the noise's variance: band-limited noise has a singular covariance
_ROWS, _COLUMNS = np.indices((_HALF, _HALF))
_LAGS = np.stack([np.abs(_ROWS - _COLUMNS), ORDER - 1 - _ROWS - _COLUMNS])
_SIGNS = np.array([1, -1])[:, None, None]
# The spectra of the even and the odd basis vectors, but for a common phase: (2, _HALF, bins).
_ANGLES = np.outer((ORDER - 1) / 2 - np.arange(_HALF), np.linspace(0, np.pi, STFT.bins))
_BASIS = np.sqrt(2) * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def _covariances(powers: np.ndarray) -> np.ndarray:
    """(frames, bins) -> (frames, 2, _HALF, _HALF): the covariances of a signal vector's even and odd part.

    The whole covariance is a symmetric Toeplitz matrix, so the two parts are uncorrelated, and two small
    eigenproblems replace one large one.
    """
    lags = fft.irfft(powers)[:, :ORDER]
    lags[:, 0] *= 1 + _LOADING
    return lags[:, None, _LAGS[0]] + _SIGNS * lags[:, None, _LAGS[1]]


class Klt(SpectralMethod):
    """H = V⁻ᵀ diag(λ / (λ + mu)) Vᵀ, where V and λ + 1 solve the eigenproblem of (noisy, noise) covariances.

    Directions with λ ≤ 0 are dropped, and mu = 4.2 - SNR / 6.25, with the frame's SNR held to -5..20 dB.
    Applying H to every run of ORDER samples and averaging the overlaps is a zero-phase filter, whose
    frequency response is the gain.
    """

    @staticmethod
    def gains(powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        colouring = np.linalg.cholesky(_covariances(noises))
        whitening = np.linalg.inv(colouring)
        values, vectors = np.linalg.eigh(whitening @ _covariances(powers) @ whitening.mT)
        speech = np.maximum(values - 1, 0)
        snrs = 10 * np.log10(np.clip(speech.mean(axis=(1, 2), keepdims=True), 10**-0.5, 100))
        kept = speech / (speech + 4.2 - snrs / 6.25)
        estimators = (colouring @ vectors * kept[:, :, None, :]) @ (vectors.mT @ whitening)
        return np.einsum("fpib,pib->fb", estimators @ _BASIS, _BASIS) / ORDER
