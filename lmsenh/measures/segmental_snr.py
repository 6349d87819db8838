"""Segmental signal-to-noise ratio."""

import numpy as np

from lmsenh.measures import TINY, Measure

FRAME = 400
RANGE = (-10, 35)  # dB, of one frame


def segmental_snr(reference: np.ndarray, audio: np.ndarray) -> float | None:
    """The mean SNR in dB of 25 ms frames, pauses included, each held to RANGE."""
    whole = len(reference) // FRAME * FRAME
    if not whole:
        return None
    speech, error = ((x[:whole].reshape(-1, FRAME) ** 2).sum(axis=1) + TINY for x in (reference, reference - audio))
    return float(np.clip(10 * np.log10(speech / error), *RANGE).mean())


SEGMENTAL_SNR = Measure("Segmental SNR (dB)", "Seg. SNR dB", digits=1, higher_is_better=True, score=segmental_snr)
