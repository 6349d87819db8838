"""Footnote 3: location models fitted to the input, and the MVDR beamformers built from them."""

import numpy as np

from lmsenh.dolphin import location
from lmsenh.dolphin.features import BANK, delay_and_sum, delays
from lmsenh.dolphin.gain_method import Beam
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import DolphinSettings
from lmsenh.dsp.quick import expit
from lmsenh.dsp.spatial import AngularGaussian, covariance, minimum_variance, normalised, overall
from lmsenh.dsp.stft import total_power


def adapted(spectra: np.ndarray, speech: np.ndarray, model: Model, settings: DolphinSettings) -> Beam | None:
    """The beam for the trained spatial covariance `speech`, or None if too little of the speech comes from there."""
    weights = delay_and_sum(delays(speech))
    dominance = Beam.plain(spectra, weights).first_dominance(model, settings)
    least = settings.least_location_share
    if settings.find_talker and share_from(spectra, speech, dominance, settings, least) < least:
        return None
    prior = model.location("noise")
    if prior is None:
        prior = location.noise_guess(spectra, dominance, settings)
    noise = location.learn_noise(spectra, speech, prior, dominance, settings)
    odds = location.log_odds(spectra, speech, noise, settings)
    if settings.minimum_variance:
        noise = normalised(covariance(spectra, expit(-odds)))
        weights = minimum_variance(speech, noise, weights, settings.distortion_weight)
    return Beam.plain(spectra, weights).with_location(
        "trained", odds, settings.band_posterior_floor, settings.bin_odds_weight, settings.band_odds_weight
    )


def share_from(
    spectra: np.ndarray, trained: np.ndarray, dominance: np.ndarray, settings: DolphinSettings, enough: float = 1
) -> float:
    """How much of the speech comes from the `trained` location: its weight in a mixture with the input's covariance.

    Each mel band is weighted by the speech's D, and its bins by their power. Testing instead whether another location
    fits better would be misled by any loud event that resembles speech. EM moves one weight monotonically, so it stops
    once the weight is rising and has reached `enough`.
    """
    anywhere = normalised(AngularGaussian.of(spectra, overall(spectra)).scatter(np.ones_like(dominance)))
    located = AngularGaussian.of(spectra, trained + settings.location_test_leak * anywhere)
    against = np.exp(AngularGaussian.of(spectra, anywhere).log_odds(located).clip(-40, 40)).ravel()
    powers = total_power(spectra) + np.float32(1e-20)
    weights, share = dominance * powers * ((1 / (powers @ BANK.T)) @ BANK) + np.float32(1e-20), 0.3
    weights = weights.ravel() / weights.sum()
    for _ in range(settings.location_test_passes):
        before, share = share, min(float(weights @ (share / (share + (1 - share) * against))), 1.0)
        if share >= max(before, enough):
            break
    return share


def learnt(spectra: np.ndarray, dominance: np.ndarray, settings: DolphinSettings) -> Beam:
    """The beam from the input alone. The speech's D at one microphone is each bin's prior in EM on both locations.

    The output estimates the speech at the first microphone, since delays estimated in noise would colour it.
    """
    share, spectral_odds = dominance, location.floored_logit(dominance, settings.dominance_floor)
    speech = noise = AngularGaussian.of(spectra, overall(spectra))
    odds = np.zeros_like(share)
    for _ in range(settings.location_passes):
        speech = AngularGaussian.of(spectra, normalised(speech.scatter(share)))
        noise = AngularGaussian.of(spectra, normalised(noise.scatter(1 - share)))
        odds = speech.log_odds(noise)
        share = expit(odds + spectral_odds)
    speech_covariance = normalised(covariance(spectra, share))
    weights = np.eye(spectra.shape[1], 1, dtype=np.complex64).repeat(spectra.shape[2], axis=1)
    if settings.minimum_variance:
        weights = minimum_variance(speech_covariance, normalised(covariance(spectra, 1 - share)), weights)
    beam, weight = Beam.plain(spectra, weights), settings.learnt_odds_weight
    return beam.with_location("learnt", odds, settings.band_posterior_floor, weight, weight)
