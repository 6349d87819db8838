"""Input with less band than its rate allows.

No corpus frame has an empty band, so a search over all bands prefers pauses, and takes the speech for noise. The empty
bands at either end are therefore left out of the search, and their speech is whatever the matches hold there.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from lmsenh.dsp.gmm import Gmm
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Belief
from lmsenh.lms.default.settings import BandLimitSettings
from lmsenh.lms.explanation import Explanation, Pass

_FEWEST_BANDS = 8  # that are worth a search of their own


def empty_bands(y: np.ndarray, settings: BandLimitSettings) -> np.ndarray:
    """(bands,) True where the log-mel frames `y` hold next to nothing, even while the input is loud."""
    loudness = np.sqrt(np.exp(y).sum(axis=1, dtype=float))
    return loudness @ (y < settings.empty_level) >= settings.empty_quantile * loudness.sum()


def with_margin(is_empty: np.ndarray, settings: BandLimitSettings) -> np.ndarray:
    """Those and the bands beside them, which hold a filter's edge and the window's leakage."""
    return maximum_filter1d(is_empty, 2 * settings.empty_margin + 1)


def heard_bands(y: np.ndarray, settings: BandLimitSettings) -> slice:
    """From the first band that is not empty to the last."""
    heard = np.flatnonzero(~empty_bands(y, settings))
    return slice(int(heard[0]), int(heard[-1]) + 1) if len(heard) >= _FEWEST_BANDS else slice(0, y.shape[1])


def narrowed(corpus: Corpus, bands: slice) -> Corpus:
    """The corpus's marginal distribution in some bands. Its frames are not copied."""
    gmm, coarse = (
        Gmm(one.weights, one.means[:, bands], one.variances[:, bands]) for one in (corpus.gmm, corpus.coarse)
    )
    return replace(corpus, gmm=gmm, coarse=coarse, power=corpus.power[bands], first_band=bands.start)


def widened(
    found: Explanation, bands: slice, y: np.ndarray, speech: Belief, corpus: Corpus, depth: float
) -> Explanation:
    """An explanation of some `bands`, for all of `y`.

    In the others `y` is all noise, and the channel puts the `speech` of the matches `depth` below it.
    """

    def joined(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        return np.concatenate([outside[..., : bands.start], inside, outside[..., bands.stop :]], axis=-1)

    channel, variance = np.median(y, axis=0) - np.log(corpus.power) - depth, np.ones_like(y)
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
