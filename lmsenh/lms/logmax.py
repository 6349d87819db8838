"""A band's likelihood when it shows the louder of speech and noise, each logistic on the log scale.

With F the distribution functions and s the scales, p(y) = Fx Fn ((1 - Fx) / sx + (1 - Fn) / sn). It needs no error
function, and its heavy tails forgive a click or a wrong formant. The noise enters a comparison of speech
hypotheses only through its hazard (1 - Fn) / sn, so Fn is left out.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.simd import exp, inline, kernel, log

_ONE = np.float32(1)


def sharpness(variance: np.ndarray) -> np.ndarray:
    """1 / s for the logistic distribution of a given variance."""
    return (np.pi / np.sqrt(3 * variance)).astype(np.float32)


def hazard(y: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    sharp = sharpness(variance)
    return (expit((mean - y) * sharp) * sharp + 1e-12).astype(np.float32)


@inline
def speech_terms(excess: Any, sharp: Any) -> Any:
    """Fx and the speech's hazard, where the observation lies `excess` above the speech's mean."""
    odds = exp(-excess * sharp)
    below = _ONE / (_ONE + odds)
    return below, odds * below * sharp


def score_table(y: np.ndarray, noise_hazard: np.ndarray, gmm: Gmm, channel: np.ndarray) -> np.ndarray:
    """(frames, Gaussians) log-likelihoods, each frame under its own noise."""
    means, sharp = (
        np.ascontiguousarray(part.T, np.float32) for part in (gmm.means + channel, sharpness(gmm.variances))
    )
    return _table(y, noise_hazard, means, sharp)


@kernel
def _table(y: np.ndarray, noise_hazard: np.ndarray, means: np.ndarray, sharp: np.ndarray) -> np.ndarray:
    out = np.zeros((len(y), means.shape[1]), np.float32)
    for first in range(0, len(y), 16):  # a band's Gaussians stay in cache for 16 frames
        for k in range(len(means)):
            for t in range(first, min(first + 16, len(y))):
                observed, noise = y[t, k], noise_hazard[t, k]
                for m in range(means.shape[1]):
                    below, speech = speech_terms(observed - means[k, m], sharp[k, m])
                    out[t, m] += log(below * (speech + noise))
    return out
