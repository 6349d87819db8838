"""Spatial covariances, (bins, channels, channels), of (frames, channels, bins) spectra."""

import numpy as np

from lmsenh.dolphin.features import STFT
from lmsenh.dsp.simd import kernel

MAX_DELAY = 160  # samples: 3.4 m
_LOADING = 1e-4  # keeps the covariance of identical channels invertible


@kernel
def covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The outer products of the channel vectors, summed over frames with (frames, bins) weights."""
    frames, channels, bins = spectra.shape
    total = np.zeros((channels, channels, bins), np.complex128)
    for t in range(frames):
        for m in range(channels):
            for n in range(channels):
                for k in range(bins):
                    total[m, n, k] += spectra[t, m, k] * spectra[t, n, k].conjugate() * weights[t, k]
    return total.transpose(2, 0, 1).copy()


def normalised(covariances: np.ndarray) -> np.ndarray:
    """Invertible covariances whose diagonal has a mean of about 1."""
    channels = covariances.shape[-1]
    scale = np.einsum("kmm->k", covariances).real[:, None, None] / channels
    return covariances / (scale + 1e-30) + _LOADING * np.eye(channels)


def overall(spectra: np.ndarray) -> np.ndarray:
    """The normalised covariance of a whole recording."""
    return normalised(covariance(spectra, np.ones(spectra[:, 0].shape, np.float32)))


def delays(covariances: np.ndarray) -> np.ndarray:
    """(channels,): whole samples by which a source reaches each channel after the median one, by GCC-PHAT."""
    lags = np.array(sorted(range(-MAX_DELAY, MAX_DELAY + 1), key=abs))
    cross = covariances[:, :, np.einsum("kmm->m", covariances).real.argmax()]
    found = lags[np.fft.irfft(np.exp(1j * np.angle(cross)), STFT.size, axis=0)[lags].argmax(axis=0)]
    return found - int(np.median(found))
