"""Turning a shortlist of corpus segments for each window into a prior for the speech in every frame."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.simd import from_half, kernel, log
from lmsenh.lms.additive import Belief
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.logmax import NoiseTerms, sharpness, speech_terms
from lmsenh.lms.scan import STEP

WINDOW = 20
"""Frames in a window."""

LEAD = WINDOW - STEP
"""How far the first window starts before the first frame, so that all frames lie in equally many windows."""

TAPER = (np.sin(np.pi * (np.arange(WINDOW) + 0.5) / WINDOW) ** 2).astype(np.float32)
"""The say that a window has in each of its frames."""

_GAIN_PRECISION = np.float32(50)
_AVERAGE_WEIGHT = 0.05  # what a window's log-likelihood is worth when its matches are averaged


@dataclass(frozen=True)
class Candidates:
    """Window w covers the frames from w * STEP - LEAD. Arrays are (windows, candidates)."""

    positions: np.ndarray
    scores: np.ndarray
    gains: np.ndarray  # the log gain that fits each best

    def weights(self, worth: float) -> np.ndarray:
        weights = self.scores * np.float32(worth)
        normalise_log(weights)
        return weights


def rescore(y: np.ndarray, corpus: Corpus, positions: np.ndarray, noise: NoiseTerms, states: np.ndarray) -> Candidates:
    """Score candidates on the corpus's own frames in place of their Gaussians, each at a gain of its own.

    `y` is without the channel; `states` (frames, Gaussians) is the noise state that suits each Gaussian.
    """
    sharp = np.tile(sharpness(1.5 * corpus.spread), WINDOW)
    frames = corpus.features.view(np.uint16)
    return Candidates(
        positions, *_rescore(y, frames, corpus.labels, positions, sharp, noise.hazards, noise.scores, states)
    )


def average(corpus: Corpus, candidates: Candidates, states: np.ndarray, count: int) -> tuple[Belief, np.ndarray]:
    """The weighted mean and variance of all matches over each frame, and their votes for the `count` noise states."""
    frames, weights = corpus.features.view(np.uint16), candidates.weights(_AVERAGE_WEIGHT)
    first, second, votes = _sums(frames, corpus.labels, candidates.positions, candidates.gains, weights, states, count)
    total = votes.sum(axis=1, keepdims=True)
    return Belief(first / total, np.maximum(second / total - (first / total) ** 2, 0)), votes / total


@kernel
def _rescore(
    y: np.ndarray,
    frames: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    sharp: np.ndarray,
    hazards: np.ndarray,
    noise_scores: np.ndarray,
    states: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The gain is one Newton step from 0, with the expected curvature."""
    scores, gains = np.empty(positions.shape, np.float32), np.empty(positions.shape, np.float32)
    chosen = np.empty((WINDOW, y.shape[1]), np.float32)
    noise = chosen.ravel()
    for w in range(len(positions)):
        first = w * STEP - LEAD
        low, high = max(first, 0), min(first + WINDOW, len(y))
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
            gains[w, i] = slope / (curvature / np.float32(3) + _GAIN_PRECISION)
            scores[w, i] = score + slope * gains[w, i] / np.float32(2)
    return scores, gains


@kernel
def _sums(
    frames: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    length, bands = len(states), frames.shape[1]
    values, squares = np.zeros((length, bands), np.float32), np.zeros((length, bands), np.float32)
    votes = np.zeros((length, count), np.float32)
    for w in range(len(positions)):
        first = w * STEP - LEAD
        for i in range(positions.shape[1]):
            if weights[w, i] < 1e-3:
                continue
            gain = gains[w, i]
            for t in range(max(first, 0), min(first + WINDOW, length)):
                position, weight = positions[w, i] + t - first, weights[w, i] * TAPER[t - first]
                votes[t, states[t, labels[position]]] += weight
                for k in range(bands):
                    value = from_half(frames[position, k]) + gain
                    values[t, k] += weight * value
                    squares[t, k] += weight * value * value
    return values, squares, votes
