"""Impulses: short, unvoiced sounds far from any syllable, such as claps, knocks and clicks in a pause.

The corpus explains a clap as a plosive. But a plosive lies beside a vowel, so near one all is left to the speech.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.running import running_max
from lmsenh.lms.default import vad
from lmsenh.lms.default.model import Model, Term

_REACH_SECONDS = 0.3  # from a syllable's nucleus to its consonants
_CONSONANT = 50.0  # their greatest power, over the nucleus's
_BREATH = 0.15  # the greatest power of the talker's other sounds, over the speech's mean
_SCALE = 2.0  # on an impulse's power, whose peak may lie between the model's frames


@dataclass(frozen=True)
class Impulses(Term):
    def updated(self, model: Model) -> "Impulses":
        if not model.settings.impulses:
            return self
        observed = model.observed
        loudness = model.excess.sum(axis=1) / model.level.power[:, 0] + np.float32(1e-12)
        nuclei = vad.nuclei(loudness, observed)
        most = (
            _CONSONANT * running_max(nuclei, int(2 * observed.frames(_REACH_SECONDS)) | 1) + _BREATH * loudness.mean()
        )
        return Impulses(model.excess * (_SCALE * np.maximum(1 - most / loudness, 0))[:, None])
