"""Audio too short to tell its noise from its speech is left as it is."""

import numpy as np

from lmsenh.dsp import RATE

_BLOCK = RATE // 100


def spared(audio: np.ndarray, enhanced: np.ndarray, seconds: float) -> np.ndarray:
    """`audio` if it lasts up to `seconds` without its digital silence, `enhanced` from twice that, and a blend between.

    A noise estimate needs a pause. A piece of one syllable has none, and its vowel would be taken for the noise.
    """
    sounding = np.count_nonzero(np.logical_or.reduceat(audio != 0, np.arange(0, len(audio), _BLOCK))) * _BLOCK / RATE
    if sounding >= 2 * seconds:
        return enhanced
    return audio + max(sounding / seconds - 1, 0) * (enhanced - audio)
