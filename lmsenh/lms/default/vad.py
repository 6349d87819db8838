"""Voice activity, from each frame's loudness. All arrays are (frames,)."""

import numpy as np

from lmsenh.dsp.quick import ramp
from lmsenh.dsp.running import opening, running_max
from lmsenh.lms.default.observation import Observation

_VOWEL_SECONDS, _SYLLABLE_SECONDS = 0.07, 0.15  # that a vowel and a whispered syllable last at least
_PAUSE_SECONDS = 0.27  # that a pause lasts at least
_PAUSE_LEVEL = 0.2  # of the speech's mean loudness
_TALKING_SECONDS = 0.45  # pauses count beside so much speech, and in full beside twice that


def nuclei(loudness: np.ndarray, observed: Observation) -> np.ndarray:
    """The part of `loudness` that can be a syllable's nucleus: it is voiced for a while, or it lasts."""
    vowel, syllable = (int(observed.frames(seconds)) | 1 for seconds in (_VOWEL_SECONDS, _SYLLABLE_SECONDS))
    found = np.maximum(opening(loudness * observed.voiced, vowel), opening(loudness, syllable))
    found[:vowel], found[-vowel:] = loudness[:vowel], loudness[-vowel:]  # these may go on beyond the input's ends
    return found


def pauses(loudness: np.ndarray, observed: Observation) -> np.ndarray:
    """From 0 while the talker speaks to 1 in a pause. Where next to no speech is left, there is no talker to pause."""
    near = running_max(nuclei(loudness, observed), int(observed.frames(_PAUSE_SECONDS)) | 1).astype(float) + 1e-12
    quiet = 1 / (1 + (near / near.mean() / _PAUSE_LEVEL) ** 8)
    return quiet * ramp((1 - quiet).sum() / observed.frames(_TALKING_SECONDS), 1, 1)
