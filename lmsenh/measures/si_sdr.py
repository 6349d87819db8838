"""Scale-invariant signal-to-distortion ratio."""

import numpy as np

from lmsenh.measures import TINY, Measure

LIMIT = 35  # dB: an untouched clean signal would otherwise make every mean infinite


def scale_invariant_sdr(reference: np.ndarray, audio: np.ndarray) -> float:
    """SI-SDR in dB: the power of the audio's projection on the reference, against that of the rest."""
    target = reference * (audio @ reference / (reference @ reference))
    ratio = target @ target / (np.sum((audio - target) ** 2) + TINY)
    return float(np.clip(10 * np.log10(ratio + TINY), -LIMIT, LIMIT))


SI_SDR = Measure("SI-SDR (dB)", "SI-SDR dB", digits=1, higher_is_better=True, score=scale_invariant_sdr, by_sample=True)
