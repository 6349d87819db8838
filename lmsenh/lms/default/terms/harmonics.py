"""The speaker's harmonics, which matches from other speakers cannot supply.

A hidden Markov model has one state for each pitch and one for no voicing. A state multiplies the speech's envelope
by a comb of mean 1, and is judged by how well that speech plus the noise explains the spectrum.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.hmm import state_posteriors
from lmsenh.dsp.kernels import aligned, in_lanes, kernel
from lmsenh.dsp.simd import item, log, store, vectors_of
from lmsenh.lms.default.model import Model, Term
from lmsenh.lms.default.smoothing import neighbours

LANES = 32
load, fill = vectors_of(LANES)

_FACTORS = 8  # bins whose terms are multiplied before one logarithm. Each lies between 1e-3 and 100
_HANN_LOBE_BINS = 0.6  # the standard deviation of the Gaussian that fits a Hann window's main lobe, in power
_LOWEST, _HIGHEST, _STEP = 65, 880, 0.0137  # of the voiced states' pitches: in Hz, and in their logarithm
_GLIDE = 0.025  # mean change of the log pitch in 10 ms
_SWITCH = 0.02  # chance that voicing starts or stops in 10 ms
_JITTER = 0.01  # share of its frequency by which a harmonic widens
_DEPTH, _CUTOFF = 0.99, 2200  # the harmonics' share of the power, and the Hz at which it has halved
_ENVELOPE_HERTZ = 120  # over which the matches' own harmonics are smoothed away
_DEGREES_OF_FREEDOM = 4.0
_LIKELIHOOD_EXPONENT = 0.35
_RANGE_WIDTH = 0.12  # in the log pitch, over which the speaker's pitches are smoothed into a range
_OUTSIDE_RANGE = 0.02  # relative chance of a pitch outside it
_RANGE_EXPONENT = 0.3  # on that chance, as a factor on each frame's likelihood
NOISE_SCALE = 1.2
"""The over-estimation factor on the noise's power in the bins."""


@dataclass(frozen=True)
class Harmonics(Term):
    @classmethod
    def of(
        cls, power: np.ndarray, speech: np.ndarray, noise: np.ndarray, stride: int, range_stride: int
    ) -> "Harmonics":
        """The expected comb, from (frames, bins) powers that are `stride` frames apart."""
        combs, comb = _combs(power.shape[1]), np.ones_like(power)
        low, envelope = slice(combs.shape[1]), _envelope(speech, combs.shape[1])
        likelihoods = comb_scores(power[:, low], envelope, noise[:, low], combs, _DEGREES_OF_FREEDOM)
        likelihoods *= _LIKELIHOOD_EXPONENT
        normalise_log(likelihoods)
        likelihoods += 1e-12
        voiced = _posteriors(likelihoods[::range_stride], np.ones(len(combs) - 1), stride * range_stride)[:, :-1]
        # A second pass keeps to the pitch range that the first one found, and so to one speaker.
        pitch_prior = voiced.sum(axis=0) @ neighbours(voiced.shape[1], _RANGE_WIDTH / _STEP) + 1e-9
        pitch_prior = pitch_prior / pitch_prior.mean() + _OUTSIDE_RANGE
        likelihoods[:, :-1] *= np.minimum(pitch_prior, 1) ** _RANGE_EXPONENT
        comb[:, low] = _posteriors(likelihoods, pitch_prior, stride) @ combs
        return cls(comb)

    def updated(self, model: Model) -> "Harmonics":
        if not model.settings.harmonics:
            return self
        noise, observed = NOISE_SCALE * model.background_in_bins + model.changing, model.observed
        return self.of(observed.power, model.speech_in_bins, noise, observed.stride, model.settings.talker_pitch_stride)


@cache
def _pitches() -> np.ndarray:
    """Those of the voiced states, in Hz."""
    return np.exp(np.arange(np.log(_LOWEST), np.log(_HIGHEST), _STEP))


@cache
def _combs(bins: int) -> np.ndarray:
    """(states, bins below 4 kHz) for a Hann window as long as its FFT."""
    spacing, pitches = RATE / 2 / (bins - 1), _pitches()
    hertz = np.arange(bins // 2) * spacing
    widest = np.hypot(_HANN_LOBE_BINS * spacing, _JITTER * hertz[-1])
    reach = np.ceil(4 * widest / pitches[0])  # harmonics on each side that add to a bin
    numbers = np.rint(hertz / pitches[:, None, None]) + np.arange(-reach, reach + 1)[:, None]
    centres = pitches[:, None, None] * numbers
    widths = np.sqrt((_HANN_LOBE_BINS * spacing) ** 2 + (_JITTER * centres) ** 2)
    teeth = ((numbers > 0) * np.exp(-0.5 * np.minimum(((hertz - centres) / widths) ** 2, 100)) / widths).sum(axis=1)
    depth = _DEPTH / (1 + (hertz / _CUTOFF) ** 4)
    voiced = 1 - depth + depth * teeth * pitches[:, None] / np.sqrt(2 * np.pi)
    return np.vstack([voiced, np.ones(len(hertz))]).astype(np.float32)


@cache
def _voiced_transitions(stride: int) -> np.ndarray:
    pitches, switch = _pitches(), min(_SWITCH * stride, 0.5)
    glides = np.exp(-np.abs(np.log(pitches[:, None] / pitches)) / (_GLIDE * stride**0.5)) + 1e-4
    glides *= (1 - switch) / glides.sum(axis=1, keepdims=True)
    return np.hstack([glides, np.full((len(glides), 1), switch)], dtype=np.float32)


def _posteriors(likelihoods: np.ndarray, onsets: np.ndarray, stride: int) -> np.ndarray:
    """(frames, states). `onsets` is the relative chance of each pitch when voicing starts."""
    voiced = _voiced_transitions(stride)
    switch = voiced[0, -1]
    transitions = np.vstack([voiced, np.append(onsets / onsets.sum() * switch, 1 - switch)], dtype=np.float32)
    return state_posteriors(likelihoods, transitions.sum(axis=0), transitions)


def _envelope(speech: np.ndarray, bins: int) -> np.ndarray:
    """The lowest `bins` of the speech, without any harmonics that the matches had."""
    width = _ENVELOPE_HERTZ / (RATE / 2 / (speech.shape[1] - 1))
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
