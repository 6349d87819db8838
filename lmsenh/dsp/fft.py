"""Real FFTs, as scipy.fft's. Its import takes as long as LMS does on 4 s of audio."""

from functools import cache

import numpy as np
from numpy.fft import irfft, rfftfreq

__all__ = ["fast_size", "irfft", "rfft", "rfftfreq"]


def rfft(values: np.ndarray, size: int | None = None, axis: int = -1, out: np.ndarray | None = None) -> np.ndarray:
    """numpy's own is ten times as slow if it pads, or if it does not scale: it then works in double precision."""
    count = values.shape[axis]
    if (size := size or count) > count:
        lines = values.swapaxes(axis, -1)
        padded = np.zeros((*lines.shape[:-1], size), values.dtype)
        padded[..., :count] = lines
        values = padded.swapaxes(axis, -1)
    spectrum = np.fft.rfft(values, size, axis, norm="forward", out=out)
    spectrum *= size
    return spectrum


@cache
def fast_size(least: int) -> int:
    """The first size from `least` up that has no prime factor above 5."""
    odd = (3**threes * 5**fives for threes in range(least.bit_length()) for fives in range(least.bit_length()))
    return min((factor << ((least - 1) // factor).bit_length() for factor in odd), default=0)
