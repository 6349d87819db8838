"""The paper's Conv-1ch: first-order vector Taylor series (Moreno et al. 1996) on log-mel spectra."""

import numpy as np

from lmsenh.dolphin.features import SPREAD
from lmsenh.dolphin.gain_method import Beam, GainMethod
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import VtsSettings
from lmsenh.dolphin.start import first_guess
from lmsenh.dolphin.training import VtsTrainer
from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.quick import expit


def noisy_mixture(speech: Gmm, noise_mean: np.ndarray, noise_variance: np.ndarray) -> tuple[Gmm, np.ndarray]:
    """x = log(exp(s) + exp(n)), linearised at each Gaussian's mean: the mixture of x, and the slopes dx/ds."""
    slopes = expit(speech.means - noise_mean)
    variances = slopes**2 * speech.variances + (1 - slopes) ** 2 * noise_variance
    return Gmm(speech.weights, np.logaddexp(speech.means, noise_mean), variances), slopes


def log_gain(observed: np.ndarray, prior: Gmm, settings: VtsSettings) -> np.ndarray:
    """(frames, bands): the MMSE estimate of s - x, after EM on the noise's Gaussian and the speech's level."""
    noise_mean, channel = first_guess(observed, prior, settings)
    noise_variance = np.full_like(noise_mean, settings.first_noise_variance)
    for _ in range(settings.passes):
        speech = Gmm(prior.weights, prior.means + channel, prior.variances)
        noisy, slopes = noisy_mixture(speech, noise_mean, noise_variance)
        posteriors = noisy.posteriors(observed)[0].astype(np.float64)
        counts, sums = posteriors.sum(axis=0)[:, None], posteriors.T @ observed
        errors = sums - counts * noisy.means
        squares = posteriors.T @ observed**2 - noisy.means * (sums + errors)
        if settings.fit_level:
            channel += _mean_step(slopes, noisy.variances, counts, errors, axis=None)
        noise_mean = noise_mean + _mean_step(1 - slopes, noisy.variances, counts, errors, axis=0)
        regression = (1 - slopes) * noise_variance / noisy.variances  # of n on x
        change = (regression**2 * (squares - counts * noisy.variances)).sum(axis=0) / len(observed)
        noise_variance = np.maximum(noise_variance + change, settings.least_noise_variance)
    return posteriors @ (speech.means - noisy.means)


def _mean_step(
    slopes: np.ndarray, variances: np.ndarray, counts: np.ndarray, errors: np.ndarray, axis: int | None
) -> np.ndarray:
    """A Gauss-Newton step for a mean on which x depends with `slopes`, no longer than the linearisation holds."""
    step = (slopes * errors / variances).sum(axis=axis) / ((slopes**2 * counts / variances).sum(axis=axis) + 1)
    return np.clip(step, -1, 1)


class Vts(GainMethod):
    trainer = VtsTrainer
    enhance_settings = VtsSettings

    def beamforms(self, channels: int) -> bool:
        return False

    def gain(self, beam: Beam, model: Model) -> np.ndarray:
        return np.exp(log_gain(beam.observed.bands, model.speech_bands, self.settings) / 2) @ SPREAD
