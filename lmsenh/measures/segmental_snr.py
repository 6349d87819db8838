"""Segmental signal-to-noise ratio."""

import numpy as np

from lmsenh.measures import TINY, Measure

FRAME = 400
RANGE = (-10, 35)  # dB, of one frame


def frame_snrs(reference: np.ndarray, audio: np.ndarray) -> np.ndarray:
    """(frames, samples) -> (frames,) in dB, clipped to RANGE."""
    speech, error = ((one**2).sum(axis=1) + TINY for one in (reference, reference - audio))
    return np.clip(10 * np.log10(speech / error), *RANGE)


def segmental_snr(reference: np.ndarray, audio: np.ndarray) -> float | None:
    """The mean SNR in dB of 25 ms frames, pauses included, each clipped to RANGE."""
    whole = len(reference) // FRAME * FRAME
    if not whole:
        return None
    return float(frame_snrs(*(one[:whole].reshape(-1, FRAME) for one in (reference, audio))).mean())


SEGMENTAL_SNR = Measure(
    "Segmental SNR (dB)", "Seg. SNR dB", digits=1, higher_is_better=True, score=segmental_snr, by_sample=True
)
