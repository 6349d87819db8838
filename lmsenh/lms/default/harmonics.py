"""The talker's harmonics, which matches from other talkers cannot supply.

A hidden Markov model has one state for each pitch and one for no voicing. A state multiplies the speech's envelope
by a comb of mean 1, and is judged by how well that speech plus the noise explains the spectrum.
"""

from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.hmm import state_posteriors
from lmsenh.dsp.kernels import aligned, in_lanes, kernel
from lmsenh.dsp.simd import item, log, store, vectors_of
from lmsenh.lms.default.settings import PitchSettings
from lmsenh.lms.default.smoothing import neighbours

LANES = 32
load, fill = vectors_of(LANES)

_FACTORS = 8  # bins whose terms are multiplied before one logarithm. Each lies between 1e-3 and 100
_HANN_LOBE_BINS = 0.6  # the standard deviation of the Gaussian that fits a Hann window's main lobe, in power


Settings = TypeVar("Settings", bound=PitchSettings)


@lru_cache(8)
def at_stride(settings: Settings, stride: int) -> Settings:
    """For one in `stride` of the frames."""
    switch = min(settings.voicing_switch * stride, 0.5)
    return replace(settings, pitch_glide=settings.pitch_glide * stride**0.5, voicing_switch=switch)


def _pitches(settings: PitchSettings) -> np.ndarray:
    """Those of the voiced states, in Hz."""
    return np.exp(np.arange(np.log(settings.lowest_pitch), np.log(settings.highest_pitch), settings.pitch_step))


@lru_cache(4)
def _combs(bins: int, settings: PitchSettings) -> np.ndarray:
    """(states, bins below 4 kHz) for a Hann window as long as its FFT."""
    spacing, pitches = RATE / 2 / (bins - 1), _pitches(settings)
    hertz = np.arange(bins // 2) * spacing
    widest = np.hypot(_HANN_LOBE_BINS * spacing, settings.harmonic_jitter * hertz[-1])
    reach = np.ceil(4 * widest / pitches[0])  # harmonics on each side that add to a bin
    numbers = np.rint(hertz / pitches[:, None, None]) + np.arange(-reach, reach + 1)[:, None]
    centres = pitches[:, None, None] * numbers
    widths = np.sqrt((_HANN_LOBE_BINS * spacing) ** 2 + (settings.harmonic_jitter * centres) ** 2)
    teeth = ((numbers > 0) * np.exp(-0.5 * np.minimum(((hertz - centres) / widths) ** 2, 100)) / widths).sum(axis=1)
    depth = settings.comb_depth / (1 + (hertz / settings.comb_cutoff) ** 4)
    voiced = 1 - depth + depth * teeth * pitches[:, None] / np.sqrt(2 * np.pi)
    return np.vstack([voiced, np.ones(len(hertz))]).astype(np.float32)


@lru_cache(4)
def _voiced_transitions(settings: PitchSettings) -> np.ndarray:
    pitches, switch = _pitches(settings), settings.voicing_switch
    glides = np.exp(-np.abs(np.log(pitches[:, None] / pitches)) / settings.pitch_glide) + 1e-4
    glides *= (1 - switch) / glides.sum(axis=1, keepdims=True)
    return np.hstack([glides, np.full((len(glides), 1), switch)], dtype=np.float32)


def _posteriors(likelihoods: np.ndarray, onsets: np.ndarray, settings: PitchSettings) -> np.ndarray:
    """(frames, states). `onsets` is the relative chance of each pitch when voicing starts."""
    unvoiced = np.append(onsets / onsets.sum() * settings.voicing_switch, 1 - settings.voicing_switch)
    transitions = np.vstack([_voiced_transitions(settings), unvoiced], dtype=np.float32)
    return state_posteriors(likelihoods, transitions.sum(axis=0), transitions)


def _envelope(speech: np.ndarray, bins: int, settings: PitchSettings) -> np.ndarray:
    """The lowest `bins` of the speech, without any harmonics that the matches had."""
    width = settings.pitch_envelope_width / (RATE / 2 / (speech.shape[1] - 1))
    speech = speech[:, : bins + round(6 * width)]
    near = neighbours(speech.shape[1], width)[:, :bins]
    mean, low_mean = near / near.sum(axis=0), near[:bins] / near[:bins].sum(axis=0)
    envelope = np.exp(np.log(speech) @ mean)
    return envelope * (speech @ mean) / (envelope @ low_mean)


def comb_scores(
    power: np.ndarray, speech: np.ndarray, noise: np.ndarray, combs: np.ndarray, degrees: float
) -> np.ndarray:
    """(frames, states) log-likelihoods over that of a flat comb, where a bin has a complex Student's t distribution.

    With the variance v = speech * comb + noise, that is degrees ln v - (degrees + 1) ln(v + power / degrees).
    """
    shares = [in_lanes(speech / total, _FACTORS) for total in (speech + noise, speech + noise + power / degrees)]
    changes = in_lanes(in_lanes(combs - 1, _FACTORS).T, LANES)
    changes = in_lanes(changes.reshape(len(changes), -1, LANES).swapaxes(0, 1), LANES)
    scores = aligned((len(power), len(changes) * LANES))
    _scores(*shares, changes, degrees, scores)
    return scores[:, : len(combs)]


def with_harmonics(power: np.ndarray, speech: np.ndarray, noise: np.ndarray, settings: PitchSettings) -> np.ndarray:
    """`speech` times the expected comb. All are (frames, bins) powers."""
    combs = _combs(power.shape[1], settings)
    low, envelope = slice(combs.shape[1]), _envelope(speech, combs.shape[1], settings)
    likelihoods = comb_scores(power[:, low], envelope, noise[:, low], combs, settings.pitch_degrees_of_freedom)
    likelihoods *= settings.pitch_likelihood_exponent
    normalise_log(likelihoods)
    likelihoods += 1e-12
    stride = settings.talker_pitch_stride
    voiced = _posteriors(likelihoods[::stride], np.ones(len(combs) - 1), at_stride(settings, stride))[:, :-1]
    # A second pass keeps to the pitch range that the first one found, and so to one talker.
    talker = voiced.sum(axis=0) @ neighbours(voiced.shape[1], settings.talker_pitch_width) + 1e-9
    talker = talker / talker.mean() + settings.talker_pitch_floor
    likelihoods[:, :-1] *= np.minimum(talker, 1) ** settings.talker_pitch_exponent
    shaped = speech.copy()
    shaped[:, low] *= _posteriors(likelihoods, talker, settings) @ combs
    return shaped


@kernel
def _scores(first: np.ndarray, second: np.ndarray, changes: np.ndarray, degrees: float, out: np.ndarray) -> None:
    """Each logarithm's argument is 1 + share * change. `changes` are (groups of states, bins, LANES)."""
    groups, bins, _ = changes.shape
    for group in range(groups):
        for t in range(len(out)):
            total = fill(0)
            for low in range(0, bins, _FACTORS):
                one = two = fill(1)
                for k in range(low, low + _FACTORS):
                    change = load(changes, (group * bins + k) * LANES)
                    one *= change * item(first, t * bins + k) + 1
                    two *= change * item(second, t * bins + k) + 1
                total += log(one) * degrees - log(two) * (degrees + 1)
            store(out, (t * groups + group) * LANES, total)
