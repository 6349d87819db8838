"""A band's likelihood when it shows the louder of speech and noise, each logistic on the log scale.

With F the distribution functions and s the scales, p(y) = Fx Fn ((1 - Fx) / sx + (1 - Fn) / sn). It needs no error
function, and its heavy tails forgive a click or a wrong formant. The terms (1 - F) / s are called hazards.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.simd import FLOAT_LANES as LANES
from lmsenh.dsp.simd import exp, fill, inline, kernel, load, log, store

LEAST = np.float32(1e-4)
"""Added to each factor of a band's likelihood: eight of them can then be multiplied before one logarithm."""

_ONE = np.float32(1)
_FACTORS = 8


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
        hazards, scores = _noise_terms(np.subtract(means, y[:, None], dtype=np.float32, order="C"), sharpness(variance))
        return cls(hazards, (scores + priors).astype(np.float32))


@kernel
def _noise_terms(excess: np.ndarray, sharp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hazards, scores = np.empty_like(excess), np.empty(excess.shape[:2], np.float32)
    for t in range(len(excess)):
        for state in range(excess.shape[1]):
            total = np.float32(0)
            for k in range(len(sharp)):
                odds = exp(excess[t, state, k] * sharp[k])
                hazards[t, state, k] = odds / (_ONE + odds) * sharp[k] + LEAST
                total -= log(_ONE + odds)
            scores[t, state] = total
    return hazards, scores


@inline
def speech_terms(excess: Any, sharp: Any) -> Any:
    """Fx and the speech's hazard, where the observation lies `excess` above the speech's mean."""
    odds = exp(excess * sharp * -_ONE)
    below = _ONE / (_ONE + odds)
    return below, odds * below * sharp


def score_table(y: np.ndarray, noise: NoiseTerms, gmm: Gmm) -> np.ndarray:
    """(frames, noise states, Gaussians) log-likelihoods of `y`, from which the channel has been taken."""
    return _table(y, noise.hazards, noise.scores, *_in_lanes(gmm))[..., : len(gmm.means)]


def best_states(y: np.ndarray, noise: NoiseTerms, gmm: Gmm) -> tuple[np.ndarray, np.ndarray]:
    """The maximum of `score_table` over the noise states, and the state that gives it, in bounded memory."""
    lanes = _in_lanes(gmm)
    parts = [slice(first, first + 32) for first in range(0, len(y), 32)]
    found = [_best(_table(y[part], noise.hazards[part], noise.scores[part], *lanes)) for part in parts]
    scores, states = (np.concatenate(column)[:, : len(gmm.means)] for column in zip(*found, strict=True))
    return scores, np.ascontiguousarray(states)


def _in_lanes(gmm: Gmm) -> list[np.ndarray]:
    """Means and sharpnesses as (groups, bands, LANES)."""
    index = np.arange(-(-len(gmm.means) // LANES) * LANES).reshape(-1, LANES) % len(gmm.means)
    return [np.ascontiguousarray(part[index].swapaxes(1, 2)) for part in (gmm.means, sharpness(gmm.variances))]


@kernel
def _table(y: np.ndarray, hazards: np.ndarray, scores: np.ndarray, means: np.ndarray, sharp: np.ndarray) -> np.ndarray:
    frames, states, bands = hazards.shape
    out = np.empty((frames, states, len(means) * LANES), np.float32)
    speech_hazards = np.empty(bands * LANES, np.float32)
    for group in range(len(means)):
        for t in range(frames):
            shared = fill(0)
            for first in range(0, bands, _FACTORS):
                product = fill(1)
                for k in range(first, min(first + _FACTORS, bands)):
                    at = (group * bands + k) * LANES
                    below, hazard = speech_terms(y[t, np.uintp(k)] - load(means, at), load(sharp, at))
                    store(speech_hazards, k * LANES, hazard)
                    product = product * (below + LEAST)
                shared = shared + log(product)
            for state in range(states):
                total = shared + scores[t, state]
                for first in range(0, bands, _FACTORS):
                    product = fill(1)
                    for k in range(first, min(first + _FACTORS, bands)):
                        product = product * (load(speech_hazards, k * LANES) + hazards[t, state, np.uintp(k)])
                    total = total + log(product)
                store(out, ((t * states + state) * len(means) + group) * LANES, total)
    return out


@kernel
def _best(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames, states, count = table.shape
    scores, chosen = np.empty((frames, count), np.float32), np.empty((frames, count), np.uint8)
    for t in range(frames):
        for m in range(count):
            score, choice = table[t, 0, m], 0
            for state in range(1, states):
                if table[t, state, m] > score:
                    score, choice = table[t, state, m], state
            scores[t, m], chosen[t, m] = score, choice
    return scores, chosen
