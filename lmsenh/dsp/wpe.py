"""The linear prediction of late reverberation in WPE (weighted prediction error; Nakatani et al. 2010)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lmsenh.dsp.cholesky import solved
from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import item, store
from lmsenh.dsp.spatial import LANES, LOADING, as_floats, fill, join, load, normalised, split, unpacked

_BLOCK = 128  # frames that are summed in single precision
_FRAME = 2 * LANES  # floats
_MATRIX_ELEMENTS = 1 << 17  # that are held at a time, for as many bins as that allows


def predicted(
    targets: np.ndarray,
    spectra: np.ndarray,
    lags: Sequence[int],
    weights: np.ndarray,
    loading: float = LOADING,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """The late reverberation of `targets`, linearly predicted from the frames of `spectra` that are `lags` earlier.

    Both are (frames, channels, bins). The squared error has (frames, bins) `weights`: 1 / the speech's power.
    The loops hold a block of frames, in which each target and each delayed channel is a row that starts at an offset.
    """
    (_, count, bins), channels, reach = targets.shape, spectra.shape[1], max(lags)
    block = aligned((count + channels, reach + _BLOCK, _FRAME))
    late = np.empty(targets.shape, np.complex64) if out is None else out
    rows = [(m, 0) for m in range(count)] + [(count + m, lag) for m in range(channels) for lag in lags]
    offsets = np.array([(m * block.shape[1] + reach - lag) * _FRAME for m, lag in rows] + [0] * 3)
    signals, weights = (as_floats(targets), as_floats(spectra), block, offsets), in_lanes(weights, LANES)
    width = max(_MATRIX_ELEMENTS // (len(rows) ** 2 * LANES), 2) * LANES
    for first in range(0, bins, width):
        sums = np.zeros((len(rows), len(rows), min(width, weights.shape[1] - first)))
        _correlate(*signals, first, weights, aligned((4, _FRAME)), sums)
        joint = normalised(unpacked(sums[..., : bins - first]), loading)
        taps = solved(joint[:, count:, count:], joint[:, count:, :count])
        _predict(*signals, first, in_lanes(np.array([taps.real, taps.imag]).transpose(3, 2, 0, 1), LANES), late)
    return late


@inline
def _read(targets: np.ndarray, spectra: np.ndarray, start: int, lane: int, block: np.ndarray) -> None:
    """Fill the block with the frames from `start`, and those before it. Frames outside the recording are 0."""
    flat, span, first = block.reshape(-1), block.shape[1], start + _BLOCK - block.shape[1]
    if first < 0 or first + span > len(spectra):
        flat[:] = 0
    for t in range(max(first, 0), min(first + span, len(spectra))):
        split(targets, t, lane, flat, (t - first) * _FRAME, span * _FRAME)
        split(spectra, t, lane, flat, (targets.shape[1] * span + t - first) * _FRAME, span * _FRAME)


@inline
def _plus_product(sums: Any, real: Any, imag: Any, block: np.ndarray, at: int) -> Any:
    """The real and imaginary `sums`, plus a complex vector times the conjugate of one in the block."""
    c, d = load(block, at), load(block, at + LANES)
    return sums[0] + real * c + imag * d, sums[1] + imag * c - real * d


@kernel
def _correlate(
    targets: np.ndarray,
    spectra: np.ndarray,
    block: np.ndarray,
    offsets: np.ndarray,
    first: int,
    weights: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """The rows' packed covariance, for the bins from `first`. One row meets four others at once, in registers."""
    (frames, width), rows = weights.shape, len(out)
    for start in range(0, frames, _BLOCK):
        for lane in range(0, out.shape[2], LANES):
            _read(targets, spectra, start, first + lane, block)
            for m in range(rows):
                for n in range(0, m + 1, 4):
                    one = two = three = four = fill(0), fill(0)
                    for t in range(min(_BLOCK, frames - start)):
                        at, weight = t * _FRAME, load(weights, (start + t) * width + first + lane)
                        own = at + item(offsets, m)
                        real, imag = load(block, own) * weight, load(block, own + LANES) * weight
                        one = _plus_product(one, real, imag, block, at + item(offsets, n))
                        two = _plus_product(two, real, imag, block, at + item(offsets, n + 1))
                        three = _plus_product(three, real, imag, block, at + item(offsets, n + 2))
                        four = _plus_product(four, real, imag, block, at + item(offsets, n + 3))
                    for index, vector in enumerate((*one, *two, *three, *four)):
                        store(scratch, index * LANES, vector)
                    for other in range(n, min(n + 4, m + 1)):
                        for k in range(LANES):
                            out[m, other, np.uintp(lane + k)] += scratch[other - n, k]
                        for k in range(LANES * (other < m)):
                            out[other, m, np.uintp(lane + k)] += scratch[other - n, LANES + k]


@kernel
def _predict(
    targets: np.ndarray,
    spectra: np.ndarray,
    block: np.ndarray,
    offsets: np.ndarray,
    first: int,
    taps: np.ndarray,
    out: np.ndarray,
) -> None:
    """g^H x for the bins from `first`, four frames at once. The taps g are (targets, delayed rows, 2, bins)."""
    (count, rows, _, width), scratch = taps.shape, block[0, 0]
    for start in range(0, len(out), _BLOCK):
        for lane in range(0, width, LANES):
            _read(targets, spectra, start, first + lane, block)
            for m in range(count):
                for t in range(start, min(start + _BLOCK, len(out)), 4):
                    one = two = three = four = fill(0), fill(0)
                    for n in range(rows):
                        at, tap = (t - start) * _FRAME + item(offsets, count + n), 2 * (m * rows + n) * width + lane
                        real, imag = load(taps, tap), load(taps, tap + width)
                        one = _plus_product(one, real, imag, block, at)
                        two = _plus_product(two, real, imag, block, at + _FRAME)
                        three = _plus_product(three, real, imag, block, at + 2 * _FRAME)
                        four = _plus_product(four, real, imag, block, at + 3 * _FRAME)
                    for later, conjugate in enumerate((one, two, three, four)):
                        if t + later < len(out):
                            join(conjugate[0], 0 - conjugate[1], scratch, out[t + later, m, first + lane :])
