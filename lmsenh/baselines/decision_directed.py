"""The decision-directed recursion that `wiener` and `logmmse` share."""

from collections.abc import Callable

import numpy as np

from lmsenh.baselines.noise import FLOOR, spectrum_mean
from lmsenh.baselines.settings import DecisionDirectedSettings
from lmsenh.dsp.stft import power


def decision_directed(
    spectra: np.ndarray,
    noise: np.ndarray,
    tracked: np.ndarray,
    settings: DecisionDirectedSettings,
    rule: Callable[[np.ndarray, np.ndarray], np.ndarray],
    most_snr: float = np.inf,
) -> np.ndarray:
    """(frames, bins) spectra, each times `rule(a priori SNR, a posteriori SNR)`. `noise` is the first noise power.

    The a priori SNR is Ephraim and Malah's (1984): mostly that of the previous frame's output. A frame updates the
    noise if its mean log likelihood ratio of speech, snr prior / (1 + prior) - ln(1 + prior), is below the threshold.
    """
    memory, least = settings.snr_memory, 10 ** (settings.least_snr_db / 10)
    gains = np.empty(spectra.shape)
    noise = noise + FLOOR
    previous = np.ones_like(noise)
    for frame, noisy in enumerate(power(spectra) + FLOOR):
        snr = np.minimum(noisy / noise, most_snr)
        prior = np.maximum(memory * previous + (1 - memory) * np.maximum(snr - 1, 0), least)
        gains[frame] = rule(prior, snr)
        if tracked[frame] and spectrum_mean(snr * prior / (1 + prior) - np.log1p(prior)) < settings.speech_threshold:
            noise = noise + (1 - settings.noise_memory) * (noisy - noise)
        previous = gains[frame] ** 2 * noisy / noise
    return spectra * gains
