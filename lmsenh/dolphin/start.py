"""The default start of the MAP steps: LogMax in the mel domain, summed over all speech Gaussians.

EM fits a Gaussian noise and the talker's level and channel to the utterance. The speech Gaussians form a hidden
Markov chain, as section 2.1.2 suggests.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, ndtr

from lmsenh.dolphin.features import BANK, level
from lmsenh.dolphin.logmax import Source
from lmsenh.dolphin.tune import P

_REACH, _STEPS = 6, 64  # the tables cover so many deviations on each side, in so many steps a deviation
_GRID = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
_DENSITY = (np.exp(-0.5 * _GRID**2) / np.sqrt(2 * np.pi)).astype(np.float32)
_BELOW = ndtr(_GRID).astype(np.float32)
_WIDTHS = 1 / BANK.max(axis=1)  # about the number of bins in each band


@dataclass(frozen=True)
class Start:
    speech: np.ndarray  # (frames, bands): the posterior mean
    noise: np.ndarray  # (frames, bands): the posterior mean
    channel: np.ndarray  # (bands,): the speech's offset from its prior, level included
    context: np.ndarray  # (frames, Gaussians): each Gaussian's probability given the other frames
    dominance: np.ndarray
    posteriors: np.ndarray


@njit(cache=True, inline="always")
def _cell(z: float) -> int:
    return np.uint32(
        min(
            max(z * np.float32(_STEPS) + np.float32(_REACH * _STEPS + 0.5), np.float32(0)),
            np.float32(2 * _REACH * _STEPS),
        )
    )


@njit(cache=True, fastmath=True)
def log_likelihoods(observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Equation 8, summed over d and multiplied over the bands: (frames, Gaussians), up to a constant a frame.

    `means` and `scales` (1 / deviation) are (bands, Gaussians). `share` is the weight of p(speech = x) against
    that of p(speech < x), in which the noise and the location enter.
    """
    scores = np.empty((len(observed), means.shape[1]), np.float32)
    for t in range(len(observed)):
        product = np.ones(means.shape[1])
        for k in range(len(means)):
            x, equal, below = observed[t, k], share[t, k], np.float32(1) - share[t, k]
            for i in range(means.shape[1]):
                cell = _cell((x - means[k, i]) * scales[k, i])
                product[i] *= equal * scales[k, i] * _DENSITY[cell] + below * _BELOW[cell]
        scores[t] = np.log(product + 1e-300)
    return scores


@njit(cache=True, fastmath=True)
def _moments(
    observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray, posteriors: np.ndarray
) -> np.ndarray:
    """(4, frames, bands), averaged over the Gaussians: D, equation 16, and equation 12's slope and curvature."""
    sums = np.zeros((4, *observed.shape), np.float32)
    for t in range(len(observed)):
        likely = np.flatnonzero(posteriors[t] > 0.003 * posteriors[t].max())
        weights = posteriors[t][likely] / posteriors[t][likely].sum()
        for i, weight in zip(likely, weights):  # noqa: B905
            for k in range(len(means)):
                x, scale = observed[t, k], scales[k, i]
                z = (x - means[k, i]) * scale
                hazard = max(_DENSITY[_cell(z)] / _BELOW[_cell(z)], -z)
                equal = share[t, k] * scale * hazard
                dominance = equal / (equal + 1 - share[t, k])
                sums[0, t, k] += weight * dominance
                sums[1, t, k] += weight * (x - (1 - dominance) * (z + hazard) / scale)
                sums[2, t, k] += weight * scale * (dominance * z - (1 - dominance) * hazard)
                sums[3, t, k] += weight * scale**2 * (dominance + (1 - dominance) * hazard * (z + hazard))
    return sums


def context_weights(likelihoods: np.ndarray, weights: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Forward-backward: (frames, Gaussians), each Gaussian's probability given all frames but its own."""
    before, after = np.empty_like(likelihoods), np.empty_like(likelihoods)
    before[0], after[-1] = weights, 1
    for t in range(1, len(likelihoods)):
        forward, backward = before[t - 1] * likelihoods[t - 1], after[-t] * likelihoods[-t]
        before[t] = (forward / forward.sum()) @ transitions
        after[-t - 1] = transitions @ (backward / backward.sum())
    before *= after
    return before / before.sum(axis=1, keepdims=True)


def first_guess(observed: np.ndarray) -> tuple[np.ndarray, float]:
    """The noise's mean from each band's quiet frames, and the speech's level from what lies above it."""
    noise = np.quantile(observed, P.get("q", 0.25), axis=0)
    excess = np.maximum(np.exp(observed) - 2 * np.exp(noise), 0.01 * np.exp(observed))
    return noise, level(excess @ _WIDTHS / _WIDTHS.sum())


def find_start(
    observed: np.ndarray,
    location: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
) -> Start:
    """`observed` and `location` are (frames, bands); the speech's `means` and `variances` (Gaussians, bands)."""
    noise_mean, speech_level = first_guess(observed)
    noise_variance = np.full(observed.shape[1], P.get("nv0", 0.5))
    channel = np.full(observed.shape[1], speech_level)
    scales = np.ascontiguousarray((variances.T * P.get("sv", 1)) ** -0.5, np.float32)
    for it in range(P.get("passes", 5)):
        noise = Source(observed, noise_mean, noise_variance)
        share = expit(np.clip(location - np.log(noise.hazard), -12, 12)).astype(np.float32)
        shifted = np.ascontiguousarray((means + channel).T, np.float32)
        scores = P.get("scale", 0.3) * log_likelihoods(observed, share, shifted, scales)
        likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        context = context_weights(likelihoods, weights, transitions)
        post = context * likelihoods
        dominance, speech, slope, curvature = _moments(observed, share, shifted, scales, post)
        channel = channel + _channel_step(channel, slope.sum(axis=0), curvature.sum(axis=0))
        expected = noise.expected(1 - dominance)
        spread = (
            dominance
            * noise_variance
            * np.maximum(1 - noise.hazard * (observed - noise_mean + noise_variance * noise.hazard), 0)
        )
        spread += dominance * (1 - dominance) * (observed - noise.expected(np.zeros(1))) ** 2
        noise_mean = expected.mean(axis=0)
        if P.get("track"):
            noise_mean = noise_mean + P.get("trackw", 0.7) * gaussian_filter1d(
                expected - noise_mean, P["track"], axis=0
            )
        if P.get("rank"):
            dev = expected - noise_mean
            cov = dev.T @ dev / len(dev) + np.diag(spread.mean(axis=0) + P["rank"])
            pr = np.linalg.inv(cov)
            noise_mean = noise_mean + P.get("rankw", 1) * (dev - dev @ pr / np.diag(pr))
        noise_variance = np.maximum(((expected - noise_mean) ** 2 + spread).mean(axis=0), P.get("nvf", 0.1))
    return Start(speech, expected, channel, context, dominance, post / post.sum(1, keepdims=True))


def _channel_step(channel: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """A Newton step under a prior that leaves the level free and prefers a flat, smooth channel."""
    bands = len(channel)
    differences = np.diff(np.eye(bands), axis=0)
    prior = P.get("flat", 30) * (np.eye(bands) - 1 / bands) + P.get("smooth", 300) * differences.T @ differences
    return np.clip(
        np.linalg.solve(prior + np.diag(curvature + 0.01), slope - prior @ channel) * P.get("over", 1), -2, 2
    )
