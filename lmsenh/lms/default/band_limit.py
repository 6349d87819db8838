"""Band-limited input.

No corpus frame has an empty band, so a search over all bands prefers pauses, and takes the speech for noise. The empty
bands at either end are therefore left out of the search, and their speech is whatever the matches hold there.
"""

from dataclasses import replace

import numpy as np

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.running import running_max
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Gaussian
from lmsenh.lms.explanation import Explanation, Pass

EMPTY_DEPTH = 6.0
"""Nats by which the channel may put a band's speech below the noise. The input holds no evidence of deeper speech."""

_EMPTY_LEVEL = -11.5  # nats: 50 dB below white noise with the input's power
_EMPTY_SHARE = 0.9  # of the frames, weighted by their amplitude, that lie below that level in an empty band
_MARGIN = 3  # bands
_MIN_BANDS = 8  # if fewer are left, all bands are searched


def empty_bands(y: np.ndarray) -> np.ndarray:
    """(bands,) True where the log-mel frames `y` hold next to nothing, even while the input is loud."""
    loudness = np.sqrt(np.exp(y).sum(axis=1, dtype=float))
    return loudness @ (y < _EMPTY_LEVEL) >= _EMPTY_SHARE * loudness.sum()


def with_margin(is_empty: np.ndarray) -> np.ndarray:
    """The empty bands and their neighbours, which hold a filter's edge and the window's leakage."""
    return running_max(is_empty, 2 * _MARGIN + 1)


def searched_bands(y: np.ndarray) -> slice:
    """From the first band that is not empty to the last."""
    present = np.flatnonzero(~empty_bands(y))
    return slice(int(present[0]), int(present[-1]) + 1) if len(present) >= _MIN_BANDS else slice(0, y.shape[1])


def narrowed(corpus: Corpus, bands: slice) -> Corpus:
    """The corpus's marginal distribution in some bands. Its frames are not copied."""
    gmm, coarse = (
        Gmm(one.weights, one.means[:, bands], one.variances[:, bands]) for one in (corpus.gmm, corpus.coarse)
    )
    return replace(corpus, gmm=gmm, coarse=coarse, power=corpus.power[bands], first_band=bands.start)


def widened(found: Explanation, bands: slice, y: np.ndarray, speech: Gaussian, corpus: Corpus) -> Explanation:
    """An explanation of some `bands`, for all of `y`.

    In the others `y` is all noise, and the channel puts the `speech` of the matches EMPTY_DEPTH below it.
    """

    def joined(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        return np.concatenate([outside[..., : bands.start], inside, outside[..., bands.stop :]], axis=-1)

    channel, variance = np.median(y, axis=0) - np.log(corpus.power) - EMPTY_DEPTH, np.ones_like(y)
    passes = [
        Pass(
            one.positions,
            one.lengths,
            joined(one.channel, channel),
            joined(one.noise_mean, y),
            joined(one.noise_variance, variance),
        )
        for one in found.passes
    ]
    mean = joined(found.speech_mean, speech.mean + channel)
    return Explanation(passes, mean, joined(found.speech_variance, speech.variance), found.changing_noise)
