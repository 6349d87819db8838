"""Turning a shortlist of corpus segments for each window into a prior for the speech in every frame."""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.simd import from_half, kernel, log
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Belief
from lmsenh.lms.default.logmax import NoiseTerms, sharpness, speech_terms
from lmsenh.lms.default.settings import MatchingSettings
from lmsenh.lms.scan import STEP

_NEGLIGIBLE_WEIGHT = 1e-3  # below the best match's weight even among the most candidates


@dataclass(frozen=True)
class Candidates:
    """The matches of every window. Arrays are (windows, candidates)."""

    window: int  # frames in a window
    positions: np.ndarray
    scores: np.ndarray  # log-likelihoods
    gains: np.ndarray  # the log gain that fits each best

    @property
    def firsts(self) -> np.ndarray:
        """(windows,) first frames. They start before frame 0, so that all frames lie in equally many windows."""
        return np.arange(1, len(self.positions) + 1) * STEP - self.window

    @property
    def taper(self) -> np.ndarray:
        """(window,) the weight of a window in each of its frames."""
        return (np.sin(np.pi * (np.arange(self.window) + 0.5) / self.window) ** 2).astype(np.float32)

    def weights(self, likelihood_exponent: float) -> np.ndarray:
        weights = self.scores * np.float32(likelihood_exponent)
        normalise_log(weights)
        return weights


def rescore(
    y: np.ndarray, corpus: Corpus, found: Candidates, noise: NoiseTerms, states: np.ndarray, settings: MatchingSettings
) -> Candidates:
    """Score candidates on the corpus's own frames in place of their Gaussians, each at a gain of its own.

    `y` is without the channel; `states` (frames, Gaussians) is the noise state that suits each Gaussian.
    """
    sharp = np.tile(sharpness(settings.rescoring_variance_scale * corpus.frame_variance), (found.window, 1))
    segments = corpus.features.view(np.uint16), corpus.labels, found.firsts, found.positions
    precision = np.float32(settings.match_gain_precision)
    scores, gains = _rescore(y, *segments, sharp, precision, noise.hazards, noise.scores, states)
    return replace(found, scores=scores, gains=gains)


def average(
    corpus: Corpus, found: Candidates, states: np.ndarray, count: int, likelihood_exponent: float
) -> tuple[Belief, np.ndarray]:
    """The weighted mean and variance of all matches over each frame, and their votes for the `count` noise states."""
    segments = corpus.features.view(np.uint16), corpus.labels, found.firsts, found.positions
    first, second, votes = _sums(*segments, found.gains, found.weights(likelihood_exponent), found.taper, states, count)
    total = votes.sum(axis=1, keepdims=True)
    return Belief(first / total, np.maximum(second / total - (first / total) ** 2, 0)), votes / total


@kernel
def _rescore(
    y: np.ndarray,
    frames: np.ndarray,
    labels: np.ndarray,
    firsts: np.ndarray,
    positions: np.ndarray,
    sharpnesses: np.ndarray,
    gain_precision: np.float32,
    hazards: np.ndarray,
    noise_scores: np.ndarray,
    states: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The gain is one Newton step from 0, with the expected curvature."""
    scores, gains = np.empty(positions.shape, np.float32), np.empty(positions.shape, np.float32)
    chosen = np.empty_like(sharpnesses)  # (window, bands)
    noise, sharp = chosen.ravel(), sharpnesses.ravel()
    for w, first in enumerate(firsts):
        low, high = max(first, 0), min(first + len(chosen), len(y))
        observed = y[low:high].ravel()
        for i in range(positions.shape[1]):
            shift = positions[w, i] - first
            score = slope = curvature = np.float32(0)
            for t in range(low, high):
                state = states[t, labels[t + shift]]
                score += noise_scores[t, state]
                source, row = hazards[t, state], chosen[t - low]
                for k in range(len(row)):
                    row[k] = source[k]
            segment = frames[low + shift : high + shift].ravel()
            for j in range(len(segment)):
                below, hazard = speech_terms(observed[j] - from_half(segment[j]), sharp[j])
                dominant = hazard / (hazard + noise[j])
                score += log(below * (hazard + noise[j]))
                slope += dominant * below * sharp[j] - hazard
                curvature += sharp[j] * (hazard + dominant * (sharp[j] - hazard))
            gains[w, i] = slope / (curvature / np.float32(3) + gain_precision)
            scores[w, i] = score + slope * gains[w, i] / np.float32(2)
    return scores, gains


@kernel
def _sums(
    frames: np.ndarray,
    labels: np.ndarray,
    firsts: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    taper: np.ndarray,
    states: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    length, bands = len(states), frames.shape[1]
    values, squares = np.zeros((length, bands), np.float32), np.zeros((length, bands), np.float32)
    votes = np.zeros((length, count), np.float32)
    for w, first in enumerate(firsts):
        for i in range(positions.shape[1]):
            if weights[w, i] < _NEGLIGIBLE_WEIGHT:
                continue
            gain = gains[w, i]
            for t in range(max(first, 0), min(first + len(taper), length)):
                position, weight = positions[w, i] + t - first, weights[w, i] * taper[t - first]
                votes[t, states[t, labels[position]]] += weight
                for k in range(bands):
                    value = from_half(frames[position, k]) + gain
                    values[t, k] += weight * value
                    squares[t, k] += weight * value * value
    return values, squares, votes
