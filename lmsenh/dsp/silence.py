"""Digital silence, as padding and muting leave it."""

import numpy as np

from lmsenh.dsp import RATE

_MIN_SECONDS = 0.02


def digital_silence(audio: np.ndarray, rate: int = RATE) -> np.ndarray:
    """(samples,) bool: true in a run of equal samples that lasts at least 20 ms, or as long as the audio."""
    lengths = np.diff(np.flatnonzero(np.concatenate([[True], audio[1:] != audio[:-1], [True]])))
    return np.repeat(lengths >= min(round(_MIN_SECONDS * rate), len(audio)), lengths)
