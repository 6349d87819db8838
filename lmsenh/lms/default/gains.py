"""The filter's gain in each FFT bin, from the powers that the search expects of the speech and the noise."""

from functools import cache

import numpy as np

from lmsenh.dsp.filters import gaussian_smoothed
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.terms.harmonics import NOISE_SCALE, Harmonics

_SPEECH_SCALE = 0.5  # a recogniser prefers a soft gain on a low estimate of the speech
_RESIDUAL = 0.3  # share of the posterior's variance that the output keeps
_ROOM_TONE = 3e-4  # the residual noise's power relative to the speech's: -35 dB, as in a clean recording
_TONE_FRAMES = 60  # standard deviation of the window that measures that speech power
_GAIN_FRAMES = 0.45  # standard deviation of the window that smooths the gain
_MAX_RATIO = 20.0  # of observed to expected power, in the details
_STATIONARY_PRIOR = 5.0  # weight, in frames, of the prior that the stationary detail is 1
_TRANSIENT_PRIOR = 0.1  # weight of the prior that the transient detail is 1
_TRANSIENT_WIDTHS = 6.0, 0.5  # frames and bins over which the transient detail is smoothed
_GRID = np.linspace(-12, 12, 97)  # of log ratios to the noise, on which the gain is tabulated


def filter_gains(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: DefaultSettings) -> np.ndarray:
    """The gain G on each bin's amplitude. All arrays are (frames, bins), and the arguments are powers.

        W = smooth(E[s / (s + n) | Y])
        K = W² + _RESIDUAL · W (1 - W)
        G = max((K + (1 - K) · T / (T + N)) ^ gain_exponent, gain_floor)

    W is the expected Wiener gain, and `smooth` runs over frames. The bin Y, with |Y|² = `observed`, is complex
    Gaussian of variance s + n. Both variances are uncertain: ln s and ln n are logistic, with standard deviations
    `speech_uncertainty` and `noise_uncertainty`, around the logarithms of

        S = _SPEECH_SCALE · speech · harmonics
        N = NOISE_SCALE · noise · stationary detail · transient detail

    `speech` and `noise` are as smooth as the mel bands. The details are the noise's fine structure. T is the
    room tone: _ROOM_TONE times the speech's mean spectrum, at the speech's level around that frame.
    """
    stationary = _stationary_detail(observed, speech, noise) if settings.noise_detail else 1
    noise = noise * (NOISE_SCALE * stationary)
    if settings.harmonics:
        speech = speech * Harmonics.of(observed, speech, noise, 1, settings.talker_pitch_stride).power
    speech = _SPEECH_SCALE * speech
    if settings.noise_detail:
        noise = noise * _transient_detail(observed, speech, noise)
    gain = gaussian_smoothed(expected_gain(observed, speech, noise, settings), (_GAIN_FRAMES, 0))
    gain = gain * (gain + _RESIDUAL * (1 - gain))
    shape = speech.mean(axis=0)
    tone = gaussian_smoothed(speech.sum(axis=1), (_TONE_FRAMES,), 2)[:, None] * (_ROOM_TONE * shape / shape.sum())
    gain += (1 - gain) * tone / (tone + noise)
    return np.maximum(gain**settings.gain_exponent, settings.gain_floor)


def _weighted_ratios(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(2, frames, bins): w * observed / (speech + noise), and w, the square of the noise's share of the power."""
    weights = (noise / (noise + speech)) ** 2
    return np.array([weights * np.minimum(observed / (noise + speech), _MAX_RATIO), weights])


def _stationary_detail(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(bins,): a factor on the noise, such as for a hum."""
    ratios = _weighted_ratios(observed, speech, noise)
    return np.divide(*ratios.sum(axis=1) + _STATIONARY_PRIOR)


def _transient_detail(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(frames, bins): a factor on the noise, such as for a note of music or another voice."""
    ratios = _weighted_ratios(observed, speech, noise)
    return np.divide(*gaussian_smoothed(ratios, (0, *_TRANSIENT_WIDTHS), 2.5) + _TRANSIENT_PRIOR)


@cache
def _gain_table(speech_uncertainty: float, noise_uncertainty: float) -> np.ndarray:
    """E[s / (s + n) | Y] by ln(S / N) and ln(|Y|^2 / N), each on _GRID."""
    nodes = np.linspace(-4.5, 4.5, 19)
    prior = 1 / np.cosh(0.9 * nodes) ** 2  # logistic, of variance 1
    speech = np.exp(_GRID[:, None] + speech_uncertainty * np.repeat(nodes, len(nodes))).astype(np.float32)
    total = speech + np.exp(noise_uncertainty * np.tile(nodes, len(nodes))).astype(np.float32)
    log_priors = np.log(np.outer(prior, prior).ravel() / total, dtype=np.float32)
    powers, rows = np.exp(_GRID, dtype=np.float32)[:, None], []
    for log_prior, variances, gains in zip(log_priors, total, speech / total, strict=True):  # a row fits the cache
        scores = log_prior - powers / variances
        weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
        rows.append(weights @ gains / weights.sum(axis=1))
    return np.array(rows)


def expected_gain(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: DefaultSettings) -> np.ndarray:
    """E[s / (s + n) | Y] in each bin, interpolated from the table."""
    table = _gain_table(settings.speech_uncertainty, settings.noise_uncertainty).ravel()
    place = (np.log([speech / noise, observed / noise]) - float(_GRID[0])) / float(_GRID[1] - _GRID[0])
    place = np.clip(place, 0, len(_GRID) - 1.01)
    whole = np.floor(place)
    (down, across), at = place - whole, (whole[0] * len(_GRID) + whole[1]).astype(np.intp)
    slopes = np.diff(table)
    upper, lower = (table[row:].take(at) + across * slopes[row:].take(at) for row in (0, len(_GRID)))
    return upper + down * (lower - upper)
