"""The default search's model of the noise and the channel, and the Newton steps that fit it to an utterance.

The noise is a slowly moving spectrum plus one of a few states, from a lull to a burst, chosen frame by frame in
competition with the speech. Without the states a burst costs one surprise a band, and is explained as speech. Their
levels and priors are fixed: fitted to the utterance, they take over any speech that the corpus matches badly.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from lmsenh.lms.additive import Belief, Separation, separate
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.logmax import NoiseTerms

STATES = np.array([-0.7, 0, 0.8, 1.8, 3], np.float32)
"""Each noise state's log power above the slow spectrum."""

_STATE_SCORES = -16 * np.abs(STATES)  # log priors, against a likelihood that counts each band as independent evidence
_QUIETEST = 0.23  # the share of the frames from which the noise starts
_FIELDS = ((51, 2.0, 50), (11, 4.0, 80), (3, 15.0, 160))  # how the slow spectrum moves: frames, bands, prior precision
_NOISE_WIDENING = 1.7
_CHANNEL_FLAT = (5, 1.5)  # the prior of the channel's departure from its middle: precision, and where that has halved
_CHANNEL_SMOOTH = (600, 0.08)  # that of its curvature. Heavy tails admit a filter's steep edge
_DEEPEST = 6.0  # a band this far under the noise is gone, and nothing would stop its channel from sinking further
_LOUD = 1.5  # speech this far above the corpus's mean log spectrum tells of the channel; pauses do not


@cache
def neighbours(count: int, width: float) -> np.ndarray:
    """(count, count) Gaussian weights of height 1."""
    return np.exp(-0.5 * ((np.arange(count)[:, None] - np.arange(count)) / width) ** 2).clip(1e-12).astype(np.float32)


def _across_bands(values: np.ndarray, width: float) -> np.ndarray:
    weights = neighbours(values.shape[-1], width)
    return values @ weights / weights.sum(axis=0)


def _nearby(values: np.ndarray, frames: int) -> np.ndarray:
    """Sums over time under a triangle of height 1 that reaches `frames` each way."""
    once = uniform_filter1d(values, frames, axis=0, mode="constant")
    return uniform_filter1d(once, frames, axis=0, mode="constant") * frames


def _cauchy(values: np.ndarray, precision: float, scale: float) -> np.ndarray:
    """The precision of the Gaussian that stands in for a Cauchy prior near `values`."""
    return precision / (1 + (values / scale) ** 2)


@dataclass(frozen=True)
class Environment:
    channel: np.ndarray  # (bands,) log gain of the speech against the corpus
    slow: np.ndarray  # (frames, bands) log power of the noise
    variance: np.ndarray  # (bands,) within a state

    @classmethod
    def start(cls, y: np.ndarray, corpus: Corpus, has_channel: bool) -> "Environment":
        """Noise from the quietest frames, wherever they lie, and a channel from the power that is left."""
        quiet = y[np.argsort(uniform_filter1d(y.mean(axis=1), 5), kind="stable")[: max(int(len(y) * _QUIETEST), 1)]]
        mean, variance = quiet.mean(axis=0), 1.5 * np.clip(quiet.var(axis=0), 0.1, 2)
        observed = np.exp(y).mean(axis=0)
        speech = np.maximum(observed - 1.5 * np.exp(mean + variance / 2), 0.03 * observed)
        channel = _across_bands(np.log(speech / corpus.power), 3.0 if has_channel else np.inf)
        return cls(channel, np.broadcast_to(mean, y.shape), variance)

    def terms(self, y: np.ndarray) -> NoiseTerms:
        means = self.slow[:, None] + STATES[:, None]
        return NoiseTerms.of(y, means, self.variance * _NOISE_WIDENING, _STATE_SCORES)

    def noise(self, states: np.ndarray) -> Belief:
        """Given each frame's posterior over the states."""
        return Belief(self.slow + states @ STATES[:, None], self.variance)

    def refit(
        self, y: np.ndarray, speech: Belief, states: np.ndarray, corpus: Corpus, has_channel: bool, moving: bool = True
    ) -> "Environment":
        """One step, given the speech's prior before the channel. Unless `moving`, the noise stays stationary."""
        heard = Belief(speech.mean + self.channel, speech.variance)
        found = separate(y, heard, self.noise(states))
        precision, distance = heard.evidence(found.speech)
        precision = precision / (1 + np.exp(corpus.gmm.weights @ corpus.gmm.means + _LOUD - speech.mean))
        channel = self._channel(precision, distance, has_channel)
        if has_channel:
            channel = np.maximum(channel, self.slow.mean(axis=0) - np.log(corpus.power) - _DEEPEST, dtype=np.float32)
        return replace(self._refit_noise(found, states, moving), channel=channel)

    def _channel(self, precision: np.ndarray, distance: np.ndarray, has_channel: bool) -> np.ndarray:
        weight, pull = precision.sum(axis=0), (precision * distance).sum(axis=0)
        if not has_channel:
            return self.channel + pull.sum() / (weight.sum() + 1)
        curvature = np.diff(np.eye(len(weight)), 2, axis=0)
        flat = _cauchy(self.channel - np.median(self.channel), *_CHANNEL_FLAT)
        smooth = _cauchy(curvature @ self.channel, *_CHANNEL_SMOOTH)
        prior = np.diag(flat) - np.outer(flat, flat) / flat.sum() + curvature.T * smooth @ curvature
        return np.linalg.solve(np.diag(weight + 1e-3) + prior, weight * self.channel + pull).astype(np.float32)

    def _refit_noise(self, found: Separation, states: np.ndarray, moving: bool) -> "Environment":
        prior = self.noise(states)
        precision, distance = prior.evidence(found.noise)
        bands = precision.shape[1]
        slow = np.broadcast_to(np.average(self.slow + distance, axis=0, weights=precision), precision.shape)
        if moving:
            for frames, width, inertia in _FIELDS:
                near = neighbours(bands, width)
                pull = _nearby(precision * (self.slow + distance - slow) @ near, frames)
                slow = slow + pull / (_nearby(precision @ near, frames) + inertia)
        squares = found.noise.variance + (found.noise.mean - prior.mean) ** 2
        variance = _across_bands(np.average(squares, axis=0, weights=(1 - found.share) ** 2 + 1e-3), 1.0)
        return Environment(self.channel, slow, np.clip(variance, 0.05, 3))
