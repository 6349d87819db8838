"""Spatial covariances, the mixture of directions that they define, and the beamformers that they allow.

Spectra are (frames, channels, bins) complex64, covariances are (bins, channels, channels), and a beamformer's weights
are (channels, bins). A Gaussian source with covariance R gives the direction z = x / |x| of a bin's vector of channels
a complex angular central Gaussian density, whatever the source's power:

    p(z) ∝ 1 / (det R · (z^H R^-1 z)^channels)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.kernels import kernel

LOADING = 1e-4  # keeps the covariance of identical channels invertible
_BLOCK = 64  # frames that are summed in single precision


@kernel
def _split(frame: np.ndarray, real: np.ndarray, imag: np.ndarray) -> None:
    """Loops over separate real and imaginary parts are vectorised, and those over complex numbers are not."""
    for m in range(frame.shape[0]):
        for k in range(frame.shape[1]):
            real[m, k], imag[m, k] = frame[m, k].real, frame[m, k].imag


@kernel
def covariance(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The outer products x x^H, summed over frames with (frames, bins) weights."""
    frames, channels, bins = spectra.shape
    total = np.zeros((bins, channels, channels), np.complex128)
    real, imag = np.empty((channels, bins), np.float32), np.empty((channels, bins), np.float32)
    sums = np.empty((channels, channels, bins), np.float32)  # real parts up to the diagonal, imaginary ones above it
    for first in range(0, frames, _BLOCK):
        sums[:] = 0
        for t in range(first, min(first + _BLOCK, frames)):
            _split(spectra[t], real, imag)
            weight = weights[t]
            for m in range(channels):
                a, b = real[m], imag[m]
                for n in range(m + 1):
                    c, d, row = real[n], imag[n], sums[m, n]
                    for k in range(bins):
                        row[k] += (a[k] * c[k] + b[k] * d[k]) * weight[k]
                for n in range(m):
                    c, d, row = real[n], imag[n], sums[n, m]
                    for k in range(bins):
                        row[k] += (b[k] * c[k] - a[k] * d[k]) * weight[k]
        for k in range(bins):
            for m in range(channels):
                total[k, m, m] += sums[m, m, k]
                for n in range(m):
                    total[k, m, n] += complex(sums[m, n, k], sums[n, m, k])
                    total[k, n, m] += complex(sums[m, n, k], -sums[n, m, k])
    return total


def normalised(covariances: np.ndarray, loading: float = LOADING) -> np.ndarray:
    """Invertible covariances whose diagonal has a mean of about 1."""
    channels = covariances.shape[-1]
    scale = np.einsum("kmm->k", covariances).real[:, None, None] / channels
    return covariances / (scale + 1e-30) + loading * np.eye(channels)


def overall(spectra: np.ndarray) -> np.ndarray:
    """The normalised covariance of a whole recording."""
    return normalised(covariance(spectra, np.ones(spectra[:, 0].shape, np.float32)))


def inverse_root(covariances: np.ndarray) -> np.ndarray:
    """The inverse of each Cholesky factor, by elimination in all bins at once. LAPACK would be called for each."""
    rest = np.array(covariances.transpose(1, 2, 0), complex, order="C")
    inverse = np.eye(len(rest), dtype=complex)[..., None].repeat(len(covariances), axis=2)
    for m in range(len(rest)):
        scale = 1 / np.sqrt(rest[m, m].real)
        column = rest[m + 1 :, m] * scale
        inverse[m, : m + 1] *= scale
        inverse[m + 1 :, : m + 1] -= column[:, None] * inverse[m, : m + 1]
        rest[m + 1 :, m + 1 :] -= column[:, None] * column.conj()
    return inverse.transpose(2, 0, 1)


@kernel
def _whitened_power(spectra: np.ndarray, whitening_real: np.ndarray, whitening_imag: np.ndarray) -> np.ndarray:
    """(frames, bins): the power after a lower triangular (channels, channels, bins) transform."""
    frames, channels, bins = spectra.shape
    total = np.full((frames, bins), 1e-20, np.float32)
    real, imag = np.empty((channels, bins), np.float32), np.empty((channels, bins), np.float32)
    one, two = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(frames):
        _split(spectra[t], real, imag)
        row = total[t]
        for m in range(channels):
            one[:], two[:] = 0, 0
            for n in range(m + 1):
                a, b, c, d = whitening_real[m, n], whitening_imag[m, n], real[n], imag[n]
                for k in range(bins):
                    one[k] += a[k] * c[k] - b[k] * d[k]
                    two[k] += a[k] * d[k] + b[k] * c[k]
            for k in range(bins):
                row[k] += one[k] * one[k] + two[k] * two[k]
    return total


@dataclass(frozen=True)
class Fit:
    """How the directions of `spectra` fit one source's covariances."""

    spectra: np.ndarray
    distances: np.ndarray  # (frames, bins): x^H R^-1 x
    volume: np.ndarray  # (bins,): ln det R

    @classmethod
    def of(cls, spectra: np.ndarray, covariances: np.ndarray) -> "Fit":
        whitening = inverse_root(covariances).transpose(1, 2, 0)
        parts = (np.ascontiguousarray(part, np.float32) for part in (whitening.real, whitening.imag))
        volume = -2 * np.log(np.einsum("mmk->mk", whitening).real).sum(axis=0, dtype=np.float32)
        return cls(spectra, _whitened_power(spectra, *parts), volume)

    def log_density(self) -> np.ndarray:
        """(frames, bins): ln p(z), but for a term that is the same for every source."""
        return -self.volume - self.spectra.shape[1] * np.log(self.distances)

    def scatter(self, share: np.ndarray) -> np.ndarray:
        """The M-step, given the source's (frames, bins) posterior: its new covariance times its number of frames.

        A prior is added on the same scale, before the sum is `normalised`.
        """
        return covariance(self.spectra, share / self.distances) * self.spectra.shape[1]


def posteriors(fits: Sequence[Fit], priors: np.ndarray, exponent: float = 1) -> np.ndarray:
    """The E-step: each source's share of each bin, from its prior share. Both are (sources, frames, bins)."""
    joint = np.array([fit.log_density() for fit in fits])
    joint -= joint.max(axis=0)
    joint = np.exp(np.maximum(joint * np.float32(exponent), -60)) * priors
    return joint / joint.sum(axis=0)


def strongest_direction(mixed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The covariance, of rank one, of the direction in `mixed` that stands out most from the noise."""
    root = np.linalg.cholesky(noise)
    whitening = np.linalg.inv(root)
    direction = root @ np.linalg.eigh(whitening @ mixed @ whitening.conj().mT)[1][..., -1:]
    return direction @ direction.conj().mT


def minimum_variance(
    speech: np.ndarray, noise: np.ndarray, reference: np.ndarray, distortion_weight: float = 0
) -> np.ndarray:
    """MVDR: the weights that pass the speech as the `reference` weights do, with the least noise.

    What they pass unchanged is the part of the speech that is coherent with the reference's output. With a
    `distortion_weight`, they also keep the rest of it low.
    """
    response = np.einsum("kmn,nk->km", speech, reference.conj())
    response /= np.einsum("mk,km->k", reference, response)[:, None]
    weights = np.linalg.solve(noise + distortion_weight * speech, response[..., None])[..., 0]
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
    """What the frames of `spectra` that are `lags` earlier predict of the spectra `targets`: their late reverberation.

    As in WPE (Nakatani et al. 2010), the squared error has (frames, bins) `weights`, the inverse of the speech's power.
    """
    frames, count, _ = targets.shape
    stacked = np.zeros((frames, count + len(lags) * spectra.shape[1], spectra.shape[2]), np.complex64)
    stacked[:, :count] = targets
    for past, lag in zip(np.split(stacked[:, count:], len(lags), axis=1), lags, strict=True):
        past[lag:] = spectra[: max(frames - lag, 0)]
    joint = normalised(covariance(stacked, weights), loading)
    return transformed(
        stacked[:, count:], np.linalg.solve(joint[:, count:, count:], joint[:, count:, :count]).conj().mT
    )


def transformed(spectra: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each bin's vector of channels times that bin's matrix, of (bins, outputs, channels)."""
    weights = np.ascontiguousarray(matrices.transpose(1, 2, 0), np.complex64)
    return np.stack([beamform(spectra, row) for row in weights], axis=1)
