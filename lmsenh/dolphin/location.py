"""Section 3's location models.

The paper leaves the model to an earlier one, so this is a reconstruction. A bin's location feature is the direction
of its vector of channel spectra, whose density `dsp.spatial` gives. Spectra are (frames, channels, bins); covariances
are (bins, channels, channels); `dominance`, (frames, bins), is the speech's D as found without location.
"""

import numpy as np

from lmsenh.dolphin.features import BANK
from lmsenh.dolphin.settings import LocationSettings
from lmsenh.dsp.quick import expit
from lmsenh.dsp.spatial import AngularGaussian, as_floats, covariance, normalised


def differ(spectra: np.ndarray) -> bool:
    """Whether there are two channels that are neither dead nor copies of each other."""
    floats = as_floats(spectra)
    values = np.linalg.eigvalsh(np.vecdot(floats[:, None], floats[:, :, None]).sum(axis=0))
    return bool(values[:-1].sum() > 1e-5 * values[-1])


def log_odds(spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: LocationSettings) -> np.ndarray:
    """(frames, bins): the log of L(speech) / L(noise), for equation 17 at high resolution."""
    return _speech_model(spectra, speech, noise, settings).log_odds(AngularGaussian.of(spectra, noise))


def _speech_model(
    spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: LocationSettings
) -> AngularGaussian:
    return AngularGaussian.of(spectra, speech + settings.noise_leak * noise)


def pooled(odds: np.ndarray, log_powers: np.ndarray, floor: float) -> np.ndarray:
    """(frames, bands): the bins' posteriors averaged over each mel band, weighted by power, as log-odds."""
    powers = np.exp(log_powers)
    return floored_logit((expit(odds) * powers) @ BANK.T / (powers @ BANK.T), floor)


def floored_logit(share: np.ndarray, floor: float) -> np.ndarray:
    """The log-odds of a share, where each source has at least `floor`."""
    share = np.clip(share, floor, 1 - floor)
    return np.log(share / (1 - share))


def noise_guess(spectra: np.ndarray, dominance: np.ndarray, settings: LocationSettings) -> np.ndarray:
    """An initial noise covariance, from the bins that the noise clearly dominates."""
    return normalised(covariance(spectra, (1 - dominance) ** settings.noise_guess_exponent))


def learn_noise(
    spectra: np.ndarray, speech: np.ndarray, prior: np.ndarray, dominance: np.ndarray, settings: LocationSettings
) -> np.ndarray:
    """Footnote 3: the noise's covariance in this input, by EM from `prior`."""
    noise, weights = prior, (1 - dominance) ** settings.noise_share_exponent
    for _ in range(settings.location_passes):
        fit = AngularGaussian.of(spectra, noise)
        share = expit(fit.log_odds(_speech_model(spectra, speech, noise, settings))) * weights
        noise = normalised(fit.scatter(share) + settings.noise_prior_frames * prior)
    return noise
