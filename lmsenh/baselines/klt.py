"""The generalised subspace (KLT) estimator for coloured noise (Hu and Loizou, 2003)."""

import numpy as np
from scipy import fft

from lmsenh.baselines.settings import KltSettings
from lmsenh.baselines.spectral import SpectralMethod

_LOADING = 1e-9  # of the noise's variance: band-limited noise has a singular covariance
_LEAST_MU = 1e-6
_SIGNS = np.array([1, -1])[:, None, None]


def _basis(half: int, bins: int) -> np.ndarray:
    """(2, half, bins): the spectra of the even and the odd basis vectors, but for a common phase."""
    angles = np.outer(half - 0.5 - np.arange(half), np.linspace(0, np.pi, bins))
    return np.sqrt(2) * np.stack([np.cos(angles), np.sin(angles)])


def _covariances(powers: np.ndarray, half: int) -> np.ndarray:
    """(frames, bins) -> (frames, 2, half, half): the covariances of a signal vector's even and odd part.

    The whole covariance is a symmetric Toeplitz matrix, so the two parts are uncorrelated, and two small
    eigenproblems replace one large one.
    """
    lags = fft.irfft(powers)[:, : 2 * half]
    lags[:, 0] *= 1 + _LOADING
    rows, columns = np.indices((half, half))
    return lags[:, None, np.abs(rows - columns)] + _SIGNS * lags[:, None, 2 * half - 1 - rows - columns]


class Klt(SpectralMethod):
    """H = V⁻ᵀ diag(λ / (λ + mu)) Vᵀ, where V and λ + 1 solve the eigenproblem of (noisy, noise) covariances.

    Directions with λ ≤ 0 are dropped, and mu falls by `mu_slope` for each dB of the frame's SNR.
    Applying H to every signal vector and averaging the overlaps is a zero-phase filter, whose
    frequency response is the gain.
    """

    enhance_settings = KltSettings

    def gains(self, powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        settings, half = self.settings, self.settings.half_order
        colouring = np.linalg.cholesky(_covariances(noises, half))
        whitening = np.linalg.inv(colouring)
        values, vectors = np.linalg.eigh(whitening @ _covariances(powers, half) @ whitening.mT)
        speech = np.maximum(values - 1, 0)
        limits = 10 ** (settings.least_snr_db / 10), 10 ** (settings.most_snr_db / 10)
        snrs = 10 * np.log10(np.clip(speech.mean(axis=(1, 2), keepdims=True), *limits))
        kept = speech / (speech + np.maximum(settings.mu - settings.mu_slope * snrs, _LEAST_MU))
        estimators = (colouring @ vectors * kept[:, :, None, :]) @ (vectors.mT @ whitening)
        basis = _basis(half, powers.shape[1])
        return np.einsum("fpib,pib->fb", estimators @ basis, basis) / (2 * half)
