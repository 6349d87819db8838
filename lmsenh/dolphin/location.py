"""Section 3's location models, and the beamformer that they allow.

The paper leaves the model to an earlier one, so this is a reconstruction. A bin's location feature is the direction
of its vector of channel spectra. A Gaussian source with spatial covariance R gives that direction a complex angular
central Gaussian density, whatever its power. Spectra are (frames, channels, bins); covariances are
(bins, channels, channels).
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit

from lmsenh.dolphin.covariances import covariance, normalised
from lmsenh.dolphin.features import BANK
from lmsenh.dolphin.settings import DolphinSettings, LocationSettings
from lmsenh.dsp.simd import kernel
from lmsenh.dsp.stft import power


@kernel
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


def differ(spectra: np.ndarray) -> bool:
    """Whether there are two channels that are neither dead nor copies of each other."""
    rows = spectra.transpose(1, 0, 2).reshape(spectra.shape[1], -1)
    values = np.linalg.eigvalsh((rows @ rows.conj().T).real)
    return bool(values[:-1].sum() > 1e-5 * values[-1])


def log_odds(spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: LocationSettings) -> np.ndarray:
    """(frames, bins): the log of L(speech) / L(noise), for equation 17 at high resolution."""
    to_speech, speech_volume = _distances(spectra, speech + settings.noise_leak * noise)
    to_noise, noise_volume = _distances(spectra, noise)
    return noise_volume - speech_volume + spectra.shape[1] * (np.log(to_noise) - np.log(to_speech))


def pooled(odds: np.ndarray, log_powers: np.ndarray, floor: float) -> np.ndarray:
    """(frames, bands): the bins' posteriors averaged over each mel band, weighted by power, as log-odds."""
    powers = np.exp(log_powers)
    return logit(np.clip((expit(odds) * powers) @ BANK.T / (powers @ BANK.T), floor, 1 - floor))


def noise_guess(spectra: np.ndarray, dominance: np.ndarray, settings: LocationSettings) -> np.ndarray:
    """The covariance of what is surely noise. `dominance` (frames, bins) is the speech's D, found without location."""
    return normalised(covariance(spectra, _complement(dominance) ** settings.noise_guess_exponent))


def learn_noise(
    spectra: np.ndarray, speech: np.ndarray, prior: np.ndarray, dominance: np.ndarray, settings: LocationSettings
) -> np.ndarray:
    """Footnote 3: the noise's covariance in this input, by EM from `prior`."""
    noise = prior
    for _ in range(settings.location_passes):
        share = (
            expit(-log_odds(spectra, speech, noise, settings)) * _complement(dominance) ** settings.noise_share_exponent
        )
        noise = _noise_step(spectra, noise, share, settings.noise_prior_frames * prior)
    return noise


def _complement(dominance: np.ndarray) -> np.ndarray:
    """The noise's D. Rounding can take the speech's past 1."""
    return np.maximum(1 - dominance, 0)


def _noise_step(spectra: np.ndarray, noise: np.ndarray, share: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The M-step. `prior` is a covariance times the frames that it counts for."""
    scatter = covariance(spectra, share / _distances(spectra, noise)[0]) * spectra.shape[1]
    return normalised(scatter + prior)


def moved_talker(
    spectra: np.ndarray, trained: np.ndarray, prior: np.ndarray, dominance: np.ndarray, settings: DolphinSettings
) -> np.ndarray | None:
    """The speech's covariance in this input, if it fits much better than the `trained` one. `prior` is the noise's."""
    spectral_odds = logit(np.clip(dominance, settings.least_dominance, settings.most_dominance))
    powers = power(spectra).mean(axis=1) + np.float32(1e-20)
    speech, noise = trained, prior
    for _ in range(settings.location_passes):
        share = expit(spectral_odds + log_odds(spectra, speech, noise, settings))
        noise_share = (1 - share) * _complement(dominance) ** settings.noise_share_exponent
        noise = _noise_step(spectra, noise, noise_share, settings.noise_prior_frames * prior)
        weights = share * np.sqrt(powers)  # the louder a bin, the less noise it holds
        weights *= share.sum(axis=0) / (weights.sum(axis=0) + np.float32(1e-20))
        scatter = uniform_filter1d(covariance(spectra, weights / powers), settings.smoothing_bins, axis=0)
        speech = normalised(scatter + settings.speech_prior_frames * trained)

    def fit(candidate: np.ndarray) -> np.ndarray:
        """(bands,): the log-likelihood against noise alone, up to a constant."""
        odds = spectral_odds + log_odds(spectra, candidate, noise, settings)
        return BANK @ np.log1p(np.exp(np.minimum(odds, 80))).sum(axis=0)

    gained = fit(speech) - np.maximum(fit(trained), fit(trained + settings.heavy_noise_leak * noise))
    parameters, speech_bins = spectra.shape[1] ** 2 - 1, (BANK @ expit(spectral_odds).sum(axis=0)).sum()
    if gained.sum() <= settings.moved_threshold * parameters * speech_bins:
        return None
    return _strongest_direction(speech, noise) + settings.diffuse_share * np.eye(spectra.shape[1])


def _strongest_direction(mixed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The covariance of the one direction in `mixed` that stands out most from the noise."""
    root = np.linalg.cholesky(noise)
    whitening = np.linalg.inv(root)
    direction = root @ np.linalg.eigh(whitening @ mixed @ whitening.conj().mT)[1][..., -1:]
    return normalised(direction @ direction.conj().mT)


def minimum_variance(
    speech: np.ndarray, noise: np.ndarray, reference: np.ndarray, distortion_weight: float
) -> np.ndarray:
    """(channels, bins) weights that pass the speech as the `reference` weights do, with the least noise."""
    response = np.einsum("kmn,nk->km", speech, reference.conj())
    response /= np.einsum("mk,km->k", reference, response)[:, None]
    weights = np.linalg.solve(noise + distortion_weight * speech, response[..., None])[..., 0]
    return (weights / (response.conj() * weights).sum(axis=1, keepdims=True)).conj().T.astype(np.complex64)
