"""Impulses: short, unvoiced sounds far from any syllable, such as claps, knocks and clicks in a pause.

The corpus explains a clap as a plosive. But a plosive lies beside a vowel, so near one all is left to the speech.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.running import opening, running_max
from lmsenh.lms.default.model import Model, Term
from lmsenh.lms.default.observation import Observation

_VOWEL_SECONDS, _SYLLABLE_SECONDS = 0.07, 0.15  # that a vowel and a whispered syllable last at least
_UNVOICED = 0.1  # the weight of a vowel in which no pitch is found
_REACH_SECONDS = 0.3  # from a syllable's nucleus to its consonants
_CONSONANT = 50.0  # their greatest power, over the nucleus's
_BREATH = 0.15  # the greatest power of the speaker's other sounds, over the speech's mean
_SCALE = 2.0  # on an impulse's power, whose peak may lie between the model's frames


@dataclass(frozen=True)
class Impulses(Term):
    def updated(self, model: Model) -> "Impulses":
        if not model.settings.impulses:
            return self
        observed = model.observed
        loudness = model.excess.sum(axis=1) / model.level.power[:, 0] + np.float32(1e-12)
        nuclei = _nuclei(loudness, observed)
        most = (
            _CONSONANT * running_max(nuclei, int(2 * observed.frames(_REACH_SECONDS)) | 1) + _BREATH * loudness.mean()
        )
        return Impulses(model.excess * (_SCALE * np.maximum(1 - most / loudness, 0))[:, None])


def _nuclei(loudness: np.ndarray, observed: Observation) -> np.ndarray:
    """The part of each frame's `loudness` that can be a syllable's nucleus: it is voiced for a while, or it lasts."""
    vowel, syllable = (int(observed.frames(seconds)) | 1 for seconds in (_VOWEL_SECONDS, _SYLLABLE_SECONDS))
    voiced = loudness * np.maximum(observed.voiced, _UNVOICED)
    nuclei = np.maximum(opening(voiced, vowel), opening(loudness, syllable))
    nuclei[:vowel], nuclei[-vowel:] = loudness[:vowel], loudness[-vowel:]  # these may go on beyond the input's ends
    return nuclei
