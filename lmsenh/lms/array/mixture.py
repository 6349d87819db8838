"""Spatial clustering of the bins by a guided mixture of complex angular central Gaussians (cACGMM).

Source k has a covariance R_k in each bin, and a prior share a_k(t) of it in each frame, which is 0 while it is silent.
With x the bin's vector of channels, and d_k = x^H R_k^-1 x:

    E:  g_k(t) ∝ a_k(t) / (det R_k · d_k(t)^channels)
    M:  R_k ∝ sum over t of g_k(t) x x^H / d_k(t)

The M-step's sums are the scatters: (sources, channels, channels, bins), packed as in `spatial.packed_covariance`.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import spatial
from lmsenh.dsp.kernels import inline, kernel
from lmsenh.dsp.simd import exp, log
from lmsenh.dsp.spatial import add_outer_product, split

LOADING = 1e-5  # share of a covariance's mean diagonal that is added to it


@dataclass(frozen=True)
class Guide:
    """The last source is the noise. a_k = activity_k · speech_share for a talker, and 1 - speech_share for that."""

    activity: np.ndarray  # (talkers, frames) float32 from 0 to 1
    speech_share: np.ndarray  # (frames, bins) float32, above 0 and below 1


def step(spectra: np.ndarray, guide: Guide, scatters: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The new scatters, and the first talker's (frames, bins) posterior. Without scatters, posteriors are priors."""
    _, channels, bins = spectra.shape
    updated = np.zeros((len(guide.activity) + 1, channels, channels, bins), np.float32)
    inverses, volumes = zip(*map(_inverse, updated if scatters is None else scatters), strict=True)
    activity = np.vstack([guide.activity, np.ones(len(spectra))], dtype=np.float32)
    posterior = np.zeros_like(guide.speech_share)
    flat = updated.reshape(len(updated), -1, bins)
    _step(spectra, activity, guide.speech_share, np.reshape(inverses, flat.shape), np.array(volumes), flat, posterior)
    return updated, posterior


def _inverse(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R^-1, such that its product with a packed x x^H sums to d, and ln det R."""
    whitening = spatial.inverse_root(spatial.normalised(spatial.unpacked(scatter), LOADING))
    rows = whitening.transpose(1, 2, 0).conj()
    inverse = spatial.packed_covariance(rows, np.ones(rows[:, 0].shape)) * (2 - np.eye(len(rows)))[..., None]
    return inverse.astype(np.float32), spatial.log_determinant(whitening)


@kernel
def _step(
    spectra: np.ndarray,
    activity: np.ndarray,
    share: np.ndarray,
    inverses: np.ndarray,
    volumes: np.ndarray,
    scatters: np.ndarray,
    first_posterior: np.ndarray,
) -> None:
    """One frame at a time, and only the sources that are active in it."""
    frames, channels, bins = spectra.shape
    real, imag = np.empty((channels, bins), np.float32), np.empty((channels, bins), np.float32)
    outer, ones = np.empty((channels, channels, bins), np.float32), np.ones(bins, np.float32)
    distances, posteriors = np.empty_like(volumes), np.empty_like(volumes)
    products = outer.reshape(-1, bins)
    for t in range(frames):
        split(spectra[t], real, imag)
        outer[:] = 0
        add_outer_product(real, imag, ones, outer)
        active = np.flatnonzero(activity[:, t])
        for source in active:
            distance = distances[source]
            distance[:] = 1e-20
            for element in range(len(products)):
                inverse, product = inverses[source, element], products[element]
                for k in range(bins):
                    distance[k] += inverse[k] * product[k]
        _expect(active, activity[:, t], share[t], distances, volumes, channels, posteriors)
        if active[0] == 0:
            first_posterior[t] = posteriors[0]
        for source in active:
            weight = posteriors[source] / np.abs(distances[source])
            for element in range(len(products)):
                scatter, product = scatters[source, element], products[element]
                for k in range(bins):
                    scatter[k] += weight[k] * product[k]


@inline
def _expect(
    active: np.ndarray,
    activity: np.ndarray,
    share: np.ndarray,
    distances: np.ndarray,
    volumes: np.ndarray,
    channels: int,
    posteriors: np.ndarray,
) -> None:
    bins = len(share)
    best, total = np.full(bins, -1e30, np.float32), np.zeros(bins, np.float32)
    for source in active:
        row, volume, distance = posteriors[source], volumes[source], distances[source]
        for k in range(bins):
            row[k] = -volume[k] - np.float32(channels) * log(abs(distance[k]))
            best[k] = max(best[k], row[k])
    for source in active:
        row = posteriors[source]
        base, slope = (np.float32(1), np.float32(-1)) if source == active[-1] else (np.float32(0), activity[source])
        for k in range(bins):
            row[k] = exp(row[k] - best[k]) * (base + slope * share[k])
            total[k] += row[k]
    for source in active:
        row = posteriors[source]
        for k in range(bins):
            row[k] /= total[k]
