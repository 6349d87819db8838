"""Perceptual evaluation of speech quality (ITU-T P.862)."""

from functools import partial

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.measures import Measure, shared

FLOOR = 1.0
CHUNK = 20 * RATE  # P.862's code overruns its arrays past 50 bursts of speech, which take at least 0.4 s each


def perceptual_quality(reference: np.ndarray, audio: np.ndarray, band: str) -> float | None:
    """PESQ as MOS-LQO: P.862.1 for the band "nb", P.862.2 for "wb". Long audio is the mean over equal chunks."""
    import pesq

    count = -(-len(reference) // CHUNK)
    scores = []
    for clean, chunk in zip(np.array_split(reference, count), np.array_split(audio, count), strict=True):
        if clean.any():
            score = pesq.pesq(RATE, clean, chunk, band, on_error=pesq.PesqError.RETURN_VALUES)
            if not score < 0:  # error codes are negative, and silence gives NaN
                scores.append(np.fmax(score, FLOOR))
    return float(np.mean(scores)) if scores else None


wide_band_quality = shared(partial(perceptual_quality, band="wb"))
_pesq = partial(Measure, digits=2, higher_is_better=True, needs=("pesq",))
NARROW_BAND = _pesq("Narrow-band PESQ", "PESQ narrow", score=partial(perceptual_quality, band="nb"))
WIDE_BAND = _pesq("Wide-band PESQ", "PESQ wide", score=wide_band_quality)
