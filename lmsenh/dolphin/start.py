"""The default initialisation of the MAP steps: LogMax in the mel domain, summed over all speech Gaussians.

EM fits a Gaussian noise and the speaker's level and channel to the utterance. The speech Gaussians form a hidden
Markov chain, as section 2.1.2 suggests.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dolphin.features import BANDS, SPREAD, band_level
from lmsenh.dolphin.lattice import log_likelihoods, moments
from lmsenh.dolphin.logmax import Source
from lmsenh.dolphin.settings import GainSettings, StartSettings
from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.hmm import Chain
from lmsenh.dsp.quick import expit, quantile

_SLOPES = np.diff(np.eye(BANDS), axis=0)
_UNEVENNESS, _ROUGHNESS = np.eye(BANDS) - 1 / BANDS, _SLOPES.T @ _SLOPES  # quadratic forms of a channel
_BEAM = 1e-4  # of the Markov chain: it saves 40% of the work, for 0.01 dB of segmental SNR


@dataclass(frozen=True)
class Start:
    speech: np.ndarray  # (frames, bands): the posterior mean
    noise: np.ndarray  # (frames, bands): the posterior mean
    dominance: np.ndarray  # (frames, bands): the speech's D
    channel: np.ndarray  # (bands,): the speech's offset from its prior, level included
    weights: np.ndarray  # (frames, Gaussians): each Gaussian's probability given the other frames

    @property
    def bin_dominance(self) -> np.ndarray:
        """(frames, bins): D, interpolated between the bands."""
        return np.clip(self.dominance @ SPREAD, 0, 1)


def first_guess(observed: np.ndarray, prior: Gmm, settings: GainSettings) -> tuple[np.ndarray, np.ndarray]:
    """The noise's mean from each band's quiet frames, and the speech's channel.

    The channel is the level of what lies above the noise, but lower in bands that never come near the prior's loud
    speech, as above 4 kHz in telephone audio. Otherwise the prior's speech would exceed the observation there, and
    every frame would be taken for noise.
    """
    noise = quantile(observed, settings.noise_quantile)
    above = np.maximum(1 - settings.level_subtraction * np.exp(noise - observed), 0.01)
    level = band_level(observed + np.log(above))
    loud = sliding_window_view(observed, min(settings.click_frames + 1, len(observed)), axis=0).min(axis=2).max(axis=0)
    deficit = level + quantile(prior.means + np.sqrt(prior.variances), settings.loud_quantile) - loud
    share = np.clip((deficit - settings.deficit_threshold) / settings.deficit_ramp, 0, 1)
    return noise, level - settings.weak_bands * deficit * share


def find_start(
    observed: np.ndarray, location: np.ndarray, prior: Gmm, transitions: np.ndarray, settings: StartSettings
) -> Start:
    """`observed` and the log-odds `location` are (frames, bands); `prior` is a mixture of log-mel spectra."""
    noise_mean, guess = first_guess(observed, prior, settings)
    noise = Source(observed, noise_mean, np.full(BANDS, settings.first_noise_variance, np.float32))
    channel = guess
    scales = prior.variances**-0.5
    if not settings.markov_chain:
        transitions = np.broadcast_to(prior.weights, transitions.shape)
    chain = Chain(prior.weights, transitions, _BEAM)
    for passes_left in reversed(range(settings.start_passes)):
        share = expit(np.clip(location - noise.log_hazard, -12, 12))
        means = (prior.means + channel).astype(np.float32)
        scores = settings.likelihood_exponent * log_likelihoods(observed, share, means, scales)
        likelihoods = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-30, 0))
        weights = chain.context_probabilities(likelihoods)
        dominance, speech, slope, curvature = moments(observed, share, means, scales, weights * likelihoods)
        if settings.fit_channel:
            channel = channel + _channel_step(channel - guess, slope.sum(axis=0), curvature.sum(axis=0), settings)
        if passes_left:
            noise = _refit_noise(noise, dominance, settings)
    return Start(speech, noise.expected(1 - dominance), dominance, channel.astype(np.float32), weights)


def _refit_noise(noise: Source, hidden: np.ndarray, settings: StartSettings) -> Source:
    """The M-step, accelerated by the fraction of missing information, which is what slows plain EM."""
    depth = noise.observed - noise.mean_below
    expected = noise.expected(1 - hidden)
    unknown = (hidden * np.maximum(1 - noise.hazard * depth, 0)).mean(axis=0)
    variance = expected.var(axis=0) + unknown * noise.variance + (hidden * (1 - hidden) * depth**2).mean(axis=0)
    stretch = 1 / np.maximum(1 - unknown, 1 / settings.mean_acceleration)
    mean = noise.mean + stretch * (expected.mean(axis=0) - noise.mean)
    variance = noise.variance * (variance / noise.variance) ** np.minimum(stretch, settings.variance_acceleration)
    return Source(noise.observed, mean, np.clip(variance, settings.least_noise_variance, settings.most_noise_variance))


def _channel_step(change: np.ndarray, slope: np.ndarray, curvature: np.ndarray, settings: StartSettings) -> np.ndarray:
    """A bounded Newton step for the channel, under a prior on its `change` from the first guess.

    The prior allows any level, and prefers a flat and smooth shape.
    """
    precision = settings.channel_flatness * _UNEVENNESS + settings.channel_smoothness * _ROUGHNESS
    hessian = precision + np.diag(curvature + 0.01)
    return np.clip(np.linalg.solve(hessian, slope - precision @ change), -2, 2)
