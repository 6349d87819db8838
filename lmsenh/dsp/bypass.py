"""The bypass for audio that is too short for a noise estimate."""

import numpy as np

from lmsenh.dsp import RATE

_BLOCK = RATE // 100


def enhanced_share(audio: np.ndarray, seconds: float) -> float:
    """The enhanced signal's weight: 0 up to `seconds` of audio, not counting digital silence, and 1 from twice that.

    A noise estimate needs a pause. A single syllable has none, and its vowel would be taken for the noise.
    """
    sounding = np.count_nonzero(np.logical_or.reduceat(audio != 0, np.arange(0, len(audio), _BLOCK))) * _BLOCK / RATE
    return 1.0 if sounding >= 2 * seconds else max(sounding / seconds - 1, 0)


def bypass_short(audio: np.ndarray, enhanced: np.ndarray, seconds: float) -> np.ndarray:
    """Interpolate from `audio` to `enhanced` by `enhanced_share`."""
    share = enhanced_share(audio, seconds)
    return enhanced if share == 1 else audio + share * (enhanced - audio)
