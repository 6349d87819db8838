"""Short FIR filters along any axis of a float32 array, far faster than scipy.ndimage's."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.simd import item, store, vectors_of

LANES = 64
load, fill = vectors_of(LANES)


def filtered(values: np.ndarray, taps: np.ndarray, axis: int, mirrored: bool = True) -> np.ndarray:
    """Each value's neighbours, weighted by an odd number of `taps`. Beyond its ends the array is mirrored, or 0."""
    count, reach = values.shape[axis], len(taps) // 2
    shape = (*values.shape[:axis], count + 2 * reach, *values.shape[axis + 1 :])
    size = values.size // count * shape[axis]
    source, out = np.empty((2, size + LANES), np.float32)
    source[size:] = 0
    padded, stride = source[:size].reshape(shape).swapaxes(0, axis), size // np.prod(shape[: axis + 1])
    padded[reach : reach + count] = values.swapaxes(0, axis)
    outside = np.concatenate([np.arange(-reach, 0), np.arange(count, count + reach)])
    padded[outside + reach] = mirrored * padded[reach + np.minimum(outside % (2 * count), ~outside % (2 * count))]
    _filter(source, taps.astype(np.float32), stride, size - 2 * reach * stride, out)
    return out[:size].reshape(shape).swapaxes(0, axis)[:count].swapaxes(0, axis)


def gaussian_smoothed(values: np.ndarray, widths: Sequence[float], reach: float = 4) -> np.ndarray:
    """Gaussian smoothing, with one standard deviation for each axis. The kernel is cut off at `reach` deviations."""
    for axis, width in enumerate(widths):
        if radius := int(reach * width + 0.5):
            values = filtered(values, _gaussian(width, radius), axis)
    return values


@cache
def _gaussian(width: float, radius: int) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
    return taps / taps.sum()


@kernel
def _filter(source: np.ndarray, taps: np.ndarray, stride: int, size: int, out: np.ndarray) -> None:
    for at in range(0, size, LANES):
        total = fill(0)
        for tap in range(len(taps)):
            total += load(source, at + tap * stride) * item(taps, tap)
        store(out, at, total)
