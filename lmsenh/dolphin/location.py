"""Section 3: the location models, and the beamformer that they allow.

The paper leaves the model to an earlier one, so this is a reconstruction. A bin's location feature is the direction
of its vector of channel spectra. A Gaussian source with spatial covariance R gives that direction a complex angular
central Gaussian density, whatever its power.
"""

import numpy as np
from scipy.special import expit, logit

from lmsenh.dolphin.features import BANK, STFT
from lmsenh.dolphin.tune import P
from lmsenh.dsp.stft import power

_LOADING = 1e-4  # keeps the covariance of identical channels invertible
_MAX_DELAY = 160  # samples: 3.4 m


def covariance(spectra: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """(frames, channels, bins) -> (bins, channels, channels): outer products, summed with (frames, bins) weights."""
    weighted = spectra * np.broadcast_to(weights, spectra[:, 0].shape)[:, None].astype(np.float32)
    return np.einsum("tmf,tnf->fmn", weighted, spectra.conj()).astype(np.complex128)


def normalised(covariances: np.ndarray) -> np.ndarray:
    """Invertible covariances whose diagonal has a mean of about 1."""
    channels = covariances.shape[-1]
    scale = np.einsum("fmm->f", covariances).real[:, None, None] / channels
    return covariances / (scale + 1e-30) + _LOADING * np.eye(channels)


def delays(covariances: np.ndarray) -> np.ndarray:
    """(channels,): whole samples by which a source reaches each channel after the median one, by GCC-PHAT."""
    lags = np.array(sorted(range(-_MAX_DELAY, _MAX_DELAY + 1), key=abs))
    correlation = np.fft.irfft(np.exp(1j * np.angle(covariances[:, :, 0])), STFT.size, axis=0)
    found = lags[correlation[lags].argmax(axis=0)]
    return found - int(np.median(found))


def _distances(spectra: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """(frames, bins): the quadratic form of the inverse covariance."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(1, 2, 0).astype(np.complex64)
    return sum(power((spectra * row).sum(axis=1)) for row in whitening) + np.float32(1e-20)


def log_odds(spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(frames, bins): the log of L(speech) / L(noise), for equation 17 at high resolution."""
    volumes = (np.linalg.slogdet(noise)[1] - np.linalg.slogdet(speech)[1]).astype(np.float32)
    return volumes + spectra.shape[1] * np.log(_distances(spectra, noise) / _distances(spectra, speech))


def pooled(odds: np.ndarray, log_powers: np.ndarray) -> np.ndarray:
    """(frames, bands): the bins' posteriors averaged over each mel band, weighted by power, as log-odds."""
    powers = np.exp(log_powers)
    return logit(np.clip((expit(odds) * powers) @ BANK.T / (powers @ BANK.T), 1e-3, 1 - 1e-3))


def refit(spectra: np.ndarray, current: np.ndarray, share: np.ndarray, prior: np.ndarray, frames: float) -> np.ndarray:
    """Footnote 3: an EM step for a source that dominates each bin with probability `share`.

    The `prior` covariance counts for so many `frames`.
    """
    scatter = covariance(spectra, share * spectra.shape[1] / _distances(spectra, current))
    if P.get("fsm"):
        from scipy.ndimage import uniform_filter1d

        scatter = uniform_filter1d(scatter, P["fsm"], axis=0)
    return normalised(scatter + frames * prior)


def minimum_variance(speech: np.ndarray, noise: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(channels, bins) weights that pass the speech as the `reference` weights do, and the least noise."""
    ratio = np.linalg.solve(noise, speech)
    weights = np.einsum("fmn,nf->mf", ratio, reference.conj()) / np.einsum("fmm->f", ratio).real
    return weights.conj().astype(np.complex64)
