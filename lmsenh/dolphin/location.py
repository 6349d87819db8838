"""Section 3's location models.

The paper leaves the model to an earlier one, so this is a reconstruction. A bin's location feature is the direction
of its vector of channel spectra, whose density `dsp.spatial` gives. Spectra are (frames, channels, bins); covariances
are (bins, channels, channels); `dominance`, (frames, bins), is the speech's D as found without location.
"""

import numpy as np

from lmsenh.dolphin.features import BANK
from lmsenh.dolphin.settings import LocationSettings
from lmsenh.dsp.quick import expit
from lmsenh.dsp.spatial import AngularGaussian, covariance, normalised


def differ(spectra: np.ndarray) -> bool:
    """Whether there are two channels that are neither dead nor copies of each other."""
    rows = spectra.transpose(1, 0, 2).reshape(spectra.shape[1], -1)
    values = np.linalg.eigvalsh((rows @ rows.conj().T).real)
    return bool(values[:-1].sum() > 1e-5 * values[-1])


def log_odds(spectra: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: LocationSettings) -> np.ndarray:
    """(frames, bins): the log of L(speech) / L(noise), for equation 17 at high resolution."""
    return (
        AngularGaussian.of(spectra, speech + settings.noise_leak * noise).log_density()
        - AngularGaussian.of(spectra, noise).log_density()
    )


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
    noise = prior
    for _ in range(settings.location_passes):
        share = expit(-log_odds(spectra, speech, noise, settings)) * (1 - dominance) ** settings.noise_share_exponent
        noise = normalised(AngularGaussian.of(spectra, noise).scatter(share) + settings.noise_prior_frames * prior)
    return noise
