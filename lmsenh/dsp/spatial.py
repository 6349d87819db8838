"""Spatial covariance matrices, the complex angular central Gaussian, MVDR beamforming and WPE.

Spectra are (frames, channels, bins) complex64, covariances are (bins, channels, channels), and a beamformer's weights
are (channels, bins). A Gaussian source with covariance R gives the direction z = x / |x| of a bin's vector of channels
a complex angular central Gaussian density, whatever the source's power:

    p(z) ∝ 1 / (det R · (z^H R^-1 z)^channels)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.kernels import aligned, inline, kernel
from lmsenh.dsp.simd import store, vectors_of

LOADING = 1e-4  # keeps the covariance of identical channels invertible
_STACKED = 1 << 22  # values of earlier frames that are held at a time, for as many bins as that allows
_LANES = 64  # the fewest bins for which the loops are quick
_BLOCK = 64  # frames that are summed in single precision
_VECTOR = 16  # bins
load, fill = vectors_of(_VECTOR)


@kernel
def split(frame: np.ndarray, real: np.ndarray, imag: np.ndarray) -> None:
    """Split a frame into real and imaginary parts, since loops over complex numbers are not vectorised."""
    for m in range(frame.shape[0]):
        for k in range(frame.shape[1]):
            real[m, k], imag[m, k] = frame[m, k].real, frame[m, k].imag


@inline
def add_outer_product(real: np.ndarray, imag: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    """Add one frame's x x^H, with (bins,) weights, to packed sums."""
    for m in range(len(real)):
        a, b = real[m], imag[m]
        for n in range(m + 1):
            c, d, row = real[n], imag[n], sums[m, n]
            for k in range(len(row)):
                row[k] += (a[k] * c[k] + b[k] * d[k]) * weight[k]
        for n in range(m):
            c, d, row = real[n], imag[n], sums[n, m]
            for k in range(len(row)):
                row[k] += (b[k] * c[k] - a[k] * d[k]) * weight[k]


@kernel
def _summed_products(spectra: np.ndarray, weights: np.ndarray, parts: np.ndarray, total: np.ndarray) -> None:
    """`parts` is scratch space for a block of frames. Each pair of channels sums over it in registers."""
    frames, channels, bins = spectra.shape
    real, imag, weight, sums = parts[0], parts[1], parts[2], np.empty((2, _VECTOR), np.float32)
    width = real.shape[2]
    for first in range(0, frames, _BLOCK):
        count = min(_BLOCK, frames - first)
        for t in range(count):
            split(spectra[first + t], real[t], imag[t])
            for k in range(bins):
                weight[t, 0, k] = weights[first + t, k]
        for lane in range(0, bins, _VECTOR):
            for m in range(channels):
                for n in range(m + 1):
                    in_phase = quadrature = fill(0)
                    for at in range(lane, count * channels * width, channels * width):
                        a, b = (
                            load(real, at + m * width) * load(weight, at),
                            load(imag, at + m * width) * load(weight, at),
                        )
                        c, d = load(real, at + n * width), load(imag, at + n * width)
                        in_phase += a * c + b * d
                        quadrature += b * c - a * d
                    store(sums, 0, in_phase)
                    store(sums, _VECTOR, quadrature)
                    for k in range(_VECTOR):
                        total[m, n, lane + k] += sums[0, k]
                    for k in range(_VECTOR * (n < m)):
                        total[n, m, lane + k] += sums[1, k]


def covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The outer products x x^H, summed over frames with (frames, bins) weights."""
    return unpacked(packed_covariance(spectra, weights))


def packed_covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`covariance` as (channels, channels, bins) floats: real parts up to the diagonal, and imaginary parts above
    it.
    """
    frames, channels, bins = spectra.shape
    width = (-(-bins // _VECTOR) | 1) * _VECTOR  # an odd number of cache lines, so that rows fall into different sets
    parts, total = aligned((3, min(frames, _BLOCK), channels, width)), np.zeros((channels, channels, width))
    parts[..., bins:] = 0
    _summed_products(np.ascontiguousarray(spectra, np.complex64), np.ascontiguousarray(weights, "f4"), parts, total)
    return total[..., :bins]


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
def _eliminate(rest: np.ndarray, right: np.ndarray) -> None:
    """Factor R = L L^H in place, and turn `right` into L^-1 right. Both are (channels, columns, bins)."""
    channels, columns, bins = right.shape
    for m in range(channels):
        scale = 1 / np.sqrt(rest[m, m].real)
        for n in range(m, channels):
            _scale(rest[n, m], scale)
        for column in range(columns):
            _scale(right[m, column], scale)
        for n in range(m + 1, channels):
            factor = rest[n, m]
            for column in range(m + 1, n + 1):
                row, other = rest[n, column], rest[column, m]
                for k in range(bins):
                    row[k] -= factor[k] * other[k].conjugate()
            for column in range(columns):
                row, other = right[n, column], right[m, column]
                for k in range(bins):
                    row[k] -= factor[k] * other[k]


@inline
def _scale(row: np.ndarray, scale: np.ndarray) -> None:
    for k in range(len(row)):
        row[k] *= scale[k]


def _factored(covariances: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factors L and L^-1 right, with the bins last. Faster than one LAPACK call for each bin."""
    dtype = np.result_type(covariances, right, float)
    root, right = (np.array(each.transpose(1, 2, 0), dtype, order="C") for each in (covariances, right))
    _eliminate(root, right)
    return root, right


def inverse_root(covariances: np.ndarray) -> np.ndarray:
    """The inverse of each Cholesky factor."""
    return _factored(covariances, np.broadcast_to(np.eye(covariances.shape[1]), covariances.shape))[1].transpose(
        2, 0, 1
    )


def log_determinant(whitening: np.ndarray) -> np.ndarray:
    """(bins,): ln det R, from its `inverse_root`."""
    return -2 * np.log(np.einsum("kmm->mk", whitening).real).sum(axis=0, dtype=np.float32)


def solved(covariances: np.ndarray, right: np.ndarray) -> np.ndarray:
    """R^-1 right, for (bins, channels, columns). Any stack of positive definite matrices will do, real or complex."""
    root, result = _factored(covariances, right)
    _substitute(root, result)
    return result.transpose(2, 0, 1)


@kernel
def _substitute(root: np.ndarray, right: np.ndarray) -> None:
    """Turn `right` into L^-H right."""
    channels, columns, bins = right.shape
    for m in range(channels - 1, -1, -1):
        for column in range(columns):
            known, diagonal = right[m, column], root[m, m]
            for k in range(bins):
                known[k] *= 1 / diagonal[k].real
            for n in range(m):
                row, factor = right[n, column], root[m, n]
                for k in range(bins):
                    row[k] -= factor[k].conjugate() * known[k]


@inline  # as a kernel of its own, it rounds differently when it comes from the cache
def _weighted_sum(
    weights_real: np.ndarray,
    weights_imag: np.ndarray,
    real: np.ndarray,
    imag: np.ndarray,
    one: np.ndarray,
    two: np.ndarray,
) -> None:
    """The real and the imaginary part of a weighted sum of a frame's first channels."""
    one[:], two[:] = 0, 0
    for n in range(len(weights_real)):
        a, b, c, d = weights_real[n], weights_imag[n], real[n], imag[n]
        for k in range(len(one)):
            one[k] += a[k] * c[k] - b[k] * d[k]
            two[k] += a[k] * d[k] + b[k] * c[k]


@kernel
def _whitened_power(spectra: np.ndarray, whitening_real: np.ndarray, whitening_imag: np.ndarray) -> np.ndarray:
    """(frames, bins): the power after a lower triangular (channels, channels, bins) transform."""
    frames, channels, bins = spectra.shape
    total = np.full((frames, bins), 1e-20, np.float32)
    real, imag = np.empty((channels, bins), np.float32), np.empty((channels, bins), np.float32)
    one, two = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(frames):
        split(spectra[t], real, imag)
        row = total[t]
        for m in range(channels):
            _weighted_sum(whitening_real[m, : m + 1], whitening_imag[m, : m + 1], real, imag, one, two)
            for k in range(bins):
                row[k] += one[k] * one[k] + two[k] * two[k]
    return total


@dataclass(frozen=True)
class AngularGaussian:
    """The complex angular central Gaussian of one source, evaluated on `spectra`."""

    spectra: np.ndarray
    distances: np.ndarray  # (frames, bins): x^H R^-1 x
    volume: np.ndarray  # (bins,): ln det R

    @classmethod
    def of(cls, spectra: np.ndarray, covariances: np.ndarray) -> "AngularGaussian":
        whitening = inverse_root(covariances)
        return cls(spectra, _whitened_power(spectra, *_parts(whitening)), log_determinant(whitening))

    def log_density(self) -> np.ndarray:
        """(frames, bins): ln p(z), up to a term that is the same for every source."""
        return -self.volume - self.spectra.shape[1] * np.log(self.distances)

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


def predicted(
    targets: np.ndarray, spectra: np.ndarray, lags: Sequence[int], weights: np.ndarray, loading: float = LOADING
) -> np.ndarray:
    """The late reverberation of `targets`, linearly predicted from the frames of `spectra` that are `lags` earlier.

    As in WPE (Nakatani et al. 2010), the squared error has (frames, bins) `weights`, the inverse of the speech's power.
    """
    frames, count, bins = targets.shape
    late, rows = np.empty_like(targets), count + len(lags) * spectra.shape[1]
    width = int(np.clip(_STACKED // (frames * rows * _LANES), 1, 4)) * _LANES
    stacked = np.zeros((frames, rows, min(width, bins)), np.complex64)
    for first in range(0, bins, width):
        band = slice(first, first + width)
        stacked = np.ascontiguousarray(stacked[..., : bins - first])
        stacked[:, :count] = targets[..., band]
        for past, lag in zip(np.split(stacked[:, count:], len(lags), axis=1), lags, strict=True):
            past[lag:] = spectra[: max(frames - lag, 0), :, band]
        joint = normalised(covariance(stacked, weights[:, band]), loading)
        taps = solved(joint[:, count:, count:], joint[:, count:, :count]).conj().mT
        late[..., band] = transformed(stacked, np.pad(taps, [(0, 0), (0, 0), (count, 0)]))
    return late


@kernel
def _transform(spectra: np.ndarray, weights_real: np.ndarray, weights_imag: np.ndarray, out: np.ndarray) -> None:
    frames, channels, bins = spectra.shape
    real, imag = np.empty((channels, bins), np.float32), np.empty((channels, bins), np.float32)
    one, two = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(frames):
        split(spectra[t], real, imag)
        for m in range(len(weights_real)):
            _weighted_sum(weights_real[m], weights_imag[m], real, imag, one, two)
            row = out[t, m]
            for k in range(bins):
                row[k] = complex(one[k], two[k])


def transformed(spectra: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each bin's vector of channels times that bin's matrix, of (bins, outputs, channels)."""
    out = np.empty((len(spectra), matrices.shape[1], spectra.shape[2]), np.complex64)
    _transform(np.ascontiguousarray(spectra, np.complex64), *_parts(matrices), out)
    return out


def _parts(matrices: np.ndarray) -> tuple[np.ndarray, ...]:
    """The real and the imaginary parts in single precision, with the bins last."""
    return tuple(np.ascontiguousarray(part.transpose(1, 2, 0), np.float32) for part in (matrices.real, matrices.imag))
