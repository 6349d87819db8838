"""Detecting microphones that clip, drop out or copy another.

`audio` and its first difference, `slopes`, are (channels, samples).
"""

import numpy as np

from lmsenh.dsp.quick import quantile

_FRAMES_A_SECOND = 16
_DROPOUT_FRAMES = 3
_DROPPED, _KEPT = 0.003, 0.03  # a channel's power relative to the loudest, in a dropout and outside one
_BELOW_FLOOR = 0.1  # a dropout's power against that of the channel's pauses
_FLAT_TOP, _FLAT_TOP_MARGIN = 0.92, 0.1  # a clipped channel's `_flatness`, and its margin over the lowest one
_COPY = 0.9999  # correlation


def are_working(audio: np.ndarray, slopes: np.ndarray, rate: int) -> np.ndarray:
    """Which channels neither clip nor drop out, unless all do."""
    length = rate // _FRAMES_A_SECOND
    frames = slopes[:, : slopes.shape[1] // length * length].reshape(len(audio), -1, length)
    powers = np.einsum("cts,cts->ct", frames, frames).astype(float)
    tops = np.array([_flatness(channel) for channel in audio])
    clips = tops >= max(_FLAT_TOP, tops.min() + _FLAT_TOP_MARGIN)
    faulty = clips | [_drops_out(own, powers.max(axis=0)) for own in powers]
    return ~faulty | faulty.all()


def are_copies(slopes: np.ndarray) -> np.ndarray:
    """(channels, channels): which pairs are one signal, at whatever level and polarity."""
    products = (slopes @ slopes.T).astype(float)
    scales = np.sqrt(np.diag(products))
    return np.abs(products) > _COPY * np.outer(scales, scales)


def _flatness(channel: np.ndarray) -> float:
    """Near 1 if three samples in a thousand lie at the peak, even after resampling."""
    high, highest = quantile(np.abs(channel[::3]), [0.997, 0.9997])
    return float(high / highest) if highest else 0.0


def _drops_out(own: np.ndarray, loudest: np.ndarray) -> bool:
    kept = own[own > _KEPT * loudest]
    floor = quantile(kept, 0.2) if len(kept) else 0
    return int(np.count_nonzero((own < _DROPPED * loudest) & (own <= _BELOW_FLOOR * floor))) >= _DROPOUT_FRAMES
