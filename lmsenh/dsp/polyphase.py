"""Resampling with a given filter, as scipy.signal.resample_poly, whose import takes 0.4 s."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@cache
def _lowpass(taps: int, factor: int, beta: float) -> np.ndarray:
    response = np.sinc((np.arange(taps) - taps // 2) / factor) * np.kaiser(taps, beta)
    return response / response.sum()


def resampled(audio: np.ndarray, up: int, down: int, taps: int, beta: float) -> np.ndarray:
    """(samples,) at up / down times its rate, through a sinc of an odd number of taps under a Kaiser window."""
    lowpass, count = up * _lowpass(taps, max(up, down), beta), -(-len(audio) * up // down)
    padded, out = np.pad(audio, taps), np.empty(count)
    for phase in range(min(up, count)):
        first, tap = divmod(phase * down - taps // 2 + up - 1, up)  # the first sample that the filter reaches
        weights = lowpass[up - 1 - tap :: up].copy()
        windows = sliding_window_view(padded[taps + first :], len(weights))[::down]
        out[phase::up] = np.einsum("nk,k->n", windows[: len(out[phase::up])], weights)
    return out
