"""Digital silence, as padding and muting leave it."""

import numpy as np

from lmsenh.dsp import RATE

_MIN_SECONDS = 0.02


def digital_silence(audio: np.ndarray, rate: int = RATE) -> np.ndarray:
    """(samples,) bool: true in a run of equal samples that lasts at least 20 ms, or as long as the audio."""
    least = min(round(_MIN_SECONDS * rate), len(audio))
    repeats = np.flatnonzero(np.diff(audio[1:] == audio[:-1], prepend=False, append=False)).reshape(-1, 2)
    silent = np.full(len(audio), least == 1)
    for first, last in repeats[repeats[:, 1] - repeats[:, 0] + 1 >= least]:
        silent[first : last + 1] = True
    return silent


def nearest_rows(live: np.ndarray) -> np.ndarray:
    """Each frame's row among the `live` frames, those that are not digital silence, or else the last row before it."""
    return np.maximum(np.cumsum(live) - 1, 0)
