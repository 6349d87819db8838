"""Short-time objective intelligibility."""

import warnings

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.measures import Measure


def intelligibility(reference: np.ndarray, audio: np.ndarray) -> float | None:
    """STOI, which needs 30 frames (0.4 s) of speech."""
    import pystoi  # takes a second

    if len(reference) < 0.4 * RATE:
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")
        try:
            return float(pystoi.stoi(reference, audio, RATE))
        except RuntimeWarning:
            return None


STOI = Measure("STOI", "STOI", digits=3, higher_is_better=True, score=intelligibility, needs=("pystoi",))
