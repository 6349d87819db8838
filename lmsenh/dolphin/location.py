"""Section 3's location models, and the beamformer that they allow.

The paper leaves the model to an earlier one, so this is a reconstruction. A bin's location feature is the direction
of its vector of channel spectra. A Gaussian source with spatial covariance R gives that direction a complex angular
central Gaussian density, whatever its power. Spectra are (frames, channels, bins); covariances are
(bins, channels, channels).
"""

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit

from lmsenh.dolphin.features import BANK, STFT
from lmsenh.dsp.stft import power

_LOADING = 1e-4  # keeps the covariance of identical channels invertible
_LEAK = 0.01  # the share of noise in a bin that the speech dominates
_HEAVY_LEAK = 0.2  # the same at a low SNR, which is no sign that the talker has moved
_DIFFUSE = 0.03  # the share of a moved talker's power that comes from no one direction
_MAX_DELAY = 160  # samples: 3.4 m
_PASSES = 3
_NOISE_FRAMES, _SPEECH_FRAMES = 10, 5  # what a trained covariance counts for against the input's frames
_MOVED = 0.077  # nats a speech bin and free parameter; fitting a talker who has not moved seldom gains so much
_SPARING = 4  # how much the beamformer minds distorting the speech's diffuse part, against passing noise


@njit(cache=True, fastmath=True)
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


@njit(cache=True, fastmath=True)
def _whitened_power(spectra: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(frames, bins): the power after a lower triangular (channels, channels, bins) transform."""
    frames, channels, bins = spectra.shape
    total = np.full((frames, bins), 1e-20, np.float32)
    for t in range(frames):
        for m in range(channels):
            row = np.zeros(bins, np.complex64)
            for n in range(m + 1):
                for k in range(bins):
                    row[k] += whitening[m, n, k] * spectra[t, n, k]
            for k in range(bins):
                total[t, k] += row[k].real ** 2 + row[k].imag ** 2
    return total


def _distances(spectra: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse covariance's quadratic form (frames, bins), and the log-determinant (bins,)."""
    root = np.linalg.cholesky(covariances)
    whitening = np.ascontiguousarray(np.linalg.inv(root).transpose(1, 2, 0), np.complex64)
    return _whitened_power(spectra, whitening), 2 * np.log(np.einsum("kmm->km", root).real).sum(axis=1, dtype="f4")


def normalised(covariances: np.ndarray) -> np.ndarray:
    """Invertible covariances whose diagonal has a mean of about 1."""
    channels = covariances.shape[-1]
    scale = np.einsum("kmm->k", covariances).real[:, None, None] / channels
    return covariances / (scale + 1e-30) + _LOADING * np.eye(channels)


def overall(spectra: np.ndarray) -> np.ndarray:
    """The normalised covariance of a whole recording."""
    return normalised(covariance(spectra, np.ones(spectra[:, 0].shape, np.float32)))


def differ(spectra: np.ndarray) -> bool:
    """Whether there are two channels that are neither dead nor copies of each other."""
    rows = spectra.transpose(1, 0, 2).reshape(spectra.shape[1], -1)
    values = np.linalg.eigvalsh((rows @ rows.conj().T).real)
    return bool(values[:-1].sum() > 1e-5 * values[-1])


def delays(covariances: np.ndarray) -> np.ndarray:
    """(channels,): whole samples by which a source reaches each channel after the median one, by GCC-PHAT."""
    lags = np.array(sorted(range(-_MAX_DELAY, _MAX_DELAY + 1), key=abs))
    cross = covariances[:, :, np.einsum("kmm->m", covariances).real.argmax()]
    found = lags[np.fft.irfft(np.exp(1j * np.angle(cross)), STFT.size, axis=0)[lags].argmax(axis=0)]
    return found - int(np.median(found))


def log_odds(spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(frames, bins): the log of L(speech) / L(noise), for equation 17 at high resolution."""
    to_speech, speech_volume = _distances(spectra, speech + _LEAK * noise)
    to_noise, noise_volume = _distances(spectra, noise)
    return noise_volume - speech_volume + spectra.shape[1] * (np.log(to_noise) - np.log(to_speech))


def pooled(odds: np.ndarray, log_powers: np.ndarray) -> np.ndarray:
    """(frames, bands): the bins' posteriors averaged over each mel band, weighted by power, as log-odds."""
    powers = np.exp(log_powers)
    return logit(np.clip((expit(odds) * powers) @ BANK.T / (powers @ BANK.T), 1e-3, 1 - 1e-3))


def noise_guess(spectra: np.ndarray, dominance: np.ndarray) -> np.ndarray:
    """The covariance of what is surely noise. `dominance` (frames, bins) is the speech's D, found without location."""
    return normalised(covariance(spectra, (1 - dominance) ** 8))


def learn_noise(spectra: np.ndarray, speech: np.ndarray, prior: np.ndarray, dominance: np.ndarray) -> np.ndarray:
    """Footnote 3: the noise's covariance in this input, by EM from `prior`."""
    noise = prior
    for _ in range(_PASSES):
        share = expit(-log_odds(spectra, speech, noise)) * (1 - dominance) ** 2
        noise = _noise_step(spectra, noise, share, prior)
    return noise


def _noise_step(spectra: np.ndarray, noise: np.ndarray, share: np.ndarray, prior: np.ndarray) -> np.ndarray:
    scatter = covariance(spectra, share / _distances(spectra, noise)[0]) * spectra.shape[1]
    return normalised(scatter + _NOISE_FRAMES * prior)


def moved_talker(
    spectra: np.ndarray, trained: np.ndarray, prior: np.ndarray, dominance: np.ndarray
) -> np.ndarray | None:
    """The speech's covariance in this input, if it fits much better than the `trained` one. `prior` is the noise's."""
    spectral_odds = logit(np.clip(dominance, 0.02, 0.9))
    powers = power(spectra).mean(axis=1) + np.float32(1e-20)
    speech, noise = trained, prior
    for _ in range(_PASSES):
        share = expit(spectral_odds + log_odds(spectra, speech, noise))
        noise = _noise_step(spectra, noise, (1 - share) * (1 - dominance) ** 2, prior)
        weights = share * np.sqrt(powers)  # the louder a bin, the less noise it holds
        weights *= share.sum(axis=0) / (weights.sum(axis=0) + np.float32(1e-20))
        scatter = uniform_filter1d(covariance(spectra, weights / powers), 5, axis=0)
        speech = normalised(scatter + _SPEECH_FRAMES * trained)

    def fit(candidate: np.ndarray) -> np.ndarray:
        """(bands,): the log-likelihood against noise alone, up to a constant."""
        return BANK @ np.log1p(np.exp(np.minimum(spectral_odds + log_odds(spectra, candidate, noise), 80))).sum(axis=0)

    gained = fit(speech) - np.maximum(fit(trained), fit(trained + _HEAVY_LEAK * noise))
    moved = gained.sum() > _MOVED * (spectra.shape[1] ** 2 - 1) * (BANK @ expit(spectral_odds).sum(axis=0)).sum()
    return _without(speech, noise) if moved else None


def _without(mixed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The covariance of the one direction in `mixed` that stands out most from the noise, with a diffuse part."""
    root = np.linalg.cholesky(noise)
    whitening = np.linalg.inv(root)
    direction = root @ np.linalg.eigh(whitening @ mixed @ whitening.conj().mT)[1][..., -1:]
    return normalised(direction @ direction.conj().mT) + _DIFFUSE * np.eye(mixed.shape[-1])


def minimum_variance(speech: np.ndarray, noise: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(channels, bins) weights that pass the speech as the `reference` weights do, with the least noise."""
    response = np.einsum("kmn,nk->km", speech, reference.conj())
    response /= np.einsum("mk,km->k", reference, response)[:, None]
    weights = np.linalg.solve(noise + _SPARING * speech, response[..., None])[..., 0]
    return (weights / (response.conj() * weights).sum(axis=1, keepdims=True)).conj().T.astype(np.complex64)
