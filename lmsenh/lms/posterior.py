"""The posterior estimates: the matches are a prior for the speech, and the input is the evidence."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.additive import Belief, separate
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.explanation import Explanation
from lmsenh.lms.features import FLOOR, HOP, FrontEnd, band_to_bin
from lmsenh.lms.harmonics import with_harmonics

_LENGTH = 640  # of the filter's frames: long enough to resolve a low voice's harmonics
_SPEECH_SPREAD, _NOISE_SPREAD = 1.6, 1.1  # standard deviations of a bin's log variance around its estimate
_GRID = np.linspace(-12, 12, 97)  # of log ratios to the noise, on which the gain is tabulated
_BURSTS = 0.7  # how far the filter follows the noise states: in full they would take weak consonants too
_NOISE_MARGIN = 1.5
_HEARD = 0.2  # how far a band's speech moves from its prior to its posterior before the filter is built
_EXPONENT, _LEAST_GAIN = 0.8, 0.03
_COLOUR, _MOST_LOSS = (
    2.0,
    6.0,
)  # a loss of log power below the first is the talker's own; none is undone past the second
_UNDONE = 0.5  # the share of that loss given back: the band's noise and errors rise with it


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


def _colouring(channel: np.ndarray, corpus: Corpus) -> np.ndarray:
    """The channel without its overall gain."""
    return channel - np.log(np.average(np.exp(channel), weights=corpus.power))


def audio(
    samples: np.ndarray, y: np.ndarray, nearest: np.ndarray, explanation: Explanation, corpus: Corpus, front: FrontEnd
) -> np.ndarray:
    """Filter the input. `y` holds the searched frames, and `nearest` each input frame's row among them."""
    found = explanation.passes[-1]
    steady = explanation.steady_noise
    noise_mean, prior = steady + _BURSTS * (found.noise_mean - steady), explanation.speech_mean
    heard = separate(y, Belief(prior, explanation.speech_variance), Belief(noise_mean, found.noise_variance)).speech
    stft = Stft(_LENGTH, HOP, _LENGTH, front.stft.offset)
    spread = band_to_bin(y.shape[1], stft.bins)
    spectrum = stft.analyse(samples)
    observed = power(spectrum) / np.square(stft.window).sum() + np.float32(FLOOR)
    speech, noise = (
        np.exp(part[nearest] @ spread, dtype=np.float32) for part in (prior + _HEARD * (heard.mean - prior), noise_mean)
    )
    noise *= _NOISE_MARGIN * _fine_structure(observed, speech, noise)
    gain = expected_gain(observed, with_harmonics(observed, speech, noise), noise)
    gain = np.maximum(gaussian_filter1d(gain, 0.7, axis=0) ** _EXPONENT, _LEAST_GAIN)
    loss = np.clip(-_colouring(found.channel, corpus) - _COLOUR, 0, _MOST_LOSS) * _UNDONE
    return stft.synthesise(spectrum * gain * np.exp(loss @ spread / 2, dtype=np.float32), len(samples))


def _fine_structure(observed: np.ndarray, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(bins,): the noise's lasting detail within the mel bands, such as a hum, from the frames where it dominates."""
    weights = (noise / (noise + speech)) ** 2
    return ((weights * np.minimum(observed / (noise + speech), 8)).sum(axis=0) + 5) / (weights.sum(axis=0) + 5)


def features(
    samples: np.ndarray, y: np.ndarray, nearest: np.ndarray, explanation: Explanation, corpus: Corpus, front: FrontEnd
) -> np.ndarray:
    """Kaldi's mel energies for the posterior mean of the log spectrum, without the channel.

    Unlike a filter, this puts the expected speech where the noise or the channel has left nothing of it.
    """
    found = explanation.passes[-1]
    prior = Belief(explanation.speech_mean, 0.4 * explanation.speech_variance)
    clean = separate(y, prior, Belief(found.noise_mean, found.noise_variance)).speech.mean
    spectra = kaldi_mfcc.power_spectra(kaldi_mfcc.frames(samples)) + np.float32(FLOOR * 32768**2)
    change = (clean - y - _colouring(found.channel, corpus))[nearest[1 : 1 + len(spectra)]]
    return (spectra * np.exp(change @ front.spread, dtype=np.float32)) @ kaldi_mfcc.BANK.T
