"""The talker's harmonics, which matches from other talkers cannot supply.

A hidden Markov model has one state for each pitch and one for no voicing. A state multiplies the speech's envelope
by a comb of mean 1, and is judged by how well that speech plus the noise explains the spectrum.
"""

from functools import cache

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.simd import kernel, log
from lmsenh.lms.environment import neighbours

_PITCHES = np.exp(np.arange(np.log(65), np.log(420), 0.01))  # Hz
_JITTER = 0.01  # a harmonic's width grows by this share of its frequency
_DEPTH, _FADE_HERTZ = 0.99, 2200  # the comb's share of the power, and where it has fallen to half
_GLIDE, _SWITCH = 0.025, 0.02  # from frame to frame: the mean change of ln pitch; the chance that voicing changes
_FRAME_WEIGHT = 0.35
_TAILS = np.float32(4)  # degrees of freedom of a bin's distribution; a complex Gaussian would have infinitely many


@cache
def _combs(bins: int) -> np.ndarray:
    """(states, bins below 4 kHz) for a Hann window as long as its FFT."""
    spacing = RATE / 2 / (bins - 1)
    hertz = np.arange(bins // 2) * spacing
    centres = _PITCHES[:, None, None] * np.arange(1, 64)[:, None]
    widths = np.hypot(0.6 * spacing, _JITTER * centres)
    teeth = (np.exp(-0.5 * np.minimum(((hertz - centres) / widths) ** 2, 100)) / widths).sum(axis=1)
    depth = _DEPTH / (1 + (hertz / _FADE_HERTZ) ** 4)
    voiced = 1 - depth + depth * teeth * _PITCHES[:, None] / np.sqrt(2 * np.pi)
    return np.vstack([voiced, np.ones(len(hertz))]).astype(np.float32)


def _transitions(onsets: np.ndarray) -> np.ndarray:
    """`onsets` is the relative chance of each pitch when voicing starts."""
    glides = np.exp(-np.abs(np.log(_PITCHES[:, None] / _PITCHES)) / _GLIDE) + 1e-4
    voiced = np.hstack([glides / glides.sum(axis=1, keepdims=True) * (1 - _SWITCH), np.full((len(glides), 1), _SWITCH)])
    return np.vstack([voiced, np.append(onsets / onsets.sum() * _SWITCH, 1 - _SWITCH)]).astype(np.float32)


@kernel
def forward_backward(likelihoods: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(frames, states) posteriors."""
    posteriors = np.empty_like(likelihoods)
    message = np.ones_like(transitions[0])
    for t in range(len(likelihoods)):
        message = message @ transitions * likelihoods[t]
        message /= message.sum()
        posteriors[t] = message
    message = np.ones_like(message)
    for t in range(len(likelihoods) - 1, -1, -1):
        posteriors[t] *= message / (posteriors[t] @ message)
        message = transitions @ (message * likelihoods[t])
        message /= message.sum()
    return posteriors


def with_harmonics(power: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """`speech` times the expected comb. All are (frames, bins) powers."""
    combs = _combs(power.shape[1])
    low = slice(combs.shape[1])
    near = neighbours(power.shape[1], 120 / (RATE / 2 / (power.shape[1] - 1)))[:, low]
    envelope = np.exp(np.log(speech) @ (near / near.sum(axis=0)))  # without any harmonics that the matches had
    envelope *= (speech @ near / near.sum(axis=0)) / (envelope @ near[low] / near[low].sum(axis=0))
    likelihoods = _scores(np.ascontiguousarray(power[:, low]), envelope, np.ascontiguousarray(noise[:, low]), combs)
    likelihoods *= _FRAME_WEIGHT
    normalise_log(likelihoods)
    likelihoods += 1e-12
    states = forward_backward(likelihoods, _transitions(np.ones(len(_PITCHES))))
    usual = states[:, :-1].sum(axis=0) @ neighbours(len(_PITCHES), 12.0) + 1e-9  # a second pass keeps to this talker
    usual = usual / usual.mean() + 0.02
    likelihoods[:, :-1] *= np.minimum(usual, 1) ** 0.3
    shaped = speech.copy()
    shaped[:, low] *= forward_backward(likelihoods, _transitions(usual)) @ combs
    return shaped


@kernel
def _scores(power: np.ndarray, envelope: np.ndarray, noise: np.ndarray, combs: np.ndarray) -> np.ndarray:
    out = np.empty((len(power), len(combs)), np.float32)
    for t in range(len(power)):
        for state in range(len(combs)):
            total = np.float32(0)
            for b in range(combs.shape[1]):
                expected = envelope[t, b] * combs[state, b] + noise[t, b]
                total += _TAILS * log(expected) - (_TAILS + np.float32(1)) * log(expected + power[t, b] / _TAILS)
            out[t, state] = total
    return out
