"""The talker's harmonics, which matches from other talkers cannot supply.

A hidden Markov model has one state for each pitch and one for no voicing. A state multiplies the speech's envelope
by a comb of mean 1, and is judged by how well that speech plus the noise explains the spectrum.
"""

from functools import lru_cache

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.hmm import state_posteriors
from lmsenh.dsp.simd import kernel, log
from lmsenh.lms.default.settings import PitchSettings
from lmsenh.lms.default.smoothing import neighbours

_HANN_LOBE_BINS = 0.6  # the standard deviation of the Gaussian that fits a Hann window's main lobe, in power


def _pitches(settings: PitchSettings) -> np.ndarray:
    """Those of the voiced states, in Hz."""
    return np.exp(np.arange(np.log(settings.lowest_pitch), np.log(settings.highest_pitch), settings.pitch_step))


@lru_cache(4)
def _combs(bins: int, settings: PitchSettings) -> np.ndarray:
    """(states, bins below 4 kHz) for a Hann window as long as its FFT."""
    spacing, pitches = RATE / 2 / (bins - 1), _pitches(settings)
    hertz = np.arange(bins // 2) * spacing
    centres = pitches[:, None, None] * np.arange(1, hertz[-1] / pitches[0] + 2)[:, None]
    widths = np.hypot(_HANN_LOBE_BINS * spacing, settings.harmonic_jitter * centres)
    teeth = (np.exp(-0.5 * np.minimum(((hertz - centres) / widths) ** 2, 100)) / widths).sum(axis=1)
    depth = settings.comb_depth / (1 + (hertz / settings.comb_cutoff) ** 4)
    voiced = 1 - depth + depth * teeth * pitches[:, None] / np.sqrt(2 * np.pi)
    return np.vstack([voiced, np.ones(len(hertz))]).astype(np.float32)


def _posteriors(likelihoods: np.ndarray, onsets: np.ndarray, settings: PitchSettings) -> np.ndarray:
    """(frames, states). `onsets` is the relative chance of each pitch when voicing starts."""
    pitches, switch = _pitches(settings), settings.voicing_switch
    glides = np.exp(-np.abs(np.log(pitches[:, None] / pitches)) / settings.pitch_glide) + 1e-4
    voiced = np.hstack([glides / glides.sum(axis=1, keepdims=True) * (1 - switch), np.full((len(glides), 1), switch)])
    transitions = np.vstack([voiced, np.append(onsets / onsets.sum() * switch, 1 - switch)])
    return state_posteriors(likelihoods, transitions.sum(axis=0), transitions)


def with_harmonics(power: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: PitchSettings) -> np.ndarray:
    """`speech` times the expected comb. All are (frames, bins) powers."""
    combs = _combs(power.shape[1], settings)
    low = slice(combs.shape[1])
    near = neighbours(power.shape[1], settings.pitch_envelope_width / (RATE / 2 / (power.shape[1] - 1)))[:, low]
    envelope = np.exp(np.log(speech) @ (near / near.sum(axis=0)))  # without any harmonics that the matches had
    envelope *= (speech @ near / near.sum(axis=0)) / (envelope @ near[low] / near[low].sum(axis=0))
    power, noise = np.ascontiguousarray(power[:, low]), np.ascontiguousarray(noise[:, low])
    likelihoods = _scores(power, envelope, noise, combs, np.float32(settings.pitch_degrees_of_freedom))
    likelihoods *= settings.pitch_likelihood_exponent
    normalise_log(likelihoods)
    likelihoods += 1e-12
    voiced = _posteriors(likelihoods, np.ones(len(combs) - 1), settings)[:, :-1]
    # A second pass keeps to the pitch range that the first one found, and so to one talker.
    talker = voiced.sum(axis=0) @ neighbours(voiced.shape[1], settings.talker_pitch_width) + 1e-9
    talker = talker / talker.mean() + settings.talker_pitch_floor
    likelihoods[:, :-1] *= np.minimum(talker, 1) ** settings.talker_pitch_exponent
    shaped = speech.copy()
    shaped[:, low] *= _posteriors(likelihoods, talker, settings) @ combs
    return shaped


@kernel
def _scores(
    power: np.ndarray, envelope: np.ndarray, noise: np.ndarray, combs: np.ndarray, degrees: np.float32
) -> np.ndarray:
    """(frames, states) log-likelihoods, where a bin has a complex Student's t distribution."""
    out = np.empty((len(power), len(combs)), np.float32)
    for t in range(len(power)):
        for state in range(len(combs)):
            total = np.float32(0)
            for b in range(combs.shape[1]):
                expected = envelope[t, b] * combs[state, b] + noise[t, b]
                total += degrees * log(expected) - (degrees + np.float32(1)) * log(expected + power[t, b] / degrees)
            out[t, state] = total
    return out
