"""The filter's gain in each FFT bin, from the powers that the search expects of the speech and the noise."""

from functools import cache

import numpy as np

from lmsenh.dsp.filters import blurred
from lmsenh.lms.default.harmonics import with_harmonics
from lmsenh.lms.default.settings import FilterSettings

_GRID = np.linspace(-12, 12, 97)  # of log ratios to the noise, on which the gain is tabulated


def filter_gains(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """The gain G on each bin's amplitude. All arrays are (frames, bins), and the arguments are powers.

        G = max(smooth(E[s / (s + n) | Y]) ^ gain_exponent, gain_floor)

    The bin Y, with |Y|^2 = `observed`, is complex Gaussian of variance s + n, and `smooth` runs over frames. Both
    variances are uncertain: ln s and ln n are logistic, with standard deviations `speech_uncertainty` and
    `noise_uncertainty`, around the logarithms of

        S = speech_scale * speech * comb
        N = noise_scale * noise * lasting detail * passing detail

    `speech` and `noise` are as smooth as the mel bands. The comb adds the talker's harmonics, and the details add the
    noise's hums and notes. A recogniser prefers a soft gain on a low S, so the exponent and `speech_scale` are below 1.
    """
    lasting = _lasting_detail(observed, speech, noise, settings) if settings.noise_detail else 1
    noise = noise * (settings.noise_scale * lasting)
    if settings.harmonics:
        speech = with_harmonics(observed, speech, noise, settings)
    speech = settings.speech_scale * speech
    if settings.noise_detail:
        noise = noise * _passing_detail(observed, speech, noise, settings)
    gain = blurred(expected_gain(observed, speech, noise, settings), (settings.gain_width, 0))
    return np.maximum(gain**settings.gain_exponent, settings.gain_floor)


def _weighted_ratios(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, ceiling: float) -> np.ndarray:
    """(2, frames, bins): w * observed / (speech + noise), and w, the square of the noise's share of the power."""
    weights = (noise / (noise + speech)) ** 2
    return np.array([weights * np.minimum(observed / (noise + speech), ceiling), weights])


def _lasting_detail(
    observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: FilterSettings
) -> np.ndarray:
    """(bins,): a factor on the noise, such as for a hum."""
    ratios = _weighted_ratios(observed, speech, noise, settings.detail_ratio_ceiling)
    return np.divide(*ratios.sum(axis=1) + settings.lasting_detail_prior)


def _passing_detail(
    observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: FilterSettings
) -> np.ndarray:
    """(frames, bins): a factor on the noise, such as for a note of music or another voice."""
    ratios = _weighted_ratios(observed, speech, noise, settings.detail_ratio_ceiling)
    widths = 0, settings.passing_detail_frames, settings.passing_detail_bins
    return np.divide(*blurred(ratios, widths, 2.5) + settings.passing_detail_prior)


@cache
def _gain_table(speech_uncertainty: float, noise_uncertainty: float) -> np.ndarray:
    """E[s / (s + n) | Y] by ln(S / N) and ln(|Y|^2 / N), each on _GRID."""
    nodes = np.linspace(-4.5, 4.5, 19)
    prior = 1 / np.cosh(0.9 * nodes) ** 2  # logistic, of variance 1
    speech = np.exp(_GRID[:, None] + speech_uncertainty * np.repeat(nodes, len(nodes))).astype(np.float32)
    total = speech + np.exp(noise_uncertainty * np.tile(nodes, len(nodes))).astype(np.float32)
    scores = np.log(np.outer(prior, prior).ravel() / total, dtype=np.float32)[:, None]
    scores = scores - np.exp(_GRID, dtype=np.float32)[:, None] / total[:, None]
    weights = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -40))
    return (weights @ (speech / total)[..., None])[..., 0] / weights.sum(axis=2)


def expected_gain(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """E[s / (s + n) | Y] in each bin, interpolated from the table."""
    table = _gain_table(settings.speech_uncertainty, settings.noise_uncertainty).ravel()
    place = (np.log([speech / noise, observed / noise]) - float(_GRID[0])) / float(_GRID[1] - _GRID[0])
    place = np.clip(place, 0, len(_GRID) - 1.01)
    whole = np.floor(place)
    (down, across), at = place - whole, (whole[0] * len(_GRID) + whole[1]).astype(np.intp)
    slopes = np.diff(table)
    upper, lower = (table[row:].take(at) + across * slopes[row:].take(at) for row in (0, len(_GRID)))
    return upper + down * (lower - upper)
