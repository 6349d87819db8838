"""The LogMax likelihood of a band, y = max(speech, noise), where both log powers are logistic.

With F the distribution functions and s the scales, p(y) = Fx Fn ((1 - Fx) / sx + (1 - Fn) / sn). It needs no error
function, and its heavy tails tolerate a click or a wrong formant. The terms (1 - F) / s are called hazards.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import item, rough_exp, rough_log, store, vectors_of

LANES = 32
load, fill = vectors_of(LANES)

LEAST = np.float32(1e-4)
"""Added to each factor of a band's likelihood: eight of them can then be multiplied before one logarithm."""

_FACTORS = 8
_FRAMES = 32  # whose table is held at a time


def sharpness(variance: np.ndarray) -> np.ndarray:
    """1 / s for the logistic distribution of a given variance."""
    return (np.pi / np.sqrt(3 * variance)).astype(np.float32)


@dataclass(frozen=True)
class NoiseTerms:
    """The noise's part of the likelihood, in each of its states."""

    hazards: np.ndarray  # (frames, states, bands)
    scores: np.ndarray  # (frames, states): ln Fn summed over the bands, plus the state's prior

    @classmethod
    def of(cls, y: np.ndarray, means: np.ndarray, variance: np.ndarray, priors: np.ndarray) -> "NoiseTerms":
        sharp = sharpness(variance)
        spread = np.subtract(means, y[:, None], dtype=np.float32, order="C")
        spread *= sharp
        np.exp(spread.clip(-40, 40, out=spread), out=spread)
        spread += 1  # 1 / Fn
        return cls(
            sharp + LEAST - sharp / spread,
            (priors - np.log(spread) @ np.ones(y.shape[1], np.float32)).astype(np.float32),
        )


@inline
def speech_terms(shortfall: Any, sharp: Any) -> Any:
    """Fx and the speech's hazard, to 3%, where the observation lies `shortfall` below the speech's mean."""
    below = 1 / (1 + rough_exp(shortfall * sharp))
    return below, sharp - below * sharp


def score_tables(y: np.ndarray, noise: NoiseTerms, gmm: Gmm) -> Iterator[np.ndarray]:
    """(frames, noise states, Gaussians) log-likelihoods of `y`, without its channel, a few frames at a time."""
    y, (bands, count) = np.ascontiguousarray(y), gmm.means.T.shape
    both = in_lanes(np.array([gmm.means.T, sharpness(gmm.variances).T]), LANES).reshape(2, bands, -1, LANES)
    gaussians, scratch = in_lanes(both.transpose(2, 1, 0, 3), LANES), aligned((bands, LANES))
    for first in range(0, len(y), _FRAMES):
        part = slice(first, first + _FRAMES)
        table = aligned((*noise.scores[part].shape, len(gaussians) * LANES))
        _table(y[part], noise.hazards[part], noise.scores[part], gaussians, scratch, table)
        yield table[..., :count]


def best_states(y: np.ndarray, noise: NoiseTerms, gmm: Gmm) -> tuple[np.ndarray, np.ndarray]:
    """(frames, Gaussians): the maximum of those tables over the noise states, and the state that gives it."""
    numbers, scores, states = np.arange(noise.scores.shape[1], dtype=np.uint8)[:, None], [], []
    for table in score_tables(y, noise, gmm):
        scores.append(table.max(axis=1))
        states.append(((table == scores[-1][:, None]) * numbers).max(axis=1))
    return np.concatenate(scores), np.concatenate(states)


@kernel
def _table(
    y: np.ndarray, hazards: np.ndarray, scores: np.ndarray, gaussians: np.ndarray, speech: np.ndarray, out: np.ndarray
) -> None:
    """`gaussians` holds means and sharpnesses as (groups, bands, 2, LANES). `speech` takes one frame's hazards."""
    frames, states, bands = hazards.shape
    for group in range(len(gaussians)):
        for t in range(frames):
            shared, product = fill(0), fill(1)
            for k in range(bands):
                at = (group * bands + k) * 2 * LANES
                below, hazard = speech_terms(load(gaussians, at) - item(y, t * bands + k), load(gaussians, at + LANES))
                store(speech, k * LANES, hazard)
                product *= below + LEAST
                if k % _FACTORS == _FACTORS - 1:
                    shared, product = shared + rough_log(product), fill(1)
            shared += rough_log(product)
            for row in range(t * states, (t + 1) * states):
                total, product = shared + item(scores, row), fill(1)
                for first in range(0, bands - _FACTORS + 1, _FACTORS):
                    for k in range(first, first + _FACTORS):
                        product *= load(speech, k * LANES) + item(hazards, row * bands + k)
                    total, product = total + rough_log(product), fill(1)
                for k in range(bands - bands % _FACTORS, bands):
                    product *= load(speech, k * LANES) + item(hazards, row * bands + k)
                store(out, (row * len(gaussians) + group) * LANES, total + rough_log(product))
