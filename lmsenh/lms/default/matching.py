"""Turning a shortlist of corpus segments for each window into a prior for the speech in every frame."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.simd import item, lane_sum, prefetch, rough_log, store, vectors_of
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Gaussian
from lmsenh.lms.default.lanes import LANES, BandLanes
from lmsenh.lms.default.logmax import NoiseTerms, sharpness, speech_terms
from lmsenh.lms.scan import STEP

load, fill = vectors_of(LANES)

_LIKELIHOOD_EXPONENT = 0.1  # in a match's weight. It is below 1 because neighbouring bands and frames are correlated
_VARIANCE_SCALE = 1.5  # the speech's variance around a match, over the GMM's mean variance
_ADDED_VARIANCE = 0.5  # share of the GMM's mean variance that the prior has besides the matches'
_GAIN_PRECISION = 50.0  # of the prior on a match's log gain
_AHEAD = 2  # matches or frames by which the corpus is fetched before its use


@dataclass(frozen=True)
class Candidates:
    """The matches of every window. Arrays are (windows, candidates)."""

    frames: int  # of the input
    positions: np.ndarray
    states: np.ndarray  # with a third axis: the noise state that suits each frame of the match
    scores: np.ndarray  # log-likelihoods
    gains: np.ndarray  # the log gain that fits each best

    @classmethod
    def of(cls, positions: np.ndarray, window: int, labels: np.ndarray, states: np.ndarray) -> "Candidates":
        """With equal scores. `states` (frames, Gaussians) is the noise state that suits each Gaussian."""
        frames = np.clip(np.arange(1, len(positions) + 1)[:, None] * STEP + np.arange(-window, 0), 0, len(states) - 1)
        cells = frames[:, None] * states.shape[1] + sliding_window_view(labels, window)[positions]
        zeros = np.zeros(positions.shape, np.float32)
        return cls(len(states), positions, states.take(cells), zeros, zeros)

    @property
    def window(self) -> int:
        """A window's length in frames."""
        return self.states.shape[2]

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

    def best_segments(self) -> tuple[np.ndarray, np.ndarray]:
        """A Pass's positions and lengths: each window's best match, joined with the next windows' that continue it."""
        firsts = self.firsts
        shifts = self.positions[np.arange(len(firsts)), self.scores.argmax(axis=1)] - firsts
        changes = np.flatnonzero(np.diff(shifts))
        opening, closing = np.append(0, changes + 1), np.append(changes, len(firsts) - 1)
        starts, ends = np.maximum(firsts[opening], 0), np.minimum(firsts[closing] + self.window, self.frames)
        positions, lengths = np.zeros((2, self.frames), np.int64)
        positions[starts], lengths[starts] = starts + shifts[opening], ends - starts
        return positions, lengths


def rescore(y: np.ndarray, corpus: Corpus, found: Candidates, noise: NoiseTerms, stride: int) -> Candidates:
    """Score candidates on the corpus's own frames in place of their Gaussians, each at a gain of its own.

    `y` is without the channel and the level. One in `stride` frames is scored.
    The gain is one Newton step from 0, with the expected curvature.
    """
    lanes, sums = BandLanes.of(corpus, 0, y.shape[1]), np.empty((3, found.positions.size), np.float32)
    sharp = lanes.packed(sharpness(_VARIANCE_SCALE * corpus.frame_variance))
    segments = corpus.features.view(np.uint16), lanes.starts, found.positions, found.states
    _rescore(*segments, lanes.packed(y), sharp, lanes.packed(noise.hazards, 2), noise.scores, stride, sums)
    score, slope, curvature = stride * sums.reshape(3, *found.positions.shape)
    gains = slope / (curvature / 3 + _GAIN_PRECISION)
    return replace(found, scores=score + slope * gains / 2, gains=gains)


def average(corpus: Corpus, found: Candidates) -> Gaussian:
    """The weighted mean and variance of all matches over each frame."""
    weights = found.weights(_LIKELIHOOD_EXPONENT)[..., None]
    mean, square = combined(corpus, found, np.broadcast_to(weights, (*found.scores.shape, len(corpus.power))))
    return Gaussian(mean, np.maximum(square - mean**2, 0))


def prior(matches: Gaussian, corpus: Corpus) -> Gaussian:
    """The speech's prior: the matches' `average`, with more variance since the speaker is not in the corpus."""
    return Gaussian(matches.mean, matches.variance + _ADDED_VARIANCE * corpus.frame_variance)


def state_shares(found: Candidates, count: int) -> np.ndarray:
    """(frames, count): the weighted share of those matches that chose each noise state."""
    frames = np.arange(len(found.positions))[:, None, None] * STEP + np.arange(found.window)
    weights = found.weights(_LIKELIHOOD_EXPONENT)[..., None] * found.taper
    sums = np.bincount((frames * count + found.states).ravel(), weights.ravel(), (frames.max() + 1) * count)
    sums = sums.reshape(-1, count)[found.window - STEP :][: found.frames].astype(np.float32)
    return sums / sums.sum(axis=1, keepdims=True)


def combined(corpus: Corpus, found: Candidates, weights: np.ndarray) -> np.ndarray:
    """(2, frames, bands): the sums of the matches and of their squares, as a tapered mean over the windows.

    `weights` are (windows, candidates, bands).
    """
    lanes, taper = BandLanes.of(corpus, 0, weights.shape[2]), found.taper
    sums = np.zeros((2, len(weights) * STEP + found.window - STEP, len(lanes.starts) * LANES), np.float32)
    segments = corpus.features.view(np.uint16), lanes.starts, found.positions, found.gains
    _sums(*segments, lanes.packed(weights), taper, sums)
    cover = np.resize(taper.reshape(-1, STEP).sum(axis=0), found.frames)[:, None]
    return sums[:, found.window - STEP :][:, : found.frames].take(lanes.places, axis=2) / cover


@kernel
def _rescore(
    frames: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    states: np.ndarray,
    y: np.ndarray,
    sharpnesses: np.ndarray,
    hazards: np.ndarray,
    noise_scores: np.ndarray,
    stride: int,
    out: np.ndarray,
) -> None:
    """Each match's log-likelihood, and its slope and curvature by the gain. The windows' strides are offset."""
    windows, count, window = states.shape
    width = y.shape[1]
    for match in range(windows * count):
        first = (match // count + 1) * STEP - window
        score = slope = curvature = fill(0)
        noise_score, ahead = np.float32(0), item(positions, min(match + _AHEAD, positions.size - 1))
        ahead = (ahead - item(positions, match)) * frames.shape[1]
        for t in range(max(first, 0) + match // count % stride, min(first + window, len(y)), stride):
            state = t * hazards.shape[1] + item(states, match * window + t - first)
            frame = (item(positions, match) + t - first) * frames.shape[1]
            noise_score += item(noise_scores, state)
            for vector in range(len(starts)):
                sharp, speech = load(sharpnesses, vector * LANES), load(frames, frame + item(starts, vector))
                prefetch(frames, ahead + frame + item(starts, vector))
                below, hazard = speech_terms(speech - load(y, t * width + vector * LANES), sharp)
                both = hazard + load(hazards, state * width + vector * LANES)
                pull = hazard / both * (sharp - hazard)
                score += rough_log(below * both)
                slope += pull - hazard
                curvature += sharp * (pull + hazard)
        out[0, match], out[1, match], out[2, match] = (
            noise_score + lane_sum(score),
            lane_sum(slope),
            lane_sum(curvature),
        )


@kernel
def _sums(
    frames: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    taper: np.ndarray,
    out: np.ndarray,
) -> None:
    windows, count, width = weights.shape
    for w in range(windows):
        for t in range(len(taper)):
            for vector in range(len(starts)):
                offset = t * frames.shape[1] + item(starts, vector)
                values = squares = fill(0)
                for match in range(w * count, (w + 1) * count):
                    at = item(positions, match) * frames.shape[1] + offset
                    prefetch(frames, at + _AHEAD * frames.shape[1])
                    value = load(frames, at) + item(gains, match)
                    weighted = value * load(weights, match * width + vector * LANES)
                    values += weighted
                    squares += weighted * value
                at = (w * STEP + t) * width + vector * LANES
                store(out, at, load(out, at) + values * item(taper, t))
                at += out.size // 2
                store(out, at, load(out, at) + squares * item(taper, t))
