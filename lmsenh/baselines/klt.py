"""The generalised subspace (KLT) estimator for coloured noise (Hu and Loizou, 2003)."""

import numpy as np

from lmsenh.baselines.baseline import Baseline
from lmsenh.baselines.jacobi import eigh_of_product
from lmsenh.baselines.noise import FLOOR, reference_stft, track_noise
from lmsenh.baselines.settings import KltSettings
from lmsenh.dsp.stft import overlap_add, split_frames

_LOADING = 1e-9  # of the variance: band-limited noise has a singular covariance
_MIN_MU = 1e-6
_SIGNS = np.array([1, -1])[:, None, None]
_BATCH = 64  # frames whose matrices are held at once


def _autocorrelations(frames: np.ndarray, order: int, tapers: int) -> np.ndarray:
    """(frames, length) -> (frames, order): the mean over sine tapers of the tapered frame's autocorrelation."""
    length = frames.shape[1]
    angles = np.outer(np.arange(1, tapers + 1), np.arange(1, length + 1)) * np.pi / (length + 1)
    sines = np.sqrt(2 / (length + 1)) * np.sin(angles)
    lags = np.empty((len(frames), order))
    for lag in range(order):
        weights = np.einsum("kn,kn->n", sines[:, lag:], sines[:, : length - lag]) / tapers
        lags[:, lag] = np.vecdot(frames[:, lag:] * weights, frames[:, : length - lag])
    lags[:, 0] += _LOADING * lags[:, 0] + FLOOR
    return lags


def _covariances(lags: np.ndarray) -> np.ndarray:
    """(frames, 2 half) -> (frames, 2, half, half): the covariances of a signal vector's even and odd part.

    The whole covariance is a symmetric Toeplitz matrix, so the two parts are uncorrelated, and two small
    eigenproblems replace one large one.
    """
    half = lags.shape[1] // 2
    rows, columns = np.indices((half, half))
    return lags[:, None, np.abs(rows - columns)] + _SIGNS * lags[:, None, 2 * half - 1 - rows - columns]


def _apply(estimators: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Apply (frames, 2, half, half) matrices to the even and the odd part of (frames, vectors, 2 half)."""
    half = estimators.shape[-1]
    parts = (vectors[:, None, :, :half] + _SIGNS * vectors[:, None, :, : half - 1 : -1]) / 2
    even, odd = (parts @ estimators.mT).swapaxes(0, 1)
    return np.concatenate([even + odd, (even - odd)[..., ::-1]], axis=-1)


class Klt(Baseline):
    """H = V⁻ᵀ diag(λ / (λ + mu)) Vᵀ, where V and λ + 1 solve the eigenproblem of (noisy, noise) covariances.

    Directions with λ ≤ 0 are dropped, and mu falls by `mu_slope` for each dB of the frame's SNR. A frame's H is
    applied to its signal vectors, which overlap by half. Vectors, then frames, are added under Hamming windows.
    """

    enhance_settings = KltSettings

    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        hop, half = self.settings.hop, self.settings.half_order
        stft = reference_stft(hop, np.hamming)
        frames = stft.frames(audio)
        lags = _autocorrelations(frames, 2 * half, self.settings.tapers)
        noise = _autocorrelations(pause[None], 2 * half, self.settings.tapers)[0]
        noises = track_noise(lags, noise, tracked, self.settings.noise_memory, self._is_noise)
        vectors = split_frames(np.pad(frames, ((0, 0), (0, -2 * hop % half))), 2 * half, half)
        inner, outer = np.hamming(2 * half), stft.window
        output = np.empty(frames.shape)
        for start in range(0, len(frames), _BATCH):
            batch = slice(start, start + _BATCH)
            estimates = _apply(self._estimators(lags[batch], noises[batch]), vectors[batch])
            output[batch] = outer * overlap_add(inner * estimates, half)[:, : 2 * hop]
        weights = outer * overlap_add(np.broadcast_to(inner, vectors.shape[1:]), half)[: 2 * hop]
        return stft.join(output, weights, len(audio))

    def _is_noise(self, noisy: np.ndarray, noise: np.ndarray) -> bool:
        """The VAD on two autocorrelations: whether the ratio of their powers is below the threshold."""
        return noisy[0] / noise[0] < self.settings.speech_threshold

    def _estimators(self, lags: np.ndarray, noises: np.ndarray) -> np.ndarray:
        settings = self.settings
        # The noise estimate is constant during speech, so each of its values is factorised once.
        is_new = np.append(True, np.diff(noises, axis=0).any(axis=1))
        factors, places = np.linalg.cholesky(_covariances(noises[is_new])), np.cumsum(is_new) - 1
        colouring, whitening = factors[places], np.linalg.inv(factors)[places]
        values, vectors = eigh_of_product(whitening @ np.linalg.cholesky(_covariances(lags)))
        speech = np.maximum(values - 1, 0)
        limits = 10 ** (settings.least_snr_db / 10), 10 ** (settings.most_snr_db / 10)
        snrs = 10 * np.log10(np.clip(speech.mean(axis=(1, 2), keepdims=True), *limits))
        kept = speech / (speech + np.maximum(settings.mu - settings.mu_slope * snrs, _MIN_MU))
        return (colouring @ vectors * kept[:, :, None, :]) @ (vectors.mT @ whitening)
