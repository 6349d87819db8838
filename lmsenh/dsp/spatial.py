"""Spatial covariance matrices, the complex angular central Gaussian, and MVDR beamforming.

Spectra are (frames, channels, bins) complex64, covariances are (bins, channels, channels), and a beamformer's weights
are (channels, bins). A Gaussian source with covariance R gives the direction z = x / |x| of a bin's vector of channels
a complex angular central Gaussian density, whatever the source's power:

    p(z) ∝ 1 / (det R · (z^H R^-1 z)^channels)

The compiled loops take LANES bins at once. They see spectra as floats, and all else with the bins last and padded.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lmsenh.dsp.cholesky import inverse_root, log_determinant, solved
from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import deinterleaved, item, prefetch, store, vectors_of

LOADING = 1e-4  # keeps the covariance of identical channels invertible
BLOCK = 32  # frames that are summed in single precision, one vector of bins after another
LANES = 16
load, fill = vectors_of(LANES)


def as_floats(spectra: np.ndarray) -> np.ndarray:
    """(frames, channels, 2 bins)."""
    return np.ascontiguousarray(spectra, np.complex64).view(np.float32)


@inline
def split(floats: np.ndarray, t: int, lane: int, x: np.ndarray, first: int, stride: int) -> None:
    """Copy a vector of frame t's real parts and one of its imaginary parts to x[first + channel · stride].

    They start at bin `lane`, and are 0 after the last bin.
    """
    _, channels, row = floats.shape
    for m in range(channels):
        at, to = (t * channels + m) * row + 2 * lane, first + m * stride
        if 2 * (lane + LANES) <= row:
            prefetch(floats, at + 3 * LANES)
            prefetch(floats, at + 4 * LANES)
            real, imag = deinterleaved(load(floats, at), load(floats, at + LANES))
            store(x, to, real)
            store(x, to + LANES, imag)
        else:
            store(x, to, fill(0))
            store(x, to + LANES, fill(0))
            for i in range(row - 2 * lane):
                x[to + i % 2 * LANES + i // 2] = item(floats, at + i)


@inline
def join(real: Any, imag: Any, scratch: np.ndarray, out: np.ndarray) -> None:
    """Store two vectors as the first complex numbers of `out`, as far as it goes."""
    store(scratch, 0, real)
    store(scratch, LANES, imag)
    for k in range(min(LANES, len(out))):
        out[k] = complex(item(scratch, k), item(scratch, LANES + k))


@inline
def outer_product(floats: np.ndarray, t: int, lane: int, x: np.ndarray, out: np.ndarray) -> None:
    """Fill (channels², LANES) with frame t's x x^H, packed as in `packed_covariance`. `x` is scratch space."""
    split(floats, t, lane, x, 0, 2 * LANES)
    channels = floats.shape[1]
    for m in range(channels):
        a, b = load(x, 2 * m * LANES), load(x, (2 * m + 1) * LANES)
        for n in range(m + 1):
            c, d = load(x, 2 * n * LANES), load(x, (2 * n + 1) * LANES)
            store(out, (n * channels + m) * LANES, b * c - a * d)
            store(out, (m * channels + n) * LANES, a * c + b * d)


@inline
def add_weighted(outer: np.ndarray, weight: Any, sums: np.ndarray, first: int, stride: int) -> None:
    """Add an `outer_product` to the vectors of `sums` that lie `stride` apart."""
    for element in range(len(outer)):
        at = first + element * stride
        store(sums, at, load(sums, at) + load(outer, element * LANES) * weight)


@kernel
def _covariance(
    floats: np.ndarray, weights: np.ndarray, x: np.ndarray, outer: np.ndarray, sums: np.ndarray, total: np.ndarray
) -> None:
    frames, width = weights.shape
    for first in range(0, frames, BLOCK):
        for lane in range(0, width, LANES):
            sums[:] = 0
            for t in range(first, min(first + BLOCK, frames)):
                outer_product(floats, t, lane, x, outer)
                add_weighted(outer, load(weights, t * width + lane), sums, 0, LANES)
            for element in range(len(sums)):
                for k in range(LANES):
                    total[element, np.uintp(lane + k)] += sums[element, k]


def covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The outer products x x^H, summed over frames with (frames, bins) weights."""
    return unpacked(packed_covariance(spectra, weights))


def packed_covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`covariance` as (channels, channels, bins) floats: real parts up to the diagonal, imaginary parts above it."""
    (_, channels, bins), weights = spectra.shape, in_lanes(weights, LANES)
    total, (outer, sums) = np.zeros((channels**2, weights.shape[1])), aligned((2, channels**2, LANES))
    _covariance(as_floats(spectra), weights, aligned((channels * 2 * LANES,)), outer, sums, total)
    return total.reshape(channels, channels, -1)[..., :bins]


def unpacked(parts: np.ndarray) -> np.ndarray:
    """Covariances from their packed form. The bins stay next to each other in memory."""
    matrices = np.zeros(parts.shape, complex)
    for m in range(len(parts)):
        matrices.real[m, : m + 1] = matrices.real[: m + 1, m] = parts[m, : m + 1]
        matrices.imag[m, :m], matrices.imag[:m, m] = parts[:m, m], -parts[:m, m]
    return matrices.transpose(2, 0, 1)


def normalised(covariances: np.ndarray, loading: float = LOADING) -> np.ndarray:
    """Covariances scaled to a mean diagonal of 1, with diagonal loading."""
    channels = covariances.shape[-1]
    scale = np.einsum("kmm->k", covariances).real[:, None, None] / channels
    scaled = covariances * (1 / (scale + 1e-30))
    np.einsum("kmm->km", scaled)[:] += loading
    return scaled


def overall(spectra: np.ndarray) -> np.ndarray:
    """The normalised covariance of a whole recording."""
    return normalised(covariance(spectra, np.ones(spectra[:, 0].shape, np.float32)))


@kernel
def _whiten(floats: np.ndarray, matrix: np.ndarray, x: np.ndarray, powers: np.ndarray, out: np.ndarray) -> None:
    """Multiply by a lower triangular (channels, channels, 2, bins) matrix. An `out` without frames is left out."""
    channels, (frames, width) = floats.shape[1], powers.shape
    for first in range(0, frames, BLOCK):
        for lane in range(0, width, LANES):
            for t in range(first, min(first + BLOCK, frames)):
                split(floats, t, lane, x, 0, 2 * LANES)
                power = fill(1e-20)
                for m in range(channels - 1, -1, -1):
                    real = imag = fill(0)
                    for n in range(m + 1):
                        at = 2 * (m * channels + n) * width + lane
                        a, b = load(matrix, at), load(matrix, at + width)
                        c, d = load(x, 2 * n * LANES), load(x, (2 * n + 1) * LANES)
                        real, imag = real + (a * c - b * d), imag + (a * d + b * c)
                    power += real * real + imag * imag
                    if t < len(out):
                        join(real, imag, x[2 * m * LANES :], out[t, m, lane:])
                store(powers, t * width + lane, power)


def _whitened_power(spectra: np.ndarray, whitening: np.ndarray, out: np.ndarray) -> np.ndarray:
    matrix = in_lanes(np.array([whitening.real, whitening.imag]).transpose(2, 3, 0, 1), LANES)
    powers = aligned((len(spectra), matrix.shape[-1]))
    _whiten(as_floats(spectra), matrix, aligned((len(matrix) * 2 * LANES,)), powers, out)
    return powers[:, : len(whitening)]


def whitened(spectra: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """L^-1 x, where L L^H is the covariance."""
    _whitened_power(spectra, inverse_root(covariances), out := np.empty(spectra.shape, np.complex64))
    return out


@dataclass(frozen=True)
class AngularGaussian:
    """The complex angular central Gaussian of one source, evaluated on `spectra`."""

    spectra: np.ndarray
    distances: np.ndarray  # (frames, bins): x^H R^-1 x
    log_det: np.ndarray  # (bins,): ln det R

    @classmethod
    def of(cls, spectra: np.ndarray, covariances: np.ndarray) -> "AngularGaussian":
        whitening, no_frames = inverse_root(covariances), np.empty((0, 0, 0), np.complex64)
        return cls(spectra, _whitened_power(spectra, whitening, no_frames), log_determinant(whitening))

    def log_density(self) -> np.ndarray:
        """(frames, bins): ln p(z), up to a term that is the same for every source."""
        return -self.log_det - self.spectra.shape[1] * np.log(self.distances)

    def log_odds(self, other: "AngularGaussian") -> np.ndarray:
        """(frames, bins): ln p(z) / the other's p(z)."""
        odds = np.log(other.distances / self.distances)
        odds *= self.spectra.shape[1]
        odds += other.log_det - self.log_det
        return odds

    def scatter(self, share: np.ndarray) -> np.ndarray:
        """The M-step, given the source's (frames, bins) posterior: its new covariance times its number of frames.

        A prior is added on the same scale, before the sum is `normalised`.
        """
        return covariance(self.spectra, share / self.distances) * self.spectra.shape[1]


def minimum_variance(
    speech: np.ndarray, noise: np.ndarray, reference: np.ndarray, distortion_weight: float = 0
) -> np.ndarray:
    """MVDR weights: the least noise, with the same response to the speech as the `reference` weights.

    The part of the speech that is coherent with the reference's output passes undistorted. A `distortion_weight` also
    penalises the rest of the speech.
    """
    response = np.einsum("kmn,nk->km", speech, reference.conj())
    response /= np.einsum("mk,km->k", reference, response)[:, None]
    weights = solved(noise + distortion_weight * speech, response[..., None])[..., 0]
    return (weights / (response.conj() * weights).sum(axis=1, keepdims=True)).conj().T.astype(np.complex64)


def beamform(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(frames, bins): the weighted sum of the channels."""
    total = spectra[:, 0] * weights[0]
    for index in range(1, len(weights)):
        total += spectra[:, index] * weights[index]
    return total
