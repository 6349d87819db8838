"""The filter's gain in each FFT bin, from the powers that the search expects of the speech and the noise."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from lmsenh.lms.harmonics import with_harmonics

_SPEECH_SPREAD, _NOISE_SPREAD = 1.6, 1.5  # standard deviations of a bin's log variance around its estimate
_GRID = np.linspace(-12, 12, 97)  # of log ratios to the noise, on which the gain is tabulated
_NOISE_MARGIN, _SPEECH_MARGIN = 1.2, 0.6
_PASSING = (6, 0.5)  # frames and bins over which a passing detail of the noise is measured
_EXPONENT, _LEAST_GAIN = 0.65, 0.005  # a recogniser prefers a soft gain on a low estimate of the speech


def filter_gains(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """All are (frames, bins). `speech` and `noise` are as smooth as the mel bands, and get their detail here."""
    noise = noise * (_NOISE_MARGIN * _lasting_detail(observed, speech, noise))
    speech = _SPEECH_MARGIN * with_harmonics(observed, speech, noise)
    gain = expected_gain(observed, speech, noise * _passing_detail(observed, speech, noise))
    return np.maximum(gaussian_filter1d(gain, 0.6, axis=0) ** _EXPONENT, _LEAST_GAIN)


def _surprise(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(2, frames, bins): observed over expected power, times how much it says of the noise; and that weight."""
    weights = (noise / (noise + speech)) ** 2
    return np.array([weights * np.minimum(observed / (noise + speech), 8), weights])


def _lasting_detail(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(bins,): a factor on the noise, such as for a hum."""
    return np.divide(*_surprise(observed, speech, noise).sum(axis=1) + 5)


def _passing_detail(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(frames, bins): a factor on the noise, such as for a note of music or another voice."""
    return np.divide(*gaussian_filter(_surprise(observed, speech, noise), (0, *_PASSING), truncate=2.5) + 0.3)


@cache
def _gain_table() -> np.ndarray:
    """The expected Wiener gain by speech-to-noise and input-to-noise ratio, where both variances are uncertain."""
    nodes = np.linspace(-4.5, 4.5, 19)
    prior = 1 / np.cosh(0.9 * nodes) ** 2  # logistic, of variance 1
    speech = np.exp(_GRID[:, None] + _SPEECH_SPREAD * np.repeat(nodes, len(nodes))).astype(np.float32)
    total = speech + np.exp(_NOISE_SPREAD * np.tile(nodes, len(nodes))).astype(np.float32)
    scores = np.log(np.outer(prior, prior).ravel() / total, dtype=np.float32)[:, None]
    scores = scores - np.exp(_GRID, dtype=np.float32)[:, None] / total[:, None]
    weights = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -40))
    return (weights @ (speech / total)[..., None])[..., 0] / weights.sum(axis=2)


def expected_gain(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each bin's gain, interpolated from the table."""
    place = np.clip(
        (np.log([speech / noise, observed / noise]) - _GRID[0]) / (_GRID[1] - _GRID[0]), 0, len(_GRID) - 1.01
    )
    whole = place.astype(np.intp)
    (down, across), table, at = (
        (place - whole).astype(np.float32),
        _gain_table().ravel(),
        whole[0] * len(_GRID) + whole[1],
    )
    upper, lower = (table[row] + across * (table[row + 1] - table[row]) for row in (at, at + len(_GRID)))
    return upper + down * (lower - upper)
